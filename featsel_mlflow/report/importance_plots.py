"""Figures of what each column is worth."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from featsel_mlflow.filters.selection import FilterResult
from featsel_mlflow.report import style
from featsel_mlflow.report.formatting import Scale, threshold_text
from featsel_mlflow.wrapper.result import SearchResult

FOLLOWED_COLUMNS = 12
MOST_PANELS = 7
MOST_BARS = 30


@style.logged("importances", lambda result: isinstance(result, SearchResult) and len(result.importances) > 0)
@style.styled
def importances(result: SearchResult) -> Figure:
    """Plot the importance of the leading columns, with one panel for each correlation threshold.

    Correlated columns share their importance, so each looks weak. The panels show it coming back
    together as they are clustered.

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
    >>> plots.importances(search).savefig("importances.png")
    """
    table = result.importances.drop_duplicates(["threshold", "feature"])
    tried = table.threshold.unique()
    thresholds = tried[np.linspace(0, len(tried) - 1, min(len(tried), MOST_PANELS)).round().astype(int)]
    table = table[table.threshold.isin(thresholds)]
    titles = {
        "permutation_importance": f"{Scale(result.metric).worsened} on held-out rows when shuffled",
        "model_importance": "The column's share of the model's own importance",
    }
    titles = {kind: title for kind, title in titles.items() if table[kind].notna().any()}
    rows = _leading_columns(table, next(iter(titles)))
    texts = style.labels(rows, 28)
    left, height, across = style.margin(texts) + 0.35, 0.22 * max(3, len(rows)), 8.4 / len(thresholds)
    total = len(titles) * (height + 1) + 0.45
    figure = style.Picture((left + 8.5, total))
    for place, (kind, title) in enumerate(reversed(titles.items())):
        bottom, values = 0.4 + place * (height + 1), table[kind][table.feature.isin(rows)]
        figure.text(left / (left + 8.5), (bottom + height + 0.33) / total, title, size=10, weight="bold")
        for at, threshold in enumerate(thresholds):
            axes = style.panel(figure, left + at * across, bottom, across - 0.16, height)
            _draw_credit(axes, result, table, rows, kind, threshold)
            _set_scale(axes, values, percent=kind == "model_importance")
            if at == 0:
                style.write_rows(axes, [f"{text}  [{row}]" for row, text in enumerate(texts, 1)])
    note = (
        "Orange: the column represents a cluster at this threshold. Black tick: its importance with all "
        "columns.\n→ [3]: at this threshold, the column in row [3] replaces it."
    )
    figure.text(0.2 / (left + 8.5), 1 - 0.1 / total, note, color=style.FAINT, va="top", size=8.5)
    return figure


@style.styled
def threshold_importances(result: SearchResult, threshold: float) -> Figure:
    """Plot how much the score falls when each leading column is shuffled, at one threshold.

    Parameters
    ----------
    result : FeatureSearch
        A fitted search.
    threshold : float
        One of the search's `thresholds`, or 1 for all columns without clustering.

    Returns
    -------
    figure : matplotlib.figure.Figure

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from featsel_mlflow import FeatureSearch, plots
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> search = FeatureSearch(model="linear", thresholds=[0.8], trials=3).fit(X, y)
    >>> plots.threshold_importances(search, 0.8).savefig("threshold_importances.png")
    """
    table = result.importances[result.importances.threshold == threshold].drop_duplicates("feature")
    return _small_bars(result, table, "All columns" if threshold == 1 else f"At {threshold_text(threshold)}")


@style.styled
def chosen_importances(result: SearchResult) -> Figure:
    return _small_bars(result, result.kept, "Chosen list")


@style.logged(
    "scores", lambda result: isinstance(result, FilterResult) and bool(result.target or result.ranker)
)
@style.styled
def scores(result: FilterResult) -> Figure:
    """The criterion's picks, or without one the columns that tell most about the target."""
    if result.ranking is not None:
        table = result.ranking.head(MOST_BARS)
        title = f"Score by {result.ranker}, in pick order"
        title += " (a sum over the earlier picks, so it grows)" * (result.ranker == "jmi")
        values = table.score.replace(np.inf, np.nan)
    else:
        table = result.decisions[result.decisions.kept].nlargest(MOST_BARS, "mutual_information")
        values, title = table.mutual_information, "Mutual information with the target (bits)"
    texts = style.labels(table.feature)
    left = style.margin(texts, 9)
    height = max(1.2, 0.2 * len(texts))
    figure = style.Picture((left + 6, height + 0.8))
    axes = style.panel(figure, left, 0.4, 5.6, height)
    _draw_bars(axes, texts, values)
    axes.set_title(title)
    return figure


