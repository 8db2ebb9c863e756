"""Reads a logged list back."""

import json
import math
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mlflow
from mlflow.entities import Run

from featsel_mlflow.errors import InputError, counted, warn
from featsel_mlflow.parsers import parsed, positive_count
from featsel_mlflow.tables.names import as_in
from featsel_mlflow.tracking.latest import latest_finished, own_latest
from featsel_mlflow.tracking.quiet import unless_set
from featsel_mlflow.tracking.runs import PARENT, RESUMED_BY, ROLE, STATUS, children, parent_of
from featsel_mlflow.tracking.store import Store, open_store

READABLE_FORMATS = (1,)
LATEST = (None, "latest")


def load_features(
    run: str | None = None,
    threshold: float | None = None,
    *,
    size: int | None = None,
    experiment: str | None = None,
    allow_partial: bool = False,
    tracking_uri: str | None = None,
) -> list[str]:
    """Load the list of columns that a logged run chose.

    Parameters
    ----------
    run : str, default=None
        A run's id or its first characters, `runs:/ID`, or a registered list as `models:/name@alias` or
        `models:/name/version`. A child run gives its own list. By default it is your own newest
        selection, in the active experiment if one is set.
    threshold : float, default=None
        Instead of the chosen list, load the one that clustering alone gave at this threshold. It must be
        one of the search's `thresholds`.
    size : int, default=None
        Instead of the chosen list, load the best-scoring one with at most this many columns.
    experiment : str, default=None
        Instead of naming a run, take the latest finished selection in this experiment, whoever ran it.
    allow_partial : bool, default=False
        Accept the best list so far of a run that stopped early. Otherwise such a run is an error.
    tracking_uri : str, default=None
        The MLflow store to read. By default it is the one that MLflow is set to use.

    Returns
    -------
    features : list of str
        The names, in the order of the table that they were chosen from.

    Examples
    --------
    This loads the run that the example of `log_search` logs.

    >>> from featsel_mlflow import load_features
    >>> load_features("models:/demo-columns@best")
    ['x0', 'x1']
    >>> load_features(experiment="demo", size=1)
    ['x1']
    """
    return _names(load_selection(open_store(tracking_uri), run, threshold, experiment, allow_partial, size))


def use_features(
    run: str | None = None,
    threshold: float | None = None,
    *,
    size: int | None = None,
    experiment: str | None = None,
    allow_partial: bool = False,
    tracking_uri: str | None = None,
) -> list[str]:
    """Load a list as `load_features` does, and record in the active MLflow run that it was used.

    Call it inside your training run. That run gets the tag `featsel.selection`, which is the id of the
    run that chose the list, and a copy of the list as the artifact `featsel/features.json`.

    Parameters
    ----------
    run, threshold, size, experiment, allow_partial, tracking_uri
        Which list to load, and from where. See `load_features`.

    Returns
    -------
    features : list of str
        The names, in the order of the table that they were chosen from.

    Examples
    --------
    This loads the run that the example of `log_search` logs.

    >>> import mlflow
    >>> from featsel_mlflow import use_features
    >>> with mlflow.start_run():
    ...     features = use_features("models:/demo-columns@best")
    >>> features
    ['x0', 'x1']
    """
    if mlflow.active_run() is None:
        raise InputError("use_features needs an active run. Call it inside `with mlflow.start_run():`.")
    selection = load_selection(open_store(tracking_uri), run, threshold, experiment, allow_partial, size)
    mlflow.set_tags(
        {"featsel.selection": selection["run_id"], "featsel.n_features": len(selection["features"])}
    )
    mlflow.log_dict(selection, "featsel/features.json")
    return _names(selection)


class _SpacedNames(list[str]):
    """`read_table` strips spaces around a name, and pandas does not. A frame calls a callable key."""

    def __call__(self, frame: Any) -> list[str]:
        spelled = {ours: theirs for theirs, ours in as_in(frame.columns, self).items()}
        return [spelled.get(name, name) for name in self]

    def __add__(self, others: Any) -> Any:
        return _SpacedNames([*self, *others])


def _names(selection: dict[str, Any]) -> list[str]:
    names, header = selection["features"], selection.get("reading", {}).get("conventions", {}).get("header")
    return _SpacedNames(names) if header or any(name != name.strip() for name in names) else list(names)


