"""Why each column is in the chosen list or out of it."""

import numpy as np
import pandas as pd

from featsel_mlflow.filters import clustering
from featsel_mlflow.filters.substitutes import closest
from featsel_mlflow.tables.dataset import Dataset
from featsel_mlflow.tables.decisions import (
    Decision,
    decision_table,
    named_in_keep,
    outranked,
    ranked,
    standing,
)
from featsel_mlflow.wrapper.fold import Fold
from featsel_mlflow.wrapper.trial import Trial

SUBSTITUTE = 0.9  # the correlation from which one column could replace another, if no threshold won


def explain(whole: Fold, chosen: Trial) -> tuple[pd.DataFrame, np.ndarray]:
    """The decisions, and for each usable column the chosen one that stands for it, or itself."""
    data, statistics, method = whole.problem.data, whole.statistics(), whole.settings.correlation
    names, (threshold, ranker, _) = whole.features.names, chosen.recipe
    clustered = whole.representatives(threshold)
    representatives = np.where(np.isin(clustered, chosen.columns), clustered, statistics.everything)
    picks, beaten = list(names[chosen.columns]), np.setdiff1d(clustered, chosen.columns)
    if ranker:
        decisions = ranked(picks, names[beaten], ranker)
    elif threshold is not None:
        decisions = standing(picks)
    else:
        decisions = [
            Decision(name, "search", "no shorter list matched all columns", kept=True) for name in picks
        ]
    floor = min(SUBSTITUTE, threshold or 1)
    for column, kept, strength in closest(
        statistics, method, np.setdiff1d(beaten, whole.features.mixed), np.sort(chosen.columns), floor
    ):
        representatives[clustered == column] = kept
        reason = f"{outranked(chosen.length, ranker)}; correlates at {strength:.3f} with {names[kept]}"
        decisions.append(Decision(names[column], "rank", reason, names[kept]))
    decisions += clustering.cluster_decisions(statistics, method, clustered) + named_in_keep(
        names[whole.forced]
    )
    return decision_table(
        data.decisions + _for_each_column(decisions, data), data.source.names
    ), representatives


def _for_each_column(decisions: list[Decision], data: Dataset) -> list[Decision]:
    """A block's columns share its reason, and its first one stands for it."""
    members: dict[str | None, list[str]] = {}
    for name in data.table.names:
        if name in data.blocks:
            members.setdefault(data.blocks[name], []).append(name)
    return [
        decision._replace(
            feature=name,
            reason=f"with its block {decision.feature}: " * (decision.feature in members) + decision.reason,
            replaced_by=members[decision.replaced_by][0]
            if decision.replaced_by in members
            else decision.replaced_by,
        )
        for decision in decisions
        for name in members.get(decision.feature, [decision.feature])
    ]
