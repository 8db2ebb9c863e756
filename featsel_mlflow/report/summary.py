"""A result in a few sentences, for the terminal, the page and MLflow's description."""

import math

from featsel_mlflow.errors import counted
from featsel_mlflow.filters.selection import Selection
from featsel_mlflow.wrapper.findings.result import SearchResult


def summary(result: Selection) -> list[str]:
    return [*(f"Warning: {line}" for line in cautions(result)), *result.notes, *verdict(result)]


def cautions(result: Selection) -> list[str]:
    """What to read before trusting the list."""
    lines = [f"This list is partial: the best found before {result.partial}."] if result.partial else []
    lines += result.warnings
    if isinstance(result, SearchResult):
        if result.estimate.low <= result.chance:
            lines.append(
                f"Nothing beats chance: the interval reaches {figure(result.chance)}, the score of "
                "using no column at all. Do not read meaning into this list."
            )
        if result.ranker is None and result.threshold is None and not result.partial:
            lines.append("No shorter list matches all columns, so every usable column is kept.")
    return lines


def verdict(result: Selection) -> list[str]:
    kept = f"Kept {len(result.features):,} of {counted(len(result.source.names), 'column')}"
    task = f" for {result.target!r} ({result.task})" if result.target else ""
    lines = [f"{kept}{task}: {recipe(result)}."]
    if isinstance(result, SearchResult):
        estimate = result.estimate
        lines.append(
            f"Cross-validated {result.metric} {figure(result.cv.chosen)}, against a baseline of "
            f"{figure(result.cv.baseline)} with all {len(result.structure.leaves):,} usable columns."
        )
        lines.append(
            f"Expect {figure(estimate.score)} on new rows (95% interval {figure(estimate.low)} to "
            f"{figure(estimate.high)})."
        )
        if result.test:
            lines[-1] += (
                f" On test_data: {figure(result.test.chosen)}, against {figure(result.test.baseline)}."
            )
    return lines


def recipe(result: Selection) -> str:
    steps = [] if result.threshold is None else [f"clustered at {threshold_text(result.threshold)}"]
    steps += [f"ranked by {result.ranker}"] if result.ranker else []
    return ", then ".join(steps) or "all that are usable"


def threshold_text(threshold: float) -> str:
    return f"{threshold:.2f}" if round(threshold, 2) == threshold else f"{threshold:.4g}"


def figure(value: float) -> str:
    if math.isnan(value):
        return "n/a"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3f}" if abs(value) >= 0.01 else f"{value:.2g}"
