"""What a search returns, and how it is put together from the trials."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from featsel_mlflow.filters import clustering
from featsel_mlflow.filters.selection import Selection, closest_kept
from featsel_mlflow.tables.decisions import Decision, decision_table
from featsel_mlflow.wrapper import stability
from featsel_mlflow.wrapper.choice import frontier, reference
from featsel_mlflow.wrapper.estimate import Estimate
from featsel_mlflow.wrapper.fold import Fold
from featsel_mlflow.wrapper.race import Race
from featsel_mlflow.wrapper.trials import Trial

SUBSTITUTE = 0.9  # the correlation from which one column could replace another, if no threshold won


class Scores(NamedTuple):
    chosen: float
    baseline: float


@dataclass(frozen=True, kw_only=True)
class SearchResult(Selection):
    metric: str
    cv: Scores
    test: Scores | None
    chance: float
    estimate: Estimate
    tolerance: float
    trials: pd.DataFrame
    lists: dict[int, list[str]]  # the features of each complete trial
    importances: pd.DataFrame
    leaders: pd.DataFrame  # for each column and threshold, the column that stands for it
    stability: float
    cluster_stability: float

    @property
    def sweep(self) -> pd.DataFrame:
        """The complete trials of clustering alone: all columns, and then each threshold."""
        return self.trials[(self.trials.role != "ranked") & (self.trials.state == "complete")]


def trial_table(race: Race, chosen: Trial) -> pd.DataFrame:
    complete = race.complete
    longest, front = reference(complete), frontier(complete)
    safe = race.judge.safe(complete, np.array([[trial.score for trial in complete]]))[0]
    rows = []
    for trial in race.trials:
        folds, done = len(trial.scores), trial.state == "complete"
        rows.append({
            "trial": trial.number,
            "role": trial.role,
            "state": trial.state,
            "threshold": 1.0 if trial.recipe.threshold is None else trial.recipe.threshold,
            "ranker": trial.recipe.ranker,
            "n_features": trial.size if done else len(trial.lists[0]) if folds else np.nan,
            "cv_score": trial.score,
            "cv_score_std": np.std(trial.scores) if folds else np.nan,
            "difference": trial.score - np.mean(longest.scores[:folds]) if folds else np.nan,
            "difference_error": race.judge.resampler.error(trial, longest, folds) if folds else np.nan,
            "folds": folds,
            "safe": done and safe[complete.index(trial)],
            "frontier": trial in front,
            "chosen": trial is chosen,
            "error": f"{type(trial.error).__name__}: {trial.error}" if trial.error else None,
        })  # fmt: skip
    return pd.DataFrame(rows).astype({"n_features": "Int64"})


def explain(whole: Fold, chosen: Trial) -> tuple[pd.DataFrame, np.ndarray]:
    """The decisions, and for each usable column the chosen one that stands for it, or itself."""
    data, evidence, method = (
        whole.bench.problem.data,
        whole.evidence(),
        whole.bench.settings.correlation,
    )
    names, (threshold, ranker, _) = data.table.names, chosen.recipe
    leaders = whole.leaders(threshold)
    lost = f"not among the {chosen.size:,} best by {ranker}"
    decisions = [Decision(names[column], "rank", lost) for column in np.unique(leaders)]
    stand_ins = np.where(np.isin(leaders, chosen.columns), leaders, evidence.everything)
    floor = min(SUBSTITUTE, threshold or 1)
    for column, kept, strength in (
        closest_kept(evidence, method, np.sort(chosen.columns), floor) if ranker else []
    ):
        if leaders[column] == column:
            stand_ins[leaders == column] = kept
            decisions.append(
                Decision(
                    names[column],
                    "rank",
                    f"{lost}; correlates at {strength:.3f} with {names[kept]}",
                    names[kept],
                )
            )
    decisions += clustering.cluster_decisions(evidence, method, leaders)
    for place, column in enumerate(chosen.columns, start=1):
        if names[column] in data.forced_names:
            stage, reason = "settings", "named in keep"
        elif ranker:
            stage, reason = "rank", f"pick {place} by {ranker}"
        elif threshold is not None:
            stage, reason = "cluster", "stands for its cluster"
        else:
            stage, reason = "search", "no shorter list matched all columns"
        decisions.append(Decision(names[column], stage, reason, kept=True))
    return decision_table(data.decisions + decisions, data.source.names), stand_ins


def steadiness(whole: Fold, chosen: Trial) -> tuple[pd.DataFrame, float, float]:
    """How often the folds chose each column and its cluster, and Nogueira's index for both."""
    evidence = whole.evidence()
    clusters = whole.tree().cut(chosen.recipe.threshold or SUBSTITUTE)
    by_column, by_cluster = (
        stability.frequencies(chosen.lists, labels) for labels in (evidence.everything, clusters)
    )
    frame = pd.DataFrame(
        {"stability": by_column, "cluster_stability": by_cluster[clusters]}, evidence.table.names
    )
    return (
        frame,
        stability.nogueira(by_column, len(chosen.lists)),
        stability.nogueira(by_cluster, len(chosen.lists)),
    )
