"""What has been measured on one set of rows. Every method asks here, so nothing is measured twice."""

from collections.abc import Callable, Hashable

import numpy as np

from featsel_mlflow.measures.association import Associations, Matrix
from featsel_mlflow.measures.binning import discretise
from featsel_mlflow.measures.dependence import Dependence
from featsel_mlflow.measures.information import Information, Labels
from featsel_mlflow.parallel import Memo, remembered
from featsel_mlflow.tables.rows import canonical_order
from featsel_mlflow.tables.table import Table
from featsel_mlflow.tables.target import Target

LEAST_COMMON_ROWS = 20
LEAST_SHARE = 0.1  # a column that is mostly missing cannot stand for a full one
_CACHED_CELLS = 3_000_000
_PART_BYTES = 1 << 26


class ColumnStatistics:
    def __init__(self, table: Table, target: Target | None, bias_correction: bool = True, seed: int = 0):
        self.table, self._target = table, target
        self.bias_correction, self.seed = bias_correction, seed
        self.rows = table.rows
        self.everything = np.arange(table.width)
        self.memo = Memo()
        self._rows: dict[Hashable, np.ndarray] = {}

    @property
    def has_target(self) -> bool:
        return self._target is not None

    @property
    def target(self) -> Target:
        assert self._target is not None, "a method that needs a target checks for one first"
        return self._target

    def score(self, measure: "Callable[[ColumnStatistics], np.ndarray]") -> np.ndarray:
        """Any measure of every column, taken once."""
        return self.memo.get(measure, lambda: measure(self))

    @remembered
    def name_ranks(self) -> np.ndarray:
        return np.argsort(self.table.by_name())

    @remembered
    def missing_counts(self) -> np.ndarray:
        return np.asarray(np.isnan(self.table.values).sum(axis=1))

    @remembered
    def associations(self, method: str) -> Matrix:
        """A few common rows are no evidence of redundancy, so such pairs are left undefined."""
        least = max(3, min(LEAST_COMMON_ROWS, self.table.rows // 2))
        return Associations(self.table.values, self.table.levels, method, least, LEAST_SHARE)

    def release_associations(self, method: str) -> None:
        """They take more memory than the table."""
        self.memo.forget(("associations", method))

    def strength(self, method: str, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """|association|, and 0 where it is undefined."""
        return np.fmax(np.abs(self.associations(method).block(rows, columns)), 0)

    @remembered
    def information(self) -> Information:
        return Information(*discretise(self.table.cells, self.table.levels), self.bias_correction)

    @remembered
    def target_labels(self) -> Labels:
        values = self.target.values[None]
        values.flags.writeable = False  # like every table, so that kernels compile for one type
        return self.information().labels(discretise(values, np.array([self.target.class_count]))[0][0])

    @remembered
    def relevance(self) -> np.ndarray:
        """Each column's mutual information with the target."""
        return self.information().mutual(self.everything, self.target_labels())

    def target_correlation(self, method: str) -> np.ndarray:
        """Signed where both are numeric. Two classes count as a number, and more as a category."""
        classes, least = self.target.class_count, max(3, min(10, self.table.rows // 2))
        out = np.empty(self.table.width)
        for part in self.parts():
            associations = Associations(
                *self.beside_target(part, classes if classes > 2 else 0), method, least
            )
            out[part] = associations.block(np.array([len(part)]), np.arange(len(part)))[0]
        return np.nan_to_num(out)

    def parts(self) -> list[np.ndarray]:
        """The columns, few enough at a time that a copy beside the target costs little memory."""
        size = self.table.width * self.table.rows * 8
        return np.array_split(self.everything, min(self.table.width, size // _PART_BYTES + 1))

    def beside_target(self, part: np.ndarray, classes: int) -> tuple[np.ndarray, np.ndarray]:
        values = np.vstack([self.table.values[part[0] : part[-1] + 1], self.target.values])
        values.flags.writeable = False  # like every table, so that kernels compile for one type
        return values, np.append(self.table.levels[part], classes)

    @remembered
    def dependence(self) -> Dependence:
        return Dependence(self.table.values[:, self.row_order()], self.table.levels, self.seed)

    @remembered
    def row_order(self) -> np.ndarray:
        """An order of the rows for methods that draw at random, whatever the order of the file."""
        outcome = self.target.values if self.has_target else None
        return canonical_order(self.table.values[self.table.by_name()], outcome)

    def row(
        self, key: Hashable, columns: np.ndarray, measure: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """Part of one row of a matrix, kept for the searches at other thresholds to reuse."""
        if key not in self._rows and len(self._rows) * self.table.width > _CACHED_CELLS:
            return measure(columns)
        if (row := self._rows.get(key)) is None:
            row = self._rows.setdefault(key, np.full(self.table.width, np.nan))
        lacking = columns[np.isnan(row[columns])]
        if len(lacking):
            row[lacking] = measure(lacking)
        return np.asarray(row[columns])
