"""A small, coarse model that ranks columns, and gives a list its first score at a fraction of the cost."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from featsel_mlflow.measures import boosting
from featsel_mlflow.measures.binning import discretise
from featsel_mlflow.tables.folds import Split
from featsel_mlflow.tables.table import Table
from featsel_mlflow.tables.target import Target
from featsel_mlflow.wrapper.models.boosting import least_leaf_rows
from featsel_mlflow.wrapper.models.features import Features

BINS = 16
TREES = 40, 100  # the square root of the rows, within these bounds
_CORRELATED_ROWS = 2000


class ProxyFit(NamedTuple):
    credit: np.ndarray  # each feature's gain beyond luck
    loss: float  # the squared error on the training rows
    predictions: np.ndarray  # on the test rows

    @property
    def probabilities(self) -> np.ndarray:
        return self.predictions


class Proxy:
    """The table is binned once, without the target, and then serves any rows and columns."""

    def __init__(self, table: Table, target: Target, features: Features):
        self._features = features
        self._weights = target.relative_weights
        codes, self._bins = discretise(table.values, table.levels, BINS)
        self.codes, self._target = np.ascontiguousarray(codes.T), target
        numbers = np.where(np.isnan(table.values).any(axis=1), boosting.NUMBER_WITH_GAPS, boosting.NUMBER)
        self._kinds = np.where(table.levels > 0, boosting.CATEGORY, numbers)

    def fit(self, split: Split, features: np.ndarray) -> ProxyFit:
        """With several classes, one model for each against the rest."""
        y, classes, (train, test) = self._target.values, self._target.class_count, split
        columns = self._features.columns(features)
        table = self.codes.take(columns, axis=1), self._bins[columns], self._kinds[columns]
        centre, unit = (0.0, 1.0) if classes else (y[train].mean(), y[train].std() or 1.0)
        codes = [1] if classes == 2 else range(classes)
        truths = np.array([y == code for code in codes] if classes else [(y - centre) / unit], float)
        shape = int(np.clip(np.sqrt(len(train)), *TREES)), least_leaf_rows(len(y))
        fits = [boosting.boost(*table, truth, self._weights, train, classes > 0, *shape) for truth in truths]
        margins, credit = map(np.array, zip(*fits, strict=True))
        fitted = expit(margins) if classes else margins
        loss, tested = float(((truths - fitted) ** 2 * self._weights)[:, train].mean()), fitted[:, test]
        if classes == 2:
            tested = np.vstack([1 - tested, tested])
        predictions = (tested / tested.sum(axis=0)).T if classes else tested[0] * unit + centre
        return ProxyFit(self._features.summed(features, credit.sum(axis=0)), loss, predictions)

    def overlap(self, rows: np.ndarray, features: np.ndarray) -> np.ndarray:
        """The squared correlation of the columns' bins, and 0 for a category or a block."""
        columns = self._features.first[features]
        codes = self.codes[np.ix_(rows[:_CORRELATED_ROWS], columns)].astype(float)
        codes = (codes - codes.mean(axis=0)) * (
            (self._kinds[columns] != boosting.CATEGORY) & (self._features.sizes[features] == 1)
        )
        codes /= np.linalg.norm(codes, axis=0).clip(1e-9)
        return np.asarray((codes.T @ codes) ** 2)
