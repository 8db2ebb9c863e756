"""What a user's estimator can take, as its parts show."""

import inspect
from collections.abc import Iterator
from typing import Any

from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags

BOOSTERS = ("lightgbm", "xgboost", "catboost")
_FRAME_LIBRARIES = (*BOOSTERS, "skrub", "category_encoders", "feature_engine")
# These hand their input to the estimators within as it is.
_WRAPPERS = (
    "model_selection",
    "calibration",
    "compose._target",
    "multiclass",
    "ensemble._voting",
    "ensemble._stacking",
)


def library(estimator: Any) -> str:
    """Of its class, or of the first ancestor that a library defines."""
    homes = (kind.__module__.partition(".")[0] for kind in type(estimator).__mro__)
    return next((home for home in homes if home in (*_FRAME_LIBRARIES, "sklearn")), "")


def unfitted(estimator: Any) -> Any:
    """A copy. CatBoost copies the lists that it is given, which `clone` takes for a fault."""
    if library(estimator) == "catboost":
        return type(estimator)(**estimator.get_params())
    return clone(estimator)


def parts(estimator: Any) -> list[Any]:
    """It, and every estimator within."""
    return [estimator, *(each for each in estimator.get_params(deep=True).values() if _is_estimator(each))]


def entries(estimator: Any) -> Iterator[Any]:
    """The estimators that see the table's own columns."""
    if isinstance(estimator, Pipeline):
        steps = _steps(estimator)
        # A function of the user's own is taken to pass a frame on.
        yield from entries(next((step for step in steps if not _is_users_own(step)), steps[-1]))
    elif within := _wrapped(estimator):
        for each in within:
            yield from entries(each)
    else:
        yield estimator


def is_booster(estimator: Any) -> bool:
    return library(estimator) in BOOSTERS or hasattr(estimator, "categorical_features")


def takes_frames(estimator: Any) -> bool:
    def takes(entry: Any) -> bool:
        encodes = hasattr(entry, "transform") and _input_tag(entry, "categorical")
        return (
            encodes
            or is_booster(entry)
            or library(entry) in _FRAME_LIBRARIES
            or isinstance(entry, ColumnTransformer)
        )

    return all(map(takes, entries(estimator)))


def takes_gaps(estimator: Any) -> bool:
    """A pipeline does if each step does, up to one that fills them."""
    if not isinstance(estimator, Pipeline):
        within = _wrapped(estimator)
        return all(map(takes_gaps, within)) if within else _input_tag(estimator, "allow_nan")
    for step in _steps(estimator):
        if type(step).__module__.startswith("sklearn.impute"):
            return True
        if not takes_gaps(step):
            return False
    return True


def weight_argument(estimator: Any, routing: bool) -> str | None:
    """The name under which its `fit` takes row weights. Without routing, a pipeline's last step gets them."""
    if isinstance(estimator, Pipeline) and not routing:
        name, last = estimator.steps[-1]
        inner = weight_argument(last, routing)
        return inner and f"{name}__{inner}"
    return "sample_weight" if takes_weights(estimator.fit) else None


def takes_weights(function: Any) -> bool:
    parameters = inspect.signature(function).parameters.values()
    return any(each.name == "sample_weight" or each.kind is each.VAR_KEYWORD for each in parameters)


def _steps(pipeline: Pipeline) -> list[Any]:
    steps = [step for _, step in pipeline.steps if _is_estimator(step)]
    return [each for step in steps for each in (_steps(step) if isinstance(step, Pipeline) else [step])]


def _wrapped(estimator: Any) -> list[Any]:
    if not type(estimator).__module__.removeprefix("sklearn.").startswith(_WRAPPERS):
        return []
    within = [getattr(estimator, name, None) for name in ("estimator", "regressor")]
    return list(filter(_is_estimator, within + [each for _, each in getattr(estimator, "estimators", ())]))


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "fit") and hasattr(value, "get_params") and not isinstance(value, type)


def _is_users_own(step: Any) -> bool:
    known = type(step).__module__.startswith(("sklearn.", *_FRAME_LIBRARIES))
    return isinstance(step, FunctionTransformer) or not (known or is_booster(step))


def _input_tag(estimator: Any, name: str) -> bool:
    return hasattr(estimator, "__sklearn_tags__") and bool(getattr(get_tags(estimator).input_tags, name))
