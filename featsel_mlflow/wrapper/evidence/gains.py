"""What each column would add to a list, judged without a fit by what the list's model gets wrong."""

from typing import Any

import numpy as np
from scipy.special import chdtrc

from featsel_mlflow.wrapper.fold import Fold
from featsel_mlflow.wrapper.models.weighted import are_probabilities

CHANCE = 0.05  # that any column is credited with luck
_CELLS_AT_ONCE = 2_000_000


def gains(folds: list[Fold], lists: list[np.ndarray]) -> np.ndarray:
    """For each feature, the share of the target's variance that it explains of the held-out errors, or 0."""
    problem = folds[0].problem
    fits = [fold.fit(columns) for fold, columns in zip(folds, lists, strict=True)]
    usable = fits[0].probabilities is not None and (
        not problem.target.classify or are_probabilities(fits[0].probabilities)
    )
    predictions: list[Any] = [
        fit.probabilities if usable else fold.fit_proxy(columns).predictions
        for fit, fold, columns in zip(fits, folds, lists, strict=True)
    ]
    rows = np.concatenate([fold.split.test for fold in folds])
    y = problem.target.take(rows)
    weights = y.relative_weights
    errors = (y.truth - np.concatenate(predictions)).reshape(len(rows), -1)[:, y.class_count == 2 :]
    errors = errors - np.average(errors, axis=0, weights=weights)
    variance = np.average(
        (y.truth - y.mean).reshape(len(rows), -1)[:, y.class_count == 2 :] ** 2, axis=0, weights=weights
    ).sum()
    codes, noise = problem.proxy.codes, ((errors * weights[:, None]) ** 2).mean(axis=0).sum()
    parts = np.array_split(np.arange(codes.shape[1]), codes.shape[1] * len(rows) // _CELLS_AT_ONCE + 1)
    explained, freedom = np.hstack(
        [_explained(codes[:, part][rows], errors, weights) for part in parts if len(part)]
    ).reshape(2, 2, -1)
    classes = errors.shape[1]
    real = chdtrc(freedom * classes, explained * classes / max(noise, 1e-300)) < CHANCE / 2 / codes.shape[1]
    shares = np.where(real, explained - freedom * noise, 0).max(axis=0) / (variance * len(rows))
    best = np.zeros(len(problem.features.names))
    np.maximum.at(best, problem.features.owners(np.arange(len(best))), shares)
    return best


def _explained(codes: np.ndarray, errors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Sums of squares and their degrees of freedom: by a line through each column's bins, and by the bins."""
    width, bins = codes.shape[1], int(codes.max()) + 1
    cells = (codes + bins * np.arange(width)).ravel()
    mass, *sums = (
        np.bincount(cells, np.repeat(each, width), bins * width).reshape(width, bins)
        for each in (weights, *(errors.T * weights))
    )
    centred = np.arange(bins) - (mass @ np.arange(bins) / mass.sum(axis=1))[:, None]
    line = sum((each * centred).sum(axis=1) ** 2 for each in sums) / (mass * centred**2).sum(axis=1).clip(
        1e-12
    )
    free = sum((each**2 / mass.clip(1e-12)).sum(axis=1) for each in sums)
    return np.array([line, free, np.ones(width), ((mass > 0).sum(axis=1) - 1).clip(1)])
