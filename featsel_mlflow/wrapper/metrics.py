"""Scores, higher being better. The common ones take many sets of row weights at once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names

from featsel_mlflow.errors import InputError, unknown
from featsel_mlflow.measures.compiling import kernel
from featsel_mlflow.tables.target import Target
from featsel_mlflow.wrapper.models import Fitted

# (target, predictions, weights of shape rows × draws) → one score a draw, NaN where undefined
Weighted = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def _mean(losses: np.ndarray, weights: np.ndarray) -> np.ndarray:
    out = np.empty(weights.shape[1])
    _weighted_mean(losses.astype(float), weights, out)
    return out


def _auc(y: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """One class against the rest, averaged over the classes that are present."""
    labels = [1] if scores.shape[1] == 2 else range(scores.shape[1])
    each = np.empty((len(labels), weights.shape[1]))
    for out, label in zip(each, labels, strict=True):
        order = np.argsort(scores[:, label])
        _weighted_auc(scores[order, label], y[order] == label, order, weights, out)
    return defined_mean(each)


def _r2(y: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    centred = y - y.mean()
    spread = _mean(centred**2, weights) - _mean(centred, weights) ** 2
    return np.asarray(
        1 - _mean((y - predicted) ** 2, weights) / np.where(spread > 1e-9 * y.var(), spread, np.nan)
    )


def _of_truth(y: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return np.asarray(scores[np.arange(len(y)), y.astype(int)])


_FOR_CLASSES: dict[str, Weighted] = {
    "roc_auc": _auc,
    "roc_auc_ovr": _auc,
    "accuracy": lambda y, scores, weights: _mean(scores.argmax(axis=1) == y, weights),
    "neg_log_loss": lambda y, scores, weights: _mean(np.log(_of_truth(y, scores).clip(2.0**-52)), weights),
}
_FOR_NUMBERS: dict[str, Weighted] = {
    "r2": _r2,
    "neg_mean_squared_error": lambda y, predicted, weights: -_mean((y - predicted) ** 2, weights),
    "neg_root_mean_squared_error": lambda y, predicted, weights: (
        -np.sqrt(_mean((y - predicted) ** 2, weights))
    ),
    "neg_mean_absolute_error": lambda y, predicted, weights: -_mean(np.abs(y - predicted), weights),
}
_OF_ONE_CLASS = ("f1", "precision", "recall", "average_precision", "jaccard")


@dataclass(frozen=True, eq=False)
class Metric:
    name: str
    scorer: Any  # None where a weighted form stands in for scikit-learn's
    labels: np.ndarray | None
    note: str | None = None

    @property
    def weighted(self) -> Weighted | None:
        return None if self.scorer else (_FOR_NUMBERS | _FOR_CLASSES)[self.name]

    @property
    def unitless(self) -> bool:
        return self.name in ("roc_auc", "roc_auc_ovr", "r2")

    def score(self, model: Fitted, X: np.ndarray, y: np.ndarray) -> float:
        if self.weighted:
            return self.of_predictions(y, model.predict(X))
        if self.labels is None:
            return float(self.scorer(_Regressor(model), X, y))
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
    if metric == "roc_auc" and target.class_count > 2:
        metric = "roc_auc_ovr"
    if not isinstance(metric, str):
        return Metric(getattr(metric, "__name__", repr(metric)), metric, target.classes)
    if metric not in get_scorer_names():
        raise unknown("metric", metric, get_scorer_names())
    own, other = (_FOR_CLASSES, _FOR_NUMBERS) if target.classify else (_FOR_NUMBERS, _FOR_CLASSES)
    codes = np.arange(target.class_count) if target.classify else None
    note = None
    if metric in _OF_ONE_CLASS and target.classes is not None and target.class_count == 2:
        positive = _positive_class(target.classes, target.values)
        codes = np.array([1 - positive, positive])
        note = f"{metric} takes {str(target.classes[positive])!r} as the positive class."
    made = Metric(metric, None if metric in own else get_scorer(metric), codes, note)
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


def defined_mean(values: np.ndarray) -> np.ndarray:
    """The mean down the first axis, of the values that are not NaN."""
    count = (~np.isnan(values)).sum(axis=0)
    return np.asarray(np.nansum(values, axis=0) / np.where(count, count, np.nan))


@dataclass
class _Constant:
    guess: np.ndarray
    importances: np.ndarray | None = None

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.repeat(self.guess[None], len(X), axis=0)


class _Regressor(RegressorMixin, BaseEstimator):
    """A fitted model in the shape that scorers expect."""

    def __init__(self, model: Fitted):
        self.model = model

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.model.predict(X)


class _Classifier(ClassifierMixin, BaseEstimator):
    def __init__(self, model: Fitted, labels: np.ndarray):
        self.model, self.labels = model, labels
        self.classes_ = np.sort(labels)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(self.labels[self.model.predict(X).argmax(axis=1)])

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.model.predict(X)[:, np.argsort(self.labels)]


@kernel
def _weighted_mean(values: np.ndarray, weights: np.ndarray, out: np.ndarray) -> None:
    total, mass = np.zeros(len(out)), np.zeros(len(out))
    for row in range(len(values)):
        for draw in range(len(out)):
            total[draw] += values[row] * weights[row, draw]
            mass[draw] += weights[row, draw]
    for draw in range(len(out)):
        out[draw] = total[draw] / mass[draw]


@kernel
def _weighted_auc(
    ascending: np.ndarray, positive: np.ndarray, rows: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    draws = len(out)
    wins, below, positives = np.zeros(draws), np.zeros(draws), np.zeros(draws)
    tied = np.zeros((2, draws))  # the weight of negatives and of positives at one score
    for at in range(len(rows)):
        side, weight = tied[int(positive[at])], weights[rows[at]]
        for draw in range(draws):
            side[draw] += weight[draw]
        if at + 1 == len(rows) or ascending[at + 1] != ascending[at]:
            for draw in range(draws):
                wins[draw] += tied[1, draw] * (below[draw] + tied[0, draw] / 2)
                below[draw] += tied[0, draw]
                positives[draw] += tied[1, draw]
                tied[0, draw] = tied[1, draw] = 0
    for draw in range(draws):
        out[draw] = wins[draw] / (below[draw] * positives[draw])
