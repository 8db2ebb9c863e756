"""Puts a logged list in the Model Registry."""

import json
from contextlib import suppress
from typing import Any

from mlflow.exceptions import MlflowException

from featsel_mlflow.errors import InputError, counted, listed, without_credentials
from featsel_mlflow.tracking.description import as_markdown
from featsel_mlflow.tracking.quiet import errors_only
from featsel_mlflow.tracking.store import Store

NO_SUCH_CALL = "ENDPOINT_NOT_FOUND"


def check_can_register(store: Store) -> None:
    try:
        store.client.search_logged_models(["0"], max_results=1)
    except MlflowException as error:
        if error.error_code == NO_SUCH_CALL:
            raise InputError(f"register needs MLflow 3, and {store.name} has an earlier one.") from None


def register(store: Store, run_id: str, model_id: str, record: dict[str, Any]) -> list[str]:
    """Returns a warning if the registry refuses, which must not cost the run."""
    client, wanted, features = store.client, record["parameters"]["register"], record["features"]
    name, _, alias = wanted.partition("@")
    description = (
        f"A list of features, not a predictor: it keeps {counted(len(features), 'column')} of a table. "
        f"They are {as_markdown(listed(features, 30))[:2000]}.  \n{record['description'][:2000]}"
    )
    try:
        with suppress(MlflowException):  # it exists already; any other fault shows in the next call
            client.create_registered_model(name)
        with errors_only(
            "mlflow.store.model_registry.abstract_store"
        ):  # it announces a wait that never comes
            version = client.create_model_version(
                name, f"models:/{model_id}", run_id, description=description, model_id=model_id
            ).version
        # The model's page reads this tag, which `mlflow.register_model` would set.
        versions = json.dumps([{"name": name, "version": version}])
        client.set_logged_model_tags(model_id, {"mlflow.modelVersions": versions})
        if alias:
            client.set_registered_model_alias(name, alias, version)
    except MlflowException as error:
        return [
            f"The list is logged, but was not registered as {wanted!r}: "
            f"{without_credentials(str(error))[:300].rstrip('.')}. Someone with permission to register it "
            f'can call mlflow.register_model("models:/{model_id}", "{name}").'
        ]
    return []
