"""Mutual information from nearest neighbours: Kraskov et al. 2004, and Ross 2014 for classes."""

import numpy as np
from scipy.special import digamma, entr

from featsel_mlflow.measures.compiling import kernel

NEIGHBOURS = 3


class Neighbours:
    """Estimates, in bits, against one target. Tiny noise breaks ties, as the method requires."""

    def __init__(self, target: np.ndarray, classify: bool, seed: int):
        self.classify = classify
        self.by_target = np.argsort(target, kind="stable")
        self.y = target[self.by_target]
        self.tied = bool((np.diff(self.y) == 0).any())
        shares = np.unique(self.y, return_counts=True)[1] / len(target)
        self.entropy = float(entr(shares).sum() / np.log(2))  # which an estimate could otherwise overshoot
        self.noise = 1e-10 * np.random.default_rng(seed).normal(size=(2, len(target)))
        self.psi = digamma(np.arange(len(target) + 2).clip(1))

    def information(self, column: np.ndarray, category: bool) -> float:
        """With gaps, by the chain rule: what being present tells, plus what the values tell."""
        x = column[self.by_target]
        present = ~np.isnan(x)
        if present.all():
            return min(self.entropy, self._estimate(x, self.y, category))
        within = self._estimate(x[present], self.y[present], category) if present.any() else 0
        gaps = self._estimate(present.astype(float), self.y, True)
        return min(self.entropy, gaps + float(present.mean()) * within)

    def _estimate(self, x: np.ndarray, y: np.ndarray, category: bool) -> float:
        """`y` is ascending."""
        rows = len(x)
        if rows <= NEIGHBOURS or x.min() == x.max() or y[0] == y[-1]:
            return 0.0
        # Put equal targets in the order of x, so that the file's order does not decide who gets which noise.
        if self.tied and not (self.classify and np.diff(np.sort(x)).all()):
            x = _sort_within_ties(x, y)
        if category and self.classify:
            sizes = (np.unique(labels, return_counts=True)[1] for labels in (x, y, x * (y[-1] + 1) + y))
            nats = np.dot([1, 1, -1], [entr(size / rows).sum() for size in sizes])
        elif category:
            nats = self._with_classes(self._spread(y, 1), x.astype(int))
        elif self.classify:
            nats = self._with_classes(self._spread(x, 0), y.astype(int))
        else:
            x, y = self._spread(x, 0), self._spread(y, 1)
            if (y[1:] < y[:-1]).any():
                by_y = np.argsort(y)
                x, y = x[by_y], y[by_y]
            by_x = np.argsort(x)
            nats = self.psi[rows] + self.psi[NEIGHBOURS] - _kraskov(x[by_x], by_x, y, self.psi)
        return max(0.0, float(nats / np.log(2)))

    def _spread(self, values: np.ndarray, which: int) -> np.ndarray:
        centred = values - values.sum() / len(values)
        return np.asarray(
            centred / np.sqrt((centred**2).sum() / len(values)) + self.noise[which, : len(values)]
        )

    def _with_classes(self, values: np.ndarray, labels: np.ndarray) -> float:
        sizes = np.bincount(labels)
        order = np.argsort(values)
        order = order if sizes[sizes > 0].min() > 1 else order[sizes[labels[order]] > 1]
        if not len(order):
            return 0.0
        places = np.argsort(labels[order].astype(np.min_scalar_type(len(sizes))), kind="stable")
        return _ross(values[order], places, sizes[sizes > 1], self.psi)


def _sort_within_ties(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    run = np.concatenate([[0], np.cumsum(y[1:] != y[:-1])])
    by_x = np.argsort(x)
    return x[by_x[np.argsort(run[by_x].astype(np.min_scalar_type(run[-1])), kind="stable")]]


@kernel
def _closer_than(ascending: np.ndarray, place: int, radius: float) -> int:
    """How many values lie strictly within `radius` of the one at `place`, itself included."""
    centre, last = ascending[place], len(ascending) - 1
    reach = 8
    while reach <= last and (
        (place + reach <= last and ascending[place + reach] - centre < radius)
        or (place - reach >= 0 and centre - ascending[place - reach] < radius)
    ):
        reach *= 8
    low = high = place
    while reach > 1:  # both bisections at once and without branches, so that they overlap
        reach >>= 1
        up, down = min(high + reach, last), max(low - reach, 0)
        high = up if ascending[np.uint64(up)] - centre < radius else high
        low = down if centre - ascending[np.uint64(down)] < radius else low
    return high - low + 1


@kernel
def _kraskov(x: np.ndarray, y_place: np.ndarray, y: np.ndarray, psi: np.ndarray) -> float:
    """Mean ψ(nx) + ψ(ny). Points lie in strips of y, each sorted by x, so a search stays local."""
    rows = len(x)
    height = int(2.5 * np.sqrt(rows)) + 1
    strips = (rows + height - 1) // height
    strip_x, strip_y, cursor = np.empty(rows), np.empty(rows), np.empty(strips, np.int64)
    for strip in range(strips):
        cursor[strip] = strip * height
    for point in range(rows):
        strip = y_place[point] // height
        strip_x[cursor[strip]], strip_y[cursor[strip]] = x[point], y[y_place[point]]
        cursor[strip] += 1
    for strip in range(strips):
        cursor[strip] = strip * height
    total = 0.0
    for point in range(rows):
        px, py, home = x[point], y[y_place[point]], y_place[point] // height
        d1 = d2 = d3 = np.inf  # the three nearest so far
        for step in (1, -1):
            strip = home if step == 1 else home - 1
            while 0 <= strip < strips:
                start, stop = strip * height, min((strip + 1) * height, rows)
                if strip != home and (y[start] - py if step == 1 else py - y[stop - 1]) >= d3:
                    break
                right, left = cursor[strip] + (strip == home), cursor[strip] - 1
                searching = True
                while searching:
                    searching = False
                    for at in (right, left):
                        if start <= at < stop and abs(strip_x[np.uint64(at)] - px) < d3:
                            here = np.uint64(at)
                            d = max(abs(strip_x[here] - px), abs(strip_y[here] - py))
                            d1, d2, d3 = min(d1, d), min(d2, max(d1, d)), min(d3, max(d2, d))
                            searching = True
                    right, left = right + 1, left - 1
                strip += step
        cursor[home] += 1
        total += psi[_closer_than(x, point, d3)] + psi[_closer_than(y, y_place[point], d3)]
    return total / rows


@kernel
def _ross(x: np.ndarray, places: np.ndarray, sizes: np.ndarray, psi: np.ndarray) -> float:
    """The estimate in nats. `places` lists each class's positions in `x`, class after class."""
    total, start = 0.0, 0
    for size in sizes:
        k, stop = min(NEIGHBOURS, size - 1), start + size
        for at in range(start, stop):
            centre, radius = x[places[at]], np.inf
            for first in range(max(start, at - k), min(at, stop - 1 - k) + 1):
                radius = min(radius, max(centre - x[places[first]], x[places[first + k]] - centre))
            total += psi[k] - psi[size] - psi[_closer_than(x, places[at], radius)]
        start = stop
    return psi[len(x)] + total / len(x)
