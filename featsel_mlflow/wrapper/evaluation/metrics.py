"""Scores, higher being better."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names

from featsel_mlflow.errors import InputError, unknown
from featsel_mlflow.tables.target import Target
from featsel_mlflow.wrapper.evaluation.boosting import OBJECTIVES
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

    def check(self, target: Target, where: str) -> None:
        try:
            self.chance(target, *[np.arange(len(target.values))] * 2)
        except (ValueError, AttributeError) as error:
            raise InputError(f"The metric {self.name} does not suit {where}: {error}") from error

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
    if not isinstance(metric, str | None):
        return Metric(getattr(metric, "__name__", repr(metric)), metric, target.classes)
    name = _scorer_name(metric, target)
    for_numbers = name in ("r2", "explained_variance") or "_error" in name or "_deviance" in name
    if for_numbers == target.classify:
        raise InputError(f"The metric {name} does not suit this {target.task}. Choose another, or set task.")
    labels, note, floor = target.codes, None, None
    if name in _OF_ONE_CLASS and target.classes is not None and target.class_count == 2:
        positive = _positive_class(target.classes, target.values)
        labels = np.array([1 - positive, positive])
        note = f"{name} takes {str(target.classes[positive])!r} as the positive class."
    if name in OBJECTIVES:
        floor = target.values.mean() / 100
    elif "_log_error" in name:
        floor = 0.0
    made = Metric(name, None if name in FOR_CLASSES | FOR_NUMBERS else get_scorer(name), labels, note, floor)
    made.check(target, f"this {target.task}")
    return made


def _scorer_name(given: str | None, target: Target) -> str:
    name = (given or ("roc_auc" if target.classify else "r2")).lower()
    name = _SHORT_NAMES.get(name, name)
    if f"neg_{name}" in get_scorer_names():
        return f"neg_{name}"
    if name not in get_scorer_names():
        raise unknown("metric", given, get_scorer_names())
    return "roc_auc_ovr" if name == "roc_auc" and target.class_count > 2 else name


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
