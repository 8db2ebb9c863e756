"""Columns that could be an entity or a clock, because their neighbouring rows resemble each other.

A town or a birth date may say much about the target too, but the other columns of its neighbours are
no more alike than a smooth trend explains.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import entr

from featsel_mlflow.measures.ranks import doubled_ranks
from featsel_mlflow.tables.table import Table
from featsel_mlflow.tables.target import Target

LEAST_ENTITIES = 12
LEAST_MOMENTS = 30
FEW_ROWS = 20  # a category seldom has so few rows to a level
ALIKE = 0.25  # the mean resemblance of the other columns that marks an entity, or their share for a clock
ROUGH = 0.12  # how much more often near moments foretell a column than far ones do
_MOST_COLUMNS, _MOST_PAIRS, _CALENDAR_VALUES = 200, 500, 366


class Suspect(NamedTuple):
    role: Literal["group", "time"]
    column: str | None  # None for copies of a row
    values: np.ndarray  # each row's group or moment
    resemblance: np.ndarray  # of the neighbours, in each usable column
    plain: bool = True  # not if a town or an ordinary number could look the same
    measured: bool = False  # a fraction such as a height, which marks its entity but is still a feature

    @property
    def large(self) -> bool:
        """Whether its groups have as many rows as a category's levels do."""
        return bool(len(self.values) > FEW_ROWS * (self.values.max() + 1))


