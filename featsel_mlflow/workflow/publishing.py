"""A result goes to disk first and to MLflow second, so that a lost server loses nothing."""

import json
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from featsel_mlflow.errors import InputError, LoggingError, without_credentials
from featsel_mlflow.filters.selection import Selection
from featsel_mlflow.workflow.workspace import workspace

if TYPE_CHECKING:
    from featsel_mlflow.tracking.store import Store


def log_search(
    search: Any, *, run_name: str | None = None, experiment: str | None = None, register: str | None = None
) -> str:
    """Log a fitted `FeatureSearch` as `featsel run` would, under the active run if there is one.

    Returns the id of the new run.
    """
    from dataclasses import replace

    from sklearn.utils.validation import check_is_fitted

    from featsel_mlflow.settings import RunSettings, checked
    from featsel_mlflow.tracking.runs import start_run
    from featsel_mlflow.tracking.store import open_store

    check_is_fitted(search)
    register = checked(RunSettings(register=register)).register
    store = open_store(create=True)
    run_id = start_run(store, "search", experiment, run_name, adopt=False)
    publish(
        store,
        run_id,
        replace(search.result_, settings=search.result_.settings | {"register": register}),
        "frame",
    )
    return run_id


def publish(
    store: "Store",
    run_id: str,
    result: Selection,
    data_name: str,
    interrupted: bool = False,
    resumes: str | None = None,
) -> str:
    from featsel_mlflow.tracking.record import write_record

    folder = workspace(run_id) / "results"
    for failure in write_record(result, folder, run_id, without_credentials(data_name)):
        print(f"Warning: {failure}", file=sys.stderr)
    return _log(store, run_id, folder, "KILLED" if interrupted else "FINISHED", resumes)


def log_later(reference: str, experiment: str | None) -> tuple[str, str]:
    """Log saved results to their run, or to a new one if this store does not have it."""
    from featsel_mlflow.tracking.loading import find_run
    from featsel_mlflow.tracking.runs import start_run
    from featsel_mlflow.tracking.store import open_store

    folder = Path(reference) if Path(reference).is_dir() else workspace(reference) / "results"
    if not (folder / "record.json").exists():
        raise InputError(f"There are no saved results in {folder}.")
    record = json.loads((folder / "record.json").read_text("utf-8"))
    store = open_store(create=True)
    try:
        run_id = find_run(store, record["run_id"]).info.run_id
    except InputError:
        run_id = start_run(store, record["kind"], experiment, adopt=False)
        if (page := folder / "artifacts" / "report.html").exists():
            page.write_bytes(page.read_bytes().replace(record["run_id"].encode(), run_id.encode()))
    link = _log(store, run_id, folder, "FINISHED", None)
    return run_id, link


def _log(store: "Store", run_id: str, folder: Path, status: str, resumes: str | None) -> str:
    from featsel_mlflow.tracking import runs

    try:
        link = runs.log_record(store, run_id, folder, status)
        if resumes:
            runs.mark_resumed(store, resumes, run_id)
    except Exception as error:  # a server, database or artifact store can fail in many ways
        runs.end_run(store, run_id, "FAILED")
        raise LoggingError(
            f"Could not log to {store.name}: {without_credentials(str(error))[:300]}\n"
            f"The results are safe in {folder / 'artifacts'}\nLog them later with: featsel log {run_id}"
        ) from None
    record = json.loads((folder / "record.json").read_text("utf-8"))
    # Only a partial run is worth resuming.
    for done in [record["run_id"], *filter(None, [resumes])]:
        keep_trials = record["status"] == "partial" and done != resumes
        shutil.rmtree(workspace(done) / "results" if keep_trials else workspace(done), ignore_errors=True)
    return link
