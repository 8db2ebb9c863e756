"""Starts the parent run, and logs a record's folder to it and to its children."""

import json
import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import mlflow
from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, Run, RunTag
from mlflow.exceptions import MlflowException
from mlflow.tracking.context.registry import resolve_tags

from featsel_mlflow import __version__
from featsel_mlflow.errors import InputError, without_credentials
from featsel_mlflow.tracking import view
from featsel_mlflow.tracking.store import Store
from featsel_mlflow.tracking.transformer import log_transformer

STATUS = "featsel.status"
KIND = "featsel.kind"  # on parents alone
PARENT = "mlflow.parentRunId"
RESUMED_BY = "featsel.resumed_by"
_LONGEST_PARAMETER = 6000
_MOST_SCHEMA_COLUMNS = 5000


def start_run(
    store: Store, kind: str, experiment: str | None, name: str | None = None, adopt: bool = True
) -> str:
    """The run that `mlflow run` made for us, or a new one, nested under the active run if there is one."""
    tags = {KIND: kind, STATUS: "running", "featsel.version": __version__}
    with store.asking_for("a run"):
        if adopt and (run_id := os.environ.get("MLFLOW_RUN_ID")):
            store.client.log_batch(run_id, tags=[RunTag(*tag) for tag in tags.items()], synchronous=True)
            return run_id
        if (active := mlflow.active_run()) and experiment is None:
            experiment_id, tags[PARENT] = active.info.experiment_id, active.info.run_id
        else:
            experiment_id = _experiment_id(store, experiment)
        tags = {key: without_credentials(value) for key, value in resolve_tags(tags).items()}
        return str(store.client.create_run(experiment_id, tags=tags, run_name=name).info.run_id)


def end_run(store: Store, run_id: str, status: str) -> None:
    """Close a run that has no result, with any children. A store that is gone must not hide the cause."""
    with suppress(Exception):
        run = store.client.get_run(run_id)
        for each in [*children(store, run), run]:
            if each.info.status == "RUNNING":
                store.client.set_tag(each.info.run_id, STATUS, status.lower())
                _terminate(store, each.info.run_id, status)


def mark_resumed(store: Store, earlier: str, run_id: str) -> None:
    end_run(store, earlier, "KILLED")
    store.client.set_tag(earlier, RESUMED_BY, run_id)
    store.client.set_tag(run_id, "featsel.resumed_from", earlier)


def children(store: Store, parent: Run) -> list[Run]:
    query = f"tags.`{PARENT}` = '{parent.info.run_id}' and tags.`featsel.role` != ''"
    return list(store.client.search_runs([parent.info.experiment_id], query))


def link(store: Store, run: Run, base: str | None = None) -> str:
    compare = run.data.tags.get(KIND) == "search"
    return f"{base or store.ui}/{view.path_to(run.info.experiment_id, run.info.run_id, compare)}"


def log_record(store: Store, run_id: str, folder: Path, status: str = "FINISHED") -> str:
    """Log everything, replacing what an earlier try left. Returns the link that opens it."""
    record = json.loads((folder / "record.json").read_text("utf-8"))
    client = store.client
    run = client.get_run(run_id)
    experiment_id = run.info.experiment_id
    compare = run.data.tags.get(KIND) == "search"
    client.log_artifacts(run_id, str(folder / "artifacts"))
    for stale in children(store, run):
        _terminate(store, stale.info.run_id, "KILLED")
        client.delete_run(stale.info.run_id)
    for place, child in enumerate(record["children"]):
        _log_child(store, run, child, record["status"], folder, str(place))
    client.log_inputs(run_id, [_dataset(record["dataset"])])
    if record["status"] == "complete":
        log_transformer(
            store,
            run,
            record["features"],
            folder / "artifacts" / "features.json",
            record["parameters"].get("register"),
        )
    if compare:
        view.save_view(store, experiment_id, run_id, record["name"])
    markdown = view.markdown_link(store, view.path_to(experiment_id, run_id, compare), compare)
    view.link_from_experiment(store, experiment_id, markdown)
    warned = "".join(f"\n\n**Warning:** {line}" for line in record["cautions"])
    tags = {
        view.NOTE: f"{record['description']} {markdown}{warned}"[:7000],
        STATUS: record["status"],
        "featsel.fingerprint": record["dataset"]["digest"],
    }
    curves = [Metric(name, value, _now(), step) for name, value, step in record["curves"]]
    _log_values(store, run_id, record["metrics"], _unlogged(record["parameters"], run), tags, curves)
    _terminate(store, run_id, status, record["name"] if _has_random_name(run) else None)
    return link(store, run)


