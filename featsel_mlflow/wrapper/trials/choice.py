"""Which trial wins: the shortest list within the tolerance of the best, among those safe to take."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from featsel_mlflow.wrapper.trials.resampling import Resampler
from featsel_mlflow.wrapper.trials.trial import Trial

TOLERANCE = 0.003  # of AUC or R²
HARM = 0.015  # the loss against all columns, beyond the tolerance, that a list must rule out
DOUBT = 1.5  # standard errors by which it must do so


@dataclass(frozen=True)
class Judge:
    resampler: Resampler
    chance: float
    given_tolerance: float | None
    max_features: int | None

    def tolerance(self, trials: list[Trial]) -> float:
        return TOLERANCE * self.unit(trials) if self.given_tolerance is None else self.given_tolerance

    def choose(self, trials: list[Trial]) -> Trial:
        return trials[self.choices(trials, _own_scores(trials))[0]]

    def vouches_for(self, trials: list[Trial]) -> list[Trial]:
        """The trials that are safe by their own scores."""
        return list(compress(trials, self.safe(trials, _own_scores(trials))[0]))

    def best(self, trials: list[Trial]) -> Trial:
        """The trial whose score the tolerance is measured from."""
        scores = _own_scores(trials)
        return trials[int(np.where(self._eligible(trials, scores), scores, -np.inf).argmax())]

    def choices(self, trials: list[Trial], scores: np.ndarray) -> np.ndarray:
        """The winner for each row of `scores`, which has a column for each complete trial."""
        safe = np.where(self._eligible(trials, scores), scores, -np.inf)
        close = safe >= safe.max(axis=1, keepdims=True) - self.tolerance(trials) - 1e-12
        sizes = np.where(close, [trial.size for trial in trials], np.inf)
        return np.where(sizes == sizes.min(axis=1, keepdims=True), safe, -np.inf).argmax(axis=1)

    def safe(self, trials: list[Trial], scores: np.ndarray) -> np.ndarray:
        """Lists that are unlikely to be much worse than all columns.

        On a small table many lists tie by luck, and this leans the choice toward the longer ones.
        """
        longest = reference(trials)
        errors = np.array([self.resampler.error(trial, longest) for trial in trials])
        floor = scores[:, [trials.index(longest)]] - self.tolerance(trials) - HARM * self.unit(trials)
        return np.asarray(scores - DOUBT * errors >= floor)

    def allows(self, trial: Trial) -> bool:
        return self.max_features is None or trial.size <= self.max_features

    def _eligible(self, trials: list[Trial], scores: np.ndarray) -> np.ndarray:
        """The safe lists within `max_features`, or if there is none, any list within it."""
        allowed = np.array([self.allows(trial) for trial in trials])
        safe = allowed & self.safe(trials, scores)
        return np.asarray(np.where(safe.any(axis=1, keepdims=True), safe, allowed))

    def unit(self, trials: list[Trial]) -> float:
        """For a metric with units, such as RMSE, the gap between chance and the best score."""
        if self.resampler.problem.metric.unitless:
            return 1.0
        return max(abs(max(trial.score for trial in trials) - self.chance), 0.1 * abs(self.chance))


def _own_scores(trials: list[Trial]) -> np.ndarray:
    """The one row of scores that the trials really got, in the shape of many draws."""
    return np.array([[trial.score for trial in trials]])


def reference(trials: list[Trial]) -> Trial:
    """All columns, or the longest list if the model failed on those."""
    return max(trials, key=lambda trial: (trial.size, -trial.number))


def frontier(trials: list[Trial]) -> list[Trial]:
    """From short to long, each list that beats every shorter one."""
    front: list[Trial] = []
    for trial in sorted(trials, key=lambda trial: (trial.size, -trial.score, trial.number)):
        if not front or trial.score > front[-1].score:
            front.append(trial)
    return front
