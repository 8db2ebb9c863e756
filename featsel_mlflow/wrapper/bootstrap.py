"""Bootstrap draws of the out-of-fold predictions. They cost no model fit."""

import numpy as np

from featsel_mlflow.tables.folds import Folds
from featsel_mlflow.wrapper.models.weighted import defined_mean

DRAWS = 200
# A score is a row of numbers: as measured, on the rows of each draw, and on those that each draw missed.
MEASURED, DRAWN, LEFT_OUT = 0, slice(1, 1 + DRAWS), slice(1 + DRAWS, None)


def row_weights(folds: Folds, seed: int) -> list[np.ndarray]:
    """For each fold, how often each test row counts. Records, groups or stretches of time are drawn whole."""
    times = _times_drawn(int(folds.units.max()) + 1, seed)
    return [times[folds.units[split.test]] for split in folds.splits]


def fold_weights(folds: Folds, seed: int) -> list[np.ndarray]:
    """What to multiply each fold's score by, for a metric that would take too long to recompute."""
    times = _times_drawn(len(folds.splits), seed)
    weights = np.where(times > 0, times, np.nan)
    return list(weights / defined_mean(weights))


def standard_error(score: np.ndarray) -> float:
    """Of a score, or of the difference between two."""
    drawn = score[DRAWN][~np.isnan(score[DRAWN])]
    return float(drawn.std()) if len(drawn) else np.inf


def _times_drawn(units: int, seed: int) -> np.ndarray:
    rng, times = np.random.default_rng(seed), np.ones((units, 1 + 2 * DRAWS), np.uint8)
    for draw in times.T[DRAWN]:
        draw[:] = np.bincount(rng.integers(0, units, units), minlength=units)
    times[:, LEFT_OUT] = times[:, DRAWN] == 0
    return times
