// Names reach the page only through textContent and fillText, so they stay text.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const cells = Uint8Array.from(atob(data.cells), (char) => char.charCodeAt(0));
const count = data.places.length;
const names = data.places.map((place) => data.leaves[place]);
const links = data.places.slice(1).map((end, at) =>
  data.links.slice(data.places[at], end).reduce((a, b) => Math.min(a, b)));
const LABELLED = data.labels.length > 0, TREE = 220, LABELS = LABELLED ? 200 : 6, TOP = 24;
const SIDE = Math.min(1000 - TREE - LABELS, Math.max(240, 30 * count)), ROW = SIDE / count;
const plural = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const percent = (share) => `${+(100 * share).toFixed(1)}%`;

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

// The first and last leaf of each cluster.
function runs(strengths, threshold) {
  const found = [[0, 0]];
  strengths.forEach((strength, at) => {
    if (strength >= threshold) found.at(-1)[1] = at + 1;
    else found.push([at + 1, at + 1]);
  });
  return found;
}

function matrixImage() {
  const image = new ImageData(data.side, data.side), canvas = element("canvas");
  cells.forEach((cell, at) => {
    const t = cell / 255;
    image.data.set([250 - 242 * t, 252 - 204 * t ** 1.4, 255 - 148 * t ** 2, 255], 4 * at);
  });
  canvas.width = canvas.height = data.side;
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function drawTree(pen, threshold, clusters) {
  const x = (strength) => 16 + (TREE - 16) * Math.max(0, strength - data.floor) / (1 - data.floor);
  const colours = new Array(count).fill("#9aa0a6");
  clusters.forEach(([first, last], at) => colours.fill(data.colours[at % data.colours.length], first, last));
  const otherEnd = names.map((_, at) => at), level = names.map(() => 1);
  const middle = names.map((_, at) => TOP + ROW * (at + 0.5));
  pen.lineWidth = Math.min(1.5, Math.max(0.4, ROW / 2));
  for (const gap of [...links.keys()].sort((a, b) => links[b] - links[a])) {
    const first = otherEnd[gap], last = otherEnd[gap + 1];
    pen.strokeStyle = colours[gap];
    pen.beginPath();
    pen.moveTo(x(level[first]), middle[first]);
    pen.lineTo(x(links[gap]), middle[first]);
    pen.lineTo(x(links[gap]), middle[gap + 1]);
    pen.lineTo(x(level[gap + 1]), middle[gap + 1]);
    if (count <= 400 || links[gap] >= threshold) pen.stroke(); // thousands of grey lines are a smear
    [otherEnd[first], otherEnd[last], level[first]] = [last, first, links[gap]];
    middle[first] = (middle[first] + middle[gap + 1]) / 2;
  }
  pen.fillStyle = "#202124";
  pen.fillRect(x(threshold) - 0.5, TOP - 6, 1, SIDE + 6);
  pen.font = "12px system-ui, sans-serif";
  pen.fillText(`${threshold < data.floor ? "← " : ""}${percent(threshold)}`, x(threshold) - 14, 10);
  pen.fillText(percent(data.floor), 4, TOP + SIDE + 12);
  pen.fillText("100%", TREE - 28, TOP + SIDE + 12);
}

function drawLabels(pen, listed) {
  data.labels.forEach((label, at) => {
    pen.font = `${listed.has(data.places[at]) ? "bold " : ""}${Math.min(13, ROW + 1)}px system-ui, sans-serif`;
    pen.fillText(label, TREE + 5, TOP + ROW * (at + 0.5), LABELS - 10);
  });
}

function clusterItem([first, last], listed) {
  const members = Array.from({ length: last - first + 1 }, (_, at) => first + at)
    .sort((a, b) => listed.has(b) - listed.has(a));
  const shown = members.slice(0, 12)
    .flatMap((leaf) => [" · ", listed.has(leaf) ? element("b", data.leaves[leaf]) : data.leaves[leaf]]);
  const rest = members.slice(12).map((leaf) => data.leaves[leaf]);
  const more = element("details", element("summary", `and ${rest.length.toLocaleString("en")} more`), rest.join(" · "));
  return element("li", ...shown.slice(1), rest.length ? more : "");
}

function listClusters(threshold, listed) {
  const all = runs(data.links, threshold);
  const shared = all.filter(([first, last]) => last > first).sort((a, b) => b[1] - b[0] - (a[1] - a[0]));
  byId("clusters-count").textContent =
    `${threshold}: ${plural(data.leaves.length, "column")} in ${plural(all.length, "cluster")}.`
    + (shared.length > 100 ? " The 100 largest are below." : "")
    + (listed.size ? " This threshold's own list is in bold." : "");
  byId("slider").ariaValueText = threshold;
  byId("clusters").replaceChildren(...shared.slice(0, 100).map((cluster) => clusterItem(cluster, listed)));
}

function showClusters() {
  const { threshold, list } = data.stops[byId("slider").value], listed = new Set(list);
  const canvas = byId("tree"), pen = canvas.getContext("2d");
  const clusters = runs(links, threshold).filter(([first, last]) => last > first);
  [canvas.width, canvas.height] = [2000, 2 * (TOP + SIDE + 22)];
  pen.scale(2, 2);
  pen.textBaseline = "middle";
  pen.imageSmoothingEnabled = false;
  pen.drawImage(matrix, TREE + LABELS, TOP, SIDE, SIDE);
  drawTree(pen, threshold, clusters);
  pen.fillText(`|correlation|: white is ${percent(data.palest)}, dark blue 100%`, TREE + LABELS, 10);
  if (LABELLED) drawLabels(pen, listed);
  pen.strokeStyle = "#e69f00";
  pen.lineWidth = Math.min(2, Math.max(1, ROW));
  for (const [first, last] of clusters) {
    const size = ROW * (last - first + 1);
    pen.strokeRect(TREE + LABELS + ROW * first, TOP + ROW * first, size, size);
  }
  listClusters(threshold, listed);
}

function showPair(event) {
  const scale = 1000 / event.target.clientWidth;
  const i = Math.floor((scale * event.offsetY - TOP) / ROW);
  const j = Math.floor((scale * event.offsetX - TREE - LABELS) / ROW);
  const exact = data.side === count ? `: ${(100 * data.palest + (1 - data.palest) * cells[i * count + j] / 2.55).toFixed(data.palest ? 1 : 0)}%` : "";
  byId("pointed").textContent = names[i] && names[j] ? `${names[i]} and ${names[j]}${exact}` : hint;
}

// Without case, accents, quotes and spaces.
const plain = (text) => text.normalize("NFKD").toLowerCase().replace(/[\p{M}\p{Pi}\p{Pf}\s'"`„]/gu, "");
const searchable = data.decisions.map((row) => ({ row, name: plain(row[0]), reason: plain(row[2]) }));

function showDecisions() {
  const wanted = plain(byId("search").value), most = Number(byId("decisions").dataset.listed);
  const pool = searchable.filter(({ row }) => !(row[1] && byId("dropped").checked));
  const found = pool.filter(({ name }) => name.includes(wanted))
    .concat(pool.filter(({ name, reason }) => !name.includes(wanted) && reason.includes(wanted)));
  byId("matches").textContent = plural(found.length, "column")
    + (found.length > most ? `; the first ${most.toLocaleString("en")} are shown, and all are in decisions.csv` : "");
  byId("decisions").tBodies[0].replaceChildren(...found.slice(0, most).map(({ row: [name, isKept, ...rest] }) =>
    element("tr", ...[name, isKept ? "yes" : "no", ...rest].map((text) => element("td", text)))));
}

const matrix = matrixImage();
const hint = (count < data.leaves.length ? `The picture shows the ${count.toLocaleString("en")} leading columns. ` : "")
  + "Point at the matrix to name a pair.";
byId("pointed").textContent = hint;
byId("slider").oninput = showClusters;
byId("tree").onmousemove = showPair;
byId("search").oninput = byId("dropped").oninput = showDecisions;
for (const part of document.querySelectorAll(".scripted")) part.hidden = false;
showClusters();
// After Back, the browser restores the controls once this script has run.
onpageshow = () => setTimeout(() => { showClusters(); showDecisions(); });
onbeforeprint = () => document.querySelectorAll("details").forEach((each) => { each.open = true; });
