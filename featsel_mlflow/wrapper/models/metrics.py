"""Scores, higher being better."""

import warnings
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from sklearn.metrics import get_scorer, get_scorer_names

from featsel_mlflow.errors import InputError, ModelError, unknown
from featsel_mlflow.tables.folds import Split
from featsel_mlflow.tables.target import Target
from featsel_mlflow.wrapper.models.anatomy import takes_weights
from featsel_mlflow.wrapper.models.boosting import OBJECTIVES
from featsel_mlflow.wrapper.models.protocol import Fitted, users_code
from featsel_mlflow.wrapper.models.scoring import Classifier, Predicted, Regressor
from featsel_mlflow.wrapper.models.weighted import FOR_CLASSES, FOR_NUMBERS, Weighted, with_weights

_SHORT_NAMES = {
    "auc": "roc_auc",
    **{name: f"neg_mean_{name}_deviance" for name in ("poisson", "gamma", "tweedie")},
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

    @property
    def needs(self) -> Literal["values", "labels", "scores", "probabilities"]:
        """What it asks of a model."""
        if self.labels is None:
            return "values"
        if not self.named:
            return "labels" if getattr(self.scorer, "_response_method", None) == "predict" else "scores"
        if "log_loss" in self.name or "brier" in self.name:
            return "probabilities"
        return "scores" if self.name.startswith(("roc_auc", "average_precision", "top_k")) else "labels"

    def score(self, model: Fitted, X: np.ndarray, y: Target) -> float:
        return self.of_predictions(y, model.predict(X)) if self.named else self._call(model, X, y)

    def of_versions(self, model: Fitted, versions: np.ndarray, y: Target) -> list[float]:
        """From rows × versions × columns. Trees predict twice as fast when like rows follow each other."""
        rows, count, width = versions.shape
        if not self.named:
            return [self.score(model, versions[:, at], y) for at in range(count)]
        predictions = model.predict(versions.reshape(rows * count, width))
        return [self.of_predictions(y, predictions[at::count]) for at in range(count)]

    def of_predictions(self, y: Target, predictions: np.ndarray) -> float:
        if self.weighted:
            return float(self.of_draws(y, predictions, np.ones((len(predictions), 1), np.uint8))[0])
        return self._call(Predicted(self._floored(predictions)), np.zeros((len(predictions), 1)), y)

    def of_draws(self, y: Target, predictions: np.ndarray, draws: np.ndarray) -> np.ndarray:
        """One score for each column of `draws`, which says how often each row counts. NaN if undefined."""
        if self.weighted:
            return self.weighted(y.values, self._floored(predictions), with_weights(draws, y.weights))
        scores, kinds = np.full(draws.shape[1], np.nan), min(len(np.unique(y.values)), max(2, y.class_count))
        for draw, times in enumerate(draws.T):
            rows = np.repeat(np.arange(len(times)), times)
            if len(np.unique(y.values[rows])) >= kinds:
                scores[draw] = self.of_predictions(y.take(rows), predictions[rows])
        return scores

    def _floored(self, predictions: np.ndarray) -> np.ndarray:
        return predictions if self.floor is None else np.where(predictions > 0, predictions, self.floor)

    def _call(self, model: Fitted, X: np.ndarray, y: Target) -> float:
        labels, weights = self.labels, {} if y.weights is None else {"sample_weight": y.weights}
        shaped = Regressor(model) if labels is None else Classifier(model, labels)
        truth = y.values if labels is None else labels[y.values.astype(int)]
        with users_code():
            return float(self.scorer(shaped, X, truth, **weights))

    def can_score(self, y: Target) -> bool:
        """Whether it is defined on these rows. A ranking, as in AUC, needs two classes."""
        if len(np.unique(y.values)) >= max(2, y.class_count):
            return True
        try:
            with warnings.catch_warnings(action="ignore"):
                score = self.of_predictions(y, y.truth)
        except ModelError:
            return False
        return bool(
            np.isclose(score, 1) if self.at_most_one and self.needs != "labels" else np.isfinite(score)
        )

    def check(self, target: Target, where: str) -> None:
        try:
            chance = self.chance(target, [Split(*[np.arange(len(target.values))] * 2)])
        except ModelError as error:
            raise InputError(f"The metric {self.name} does not suit {where}: {error}") from error
        if self.name in OBJECTIVES and not np.isfinite(chance):
            least = "above zero" if "gamma" in self.name else "zero or more"
            raise InputError(f"The metric {self.name} does not suit {where}: every target must be {least}.")

    def chance(self, target: Target, splits: list[Split]) -> float:
        """The score of a model that looks at no column, on the test rows of these splits together."""
        guesses = np.array([target.take(train).mean for train, _ in splits])
        own = np.repeat(guesses, [len(test) for _, test in splits], axis=0)
        y = target.take(np.concatenate([test for _, test in splits]))
        # Pooled, the folds' own guesses may rank the rows well or badly, though they use no column.
        return max(
            self.of_predictions(y, each) for each in (own, np.broadcast_to(guesses.mean(axis=0), own.shape))
        )


def is_deviance(metric: Any) -> bool:
    return isinstance(metric, str) and _SHORT_NAMES.get(metric.lower(), metric.lower()).endswith("_deviance")


def make_metric(metric: Any, target: Target) -> Metric:
    """From a scorer's name or a scorer, tried once so that a misfit fails before the search."""
    if not isinstance(metric, str | None):
        if target.weights is not None and not takes_weights(getattr(metric, "_score_func", metric)):
            raise InputError("The metric takes no sample_weight, which weight and exposure need.")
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
        floor = float(target.mean) / 100
    elif "_log_error" in name:
        floor = 0.0
    made = Metric(name, None if name in FOR_CLASSES | FOR_NUMBERS else get_scorer(name), labels, note, floor)
    made.check(target, f"this {target.task}")
    return made


def _scorer_name(given: str | None, target: Target) -> str:
    name = (given or ("roc_auc" if target.classify else "r2")).lower()
    name = _SHORT_NAMES.get(name, name)
    known = [*get_scorer_names(), *OBJECTIVES]
    if f"neg_{name}" in known:
        return f"neg_{name}"
    if name not in known:
        raise unknown("metric", given, [*known, *_SHORT_NAMES])
    return "roc_auc_ovr" if name == "roc_auc" and target.class_count > 2 else name


def _positive_class(classes: np.ndarray, y: np.ndarray) -> int:
    """The larger number, or yes or true. Of other labels, the rarer one."""
    last = classes[1]
    return int(not isinstance(last, str) or last.casefold() in ("yes", "y", "true", "t") or y.mean() <= 0.5)
