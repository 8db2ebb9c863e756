"""The models that judge a list. To add one, add a row to `MODELS`."""

import inspect
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any

from sklearn import get_config
from sklearn.base import is_classifier, is_regressor

from featsel_mlflow.errors import InputError, unknown
from featsel_mlflow.settings import SearchSettings
from featsel_mlflow.tables.dataset import Dataset
from featsel_mlflow.tables.target import Target
from featsel_mlflow.wrapper.models import anatomy
from featsel_mlflow.wrapper.models.boosting import Boosting
from featsel_mlflow.wrapper.models.estimators import Estimator, Linear
from featsel_mlflow.wrapper.models.framing import Framing
from featsel_mlflow.wrapper.models.metrics import Metric
from featsel_mlflow.wrapper.models.narrowing import Narrowing
from featsel_mlflow.wrapper.models.protocol import Model

_CATBOOST = {"thread_count": 1, "allow_writing_files": False}


def _lightgbm(target: Target, metric: str) -> Any:
    return Boosting(target.class_count, len(target.values), 0, metric).as_estimator()


def _random_forest(target: Target, metric: str) -> Any:
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    forest = RandomForestClassifier() if target.classify else RandomForestRegressor(max_features=0.33)
    return forest.set_params(min_samples_leaf=max(2, len(target.values) // 1000))


def _linear(target: Target, metric: str) -> Any:
    from sklearn.linear_model import LogisticRegression, Ridge

    return LogisticRegression(max_iter=1000) if target.classify else Ridge()


MODELS: dict[str, Callable[[Target, str], Any]] = {
    "lightgbm": _lightgbm,
    "random_forest": _random_forest,
    "linear": _linear,
}


def make_model(settings: SearchSettings, data: Dataset, metric: Metric) -> Model:
    """From a name, `module:name`, or an estimator, checked against all that it will be asked to do."""
    model, parameters, target = settings.model, settings.model_params or {}, data.target
    assert target is not None
    ours = isinstance(model, str) and ":" not in model
    if ours and model not in MODELS:
        raise InputError(f"{unknown('model', model, MODELS)} Give any other as module:name.")
    if ours and model == "lightgbm" and not parameters:
        return Boosting(target.class_count, len(target.values), settings.seed, metric.name)
    template = MODELS[model](target, metric.name) if ours else _template(model)
    _set_parameters(template, parameters, settings.seed)
    # XGBoost takes only 0, 1, 2 and so on, and scikit-learn takes no fractions.
    numbered = any(anatomy.library(part) == "xgboost" for part in anatomy.parts(template))
    numbered |= (
        target.classes is not None and target.classes.dtype.kind == "f" and bool((target.classes % 1).any())
    )
    numbered |= target.kind == "date"
    config = get_config()  # which threads do not inherit
    if (
        target.weights is not None
        and not config["enable_metadata_routing"]
        and anatomy.needs_routing(template)
    ):
        anatomy.request_weights(template)
        config["enable_metadata_routing"] = True
    made = (Linear if ours and model == "linear" and not parameters else Estimator)(
        template,
        labels=None if numbered else target.classes,
        framing=Framing(template, data) if anatomy.takes_frames(template) else None,
        narrowing=Narrowing(data),
        config=config,
        standardise=ours,
        by_labels=metric.needs == "labels" and not ours,
        in_users_order=not ours and not isinstance(settings.folds, int),
        unit_weights=ours,
    )
    _check(made, target, metric)
    return made


def _template(model: Any) -> Any:
    try:
        found = resolve_name(model) if isinstance(model, str) else model
        found = found if hasattr(found, "fit") and not isinstance(found, type) else found()
        return anatomy.unfitted(found)
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise InputError(f"Cannot make an estimator from model={model!r}: {error}") from error


def _set_parameters(template: Any, parameters: dict[str, Any], seed: int) -> None:
    """Folds already run in parallel, and an unseeded model would make the list change from run to run."""
    template.set_params(**{_own_name(template, name): value for name, value in parameters.items()})
    for part in anatomy.parts(template):
        given, home = part.get_params(deep=False), anatomy.library(part)
        fixed = {"random_state": seed} if given.get("random_state", 0) is None else {}
        if given.get("n_jobs", 1) not in ((1, None) if home == "sklearn" else (1,)):  # elsewhere None is all
            fixed["n_jobs"] = 1
        if home == "lightgbm" and not given.keys() & {"verbose", "verbosity"}:
            fixed["verbose"] = -1
        if home == "catboost":
            fixed |= _CATBOOST | (
                {} if given.keys() & {"verbose", "silent", "logging_level"} else {"verbose": 0}
            )
        part.set_params(**fixed)


def _own_name(template: Any, name: str) -> str:
    """The boosters accept any name. LightGBM would ignore a misspelt one, and an alias of one that is set."""
    parameters, (owner, _, last) = template.get_params(), name.rpartition("__")
    part, prefix = parameters.get(owner) if owner else template, name.removesuffix(last)
    valid, home = set(parameters), anatomy.library(part)
    if home == "lightgbm":
        from lightgbm.basic import _ConfigAliases

        for same in _ConfigAliases._get_all_param_aliases().values():
            valid |= {prefix + each for each in same}
            if last in same and name not in parameters:
                name = next((prefix + each for each in same if prefix + each in parameters), name)
    elif home == "catboost":
        valid |= {prefix + each for each in inspect.signature(type(part)).parameters}
    if name not in valid and home != "xgboost":  # which warns by itself
        raise InputError(
            f"In model_params: {unknown(f'parameter of {type(template).__name__}', name, sorted(valid))}"
        )
    return name


def _check(model: Estimator, target: Target, metric: Metric) -> None:
    template, name = model.template, type(model.template).__name__
    if hasattr(template, "__sklearn_tags__") and (is_regressor if target.classify else is_classifier)(
        template
    ):
        raise InputError(
            f"{name} does not suit the task, which is {target.task}. Change the model or set task."
        )
    if metric.needs == "probabilities" and not hasattr(template, "predict_proba"):
        raise InputError(
            f"The metric {metric.name} needs probabilities, and {name} gives none. Use roc_auc, or wrap the "
            "model in CalibratedClassifierCV."
        )
    if target.weights is not None and model.weight_argument is None:
        raise InputError(
            f"{name} takes no sample_weight, which weight and exposure need. Choose another model."
        )
