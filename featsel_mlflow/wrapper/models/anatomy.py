"""What a user's estimator can take, as its parts show."""

import inspect
from collections.abc import Iterator
from typing import Any

from sklearn import config_context
from sklearn.base import OneToOneFeatureMixin, clone
from sklearn.compose import ColumnTransformer
from sklearn.metrics import get_scorer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags

BOOSTERS = ("lightgbm", "xgboost", "catboost")
_ENCODERS = ("skrub", "category_encoders", "feature_engine")
_FRAME_LIBRARIES = BOOSTERS + _ENCODERS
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
        # A function of the user's own is taken to pass the columns on, as an imputer or a scaler does.
        first = next((step for step in steps if not _is_users_own(step)), steps[-1])
        reached = next(step for step in steps if step is steps[-1] or _picks(step) or not _passes_on(step))
        yield from entries(reached if _picks(reached) else first)
    elif within := _wrapped(estimator):
        for each in within:
            yield from entries(each)
    else:
        yield estimator


def is_booster(estimator: Any) -> bool:
    return library(estimator) in BOOSTERS or hasattr(estimator, "categorical_features")


def takes_frames(estimator: Any) -> bool:
    def takes_categories(booster: Any) -> bool:
        given = booster.get_params(deep=False)
        unable = given.get("booster") == "gblinear" or given.get("tree_method") == "exact"
        return not unable and given.get("categorical_features", "") is not None

    found = list(entries(estimator))
    return any(map(_picks, found)) or all(is_booster(each) and takes_categories(each) for each in found)


def _picks(step: Any) -> bool:
    """Whether it chooses or encodes columns itself."""
    if isinstance(step, FeatureUnion):
        return any(map(_picks, entries(step)))
    encodes = hasattr(step, "transform") and (_input_tag(step, "categorical") or library(step) in _ENCODERS)
    return encodes or isinstance(step, ColumnTransformer)


def _passes_on(step: Any) -> bool:
    return (
        _is_users_own(step)
        or isinstance(step, OneToOneFeatureMixin)
        or type(step).__module__.startswith("sklearn.impute")
    )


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
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        inner = weight_argument(last, routing)
        return inner and (inner if routing else f"{name}__{inner}")
    within = [weight_argument(each, routing) for each in _wrapped(estimator)]
    if not takes_weights(estimator.fit) or not all(within):
        return None
    return within[0] if len(within) == 1 else "sample_weight"


def needs_routing(estimator: Any) -> bool:
    """Without metadata routing, these wrappers do not hand weights on, or not to a pipeline."""
    kinds = (
        "FixedThresholdClassifier",
        "TunedThresholdClassifierCV",
        "CalibratedClassifierCV",
        "Voting",
        "Stacking",
    )
    return any(type(part).__name__.startswith(kinds) for part in parts(estimator))


def request_weights(estimator: Any) -> None:
    """Have metadata routing give them to each predictor and scorer, and to no transformer."""
    with config_context(enable_metadata_routing=True):
        for part in parts(estimator):
            if "sample_weight" in inspect.signature(part.fit).parameters and hasattr(part, "set_fit_request"):
                part.set_fit_request(sample_weight=hasattr(part, "predict"))
            if hasattr(part, "set_score_request") and not isinstance(part, Pipeline):
                part.set_score_request(sample_weight=True)
            if isinstance(scoring := getattr(part, "scoring", None), str):
                part.scoring = get_scorer(scoring).set_score_request(sample_weight=True)


def takes_weights(function: Any) -> bool:
    parameters = inspect.signature(function).parameters.values()
    return any(each.name == "sample_weight" or each.kind is each.VAR_KEYWORD for each in parameters)


def _steps(pipeline: Pipeline) -> list[Any]:
    steps = [step for _, step in pipeline.steps if _is_estimator(step)]
    return [each for step in steps for each in (_steps(step) if isinstance(step, Pipeline) else [step])]


def _wrapped(estimator: Any) -> list[Any]:
    if isinstance(estimator, FeatureUnion):
        return [each for _, each in estimator.transformer_list if _is_estimator(each)]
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
