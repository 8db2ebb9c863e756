"""Figures of scores: across thresholds, sizes and trials."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from featsel_mlflow.report import style
from featsel_mlflow.report.formatting import Scale, threshold_text
from featsel_mlflow.wrapper.result import SearchResult

_KINDS = dict.fromkeys(["baseline", "threshold"], "clustering alone") | {
    role: f"{role} list" for role in ("given", "previous", "refreshed")
}
_MARKERS = "osD^vP"


def _searched(result: object) -> bool:
    return isinstance(result, SearchResult)


@style.logged("thresholds", _searched)
@style.styled
def thresholds(result: SearchResult) -> Figure:
    """Plot the score and the number of columns left at each correlation threshold.

    These lists come from clustering alone, without ranking. The dashed line is the score of all columns.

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
    >>> plots.thresholds(search).savefig("thresholds.png")
    """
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
    score.set(ylabel=scale.name, title="Score, ± one standard error of its gap to all columns")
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
    """Plot each trial's score against its number of columns, to show what a shorter list would cost.

    The left panel shows the whole range down to chance, and the right one is a close-up around the choice.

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
    >>> plots.frontier(search).savefig("frontier.png")
    """
    trials, scale = _as_quoted(result), Scale(result.metric)
    figure = style.Picture((11, 4.1))
    whole, near = style.panel(figure, 0.9, 0.6, 2.5, 3), style.panel(figure, 4.2, 0.6, 4.7, 3)
    line = trials[trials.frontier | trials.chosen].sort_values(["n_features", "chosen"])
    line = line.drop_duplicates("n_features", keep="last")
    errors = line.difference_error.clip(upper=1e30)
    for axes in (whole, near):
        axes.plot(
            line.n_features, line.cv_score, color=style.INK, linewidth=1, label="best lists, and the choice"
        )
        axes.errorbar(
            line.n_features,
            line.cv_score,
            errors,
            fmt="none",
            color=style.GREY,
            label="± one standard error\nof the gap to all columns",
        )
        axes.axhline(scale.sign * result.chance, color=style.RED, linestyle=":", label="chance: no column")
        _draw_trials(axes, result, trials, "n_features")
        axes.set(xscale="log", xlabel="columns")
        narrow = trials.n_features.max() <= 10 * trials.n_features.min()
        ticks = (1, 2, 5) if axes is near else (1,)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True) if narrow else LogLocator(subs=ticks))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.xaxis.set_minor_locator(NullLocator())
    close = line.n_features >= line.n_features[line.chosen].min() / 3
    ends = pd.concat(
        [
            (line.cv_score - errors)[close],
            (line.cv_score + errors)[close],
            trials.cv_score[trials.role == "baseline"],
        ]
    )
    if (span := ends.max() - ends.min()) > 0:
        near.set_ylim(ends.min() - 0.2 * span, ends.max() + 0.2 * span)
    near.set_xlim(0.9 * max(1, line.n_features[line.chosen].min() / 4), 1.15 * trials.n_features.max())
    whole.get_legend().remove()  # type: ignore[union-attr]
    whole.set_title("Score against size")
    near.set(title="Close up", ylabel="")
    return figure


@style.logged("history", _searched)
@style.styled
def history(result: SearchResult) -> Figure:
    """Plot each trial's score in the order in which the trials ran, with the best score so far.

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
    >>> plots.history(search).savefig("history.png")
    """
    trials, figure, sign = _as_quoted(result), style.Picture((10, 3.9)), Scale(result.metric).sign
    axes = style.panel(figure, 0.9, 0.6, 6.9, 2.9)
    complete = trials[trials.state == "complete"]
    best = sign * (sign * complete.cv_score).cummax()
    axes.step(complete.trial, best, where="post", color=style.INK, linewidth=1, label="best so far")
    _draw_trials(axes, result, trials, "trial")
    axes.set(xlabel="trial", title="The study's history")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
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
