"""`report.html`, and the part of it that a notebook shows."""

from base64 import b64encode
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader

from featsel_mlflow.filters.selection import Selection
from featsel_mlflow.measures.linkage import ROUNDING
from featsel_mlflow.report import structure_plots, style, summary
from featsel_mlflow.wrapper.result import SearchResult

MATRIX_CELLS = 360
LISTED = 200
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
    environment.filters |= {"number": summary.number, "threshold": summary.threshold_text}
    environment.tests["known"] = pd.notna
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment


def _summary(result: Selection, most: int) -> dict[str, Any]:
    chosen = result.kept
    measure = next((name for name in ("score_lost", "score", "mutual_information") if name in chosen), None)
    if measure:
        chosen = chosen.sort_values(measure, ascending=False, kind="stable")
        top = chosen[measure][np.isfinite(chosen[measure])].max()
        chosen = chosen.assign(
            value=chosen[measure], bar=(100 * chosen[measure] / (top if top > 0 else 1)).clip(0, 100)
        )
    return {
        "result": result,
        "scale": summary.Scale(result.metric) if isinstance(result, SearchResult) else None,
        "context": summary.context(result),
        "notes": summary.notes(result),
        "verdict": summary.verdict(result),
        "cautions": summary.cautions(result),
        "chosen": chosen.head(most).to_dict("records"),
        "kept": len(chosen),
        "measure": measure,
    }


def _script_data(result: Selection) -> dict[str, Any]:
    structure = result.structure
    matrix, places = structure_plots.in_tree_order(structure, structure.correlation)
    cells = structure_plots.shrunk(matrix.abs().fillna(0).to_numpy(), MATRIX_CELLS)
    decisions = result.decisions[["feature", "kept", "stage", "reason", "replaced_by"]].astype(object)
    return {
        "leaves": structure.leaves,
        "kept": result.kept.feature.tolist(),
        "links": (np.floor((structure.links + ROUNDING) * 1e4) / 1e4).tolist(),
        "floor": structure.floor,
        "places": places.tolist(),
        "side": len(cells),
        "cells": b64encode((255 * cells).round().astype(np.uint8).tobytes()).decode(),
        "threshold": structure_plots.shown_threshold(result),
        "colours": style.COLOURS,
        "decisions": decisions.where(decisions.notna(), "").to_numpy().tolist(),
    }
