"""A result as a folder that holds all that its runs will, so that logging can wait or be retried.

record.json   names, metrics, parameters and tags: of the parent, and of each child
artifacts/    the parent's files
children/N/   each child's files
images/N/     the figures that the UI shows side by side
"""

import json
import math
import re
from hashlib import sha256
from pathlib import Path
from typing import Any

import pandas as pd

from featsel_mlflow.errors import InputError
from featsel_mlflow.filters.selection import Selection
from featsel_mlflow.report import files, summary
from featsel_mlflow.settings import SearchSettings, as_text
from featsel_mlflow.tracking.children import as_errors, write_children
from featsel_mlflow.tracking.description import as_markdown
from featsel_mlflow.tracking.runs import ROLE
from featsel_mlflow.tracking.view import is_choice
from featsel_mlflow.wrapper.result import SearchResult

_COLUMN_TYPES = {"b": "boolean", "i": "long", "u": "long", "f": "double", "M": "datetime"}


def write_record(
    result: Selection, folder: Path, run_id: str, data_name: str, store: dict[str, str]
) -> list[str]:
    """The list is on disk before any figure is drawn. Returns a line for each figure that failed."""
    files.write_tables(result, folder / "artifacts")
    search = result if isinstance(result, SearchResult) else None
    children = write_children(search, folder / "children") if search else []
    types = {name: _column_type(dtype) for name, dtype in result.source.schema.dtypes.items()}
    parameters = result.settings | ({"folds_reason": search.adopted} if search and search.adopted else {})
    record = {
        "run_id": run_id,
        "store": store,
        "kind": "search" if search else "filter",
        "name": _name(result),
        "status": "partial" if result.partial else "complete",
        "description": "  \n".join(map(as_markdown, summary.verdict(result))),
        "cautions": [as_markdown(line) for line in summary.cautions(result)],
        "parameters": {name: as_text(value) for name, value in parameters.items() if value is not None},
        "metrics": _metrics(result),
        "curves": _curves(search) if search else [],
        "dataset": {
            "name": data_name,
            "digest": result.source.fingerprint,
            "rows": result.source.rows,
            "types": types,
        },
        "features": {name: types[name] for name in result.features},
        "children": children,
    }
    files.write_json(folder / "record.json", record)
    failures = files.write_pictures(result, folder / "artifacts", run_id)
    for place, child in enumerate(children):
        chosen, images = is_choice(child), folder / "images" / str(place)
        if search and (chosen or child["tags"][ROLE] in ("baseline", "threshold")):
            failures += files.write_list_pictures(search, child["metrics"]["threshold"], chosen, images)
    return list(dict.fromkeys(failures))


def read_record(folder: Path) -> dict[str, Any]:
    if not (folder / "record.json").exists():
        raise InputError(f"There are no saved results in {folder}.")
    return dict(json.loads((folder / "record.json").read_text("utf-8")))


def _name(result: Selection) -> str:
    parts = [
        result.partial and "partial",
        result.target or "filter",
        f"{len(result.features):,} of {len(result.source.names):,} features",
        isinstance(result, SearchResult) and _model_name(result.settings),
    ]
    return " · ".join(part for part in parts if part)


def _model_name(settings: dict[str, Any]) -> str:
    """Nothing for the default. A digest tells apart models that differ only in their parameters."""
    model, parameters = settings["model"], settings["model_params"]
    name = re.sub(r"(?s)\(.*", "", model)
    if parameters or model not in (name, f"{name}()"):
        return f"{name} {sha256(f'{model}{parameters}'.encode()).hexdigest()[:4]}"
    return "" if name == SearchSettings.model else name


def _metrics(result: Selection) -> dict[str, float]:
    metrics: dict[str, float] = {
        "n_features": len(result.features),
        "n_features_in": len(result.source.names),
    }
    if isinstance(result, SearchResult):
        metrics |= zip(("cv_score", "baseline_score"), result.cv, strict=True)
        metrics |= zip(
            ("estimated_score", "estimated_score_low", "estimated_score_high"), result.estimate, strict=True
        )
        metrics |= zip(("test_score", "test_baseline_score"), result.test or (), strict=False)
        metrics |= {
            "chance_score": result.chance,
            "stability": result.stability,
            "cluster_stability": result.cluster_stability,
        }
        scores = {
            "{}": result.cv.chosen,
            "baseline_{}": result.cv.baseline,
            "estimated_{}": result.estimate.score,
        }
        metrics |= as_errors(result.metric, scores | ({"test_{}": result.test.chosen} if result.test else {}))
    return {name: value for name, value in metrics.items() if math.isfinite(value)}


def _curves(result: SearchResult) -> list[tuple[str, float, int]]:
    """Metrics with steps, which the parent's page charts. A threshold's step is its percentage."""
    complete = result.trials[result.trials.state == "complete"]
    sweep = result.sweep[result.sweep.role == "threshold"]
    front = complete[complete.frontier]
    curves = {
        "score_by_threshold": (sweep.cv_score, 100 * sweep.threshold),
        "size_by_threshold": (sweep.n_features, 100 * sweep.threshold),
        "score_by_size": (front.cv_score, front.n_features),
        "score_by_trial": (complete.cv_score, complete.trial),
    }
    return [
        (name, float(value), round(step))
        for name, curve in curves.items()
        for value, step in zip(*curve, strict=True)
    ]


def _column_type(dtype: Any) -> str:
    kind = dtype.categories.dtype.kind if isinstance(dtype, pd.CategoricalDtype) else dtype.kind
    return _COLUMN_TYPES.get(kind, "string")
