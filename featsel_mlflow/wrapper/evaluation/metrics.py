"""Scores, higher being better."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names

from featsel_mlflow.errors import InputError, unknown
from featsel_mlflow.tables.target import Target
from featsel_mlflow.wrapper.evaluation.models import Fitted
from featsel_mlflow.wrapper.evaluation.weighted import FOR_CLASSES, FOR_NUMBERS, Weighted

_SHORT_NAMES = {
    "auc": "roc_auc",
    "logloss": "neg_log_loss",
    "mae": "neg_mean_absolute_error",
    "mse": "neg_mean_squared_error",
    "rmse": "neg_root_mean_squared_error",
    "rmsle": "neg_root_mean_squared_log_error",
}
_DEVIANCES = ("neg_mean_poisson_deviance", "neg_mean_gamma_deviance")
_OF_ONE_CLASS = ("f1", "precision", "recall", "average_precision", "jaccard")


@dataclass(frozen=True, eq=False)
class Metric:
    name: str
    scorer: Any  # None where a weighted form stands in for scikit-learn's
    labels: np.ndarray | None
    note: str | None = None
    floor: float | None = None  # stands in for predictions of zero or less, if the metric refuses them

    @property
    def weighted(self) -> Weighted | None:
        return None if self.scorer else (FOR_NUMBERS | FOR_CLASSES)[self.name]

    @property
    def unitless(self) -> bool:
        return self.name in ("roc_auc", "roc_auc_ovr", "r2")

    @property
    def at_most_one(self) -> bool:
        unbounded = self.name.startswith("neg_") or self.name in (
            "positive_likelihood_ratio",
            "mutual_info_score",
        )
        return self.name in get_scorer_names() and not unbounded

    def score(self, model: Fitted, X: np.ndarray, y: np.ndarray) -> float:
        if self.weighted:
            return self.of_predictions(y, model.predict(X))
        if self.labels is None:
            return float(self.scorer(_Regressor(model, self.floor), X, y))
        return float(self.scorer(_Classifier(model, self.labels), X, self.labels[y.astype(int)]))

    def of_predictions(self, y: np.ndarray, predictions: np.ndarray) -> float:
        assert self.weighted
        return float(self.weighted(y, predictions, np.ones((len(y), 1), np.uint8))[0])

    def chance(self, target: Target, train: np.ndarray, test: np.ndarray) -> float:
        """The score of a model that looks at no column."""
        y = target.values
        guess = (
            np.bincount(y[train].astype(int), minlength=target.class_count) / len(train)
            if target.classify
            else y[train].mean()
        )
        return self.score(_Constant(np.asarray(guess)), np.zeros((len(test), 1)), y[test])


def make_metric(metric: Any, target: Target) -> Metric:
    """From a scorer's name or a scorer, tried once so that a misfit fails before the search."""
    if metric is None:
        metric = "roc_auc" if target.classify else "r2"
    if isinstance(metric, str):
        metric = _SHORT_NAMES.get(metric.lower(), metric.lower())
        metric = f"neg_{metric}" if f"neg_{metric}" in get_scorer_names() else metric
    if metric == "roc_auc" and target.class_count > 2:
        metric = "roc_auc_ovr"
    if not isinstance(metric, str):
        return Metric(getattr(metric, "__name__", repr(metric)), metric, target.classes)
    if metric not in get_scorer_names():
        raise unknown("metric", metric, get_scorer_names())
    own, other = (FOR_CLASSES, FOR_NUMBERS) if target.classify else (FOR_NUMBERS, FOR_CLASSES)
    codes = np.arange(target.class_count) if target.classify else None
    note = None
    if metric in _OF_ONE_CLASS and target.classes is not None and target.class_count == 2:
        positive = _positive_class(target.classes, target.values)
        codes = np.array([1 - positive, positive])
        note = f"{metric} takes {str(target.classes[positive])!r} as the positive class."
    floor = target.values.mean() / 100 if metric in _DEVIANCES else 0.0 if "log_error" in metric else None
    made = Metric(metric, None if metric in own else get_scorer(metric), codes, note, floor)
    try:
        if metric in other:
            raise ValueError("it is meant for the other task")
        made.chance(target, *[np.arange(len(target.values))] * 2)
    except (ValueError, AttributeError) as error:
        raise InputError(f"The metric {metric} does not suit this {target.task}: {error}") from error
    return made


def _positive_class(classes: np.ndarray, y: np.ndarray) -> int:
    """The larger number, or yes or true. Of other labels, the rarer one."""
    last = classes[1]
    return int(not isinstance(last, str) or last.casefold() in ("yes", "y", "true", "t") or y.mean() <= 0.5)


@dataclass
class _Constant:
    guess: np.ndarray
    importances: np.ndarray | None = None

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.repeat(self.guess[None], len(X), axis=0)


class _Regressor(RegressorMixin, BaseEstimator):
    """A fitted model in the shape that scorers expect."""

    def __init__(self, model: Fitted, floor: float | None):
        self.model, self.floor = model, floor

    def predict(self, X: np.ndarray) -> np.ndarray:
        predicted = self.model.predict(X)
        return predicted if self.floor is None else np.where(predicted > 0, predicted, self.floor)


class _Classifier(ClassifierMixin, BaseEstimator):
    def __init__(self, model: Fitted, labels: np.ndarray):
        self.model, self.labels = model, labels
        self.classes_ = np.sort(labels)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(self.labels[self.model.predict(X).argmax(axis=1)])

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.model.predict(X)[:, np.argsort(self.labels)]
