"""The list as a plain scikit-learn transformer, which loads where this package is not installed."""

import json
import operator
import shutil
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow.sklearn
import pandas as pd
from mlflow.entities import LoggedModelOutput, Run
from mlflow.exceptions import MlflowException
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, Schema
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from featsel_mlflow.errors import InputError, warn
from featsel_mlflow.tracking.quiet import errors_only
from featsel_mlflow.tracking.store import Store

NAME = "model"
_RENAMING_TYPES = ["operator.attrgetter", "_operator.call"]
_NO_SUCH_CALL = "ENDPOINT_NOT_FOUND"


def check_can_register(store: Store) -> None:
    try:
        store.client.search_logged_models(["0"], max_results=1)
    except MlflowException as error:
        if error.error_code == _NO_SUCH_CALL:
            raise InputError(f"register needs MLflow 3, and {store.name} has an earlier one.") from None


def log_transformer(
    store: Store, run: Run, types: dict[str, str], features_file: Path, register: str | None
) -> None:
    """`register` is a name in the Model Registry, or name@alias."""
    client, run_id = store.client, run.info.run_id
    reading = json.loads(features_file.read_text("utf-8")).get("reading", {})
    transformer = _transformer(list(types), reading.get("conventions", {}).get("header", {}))
    schema = Schema([ColSpec(kind, name) for name, kind in types.items()])
    try:
        model_id = client.create_logged_model(run.info.experiment_id, NAME, run_id).model_id
    except MlflowException as error:
        if error.error_code != _NO_SUCH_CALL:
            raise
        return warn("The list was logged without a transformer, which needs a store of MLflow 3.")
    # MLflow warns that a transformer has no `predict`, and so no pyfunc flavour.
    with TemporaryDirectory() as folder, errors_only("mlflow.sklearn"):
        path = Path(folder) / NAME
        mlflow.sklearn.save_model(
            transformer,
            str(path),
            mlflow_model=Model(run_id=run_id, model_id=model_id),
            skops_trusted_types=_RENAMING_TYPES if isinstance(transformer, Pipeline) else None,
            signature=ModelSignature(schema, schema),
            pip_requirements=[f"{name}=={version(name)}" for name in ("scikit-learn", "pandas", "skops")],
        )
        shutil.copy(features_file, path)
        client.log_model_artifacts(model_id, str(path))
    client.finalize_logged_model(model_id, "READY")
    client.log_outputs(run_id, [LoggedModelOutput(model_id, 0)])
    if register:
        name, _, alias = register.partition("@")
        with suppress(MlflowException):  # it exists already; any other fault shows in the next call
            client.create_registered_model(name)
        number = client.create_model_version(name, f"models:/{model_id}", run_id, model_id=model_id).version
        if alias:
            client.set_registered_model_alias(name, alias, number)


def _transformer(names: list[str], header: dict[str, str]) -> ColumnTransformer | Pipeline:
    """It also serves a frame whose names have kept, or lost, the spaces around them."""
    transformer = ColumnTransformer([("selected", "passthrough", names)], verbose_feature_names_out=False)
    transformer.set_output(transform="pandas").fit(pd.DataFrame(0.0, index=[0], columns=names))
    spellings = {name.strip(): name for name in names} | {written: name for name, written in header.items()}
    if not (renamed := {other: spellings[other] for other in spellings.keys() - set(names)}):
        return transformer
    # This is `frame.rename(columns=renamed)`, in the only terms that skops can save.
    method = FunctionTransformer(operator.attrgetter("rename"))
    return make_pipeline(
        method, FunctionTransformer(operator.call, kw_args={"columns": renamed}), transformer
    )
