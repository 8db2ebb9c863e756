"""Why each column is in the chosen list or out of it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from featsel_mlflow.filters import clustering
from featsel_mlflow.filters.substitutes import closest
from featsel_mlflow.tables.dataset import Dataset
from featsel_mlflow.tables.decisions import Decision, decision_table, named_in_keep, ranked, standing
from featsel_mlflow.wrapper.fold import Fold
from featsel_mlflow.wrapper.trial import Trial

SUBSTITUTE = 0.9  # the correlation from which one column could replace another, if no threshold won


class Standing(NamedTuple):
    """Where the features stand, as far as that was measured."""

    ranking: np.ndarray  # by the chosen trial's ranker, or else the first, best first
    gains: np.ndarray | None  # the share of the target's variance that each would add to the list
    edits: dict[int, str]  # after a refresh, the reason for each feature that it kept or took out


def substitutes(whole: Fold, chosen: Trial) -> tuple[np.ndarray, list[tuple[int, int, float]]]:
    """For each feature, the chosen one that stands for it or itself; and the pairs that only correlate."""
    threshold, statistics = chosen.recipe.threshold, whole.statistics()
    clustered = whole.representatives(threshold)
    representatives = np.where(np.isin(clustered, chosen.columns), clustered, statistics.everything)
    beaten = np.setdiff1d(clustered, [*chosen.columns, *whole.features.mixed])
    near = closest(
        statistics,
        whole.settings.correlation,
        beaten,
        np.sort(chosen.columns),
        min(SUBSTITUTE, threshold or 1),
    )
    for column, kept, _ in near:
        representatives[clustered == column] = kept
    return representatives, near


def explain(whole: Fold, chosen: Trial, found: Standing, near: list[tuple[int, int, float]]) -> pd.DataFrame:
    data, names, (threshold, ranker, _) = whole.problem.data, whole.features.names, chosen.recipe
    clustered = whole.representatives(threshold)
    picks, beaten = list(names[chosen.columns]), np.setdiff1d(clustered, chosen.columns)
    if ranker or chosen.label:
        ranks = dict(zip(names[found.ranking], range(1, len(found.ranking) + 1), strict=True))
        decisions = ranked(picks, names[beaten], ranker or whole.settings.rankers[0], ranks)
    elif threshold is not None:
        decisions = standing(picks)
    else:
        decisions = [
            Decision(name, "search", "Kept, as no shorter list matched all columns.", kept=True)
            for name in picks
        ]
    by_name = {each.feature: each for each in decisions}
    for column, reason in found.edits.items():
        by_name[names[column]] = by_name[names[column]]._replace(stage="refresh", reason=reason)
    for column, kept, strength in near:
        decision = by_name[names[column]]
        reason = f"{decision.reason} It correlates at {strength:.3f} with {names[kept]}, which is kept."
        by_name[decision.feature] = decision._replace(reason=reason, replaced_by=names[kept])
    by_name |= {
        each.feature: each
        for each in clustering.cluster_decisions(whole.statistics(), whole.settings.correlation, clustered)
    }
    for name, gain in zip(names, found.gains, strict=True) if found.gains is not None else ():
        if not by_name[name].kept:
            added = (
                f"explain about {gain:.1%} more of the target" if gain >= 0.0005 else "add nothing measurable"
            )
            by_name[name] = by_name[name]._replace(
                reason=f"{by_name[name].reason} By itself, it would {added}."
            )
    decisions = [*by_name.values(), *named_in_keep(names[whole.forced])]
    return decision_table(data.decisions + _for_each_column(decisions, data), data.source.names)


def _for_each_column(decisions: list[Decision], data: Dataset) -> list[Decision]:
    """A block's columns share its reason, and its first one stands for it."""
    members: dict[str | None, list[str]] = {}
    for name in data.table.names:
        if name in data.blocks:
            members.setdefault(data.blocks[name], []).append(name)
    return [
        decision._replace(
            feature=name,
            reason=f"Judged with its block, {decision.feature}. " * (decision.feature in members)
            + decision.reason,
            replaced_by=members[decision.replaced_by][0]
            if decision.replaced_by in members
            else decision.replaced_by,
        )
        for decision in decisions
        for name in members.get(decision.feature, [decision.feature])
    ]
