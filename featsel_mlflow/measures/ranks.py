"""Ranks, held as whole numbers so that sums of their products are exact."""

import numpy as np

from featsel_mlflow.measures.compiling import kernel
from featsel_mlflow.parallel import in_slices


def doubled_ranks(values: np.ndarray) -> np.ndarray:
    """Twice each value's average rank in its column, and 0 where it is missing."""
    ranks = np.empty(values.shape, np.uint32)

    def rank(part: slice) -> None:
        keys = np.empty(ranks[part].shape, np.uint64)
        _pack(values[part], keys)
        keys.sort(axis=1)  # three times as fast as argsort
        _rank_sorted(values[part], keys, ranks[part])

    in_slices(rank, len(values), 8 * values.shape[1])
    return ranks


@kernel
def _row_mask(rows: int) -> np.uint64:
    mask = 1
    while mask < rows:
        mask = 2 * mask + 1
    return np.uint64(mask)


@kernel
def _pack(values: np.ndarray, keys: np.ndarray) -> None:
    """Keys whose high bits sort like the values, missing last, and whose low bits are the row."""
    mask = _row_mask(values.shape[1])
    sign = np.uint64(1) << np.uint64(63)
    for column in range(len(values)):
        x, key = values[column], keys[column]
        bits = x.view(np.uint64)
        for row in range(len(x)):
            ordered = ~bits[row] if x[row] < 0 else bits[row] | sign
            if np.isnan(x[row]):
                ordered = ~np.uint64(0)
            key[row] = (ordered & ~mask) | np.uint64(row)


@kernel
def _rank_sorted(values: np.ndarray, keys: np.ndarray, ranks: np.ndarray) -> None:
    rows = values.shape[1]
    mask = _row_mask(rows)
    for column in range(len(values)):
        x, key, rank = values[column], keys[column], ranks[column]
        start = rows - rows  # with a literal 0, Numba compiles the kernel below twice
        while start < rows:
            first, stop, tied = x[key[start] & mask], start + 1, True
            while stop < rows and key[stop] ^ key[start] <= mask:
                tied &= x[key[stop] & mask] == first
                stop += 1
            if tied or np.isnan(first):
                for position in range(start, stop):
                    rank[key[position] & mask] = 0 if np.isnan(first) else start + stop + 1
            else:
                _rank_close_values(x, key[start:stop], mask, start, rank)
            start = stop


@kernel
def _rank_close_values(x: np.ndarray, key: np.ndarray, mask: np.uint64, below: int, rank: np.ndarray) -> None:
    """Values that differ only in the bits that the row number took: a Shell sort settles them."""
    gap = len(key)
    while gap > 1:
        gap = max(1, gap * 5 // 11)
        for position in range(gap, len(key)):
            moving, at = key[position], position
            while at >= gap and x[key[at - gap] & mask] > x[moving & mask]:
                key[at] = key[at - gap]
                at -= gap
            key[at] = moving
    start = 0
    for stop in range(1, len(key) + 1):
        if stop == len(key) or x[key[stop] & mask] != x[key[start] & mask]:
            for position in range(start, stop):
                rank[key[position] & mask] = 2 * below + start + stop + 1
            start = stop
