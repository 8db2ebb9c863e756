"""Opens the user's MLflow store without creating a stray one, migrating it or waiting on it."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from tempfile import gettempdir
from urllib.parse import unquote

import mlflow
import psutil
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from featsel_mlflow.errors import InputError, without_credentials

_DATABASES = ("sqlite", "postgresql", "mysql", "mssql")
_SQLITE = "sqlite:///"
PROBE_SECONDS = 5
LOCAL_UI = "http://127.0.0.1:5000"


@dataclass(frozen=True)
class Store:
    uri: str
    client: MlflowClient

    @property
    def name(self) -> str:
        return without_credentials(self.uri)

    @property
    def served(self) -> bool:
        return self.uri.startswith(("http://", "https://"))

    @property
    def ui(self) -> str:
        return self.name.rstrip("/") if self.served else LOCAL_UI

    @contextmanager
    def asking_for(self, what: str) -> Iterator[None]:
        """MLflow's errors, as ones that say where the search was made."""
        try:
            yield
        except (MlflowException, OSError) as error:
            raise InputError(
                f"Cannot get {what} from {self.name}: {without_credentials(str(error))[:300].rstrip('.')}. "
                "If it is in another store, set MLFLOW_TRACKING_URI or go to that store's folder."
            ) from None


def open_store(uri: str | None = None, create: bool = False) -> Store:
    registry = uri if uri else mlflow.get_registry_uri()
    given = uri = uri or mlflow.get_tracking_uri()
    if uri.startswith(_SQLITE):
        path = _database_path(uri)
        uri = uri if Path(_file_of(uri)).is_absolute() else f"{_SQLITE}{path.as_posix()}"
        if not path.exists() and not create:
            raise InputError(
                f"There is no MLflow store at {uri}. Go to the folder that you ran in, or set "
                "MLFLOW_TRACKING_URI."
            )
    try:
        if uri.partition(":")[0].partition("+")[0] in _DATABASES:
            with _one_at_a_time(uri):
                _check_schema(uri, create)
                client = MlflowClient(uri, uri if registry == given else registry)
        else:
            _check_server(uri)
            client = MlflowClient(uri, registry)
    except InputError:
        raise
    except Exception as error:  # each database driver has errors of its own
        cause = without_credentials(str(error)).splitlines()[0][:400]
        raise InputError(f"Cannot open the MLflow store at {without_credentials(uri)}: {cause}") from None
    return Store(uri, client)


def download(uri: str, folder: str) -> Path:
    store = open_store() if uri.startswith(("runs:", "models:", "mlflow-artifacts:")) else None
    try:
        return Path(
            mlflow.artifacts.download_artifacts(
                uri, dst_path=folder, tracking_uri=store.uri if store else None
            )
        )
    except Exception as error:  # so has each storage client
        raise InputError(without_credentials(f"Cannot fetch {uri}: {error}")[:600]) from None


def _file_of(uri: str) -> str:
    return unquote(uri.removeprefix(_SQLITE).partition("?")[0])


def _database_path(uri: str) -> Path:
    """`mlflow run` starts us in the project's folder, but a relative path means the caller's."""
    path = Path(_file_of(uri))
    if not path.is_absolute() and "MLFLOW_RUN_ID" in os.environ and (caller := launcher()):
        return Path(caller.cwd()) / path
    return path.absolute()


def launcher() -> psutil.Process | None:
    """The process that started this one, looking past the shell that `mlflow run` puts between."""
    shells = ("bash", "sh", "cmd", "cmd.exe")
    return next((parent for parent in psutil.Process().parents() if parent.name() not in shells), None)


@contextmanager
def _one_at_a_time(uri: str) -> Iterator[None]:
    """Two runs must not create one database together. SQLite's lock is portable and dies with its holder."""
    lock = Path(gettempdir()) / f"featsel-{sha256(f'{Path.home()} {uri}'.encode()).hexdigest()[:16]}.lock"
    with closing(sqlite3.connect(lock, timeout=120, isolation_level=None)) as connection:
        connection.execute("BEGIN EXCLUSIVE")
        yield


def _check_schema(uri: str, create: bool) -> None:
    """MLflow would migrate an older database in place, and lock the MLflow that made it out."""
    import sqlalchemy
    from mlflow.store.db import utils

    if uri.startswith(_SQLITE) and not _database_path(uri).exists():
        return
    engine = sqlalchemy.create_engine(
        uri,
        connect_args={"connect_timeout": PROBE_SECONDS} if uri.startswith(("postgresql", "mysql")) else {},
    )
    try:
        used = sqlalchemy.inspect(engine).has_table("experiments")
        found = utils._get_schema_version(engine) if used else None
    finally:
        engine.dispose()
    if not used and not create:
        raise InputError(f"The database at {without_credentials(uri)} holds no MLflow store.")
    if used and found != utils._get_latest_schema_revision():
        raise InputError(
            f"The store at {without_credentials(uri)} was made by another version of MLflow than the "
            f"{mlflow.__version__} in this environment, and was left untouched. Install the same "
            "version in both, "
            "or serve the store with `mlflow server` and point MLFLOW_TRACKING_URI at that."
        )


def _check_server(uri: str) -> None:
    """MLflow's own retries would take minutes to report a server that is not there."""
    if not uri.startswith(("http://", "https://")):
        return
    from mlflow.utils.credentials import get_default_host_creds
    from mlflow.utils.rest_utils import http_request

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
