"""Small boosted trees on binned columns, which say how much each column gains beyond luck.

In a histogram, a sum of gradients and its sum of curvatures are the two halves of one whole number, so that
adding a row is one instruction. That rounds them for the choice of a split, but not for a leaf's value.
"""

import numpy as np

from featsel_mlflow.measures.compiling import kernel

LEAVES = 6
LEARNING_RATE = 0.15
CLEAR_GAIN = 3.0  # as a χ² of one degree of freedom: a split is credited with what it gains above this
NUMBER, NUMBER_WITH_GAPS, CATEGORY = 0, 1, 2  # a gap is its column's last bin
_HALF, _LOW_HALF = 32, 2**32 - 1
_FULL_SCALE = 2.0**30  # what all rows add up to in either half
_LONGEST_ODDS = 1e15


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
    weights = weights * np.bincount(train, minlength=len(y))  # held-out rows come along without weight
    rows = np.argsort(weights == 0, kind="stable").astype(np.uint32)
    fitted = np.full(len(y), (mean + 1e-9) / (1 - mean + 1e-9) if logistic else mean)
    credit, least_share = np.zeros(len(bins)), (leaf_rows - 1e-6) / len(train)
    room = [
        *(np.empty(len(y), kind) for kind in (float, float, np.int64, np.uint32, np.uint32)),
        *(np.zeros(LEAVES, kind) for kind in (np.int64, np.int64, np.int64, np.int64, float)),
        np.zeros((LEAVES, 256), bool),
        np.empty((LEAVES, starts[-1]), np.int64),
    ]
    _boost(codes, starts, kinds, luck, y, weights, rows, logistic, trees, least_share, fitted, credit, *room)
    return np.log(fitted) if logistic else fitted, credit


@kernel
def _boost(
    codes: np.ndarray,
    starts: np.ndarray,
    kinds: np.ndarray,
    luck: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    logistic: bool,
    trees: int,
    least_share: float,
    fitted: np.ndarray,  # odds if `logistic`, so that no row needs an exponential of its own
    credit: np.ndarray,
    # Room for each row. A leaf's rows are `order[first[leaf] : last[leaf]]`.
    gradients: np.ndarray,
    curvatures: np.ndarray,
    packed: np.ndarray,
    order: np.ndarray,
    spare: np.ndarray,
    # Room for each leaf, and its best split.
    first: np.ndarray,
    last: np.ndarray,
    totals: np.ndarray,
    columns: np.ndarray,
    gains: np.ndarray,
    moves: np.ndarray,
    histograms: np.ndarray,
) -> None:
    for _ in range(trees):
        size = mass = squares = 0.0
        for row in range(len(y)):
            guess = fitted[row] / (1 + fitted[row]) if logistic else fitted[row]
            gradients[row] = weights[row] * (y[row] - guess)
            curvatures[row] = weights[row] * (guess * (1 - guess) if logistic else 1.0)
            size += abs(gradients[row])
            mass += curvatures[row]
            squares += gradients[row] * gradients[row]
        if not size * mass > 0:
            return
        up, across, total = _FULL_SCALE / size, _FULL_SCALE / mass, 0
        for row in range(len(y)):
            packed[row] = (int(gradients[row] * up) << _HALF) + int(curvatures[row] * across)
            total += packed[row]
            order[row] = rows[row]
        unit = across / (up * up)  # of a gain
        noise, least = squares / mass / unit, least_share * (total & _LOW_HALF)
        first[0], last[0], totals[0] = 0, len(y), total
        parent = new = 0
        while new + 1 < LEAVES:
            _fill(histograms[new], codes, starts, order, first[new], last[new], packed)
            for at in range(histograms.shape[1] if new else 0):
                histograms[parent, at] -= histograms[new, at]
            for half in range(2 if new else 1):
                leaf = parent if half else new
                columns[leaf], gains[leaf] = _best_split(
                    histograms[leaf], totals[leaf], starts, kinds, luck, noise, least, moves[leaf]
                )
            for leaf in range(new + 1):
                parent = leaf if gains[leaf] > gains[parent] else parent
            if gains[parent] <= 0:
                break
            column, new, excess = columns[parent], new + 1, gains[parent] - CLEAR_GAIN * noise
            credit[column] += unit * (excess * (excess > 0) + gains[parent] / 1000)
            staying, going, total = first[parent], 0, 0
            for at in range(first[parent], last[parent]):
                row = order[np.uint64(at)]
                goes = moves[parent, codes[row, np.uint64(column)]]
                order[np.uint64(staying)] = spare[np.uint64(going)] = row
                staying, going, total = staying + 1 - goes, going + goes, total + goes * packed[row]
            for at in range(going):
                order[np.uint64(staying + at)] = spare[at]
            first[new], last[new], last[parent] = staying, last[parent], staying
            totals[new], totals[parent] = total, totals[parent] - total
        for leaf in range(new + 1):
            _step(fitted, gradients, curvatures, order, first[leaf], last[leaf], logistic)


