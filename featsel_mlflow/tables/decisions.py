"""Why a column stayed or went. Each stage writes its own, in words meant for the user."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import pandas as pd


class Decision(NamedTuple):
    feature: str
    stage: str
    reason: str
    replaced_by: str | None = None
    kept: bool = False


def decision_table(decisions: Iterable[Decision], names: Sequence[str]) -> pd.DataFrame:
    """One row for each input column, in the table's order. `replaced_by` is always a kept column.

    Where a column has several decisions, the last one stands.
    """
    by_name = {decision.feature: decision for decision in decisions}
    rows = []
    for name in names:
        decision = heir = by_name[name]
        while heir.replaced_by is not None:
            heir = by_name[heir.replaced_by]
        reason = decision.reason
        replaced_by = heir.feature if heir.kept and not decision.kept else None
        if decision.replaced_by not in (None, replaced_by):
            reason += f"; that column went too, at the {by_name[decision.replaced_by or name].stage} stage"
        rows.append((name, decision.kept, decision.stage, reason, replaced_by))
    return pd.DataFrame(rows, columns=["feature", "kept", "stage", "reason", "replaced_by"])


def named_in_keep(names: Iterable[str]) -> list[Decision]:
    return [Decision(name, "settings", "named in keep", kept=True) for name in names]


def standing(names: Iterable[str]) -> list[Decision]:
    return [Decision(name, "cluster", "stands for its cluster", kept=True) for name in names]


def ranked(picks: Sequence[str], others: Iterable[str], ranker: str) -> list[Decision]:
    """The picks in their order, and the columns that they beat."""
    lost = [Decision(name, "rank", outranked(len(picks), ranker)) for name in others]
    return lost + [
        Decision(name, "rank", f"pick {at} by {ranker}", kept=True) for at, name in enumerate(picks, 1)
    ]


def outranked(picks: int, ranker: str | None) -> str:
    return f"not among the {picks:,} best by {ranker}"
