"""A result as files."""

import json
import math
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from featsel_mlflow import __version__
from featsel_mlflow.files.writing import write_for_spreadsheets
from featsel_mlflow.filters.selection import Selection
from featsel_mlflow.report import importance_plots, matrix_plots, page, score_plots, style, tree_plots  # noqa: F401  (each registers its plots)
from featsel_mlflow.tables.conventions import Conventions
from featsel_mlflow.tables.types import kinds_of
from featsel_mlflow.wrapper.result import SearchResult
from featsel_mlflow.wrapper.study import write_journal

FORMAT = 1


def write_tables(result: Selection, folder: Path) -> None:
    (folder / "matrices").mkdir(parents=True, exist_ok=True)
    write_json(folder / "features.json", feature_list(result))
    for name in ("decisions", "trials", "importances", "ranking"):
        table = getattr(result, name, None)
        if table is not None and len(table):
            write_for_spreadsheets(table, folder / f"{name}.csv")
    if isinstance(result, SearchResult):
        write_journal(result.study, folder / "study.log")
        write_json(folder / "profile.json", result.profile)
        write_json(folder / "sizes.json", _by_size(result))
    matrices = {
        "correlation": result.structure.correlation,
        "mutual_information": result.structure.information,
    }
    for name, matrix in matrices.items():
        matrix.to_parquet(
            folder / "matrices" / f"{name}.parquet", use_dictionary=False, write_statistics=False
        )


def write_pictures(result: Selection, folder: Path, run_id: str) -> list[str]:
    """Draw the plots and the page. Returns a line for each that failed, since none is worth the run."""
    failures, pictures = [], {}
    for name, (applies, draw) in style.LOGGED.items():
        if not applies(result):
            continue
        failures += _attempt(folder / "plots" / f"{name}.png", partial(_picture, draw, result))
        if (folder / "plots" / f"{name}.png").exists():
            pictures[name] = (folder / "plots" / f"{name}.png").read_bytes()
    return failures + _attempt(folder / "report.html", lambda: page.report(result, pictures, run_id).encode())


def write_list_pictures(result: SearchResult, threshold: float, chosen: bool, folder: Path) -> list[str]:
    """The small figures that MLflow shows side by side: the choice's, or one threshold's."""
    figures: dict[str, Callable[[Any], Figure]] = {}
    figures["dendrogram"] = partial(tree_plots.dendrogram, threshold=threshold, labels=False)
    if chosen and "permutation_importance" in result.decisions:
        figures["importances"] = importance_plots.chosen_importances
    elif len(result.importances) and not chosen:
        figures["importances"] = partial(importance_plots.threshold_importances, threshold=threshold)
    return [
        line
        for name, draw in figures.items()
        for line in _attempt(folder / f"{name}.png", partial(_picture, draw, result))
    ]


def _attempt(path: Path, make: Callable[[], bytes]) -> list[str]:
    try:
        content = make()
    except Exception as error:
        return [f"Could not draw {path.name}: {type(error).__name__}: {error}"]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return []


def feature_list(result: Selection, **changes: Any) -> dict[str, Any]:
    """The content of `features.json`."""
    return {
        "format": FORMAT,
        "target": result.target,
        "features": result.features,
        "status": "partial" if result.partial else "complete",
        "task": result.task,
        "threshold": result.threshold,
        "ranker": result.ranker,
        "clusters": result.clusters,
        "warnings": result.warnings,
        "fingerprint": result.source.fingerprint,
        "settings": result.settings,
        **_evidence(result, changes.get("features", result.features)),
        "reading": _reading(result, changes.get("features", result.features)),
        "version": __version__,
    } | changes


def _evidence(result: Selection, features: list[str]) -> dict[str, list[str]]:
    if not isinstance(result, SearchResult) or features != result.features:
        return {}
    return {"confirmed": result.kept.feature[result.kept.confirmed].tolist()}


def _by_size(result: SearchResult) -> dict[str, Any]:
    """The best complete and the best pruned list of each size, and how their columns were read."""
    trials = result.trials[
        ~result.trials.role.isin(["given", "previous", "refreshed"]) | result.trials.chosen
    ].dropna(subset=["cv_score", "n_features"])
    best = trials.sort_values("cv_score", ascending=False, kind="stable").drop_duplicates(
        ["n_features", "state"]
    )
    lists = [
        {
            "n_features": int(trial.n_features),
            "cv_score": trial.cv_score,
            "pruned": trial.state != "complete",
            "features": result.lists[trial.trial],
            "threshold": trial.threshold if trial.threshold < 1 else None,
            "ranker": trial.ranker,
        }
        for trial in best.sort_values("n_features").itertuples()
    ]
    names = dict.fromkeys(name for each in lists for name in each["features"])
    return {"lists": lists, "reading": _reading(result, list(names))}


def _reading(result: Selection, features: list[str]) -> dict[str, Any]:
    """How the table was read, so that another can be read the same way."""
    conventions, kinds = Conventions.of(result.source.schema), kinds_of(result.source.schema[features])
    header = {name: written for name, written in conventions.header.items() if name in kinds}
    return {"kinds": kinds, "conventions": asdict(replace(conventions, header=header, lost_na={}))}


def write_json(path: Path, content: Any) -> None:
    def finite(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: finite(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [finite(each) for each in value]
        return None if isinstance(value, float) and not math.isfinite(value) else value

    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(finite(content), indent=1, ensure_ascii=False), "utf-8")


def _picture(draw: Callable[[Any], Figure], result: Selection) -> bytes:
    return style.png(draw(result))