def _experiment_id(store: Store, name: str | None) -> str:
    from mlflow.tracking import fluent

    name = name or (None if fluent._active_experiment_id else os.environ.get("MLFLOW_EXPERIMENT_NAME"))
    if name is None:
        return str(fluent._active_experiment_id or os.environ.get("MLFLOW_EXPERIMENT_ID") or "0")
    if store.client.get_experiment_by_name(name) is None:
        with suppress(MlflowException):  # another run may have made it just now
            return str(store.client.create_experiment(name))
    if (experiment := store.client.get_experiment_by_name(name)) is None:
        raise InputError(f"Cannot create the experiment {name!r} in {store.name}.")
    return str(experiment.experiment_id)


def _has_random_name(run: Run) -> bool:
    """MLflow names a run like "gifted-owl-42" unless the user names it."""
    from mlflow.utils.name_utils import _GENERATOR_NOUNS, _GENERATOR_PREDICATES

    name = re.fullmatch(r"(\w+)-(\w+)-\d+", run.info.run_name)
    return bool(name and name[1] in _GENERATOR_PREDICATES and name[2] in _GENERATOR_NOUNS)


def _unlogged(parameters: dict[str, str], run: Run) -> dict[str, str]:
    """`mlflow run` has logged what was typed, and a parameter cannot change, so others get a prefix."""
    typed = run.data.params
    return {
        f"resolved.{name}" if name in typed else name: value[:_LONGEST_PARAMETER]
        for name, value in parameters.items()
        if typed.get(name) != value[:_LONGEST_PARAMETER]
    }


def _log_child(
    store: Store, parent: Run, child: dict[str, Any], status: str, folder: Path, place: str
) -> None:
    from PIL import Image

    tags = child["tags"] | {PARENT: parent.info.run_id}
    run_id = store.client.create_run(parent.info.experiment_id, tags=tags, run_name=child["name"]).info.run_id
    try:
        store.client.log_artifacts(run_id, str(folder / "children" / place))
        for path in sorted((folder / "images" / place).glob("*.png")):
            with Image.open(path) as image:
                store.client.log_image(run_id, image, key=path.stem, step=0, synchronous=True)
        _log_values(store, run_id, child["metrics"], child["parameters"], {STATUS: status}, [])
    except BaseException:
        end_run(store, run_id, "FAILED")
        raise
    _terminate(store, run_id, "FINISHED")


def _log_values(
    store: Store,
    run_id: str,
    metrics: dict[str, Any],
    parameters: dict[str, Any],
    tags: dict[str, str],
    curves: list[Metric],
) -> None:
    store.client.log_batch(
        run_id,
        [Metric(name, value, _now(), 0) for name, value in metrics.items() if value is not None] + curves,
        [Param(name, str(value)) for name, value in parameters.items()],
        [RunTag(*tag) for tag in tags.items()],
        synchronous=True,
    )


def _terminate(store: Store, run_id: str, status: str, name: str | None = None) -> None:
    """Not `set_terminated`, which prints two links for every run, with the URI's credentials in them."""
    from mlflow.entities import RunStatus

    store.client._tracking_client.store.update_run_info(run_id, RunStatus.from_string(status), _now(), name)


def _dataset(about: dict[str, Any]) -> DatasetInput:
    columns = [{"name": name, "type": kind, "required": False} for name, kind in about["types"].items()]
    dataset = Dataset(
        name=Path(about["name"]).name[:200] or "table",
        digest=about["digest"],
        source_type="local",
        source=json.dumps({"uri": about["name"]}),
        schema=json.dumps({"mlflow_colspec": columns[:_MOST_SCHEMA_COLUMNS]}),
        profile=json.dumps({"num_rows": about["rows"], "num_elements": about["rows"] * len(columns)}),
    )
    return DatasetInput(dataset, [InputTag("mlflow.data.context", "feature selection")])


def _now() -> int:
    return int(time.time() * 1000)
