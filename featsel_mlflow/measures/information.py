"""Mutual information by counting, in bits, one row of the matrix at a time."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtrc, xlogy

from featsel_mlflow.measures.binning import FEW_LEVELS
from featsel_mlflow.measures.compiling import kernel
from featsel_mlflow.parallel import in_slices

Columns = np.ndarray | int

_THIN_CELLS = 1.4  # the most that thin cells inflate the bias: 2 ln 2, for levels with one row each
_ROWS_A_CELL = 6  # from which it pays to count two columns in one table


class Labels(NamedTuple):
    """Codes from 0 with none unused: a column, the target, or several columns combined."""

    codes: np.ndarray
    levels: int
    entropy: float


class Information:
    """Entropies and mutual informations of coded columns, with each other and with any labels."""

    def __init__(self, codes: Any, counts: np.ndarray, bias_correction: bool):
        self.codes, self.counts, self.bias_correction = codes, counts, bias_correction
        self.rows = codes.shape[1]
        sizes = np.arange(self.rows + 1)
        self._xlogx = xlogy(sizes, sizes) / np.log(2)
        self.least_notable = 12 / (2 * self.rows * np.log(2))  # no test is won with fewer bits
        self.nothing = Labels(np.zeros(self.rows, np.uint8), 1, 0.0)
        self.entropies = self.joint_entropy(np.arange(len(counts)), self.nothing)

    def labels(self, codes: np.ndarray) -> Labels:
        sizes = np.bincount(codes)
        return Labels(codes, len(sizes), float(np.log2(self.rows) - self._xlogx[sizes].sum() / self.rows))

    def column(self, column: int) -> Labels:
        return Labels(self.codes[column], int(self.counts[column]), float(self.entropies[column]))

    def combine(self, first: Labels, second: Labels) -> Labels:
        pairs = first.codes.astype(np.int64) * second.levels + second.codes
        return self.labels(np.unique(pairs, return_inverse=True)[1])

    def joint_entropy(self, columns: np.ndarray, labels: Labels) -> np.ndarray:
        """H(x, labels) for each column x."""
        return self._count(columns, labels.codes.astype(np.uint32), labels.levels, 1)[0]

    def mutual(self, columns: np.ndarray, labels: Labels) -> np.ndarray:
        """I(x; labels) for each column x."""
        bits = self.entropies[columns] + labels.entropy - self.joint_entropy(columns, labels)
        return self.corrected(bits, self.counts[columns], labels.levels)

    def mutual_jointly(self, columns: np.ndarray, labels: Labels, target: Labels) -> np.ndarray:
        """I(x, labels; target) for each column x."""
        context = np.multiply(labels.codes, target.levels, dtype=np.uint32, casting="unsafe")
        context += target.codes
        with_target, without, cells = self._count(columns, context, labels.levels, target.levels)
        many = np.maximum(self.counts[columns], labels.levels) > FEW_LEVELS + 1
        return self.corrected(without + target.entropy - with_target, cells, target.levels, many)

    def matrix(self, columns: np.ndarray) -> np.ndarray:
        """Between every two columns, with each one's entropy on the diagonal."""
        half = np.zeros((len(columns), len(columns)))
        for at, column in enumerate(columns[1:], start=1):
            half[at, :at] = self.mutual(columns[:at], self.column(column))
        return np.asarray(half + half.T + np.diag(self.entropies[columns]))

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

    def _count(self, columns: np.ndarray, context: np.ndarray, groups: int, classes: int) -> np.ndarray:
        """H(x, group, class), H(x, group), and how many cells of (x, group) are in use."""
        out = np.empty((3, len(columns)))

        def count(part: slice) -> None:
            task = (columns, part.start, part.stop, context, groups, classes, self._xlogx, out)
            _count_cells(self.codes, self.counts, *task)

        in_slices(count, len(columns), self.rows // 4 + 50)
        return out


@kernel
def _count_cells(
    codes: np.ndarray,
    counts: np.ndarray,
    columns: np.ndarray,
    start: int,
    stop: int,
    context: np.ndarray,
    groups: int,
    classes: int,
    xlogx: np.ndarray,
    out: np.ndarray,
) -> None:
    """Count columns against `context`, which is group × classes + class."""
    rows, size, widest = len(context), groups * classes, 1
    for position in range(start, stop):
        widest = counts[columns[position]] if counts[columns[position]] > widest else widest
    shared = widest * widest * size * _ROWS_A_CELL <= rows
    tables = np.zeros((2, widest * size), np.uint32)
    both = np.zeros((2, widest * widest * size if shared else 0), np.uint32)
    cells = np.empty(rows, np.uint32)
    for first in range(start, stop, 2):
        one, other = codes[columns[first]], codes[columns[first + (first + 1 < stop)]]
        if shared:
            _count_together(one, other, context, widest, size, cells, both, tables)
        else:
            for row in range(rows):
                tables[0, one[row] * np.uint64(size) + context[row]] += 1
                tables[1, other[row] * np.uint64(size) + context[row]] += 1
        for position in range(first, first + 1 + (first + 1 < stop)):
            x, table = codes[columns[position]], tables[position - first]
            pairs = counts[columns[position]] * groups
            sparse = pairs > 2 * rows  # then visit the rows' cells rather than all cells
            fine = coarse = used = 0.0
            for step in range(rows if sparse else pairs):
                pair = np.int64(x[step]) * groups + context[step] // classes if sparse else step
                merged = np.uint64(0)
                for cell in range(np.uint64(pair * classes), np.uint64((pair + 1) * classes)):
                    fine += xlogx[table[cell]]
                    merged += table[cell]
                    table[cell] = 0
                coarse += xlogx[merged]
                used += merged > 0
            out[0, position], out[1, position] = (xlogx[rows] - fine) / rows, (xlogx[rows] - coarse) / rows
            out[2, position] = used


@kernel
def _count_together(
    one: np.ndarray,
    other: np.ndarray,
    context: np.ndarray,
    levels: int,
    size: int,
    cells: np.ndarray,
    both: np.ndarray,
    tables: np.ndarray,
) -> None:
    """One increment a row serves two columns, whose own tables are then the margins of `both`.

    Rows alternate between two copies, so that no increment has to wait for the one before it.
    """
    even, odd = both[0], both[1]
    for row in range(len(context)):
        cells[row] = (one[row] * np.uint32(levels) + other[row]) * np.uint32(size) + context[row]
    for at in range(len(context) // 2):
        even[cells[2 * at]] += 1
        odd[cells[2 * at + 1]] += 1
    even[cells[-1]] += len(context) % 2
    for a in range(levels):
        for b in range(levels):
            for place in range(size):
                joint = np.uint64((a * levels + b) * size + place)
                tables[0, np.uint64(a * size + place)] += even[joint] + odd[joint]
                tables[1, np.uint64(b * size + place)] += even[joint] + odd[joint]
                even[joint] = odd[joint] = 0
