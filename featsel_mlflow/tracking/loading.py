"""Reads a logged list back."""

import json
import math
import re
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mlflow
from mlflow.entities import Run

from featsel_mlflow.errors import InputError, unknown, warn
from featsel_mlflow.tracking.quiet import no_progress_bar
from featsel_mlflow.tracking.runs import KIND, PARENT, RESUMED_BY, ROLE, STATUS, children, parent_of
from featsel_mlflow.tracking.store import Store, open_store

READABLE_FORMATS = (1,)
LATEST = "latest"


def load_features(
    run: str | None = None,
    threshold: float | None = None,
    *,
    experiment: str | None = None,
    allow_partial: bool = False,
    tracking_uri: str | None = None,
) -> list[str]:
    """The columns that a run chose.

    `run` is the id of a parent or child run, `runs:/ID`, or `models:/name@alias` or
    `models:/name/version`. Without it, the latest finished run of `experiment` is used.
    `threshold` gives that threshold's list instead of the chosen one.
    """
    return list(
        load_selection(open_store(tracking_uri), run, threshold, experiment, allow_partial)["features"]
    )


def use_features(
    run: str | None = None,
    threshold: float | None = None,
    *,
    experiment: str | None = None,
    allow_partial: bool = False,
    tracking_uri: str | None = None,
) -> list[str]:
    """`load_features`, and a record in the active training run of which selection it used."""
    if mlflow.active_run() is None:
        raise InputError("use_features needs an active run. Call it inside `with mlflow.start_run():`.")
    selection = load_selection(open_store(tracking_uri), run, threshold, experiment, allow_partial)
    mlflow.set_tags(
        {"featsel.selection": selection["run_id"], "featsel.n_features": len(selection["features"])}
    )
    mlflow.log_dict(selection, "featsel/features.json")
    return list(selection["features"])


def load_selection(
    store: Store,
    reference: str | None,
    threshold: float | None = None,
    experiment: str | None = None,
    allow_partial: bool = False,
) -> dict[str, Any]:
    """The whole of `features.json`, with the id of the run that it came from."""
    run = find_run(store, reference, experiment)
    if threshold is not None:
        run = _at_threshold(store, run, threshold)
    _check_complete(run, allow_partial)
    with (
        store.asking_for(f"the list of run {run.info.run_id}"),
        TemporaryDirectory() as folder,
        no_progress_bar(),
    ):
        path = store.client.download_artifacts(run.info.run_id, "features.json", folder)
        content: dict[str, Any] = json.loads(Path(path).read_text("utf-8"))
    if content.get("format") not in READABLE_FORMATS:
        raise InputError(
            f"Run {run.info.run_id} has a list in format {content.get('format')}. Upgrade "
            "featsel-mlflow to read it."
        )
    if reference in (None, LATEST) and content["target"] is None:
        warn(f"The latest run, {run.info.run_id}, was given no target, so its list may hold yours.")
    return content | {"run_id": run.info.run_id}


def find_run(store: Store, reference: str | None, experiment: str | None = None) -> Run:
    """A run that was resumed stands for the run that continued it."""
    if reference in (None, LATEST):
        return _latest(store, experiment)
    if experiment is not None:
        raise InputError("Give a run or an experiment, not both.")
    run_id = str(reference).strip().removeprefix("runs:/").strip("/").partition("/")[0]
    with store.asking_for(f"the run {reference}"):
        if model := re.fullmatch(r"models:/([^@/]+)(?:([@/])([^/]+))?/?", str(reference)):
            run_id = _run_of_model(store, *model.groups())
        elif re.fullmatch(r"[0-9a-f]{4,31}", run_id):
            run_id = _completed(store, run_id)
        run = store.client.get_run(run_id)
        while RESUMED_BY in run.data.tags:
            run = store.client.get_run(run.data.tags[RESUMED_BY])
    return run


def _completed(store: Store, start: str) -> str:
    """The id that begins this way, or the text itself if none does."""
    experiments = [each.experiment_id for each in store.client.search_experiments()]
    found = store.client.search_runs(experiments, f"attributes.run_id LIKE '{start}%'", max_results=2)
    if len(found) > 1:
        raise InputError(f"Several runs begin with {start}. Give more of the id.")
    return str(found[0].info.run_id) if found else start


def _run_of_model(store: Store, name: str, mark: str | None, which: str | None) -> str:
    if which is None:
        return str(store.client.get_logged_model(name).source_run_id)
    if mark == "@" or which == "latest":
        return str(store.client.get_model_version_by_alias(name, which).run_id)
    return str(store.client.get_model_version(name, which).run_id)


def _latest(store: Store, experiment: str | None) -> Run:
    with store.asking_for("the latest run"):
        known = {each.name: each.experiment_id for each in store.client.search_experiments()}
        if experiment is not None and experiment not in known and experiment not in known.values():
            raise InputError(f"{unknown('experiment', experiment, known)} The store is {store.name}.")
        wanted = list(known.values()) if experiment is None else [known.get(experiment, experiment)]
        query = f"tags.`{STATUS}` = 'complete' and tags.`{KIND}` != '' and attributes.status = 'FINISHED'"
        found = store.client.search_runs(wanted, query, max_results=1, order_by=["attributes.end_time DESC"])
    if not found:
        place = f"the experiment {experiment!r} of " if experiment else ""
        raise InputError(f"There is no finished selection in {place}{store.name}.")
    return found[0]


def _at_threshold(store: Store, run: Run, threshold: float) -> Run:
    with store.asking_for(f"the thresholds of run {run.info.run_id}"):
        parent = parent_of(store, run)
        sweep = [child for child in children(store, parent) if child.data.tags[ROLE] == "threshold"]
    for child in sweep:
        if math.isclose(child.data.metrics.get("threshold", math.nan), float(threshold)):
            return child
    tried = ", ".join(sorted((child.data.params.get("threshold", "") for child in sweep), reverse=True))
    raise InputError(
        f"Run {parent.info.run_id} did not try the threshold {threshold}. It has: {tried or 'none'}."
    )


def _check_complete(run: Run, allow_partial: bool) -> None:
    run_id, status = run.info.run_id, run.data.tags.get(STATUS)
    if status is None:
        raise InputError(f"Run {run_id} holds no feature selection.")
    if status == "partial" and not allow_partial:
        raise InputError(
            f"Run {run_id} is partial: it stopped early. Continue it with "
            f"resume={run.data.tags.get(PARENT, run_id)}, "
            "or take its best list so far with allow_partial=True (--allow-partial)."
        )
    if status not in ("complete", "partial"):
        raise InputError(
            f"Run {run_id} did not finish (it is {run.info.status}), so it has no list to trust."
        )
    if run.info.status in ("FAILED", "KILLED") and not allow_partial:  # as by a Ctrl-C during logging
        raise InputError(
            f"Run {run_id} logged a whole list, but was then marked {run.info.status}. Take the list with "
            "allow_partial=True (--allow-partial)."
        )