class Neighbourhoods:
    """`table` holds the usable columns, and then those set aside, which may still name a patient."""

    def __init__(self, table: Table, usable: int, target: Target):
        self._table, self._usable = table, usable
        ordered, quarter = np.sort(table.values, axis=1), table.rows // 4
        repeats = ordered[:, 1:] == ordered[:, :-1]
        self._present = (~np.isnan(ordered)).sum(axis=1)
        self._distinct = self._present - repeats.sum(axis=1)
        self._repeated = repeats[:, 0] + (repeats[:, 1:] & ~repeats[:, :-1]).sum(axis=1)  # values
        self._spread = ~(ordered[:, quarter:] == ordered[:, :-quarter]).any(axis=1)  # no value prevails
        self._whole = ~(table.values[:, :100] % 1 > 0).any(axis=1)
        self._dates = np.array([name in table.dates for name in table.names]) | _are_dates_in_digits(ordered)
        steps = np.diff(ordered[:, :20], axis=1)  # a clock in fractions ticks evenly, or counts from 1970
        self._counting = (
            self._whole | np.isclose(steps, steps[:, :1], 1e-6, 0).all(axis=1) | (ordered[:, 0] > 5e8)
        )
        self._compared = np.unique(np.linspace(0, usable - 1, _MOST_COLUMNS).astype(int))
        self._values = np.vstack([table.values[self._compared], target.values])
        self._labels = np.append(table.levels[self._compared] > 0, target.classify)

    def entities(self) -> list[Suspect]:
        """The likeliest first. A fraction such as a height names an entity only if nearly all repeat."""
        least = np.maximum(LEAST_ENTITIES, np.where(self._whole, 0.1, 0.8) * self._distinct)
        spread = self._spread | (self._table.levels > 0)  # a label may have a placeholder, such as "guest"
        eligible = (self._repeated >= least) & spread & (2 * self._present >= self._table.rows)
        found = filter(None, map(self._entity, self._leading(eligible)))
        return sorted(
            found, key=lambda each: (each.measured, not each.plain, -each.resemblance.sum().round())
        )

    def _entity(self, column: int) -> Suspect | None:
        """Rows with one value are compared with rows that have the next value, or for labels any other."""
        table, compared = self._table, self._compared
        first, same, adjacent = _pairs(table.values[column])
        within, luck = self._distance(first, same), 1 / np.sqrt(len(first))
        if within[-1] > 0.95 * self._random_distance[-1]:  # the target has nothing to leak
            return None
        apart = self._random_distance if table.levels[column] else self._distance(first, adjacent)
        alike, fixed = ((apart - within) / self._random_distance).clip(-1, 1)[:-1] - luck, within[:-1] == 0
        recodings = fixed & self._whole[compared] & (self._distinct[compared] == self._distinct[column])
        others = (compared != column) & ~recodings
        # A column of few values says little: a region cannot name its town.
        telling = others * alike * (self._entropies / np.log(self._distinct[column])).clip(0, 1)
        codes = np.unique(table.values[column], return_inverse=True)[1]
        suspect = Suspect(
            "group", table.names[column], codes, self._widened(alike), True, not self._whole[column]
        )
        # A town has fixed traits too, such as its latitude, so those leave a large group in doubt.
        if telling[~(fixed & suspect.large)].sum() >= ALIKE * max(1, others.sum()):
            return suspect
        traits = (alike > (0.8 if suspect.large else max(ALIKE, 3 * luck))) & (fixed | (not suspect.measured))
        return suspect._replace(plain=False) if telling[traits].sum() >= 0.75 else None

    @cached_property
    def _ranks(self) -> np.ndarray:
        """Of the compared columns and then the target, a row for each row of the table."""
        self._values.flags.writeable = False  # like every table, so that kernels compile for one type
        return np.ascontiguousarray(doubled_ranks(self._values).T, np.float32)

    @cached_property
    def _entropies(self) -> np.ndarray:
        counts = (np.bincount(each.astype(int)) for each in self._ranks.T[:-1])
        return np.array([entr(each[each > 0] / len(self._ranks)).sum() for each in counts])

    @cached_property
    def _random_distance(self) -> np.ndarray:
        rows = np.arange(min(self._table.rows, 10 * _MOST_PAIRS))  # they are in random order
        return np.asarray(self._distance(rows, np.roll(rows, len(rows) // 2)).clip(1e-9))

    def _distance(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        gaps = self._ranks[first] - self._ranks[second]
        gaps[:, self._labels] = gaps[:, self._labels] != 0
        return np.asarray(np.einsum("ij,ij->j", gaps, gaps) / len(first))

    def clocks(self, rows: np.ndarray | slice = slice(None)) -> Iterator[Suspect]:
        """A date needs less evidence than a number: a target that wanders with it is enough."""
        table, values = self._table, self._values[:, rows]
        ordered = (
            (self._distinct >= LEAST_MOMENTS) & (self._present >= 0.9 * table.rows) & (table.levels == 0)
        )
        for column in self._leading(ordered & self._spread & (self._counting | self._dates)):
            moments, dated = table.values[column], bool(self._dates[column])
            if not dated and not (self._ticks(column) and _roughness(moments[rows], values[-1:]) >= ROUGH):
                continue
            roughness = _roughness(moments[rows], values)
            rough, own = roughness[:-1] >= ROUGH, roughness[-1] >= ROUGH
            if dated:  # a birth date has its month and its weekday too
                rough &= ~self._whole[self._compared] | (self._distinct[self._compared] > _CALENDAR_VALUES)
            if (dated and own) or rough.sum() >= max(2, (0.02 if dated else ALIKE) * len(rough)):
                yield Suspect("time", table.names[column], moments, self._widened(roughness[:-1]), dated)

    def _ticks(self, column: int) -> bool:
        """A counter never repeats, or else fills its range evenly, as few measurements do."""
        deciles = np.nanquantile(self._table.values[column], np.linspace(0, 1, 11))
        evenly = np.abs(deciles - np.linspace(deciles[0], deciles[-1], 11)).max() <= 0.12 * np.ptp(deciles)
        return bool(evenly or self._distinct[column] >= 0.9 * self._present[column])

    def _leading(self, eligible: np.ndarray) -> np.ndarray:
        """Dates and labels first, and then whole numbers. Ids have few rows to a value."""
        order = np.lexsort([-self._distinct, ~self._whole, self._table.levels == 0, ~self._dates])
        return np.asarray(order[eligible[order]][:_MOST_COLUMNS])

    def _widened(self, of_compared: np.ndarray) -> np.ndarray:
        return np.bincount(self._compared, of_compared, self._usable)


def _runs(x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The rows in order of `x`, and for each one the start and size of its run, and its place in it."""
    order = np.argsort(x, kind="stable")[: np.count_nonzero(~np.isnan(x))]
    _, starts, run, sizes = np.unique(x[order], True, True, True)
    return order, starts[run], sizes[run], np.arange(len(order)) - starts[run]


def _pairs(x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A few rows of each value, and for each another with that value and one with the next value."""
    order, starts, sizes, places = _runs(x)
    at = np.flatnonzero((places > 0) & (places <= max(3, _MOST_PAIRS // len(np.unique(starts)))))
    at = at[:: len(at) // _MOST_PAIRS + 1]
    beside = np.where(starts[at] > 0, starts[at] - 1, sizes[at])
    return order[at], order[at - 1], order[starts[beside] + places[at] % sizes[beside]]


def _roughness(clock: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each column, how much more often the next moments' mean is nearer to it than that of far ones.

    A straight trend suits both alike. A column that only rises or falls, as an age does, has 0.
    """
    order, _, _, places = _runs(clock)
    # Enough rows of a moment to follow a few series, and too few to show the bend of a smooth trend.
    order, starts = order[places < LEAST_ENTITIES], np.flatnonzero(places[places < LEAST_ENTITIES] == 0)
    if len(starts) < LEAST_MOMENTS:
        return np.zeros(len(values))
    means = np.add.reduceat(values[:, order], starts, axis=1) / np.diff(starts, append=len(order))
    far = max(5, len(starts) // 15)
    at = np.arange(far, len(starts) - far)
    near_miss, far_miss = (
        np.abs(2 * means[:, at] - means[:, at - lag] - means[:, at + lag]) for lag in (1, far)
    )
    votes = np.nan_to_num(np.sign(far_miss - near_miss))
    # A step at one age wins the votes of a stretch or two, where a walk wins them throughout.
    stretches = np.sort([each.mean(axis=1) for each in np.array_split(votes, 8, axis=1)], axis=0)
    lead = np.minimum(votes.mean(axis=1), 2 * stretches[3:5].mean(axis=0))
    lead[lead < 3.5 / np.sqrt(len(at))] = 0
    lead[[column for column in np.flatnonzero(lead > 0) if _only_rises_or_falls(means[column])]] = 0
    return np.asarray(lead)


def _only_rises_or_falls(x: np.ndarray) -> bool:
    steps = np.diff(x[~np.isnan(x)])
    return bool(min((steps > 0).sum(), (steps < 0).sum()) <= 0.02 * np.count_nonzero(steps))


def _are_dates_in_digits(ordered: np.ndarray) -> np.ndarray:
    """Such as 20240131, or 202401."""
    found = np.zeros(len(ordered), bool)
    for digits in (100, 1):
        for column in np.flatnonzero((ordered[:, 0] > 190_000 * digits) & (ordered[:, 0] < 210_000 * digits)):
            x = ordered[column][~np.isnan(ordered[column])]
            found[column] = np.isin(x // digits % 100, range(1, 13)).all() and (x % digits <= 31).all()
    return found
