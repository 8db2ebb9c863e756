"""Where a run's pages are in MLflow's UI."""

from pathlib import Path

from mlflow.entities import Run
from mlflow.utils.file_utils import local_file_uri_to_path
from mlflow.utils.uri import is_local_uri

from featsel_mlflow.tracking.runs import KIND
from featsel_mlflow.tracking.store import Store

_CLASSIC = "workflowType=machine_learning"  # without it, an experiment opens on the page for GenAI


def link(store: Store, run: Run, base: str | None = None) -> str:
    return address(store, first_page(store, run), base)


def report_address(store: Store, run: Run) -> str:
    """The page itself if it is a file here, and otherwise its place in the UI."""
    if is_local_uri(run.info.artifact_uri, is_tracking_or_registry_uri=False):
        return str(Path(local_file_uri_to_path(run.info.artifact_uri)) / "report.html")
    return address(store, report_page(store, run))


def address(store: Store, page: str, base: str | None = None) -> str:
    return f"{base or store.ui}/{page.lstrip('/')}"


def has_view(store: Store, run: Run) -> bool:
    """Each view is a tag of the experiment, and Databricks allows an experiment only 1,000."""
    return run.data.tags.get(KIND) == "search" and not store.on_databricks


def first_page(store: Store, run: Run) -> str:
    if not has_view(store, run):
        return report_page(store, run)
    return f"{_runs(store, run)}?{_CLASSIC}&viewStateShareKey={run.info.run_id}&compareRunsMode=CHART"


def run_page(store: Store, run: Run) -> str:
    return f"{_runs(store, run)}/{run.info.run_id}?{_CLASSIC}"


def report_page(store: Store, run: Run) -> str:
    return f"{_runs(store, run)}/{run.info.run_id}/artifacts/report.html?{_CLASSIC}"


def _runs(store: Store, run: Run) -> str:
    return f"{'/ml' if store.on_databricks else '#'}/experiments/{run.info.experiment_id}/runs"
