"""A result in a few sentences, for the terminal, the page and MLflow's description."""

import math
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePath

from featsel_mlflow.errors import counted, listed
from featsel_mlflow.filters.selection import Selection
from featsel_mlflow.report.formatting import Scale, threshold_text
from featsel_mlflow.tables.decisions import MEASURES
from featsel_mlflow.wrapper.result import SearchResult

UNSTABLE = 0.5  # Nogueira's index by cluster


def summary(result: Selection) -> list[str]:
    return [*(f"Warning: {line}" for line in cautions(result)), *notes(result), *verdict(result)]


def cautions(result: Selection) -> list[str]:
    """What to read before trusting the list."""
    lines = [f"This list is partial: the best found before {result.partial}."] if result.partial else []
    if result.partial and (name := result.settings.get("register")):
        lines.append(
            f"A partial list is not registered, so {name!r} is unchanged. Resume the run to register it."
        )
    if isinstance(result, SearchResult) and result.partial and not len(result.given):
        unscored = [name for name in ("previous", "compare") if result.settings[name]]
        lines += [f"The search stopped before it could score the lists in {' and '.join(unscored)}."] * bool(
            unscored
        )
    lines += result.warnings
    if isinstance(result, SearchResult):
        if not result.beats_chance:
            lines.append(
                "Nothing beats chance: the interval of the expected score reaches "
                f"{Scale(result.metric).text(result.chance)}, which is the score with no column at all. "
                "Do not read meaning into this list."
            )
        if result.ranker is None and result.threshold is None and not (result.partial or result.refresh):
            lines.append("No shorter list scores as well as all columns, so every usable column is kept.")
        if not result.safe:
            lines.append(
                "No list within max_features comes close to all columns. This is the best one tried."
            )
        if result.test and result.contradicted:
            lines.append(
                "test_data contradicts this choice: there the list scores {}, and all columns score {}. "
                "Find out how its rows differ before you drop the other columns.".format(
                    *map(Scale(result.metric).text, result.test)
                )
            )
    return lines


def notes(result: Selection) -> list[str]:
    """What else explains the list."""
    lines = [*_set_aside(result), *result.notes]
    if not isinstance(result, SearchResult) or not result.beats_chance:
        return lines
    if result.reliance:
        scale, (columns, score) = Scale(result.metric), result.reliance
        them = "it" if len(columns) == 1 else "them"
        lines.append(
            f"Most of the score rests on {listed(columns)}: without {them} the score is {scale.text(score)}, "
            f"and chance is {scale.text(result.chance)}. Drop any column that is not yet known when you "
            "predict."
        )
    if result.refresh:
        return lines
    trials = result.trials
    shorter = trials[trials.frontier & trials.safe & (trials.n_features <= 0.75 * len(result.features))]
    for trial in shorter.nsmallest(1, "n_features").itertuples():
        lines.append(
            f"A list of {counted(trial.n_features, 'column')} scored "
            f"{Scale(result.metric).text(trial.cv_score)}. If that is close enough, "
            f"set max_features={trial.n_features}."
        )
    if result.cluster_stability < UNSTABLE:
        lines.append(
            f"The folds often chose other columns (stability {result.cluster_stability:.2f}), so many "
            "other lists would score about as well."
        )
    return lines


def _set_aside(result: Selection) -> list[str]:
    causes, by_cause = result.source.set_aside, defaultdict(list)
    for name in filter(causes.__contains__, result.source.names):
        by_cause[causes[name]].append(name)
    named = "; ".join(f"{listed(names, 12)} ({cause})" for cause, names in by_cause.items())
    line = f"Set aside {counted(len(causes), 'column')}: {named}. To use one, name it in keep."
    return [line] if causes else []


