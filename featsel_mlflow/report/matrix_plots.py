"""The matrices of correlation and of mutual information."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from featsel_mlflow.errors import counted
from featsel_mlflow.filters.selection import FilterResult, Selection, Structure
from featsel_mlflow.report import style
from featsel_mlflow.report.formatting import threshold_text
from featsel_mlflow.report.tree_plots import cluster_numbers, palest, shown_threshold
from featsel_mlflow.tables.names import among

LABELLED_CELLS = 50
MOST_PIXELS = 500


def _filtered(result: Selection) -> bool:
    return isinstance(result, FilterResult)


@style.logged("correlation_raw", ordered=False)
@style.logged("correlation_ordered")
@style.styled
def correlation_matrix(result: Selection, ordered: bool = True) -> Figure:
    """Draw a heat map of the absolute correlation between each pair of columns.

    Parameters
    ----------
    result : FeatureSearch
        A fitted search.
    ordered : bool, default=True
        Put correlated columns side by side, with a box around each cluster. False keeps the table's order.

    Returns
    -------
    figure : matplotlib.figure.Figure

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from featsel_mlflow import FeatureSearch, plots
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> search = FeatureSearch(model="linear", thresholds=[0.8], trials=3).fit(X, y)
    >>> plots.correlation_matrix(search).savefig("correlation_matrix.png")
    """
    structure, cut = result.structure, shown_threshold(result)
    matrix, places = in_tree_order(structure, structure.correlation)
    matrix = matrix if ordered else structure.correlation
    order = f"tree order, boxed at {threshold_text(cut)}" if ordered else "file order"
    axes = _draw_matrix(
        matrix.abs(), result, f"|{structure.method.title()} correlation| in {order}", percent=True
    )
    if ordered:
        _, starts, sizes = np.unique(cluster_numbers(structure.links, cut)[places], True, False, True)
        spans = [
            (start - 0.5, start + size - 0.5)
            for start, size in zip(starts, sizes, strict=True)
            if size > max(1, len(matrix) / 200)
        ]
        boxes = [[(a, a), (a, b), (b, b), (b, a), (a, a)] for a, b in spans]
        axes.add_collection(LineCollection(boxes, colors=style.ORANGE, linewidths=1.3), autolim=False)
    return axes.figure  # type: ignore[return-value]


@style.logged("information", _filtered)
@style.styled
def information_matrix(result: Selection) -> Figure:
    """Draw a heat map of the mutual information between each pair of columns, in bits.

    Correlated columns are side by side, as in `correlation_matrix`.

    Parameters
    ----------
    result : FeatureSearch
        A fitted search.

    Returns
    -------
    figure : matplotlib.figure.Figure

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from featsel_mlflow import FeatureSearch, plots
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> search = FeatureSearch(model="linear", thresholds=[0.8], trials=3).fit(X, y)
    >>> plots.information_matrix(search).savefig("information_matrix.png")
    """
    matrix = in_tree_order(result.structure, result.structure.information)[0]
    matrix = matrix.mask(np.eye(len(matrix), dtype=bool))
    return _draw_matrix(matrix, result, "Mutual information in bits, in tree order", percent=False).figure  # type: ignore[return-value]


@style.logged("information_against_correlation", _filtered)
@style.styled
def information_against_correlation(result: Selection) -> Figure:
    """Plot the mutual information of each pair of columns against its correlation.

    A pair that lies high on the left is related in a way that correlation misses, such as a U shape.
    Up to five such pairs are named.

    Parameters
    ----------
    result : FeatureSearch
        A fitted search.

    Returns
    -------
    figure : matplotlib.figure.Figure

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from featsel_mlflow import FeatureSearch, plots
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> search = FeatureSearch(model="linear", thresholds=[0.8], trials=3).fit(X, y)
    >>> plots.information_against_correlation(search).savefig("information_against_correlation.png")
    """
    information = result.structure.information
    names = information.index
    (i, j) = np.triu_indices(len(information), 1)
    x = np.nan_to_num(result.structure.correlation.loc[names, names].abs().to_numpy()[i, j])
    y = information.to_numpy()[i, j]
    excess = y + 0.5 * np.log2(1 - x.clip(max=0.999) ** 2)  # over a Gaussian pair's
    odd = [pair for pair in np.argsort(-excess)[:5] if excess[pair] > 0.1]
    some = np.union1d(np.arange(0, len(x), len(x) // 20_000 + 1), odd).astype(int)
    figure = style.Picture((8, 4.9 + 0.18 * len(odd)))
    axes = style.panel(figure, 0.85, 0.7 + 0.18 * len(odd), 6.9, 3.8)
    axes.plot(
        x[some], y[some], ".", color=style.BLUE, alpha=0.8 if len(some) < 500 else 0.3, markeredgewidth=0
    )
    axes.plot(x[odd], y[odd], "o", color=style.RED, markerfacecolor="none")
    named = names[np.union1d(i[odd], j[odd])]
    texts = dict(zip(named, style.labels(named), strict=True))
    for place, pair in enumerate(odd, start=1):
        axes.annotate(str(place), (x[pair], y[pair]), (5, 4), textcoords="offset points", color=style.RED)
        text = f"{place}  {texts[names[i[pair]]]}  and  {texts[names[j[pair]]]}"
        axes.text(
            0, -(0.55 + 0.18 * place) / 3.8, text, transform=axes.transAxes, family=style.families(text)
        )
    axes.set(xlim=(-0.02, 1.02), xlabel="|correlation|", ylabel="mutual information (bits)")
    axes.set_title("Pairs of columns: high on the left is dependence that correlation misses")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return figure


def in_tree_order(structure: Structure, matrix: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """The matrix reordered, and the place of each of its columns among all leaves."""
    places = np.flatnonzero(among(structure.leaves, matrix.index))
    names = [structure.leaves[place] for place in places]
    return matrix.loc[names, names], places


def shrunk(matrix: np.ndarray, most: int) -> np.ndarray:
    """Means of blocks, so that a large matrix has at most `most` cells a side."""
    if len(matrix) <= most:
        return matrix
    starts = np.arange(most) * len(matrix) // most
    sizes = np.diff(starts, append=len(matrix))
    return np.asarray(
        np.add.reduceat(np.add.reduceat(np.nan_to_num(matrix), starts), starts, axis=1)
        / np.outer(sizes, sizes)
    )


def _draw_matrix(matrix: pd.DataFrame, result: Selection, title: str, percent: bool) -> Axes:
    count, total = len(matrix), len(result.structure.leaves)
    step = 1 if count <= LABELLED_CELLS else -(-count // 20)
    texts = [text if at % step == 0 else "" for at, text in enumerate(style.labels(matrix.index, 28))]
    edge = style.margin(texts, 7.5)
    side = float(np.clip(0.14 * count, 4.6, 6.4))
    figure = style.Picture((edge + side + 1.1, edge + side + 0.65))
    axes = style.panel(figure, edge, edge, side, side)
    values = shrunk(matrix.to_numpy(), MOST_PIXELS)
    top = 1 if percent else max(1e-9, np.nan_to_num(values).max())
    extent = (-0.5, count - 0.5, count - 0.5, -0.5)
    image = axes.imshow(
        values,
        "Blues",
        vmin=palest(values) if percent else 0,
        vmax=top,
        extent=extent,
        interpolation="nearest",
        interpolation_stage="rgba",
    )
    figure.colorbar(
        image,
        style.panel(figure, edge + side + 0.15, edge, 0.18, side),
        format=PercentFormatter(1) if percent else None,
    )
    kept = among(matrix.index, result.kept.feature.tolist())
    for below in (False, True):
        style.write_rows(axes, texts, kept, 7.5, below)
    part = f"The {count:,} leading of {total:,} columns" if count < total else counted(count, "column")
    axes.set_title(
        f"{title}\n{part}" + (f", one label in {step}" if step > 1 else "; kept ones are bold"), size=10
    )
    return axes
