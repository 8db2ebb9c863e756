"""Mutual information by counting, in bits, one row of the matrix at a time."""

from typing import Any

import numpy as np
from scipy.special import chdtrc, xlogy

from featsel_mlflow.measures.binning import FEW_LEVELS
from featsel_mlflow.measures.compiling import kernel
from featsel_mlflow.parallel import in_slices

Columns = np.ndarray | int

_THIN_CELLS = 1.4  # the most that thin cells inflate the bias: 2 ln 2, for levels with one row each


class Information:
    """Entropies and mutual informations of coded columns, with each other and with any labels.

    Labels are codes from 0 with none unused: a column, the target or several columns combined.
    """

    def __init__(self, codes: Any, counts: np.ndarray, bias_correction: bool):
        self.codes, self.counts, self.bias_correction = codes, counts, bias_correction
        self.rows = codes.shape[1]
        sizes = np.arange(self.rows + 1)
        self._xlogx = xlogy(sizes, sizes) / np.log(2)
        self.least_notable = 12 / (2 * self.rows * np.log(2))  # no test is won with fewer bits
        self.everything = np.arange(len(counts))
        self.entropies = self.joint_entropy(self.everything, np.zeros(self.rows, np.uint32))

    def entropy(self, labels: np.ndarray) -> float:
        return float(np.log2(self.rows) - self._xlogx[np.bincount(labels)].sum() / self.rows)

    def joint_entropy(self, columns: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """H(x, labels) for each column x."""
        return self._count(columns, labels.astype(np.uint32), 1)[0]

    def mutual(self, columns: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """I(x; labels) for each column x."""
        bits = self.entropies[columns] + self.entropy(labels) - self.joint_entropy(columns, labels)
        return self.corrected(bits, self.counts[columns], int(labels.max()) + 1)

    def matrix(self, columns: np.ndarray) -> np.ndarray:
        """Between every two columns, with each one's entropy on the diagonal."""
        half = np.zeros((len(columns), len(columns)))
        for at, column in enumerate(columns[1:], start=1):
            half[at, :at] = self.mutual(columns[:at], self.codes[column])
        return np.asarray(half + half.T + np.diag(self.entropies[columns]))

    def mutual_with_pair(self, columns: np.ndarray, other: int, target: np.ndarray) -> np.ndarray:
        """I(x, other; target) for each column x."""
        return self.mutual_with_set(columns, self.codes[other], target)

    def mutual_with_set(self, columns: np.ndarray, labels: np.ndarray, target: np.ndarray) -> np.ndarray:
        """I(x, labels; target) for each column x."""
        classes = int(target.max()) + 1
        context = labels.astype(np.uint32) * np.uint32(classes) + target
        with_target, without, cells = self._count(columns, context, classes)
        many = np.maximum(self.counts[columns], int(labels.max()) + 1) > FEW_LEVELS + 1
        return self.corrected(without + self.entropy(target) - with_target, cells, classes, many)

    def corrected(
        self, bits: np.ndarray, r: Columns, c: int, many: np.ndarray | bool | None = None
    ) -> np.ndarray:
        """Less what independent columns of r and c levels would show, and never below zero."""
        if self.bias_correction:
            bits = bits - self._bias(r, c, many)
        return np.maximum(bits, 0).round(12)  # rounded, so that equal tables tie exactly

    def p_value(self, bits: np.ndarray, r: Columns, c: int, strata: int = 1) -> np.ndarray:
        """The G test of a corrected MI, within each of `strata` if it is a conditional one."""
        freedom = np.maximum((r - 1) * (c - 1) * strata, 1)
        statistic = bits * 2 * self.rows * np.log(2) + freedom
        return np.asarray(chdtrc(freedom, statistic / self._sparseness(r, c, strata)))

    def _bias(self, r: Columns, c: int, many: np.ndarray | bool | None) -> np.ndarray:
        freedom = (r - 1) * (c - 1)
        # With many levels the first-order bias is too small, and luck alone is worth a weak signal.
        wary = freedom * _THIN_CELLS + 2 * np.sqrt(2 * freedom)
        many = np.maximum(r, c) > FEW_LEVELS + 1 if many is None else many
        return np.asarray(np.where(many, wary, freedom) / (2 * self.rows * np.log(2)))

    def _sparseness(self, r: Columns, c: int, strata: int = 1) -> np.ndarray:
        """Williams' factor for even margins: how far thin cells inflate G."""
        return np.asarray(1 + (r + 1) * (c + 1) * strata / (6 * self.rows))

    def _count(self, columns: np.ndarray, context: np.ndarray, classes: int) -> np.ndarray:
        out = np.empty((len(columns), 3))
        groups = int(context.max()) // classes + 1

        def count(part: slice) -> None:
            task = (columns[part], context, groups, classes, self._xlogx, out[part])
            _count_cells(self.codes, self.counts, *task)

        in_slices(count, len(columns), self.rows // 2)
        out[:, :2] = np.log2(self.rows) - out[:, :2] / self.rows
        return out.T


def combine(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Labels for the pairs of two sets of labels."""
    return np.unique(first.astype(np.int64) * (int(second.max()) + 1) + second, return_inverse=True)[1]


@kernel
def _count_cells(
    codes: np.ndarray,
    counts: np.ndarray,
    columns: np.ndarray,
    context: np.ndarray,
    groups: int,
    classes: int,
    xlogx: np.ndarray,
    out: np.ndarray,
) -> None:
    """Count each column against `context`, which is group × classes + class.

    Writes Σ n·log n over the cells, the same with the classes merged, and the merged cells in use.
    """
    widest = 1
    for column in columns:
        widest = max(widest, counts[column])
    table = np.zeros(widest * groups * classes, np.uint32)
    for position in range(len(columns)):
        x, width = codes[columns[position]], np.uint64(counts[columns[position]])
        for row in range(len(x)):
            table[context[row] * width + x[row]] += 1
        sparse = width * groups > 2 * len(x)  # then visit the rows' cells rather than all cells
        fine = coarse = used = 0.0
        for outer in range(len(x) if sparse else groups):
            group = context[outer] // classes if sparse else outer
            low = np.int64(x[outer]) if sparse else 0
            for level in range(low, low + 1 if sparse else np.int64(width)):
                merged = 0
                for label in range(classes):
                    cell = np.uint64(group * classes + label) * width + np.uint64(level)
                    fine += xlogx[table[cell]]
                    merged += table[cell]
                    table[cell] = 0
                coarse += xlogx[np.uint64(merged)]
                used += merged > 0
        out[position, 0], out[position, 1], out[position, 2] = fine, coarse, used
