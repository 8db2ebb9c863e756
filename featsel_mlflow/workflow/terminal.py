"""What the two jobs print: progress to standard error, and the outcome to standard output."""

from rich.console import Console

from featsel_mlflow.errors import counted
from featsel_mlflow.report.formatting import Scale, threshold_text
from featsel_mlflow.tables.dataset import Dataset
from featsel_mlflow.wrapper.trial import Trial

say = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True).print


def describe(data: Dataset, cautions: list[str]) -> None:
    source, target = data.source, data.target
    classes = f", {target.class_count} classes" if target and target.classify else ""
    task = f" Target {target.name!r}: {target.task}{classes}." if target else ""
    say(
        f"{counted(source.rows, 'row')}, {counted(len(source.names), 'column')}, {data.table.width:,} "
        f"usable.{task}"
    )
    for line in cautions:
        say(f"Warning: {line}")


def show_trial(scale: Scale, trial: Trial) -> None:
    threshold, ranker, _ = trial.recipe
    steps = [] if threshold is None else [f"threshold {threshold_text(threshold)}"]
    steps += (
        [f"{trial.role} list {trial.label}" if trial.role == "given" else f"the {trial.role} list"]
        if trial.label
        else []
    )
    recipe = ", ".join(steps + ([ranker] if ranker else [])) or "all columns"
    size = counted(trial.size, "column") if trial.steps else ""
    outcome = scale.text(trial.score) if trial.state == "complete" else trial.state
    outcome += (
        f" after {counted(len(trial.lists), 'fold')}" if trial.state == "pruned" and trial.lists else ""
    )
    restored = (
        "  (from the earlier run)" if trial.steps and all(step.restored for step in trial.steps) else ""
    )
    say(
        f"  trial {trial.number:<3} {recipe:<35} {size:>14}  {outcome}{restored}",
        style=None if trial.state == "complete" else "dim",
    )
