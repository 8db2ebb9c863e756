"""The one greedy loop: pick the best column, measure the others against it, and repeat."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from featsel_mlflow.filters.ranking import Ranking, best_first, shortlist
from featsel_mlflow.statistics import ColumnStatistics

Score = Callable[[ColumnStatistics], np.ndarray]
Term = Callable[[ColumnStatistics, list[int], np.ndarray], np.ndarray]

FALSE_ALARMS = 0.01  # the chance that any pure-noise column passes for a real one


@dataclass(frozen=True)
class Criterion:
    """`term` measures columns against the latest pick, or against all picks if `pool` is "last".

    The terms of all picks are pooled, and `combine` makes a score of that and the relevance.
    """

    relevance: Score
    term: Term
    pool: Literal["mean", "sum", "min", "last"]
    combine: Callable[[np.ndarray, np.ndarray], np.ndarray] = lambda relevance, pooled: pooled
    chance: Score | None = None  # p-values of the relevance
    term_chance: Callable[[ColumnStatistics, int, np.ndarray, np.ndarray], np.ndarray] | None = None
    quotient: bool = False
    shortlist: int | None = None
    needs_target: bool = True


def greedy(
    criterion: Criterion, statistics: ColumnStatistics, candidates: np.ndarray, forced: np.ndarray, k: int
) -> Ranking:
    """With bias correction, columns at chance level wait until no other is left."""
    search = _Search(criterion, statistics)
    note = None
    if criterion.shortlist:
        candidates, note = shortlist(statistics, search.relevance, candidates, max(criterion.shortlist, k))
    search.waiting[candidates] = search.waiting[forced] = True
    for column in best_first(statistics, search.relevance, forced):
        search.update(np.flatnonzero(search.waiting) if criterion.pool == "last" else np.array([column]))
        search.pick(column)
    while len(search.picked) < k and search.waiting.any():
        search.pick(search.best())
    columns = np.array(search.picked, int)
    redundancy = search.pooled[columns] if criterion.pool == "mean" else np.full(len(columns), np.nan)
    return Ranking(columns, search.relevance[columns], redundancy, search.score[columns], note)


class _Search:
    """Scores are brought up to date only for the columns that could still win the next pick."""

    def __init__(self, criterion: Criterion, statistics: ColumnStatistics):
        self.criterion, self.statistics = criterion, statistics
        width = statistics.table.width
        self.relevance = statistics.score(criterion.relevance)
        self.score = self.relevance.astype(float)
        self.pooled = np.full(width, np.inf if criterion.pool == "min" else 0.0)
        self.seen = np.zeros(width, int)  # how many picks each score accounts for
        self.waiting = np.zeros(width, bool)
        self.picked: list[int] = []
        self.real = np.ones(width, bool)
        if statistics.bias_correction and criterion.chance:
            self.real = statistics.score(criterion.chance) < FALSE_ALARMS / width

    def pick(self, column: int) -> None:
        self.picked.append(int(column))
        self.waiting[column] = False

    def best(self) -> int:
        if self.criterion.term_chance:  # the latest pick may reveal a column that is useless alone
            self.update(np.flatnonzero(self.waiting))
        contenders = np.flatnonzero(self.waiting & self.real)
        if not len(contenders):
            contenders = np.flatnonzero(self.waiting)
            if self.criterion.quotient:  # among noise, a quotient would reward luck in its divisor
                contenders = np.array([self._leader(contenders, self.relevance)])
        if self.criterion.pool == "min" and self.picked:
            self._update_lazily(contenders)
        else:
            self.update(contenders)
        return self._leader(contenders, self.score)

    def update(self, columns: np.ndarray, floor: float = -np.inf) -> None:
        """Account for every pick, giving up on a column once its score is below `floor`."""
        criterion, count = self.criterion, len(self.picked)
        if not len(columns):
            return
        if criterion.pool == "last":
            self.seen[columns] = max(0, count - 1)
        for position in range(self.seen[columns].min(), count):
            due = columns[self.seen[columns] == position]
            due = due if floor == -np.inf else due[self.score[due] >= floor]
            if not len(due):
                continue
            term = criterion.term(self.statistics, self.picked[: position + 1], due)
            pooled = self.pooled[due]
            match criterion.pool:
                case "mean":
                    pooled = (pooled * position + term) / (position + 1)
                case "sum":
                    pooled = pooled + term
                case "min":
                    pooled = np.minimum(pooled, term)
                case "last":
                    pooled = term
            self.pooled[due], self.seen[due] = pooled, position + 1
            self.score[due] = criterion.combine(self.relevance[due], pooled)
            if criterion.term_chance and self.statistics.bias_correction:
                chance = criterion.term_chance(self.statistics, self.picked[position], due, term)
                self.real[due] |= chance < FALSE_ALARMS / len(self.real) / (position + 1) ** 2

    def _update_lazily(self, contenders: np.ndarray) -> None:
        """A minimum only falls, so a stale score below a fresh one has already lost (Fleuret 2004)."""
        fresh = contenders[self.seen[contenders] == 0]
        if len(fresh):  # no bound yet
            self.update(fresh)
        leader = self._leader(contenders, self.score)
        self.update(np.array([leader]))
        floor = max(self.score[leader] - 1e-9, 1e-12)  # nothing falls below zero
        self.update(contenders[self.score[contenders] >= floor], floor)

    def _leader(self, columns: np.ndarray, scores: np.ndarray) -> int:
        values = scores[columns]
        best = values.max()
        tied = columns[values >= best - 1e-11 * abs(best)] if np.isfinite(best) else columns[values == best]
        if len(tied) == 1:
            return int(tied[0])
        # A corrected score is often exactly zero, and then relevance says more than the name.
        second = self.relevance if self.statistics.bias_correction else np.zeros(len(scores))
        return int(best_first(self.statistics, second, tied)[0])
