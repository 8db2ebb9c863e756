"""The user's MLflow store."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import mlflow
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.utils.databricks_utils import get_databricks_host_creds
from mlflow.utils.uri import is_databricks_uri

from featsel_mlflow.errors import InputError, cannot_fetch, without_credentials
from featsel_mlflow.tracking.guards import check_server, guarded, is_server, sqlite_file
from featsel_mlflow.tracking.launcher import working_folder
from featsel_mlflow.tracking.portable import is_database

LOCAL_UI = "http://127.0.0.1:5000"


@dataclass(frozen=True)
class Store:
    uri: str
    client: MlflowClient
    registry: str

    @property
    def name(self) -> str:
        return without_credentials(self.uri)

    @property
    def served(self) -> bool:
        return is_server(self.uri) or self.on_databricks

    @property
    def on_databricks(self) -> bool:
        return bool(is_databricks_uri(self.uri))

    @property
    def ui(self) -> str:
        if self.on_databricks:
            return str(get_databricks_host_creds(self.uri).host.rstrip("/"))
        return self.name.rstrip("/") if self.served else LOCAL_UI

    def check_reachable(self) -> None:
        if is_server(self.uri):
            check_server(self.uri)

    def experiments(self) -> dict[str, str]:
        """The id of each, by name."""
        pages = [self.client.search_experiments()]
        while pages[-1].token:
            pages.append(self.client.search_experiments(page_token=pages[-1].token))
        return {each.name: each.experiment_id for page in pages for each in page}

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


def open_store(uri: str | None = None, create: bool = False, registry: str | None = None) -> Store:
    given = uri or mlflow.get_tracking_uri()
    registry = registry or (_registry_of(uri) if uri else mlflow.get_registry_uri())
    uri, registry = absolute(given), absolute(registry)
    if registry != uri:
        check_registry(registry)
    with _opening(uri), guarded(uri, create):
        return Store(uri, MlflowClient(uri, registry), registry)


def _registry_of(uri: str) -> str:
    """As MLflow's client decides it. On Databricks that is Unity Catalog."""
    default = uri.replace("databricks", "databricks-uc", 1) if is_databricks_uri(uri) else uri
    return os.environ.get("MLFLOW_REGISTRY_URI") or default


def check_registry(uri: str) -> None:
    """A registry kept apart from the runs is a database that must not be migrated either."""
    if is_database(uri):
        with _opening(uri), guarded(uri, create=True):
            pass


@contextmanager
def _opening(uri: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # each database driver has errors of its own
        cause = without_credentials(str(error)).splitlines()[0][:400]
        raise InputError(f"Cannot open the MLflow store at {without_credentials(uri)}: {cause}") from None


def absolute(uri: str) -> str:
    if ":" not in uri and not uri.startswith("databricks"):  # a folder
        return str(working_folder() / uri)
    path = sqlite_file(uri)
    return uri if path is None or path.is_absolute() else f"sqlite:///{(working_folder() / path).as_posix()}"


def download(uri: str, folder: str) -> Path:
    store = open_store() if uri.startswith(("runs:", "models:", "mlflow-artifacts:")) else None
    try:
        return Path(
            mlflow.artifacts.download_artifacts(
                uri, dst_path=folder, tracking_uri=store.uri if store else None
            )
        )
    except Exception as error:  # each storage client has errors of its own
        raise cannot_fetch(uri, error) from None
