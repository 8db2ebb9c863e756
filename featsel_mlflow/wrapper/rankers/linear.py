"""One step of forward search for the linear model: every candidate's fit, solved together."""

import numpy as np
from scipy.special import expit

from featsel_mlflow.tables.folds import Split
from featsel_mlflow.wrapper.models.encoding import Encoder
from featsel_mlflow.wrapper.models.fitting import Problem

NEWTON_STEPS = 30
_CHUNK_CELLS = 200_000


class LinearSteps:
    """Ridge, or logistic regression for two classes, with the `linear` model's unit penalty."""

    def __init__(self, problem: Problem, split: Split, columns: np.ndarray):
        X = problem.matrix(split.train, columns)
        encode = Encoder(X, problem.columns(columns).levels, impute=True, standardise=True)
        self.owners = problem.features.owners(columns)[encode.owners]
        self.train = np.ascontiguousarray(encode(X).T)
        self.test = np.ascontiguousarray(encode(problem.matrix(split.test, columns)).T)
        self.y, self.truth = problem.target.values[split.train], problem.target.take(split.test)
        self.logistic, self.metric = problem.target.classify, problem.metric

    def scores(self, picked: list[int], candidates: np.ndarray) -> np.ndarray:
        """The test score with each candidate added; NaN for one that encodes as several columns."""
        owners, places, widths = np.unique(self.owners, return_index=True, return_counts=True)
        at = np.searchsorted(owners, candidates)
        single = np.flatnonzero(widths[at] == 1)
        shared = np.isin(self.owners, picked)
        base, test_base = (
            np.vstack([np.ones(side.shape[1]), side[shared]]) for side in (self.train, self.test)
        )
        start = self._solve(base, np.zeros((1, len(self.y))), np.zeros(len(base) + 1))[0]
        out = np.full(len(candidates), np.nan)
        for chunk in np.array_split(single, len(single) * len(self.y) // _CHUNK_CELLS + 1):
            added = places[at[chunk]]
            weights = self._solve(base, self.train[added], start)
            margins = weights[:, :-1] @ test_base + weights[:, -1:] * self.test[added]
            predictions = np.stack([-margins, margins], axis=2) if self.logistic else margins
            predictions = expit(predictions) if self.logistic else predictions
            out[chunk] = [self.metric.of_predictions(self.truth, each) for each in predictions]
        return out

    def _solve(self, base: np.ndarray, added: np.ndarray, start: np.ndarray) -> np.ndarray:
        """Newton's method for each added column beside the base. For ridge, one step is exact."""
        size = len(base) + 1
        penalty = np.append(0.0, np.ones(size - 1))  # the intercept is free
        weights = np.tile(start, (len(added), 1))
        hessian = np.empty((len(added), size, size))
        fitted = (start[:-1] @ base)[None]
        for _ in range(NEWTON_STEPS if len(added) else 0):
            mean = expit(fitted) if self.logistic else fitted
            curvature = mean * (1 - mean) if self.logistic else np.ones_like(mean)
            residual, bent = mean - self.y, curvature * added
            gradient = np.empty_like(weights)
            gradient[:, :-1] = residual @ base.T
            gradient[:, -1] = (residual * added).sum(axis=1)
            hessian[:, :-1, :-1] = self._base_curvature(base, curvature)
            hessian[:, -1, :-1] = hessian[:, :-1, -1] = bent @ base.T
            hessian[:, -1, -1] = np.einsum("ij,ij->i", bent, added)
            system = hessian + np.diag(penalty + 1e-12)
            step = np.linalg.solve(system, (gradient + penalty * weights)[:, :, None])[:, :, 0]
            weights -= step
            if not self.logistic or np.abs(step).max() < 1e-3:  # the error left is its square
                break
            fitted = weights[:, :-1] @ base + weights[:, -1:] * added
        return weights

    @staticmethod
    def _base_curvature(base: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        if len(curvature) == 1:
            return np.asarray((base * curvature) @ base.T)
        return np.stack([curvature @ (base * row).T for row in base], axis=1)
