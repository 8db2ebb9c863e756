"""Any scikit-learn estimator as a model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils import get_tags

from featsel_mlflow.wrapper.models.encoding import Encoder


@dataclass(frozen=True, eq=False)
class Estimator:
    """A clone of `template` is fitted on `labels`, one for each class."""

    template: Any
    labels: np.ndarray | None
    standardise: bool = False

    def fit(self, X: np.ndarray, levels: np.ndarray, y: np.ndarray) -> "_FittedEstimator":
        impute = not (
            hasattr(self.template, "__sklearn_tags__") and get_tags(self.template).input_tags.allow_nan
        )
        encode = Encoder(X, levels, impute, self.standardise)
        encoded = encode(X)
        estimator = clone(self.template)
        estimator.fit(encoded, y if self.labels is None else self.labels[y.astype(int)])
        weights, linear = _own_importances(estimator, encoded)
        importances = None if weights is None else np.bincount(encode.owners, weights, X.shape[1])
        return _FittedEstimator(estimator, encode, self.labels, importances, linear)


class Linear(Estimator):
    """Ridge or logistic regression with a unit penalty, which forward search can solve in bulk."""


@dataclass
class _FittedEstimator:
    estimator: Any
    encode: Encoder
    labels: np.ndarray | None
    importances: np.ndarray | None
    linear: bool

    def predict(self, X: np.ndarray) -> np.ndarray:
        estimator, X = self.estimator, self.encode(X)
        if self.labels is None:
            return np.ravel(estimator.predict(X))
        if hasattr(estimator, "predict_proba"):
            scores, absent = estimator.predict_proba(X), 0.0
        elif hasattr(estimator, "decision_function"):
            scores, absent = estimator.decision_function(X), -1e30
            scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        else:
            return np.asarray(estimator.predict(X)[:, None] == self.labels, float)
        out = np.full((len(X), len(self.labels)), absent)  # a fold may lack a rare class
        out[:, [self.labels.tolist().index(label) for label in estimator.classes_]] = scores
        return out


def _own_importances(estimator: Any, X: np.ndarray) -> tuple[np.ndarray | None, bool]:
    """The importances, if there is one for each column, and whether they are coefficients."""
    last = estimator[-1] if hasattr(estimator, "steps") else estimator
    if hasattr(last, "feature_importances_"):
        weights = np.asarray(last.feature_importances_, float)
    elif hasattr(last, "coef_"):
        weights = np.linalg.norm(np.atleast_2d(last.coef_), axis=0)
        weights = weights * np.nanstd(X, axis=0) if last is estimator else weights
    else:
        return None, False
    fits = weights.shape == X.shape[1:]
    return weights if fits else None, fits and not hasattr(last, "feature_importances_")
