"""What every ranking method returns, and the cuts that turn scores into a list."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from featsel_mlflow.statistics import ColumnStatistics

DEFAULT_PICKS = 10


@dataclass(frozen=True)
class Ranking:
    """Columns in pick order, forced ones first, with the figures that each had when picked."""

    columns: np.ndarray
    relevance: np.ndarray
    redundancy: np.ndarray
    score: np.ndarray
    note: str | None = None  # says so if the method saw only a shortlist

    def take(self, chosen: np.ndarray | slice) -> "Ranking":
        arrays = ("columns", "relevance", "redundancy", "score")
        return replace(self, **{name: getattr(self, name)[chosen] for name in arrays})


def rounded(scores: np.ndarray) -> np.ndarray:
    """To eleven digits or so: scores that differ only by the order of a sum are a tie."""
    mantissa, exponent = np.frexp(scores)
    return np.asarray(np.ldexp(np.rint(mantissa * 2.0**36), exponent - 36))


def best_first(statistics: ColumnStatistics, scores: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """`columns` by falling score and then by name. `scores` covers the whole table."""
    return columns[np.lexsort([statistics.name_ranks()[columns], -rounded(scores[columns])])]


def last_best(scores: np.ndarray | list[float]) -> int:
    """The place of the best score. On a tie the last, so that a backward search removes that one."""
    return len(scores) - 1 - int(np.argmax(scores[::-1]))


def shortlist(
    statistics: ColumnStatistics, relevance: np.ndarray, candidates: np.ndarray, most: int
) -> tuple[np.ndarray, str | None]:
    """The most relevant candidates, best first, and a note if any were left out."""
    note = shortlist_note(most, "relevance") if len(candidates) > most else None
    return best_first(statistics, relevance, candidates)[:most], note


def shortlist_note(count: int, by: str) -> str:
    return f"searched a shortlist: the first {count:,} columns by {by}"


class Cuts(NamedTuple):
    """A column stays if it passes every cut that is given. With none, the first ten stay."""

    k: int | None = None
    above: float | str | None = None
    percentile: float | None = None

    @property
    def by_value(self) -> bool:
        return self.above is not None or self.percentile is not None

    def depth(self, columns: int) -> int:
        """How far the ranking must go."""
        return columns if self.by_value else self.k or DEFAULT_PICKS

    def apply(self, ranking: Ranking, forced: int) -> Ranking:
        """The first `forced` columns always pass, and count toward `k`."""
        scores, place = ranking.score, np.arange(len(ranking.columns))
        passes = np.ones(len(scores), bool)
        if self.above is not None:
            finite = scores[np.isfinite(scores)]
            passes &= scores > (finite.sum() / max(1, len(finite)) if self.above == "mean" else self.above)
        if self.percentile is not None:
            passes &= place < np.ceil(len(scores) * self.percentile / 100 - 1e-9)
        passes |= place < forced
        return ranking.take(np.flatnonzero(passes)[: max(self.k, forced) if self.k else None])
