// Names reach the page only through textContent and fillText, so they stay text.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const kept = new Set(data.kept);
const cells = Uint8Array.from(atob(data.cells), (char) => char.charCodeAt(0));
const count = data.places.length;
const names = data.places.map((place) => data.leaves[place]);
const links = data.places.slice(1).map((end, at) =>
  data.links.slice(data.places[at], end).reduce((a, b) => Math.min(a, b)));
const LABELLED = count <= 60, TREE = 220, LABELS = LABELLED ? 200 : 6, TOP = 24;
const SIDE = Math.min(1000 - TREE - LABELS, Math.max(240, 30 * count)), ROW = SIDE / count;
const plural = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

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
  pen.fillText(`${+(100 * threshold).toFixed(1)}%`, x(threshold) - 14, 10);
}

function drawLabels(pen) {
  names.forEach((name, at) => {
    pen.font = `${kept.has(name) ? "bold " : ""}${Math.min(13, ROW + 1)}px system-ui, sans-serif`;
    const chars = [...name];
    let text = name;
    for (let half = 20; half && pen.measureText(text).width > LABELS - 10; half--)
      text = `${chars.slice(0, half).join("")}…${chars.slice(-half).join("")}`;
    pen.fillText(text, TREE + 5, TOP + ROW * (at + 0.5));
  });
}

function listClusters(threshold) {
  const all = runs(data.links, threshold);
  const shared = all.filter(([first, last]) => last > first).sort((a, b) => b[1] - b[0] - (a[1] - a[0]));
  byId("clusters-count").textContent =
    `${threshold.toFixed(3)}: ${plural(data.leaves.length, "column")} in ${plural(all.length, "cluster")}`;
  byId("clusters").replaceChildren(...shared.slice(0, 100).map(([first, last]) => {
    const members = data.leaves.slice(first, last + 1).sort((a, b) => kept.has(b) - kept.has(a));
    const shown = members.slice(0, 12).flatMap((name) => [" · ", kept.has(name) ? element("b", name) : name]);
    return element("li", ...shown.slice(1), members.length > 12 ? ` and ${members.length - 12} more` : "");
  }));
}

function showClusters() {
  const threshold = Number(byId("slider").value), canvas = byId("tree"), pen = canvas.getContext("2d");
  const clusters = runs(links, threshold).filter(([first, last]) => last > first);
  [canvas.width, canvas.height] = [2000, 2 * (TOP + SIDE + 2)];
  pen.scale(2, 2);
  pen.textBaseline = "middle";
  pen.imageSmoothingEnabled = false;
  pen.drawImage(matrix, TREE + LABELS, TOP, SIDE, SIDE);
  drawTree(pen, threshold, clusters);
  pen.fillText("|correlation|: white is 0%, and dark blue 100%", TREE + LABELS, 10);
  if (LABELLED) drawLabels(pen);
  pen.strokeStyle = "#e69f00";
  pen.lineWidth = Math.min(2, Math.max(1, ROW));
  for (const [first, last] of clusters) {
    const size = ROW * (last - first + 1);
    pen.strokeRect(TREE + LABELS + ROW * first, TOP + ROW * first, size, size);
  }
  listClusters(threshold);
}

function showPair(event) {
  const scale = 1000 / event.target.clientWidth;
  const i = Math.floor((scale * event.offsetY - TOP) / ROW);
  const j = Math.floor((scale * event.offsetX - TREE - LABELS) / ROW);
  const exact = data.side === count ? `: ${Math.round(cells[i * count + j] / 2.55)}%` : "";
  byId("pointed").textContent = names[i] && names[j] ? `${names[i]} and ${names[j]}${exact}` : hint;
}

function showDecisions() {
  const wanted = byId("search").value.toLowerCase();
  const has = (text) => text.toLowerCase().includes(wanted);
  const named = data.decisions.filter((row) => has(row[0]));
  const rows = named.concat(data.decisions.filter((row) => !has(row[0]) && has(`${row[2]} ${row[3]}`)));
  byId("matches").textContent = plural(rows.length, "column") + (rows.length > 300 ? "; the first 300 are shown" : "");
  byId("decisions").tBodies[0].replaceChildren(...rows.slice(0, 300).map(([name, isKept, ...rest]) =>
    element("tr", ...[name, isKept ? "yes" : "no", ...rest].map((text) => element("td", text)))));
}

const matrix = matrixImage();
const hint = (count < data.leaves.length ? `The picture shows the ${count.toLocaleString("en")} leading columns. ` : "")
  + "Point at the matrix to name a pair. Below are the largest clusters, with kept columns in bold.";
byId("pointed").textContent = hint;
Object.assign(byId("slider"), { min: data.floor, value: data.threshold, oninput: showClusters });
byId("tree").onmousemove = showPair;
byId("search").oninput = showDecisions;
showClusters();
showDecisions();
