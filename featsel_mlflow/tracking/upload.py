"""Logs a record's folder to its run and to the children."""

import json
import re
from pathlib import Path
from typing import Any

from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, Run, RunTag
from mlflow.utils.name_utils import _GENERATOR_NOUNS, _GENERATOR_PREDICATES
from PIL import Image

from featsel_mlflow.tracking import view
from featsel_mlflow.tracking.runs import PARENT, STATUS, children, end_run, now, terminate
from featsel_mlflow.tracking.store import Store
from featsel_mlflow.tracking.transformer import log_transformer

_LONGEST_PARAMETER = 6000
_LONGEST_DESCRIPTION = 7000
_MOST_SCHEMA_COLUMNS = 5000


def log_record(store: Store, run_id: str, folder: Path, record: dict[str, Any], status: str) -> None:
    """Log everything, replacing what an earlier try left, and end the run with `status`."""
    client, run = store.client, store.client.get_run(run_id)
    client.log_artifacts(run_id, str(folder / "artifacts"))
    for stale in children(store, run):
        terminate(store, stale.info.run_id, "KILLED")
        client.delete_run(stale.info.run_id)
    for place, child in enumerate(record["children"]):
        _log_child(store, run, child, record["status"], folder, str(place))
    client.log_inputs(run_id, [_dataset(record["dataset"])])
    if record["status"] == "complete":
        features_file = folder / "artifacts" / "features.json"
        log_transformer(store, run, record["features"], features_file, record["parameters"].get("register"))
    link = view.save_and_link(store, run, record["name"], compare=record["kind"] == "search")
    warned = "".join(f"\n\n**Warning:** {line}" for line in record["cautions"])
    tags = {
        view.NOTE: f"{record['description']} {link}{warned}"[:_LONGEST_DESCRIPTION],
        STATUS: record["status"],
        "featsel.fingerprint": record["dataset"]["digest"],
    }
    curves = [Metric(name, value, now(), step) for name, value, step in record["curves"]]
    _log_values(store, run_id, record["metrics"], _unlogged(record["parameters"], run), tags, curves)
    terminate(store, run_id, status, record["name"] if _has_random_name(run) else None)


def _has_random_name(run: Run) -> bool:
    """MLflow names a run like "gifted-owl-42" unless the user names it."""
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
    dataset = Dataset(
        name=Path(about["name"]).name[:200] or "table",
        digest=about["digest"],
        source_type="local",
        source=json.dumps({"uri": about["name"]}),
        schema=json.dumps({"mlflow_colspec": columns[:_MOST_SCHEMA_COLUMNS]}),
        profile=json.dumps({"num_rows": about["rows"], "num_elements": about["rows"] * len(columns)}),
    )
    return DatasetInput(dataset, [InputTag("mlflow.data.context", "feature selection")])
