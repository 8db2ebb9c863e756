"""One model on one fold: the unit of work, run on a thread here or on a Dask worker."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from featsel_mlflow.errors import ModelError
from featsel_mlflow.tables.dataset import Dataset
from featsel_mlflow.tables.folds import Split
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

    def matrix(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.data.table.values[columns].take(rows, axis=1).T


@dataclass(frozen=True)
class Fit:
    model: Fitted
    score: float
    predictions: np.ndarray | None  # on the test rows, if the metric needs no more


def fit_and_score(problem: Problem, model: Model, split: Split, columns: np.ndarray) -> Fit:
    y, metric, levels = problem.target.values, problem.metric, problem.data.table.levels[columns]
    train, test = (problem.matrix(rows, columns) for rows in split)
    try:
        fitted = model.fit(train, levels, y[split.train])
        if not len(test):
            return Fit(fitted, np.nan, None)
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
