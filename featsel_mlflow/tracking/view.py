"""A saved view that opens MLflow's UI on one run's thresholds. Its format is MLflow's own."""

import json
from typing import Any

from mlflow.entities import Run

from featsel_mlflow.tracking.store import Store

NOTE = "mlflow.note.content"
_LATEST = "Latest feature selection: "


def path_to(experiment_id: str, run_id: str, compare: bool) -> str:
    page = f"#/experiments/{experiment_id}/runs"
    if not compare:
        return f"{page}/{run_id}/artifacts/report.html?workflowType=machine_learning"
    return f"{page}?workflowType=machine_learning&viewStateShareKey={run_id}&compareRunsMode=CHART"


def save_and_link(store: Store, run: Run, name: str, compare: bool) -> str:
    """Save the view if there are thresholds to `compare`. Returns the link, in Markdown."""
    experiment_id, run_id = run.info.experiment_id, run.info.run_id
    if compare:
        view = {"name": name, "createdAt": run.info.start_time, "state": json.dumps(_state(run_id))}
        store.client.set_experiment_tag(experiment_id, f"mlflow.sharedViewState.{run_id}", json.dumps(view))
    path = path_to(experiment_id, run_id, compare)  # relative, so it works wherever the UI is served
    link = f'[{"Compare thresholds" if compare else "Open the report"}]({path} "{store.ui}/{path}")'
    _link_from_experiment(store, experiment_id, link)
    return link


def _link_from_experiment(store: Store, experiment_id: str, link: str) -> None:
    """Replace our own line in the description, and leave the user's."""
    description = store.client.get_experiment(experiment_id).tags.get(NOTE, "")
    theirs = "\n".join(line for line in description.split("\n") if not line.startswith(_LATEST)).rstrip()
    store.client.set_experiment_tag(experiment_id, NOTE, f"{theirs}\n\n" * bool(theirs) + _LATEST + link)


def _state(run_id: str) -> dict[str, Any]:
    def scatter(x: str, y: str) -> dict[str, Any]:
        axes = {"xaxis": {"key": x, "type": "METRIC"}, "yaxis": {"key": y, "type": "METRIC"}}
        return {"type": "SCATTER", **axes}

    sections = {
        "Thresholds": [
            scatter("threshold", "cv_score"),
            scatter("threshold", "n_features"),
            scatter("n_features", "cv_score"),
            {
                "type": "PARALLEL",
                "selectedParams": [],
                "selectedMetrics": ["threshold", "n_features", "cv_score"],
                "showAllRuns": False,
            },
        ],
        "Dendrograms": [{"type": "IMAGE", "imageKeys": ["dendrogram"], "step": 0}],
        "Importances": [{"type": "IMAGE", "imageKeys": ["importances"], "step": 0}],
    }
    shown = {"deleted": False, "isGenerated": False}
    return {
        "searchFilter": f"tags.mlflow.parentRunId = '{run_id}' and tags.featsel.role != 'candidate'",
        "orderByKey": "metrics.`n_features`",
        "orderByAsc": False,
        "selectedColumns": [
            f"metrics.`{name}`" for name in ("threshold", "n_features", "cv_score", "score_difference")
        ],
        "runsExpanded": {run_id: True},
        "runsHiddenMode": "SHOW_ALL",
        "isAccordionReordered": True,
        "compareRunSections": [
            {
                "uuid": name,
                "name": name,
                "display": True,
                "isReordered": True,
                "columns": 2 if len(charts) > 1 else 1,
                "cardHeight": 360 if len(charts) > 1 else 1100,
                **shown,
            }
            for name, charts in sections.items()
        ],
        "compareRunCharts": [
            {"uuid": f"{name}-{at}", "metricSectionId": name, "runsCountToCompare": 100, **shown, **chart}
            for name, charts in sections.items()
            for at, chart in enumerate(charts)
        ],
    }
