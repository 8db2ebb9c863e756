"""Why each column is in the chosen list or out of it, and how firmly."""

import numpy as np
import pandas as pd

from featsel_mlflow.filters import clustering
from featsel_mlflow.filters.substitutes import closest
from featsel_mlflow.tables.decisions import Decision, decision_table
from featsel_mlflow.wrapper.evaluation.fold import Fold
from featsel_mlflow.wrapper.findings import stability
from featsel_mlflow.wrapper.trials.trial import Trial

SUBSTITUTE = 0.9  # the correlation from which one column could replace another, if no threshold won


def explain(whole: Fold, chosen: Trial) -> tuple[pd.DataFrame, np.ndarray]:
    """The decisions, and for each usable column the chosen one that stands for it, or itself."""
    data, evidence, method = whole.bench.problem.data, whole.evidence(), whole.bench.settings.correlation
    names, (threshold, ranker, _) = data.table.names, chosen.recipe
    leaders = whole.leaders(threshold)
    stand_ins = np.where(np.isin(leaders, chosen.columns), leaders, evidence.everything)
    outranked = np.setdiff1d(leaders, chosen.columns)
    lost = f"not among the {chosen.size:,} best by {ranker}"
    decisions = [Decision(name, "rank", lost) for name in names[outranked]]
    floor = min(SUBSTITUTE, threshold or 1)
    for column, kept, strength in closest(evidence, method, outranked, np.sort(chosen.columns), floor):
        stand_ins[leaders == column] = kept
        reason = f"{lost}; correlates at {strength:.3f} with {names[kept]}"
        decisions.append(Decision(names[column], "rank", reason, names[kept]))
    decisions += clustering.cluster_decisions(evidence, method, leaders)
    for place, name in enumerate(names[chosen.columns], start=1):
        if name in data.forced_names:
            stage, reason = "settings", "named in keep"
        elif ranker:
            stage, reason = "rank", f"pick {place} by {ranker}"
        elif threshold is not None:
            stage, reason = "cluster", "stands for its cluster"
        else:
            stage, reason = "search", "no shorter list matched all columns"
        decisions.append(Decision(name, stage, reason, kept=True))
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
