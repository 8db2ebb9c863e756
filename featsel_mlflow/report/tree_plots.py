"""The dendrogram of the columns."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from featsel_mlflow.errors import counted
from featsel_mlflow.filters.selection import Selection, Structure
from featsel_mlflow.measures.linkage import ROUNDING
from featsel_mlflow.report import style
from featsel_mlflow.report.formatting import threshold_text
from featsel_mlflow.tables.names import among

LABELLED_LEAVES = 60
ROW = 0.15  # inches


@style.logged("dendrogram")
@style.styled
def dendrogram(result: Selection, threshold: float | None = None, labels: bool = True) -> Figure:
    """Draw the tree of correlated columns, with a line where the threshold cuts it into clusters.

    Kept columns are bold. With over 60 columns, the tree is drawn in outline beside a labelled part of it.

    Parameters
    ----------
    result : FeatureSearch
        A fitted search.
    threshold : float, default=None
        Where to cut the tree. By default it is the chosen list's threshold, or if that list was not
        clustered, the search's threshold nearest to 0.9.
    labels : bool, default=True
        False draws only a small outline, without the columns' names.

    Returns
    -------
    figure : matplotlib.figure.Figure

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from featsel_mlflow import FeatureSearch, plots
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> search = FeatureSearch(model="linear", thresholds=[0.8], trials=3).fit(X, y)
    >>> plots.dendrogram(search, threshold=0.7).savefig("dendrogram.png")
    """
    structure = result.structure
    names = np.array(result.structure.leaves, object)
    cut = shown_threshold(result) if threshold is None else threshold
    clusters = cluster_numbers(structure.links, cut)
    kept = among(names, result.kept.feature.tolist())
    large = len(names) > LABELLED_LEAVES
    title = (
        f"{counted(len(names), 'column')} in {counted(clusters[-1] + 1, 'cluster')} at {threshold_text(cut)}"
    )
    if not labels:
        figure = style.Picture((3.6, 3.6))
        _draw_outline(style.panel(figure, 0.45, 0.55, 2.95, 2.7), structure, clusters, cut, 12)
        figure.suptitle(title, size=10)
        return figure
    shown = _telling_leaves(clusters, kept) if large else np.arange(len(names))
    texts = style.labels(names[shown])
    left = style.margin(texts) + (4.2 if large else 0)
    height = max(2.0, ROW * len(shown))
    figure = style.Picture((left + 5.3, height + 1.25))
    if large:
        outline = style.panel(figure, 0.55, 0.6, 3.45, height)
        _draw_outline(outline, structure, clusters, cut, 30)
        outline.set_title(title)
        title = f"Detail: {len(shown)} columns in and around the list"
    axes = style.panel(figure, left, 0.6, 5, height)
    _draw_tree(axes, structure, shown, clusters, cut)
    axes.set_title(title)
    style.write_rows(axes, texts, kept[shown])
    unused = threshold is None and result.threshold is None
    note = "Kept columns are bold." + (
        " The list was chosen without clustering, so this cut is only an example." if unused else ""
    )
    figure.text(0.3 / (left + 5.3), 1 - 0.22 / (height + 1.25), note, color=style.FAINT)
    return figure


def shown_threshold(result: Selection) -> float:
    """The list's own threshold, or the one nearest 0.9 if it uses none."""
    if result.threshold is not None:
        return result.threshold
    return float(min(result.settings.get("thresholds", [0.9]), key=lambda each: abs(each - 0.9)))


def palest(strengths: np.ndarray) -> float:
    """Where a scale of correlations starts. If all are strong, as in spectra, it zooms in on them."""
    weakest = float(np.nan_to_num(strengths).min(initial=1))
    return min(0.99, np.floor(100 * weakest) / 100) if weakest > 0.5 else 0.0


def cluster_numbers(links: np.ndarray, threshold: float) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(links < threshold - ROUNDING)]).astype(int)


def _links_between(links: np.ndarray, leaves: np.ndarray) -> np.ndarray:
    """The links of the tree that is left when only these leaves are."""
    return np.minimum.reduceat(np.append(links, 0), leaves)[:-1]


def _telling_leaves(clusters: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Kept columns with a few of their cluster-mates, larger clusters first."""
    sizes = np.bincount(clusters)
    with_kept = np.bincount(clusters, kept) > 0
    order = np.lexsort([~kept, clusters])
    place_in_cluster = np.empty(len(clusters), int)
    place_in_cluster[order] = np.arange(len(clusters)) - np.searchsorted(clusters, clusters[order])
    priority = np.lexsort(
        [place_in_cluster, clusters, -sizes[clusters], ~with_kept[clusters], place_in_cluster >= 4]
    )
    return np.sort(priority[:LABELLED_LEAVES])


def _draw_outline(axes: Axes, structure: Structure, clusters: np.ndarray, cut: float, most: int) -> None:
    """The whole tree, or if that would be a smear, a few leaves of each of its largest clusters."""
    if len(clusters) <= 10 * most:
        return _draw_tree(axes, structure, np.arange(len(clusters)), clusters, cut)
    _, starts, sizes = np.unique(clusters, return_index=True, return_counts=True)
    largest = np.sort(np.argsort(-sizes, kind="stable")[:most])
    each = max(6, 6 * most // len(largest))
    parts = [starts[at] + np.linspace(0, sizes[at] - 1, min(each, sizes[at])).astype(int) for at in largest]
    _draw_tree(axes, structure, np.concatenate(parts), clusters, cut)
    texts = []
    for part, size in zip(parts, sizes[largest], strict=True):
        texts += [f"{size:,}" if at == len(part) // 2 else "" for at in range(len(part))]
    style.write_rows(axes, texts)
    axes.set_xlabel(f"a sample from the {counted(len(largest), 'largest cluster')}")


def _draw_tree(
    axes: Axes, structure: Structure, leaves: np.ndarray, clusters: np.ndarray, cut: float
) -> None:
    """Join neighbouring runs of leaves, strongest link first. No recursion, so any depth is safe."""
    links = _links_between(structure.links, leaves)
    clusters = clusters[leaves]
    count = len(leaves)
    sizes = np.bincount(clusters)
    shade = np.cumsum(sizes > 1)
    other_end = list(range(count))
    middle = list(map(float, range(count)))
    level = [1.0] * count
    lines, colours = [], []
    for gap in np.argsort(-links, kind="stable").tolist():
        first = other_end[gap]
        last = other_end[gap + 1]
        link = float(links[gap])
        a, b = middle[first], middle[gap + 1]
        lines.append([(level[first], a), (link, a), (link, b), (level[gap + 1], b)])
        inside = clusters[gap] == clusters[gap + 1]
        colours.append(style.COLOURS[shade[clusters[gap]] % len(style.COLOURS)] if inside else style.GREY)
        other_end[first] = last
        other_end[last] = first
        middle[first] = (a + b) / 2
        level[first] = link
    width = float(np.clip(130 / count, 0.25, 1.5))
    widths = [width if colour == style.GREY else max(0.8, width) for colour in colours]
    axes.add_collection(
        LineCollection(lines[::-1], colors=colours[::-1], linewidths=widths[::-1] or [1]), autolim=False
    )
    axes.axvline(cut, color=style.INK, linestyle="--", linewidth=1)
    axes.set(
        xlim=(1.005, max(structure.floor, min(cut, structure.links.min(initial=1))) - 0.01),
        ylim=(count - 0.4, -0.6),
        yticks=[],
    )
    axes.set_xlabel(f"weakest |{structure.method.title()} correlation| in a cluster")
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.locator_params("x", nbins=6)
    axes.spines["left"].set_visible(False)
