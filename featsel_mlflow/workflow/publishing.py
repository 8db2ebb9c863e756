"""A result goes to disk first and to MLflow second, so that a lost server loses nothing."""

import shutil
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sklearn.utils.validation import check_is_fitted

from featsel_mlflow.errors import LoggingError, listed, warn, without_credentials
from featsel_mlflow.filters.selection import Selection
from featsel_mlflow.settings import RunSettings, checked
from featsel_mlflow.tracking import links, runs
from featsel_mlflow.tracking.origin import store_of_run
from featsel_mlflow.tracking.record import read_record, write_record
from featsel_mlflow.tracking.store import Store, open_store
from featsel_mlflow.tracking.upload import log_record
from featsel_mlflow.workflow.workspace import whole_id, workspace


def log_search(
    search: Any, *, run_name: str | None = None, experiment: str | None = None, register: str | None = None
) -> str:
    """Log a fitted search to MLflow, with the list, scores, figures and report that `featsel run` logs.

    The search gets a new run. If a run is active, the new one is nested under it.

    Parameters
    ----------
    search : FeatureSearch
        A fitted search.
    run_name : str, default=None
        The run's name. By default it is made from the target and the size of the list.
    {experiment}
    {register}

    Returns
    -------
    run_id : str
        The id of the new run, which `load_features` takes.

    Examples
    --------
    >>> from sklearn.datasets import make_regression
    >>> from featsel_mlflow import FeatureSearch, load_features, log_search
    >>> X, y = make_regression(200, 8, n_informative=2, noise=20, shuffle=False, random_state=0)
    >>> search = FeatureSearch(model="linear").fit(X, y)
    >>> run_id = log_search(search, experiment="demo", register="demo-columns@best")
    >>> load_features(run_id)
    ['x0', 'x1']
    """
    check_is_fitted(search)
    settings = checked(RunSettings(register=register, experiment=experiment))
    where = {"register": settings.register, "experiment": settings.experiment}
    store = open_store(create=True)
    run_id = runs.start_run(store, "search", settings.experiment, run_name, adopt=False)
    publish(store, run_id, replace(search.result_, settings=search.result_.settings | where), "frame")
    return run_id


def publish(
    store: Store, run_id: str, result: Selection, data_name: str, status: str = "FINISHED"
) -> runs.Run:
    folder = workspace(run_id) / "results"
    meant = {"uri": store.name, "registry": without_credentials(store.registry)}
    try:
        failures = write_record(result, folder, run_id, without_credentials(data_name), meant)
    except OSError as error:
        runs.end_run(store, run_id, "FAILED")
        raise LoggingError(
            f"Could not save the results in {folder}: {error.strerror or error}.\n"
            f"The list is: {listed(result.features, len(result.features))}"
        ) from None
    for failure in failures:
        warn(failure)
    return _log(store, run_id, folder, read_record(folder), status)


def log_later(reference: str) -> tuple[str, str]:
    """Log saved results to their run, or to a new one if its store is gone. Returns its id and link."""
    folder = Path(reference) if Path(reference).is_dir() else workspace(whole_id(reference)) / "results"
    folder = folder.absolute().parent if folder.absolute().name == "artifacts" else folder
    record = read_record(folder)
    store, run = store_of_run(record["run_id"], record.get("store"))
    if run and run.info.status == "FINISHED" and run.data.tags.get(runs.STATUS) == "complete":
        return run.info.run_id, links.link(store, run)  # no logged list is ever replaced
    if run:
        return run.info.run_id, links.link(store, _log(store, run.info.run_id, folder, record, "FINISHED"))
    warn(f"The store of run {record['run_id']} is out of reach, so a copy goes to {store.name}.")
    run_id = runs.start_run(store, record["kind"], record["parameters"].get("experiment"), adopt=False)
    with TemporaryDirectory() as scratch:
        copy = Path(shutil.copytree(folder, Path(scratch) / "results"))
        if (page := copy / "artifacts" / "report.html").exists():
            page.write_bytes(page.read_bytes().replace(record["run_id"].encode(), run_id.encode()))
        return run_id, links.link(store, _log(store, run_id, copy, record, "FINISHED"))


def _log(store: Store, run_id: str, folder: Path, record: dict[str, Any], status: str) -> runs.Run:
    """The saved results are deleted once they are in their own run."""
    own = workspace(record["run_id"])
    saved = folder if run_id == record["run_id"] else own / "results"
    try:
        store.check_reachable()
        refusals = log_record(store, run_id, folder, record, status)
        run = store.client.get_run(run_id)
        attempts = runs.mark_resumed(store, run)
    except Exception as error:  # a server, database or artifact store can fail in many ways
        runs.end_run(store, run_id, "FAILED")
        raise LoggingError(
            f"Could not log to {store.name}: {without_credentials(str(error))[:300]}\n"
            f"The results are safe in {saved / 'artifacts'}\n"
            f"Log them later with: featsel log {record['run_id']}"
        ) from None
    for refusal in refusals:
        warn(refusal)
    if run_id == record["run_id"]:  # a partial run keeps its trials, to resume
        shutil.rmtree(own / "results" if record["status"] == "partial" else own, ignore_errors=True)
    for earlier in attempts:
        shutil.rmtree(workspace(earlier), ignore_errors=True)
    return run
