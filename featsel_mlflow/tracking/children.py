"""The lists of a search that get child runs, as entries of its record."""

from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_hex

from featsel_mlflow.errors import counted
from featsel_mlflow.report import files, style
from featsel_mlflow.report.formatting import Scale, threshold_text
from featsel_mlflow.tracking.runs import ROLE
from featsel_mlflow.wrapper.result import SearchResult

_OWN_LISTS = ("given", "previous")


def write_children(result: SearchResult, folder: Path) -> list[dict[str, Any]]:
    """As the view has them: all columns, the choice, the thresholds and the user's lists. Then the rest."""
    trials, sweep = result.trials, result.sweep
    baseline, thresholds = sweep[sweep.role == "baseline"], sweep[sweep.role == "threshold"]
    others = trials[trials.frontier & ~trials.chosen & (trials.role != "baseline")].sort_values("n_features")
    chosen, others = (each.assign(role="candidate") for each in (trials[trials.chosen], others))
    children = []
    for place, trial in enumerate(
        pd.concat([baseline, chosen, thresholds, result.given, others]).itertuples()
    ):
        threshold = trial.threshold if trial.threshold < 1 or trial.role == "threshold" else None
        ranker = trial.ranker if pd.notna(trial.ranker) else None
        cut = {} if trial.role in _OWN_LISTS else {"threshold": trial.threshold}
        figures = {
            "cv_score": trial.cv_score,
            "n_features": int(trial.n_features),
            "score_difference": trial.difference,
            "score_difference_error": trial.difference_error,
            **as_errors(result.metric, {"{}": trial.cv_score, "{}_difference": trial.difference}),
        }
        if trial.role in _OWN_LISTS:
            figures |= {
                "difference_from_choice": trial.against_choice,
                "difference_from_choice_error": trial.against_choice_error,
            }
        colour = _colour(trial, (place - 2) / max(1, len(thresholds) - 1))
        children.append({
            "name": _child_name(trial, threshold, ranker, bool(result.partial)),
            "tags": {ROLE: trial.role, "mlflow.runColor": colour},
            "parameters": cut | ({"ranker": ranker} if ranker else {}),
            "metrics": cut | figures,
        })  # fmt: skip
        own = {"features": result.lists[trial.trial], "clusters": result.clusters_of(trial.trial)}
        content = files.feature_list(result, threshold=threshold, ranker=ranker, **own)
        files.write_json(folder / str(place) / "features.json", content)
    return children


def _child_name(trial: Any, threshold: float | None, ranker: str | None, partial: bool) -> str:
    size = counted(trial.n_features, "feature")
    cut = None if threshold is None else f"threshold {threshold_text(threshold)}"
    if trial.role in _OWN_LISTS:
        return f"{trial.label} · {size}"
    if trial.role != "candidate":
        return f"{cut or 'all columns'} · {size}"
    kind = ("chosen so far (partial)" if partial else "chosen") if trial.chosen else "candidate"
    return " · ".join(filter(None, [kind, size, cut, ranker]))


def _colour(trial: Any, along: float) -> str:
    if trial.role == "threshold":
        return to_hex(colormaps["viridis"](0.2 + 0.7 * along))
    if trial.role == "candidate":
        return style.RED if trial.chosen else style.GREY
    return style.INK if trial.role == "baseline" else style.ORANGE


def as_errors(metric: str, scores: dict[str, float]) -> dict[str, float]:
    """A negated error as a positive number, with its own name in place of the braces."""
    scale = Scale(metric)
    return {key.format(scale.name): 0.0 - score for key, score in scores.items() if scale.sign < 0}
