"""One model on one fold: the unit of work, run on a thread here or on a Dask worker."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from featsel_mlflow.errors import InputError, ModelError
from featsel_mlflow.tables.dataset import Dataset
from featsel_mlflow.tables.folds import Folds, Split, make_folds
from featsel_mlflow.tables.target import Target
from featsel_mlflow.wrapper.models import Fitted, Model
from featsel_mlflow.wrapper.models.metrics import Metric
from featsel_mlflow.wrapper.models.proxy import Proxy


@dataclass(frozen=True, eq=False)
class Problem:
    """All that a worker needs, sent to it once."""

    data: Dataset
    metric: Metric
    model: Model

    @cached_property
    def proxy(self) -> Proxy:
        return Proxy(self.data.table, self.target)

    @property
    def target(self) -> Target:
        assert self.data.target is not None
        return self.data.target

    def folds(self, given: Any, seed: int) -> Folds:
        """They are pooled if the metric cannot score one of them alone."""
        folds = make_folds(self.data, given, seed)
        tests = [split.test for split in folds.splits]
        if not self.metric.can_score(self.target, np.concatenate(tests)):
            raise InputError(
                f"The test rows of the folds lack the classes or the variety that {self.metric.name} needs. "
                "Choose another metric, or check folds, group and time."
            )
        return folds._replace(pooled=not all(self.metric.can_score(self.target, rows) for rows in tests))

    def chance(self, folds: Folds) -> float:
        """The score of using no column."""
        pools = [folds.splits] if folds.pooled else [[split] for split in folds.splits]
        return float(np.mean([self.metric.chance(self.target, splits) for splits in pools]))

    def matrix(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.data.table.values[columns].take(rows, axis=1).T


@dataclass(frozen=True)
class Fit:
    model: Fitted
    score: float
    predictions: np.ndarray | None  # on the test rows, if the metric needs no more


def fit_and_score(problem: Problem, model: Model, split: Split, columns: np.ndarray, pooled: bool) -> Fit:
    """A fold that is `pooled` with the others has predictions, but no score of its own."""
    y, metric, levels = problem.target.values, problem.metric, problem.data.table.levels[columns]
    train, test = (problem.matrix(rows, columns) for rows in split)
    try:
        fitted = model.fit(train, levels, y[split.train])
        if pooled or not len(test):
            return Fit(fitted, np.nan, fitted.predict(test) if pooled else None)
        predictions = fitted.predict(test) if metric.named else None
        if predictions is None:
            score = metric.score(fitted, test, y[split.test])
        else:
            score = metric.of_predictions(y[split.test], predictions)
    except Exception as error:  # the user's model or scorer may raise anything
        raise ModelError(f"{type(error).__name__}: {error}") from error
    if not np.isfinite(score):
        raise ModelError(f"the metric {metric.name} came out as {score}")
    return Fit(fitted, score, predictions)
