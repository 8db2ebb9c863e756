"""The models that judge a list. To add one, add a row to `MODELS`."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any, Protocol

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.utils import get_tags

from featsel_mlflow.errors import InputError, unknown
from featsel_mlflow.tables.target import Target
from featsel_mlflow.wrapper.encoding import Encoder

ROUNDS = 100
_MOST_HISTOGRAM_MB = 256


class Fitted(Protocol):
    importances: np.ndarray | None  # the model's own, one for each input column

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Values, or for classes a column of scores each: probabilities where the model has them."""


class Model(Hashable, Protocol):
    def fit(self, X: np.ndarray, levels: np.ndarray, y: np.ndarray) -> Fitted: ...


@dataclass(frozen=True)
class Boosting:
    """LightGBM through its native interface, which spares each small fit scikit-learn's checks."""

    classes: int
    rows: int
    seed: int

    def fit(self, X: np.ndarray, levels: np.ndarray, y: np.ndarray) -> Fitted:
        import lightgbm

        leaf_rows = int(np.clip(self.rows // 6, 2, 20))
        # On a wide table, making room for leaves that few rows cannot fill takes a fifth of the fit.
        leaf_mb = X.shape[1] * min(64, len(X) // 3 + 2) * 16 / 2**20
        parameters = {
            "objective": {0: "regression", 2: "binary"}.get(self.classes, "multiclass"),
            "num_class": self.classes if self.classes > 2 else 1,
            "num_leaves": 15,
            "max_bin": 63,
            "min_data_in_leaf": leaf_rows,
            # At LightGBM's defaults, a small table could never split on a category.
            "min_data_per_group": int(np.clip(self.rows // 15, 2, 100)),
            "cat_smooth": float(np.clip(self.rows / 100, 1, 10)),
            "histogram_pool_size": max(1, min(_MOST_HISTOGRAM_MB, (len(X) // leaf_rows + 1) * leaf_mb)),
            "force_col_wise": True,
            "metric": "None",
            "num_threads": 1,
            "seed": self.seed,
            "verbose": -1,
        }
        # LightGBM holds the target in float32, where an offset would swamp it.
        centre, unit = (0.0, 1.0) if self.classes else (y.mean(), y.std() or 1.0)
        categories = np.flatnonzero(levels).tolist()
        dataset = lightgbm.Dataset(X, (y - centre) / unit, categorical_feature=categories, params=parameters)
        booster = lightgbm.Booster(parameters, dataset)
        for _ in range(ROUNDS):
            if booster.update():
                break
        importances = booster.feature_importance("gain")
        booster = lightgbm.Booster(model_str=booster.model_to_string())  # frees the histograms
        return _Trees(booster, self.classes, centre, unit, importances)


@dataclass
class _Trees:
    booster: Any
    classes: int
    centre: float
    unit: float
    importances: np.ndarray | None

    def predict(self, X: np.ndarray) -> np.ndarray:
        out = self.booster.predict(X, num_threads=1)
        return np.column_stack([1 - out, out]) if self.classes == 2 else out * self.unit + self.centre


@dataclass(frozen=True, eq=False)
class Estimator:
    """Any scikit-learn estimator. It is fitted on `labels`, one for each class."""

    template: Any
    labels: np.ndarray | None
    standardise: bool = False

    def fit(self, X: np.ndarray, levels: np.ndarray, y: np.ndarray) -> Fitted:
        impute = not (
            hasattr(self.template, "__sklearn_tags__") and get_tags(self.template).input_tags.allow_nan
        )
        encode = Encoder(X, levels, impute, self.standardise)
        encoded = encode(X)
        estimator = clone(self.template)
        estimator.fit(encoded, y if self.labels is None else self.labels[y.astype(int)])
        weights = _own_importances(estimator, encoded)
        importances = None if weights is None else np.bincount(encode.owners, weights, X.shape[1])
        return _FittedEstimator(estimator, encode, self.labels, importances)


@dataclass
class _FittedEstimator:
    estimator: Any
    encode: Encoder
    labels: np.ndarray | None
    importances: np.ndarray | None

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


def _own_importances(estimator: Any, X: np.ndarray) -> np.ndarray | None:
    last = estimator[-1] if hasattr(estimator, "steps") else estimator
    if hasattr(last, "feature_importances_"):
        weights = np.asarray(last.feature_importances_, float)
    elif hasattr(last, "coef_"):
        weights = np.linalg.norm(np.atleast_2d(last.coef_), axis=0)
        weights = weights * np.nanstd(X, axis=0) if last is estimator else weights
    else:
        return None
    return weights if weights.shape == X.shape[1:] else None


def _codes(target: Target) -> np.ndarray | None:
    return np.arange(target.class_count) if target.classify else None


def _lightgbm(target: Target, seed: int) -> Model:
    return Boosting(target.class_count, len(target.values), seed)


def _random_forest(target: Target, seed: int) -> Model:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    forest = RandomForestClassifier() if target.classify else RandomForestRegressor(max_features=0.33)
    forest.set_params(min_samples_leaf=max(2, len(target.values) // 1000), random_state=seed)
    return Estimator(forest, _codes(target), standardise=True)


def _linear(target: Target, seed: int) -> Model:
    from sklearn.linear_model import LogisticRegression, Ridge

    return Linear(LogisticRegression(max_iter=1000) if target.classify else Ridge(), _codes(target), True)


class Linear(Estimator):
    """Ridge or logistic regression with a unit penalty, which forward search can solve in bulk."""


MODELS: dict[str, Callable[[Target, int], Model]] = {
    "lightgbm": _lightgbm,
    "random_forest": _random_forest,
    "linear": _linear,
}


def make_model(model: Any, target: Target, seed: int) -> Model:
    """From a name, `module:name`, or an estimator."""
    named = isinstance(model, str)
    if named and ":" not in model:
        if model not in MODELS:
            raise unknown("model", model, MODELS)
        return MODELS[model](target, seed)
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
    return Estimator(template.set_params(**fixed), _codes(target) if named else target.classes)
