"""A fitted model in the shape that scikit-learn's scorers expect."""

from dataclasses import dataclass

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from featsel_mlflow.wrapper.models.estimators import FittedEstimator
from featsel_mlflow.wrapper.models.protocol import Fitted


@dataclass
class Predicted:
    """Stands in for the model that made these predictions."""

    predictions: np.ndarray
    importances: np.ndarray | None = None
    linear: bool = False

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.predictions


class Regressor(RegressorMixin, BaseEstimator):
    def __init__(self, model: Fitted):
        self.model = model

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.model.predict(X)


class Classifier(ClassifierMixin, BaseEstimator):
    """The user's estimator answers with its own methods, and has no others."""

    def __init__(self, model: Fitted, labels: np.ndarray):
        self.model, self.labels = model, labels
        self.classes_ = np.sort(labels)

    def _has(self, method: str) -> bool:
        if isinstance(self.model, FittedEstimator):
            return hasattr(self.model.estimator, method)
        return method == "predict_proba"

    def _respond(self, method: str, X: np.ndarray) -> np.ndarray:
        scores = (
            self.model.respond(method, X)
            if isinstance(self.model, FittedEstimator)
            else self.model.predict(X)
        )
        return scores[:, np.argsort(self.labels)]

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.asarray(self.classes_[self._respond("predict", X).argmax(axis=1)])

    @available_if(lambda self: self._has("predict_proba"))
    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self._respond("predict_proba", X)

    @available_if(lambda self: self._has("decision_function"))
    def decision_function(self, X: np.ndarray) -> np.ndarray:
        margins = self._respond("decision_function", X)
        return margins[:, 1] if len(self.labels) == 2 else margins
