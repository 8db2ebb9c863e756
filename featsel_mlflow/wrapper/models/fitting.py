"""One model on one fold: the unit of work, run on a thread here or on a Dask worker."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from featsel_mlflow.errors import InputError, ModelError
from featsel_mlflow.tables.dataset import Dataset
from featsel_mlflow.tables.folds import Folds, Split, make_folds
from featsel_mlflow.tables.target import Target
from featsel_mlflow.wrapper.models.estimators import FittedEstimator
from featsel_mlflow.wrapper.models.features import Features
from featsel_mlflow.wrapper.models.metrics import Metric
from featsel_mlflow.wrapper.models.protocol import Columns, Fitted, Model
from featsel_mlflow.wrapper.models.proxy import Proxy

LARGE = 500_000  # cells, times the classes if there are more than two: one fit then takes about half a second


@dataclass(frozen=True, eq=False)
class Problem:
    """All that a worker needs, sent to it once."""

    data: Dataset
    metric: Metric
    model: Model

    @cached_property
    def proxy(self) -> Proxy:
        return Proxy(self.data.table, self.target, self.features)

    @cached_property
    def features(self) -> Features:
        return Features(self.data)

    @property
    def target(self) -> Target:
        assert self.data.target is not None
        return self.data.target

    @property
    def is_large(self) -> bool:
        table, classes = self.data.table, self.target.class_count
        return table.rows * table.width * (classes if classes > 2 else 1) >= LARGE

    def folds(self, given: Any, seed: int) -> Folds:
        """They are pooled if the metric cannot score one of them alone."""
        folds = make_folds(self.data, given, seed)
        tests = [split.test for split in folds.splits]
        if not self.metric.can_score(self.target.take(np.concatenate(tests))):
            raise InputError(
                f"The test rows of the folds lack the classes or the variety that {self.metric.name} needs. "
                "Choose another metric, or check folds, group and time."
            )
        return folds._replace(pooled=not all(self.metric.can_score(self.target.take(rows)) for rows in tests))

    def chance(self, folds: Folds) -> float:
        """The score of using no column."""
        pools = [folds.splits] if folds.pooled else [[split] for split in folds.splits]
        return float(np.mean([self.metric.chance(self.target, splits) for splits in pools]))

    def matrix(self, rows: np.ndarray, features: np.ndarray) -> np.ndarray:
        return self.data.table.values[self.features.columns(features)].take(rows, axis=1).T

    def columns(self, features: np.ndarray) -> Columns:
        return Columns.of(self.data.table, self.features.columns(features))


class Fit(NamedTuple):
    """What is remembered of a model after it is let go."""

    score: float
    predictions: np.ndarray | None  # on the test rows, if the metric needs no more
    probabilities: np.ndarray | None  # the same, unless those are the model's own labels
    importances: np.ndarray | None  # the model's own, for each feature
    linear: bool


def fit_and_score(
    problem: Problem, model: Model, split: Split, features: np.ndarray, pooled: bool
) -> tuple[Fitted, Fit]:
    """A fold that is `pooled` with the others has predictions, but no score of its own."""
    metric, (train, test) = problem.metric, (problem.matrix(rows, features) for rows in split)
    fitted = model.fit(train, problem.columns(features), problem.target.take(split.train))
    score, predictions = np.nan, fitted.predict(test) if len(test) and (pooled or metric.named) else None
    if len(test) and not pooled:
        y = problem.target.take(split.test)
        score = (
            metric.score(fitted, test, y) if predictions is None else metric.of_predictions(y, predictions)
        )
        if not np.isfinite(score):
            raise ModelError(f"the metric {metric.name} came out as {score}")
    own = None if fitted.importances is None else problem.features.summed(features, fitted.importances)
    probabilities = predictions
    if predictions is not None and isinstance(fitted, FittedEstimator) and fitted.by_labels:
        probabilities = fitted.probabilities(test)
    return fitted, Fit(score, predictions, probabilities, own, fitted.linear)
