"""Checks before a store is opened, so that none is created astray, migrated or waited on."""

from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from tempfile import gettempdir
from urllib.parse import unquote

import mlflow
from filelock import FileLock
from mlflow.exceptions import MlflowException
from mlflow.utils.credentials import get_default_host_creds
from mlflow.utils.rest_utils import http_request

from featsel_mlflow.errors import InputError, without_credentials
from featsel_mlflow.tracking.portable import PROBE_SECONDS, is_database, schema_state
from featsel_mlflow.tracking.quiet import errors_only


def is_server(uri: str) -> bool:
    return uri.startswith(("http://", "https://"))


def sqlite_file(uri: str) -> Path | None:
    path = uri.removeprefix("sqlite:///")
    return None if path == uri else Path(unquote(path.partition("?")[0]))


@contextmanager
def guarded(uri: str, create: bool) -> Iterator[None]:
    """Open the store inside this. It also keeps two runs from creating one database together."""
    if is_server(uri):
        check_server(uri)
    if not is_database(uri):
        yield
        return
    lock = Path(gettempdir()) / f"featsel-{sha256(f'{Path.home()} {uri}'.encode()).hexdigest()[:16]}.lock"
    with FileLock(lock, timeout=120), errors_only("mlflow.store.db.utils"):
        _check_database(uri, create)
        yield


def _check_database(uri: str, create: bool) -> None:
    """MLflow would migrate an older database in place, and lock out the MLflow that made it."""
    path = sqlite_file(uri)
    state = "absent" if path and not path.exists() else schema_state(uri)
    if state == "absent" and not create:
        raise InputError(
            f"There is no MLflow store at {without_credentials(uri)}. Go to the folder that you ran in, or "
            "set MLFLOW_TRACKING_URI."
        )
    if state == "foreign":
        raise InputError(
            f"The store at {without_credentials(uri)} was made by another version of MLflow than the "
            f"{mlflow.__version__} in this environment, and was left untouched. Install the same version "
            "in both, or serve the store with `mlflow server` and point MLFLOW_TRACKING_URI at that."
        )


def check_server(uri: str) -> None:
    """MLflow's own retries would take minutes to report a server that is not there."""
    try:
        http_request(
            get_default_host_creds(uri),
            "/health",
            "GET",
            max_retries=0,
            timeout=PROBE_SECONDS,
            raise_on_status=False,
        )
    except MlflowException:
        raise InputError(
            f"The tracking server at {without_credentials(uri)} is unreachable. Start it, or change "
            "MLFLOW_TRACKING_URI."
        ) from None