def load_selection(
    store: Store,
    reference: str | None,
    threshold: float | None = None,
    experiment: str | None = None,
    allow_partial: bool = False,
    size: int | None = None,
) -> dict[str, Any]:
    """The whole of `features.json`, with the id of the run that it came from."""
    run = find_run(store, reference, experiment)
    if threshold is not None and size is not None:
        raise InputError("Give a threshold or a size, not both.")
    if threshold is not None:
        run = _at_threshold(store, run, threshold)
    _check_complete(run, allow_partial)
    content = _read_json(store, run.info.run_id, "features.json")
    if content.get("format") not in READABLE_FORMATS:
        raise InputError(
            f"Run {run.info.run_id} has a list in format {content.get('format')}. Upgrade "
            "featsel-mlflow to read it."
        )
    if size is not None:
        content.pop("confirmed", None)
        content |= _of_size(store, run, parsed("size", size, positive_count))
    if reference in LATEST:
        purpose = "with no target" if content["target"] is None else f"for the target {content['target']!r}"
        print(
            f"Loaded {counted(len(content['features']), 'column')} {purpose}, from run {run.info.run_id}.",
            file=sys.stderr,
        )
        if content["target"] is None:
            warn(f"The latest run, {run.info.run_id}, was given no target, so its list may hold yours.")
    return {"cv_score": run.data.metrics.get("cv_score")} | content | {"run_id": run.info.run_id}


def load_profile(store: Store, run_id: str) -> dict[str, Any] | None:
    return _read_json(store, run_id, "profile.json") if _has(store, run_id, "profile.json") else None


def _of_size(store: Store, run: Run, size: int) -> dict[str, Any]:
    """A pruned trial's score is rough, so it wins only where no complete one comes as near to `size`."""
    parent = parent_of(store, run)
    run_id = parent.info.run_id
    sizes = _read_json(store, run_id, "sizes.json") if _has(store, run_id, "sizes.json") else {}
    if sizes:
        lists = sizes["lists"]
    else:  # 0.1.0 logged the best of each size as a child
        with store.asking_for(f"the lists of run {run_id}"):
            lists = [
                each.data.metrics | {"pruned": False, "run": each.info.run_id}
                for each in children(store, parent)
            ]
    if not (short := [each for each in lists if each["n_features"] <= size]):
        shortest = min((int(each["n_features"]) for each in lists), default=None)
        hint = f"Its shortest has {shortest}." if shortest else "Only a search has lists of other sizes."
        raise InputError(f"Run {run_id} has no list of at most {counted(size, 'column')}. {hint}")
    longest = max((each["n_features"] for each in short if not each["pruned"]), default=0)
    short = [each for each in short if not each["pruned"] or each["n_features"] > longest]
    best = max(short, key=lambda each: (each["cv_score"], -each["n_features"]))
    names = best.get("features") or _read_json(store, best["run"], "features.json")["features"]
    return {
        "features": names,
        "clusters": {name: [] for name in names},
        "cv_score": best["cv_score"],
        "size": size,
        **{key: best.get(key) for key in ("threshold", "ranker")},
        **({"reading": sizes["reading"]} if "reading" in sizes else {}),
    }


def _has(store: Store, run_id: str, name: str) -> bool:
    with store.asking_for(f"the files of run {run_id}"):
        return any(each.path == name for each in store.client.list_artifacts(run_id))


def _read_json(store: Store, run_id: str, name: str) -> dict[str, Any]:
    quietly = unless_set("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    with store.asking_for(f"the list of run {run_id}"), TemporaryDirectory() as folder, quietly:
        return dict(
            json.loads(Path(store.client.download_artifacts(run_id, name, folder)).read_text("utf-8"))
        )


def find_run(store: Store, reference: str | None, experiment: str | None = None) -> Run:
    """A run that was resumed stands for the run that continued it."""
    if reference in LATEST:
        with store.asking_for("the latest run"):
            return own_latest(store) if experiment is None else latest_finished(store, experiment)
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
    experiments = list(store.experiments().values())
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
    if status is None and run.info.status == "FINISHED":
        raise InputError(f"Run {run_id} holds no feature selection.")
    if status == "partial" and not allow_partial:
        raise InputError(
            f"Run {run_id} is partial: it stopped early. Continue it with "
            f"resume={run.data.tags[PARENT] if ROLE in run.data.tags else run_id}, "
            "or take its best list so far with allow_partial=True (--allow-partial)."
        )
    if status not in ("complete", "partial"):
        raise InputError(
            f"Run {run_id} did not finish (it is {run.info.status}), so it has no list to trust. "
            "To load an earlier one, give its id."
        )
    if run.info.status in ("FAILED", "KILLED") and not allow_partial:  # as by a Ctrl-C during logging
        raise InputError(
            f"Run {run_id} logged a whole list, but was then marked {run.info.status}. Take the list with "
            "allow_partial=True (--allow-partial)."
        )