@kernel
def _fill(
    histogram: np.ndarray,
    codes: np.ndarray,
    starts: np.ndarray,
    order: np.ndarray,
    first: int,
    last: int,
    packed: np.ndarray,
) -> None:
    """Two rows at a time, which share the look-up of each column's start."""
    for at in range(len(histogram)):
        histogram[at] = 0
    for at in range(first, last, 2):
        one, other = order[at], order[at + (at + 1 < last)]
        ours, theirs = packed[one], packed[other] * (one != other)
        for column in range(codes.shape[1] if ours | theirs else 0):
            start = np.uint64(starts[column])
            histogram[start + codes[one, column]] += ours
            histogram[start + codes[other, column]] += theirs


@kernel
def _best_split(
    histogram: np.ndarray,
    total: int,
    starts: np.ndarray,
    kinds: np.ndarray,
    luck: np.ndarray,
    noise: float,
    least: float,
    moves: np.ndarray,
) -> tuple[int, float]:
    """The column that gains most beyond its luck, and that gain. `moves` gets the smaller side's bins."""
    best, gain, cut, gaps, weight = 0, 0.0, 0, 0, 0.0
    slope, mass = float(total >> _HALF), float(total & _LOW_HALF)
    for column in range(len(kinds) if mass >= 2 * least else 0):
        start, count = np.uint64(starts[column]), np.int64(starts[column + 1] - starts[column])
        category, floor = kinds[column] == CATEGORY, noise * luck[column]
        for with_gaps in range(2 if kinds[column] == NUMBER_WITH_GAPS else 1):
            left = histogram[starts[column + 1] - 1] * with_gaps
            for at in range(count):
                level = histogram[start + np.uint64(at)]
                if not category or _above(level, slope, mass, least):
                    left += level
                share = float(left & _LOW_HALF)
                # Multiplied out, because a division for every cut would double the time.
                lead, scale = float(left >> _HALF) * mass - slope * share, share * (mass - share) * mass
                better, whole = lead * lead > (floor + gain) * scale, at + 1 == count
                if better and least <= share <= mass - least and whole == category:
                    best, gain, cut, gaps, weight = column, lead * lead / scale - floor, at, with_gaps, share
    count = np.int64(starts[best + 1] - starts[best])
    for at in range(count):
        on_left = at <= cut or (gaps == 1 and at + 1 == count)
        on_left = (
            _above(histogram[starts[best] + at], slope, mass, least) if kinds[best] == CATEGORY else on_left
        )
        moves[at] = on_left == (2 * weight < mass)
    return best, gain


@kernel
def _above(level: int, slope: float, mass: float, least: float) -> bool:
    """A category is split into the levels above its leaf's mean, and the others and the rare ones."""
    return (level >> _HALF) * mass > slope * (level & _LOW_HALF) and level & _LOW_HALF > least / 4


@kernel
def _step(
    fitted: np.ndarray,
    gradients: np.ndarray,
    curvatures: np.ndarray,
    order: np.ndarray,
    first: int,
    last: int,
    logistic: bool,
) -> None:
    """Move one leaf's rows toward their target."""
    gradient = curvature = 0.0
    for at in range(np.uint64(first), np.uint64(last)):
        gradient += gradients[order[at]]
        curvature += curvatures[order[at]]
    step = LEARNING_RATE * gradient / curvature
    factor = np.exp(step)
    for at in range(np.uint64(first), np.uint64(last)):
        odds = fitted[order[at]] * factor
        odds = (
            _LONGEST_ODDS if odds > _LONGEST_ODDS else 1 / _LONGEST_ODDS if odds < 1 / _LONGEST_ODDS else odds
        )
        fitted[order[at]] = odds if logistic else fitted[order[at]] + step
