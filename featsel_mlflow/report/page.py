"""`report.html`, and the part of it that a notebook shows."""

from base64 import b64encode
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader

from featsel_mlflow.filters.selection import FilterResult, Selection
from featsel_mlflow.measures.linkage import ROUNDING
from featsel_mlflow.report import matrix_plots, style, summary, tree_plots
from featsel_mlflow.report.formatting import Scale, number, threshold_text
from featsel_mlflow.settings import SearchSettings
from featsel_mlflow.tables.names import among
from featsel_mlflow.wrapper.result import SearchResult

MATRIX_CELLS = 360
LISTED = 2000  # rows of a table; the search box reaches the rest
LISTED_IN_NOTEBOOK = 25


def report(result: Selection, pictures: dict[str, bytes], run_id: str) -> str:
    search = result if isinstance(result, SearchResult) else None
    return (
        _templates()
        .get_template("report.html")
        .render(
            **_summary(result, LISTED),
            sweep=search.sweep.to_dict("records") if search else [],
            pictures={name: b64encode(content).decode() for name, content in pictures.items()},
            data=_script_data(result),
            listed=LISTED,
            run_id=run_id,
        )
    )


def notebook_summary(result: Selection) -> str:
    return _templates().get_template("summary.html").render(**_summary(result, LISTED_IN_NOTEBOOK))


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "number": number,
        "threshold": threshold_text,
        "meanings": summary.ranker_meanings,
    }
    environment.tests["known"] = pd.notna
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment


def _summary(result: Selection, most: int) -> dict[str, Any]:
    chosen = result.kept
    measure = next((name for name in ("score_lost", "score", "mutual_information") if name in chosen), None)
    picks = (
        result.ranking.feature if isinstance(result, FilterResult) and result.ranking is not None else None
    )
    if picks is not None:
        chosen = chosen.assign(pick=pd.Index(picks).get_indexer(chosen.feature) + 1).sort_values("pick")
    elif measure:
        chosen = chosen.sort_values(measure, ascending=False, kind="stable")
    if measure:
        top = chosen[measure][np.isfinite(chosen[measure])].max()
        chosen = chosen.assign(
            value=chosen[measure], bar=(100 * chosen[measure] / (top if top > 0 else 1)).clip(0, 100)
        )
    return {
        "result": result,
        "scale": Scale(result.metric) if isinstance(result, SearchResult) else None,
        "context": summary.context(result),
        "notes": summary.notes(result),
        "verdict": summary.verdict(result),
        "cautions": summary.cautions(result),
        "chosen": chosen.head(most).to_dict("records"),
        "kept": len(chosen),
        "measure": measure,
        "in_pick_order": picks is not None,
    }


def _script_data(result: Selection) -> dict[str, Any]:
    structure = result.structure
    matrix, places = matrix_plots.in_tree_order(structure, structure.correlation)
    cells = matrix_plots.shrunk(matrix.abs().fillna(0).to_numpy(), MATRIX_CELLS)
    palest, stops = tree_plots.palest(cells), _stops(result)
    shades = (255 * (cells - palest) / (1 - palest)).round().clip(0, 255).astype(np.uint8)
    decisions = result.decisions[["feature", "kept", "reason", "replaced_by"]].astype(object)
    start = tree_plots.shown_threshold(result)
    return {
        "leaves": structure.leaves,
        "labels": style.shortened(matrix.index, 30) if len(matrix) <= tree_plots.LABELLED_LEAVES else [],
        "links": _four_decimals(structure.links).tolist(),
        "floor": max(structure.floor, tree_plots.palest(structure.links)),
        "places": places.tolist(),
        "side": len(cells),
        "cells": b64encode(shades.tobytes()).decode(),
        "palest": palest,
        "stops": stops,
        "start": int(np.argmin([abs(stop["threshold"] - start) for stop in stops])),
        "colours": style.COLOURS,
        "decisions": decisions.where(decisions.notna(), "").to_numpy().tolist(),
    }


def _four_decimals(strengths: np.ndarray | float) -> np.ndarray:
    """Links and thresholds are cut short alike, so that the page forms the same clusters as the run."""
    return np.asarray(np.floor((strengths + ROUNDING) * 1e4) / 1e4)


def _stops(result: Selection) -> list[dict[str, Any]]:
    """The slider's thresholds, each with the places among the leaves of its own list, if it was tried."""
    lists: dict[float, list[str]] = {}
    if isinstance(result, SearchResult):
        lists = {row.threshold: result.lists[row.trial] for row in result.sweep.itertuples()}
    if not lists:
        lists = {each: [] for each in (1.0, *SearchSettings.thresholds) if each >= result.structure.floor}
        standing = result.decisions.kept | (result.decisions.stage == "rank")
        lists |= {result.threshold: result.decisions.feature[standing].tolist()} if result.threshold else {}
    leaves, decisions = result.structure.leaves, result.decisions.set_index("feature")
    if "block" in decisions:  # a block is one leaf
        lists = {each: [*names, *decisions.block[names].dropna()] for each, names in lists.items()}
    return [
        {
            "threshold": float(_four_decimals(each)),
            "list": np.flatnonzero(among(leaves, lists[each])).tolist(),
        }
        for each in sorted(lists)
    ]
