"""Small boosted trees on binned columns, which say how much each column gains beyond luck.

A sum of gradients and its sum of curvatures travel as one complex number, so that adding a row to a
histogram is one instruction.
"""

import numpy as np

from featsel_mlflow.measures.compiling import kernel

LEAVES = 6
LEARNING_RATE = 0.15
CLEAR_GAIN = 3.0  # as a χ² of one degree of freedom: a split is credited with what it gains above this
NUMBER, NUMBER_WITH_GAPS, CATEGORY = 0, 1, 2  # a gap is its column's last bin


def boost(
    codes: np.ndarray,
    bins: np.ndarray,
    kinds: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    train: np.ndarray,
    logistic: bool,
    trees: int,
    leaf_rows: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's prediction, and each column's credit. `codes` has a row for each row of the table."""
    # The best of many cuts gains about this much more by luck than a flag's only cut.
    luck = np.where(kinds == CATEGORY, 2 / np.pi * (bins - 2).clip(0), 0.8 * np.log((bins - 1).clip(1)))
    starts = np.append(0, np.cumsum(bins)).astype(np.uint32)
    mean = np.average(y[train], weights=weights[train])
    margins = np.full(len(y), np.log((mean + 1e-9) / (1 - mean + 1e-9)) if logistic else mean)
    credit = np.zeros(len(bins))
    _boost(codes, starts, kinds, luck, y, weights, train, logistic, trees, leaf_rows, margins, credit)
    return margins, credit


@kernel
def _boost(
    codes: np.ndarray,
    starts: np.ndarray,
    kinds: np.ndarray,
    luck: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    train: np.ndarray,
    logistic: bool,
    trees: int,
    leaf_rows: int,
    margins: np.ndarray,
    credit: np.ndarray,
) -> None:
    slopes, totals = np.zeros(len(y), np.complex128), np.zeros(LEAVES, np.complex128)
    histograms = np.zeros((LEAVES, starts[-1]), np.complex128)
    leaf_of, moved = np.zeros(len(y), np.int64), np.zeros(len(y), np.int64)
    columns, gains, moves = np.zeros(LEAVES, np.int64), np.zeros(LEAVES), np.zeros((LEAVES, 256), np.bool_)
    for _ in range(trees):
        totals[0], squares = 0, 0.0
        for row in train:
            fitted = 1 / (1 + np.exp(-margins[row])) if logistic else margins[row]
            slopes[row] = weights[row] * complex(y[row] - fitted, fitted * (1 - fitted) if logistic else 1.0)
            totals[0] += slopes[row]
            squares += (weights[row] * (y[row] - fitted)) ** 2
        noise, least = squares / totals[0].imag, (leaf_rows - 1e-6) * totals[0].imag / len(train)
        _fill(histograms[0], codes, starts, train, slopes)
        parent = new = 0
        while new + 1 < LEAVES:
            for leaf in range(parent, new + 1, max(1, new - parent)):  # the root, or both halves of a split
                columns[leaf], gains[leaf] = _best_split(
                    histograms[leaf], totals[leaf], starts, kinds, luck, noise, least, moves[leaf]
                )
            for leaf in range(new + 1):
                parent = leaf if gains[leaf] > gains[parent] else parent
            if gains[parent] <= 0:
                break
            column, new, count = columns[parent], new + 1, 0
            credit[column] += max(gains[parent] - CLEAR_GAIN * noise, 0) + gains[parent] / 1000
            for row in range(len(y)):
                goes = (leaf_of[row] == parent) & moves[parent, codes[row, column]]
                leaf_of[row] = new if goes else leaf_of[row]
            totals[new] = 0
            for row in train:
                moved[count] = row
                count += leaf_of[row] == new
            for row in moved[:count]:
                totals[new] += slopes[row]
            totals[parent] -= totals[new]
            if new + 1 < LEAVES:
                _fill(histograms[new], codes, starts, moved[:count], slopes)
                for at in range(starts[-1]):
                    histograms[parent, at] -= histograms[new, at]
        for row in range(len(y)):
            margins[row] += LEARNING_RATE * totals[leaf_of[row]].real / totals[leaf_of[row]].imag
            leaf_of[row] = 0


@kernel
def _fill(
    histogram: np.ndarray, codes: np.ndarray, starts: np.ndarray, rows: np.ndarray, slopes: np.ndarray
) -> None:
    for at in range(len(histogram)):
        histogram[at] = 0
    for row in rows:
        slope, cells = slopes[row], codes[row]
        for column in range(len(cells)):
            histogram[np.uint32(starts[column] + cells[column])] += slope


@kernel
def _best_split(
    histogram: np.ndarray,
    total: complex,
    starts: np.ndarray,
    kinds: np.ndarray,
    luck: np.ndarray,
    noise: float,
    least: float,
    moves: np.ndarray,
) -> tuple[int, float]:
    """The column that gains most beyond its luck, and that gain. `moves` gets the smaller side's bins."""
    best, gain, cut, gaps, weight = 0, 0.0, 0, 0, 0.0
    for column in range(len(kinds)):
        bins, category = histogram[starts[column] : starts[column + 1]], kinds[column] == CATEGORY
        floor = total.real**2 / total.imag + noise * luck[column]
        for with_gaps in range(2 if kinds[column] == NUMBER_WITH_GAPS else 1):
            left = bins[-1] * with_gaps
            for at in range(len(bins)):
                if not category or _above(bins[at], total, least):
                    left += bins[at]
                right = total - left
                # Multiplied out, because a division for every cut would double the time.
                fit, scale = left.real**2 * right.imag + right.real**2 * left.imag, left.imag * right.imag
                whole = at + 1 == len(bins)
                if fit > (floor + gain) * scale and min(left.imag, right.imag) >= least and whole == category:
                    best, gain, cut, gaps, weight = column, fit / scale - floor, at, with_gaps, left.imag
    bins = histogram[starts[best] : starts[best + 1]]
    for at in range(len(bins)):
        on_left = at <= cut or (gaps == 1 and at + 1 == len(bins))
        on_left = _above(bins[at], total, least) if kinds[best] == CATEGORY else on_left
        moves[at] = on_left == (2 * weight < total.imag)
    return best, gain


@kernel
def _above(level: complex, total: complex, least: float) -> bool:
    """A category is split into the levels above its leaf's mean, and the others and the rare ones."""
    return level.real * total.imag > total.real * level.imag and level.imag > least / 4
