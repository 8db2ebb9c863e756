"""Which list wins, and the score to expect of it: functions of scores alone."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from featsel_mlflow.wrapper.bootstrap import DRAWN, DRAWS, LEFT_OUT, MEASURED, standard_error

# In AUC or R². For another metric they are shares of the way from chance to a perfect score.
PRICE = 0.001  # what each doubling of a list must earn
PRICE_OF_DOUBT = 0.015  # and besides, for as many doubtful columns as the table has sound ones
HARM = 0.015  # the most that a list may score below all columns, with half a standard error to spare
SMALL_LOSS = 0.005  # the most that it may clearly score below them

CLEARLY = 2.0  # standard errors


def price(size: int, doubtful: int, sound_in_table: int) -> float:
    """Doubtful columns are near-copies, and those that alone show no relation to the target."""
    return float(PRICE * np.log2(size) + PRICE_OF_DOUBT * np.log2(1 + doubtful / max(1, sound_in_table)))


class Candidates(NamedTuple):
    """Lists to choose from. `scores` and `merits` have a row for each, with its bootstrap draws."""

    sizes: np.ndarray
    challengers: np.ndarray  # those that are not on the path
    scores: np.ndarray
    merits: np.ndarray  # with the price taken off


@dataclass(frozen=True)
class SelectionRule:
    """The list of highest merit or, given a `tolerance`, the shortest one within that of the best."""

    unit: float = 1.0
    tolerance: float | None = None
    max_features: int | None = None

    def allows(self, size: int) -> bool:
        return self.max_features is None or size <= self.max_features

    def safe(self, difference: np.ndarray) -> np.ndarray:
        """Whether a list with this difference from all columns may be taken, as measured and in each draw."""
        error = standard_error(difference)
        margin = min(HARM * self.unit - error / 2, SMALL_LOSS * self.unit + CLEARLY * error)
        return np.asarray(difference >= -margin - (self.tolerance or 0))

    def winners(self, candidates: Candidates) -> np.ndarray:
        """The winner as measured, and in each draw. If `max_features` leaves no safe list, any will do."""
        sizes, challengers, scores, merits = candidates
        allowed = np.array([[self.allows(size)] for size in sizes])
        safe = allowed & np.array([self.safe(score - scores[sizes.argmax()]) for score in scores])
        merits = np.where(np.where(safe.any(axis=0), safe, allowed) & ~np.isnan(merits), merits, -np.inf)
        on_path = np.flatnonzero(~challengers & allowed[:, 0])
        if len(on_path):  # among many challengers, one would win by luck
            best = candidates.merits[on_path[candidates.merits[on_path, MEASURED].argmax()]]
            errors = np.array([[standard_error(merit - best)] for merit in candidates.merits])
            merits = merits - CLEARLY * np.nan_to_num(errors, posinf=0) * challengers[:, None]
        close = merits >= merits.max(axis=0) - (self.tolerance or 0) - 1e-12 * self.unit
        lengths = np.where(close, sizes[:, None], np.inf)
        return np.asarray(np.where(lengths == lengths.min(axis=0), merits, -np.inf).argmax(axis=0))


class Estimate(NamedTuple):
    score: float
    low: float
    high: float


def estimate(rule: SelectionRule, candidates: Candidates, chosen: int, skewed: bool) -> Estimate:
    """Choose again on each draw, and score the winner on the rows it missed (Tsamardinos et al. 2018)."""
    score, left_out = float(candidates.scores[chosen, MEASURED]), candidates.scores[:, LEFT_OUT]
    own, honest = left_out[chosen], left_out[rule.winners(candidates)[DRAWN], np.arange(DRAWS)]
    defined = ~np.isnan(own + honest + candidates.scores[chosen, DRAWN])
    if not defined.any():  # a single split that cannot be resampled
        return Estimate(score, np.nan, np.nan)
    own, honest = own[defined], honest[defined]
    # A ratio such as R² reads low on few rows. The chosen list's own draws carry the same bias.
    optimism = max(0.0, own.mean() - honest.mean())
    score -= optimism
    # Near a perfect score most draws are perfect, and so is their median. R² has too long a tail for a mean.
    low, high = np.quantile(own, [0.025, 0.975]) - (np.median if skewed else np.mean)(own) + score
    # The final model has more rows than any fold had, so only the low end moves.
    return Estimate(float(score), float(low), float(max(high + optimism, score)))


def for_one_period(expected: Estimate, periods: np.ndarray, perfect: float | None) -> Estimate:
    """A later period differs from the mean as the folds' periods do, so the interval must predict one.

    The way to a `perfect` score varies by a factor rather than by an amount.
    """
    if len(periods) < 2:
        return expected
    reach = stdtrit(len(periods) - 1, 0.975) * np.sqrt(1 + 1 / len(periods)) * np.array([1, -1])
    if perfect is None or periods.max() >= perfect:
        low, high = periods.mean() - reach * periods.std(ddof=1)
    else:
        shortfalls = np.log(perfect - periods)
        low, high = perfect - np.exp(shortfalls.mean() + reach * shortfalls.std(ddof=1))
    optimism = periods.mean() - expected.score
    return expected._replace(
        low=float(min(expected.low, low - optimism)), high=float(max(expected.high, high))
    )
