"""Reaches a store through the caller's MLflow, when ours cannot open it.

The environment that `mlflow run` builds has the newest MLflow and no database driver. The caller's
MLflow has just made our run, so it can open the store.
"""

import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from urllib.request import getproxies

import mlflow
from mlflow import MlflowClient

from featsel_mlflow.errors import InputError
from featsel_mlflow.tracking import portable
from featsel_mlflow.tracking.guards import is_server
from featsel_mlflow.tracking.launcher import launcher, launchers_python
from featsel_mlflow.tracking.store import Store, absolute, check_registry, open_store


@contextmanager
def store_for_job(create: bool) -> Iterator[Store]:
    with ExitStack() as stack:
        try:
            store = open_store(create=create)
        except InputError:
            uri, registry = absolute(mlflow.get_tracking_uri()), absolute(mlflow.get_registry_uri())
            if registry != uri:
                check_registry(registry)
            if (address := stack.enter_context(_relay(uri))) is None:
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
def _relay(uri: str) -> Iterator[str | None]:
    """Its address, if it starts. It ends with its input, and so with this process, however that ends."""
    caller, python = launcher(), launchers_python()
    if caller is None or python is None or is_server(uri):
        yield None
        return
    with subprocess.Popen(
        [python, portable.__file__],
        cwd=caller.cwd(),
        env=caller.environ() | {"MLFLOW_TRACKING_URI": uri, "MLFLOW_REGISTRY_URI": uri},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        start_new_session=True,  # it must outlast a Ctrl-C, to take the partial result
    ) as server:
        yield next(
            (line.strip() for line in server.stdout or () if line.startswith("http://127.0.0.1:")), None
        )
