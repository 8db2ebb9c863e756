"""Finds the store that saved results were meant for, from whatever folder."""

from contextlib import suppress

import mlflow
from mlflow.entities import Run

from featsel_mlflow.errors import InputError, without_credentials
from featsel_mlflow.tracking.store import Store, absolute, open_store


def store_of_run(run_id: str, meant: dict[str, str] | None) -> tuple[Store, Run | None]:
    """The store that has the run. Failing that, one that the user has named, and no run.

    `meant` lacks any password, which the user's own setting may supply. Results of 0.1.0 have no `meant`.
    """
    current = without_credentials(absolute(mlflow.get_tracking_uri()))
    places: list[dict[str, str]] = [meant, {}] if meant and meant["uri"] != current else [{}]
    errors = []
    for place in places:
        try:
            store = open_store(place.get("uri"), registry=place.get("registry"))
            with store.asking_for(f"the run {run_id}"):
                return store, store.client.get_run(run_id)
        except InputError as error:
            errors.append(error)
    with suppress(InputError):
        if mlflow.is_tracking_uri_set():
            return open_store(create=True), None
    raise InputError(f"{errors[0]} The results stay saved. To log them elsewhere, set MLFLOW_TRACKING_URI.")
