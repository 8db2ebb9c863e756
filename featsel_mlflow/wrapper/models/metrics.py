"""Scores, higher being better."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names

from featsel_mlflow.errors import InputError, unknown
from featsel_mlflow.tables.folds import Split
from featsel_mlflow.tables.target import Target
from featsel_mlflow.wrapper.models import Fitted
from featsel_mlflow.wrapper.models.boosting import OBJECTIVES
from featsel_mlflow.wrapper.models.weighted import FOR_CLASSES, FOR_NUMBERS, Weighted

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
    named: bool = True  # one of scikit-learn's, which needs only the predictions

    @property
    def weighted(self) -> Weighted | None:
        return None if self.scorer else (FOR_NUMBERS | FOR_CLASSES)[self.name]

    def unit(self, chance: float, reached: float) -> float:
        """The way from chance to a perfect score, or to `reached` if no score is known to be perfect."""
        if self.name in ("roc_auc", "roc_auc_ovr", "r2"):
            return 1.0
        return max(abs((reached if self.perfect is None else self.perfect) - chance), 0.1 * abs(chance))

    @property
    def perfect(self) -> float | None:
        return 1 if self.at_most_one else 0 if self.named and self.name.startswith("neg_") else None

    @property
    def at_most_one(self) -> bool:
        unbounded = self.name.startswith("neg_") or self.name in (
            "positive_likelihood_ratio",
            "mutual_info_score",
        )
        return self.named and not unbounded

    def score(self, model: Fitted, X: np.ndarray, y: np.ndarray) -> float:
        if self.weighted:
            return self.of_predictions(y, model.predict(X))
        if self.labels is None:
            return float(self.scorer(_Regressor(model, self.floor), X, y))
        return float(self.scorer(_Classifier(model, self.labels), X, self.labels[y.astype(int)]))

    def of_versions(self, model: Fitted, versions: np.ndarray, y: np.ndarray) -> list[float]:
        """From rows × versions × columns. Trees predict twice as fast when like rows follow each other."""
        rows, count, width = versions.shape
        if not self.named:
            return [self.score(model, versions[:, at], y) for at in range(count)]
        predictions = model.predict(versions.reshape(rows * count, width))
        return [self.of_predictions(y, predictions[at::count]) for at in range(count)]

    def of_predictions(self, y: np.ndarray, predictions: np.ndarray) -> float:
        if not self.weighted:
            return self.score(_Predicted(predictions), np.zeros((len(y), 1)), y)
        return float(self.weighted(y, predictions, np.ones((len(y), 1), np.uint8))[0])

    def under_weights(self, y: np.ndarray, predictions: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """One score for each column of whole-number weights, NaN where it is undefined."""
        if self.weighted:
            return self.weighted(y, predictions, weights)
        scores = np.full(weights.shape[1], np.nan)
        for draw, times in enumerate(weights.T):
            rows = np.repeat(np.arange(len(y)), times)
            if len(np.unique(y[rows])) >= min(
                len(np.unique(y)), 2 if self.labels is None else len(self.labels)
            ):
                scores[draw] = self.of_predictions(y[rows], predictions[rows])
        return scores

    def can_score(self, target: Target, rows: np.ndarray) -> bool:
        """Whether perfect predictions get a perfect score on these rows. AUC, for one, needs two classes."""
        y = target.values[rows]
        if len(np.unique(y)) >= max(2, target.class_count):
            return True
        try:
            with warnings.catch_warnings(action="ignore"):
                score = self.of_predictions(y, target.truth[rows])
        except (ValueError, IndexError):
            return False
        return bool(np.isclose(score, 1) if self.at_most_one else np.isfinite(score))

    def check(self, target: Target, where: str) -> None:
        try:
            self.chance(target, [Split(*[np.arange(len(target.values))] * 2)])
        except (ValueError, AttributeError) as error:
            raise InputError(f"The metric {self.name} does not suit {where}: {error}") from error

    def chance(self, target: Target, splits: list[Split]) -> float:
        """The score of a model that looks at no column, on the test rows of these splits together."""
        y, truth = target.values, target.truth
        guess = np.mean([truth[train].mean(axis=0) for train, _ in splits], axis=0)
        tested = np.concatenate([test for _, test in splits])
        return self.of_predictions(y[tested], np.repeat(np.asarray(guess)[None], len(tested), axis=0))


def make_metric(metric: Any, target: Target) -> Metric:
    """From a scorer's name or a scorer, tried once so that a misfit fails before the search."""
    if not isinstance(metric, str | None):
        return Metric(getattr(metric, "__name__", repr(metric)), metric, target.classes, named=False)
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
class _Predicted:
    predictions: np.ndarray
    importances: np.ndarray | None = None
    linear: bool = False

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.predictions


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
