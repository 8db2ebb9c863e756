"""Kernels for the pairs that one matrix product cannot give: those with gaps or categories.

Each takes two equally long lists of columns and writes one result a pair to `out`, using the
rows where both columns are present.
"""

import numpy as np

from featsel_mlflow.measures.compiling import kernel


@kernel
def spearman_with_gaps(
    ranks: np.ndarray,
    gaps: np.ndarray,
    gap_starts: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    least_rows: int,
    out: np.ndarray,
) -> None:
    """Rank each pair again on its common rows, in linear time, by shifting the stored ranks."""
    size = ranks.shape[1]
    shift_a, shift_b = np.empty(size + 1, np.int32), np.empty(size + 1, np.int32)
    one = np.uint32(1)
    for pair in range(len(first)):
        i, j = first[pair], second[pair]
        a, b = ranks[i], ranks[j]
        common = size - (gap_starts[i + 1] - gap_starts[i])
        for place in range(size + 1):
            shift_a[place] = shift_b[place] = 0
        for gap in range(gap_starts[j], gap_starts[j + 1]):
            shift_a[a[gaps[gap]] >> one] += 1
            common -= a[gaps[gap]] > 0
        for gap in range(gap_starts[i], gap_starts[i + 1]):
            shift_b[b[gaps[gap]] >> one] += 1
        below_a = below_b = common + 1  # starting here also centres the ranks
        for place in range(1, size + 1):
            lost_a, lost_b = shift_a[place], shift_b[place]
            shift_a[place], shift_b[place] = below_a + lost_a, below_b + lost_b
            below_a += 2 * lost_a
            below_b += 2 * lost_b
        ab = aa = bb = 0.0
        for row in range(size):
            both = (a[row] > 0) & (b[row] > 0)
            u = float((np.int32(a[row]) - shift_a[a[row] >> one]) * both)
            v = float((np.int32(b[row]) - shift_b[b[row] >> one]) * both)
            ab, aa, bb = ab + u * v, aa + u * u, bb + v * v
        out[pair] = ab / np.sqrt(aa * bb) if common >= least_rows else np.nan


@kernel
def pearson_with_gaps(
    values: np.ndarray, first: np.ndarray, second: np.ndarray, least_rows: int, out: np.ndarray
) -> None:
    for pair in range(len(first)):
        a, b = values[first[pair]], values[second[pair]]
        start = 0
        while start < len(a) - 1 and np.isnan(a[start] + b[start]):
            start += 1
        # Measured from a common row, so that an offset costs no precision.
        origin_a, origin_b = a[start], b[start]
        common = sum_a = sum_b = ab = aa = bb = 0.0
        for row in range(len(a)):
            both = not np.isnan(a[row] + b[row])
            u = a[row] - origin_a if both else 0.0
            v = b[row] - origin_b if both else 0.0
            common, sum_a, sum_b = common + both, sum_a + u, sum_b + v
            ab, aa, bb = ab + u * v, aa + u * u, bb + v * v
        spread = np.sqrt(aa - sum_a * sum_a / common) * np.sqrt(bb - sum_b * sum_b / common)
        out[pair] = (ab - sum_a * sum_b / common) / spread if common >= least_rows else np.nan


@kernel
def explained_by_levels(
    values: np.ndarray, levels: np.ndarray, grouping: np.ndarray, measured: np.ndarray, out: np.ndarray
) -> None:
    """For each pair: η², the common rows, their levels, and the correlation of two rows of one level."""
    for pair in range(len(grouping)):
        level, x = values[grouping[pair]], values[measured[pair]]
        counts, sums = np.zeros(levels[grouping[pair]]), np.zeros(levels[grouping[pair]])
        origin, squares = np.nan, np.zeros(len(counts))
        for row in range(len(x)):
            if not np.isnan(level[row] + x[row]):
                origin = x[row] if np.isnan(origin) else origin
                counts[int(level[row])] += 1
                sums[int(level[row])] += x[row] - origin
                squares[int(level[row])] += (x[row] - origin) ** 2
        rows = total = spread = between = present = products = paired = 0.0
        for at in range(len(counts)):
            if counts[at]:
                rows, total, present = rows + counts[at], total + sums[at], present + 1
                between, spread = between + sums[at] ** 2 / counts[at], spread + squares[at]
        mean = total / rows
        for at in range(len(counts)):
            if counts[at] > 1:
                own = squares[at] - 2 * mean * sums[at] + counts[at] * mean**2
                products += ((sums[at] - counts[at] * mean) ** 2 - own) / (counts[at] - 1)
                paired += counts[at]
        spread -= mean * total
        out[pair, 0] = (between - mean * total) / spread
        out[pair, 1], out[pair, 2], out[pair, 3] = rows, present, products / paired / (spread / rows)


@kernel
def contingency(
    values: np.ndarray, levels: np.ndarray, first: np.ndarray, second: np.ndarray, out: np.ndarray
) -> None:
    """For each pair: χ², the rows in common, and the levels of each that are present on them.

    Rows are chained by the first column's level, so no table of levels × levels is needed.
    """
    following = np.empty(values.shape[1], np.int64)
    for pair in range(len(first)):
        a, b = values[first[pair]], values[second[pair]]
        head = np.full(levels[first[pair]], -1)
        totals, cell = np.zeros(levels[second[pair]]), np.zeros(levels[second[pair]])
        for row in range(len(a)):
            if not np.isnan(a[row] + b[row]):
                following[row] = head[int(a[row])]
                head[int(a[row])] = row
                totals[int(b[row])] += 1
        rows = ratio = present_a = present_b = 0.0
        for start in head:
            row, size, weighted = start, 0, 0.0
            while row >= 0:
                cell[int(b[row])] += 1
                row, size = following[row], size + 1
            row = start
            while row >= 0:
                weighted += cell[int(b[row])] ** 2 / totals[int(b[row])]
                cell[int(b[row])] = 0
                row = following[row]
            if size:
                rows, ratio, present_a = rows + size, ratio + weighted / size, present_a + 1
        for total in totals:
            present_b += total > 0
        out[pair, 0], out[pair, 1] = rows * max(ratio - 1, 0.0), rows
        out[pair, 2], out[pair, 3] = present_a, present_b