def verdict(result: Selection) -> list[str]:
    kept = f"Kept {len(result.features):,} of {counted(len(result.source.names), 'column')}"
    task = f" for {result.target!r} ({result.task})" if result.target else ""
    lines = [f"{kept}{task}: {recipe(result)}."]
    if isinstance(result, SearchResult):
        scale, estimate = Scale(result.metric), result.estimate
        chosen, baseline = map(scale.text, result.cv)
        ends = (estimate.low, estimate.high) if scale.sign == 1 else (estimate.high, estimate.low)
        low, high = map(scale.text, ends)
        lines.append(
            f"Cross-validated {scale.label} {chosen}, against a baseline of {baseline} with all "
            f"{result.usable:,} usable columns."
        )
        lines.append(f"Expect {scale.text(estimate.score)} on new rows (95% interval {low} to {high}).")
        if result.test:
            lines[-1] += " On test_data the list scores {}, and all columns score {}.".format(
                *map(scale.text, result.test)
            )
        lines += [_confirmed(result), *_refreshed(result, scale), *_compared(result, scale)]
    return lines


def _confirmed(result: SearchResult) -> str:
    kept = result.kept
    doubtful = kept.feature[~kept.confirmed]
    line = f"Confirmed {len(kept) - len(doubtful):,} of the {len(kept):,}: luck cannot explain their signal."
    if len(doubtful) == len(kept):
        return "None of them is confirmed: among so many columns, luck could explain each one's signal."
    return f"{line} Not confirmed: {listed(doubtful, 5)}." if len(doubtful) else line


def _refreshed(result: SearchResult, scale: Scale) -> list[str]:
    if not (refresh := result.refresh):
        return []
    before, best = map(scale.text, (refresh.previous_score, refresh.best_score))
    subject = "what is left of it" if refresh.lost else "it"
    scores = f"{subject} scores {before}, and the best new list scores {best}"
    if not refresh.entered and not refresh.left:
        return [f"The previous list stays: {scores}, which is not clearly better."]
    what = "is clearly beaten" if refresh.beaten else "is not clearly beaten, but has to change"
    changes = [
        f"Entered: {listed(refresh.entered, 20) or 'none'}.",
        f"Left: {listed(refresh.left, 20) or 'none'}.",
    ]
    changes += [
        f"The table no longer offers {name!r} ({why})." for name, why in list(refresh.lost.items())[:5]
    ]
    changes += (
        []
        if math.isnan(refresh.worth[0])
        else [f"This changes the score by {scale.difference(*refresh.worth)}."]
    )
    return [f"The previous list {what}: {scores}.", " ".join(changes)]


def _compared(result: SearchResult, scale: Scale) -> list[str]:
    return [
        f"{row.label!r}, with {counted(row.n_features, 'column')}, scores {scale.text(row.cv_score)}. "
        "Its difference from the chosen list is "
        f"{scale.difference(row.against_choice, row.against_choice_error)}."
        for row in result.given.query("role == 'given'").itertuples()
    ]


def context(result: Selection) -> str:
    """What the list was chosen on and judged by."""
    given = result.settings
    parts = [given.get("data") and PurePath(given["data"]).name, counted(result.source.rows, "row")]
    if isinstance(result, SearchResult):
        splits = counted(int(result.trials.folds.max()), "fold")
        splits += f" in the order of {given['time']!r}" if given["time"] in result.source.names else ""
        splits += (
            f" that keep each {given['group']!r} together" if given["group"] in result.source.names else ""
        )
        parts += [given["model"], splits]
    return " · ".join(filter(None, parts))


def recipe(result: Selection) -> str:
    if isinstance(result, SearchResult) and result.refresh:
        return (
            "the previous list, refreshed"
            if result.refresh.entered + result.refresh.left
            else "the previous list"
        )
    steps = [] if result.threshold is None else [f"clustered at {threshold_text(result.threshold)}"]
    steps += [f"ranked by {result.ranker}"] if result.ranker else []
    return ", then ".join(steps) or "every usable column"


def ranker_meanings(rankers: Iterable[str]) -> str:
    return " ".join(f"{name} ranks a column by {MEASURES[name]}." for name in rankers if name in MEASURES)
