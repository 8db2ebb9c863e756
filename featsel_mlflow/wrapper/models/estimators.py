"""Any scikit-learn estimator as a model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import sklearn
from sklearn.base import OneToOneFeatureMixin

from featsel_mlflow.tables.target import Target
from featsel_mlflow.wrapper.models import anatomy
from featsel_mlflow.wrapper.models.encoding import Encoder
from featsel_mlflow.wrapper.models.framing import Framing
from featsel_mlflow.wrapper.models.narrowing import Narrowing
from featsel_mlflow.wrapper.models.protocol import Columns, users_code


@dataclass(frozen=True, eq=False)
class Estimator:
    """A clone of `template` is fitted on `labels`, one for each class, or else on 0, 1, 2 and so on."""

    template: Any
    narrowing: Narrowing
    config: dict[str, Any]  # scikit-learn's
    labels: np.ndarray | None = None
    framing: Framing | None = None  # without one, it gets numbers
    standardise: bool = False
    by_labels: bool = False  # the metric scores what its own `predict` says
    in_users_order: bool = False  # of the columns, as `cross_val_score` would give them
    unit_weights: bool = False  # our own penalties assume weights of about 1

    @property
    def weight_argument(self) -> str | None:
        return anatomy.weight_argument(self.template, self.config["enable_metadata_routing"])

    def fit(self, X: np.ndarray, columns: Columns, y: Target) -> "FittedEstimator":
        order = np.argsort(columns.positions) if self.in_users_order else np.arange(X.shape[1])
        estimator, framing, names = anatomy.unfitted(self.template), self.framing, columns.names[order]
        if framing:
            prepare: Callable[[np.ndarray], Any] = _InOrder(order, framing.of(names))
            owners, seen = order, list(names)
        else:
            encode = Encoder(
                X[:, order], columns.levels[order], not anatomy.takes_gaps(estimator), self.standardise
            )
            prepare, owners = _InOrder(order, encode), order[encode.owners]
            seen = [*names[encode.numeric], *[None] * (len(owners) - len(encode.numeric))]
        self.narrowing.narrow(estimator, seen, framed=bool(framing))
        present, codes = np.unique(y.values, return_inverse=True) if y.classify else (None, y.values)
        given = codes if self.labels is None else self.labels[y.values.astype(int)]
        weights = y.weights if y.weights is None or not self.unit_weights else y.weights / y.weights.mean()
        table = prepare(X)
        with users_code(), sklearn.config_context(**self.config):
            estimator.fit(table, given, **({} if weights is None else {str(self.weight_argument): weights}))
        own, linear = _own_importances(estimator, table)
        importances = None if own is None else np.bincount(owners, own, X.shape[1])
        labels = self.labels
        if labels is None and present is not None:  # a fold may lack a rare class
            labels = np.full(y.class_count, -1)
            labels[present.astype(int)] = np.arange(len(present))
        return FittedEstimator(estimator, prepare, labels, self.by_labels, self.config, importances, linear)


class Linear(Estimator):
    """Ridge or logistic regression with a unit penalty, which forward search can solve in bulk."""


class _InOrder:
    def __init__(self, order: np.ndarray, prepare: Callable[[np.ndarray], Any]):
        self._order, self._prepare = order, prepare

    def __call__(self, X: np.ndarray) -> Any:
        return self._prepare(X[:, self._order])


@dataclass
class FittedEstimator:
    estimator: Any
    prepare: Callable[[np.ndarray], Any]
    labels: np.ndarray | None  # what the estimator calls each class
    by_labels: bool
    config: dict[str, Any]
    importances: np.ndarray | None
    linear: bool

    def predict(self, X: np.ndarray) -> np.ndarray:
        methods = [name for name in ("predict_proba", "decision_function") if hasattr(self.estimator, name)]
        return self.respond(
            "predict" if self.by_labels or self.labels is None or not methods else methods[0], X
        )

    def probabilities(self, X: np.ndarray) -> np.ndarray | None:
        return self.respond("predict_proba", X) if hasattr(self.estimator, "predict_proba") else None

    def respond(self, method: str, X: np.ndarray) -> np.ndarray:
        """For classes, a column for each: a label is then a certain prediction."""
        table = self.prepare(X)
        with users_code(), sklearn.config_context(**self.config):
            answer = np.asarray(getattr(self.estimator, method)(table))
        if self.labels is None:
            return np.ravel(answer).astype(float)
        if method == "predict":
            return np.asarray(answer.reshape(-1, 1) == self.labels, float)
        out = np.full((len(X), len(self.labels)), 0.0 if method == "predict_proba" else -1e30)
        places = [self.labels.tolist().index(label) for label in self.estimator.classes_]
        out[:, places] = np.column_stack([-answer, answer]) if answer.ndim == 1 else answer
        return out


def _own_importances(estimator: Any, X: Any) -> tuple[np.ndarray | None, bool]:
    """The importances, if each belongs to one of the columns, and whether they are coefficients."""
    *steps, last = (
        [step for _, step in estimator.steps if step not in (None, "passthrough")]
        if hasattr(estimator, "steps")
        else [estimator]
    )
    if not all(isinstance(step, OneToOneFeatureMixin) or hasattr(step, "statistics_") for step in steps):
        return None, False
    if hasattr(last, "feature_importances_"):
        weights, linear = np.asarray(last.feature_importances_, float), False
    elif hasattr(last, "coef_"):
        spread = np.nanstd(np.asarray(estimator[:-1].transform(X) if steps else X, float), axis=0)
        weights, linear = np.linalg.norm(np.atleast_2d(last.coef_), axis=0), True
        weights = weights * spread if weights.shape == spread.shape else weights
    else:
        return None, False
    return (np.nan_to_num(weights), linear) if weights.shape == X.shape[1:] else (None, False)
