"""Logs a record's folder to its run and to the children."""

import json
import re
from itertools import accumulate
from pathlib import Path
from typing import Any

from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, Run, RunTag
from mlflow.utils import name_utils
from PIL import Image

from featsel_mlflow.tracking import description, links, view
from featsel_mlflow.tracking.registry import register
from featsel_mlflow.tracking.runs import PARENT, STATUS, children, end_run, now, terminate
from featsel_mlflow.tracking.store import Store
from featsel_mlflow.tracking.transformer import log_transformer

_LONGEST_PARAMETER = 6000
_MOST_SCHEMA_COLUMNS = 5000
_LONGEST_SCHEMA = 1_000_000  # a store takes 1,048,575 characters


def log_record(store: Store, run_id: str, folder: Path, record: dict[str, Any], status: str) -> list[str]:
    """Log everything and end the run with `status`. Returns a warning for each thing that the store refused.

    A second try completes what the first left, since a user who may only edit cannot delete it.
    """
    client, run = store.client, store.client.get_run(run_id)
    client.log_artifacts(run_id, str(folder / "artifacts"))
    curves = [Metric(name, value, now(), step) for name, value, step in record["curves"]]
    tags = {"featsel.fingerprint": record["dataset"]["digest"]} | view.row_tags(
        run_id, len(record["children"])
    )
    _log_values(store, run_id, record["metrics"], _unlogged(record["parameters"], run), tags, curves)
    earlier = {child.info.run_name: child for child in children(store, run)}
    for place, child in enumerate(record["children"]):
        _log_child(store, run, child, earlier.pop(child["name"], None), record["status"], folder, str(place))
    client.log_inputs(run_id, [_dataset(record["dataset"])])
    refusals = _log_model(store, run, record, folder) if record["status"] == "complete" else []
    name = record["name"] if _has_random_name(run) else run.info.run_name
    if links.has_view(store, run):
        view.save(store, run, name, record)
    description.link_from_experiment(store, run, name)
    tags = {description.NOTE: description.of_run(store, run, record, refusals), STATUS: record["status"]}
    _log_values(store, run_id, {}, {}, tags, [])
    client.update_run(run_id, name=name)
    terminate(store, run_id, status)
    return refusals


def _log_model(store: Store, run: Run, record: dict[str, Any], folder: Path) -> list[str]:
    model_id = log_transformer(store, run, record["features"], folder / "artifacts" / "features.json")
    if model_id is None:
        return ["The list was logged without a transformer, which needs a store of MLflow 3."]
    return register(store, run.info.run_id, model_id, record) if "register" in record["parameters"] else []


def _has_random_name(run: Run) -> bool:
    """MLflow names a run like "gifted-owl-42" unless the user does. Only its private word lists can tell."""
    name = re.fullmatch(r"(\w+)-(\w+)-\d+", run.info.run_name)
    predicates, nouns = (getattr(name_utils, f"_GENERATOR_{kind}", ()) for kind in ("PREDICATES", "NOUNS"))
    return bool(name and name[1] in predicates and name[2] in nouns)


def _unlogged(parameters: dict[str, str], run: Run) -> dict[str, str]:
    """`mlflow run` has logged what was typed, and a parameter cannot change, so others get a prefix."""
    typed = run.data.params
    return {
        f"resolved.{name}" if name in typed else name: value[:_LONGEST_PARAMETER]
        for name, value in parameters.items()
        if typed.get(name) != value[:_LONGEST_PARAMETER]
    }


def _log_child(
    store: Store, parent: Run, child: dict[str, Any], run: Run | None, status: str, folder: Path, place: str
) -> None:
    tags = child["tags"] | {PARENT: parent.info.run_id, description.NOTE: description.of_child(store, parent)}
    tags |= view.row_tags(parent.info.run_id, int(place)) if view.shows(child) else {}
    if run and run.info.status == "FINISHED":
        return _log_values(store, run.info.run_id, {}, {}, tags, [])
    run = run or store.client.create_run(parent.info.experiment_id, tags=tags, run_name=child["name"])
    run_id = run.info.run_id
    try:
        store.client.log_artifacts(run_id, str(folder / "children" / place))
        for path in sorted((folder / "images" / place).glob("*.png")):
            with Image.open(path) as image:
                store.client.log_image(run_id, image, key=path.stem, step=0, synchronous=True)
        _log_values(store, run_id, child["metrics"], child["parameters"], tags | {STATUS: status}, [])
    except BaseException:
        end_run(store, run_id, "FAILED")
        raise
    terminate(store, run_id, "FINISHED")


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
        [Metric(name, value, now(), 0) for name, value in metrics.items() if value is not None] + curves,
        [Param(name, str(value)) for name, value in parameters.items()],
        [RunTag(*tag) for tag in tags.items()],
        synchronous=True,
    )


def _dataset(about: dict[str, Any]) -> DatasetInput:
    columns = [{"name": name, "type": kind, "required": False} for name, kind in about["types"].items()]
    lengths = accumulate(len(json.dumps(column)) + 2 for column in columns[:_MOST_SCHEMA_COLUMNS])
    dataset = Dataset(
        name=Path(about["name"]).name[:200] or "table",
        digest=about["digest"],
        source_type="local",
        source=json.dumps({"uri": about["name"]}),
        schema=json.dumps({"mlflow_colspec": columns[: sum(each < _LONGEST_SCHEMA for each in lengths)]}),
        profile=json.dumps({"num_rows": about["rows"], "num_elements": about["rows"] * len(columns)}),
    )
    return DatasetInput(dataset, [InputTag("mlflow.data.context", "feature selection")])
