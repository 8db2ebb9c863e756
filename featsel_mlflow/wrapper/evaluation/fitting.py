"""One model on one fold: the unit of work, run on a thread here or on a Dask worker."""

from dataclasses import dataclass

import numpy as np

from featsel_mlflow.tables.dataset import Dataset
from featsel_mlflow.tables.folds import Split
from featsel_mlflow.tables.target import Target
from featsel_mlflow.wrapper.evaluation.metrics import Metric
from featsel_mlflow.wrapper.evaluation.models import Fitted, Model


@dataclass(frozen=True, eq=False)
class Problem:
    """All that a worker needs, sent to it once."""

    data: Dataset
    metric: Metric

    @property
    def target(self) -> Target:
        assert self.data.target is not None
        return self.data.target

    def matrix(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.data.table.values[columns].take(rows, axis=1).T


@dataclass(frozen=True)
class Fit:
    model: Fitted
    score: float
    predictions: np.ndarray | None  # on the test rows, if the metric can resample them


def fit_and_score(problem: Problem, model: Model, split: Split, columns: np.ndarray) -> Fit:
    y, metric = problem.target.values, problem.metric
    fitted = model.fit(
        problem.matrix(split.train, columns), problem.data.table.levels[columns], y[split.train]
    )
    if not len(split.test):
        return Fit(fitted, np.nan, None)
    X = problem.matrix(split.test, columns)
    predictions = fitted.predict(X) if metric.weighted else None
    score = (
        metric.score(fitted, X, y[split.test])
        if predictions is None
        else metric.of_predictions(y[split.test], predictions)
    )
    if not np.isfinite(score):
        raise ValueError(f"the metric {metric.name} came out as {score}")
    return Fit(fitted, score, predictions)
