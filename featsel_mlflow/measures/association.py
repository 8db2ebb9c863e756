"""How closely any two columns go together, on one scale: correlation, η or Cramér's V."""

from collections.abc import Callable
from functools import cached_property
from typing import Protocol

import numpy as np

from featsel_mlflow.measures import pairs
from featsel_mlflow.measures.compiling import kernel
from featsel_mlflow.measures.ranks import doubled_ranks
from featsel_mlflow.parallel import in_slices

# Up to here float32 holds every sum of products of centred ranks exactly.
_EXACT_IN_FLOAT32 = 360
_FLOAT32_ROWS = 2**24  # up to here it holds the ranks themselves, and a sum errs by rows / this at most
_FEW_PAIRS = 0.02  # of a block: so many are quicker to multiply one by one than all are in float64
_UNPAIRED = 0.05  # the most that η² may exceed the correlation of two rows of one level


class Matrix(Protocol):
    def block(self, rows: np.ndarray, columns: np.ndarray, floor: float = 0) -> np.ndarray: ...


class Associations:
    """Serves any block of the association matrix, so that the whole need never be held.

    `levels` is 0 for a numeric column. Pairs with fewer than `least_rows` in common are NaN, as
    are those where one column is present in under `least_share` as many rows as the other.
    """

    def __init__(
        self, values: np.ndarray, levels: np.ndarray, method: str, least_rows: int = 2, least_share: float = 0
    ):
        self.values, self.levels = values, levels
        self.least_rows, self.least_share = least_rows, least_share
        self.ranks = doubled_ranks(values) if method == "spearman" else None
        narrow = self.ranks is not None and values.shape[1] <= _FLOAT32_ROWS
        self.centred = np.empty(values.shape, np.float32 if narrow else np.float64)
        squares = np.empty(len(values))

        def centre(part: slice) -> None:
            if self.ranks is None:
                _centre_values(values[part], self.centred[part], squares[part])
            else:
                _centre_ranks(self.ranks[part], self.centred[part], squares[part])

        in_slices(centre, *values.shape)
        self.irregular = np.isnan(squares) | (levels > 0)
        with np.errstate(divide="ignore"):
            self.scale = np.where(squares > 0, 1 / np.sqrt(squares), np.nan)
        gappy = np.flatnonzero(np.isnan(squares))
        owners, gaps = np.nonzero(np.isnan(values[gappy]))
        self._gaps = gaps.astype(np.uint32)
        self._gap_starts = np.searchsorted(gappy[owners], np.arange(len(values) + 1))
        self._present = values.shape[1] - np.diff(self._gap_starts)

    def block(self, rows: np.ndarray, columns: np.ndarray, floor: float = 0) -> np.ndarray:
        """Signed for numeric pairs, and NaN where undefined. Pass one array twice for a square.

        Those weaker than `floor` may be off in the sixth digit.
        """
        square = rows is columns
        left = self._centred(rows)
        # Apart from the kernel, which may reorder factors and so break the symmetry.
        out = np.multiply.outer(self.scale[rows], self.scale[columns])
        _rescale(_products(left, left if square else self._centred(columns), out, floor), out)
        if self.irregular[rows].any() or self.irregular[columns].any():
            wanted = self.irregular[rows, None] | self.irregular[columns]
            i, j = np.nonzero(np.triu(wanted) if square else wanted)
            out[i, j] = self._pairwise(rows[i], columns[j])
            if square:
                out[j, i] = out[i, j]
        return out

    @cached_property
    def _measured(self) -> np.ndarray:
        """What η is measured on: under Spearman the numbers are ranks."""
        if self.ranks is None:
            return self.values
        ranked = np.where((self.levels[:, None] > 0) | (self.ranks == 0), self.values, self.ranks)
        ranked.flags.writeable = False  # like every table, so that kernels compile for one type
        return ranked

    def _centred(self, columns: np.ndarray) -> np.ndarray:
        consecutive = len(columns) and (np.diff(columns) == 1).all()
        return self.centred[columns[0] : columns[-1] + 1] if consecutive else self.centred[columns]

    def _pairwise(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        swap = self.levels[first] < self.levels[second]
        first, second = np.where(swap, second, first), np.where(swap, first, second)
        categories = (self.levels[first] > 0).astype(int) + (self.levels[second] > 0)
        out = np.empty(len(first))
        for count, measure in enumerate([self._correlation, self._ratio, self._cramers_v]):
            chosen = categories == count
            if chosen.any():
                with np.errstate(divide="ignore", invalid="ignore"):
                    out[chosen] = measure(first[chosen], second[chosen])
        fewer, more = np.sort([self._present[first], self._present[second]], axis=0)
        return np.where(fewer < self.least_share * more, np.nan, out.clip(-1, 1))

    def _correlation(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        out = np.empty(len(first))

        def correlate(part: slice) -> None:
            task = (first[part], second[part], self.least_rows, out[part])
            if self.ranks is None:
                pairs.pearson_with_gaps(self.values, *task)
            else:
                pairs.spearman_with_gaps(self.ranks, self._gaps, self._gap_starts, *task)

        in_slices(correlate, len(first), self.values.shape[1])
        return out

    def _ratio(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        eta2, rows, groups, paired = _statistics(
            pairs.explained_by_levels, 4, self._measured, self.levels, first, second
        )
        # An outlier is explained by any level that it has to itself, so the pairs within levels must agree.
        adjusted = np.minimum(1 - (1 - eta2) * (rows - 1) / (rows - groups), paired + _UNPAIRED)
        defined = (rows >= self.least_rows) & (rows > groups) & (groups > 1)
        return np.where(defined, np.sqrt(adjusted.clip(0)), np.nan)

    def _cramers_v(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        chi2, rows, r, c = chi_squared(self.values, self.levels, first, second)
        phi2 = (chi2 / rows - (r - 1) * (c - 1) / (rows - 1)).clip(0)
        room = np.minimum(r - (r - 1) ** 2 / (rows - 1), c - (c - 1) ** 2 / (rows - 1)) - 1
        return np.where((rows >= self.least_rows) & (room > 1e-9), np.sqrt(phi2 / room), np.nan)


def _products(left: np.ndarray, right: np.ndarray, scale: np.ndarray, floor: float) -> np.ndarray:
    """Exact wherever they reach `floor` once scaled. float32 finds those in half the time."""
    rows = left.shape[1]
    if left.dtype == np.float64 or rows <= _EXACT_IN_FLOAT32:
        return np.asarray(left @ right.T)
    if floor > 0:
        products = (left @ right.T).astype(float)
        i, j = np.nonzero(np.abs(products) * scale >= floor - 2 * rows / _FLOAT32_ROWS)
        if len(i) <= _FEW_PAIRS * products.size:
            in_slices(lambda part: _multiply(left, right, i[part], j[part], products), len(i), rows)
            return np.asarray(products)
    wide = left.astype(float)
    return np.asarray(wide @ (wide if right is left else right.astype(float)).T)


def explained_variance(
    values: np.ndarray, levels: np.ndarray, grouping: np.ndarray, measured: np.ndarray
) -> np.ndarray:
    """η², rows and groups, for each pair of a categorical and a numeric column."""
    return _statistics(pairs.explained_by_levels, 4, values, levels, grouping, measured)[:3]


def chi_squared(values: np.ndarray, levels: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """χ², rows and both counts of levels, for each pair of categorical columns."""
    return _statistics(pairs.contingency, 4, values, levels, first, second)


def _statistics(
    measure: Callable[..., None],
    width: int,
    values: np.ndarray,
    levels: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
) -> np.ndarray:
    out = np.empty((len(first), width))
    in_slices(
        lambda part: measure(values, levels, first[part], second[part], out[part]),
        len(first),
        3 * values.shape[1],
    )
    return out.T


@kernel
def _centre_ranks(ranks: np.ndarray, centred: np.ndarray, squares: np.ndarray) -> None:
    size = ranks.shape[1]
    for column in range(len(ranks)):
        total, gaps = 0.0, 0
        for row in range(size):
            value = float(ranks[column, row]) - (size + 1)
            centred[column, row] = value
            total += value * value
            gaps += ranks[column, row] == 0
        squares[column] = np.nan if gaps else total


@kernel
def _centre_values(values: np.ndarray, centred: np.ndarray, squares: np.ndarray) -> None:
    size = values.shape[1]
    for column in range(len(values)):
        mean = total = 0.0
        for row in range(size):
            centred[column, row] = values[column, row] - values[column, 0]
            mean += centred[column, row]
        for row in range(size):
            centred[column, row] -= mean / size
            total += centred[column, row] ** 2
        squares[column] = total


@kernel
def _multiply(
    left: np.ndarray, right: np.ndarray, rows: np.ndarray, columns: np.ndarray, products: np.ndarray
) -> None:
    for pair in range(len(rows)):
        a, b, total = left[rows[pair]], right[columns[pair]], 0.0
        for at in range(len(a)):
            total += np.float64(a[at]) * np.float64(b[at])
        products[rows[pair], columns[pair]] = total


@kernel
def _rescale(product: np.ndarray, out: np.ndarray) -> None:
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            r = product[i, j] * out[i, j]
            out[i, j] = 1.0 if r > 1 - 1e-14 else -1.0 if r < 1e-14 - 1 else r
