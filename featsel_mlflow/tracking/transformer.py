"""The list as a plain scikit-learn transformer, which loads where this package is not installed."""

import json
import operator
import shutil
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow.pyfunc
import mlflow.sklearn
import numpy as np
import pandas as pd
from mlflow.entities import LoggedModelOutput, Run
from mlflow.exceptions import MlflowException
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, Schema
from mlflow.types.schema import AnyType
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from featsel_mlflow.tracking import featsel_pyfunc
from featsel_mlflow.tracking.quiet import errors_only
from featsel_mlflow.tracking.registry import NO_SUCH_CALL
from featsel_mlflow.tracking.store import Store

NAME = "model"
LONG_LIST = 1000  # columns, beyond which the usual ways to fit and to save take seconds
_RENAMING_TYPES = ["operator.attrgetter", "_operator.call"]


def log_transformer(store: Store, run: Run, types: dict[str, str], features_file: Path) -> str | None:
    """Returns the logged model's id, or None from a store too old to have such models."""
    client, run_id = store.client, run.info.run_id
    try:
        model_id = str(client.create_logged_model(run.info.experiment_id, NAME, run_id).model_id)
    except MlflowException as error:
        if error.error_code != NO_SUCH_CALL:
            raise
        return None
    with TemporaryDirectory() as folder:
        _save(Path(folder) / NAME, Model(run_id=run_id, model_id=model_id), types, features_file)
        client.log_model_artifacts(model_id, str(Path(folder) / NAME))
    client.finalize_logged_model(model_id, "READY")
    client.log_outputs(run_id, [LoggedModelOutput(model_id, 0)])
    return model_id


def _save(path: Path, model: Model, types: dict[str, str], features_file: Path) -> None:
    reading = json.loads(features_file.read_text("utf-8")).get("reading", {})
    transformer = _transformer(list(types), reading.get("conventions", {}).get("header", {}))
    # MLflow enforces the types of inputs, and would refuse a category, or whole numbers with a gap.
    inputs = Schema([ColSpec(AnyType(), name) for name in types])
    outputs = Schema([ColSpec(kind, name) for name, kind in types.items()])
    signature, is_long = ModelSignature(inputs, outputs), len(types) > LONG_LIST
    # scikit-learn's own pyfunc flavour needs a `predict`, which a transformer lacks.
    loader = Path(featsel_pyfunc.__file__)
    environments = {"conda_env": "conda.yaml", "python_env": "python_env.yaml"}
    mlflow.pyfunc.add_to_model(model, loader.stem, code="code", **environments)
    # MLflow warns of that lack, and of an environment without pip.
    with errors_only("mlflow.sklearn"), errors_only("mlflow.utils.environment"):
        mlflow.sklearn.save_model(
            transformer,
            str(path),
            mlflow_model=model,
            skops_trusted_types=_RENAMING_TYPES if isinstance(transformer, Pipeline) else None,
            signature=None if is_long else signature,
            pip_requirements=[f"{name}=={version(name)}" for name in ("scikit-learn", "pandas", "skops")],
        )
    if is_long:  # JSON is YAML too, and is written a hundred times as fast
        model.signature = signature
        (path / "MLmodel").write_text(model.to_json())
    (path / "code").mkdir()
    shutil.copy(loader, path / "code")
    shutil.copy(features_file, path)


def _selector(names: list[str]) -> ColumnTransformer:
    def steps(columns: object) -> list[tuple[str, str, object]]:
        return [("selected", "passthrough", columns)]

    selector = ColumnTransformer(steps(names), verbose_feature_names_out=False).set_output(transform="pandas")
    example = pd.DataFrame(np.zeros((1, len(names))), columns=pd.Index(names, object))
    if len(names) <= LONG_LIST:
        return selector.fit(example)
    # Finding each name takes quadratic time. Once fitted, it picks by name however the columns were given.
    selector.set_params(transformers=steps(slice(None))).fit(example)
    # skops saves an array of text in one piece, but takes 400 bytes of JSON for each item of a list.
    packed = np.array(names)
    selector.feature_names_in_ = selector.named_transformers_["selected"].feature_names_in_ = packed
    return selector.set_params(transformers=steps(packed))  # for whoever fits it again


def _transformer(names: list[str], header: dict[str, str]) -> ColumnTransformer | Pipeline:
    """It also serves a frame whose names have kept, or lost, the spaces around them."""
    transformer = _selector(names)
    spellings = {name.strip(): name for name in names} | {written: name for name, written in header.items()}
    if not (renamed := {other: spellings[other] for other in spellings.keys() - set(names)}):
        return transformer
    # This is `frame.rename(columns=renamed)`, in the only terms that skops can save.
    method = FunctionTransformer(operator.attrgetter("rename"))
    return make_pipeline(
        method, FunctionTransformer(operator.call, kw_args={"columns": renamed}), transformer
    )
