"""The usable columns with their target, groups and times, in an order that ignores the file's."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from featsel_mlflow.errors import InputError
from featsel_mlflow.tables import drift
from featsel_mlflow.tables.decisions import Decision
from featsel_mlflow.tables.names import among
from featsel_mlflow.tables.table import Table
from featsel_mlflow.tables.target import Target


@dataclass(frozen=True)
class Source:
    """What the user gave, for the record."""

    names: list[str]
    rows: int
    usable_rows: int  # those with a target
    fingerprint: str
    schema: pd.DataFrame  # no rows
    notes: list[str]
    set_aside: dict[str, str] = field(default_factory=dict)  # the cause, for each column that was


@dataclass(frozen=True)
class Dataset:
    """Usable columns in name order, and rows in the order of their hashes."""

    source: Source
    table: Table
    target: Target | None
    groups: np.ndarray | None
    times: np.ndarray | None
    origins: np.ndarray  # each row's position in the user's table
    forced_names: frozenset[str]
    decisions: list[Decision]  # for the columns set aside
    gap: float = 0.0  # between a fold's training and test rows, in the units of `times`
    blocks: dict[str, str] = field(default_factory=dict)  # the pattern of each column that is in one

    @property
    def forced(self) -> np.ndarray:
        return np.flatnonzero(among(self.table.names, self.forced_names))

    @property
    def independent(self) -> int:
        """How many observations the rows amount to."""
        return self.table.rows if self.groups is None else len(np.unique(self.groups))

    def profile(self, names: list[str]) -> drift.Profile:
        return drift.profile(self.table, names, self.independent)

    def take(self, chosen: np.ndarray) -> "Dataset":
        return replace(
            self,
            table=self.table.take(rows=chosen),
            target=self.target.take(chosen) if self.target else None,
            groups=None if self.groups is None else self.groups[chosen],
            times=None if self.times is None else self.times[chosen],
            origins=self.origins[chosen],
        )

    def without(self, decisions: list[Decision]) -> "Dataset":
        gone = {decision.feature for decision in decisions}
        names, order = self.table.names, self.table.by_name()
        usable = np.array([column for column in order if names[column] not in gone], int)
        decided = self.decisions + decisions
        if not len(usable):
            reasons = "; ".join(f"{each.feature!r}: {each.reason}" for each in decided[:8])
            raise InputError(f"No usable column is left ({reasons}). To use one anyway, name it in keep.")
        unchanged = np.array_equal(usable, np.arange(len(names)))
        table = self.table if unchanged else self.table.take(usable)
        causes = self.source.set_aside | {each.feature: each.cause or each.reason for each in decisions}
        return replace(self, source=replace(self.source, set_aside=causes), table=table, decisions=decided)
