"""Why each column is in the chosen list or out of it, and how firmly."""

import numpy as np
import pandas as pd

from featsel_mlflow.filters import clustering
from featsel_mlflow.filters.substitutes import closest
from featsel_mlflow.tables.decisions import (
    Decision,
    decision_table,
    named_in_keep,
    outranked,
    ranked,
    standing,
)
from featsel_mlflow.wrapper.evaluation.fold import Fold
from featsel_mlflow.wrapper.findings import stability
from featsel_mlflow.wrapper.trials.trial import Trial

SUBSTITUTE = 0.9  # the correlation from which one column could replace another, if no threshold won


def explain(whole: Fold, chosen: Trial) -> tuple[pd.DataFrame, np.ndarray]:
    """The decisions, and for each usable column the chosen one that stands for it, or itself."""
    data, statistics, method = whole.bench.problem.data, whole.statistics(), whole.bench.settings.correlation
    names, (threshold, ranker, _) = data.table.names, chosen.recipe
    leaders = whole.leaders(threshold)
    stand_ins = np.where(np.isin(leaders, chosen.columns), leaders, statistics.everything)
    picks, beaten = list(names[chosen.columns]), np.setdiff1d(leaders, chosen.columns)
    if ranker:
        decisions = ranked(picks, names[beaten], ranker)
    elif threshold is not None:
        decisions = standing(picks)
    else:
        decisions = [
            Decision(name, "search", "no shorter list matched all columns", kept=True) for name in picks
        ]
    floor = min(SUBSTITUTE, threshold or 1)
    for column, kept, strength in closest(statistics, method, beaten, np.sort(chosen.columns), floor):
        stand_ins[leaders == column] = kept
        reason = f"{outranked(chosen.size, ranker)}; correlates at {strength:.3f} with {names[kept]}"
        decisions.append(Decision(names[column], "rank", reason, names[kept]))
    decisions += clustering.cluster_decisions(statistics, method, leaders) + named_in_keep(data.forced_names)
    return decision_table(data.decisions + decisions, data.source.names), stand_ins


def steadiness(whole: Fold, chosen: Trial) -> tuple[pd.DataFrame, float, float]:
    """How often the folds chose each column and its cluster, and Nogueira's index for both."""
    statistics = whole.statistics()
    clusters = whole.tree().cut(chosen.recipe.threshold or SUBSTITUTE)
    by_column, by_cluster = (
        stability.frequencies(chosen.lists, labels) for labels in (statistics.everything, clusters)
    )
    frame = pd.DataFrame(
        {"stability": by_column, "cluster_stability": by_cluster[clusters]}, statistics.table.names
    )
    return (
        frame,
        stability.nogueira(by_column, len(chosen.lists)),
        stability.nogueira(by_cluster, len(chosen.lists)),
    )
