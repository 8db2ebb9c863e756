"""Figures of scores: across thresholds, sizes and trials, and of importances."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from featsel_mlflow.filters.selection import FilterResult
from featsel_mlflow.report import style
from featsel_mlflow.report.summary import Scale, number, threshold_text
from featsel_mlflow.wrapper.result import SearchResult

FOLLOWED_CLUSTERS = 10
MOST_BARS = 30
_KINDS = dict.fromkeys(["baseline", "threshold"], "clustering alone") | {
    role: f"{role} list" for role in ("given", "previous", "refreshed")
}
_MARKERS = "osD^vP"


def _searched(result: object) -> bool:
    return isinstance(result, SearchResult)


@style.logged("thresholds", _searched)
@style.styled
def thresholds(result: SearchResult) -> Figure:
    """Score and list size when clustering alone does the selecting."""
    trials, scale = result.sweep, Scale(result.metric)
    places = np.arange(len(trials))
    figure = style.Picture((10, 3.7))
    score, size = (style.panel(figure, left, 0.6, 4, 2.7) for left in (0.9, 5.8))
    score.errorbar(
        places,
        scale.sign * trials.cv_score,
        trials.difference_error.clip(upper=1e30),
        fmt="o-",
        color=style.BLUE,
        capsize=3,
    )
    score.axhline(scale.sign * result.cv.baseline, color=style.GREY, linestyle="--", linewidth=1)
    score.set(ylabel=scale.name, title="Score, ± the error of its gap to all columns")
    size.bar_label(
        size.bar(places, trials.n_features.to_numpy(float), color=style.BLUE, width=0.6), fmt="{:,.0f}"
    )
    size.set(yticks=[], title="Columns left", ylim=(0, 1.1 * trials.n_features.max()))
    size.spines["left"].set_visible(False)
    step = -(-len(trials) // 9)
    for axes in (score, size):
        axes.set_xticks(places[::step], _sweep_labels(trials)[::step])
        axes.set_xlabel("correlation threshold")
    return figure


@style.logged("frontier", _searched)
@style.styled
def frontier(result: SearchResult) -> Figure:
    """Every trial's score against its size, and the best of each size."""
    trials = _as_quoted(result)
    figure = style.Picture((10, 3.9))
    axes = style.panel(figure, 0.9, 0.6, 6.9, 2.9)
    front = trials[trials.frontier].sort_values("n_features")
    axes.plot(front.n_features, front.cv_score, color=style.INK, linewidth=1, label="best of each size")
    _draw_trials(axes, result, trials, "n_features")
    axes.set(xscale="log", xlabel="columns", title="Score against size")
    narrow = trials.n_features.max() <= 10 * trials.n_features.min()
    axes.xaxis.set_major_locator(MaxNLocator(7, integer=True) if narrow else LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.xaxis.set_minor_locator(NullLocator())
    return figure


@style.logged("history", _searched)
@style.styled
def history(result: SearchResult) -> Figure:
    """Optuna's trials in order."""
    trials, figure, sign = _as_quoted(result), style.Picture((10, 3.9)), Scale(result.metric).sign
    axes = style.panel(figure, 0.9, 0.6, 6.9, 2.9)
    complete = trials[trials.state == "complete"]
    best = sign * (sign * complete.cv_score).cummax()
    axes.step(complete.trial, best, where="post", color=style.INK, linewidth=1, label="best so far")
    _draw_trials(axes, result, trials, "trial")
    axes.set(xlabel="trial", title="The study's history")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


@style.logged("importances", lambda result: _searched(result) and len(result.importances) > 0)
@style.styled
def importances(result: SearchResult) -> Figure:
    """Each row follows one cluster: its credit is split on the left, and rejoins to the right."""
    table, representatives = result.importances, result.representatives
    family = (
        representatives[min(representatives.columns)]
        if representatives.shape[1]
        else representatives.index.to_series()
    )
    table = table.assign(family=table.feature.map(family))
    kinds = {
        "model_importance": "The model's own importance",
        "permutation_importance": (
            f"{Scale(result.metric).worsened} on held-out rows when shuffled  "
            "(◆ a whole cluster at once, ± its spread)"
        ),
    }
    kinds = {kind: title for kind, title in kinds.items() if table[kind].notna().any()}
    rows = table.groupby("family")[next(iter(kinds))].sum().nlargest(FOLLOWED_CLUSTERS).index
    sizes = family.value_counts()
    height = 0.27 * max(3, len(rows))
    texts = [style.label(name, 30) + (f" +{sizes[name] - 1:,}" if sizes[name] > 1 else "") for name in rows]
    left = style.margin(texts)
    total = len(kinds) * (height + 0.95) + 0.35
    figure = style.Picture((left + 8.2, total))
    for place, (kind, title) in enumerate(reversed(kinds.items())):
        axes = style.panel(figure, left, 0.55 + place * (height + 0.95), 8, height)
        _draw_credit(axes, table[table.family.isin(rows)], rows, kind, result.sweep)
        style.write_rows(axes, texts)
        axes.set_title(title, size=10)
    note = (
        "Each slice is one column. As the threshold falls, a cluster's slices merge into its representative."
    )
    figure.text(left / (left + 8.2), 1 - 0.25 / total, note, color="#5F6368")
    return figure


@style.styled
def threshold_importances(result: SearchResult, threshold: float) -> Figure:
    """The leading columns at one threshold; 1 is all columns."""
    table = result.importances[result.importances.threshold == threshold].drop_duplicates("feature")
    table = table.dropna(subset="permutation_importance").nlargest(8, "permutation_importance")
    figure = style.Picture((3.6, 3.6))
    texts = [style.label(name, 20) for name in table.feature]
    left = style.margin(texts, 9)
    axes = style.panel(figure, left, 0.4, 3.4 - left, 2.7)
    _draw_bars(axes, texts, table.permutation_importance, table.permutation_importance_std)
    figure.suptitle(
        f"At {threshold_text(threshold)}, when shuffled:\n{Scale(result.metric).worsened}", size=10
    )
    return figure


@style.logged("scores", lambda result: not _searched(result) and bool(result.target or result.ranker))
@style.styled
def scores(result: FilterResult) -> Figure:
    """The criterion's picks, or without one the columns that tell most about the target."""
    if result.ranking is not None:
        table = result.ranking.head(MOST_BARS)
        title = f"Score by {result.ranker}, in pick order"
        values = table.score.replace(np.inf, np.nan)
    else:
        table = result.decisions[result.decisions.kept].nlargest(MOST_BARS, "mutual_information")
        values, title = table.mutual_information, "Mutual information with the target (bits)"
    texts = [style.label(name) for name in table.feature]
    left = style.margin(texts, 9)
    height = max(1.2, 0.2 * len(texts))
    figure = style.Picture((left + 6, height + 0.8))
    axes = style.panel(figure, left, 0.4, 5.6, height)
    _draw_bars(axes, texts, values)
    axes.set_title(title)
    return figure


def _as_quoted(result: SearchResult) -> pd.DataFrame:
    trials, sign = result.trials.astype({"n_features": float}), Scale(result.metric).sign
    return trials.assign(cv_score=sign * trials.cv_score, difference=sign * trials.difference)


def _sweep_labels(sweep: pd.DataFrame) -> list[str]:
    return ["all" if row.role == "baseline" else threshold_text(row.threshold) for row in sweep.itertuples()]


def _draw_trials(axes: Axes, result: SearchResult, trials: pd.DataFrame, x: str) -> None:
    pruned, trials = (trials[trials.state == state] for state in ("pruned", "complete"))
    if len(pruned):
        axes.plot(
            pruned[x], pruned.cv_score, "x", color=style.GREY, markersize=4, label="pruned: a rough score"
        )
    for place, (name, some) in enumerate(
        trials.groupby(trials.ranker.fillna(trials.role.map(_KINDS)), sort=False)
    ):
        marker = _MARKERS[(place + place // 6) % 6]
        colour = style.COLOURS[place % 6]
        axes.plot(
            some[x][some.safe], some.cv_score[some.safe], marker, color=colour, label=name, markersize=5
        )
        axes.plot(some[x], some.cv_score, marker, color=colour, markersize=5, markerfacecolor="none")
    if not trials.safe.all():
        axes.plot(
            [],
            [],
            "o",
            color=style.GREY,
            markersize=5,
            markerfacecolor="none",
            label="hollow: loses too much",
        )
    chosen = trials[trials.chosen]
    baseline = trials.cv_score[trials.role == "baseline"]
    axes.plot(
        chosen[x],
        chosen.cv_score,
        "o",
        color=style.INK,
        markersize=13,
        markerfacecolor="none",
        label="chosen",
    )
    for score in baseline:
        axes.axhline(score, color=style.GREY, linestyle="--", linewidth=1, label="all columns")
    axes.set_ylabel(Scale(result.metric).name)
    axes.margins(y=0.08)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=8)


def _draw_credit(axes: Axes, table: pd.DataFrame, rows: pd.Index, kind: str, sweep: pd.DataFrame) -> None:
    """A grid of stacked bars, all on one scale: clusters down, thresholds across."""
    places = {(row.role, row.threshold): at for at, row in enumerate(sweep.itertuples())}
    table = table.assign(
        value=table[kind].fillna(0).clip(lower=0),
        row=rows.get_indexer(table.family),
        column=[places[key] for key in zip(table["list"], table.threshold, strict=True)],
    ).sort_values("value", ascending=False, kind="stable")
    cells = table.groupby(["row", "column"])
    ends = cells.value.cumsum()
    together = table[(cells.value.transform("size") == 1) & (table.cluster_size > 1)]
    together = together if kind == "permutation_importance" else together[:0]
    reach = together.cluster_importance + together.cluster_importance_std
    longest = np.nanmax([ends.max(), reach.max(), 1e-12])
    unit, shown = 0.92 / longest, table.value > 0
    boxes = [
        [(x + start, y - 0.36), (x + end, y - 0.36), (x + end, y + 0.36), (x + start, y + 0.36)]
        for x, y, start, end in zip(
            table.column[shown],
            table.row[shown],
            unit * (ends - table.value)[shown],
            unit * ends[shown],
            strict=True,
        )
    ]
    colours = [(style.BLUE, style.SKY)[place % 2] for place in cells.cumcount()[shown]]
    axes.add_collection(PolyCollection(boxes, facecolors=colours, linewidths=0), autolim=False)
    if len(together):
        x = together.column + unit * together.cluster_importance.clip(lower=0)
        spread = unit * together.cluster_importance_std
        axes.errorbar(
            x,
            together.row,
            xerr=[np.minimum(spread, x - together.column), spread],
            fmt="D",
            color=style.RED,
            markersize=4,
            linewidth=1,
        )
    axes.vlines(range(len(sweep)), -0.6, len(rows), color=style.GREY, linewidth=0.6)
    axes.set(xlim=(0, len(sweep)), ylim=(len(rows) - 0.4, -0.6))
    step = -(-len(sweep) // 14)
    axes.set_xticks(range(0, len(sweep), step), _sweep_labels(sweep)[::step], ha="left")
    scale = f"{longest:.0%}" if kind == "model_importance" else number(longest)
    axes.set_xlabel(f"correlation threshold  (the longest bar is {scale})")


def _draw_bars(axes: Axes, texts: list[str], values: pd.Series, spread: pd.Series | None = None) -> None:
    axes.barh(range(len(texts)), values, xerr=spread, color=style.BLUE, error_kw={"linewidth": 0.8})
    axes.set(ylim=(max(3, len(texts)) - 0.4, -0.6))
    axes.locator_params("x", nbins=3)
    style.write_rows(axes, texts, size=9)