def _leading_columns(table: pd.DataFrame, kind: str) -> list[str]:
    """Every threshold's first, then every threshold's second, and so on. The largest value goes on top."""
    table = table.assign(place=table.groupby("threshold")[kind].rank(ascending=False, method="first"))
    best = table.groupby("feature", sort=False).agg(place=("place", "min"), value=(kind, "max"))
    leading = best.sort_values(["place", "value"], ascending=[True, False]).head(FOLLOWED_COLUMNS)
    return list(leading.sort_values("value", ascending=False).index)


def _draw_credit(
    axes: Axes, result: SearchResult, table: pd.DataFrame, rows: list[str], kind: str, threshold: float
) -> None:
    here, before = (table[table.threshold == each].set_index("feature") for each in (threshold, 1))
    shown = here.reindex(rows).reset_index(drop=True)
    measured = shown[shown[kind].notna()]
    colours = np.where(measured.cluster_size > 1, style.ORANGE, style.BLUE)
    axes.barh(measured.index, measured[kind], 0.7, color=colours.tolist())
    if threshold < 1:
        axes.plot(
            before[kind].reindex(rows).iloc[measured.index], measured.index, "|", color=style.INK, ms=10
        )
    for row in shown.index.difference(measured.index):
        text = "not measured"
        if rows[row] not in here.index:
            representative = result.representatives[threshold][rows[row]]
            text = (
                f"→ [{rows.index(representative) + 1}]"
                if representative in rows
                else f"→ {style.label(representative, 12)}"
            )
        font = {"color": style.FAINT, "size": 7.5, "va": "center", "family": style.families(text)}
        axes.text(0.08, row, text, font, transform=axes.get_yaxis_transform())
    axes.axvline(0, color=style.GREY, linewidth=0.6)
    axes.set(ylim=(max(3, len(rows)) - 0.4, -0.6), yticks=[])
    axes.spines["left"].set_visible(False)
    axes.set_title("all columns" if threshold == 1 else f"at {threshold_text(threshold)}", size=9)


def _set_scale(axes: Axes, values: pd.Series, percent: bool) -> None:
    """Zero and one round number, far enough from the edge not to run into the next panel's zero."""
    top = max(values.max(), 1e-9)
    ticks = np.asarray(MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(0, top))
    axes.set_xticks([0, ticks[ticks <= 0.85 * top][-1]])
    axes.set_xlim(min(0, 1.05 * values.min()), 1.05 * top)
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0) if percent else "{x:,g}")
    axes.tick_params(labelsize=7.5)


def _small_bars(result: SearchResult, table: pd.DataFrame, title: str) -> Figure:
    table = table.dropna(subset="permutation_importance").nlargest(8, "permutation_importance")
    figure = style.Picture((3.6, 3.6))
    texts = style.labels(table.feature, 20)
    left = style.margin(texts, 9)
    axes = style.panel(figure, left, 0.4, 3.4 - left, 2.6)
    _draw_bars(axes, texts, table.permutation_importance, table.permutation_importance_std)
    figure.suptitle(
        f"{title}, when shuffled:\n{Scale(result.metric).worsened}\n± its spread over the folds", size=9
    )
    return figure


def _draw_bars(axes: Axes, texts: list[str], values: pd.Series, spread: pd.Series | None = None) -> None:
    axes.barh(range(len(texts)), values, xerr=spread, color=style.BLUE, error_kw={"linewidth": 0.8})
    axes.set(ylim=(max(3, len(texts)) - 0.4, -0.6))
    axes.locator_params("x", nbins=3)
    style.write_rows(axes, texts, size=9)
