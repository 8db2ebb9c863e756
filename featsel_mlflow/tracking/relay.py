"""Reaches a store through the caller's MLflow, when ours cannot open it.

The environment that `mlflow run` builds has its own MLflow and no database driver. The caller's
MLflow has just made our run, so it can open the store.
"""

import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryFile
from threading import Timer
from urllib.request import getproxies

import mlflow
from mlflow import MlflowClient

from featsel_mlflow.errors import InputError, without_credentials
from featsel_mlflow.tracking import portable
from featsel_mlflow.tracking.guards import is_server
from featsel_mlflow.tracking.launcher import launcher, launchers_python
from featsel_mlflow.tracking.store import Store, absolute, check_registry, open_store

START_SECONDS = 120


@contextmanager
def store_for_job(create: bool) -> Iterator[Store]:
    with ExitStack() as stack:
        try:
            store = open_store(create=create)
        except InputError as refusal:
            uri, registry = absolute(mlflow.get_tracking_uri()), absolute(mlflow.get_registry_uri())
            if registry != uri:
                check_registry(registry)
            if (address := stack.enter_context(_relay(uri, refusal))) is None:
                raise
            os.environ["no_proxy"] = ",".join(filter(None, [getproxies().get("no"), "127.0.0.1"]))
            # Globally, so that no call inside MLflow opens the store itself.
            stack.callback(mlflow.set_registry_uri, registry)
            stack.callback(mlflow.set_tracking_uri, uri)
            mlflow.set_tracking_uri(address)
            mlflow.set_registry_uri(address if registry == uri else registry)
            store = Store(uri, MlflowClient(), registry)
        yield store


@contextmanager
def _relay(uri: str, refusal: InputError) -> Iterator[str | None]:
    """Its address, if there is a caller. It ends with its input, and so whenever this process does."""
    caller, python = launcher(), launchers_python()
    if caller is None or python is None or is_server(uri):
        yield None
        return
    with (
        TemporaryFile("w+", errors="replace") as complaints,
        subprocess.Popen(
            [python, portable.__file__],
            cwd=caller.cwd(),
            env=caller.environ() | {"MLFLOW_TRACKING_URI": uri, "MLFLOW_REGISTRY_URI": uri},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=complaints,
            text=True,
            start_new_session=True,  # it must outlast a Ctrl-C, to take the partial result
        ) as server,
    ):
        deadline = Timer(START_SECONDS, server.kill)
        deadline.start()
        try:
            address = next(
                (line for line in server.stdout or () if line.startswith("http://127.0.0.1:")), None
            )
        finally:
            deadline.cancel()
        if address is None:
            complaints.seek(0)
            said = complaints.read().strip().rpartition("\n")[2]
            cause = without_credentials(said)[:300] or f"it gave no answer within {START_SECONDS} s."
            raise InputError(f"{refusal} The MLflow that started this run could not serve it either: {cause}")
        yield address.strip()
