"""A saved view that opens MLflow's UI on one run's choice and thresholds. Its format is MLflow's own."""

import json
from typing import Any

from mlflow.entities import Run

from featsel_mlflow.report.formatting import Scale
from featsel_mlflow.tracking.runs import ROLE
from featsel_mlflow.tracking.store import Store

_VIEW, _PLACE = "featsel.view", "featsel.place"


def is_choice(child: dict[str, Any]) -> bool:
    return bool(child["tags"][ROLE] == "candidate" and child["name"].startswith("chosen"))


def shows(child: dict[str, Any]) -> bool:
    return is_choice(child) or child["tags"][ROLE] != "candidate"


def row_tags(search_id: str, place: int) -> dict[str, str]:
    """They put a run in a search's view. Sorted by time, MLflow would fold the children away."""
    return {_VIEW: search_id, _PLACE: f"{place:04}"}


def save(store: Store, run: Run, name: str, record: dict[str, Any]) -> None:
    run_id, error = run.info.run_id, Scale(record["parameters"]["metric"]).name
    keys = (error, f"{error}_difference") if error in record["metrics"] else ("cv_score", "score_difference")
    view = {"name": name[:200], "createdAt": run.info.start_time, "state": json.dumps(_state(run_id, *keys))}
    key = f"mlflow.sharedViewState.{run_id}"
    store.client.set_experiment_tag(run.info.experiment_id, key, json.dumps(view, ensure_ascii=False))


def _state(run_id: str, score: str, difference: str) -> dict[str, Any]:
    def scatter(x: str, y: str) -> dict[str, Any]:
        axes = {"xaxis": {"key": x, "type": "METRIC"}, "yaxis": {"key": y, "type": "METRIC"}}
        return {"type": "SCATTER", **axes}

    sections: dict[str, list[dict[str, Any]]] = {
        "Difference from all columns, and its standard error": [
            {"type": "BAR", "metricKey": difference},
            {"type": "BAR", "metricKey": "score_difference_error"},
        ],
        "Thresholds (1 is no clustering)": [
            scatter("threshold", score),
            scatter("threshold", "n_features"),
            scatter("n_features", score),
            {
                "type": "PARALLEL",
                "selectedParams": [],
                "selectedMetrics": ["threshold", "n_features", score],
                "showAllRuns": False,
            },
        ],
        "Dendrograms": [{"type": "IMAGE", "imageKeys": ["dendrogram"], "step": 0}],
        "Importances": [{"type": "IMAGE", "imageKeys": ["importances"], "step": 0}],
    }
    shown = {"deleted": False, "isGenerated": False}
    return {
        "searchFilter": f"tags.{_VIEW} = '{run_id}'",
        "orderByKey": f"tags.`{_PLACE}`",
        "orderByAsc": True,
        "selectedColumns": [
            f"metrics.`{name}`"
            for name in ("threshold", "n_features", score, difference, "score_difference_error")
        ],
        "runsHiddenMode": "SHOW_ALL",
        "isAccordionReordered": True,
        "compareRunSections": [
            {
                "uuid": f"section-{place}",
                "name": name,
                "display": True,
                "isReordered": True,
                "columns": 2 if len(charts) > 1 else 1,
                "cardHeight": 360 if len(charts) > 1 else 1100,
                **shown,
            }
            for place, (name, charts) in enumerate(sections.items())
        ],
        "compareRunCharts": [
            {"uuid": f"{place}-{at}", "metricSectionId": f"section-{place}", "runsCountToCompare": 100}
            | shown
            | chart
            for place, charts in enumerate(sections.values())
            for at, chart in enumerate(charts)
        ],
    }
