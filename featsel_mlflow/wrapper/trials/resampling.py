"""Bootstrap draws of the out-of-fold predictions. They cost no model fit."""

import numpy as np

from featsel_mlflow.parallel import Memo, remembered
from featsel_mlflow.tables.folds import Folds
from featsel_mlflow.wrapper.evaluation.fitting import Problem
from featsel_mlflow.wrapper.evaluation.weighted import defined_mean
from featsel_mlflow.wrapper.trials.trial import Trial

DRAWS = 200


class Resampler:
    """Draws whole units: records, groups or stretches of time. For a metric without a weighted
    form, which would take too long to recompute, it draws whole folds."""

    def __init__(self, problem: Problem, folds: Folds, seed: int):
        self.problem, self.splits = problem, folds.splits
        self.memo = Memo()
        rng = np.random.default_rng(seed)
        units = folds.units if problem.metric.weighted else np.arange(len(folds.splits))
        count = int(units.max()) + 1
        times = np.empty((count, 2 * DRAWS), np.uint8)  # drawn, and then left out
        for draw in range(DRAWS):
            times[:, draw] = np.bincount(rng.integers(0, count, count), minlength=count)
        times[:, DRAWS:] = times[:, :DRAWS] == 0
        self._weights = (
            [times[units[split.test]] for split in self.splits] if problem.metric.weighted else list(times)
        )

    def drawn(self, trial: Trial, folds: int | None = None) -> np.ndarray:
        """The trial's score on the rows of each draw, over the first `folds` or all."""
        return self._mean(trial, slice(folds), slice(DRAWS))

    def left_out(self, trial: Trial) -> np.ndarray:
        """Its score on the rows that each draw missed."""
        return self._mean(trial, slice(None), slice(DRAWS, None))

    def error(self, trial: Trial, other: Trial, folds: int | None = None) -> float:
        """The standard error of the paired difference between two trials."""
        differences = self.drawn(trial, folds) - self.drawn(other, folds)
        differences = differences[~np.isnan(differences)]
        return float(differences.std()) if len(differences) else np.inf

    def _mean(self, trial: Trial, folds: slice, draws: slice) -> np.ndarray:
        places = range(len(trial.scores))[folds]
        if self.problem.metric.weighted:
            return defined_mean(np.array([self._fold_scores(trial, fold)[draws] for fold in places]))
        weights = np.array(self._weights)[places, draws]
        mass = weights.sum(axis=0)
        return np.asarray(np.array(trial.scores)[places] @ weights / np.where(mass, mass, np.nan))

    @remembered
    def _fold_scores(self, trial: Trial, fold: int) -> np.ndarray:
        weighted = self.problem.metric.weighted
        assert weighted
        return weighted(
            self.problem.target.values[self.splits[fold].test], trial.predictions[fold], self._weights[fold]
        )
