"""Every column as one byte a row: its own levels if they are few, and quantile bins otherwise."""

import numpy as np

from featsel_mlflow.measures.compiling import kernel
from featsel_mlflow.parallel import in_slices

FEW_LEVELS = 32
MOST_LEVELS = 255  # one more code is left for "missing"


def bin_count(rows: int) -> int:
    """The cube root of the rows, so that a table of two columns and the target stays filled."""
    return int(np.clip(round(rows ** (1 / 3)), 2, 16))


def discretise(
    values: np.ndarray, levels: np.ndarray, bins: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Codes from 0 with none unused, and how many each column has. Missing is a code of its own."""
    rows = values.shape[1]
    bins = bins or bin_count(rows)
    few = max(bins, 3, min(FEW_LEVELS, rows // 5))
    codes = np.empty(values.shape, np.uint8)
    counts = np.zeros(len(values), np.int64)
    allowed = np.where(levels > 0, MOST_LEVELS, few)

    def code(part: slice) -> None:
        _code_whole_numbers(values[part], allowed[part], codes[part], counts[part])
        rest = part.start + np.flatnonzero((counts[part] == 0) & (levels[part] == 0))
        if len(rest):
            ordered = values[rest]
            ordered.sort(axis=1)
            _code_quantiles(values, rest, ordered, bins, few, codes, counts)

    in_slices(code, len(values), 3 * rows)
    for column in np.flatnonzero(counts == 0):
        codes[column] = _pool_rare_levels(values[column])
        counts[column] = int(codes[column].max()) + 1
    return codes, counts


def _pool_rare_levels(column: np.ndarray) -> np.ndarray:
    _, level, sizes = np.unique(column, return_inverse=True, return_counts=True)
    place = np.argsort(np.argsort(-sizes, kind="stable"))
    return np.minimum(place, MOST_LEVELS)[level]


@kernel
def _code_whole_numbers(
    values: np.ndarray, allowed: np.ndarray, codes: np.ndarray, counts: np.ndarray
) -> None:
    """Code, without sorting, columns of a few whole numbers from 0 to 254. Others keep count 0."""
    renumbered = np.empty(256, np.uint8)
    for column in range(len(values)):
        x, code = values[column], codes[column]
        if x[0] != np.floor(x[0]) and not np.isnan(x[0]):
            continue
        misfits = 0
        for row in range(len(x)):
            small = np.uint8(np.int32(x[row])) if 0 <= x[row] < MOST_LEVELS else np.uint8(255)
            misfits += (x[row] != small or small == 255) and not np.isnan(x[row])
            code[row] = small
        if misfits:
            continue
        for level in range(256):
            renumbered[level] = 0
        for row in range(len(x)):
            renumbered[code[row]] = 1
        count, missing = 0, renumbered[255]
        for level in range(256):
            renumbered[level], count = count, count + renumbered[level]
        if count - missing <= allowed[column]:
            counts[column] = count
            for row in range(len(x) if missing or renumbered[count] < count else 0):
                code[row] = renumbered[code[row]]


@kernel
def _code_quantiles(
    values: np.ndarray,
    columns: np.ndarray,
    ordered: np.ndarray,
    bins: int,
    few: int,
    codes: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Tied values go to the bin of their middle rank, so a rare value beside a common one survives."""
    edges = np.empty(few + 1)
    for position in range(len(columns)):
        x, code, ranked = values[columns[position]], codes[columns[position]], ordered[position]
        present, distinct = 0, 1
        for row in range(len(x)):
            present += not np.isnan(ranked[row])
        for row in range(1, present):
            distinct += ranked[row] != ranked[row - 1]
        count = start = 0
        bin_end = 0.0  # in doubled ranks
        for stop in range(1, present + 1):
            if stop == present or ranked[stop] != ranked[start]:
                if distinct <= few or start + stop >= bin_end:
                    edges[count] = ranked[start]
                    count += 1
                    bin_end = ((start + stop) * bins // (2 * present) + 1) * 2 * present / bins
                start = stop
        for row in range(len(x)):
            code[row] = count if np.isnan(x[row]) else 0
        for edge in edges[1:count]:
            for row in range(len(x)):
                code[row] += x[row] >= edge
        counts[columns[position]] = count + (present < len(x))
