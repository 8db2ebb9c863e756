"""The models that judge a list. To add one, add a row to `MODELS`."""

from collections.abc import Callable, Hashable
from pkgutil import resolve_name
from typing import Any, Protocol

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor

from featsel_mlflow.errors import InputError, unknown
from featsel_mlflow.tables.target import Target
from featsel_mlflow.wrapper.models.boosting import Boosting
from featsel_mlflow.wrapper.models.estimators import Estimator, Linear


class Fitted(Protocol):
    importances: np.ndarray | None  # the model's own, one for each input column
    linear: bool  # they are the sizes of its coefficients

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Values, or for classes a column of scores each: probabilities where the model has them."""


class Model(Hashable, Protocol):
    def fit(self, X: np.ndarray, levels: np.ndarray, y: np.ndarray) -> Fitted: ...


def _lightgbm(target: Target, metric: str, seed: int) -> Model:
    return Boosting(target.class_count, len(target.values), seed, metric)


def _random_forest(target: Target, metric: str, seed: int) -> Model:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    forest = RandomForestClassifier() if target.classify else RandomForestRegressor(max_features=0.33)
    forest.set_params(min_samples_leaf=max(2, len(target.values) // 1000), random_state=seed)
    return Estimator(forest, target.codes, standardise=True)


def _linear(target: Target, metric: str, seed: int) -> Model:
    from sklearn.linear_model import LogisticRegression, Ridge

    return Linear(LogisticRegression(max_iter=1000) if target.classify else Ridge(), target.codes, True)


MODELS: dict[str, Callable[[Target, str, int], Model]] = {
    "lightgbm": _lightgbm,
    "random_forest": _random_forest,
    "linear": _linear,
}


def make_model(model: Any, target: Target, metric: str, seed: int) -> Model:
    """From a name, `module:name`, or an estimator."""
    named = isinstance(model, str)
    if named and ":" not in model:
        if model not in MODELS:
            raise InputError(f"{unknown('model', model, MODELS)} Give any other as module:name.")
        return MODELS[model](target, metric, seed)
    try:
        template = resolve_name(model) if named else model
        template = clone(
            template if hasattr(template, "fit") and not isinstance(template, type) else template()
        )
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise InputError(f"Cannot make an estimator from model={model!r}: {error}") from error
    if hasattr(template, "__sklearn_tags__") and (is_regressor if target.classify else is_classifier)(
        template
    ):
        raise InputError(
            f"{type(template).__name__} does not suit the task, which is {target.task}. Change the "
            "model or set task."
        )
    parameters = template.get_params()
    # Folds already run in parallel, and an unseeded model would make the list change from run to run.
    alone = (1, None) if type(template).__module__.startswith("sklearn") else (1,)  # elsewhere None is all
    fixed = {name: 1 for name, value in parameters.items() if name.endswith("n_jobs") and value not in alone}
    fixed |= {
        name: seed for name, value in parameters.items() if name.endswith("random_state") and value is None
    }
    return Estimator(template.set_params(**fixed), target.codes if named else target.classes)
