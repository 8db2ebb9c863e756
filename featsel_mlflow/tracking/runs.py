"""Starts, finds and ends runs."""

import os
import secrets
import time
from contextlib import suppress
from typing import Any

import mlflow
from mlflow.entities import Run, RunTag
from mlflow.exceptions import MlflowException
from mlflow.tracking.context.registry import resolve_tags
from mlflow.tracking.default_experiment import registry as default_experiment

from featsel_mlflow import __version__
from featsel_mlflow.errors import InputError, without_credentials
from featsel_mlflow.tracking.quiet import unless_set
from featsel_mlflow.tracking.store import Store

STATUS = "featsel.status"
KIND = "featsel.kind"  # on parents alone
ROLE = "featsel.role"  # on children alone
PARENT = "mlflow.parentRunId"
RESUMED_FROM = "featsel.resumed_from"
RESUMED_BY = "featsel.resumed_by"


def start_run(
    store: Store,
    kind: str,
    experiment: str | None,
    name: str | None = None,
    adopt: bool = True,
    resumes: str | None = None,
) -> str:
    """The run that `mlflow run` made for us, or a new one, nested under the active run if there is one."""
    tags = {KIND: kind, STATUS: "running", "featsel.version": __version__}
    tags |= {RESUMED_FROM: resumes} if resumes else {}
    with store.asking_for("a run"):
        inherited = os.environ.get("MLFLOW_RUN_ID") if adopt else None
        if inherited and _claim(store, inherited):
            store.client.log_batch(inherited, tags=[RunTag(*tag) for tag in tags.items()], synchronous=True)
            return inherited
        outer = store.client.get_run(inherited) if inherited else mlflow.active_run()
        if outer and experiment is None:
            experiment_id, tags[PARENT] = outer.info.experiment_id, outer.info.run_id
        else:
            experiment_id = _experiment_id(store, experiment)
        tags = {key: without_credentials(value) for key, value in resolve_tags(tags).items()}
        return str(store.client.create_run(experiment_id, tags=tags, run_name=name).info.run_id)


def _claim(store: Store, run_id: str) -> bool:
    """Every step of a project inherits its run, which can hold one list. A parameter is set only once."""
    if KIND in store.client.get_run(run_id).data.tags:
        return False
    try:
        store.client.log_param(run_id, "featsel.job", secrets.token_hex(4), synchronous=True)
    except MlflowException as error:
        if error.error_code != "INVALID_PARAMETER_VALUE":
            raise
        return False
    return True


def end_run(store: Store, run_id: str, status: str) -> None:
    """Close a run that has no result, with any children. A store that is gone must not hide the cause."""
    with suppress(Exception):
        store.check_reachable()
        run = store.client.get_run(run_id)
        for each in [*children(store, run), run]:
            if each.info.status == "RUNNING":
                store.client.set_tag(each.info.run_id, STATUS, status.lower())
                terminate(store, each.info.run_id, status)


def mark_resumed(store: Store, run: Run) -> list[str]:
    """Point each earlier attempt at `run`, which continued it. Returns their ids."""
    attempts: list[str] = []
    attempt = run
    while (earlier := attempt.data.tags.get(RESUMED_FROM, "")) not in ("", run.info.run_id, *attempts):
        attempts.append(earlier)
        try:
            attempt = store.client.get_run(earlier)
        except MlflowException:  # it was logged to another store
            break
        if attempt.info.lifecycle_stage == "active":
            end_run(store, earlier, "KILLED")
            store.client.set_tag(earlier, RESUMED_BY, run.info.run_id)
    return attempts


def children(store: Store, parent: Run) -> list[Run]:
    query = f"tags.`{PARENT}` = '{parent.info.run_id}' and tags.`{ROLE}` != ''"
    return list(store.client.search_runs([parent.info.experiment_id], query))


def parent_of(store: Store, run: Run) -> Run:
    """The search that a child belongs to. Any other run stands for itself."""
    return store.client.get_run(run.data.tags[PARENT]) if ROLE in run.data.tags else run


def check_artifacts(store: Store, run_id: str, settings: dict[str, Any]) -> None:
    """Log the first one before the work, so that a store that takes none wastes none."""
    try:
        store.client.log_dict(run_id, settings, "settings.json")
    except Exception as error:  # each storage client has errors of its own
        place = store.client.get_run(run_id).info.artifact_uri
        mend = "Install it" if isinstance(error, ImportError) else "Check the credentials and permissions"
        raise InputError(
            without_credentials(f"Cannot write the run's files to {place}: {str(error)[:300].rstrip('.')}.")
            + f" {mend}, and run again."
        ) from None


def active_experiment() -> tuple[str, str] | None:
    """Its "id" or its "name", from the environment. `mlflow.set_experiment` puts the id there."""
    ways = ((by, os.environ.get(f"MLFLOW_EXPERIMENT_{by.upper()}")) for by in ("id", "name"))
    return next(((by, value) for by, value in ways if value), None)


def _experiment_id(store: Store, name: str | None) -> str:
    if name is None:
        by, name = active_experiment() or ("id", str(default_experiment.get_experiment_id()))
        if by == "id":
            return name
    if store.client.get_experiment_by_name(name) is None:
        with suppress(MlflowException):  # another run may have made it just now
            return str(store.client.create_experiment(name))
    if (experiment := store.client.get_experiment_by_name(name)) is None:
        raise InputError(f"Cannot create the experiment {name!r} in {store.name}.")
    return str(experiment.experiment_id)


def terminate(store: Store, run_id: str, status: str) -> None:
    """MLflow would print two links for every run, with the URI's credentials in them."""
    with unless_set("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true"):
        store.client.set_terminated(run_id, status)


def now() -> int:
    return int(time.time() * 1000)
