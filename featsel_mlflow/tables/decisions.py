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
