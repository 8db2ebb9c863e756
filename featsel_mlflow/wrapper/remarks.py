"""The notes and warnings that a finished search adds to its summary."""

import numpy as np

from featsel_mlflow.errors import counted, listed
from featsel_mlflow.tables import drift
from featsel_mlflow.wrapper.fold import MOST_FITTED, Fold
from featsel_mlflow.wrapper.preparation import Search
from featsel_mlflow.wrapper.study import Study


def drifted(search: Search, features: list[str]) -> list[str]:
    data, moved = search.whole, {}
    if data.times is not None:
        early, late = (
            data.take(np.flatnonzero(rows))
            for rows in (
                data.times <= np.quantile(data.times, 0.5),
                data.times >= np.quantile(data.times, 0.8),
            )
        )
        others = [name for name in features if name != search.settings.time]
        moved["From the first half of the rows to the latest fifth"] = drift.moved(
            early.profile(others), late.table, late.independent
        )
    if search.test:
        rows = search.test.table.rows * data.independent // data.table.rows
        moved["In test_data"] = drift.moved(data.profile(features), search.test.table, max(1, rows))
    if search.previous and (before := search.previous.given.profile):
        moved["Since the previous run"] = [
            name for name in drift.moved(before, data.table, data.independent) if name in features
        ]
    return [
        f"{when}, the distribution of {listed(names, 12)} has clearly moved."
        for when, names in moved.items()
        if names
    ]


def notes(search: Search, folds: list[Fold], finalists: bool, features: list[str]) -> list[str]:
    data = search.problem.data
    lines = [*data.source.notes, *sorted({note for fold in folds for note in fold.notes})]
    lines += filter(None, [search.problem.metric.note])
    if data.groups is not None and search.settings.group is None and not search.adopted:
        lines.append(
            f"The folds kept each of the {data.independent:,} groups together. Weights go in sample_weight."
        )
    if search.folds.pooled:
        lines.append(
            f"A fold has too few rows or classes for {search.problem.metric.name}, so the predictions of all "
            f"{len(search.folds.splits):,} folds were pooled and scored together."
        )
    if search.folds.unusable:
        lines.append(
            f"Left out {counted(search.folds.unusable, 'fold')} with too few rows, or in which the target "
            "does not vary."
        )
    if dates := [
        name
        for name in features
        if data.source.schema[name].dtype.kind == "M" and search.settings.time is None
    ]:
        lines.append(f"The list has the date {listed(dates)}. If new rows will come later, set time to it.")
    if data.table.rows < data.source.usable_rows:
        lines.append(
            f"The trials used a sample of {data.table.rows:,} of the {data.source.usable_rows:,} rows."
        )
    if search.rest and finalists:
        lines.append(
            f"The best lists were scored again on {search.rest.data.table.rows:,} other rows, and those "
            "scores are the ones shown."
        )
    return lines


def shortcuts(study: Study) -> list[str]:
    """How the thresholds were scored, if not with every column on every fold."""
    folds, lines = study.objective.folds, []
    thresholds = [trial for trial in study.sweep if trial.role == "threshold"]
    if stopped := [trial for trial in thresholds if len(trial.lists) < len(folds)]:
        lines.append(
            f"To save time, {counted(len(stopped), 'threshold')} that could not win ran on fewer folds."
        )
    if study.sweep and len(study.sweep[0].lists[0]) == MOST_FITTED < study.sweep[0].length:
        lines.append(
            f"To save time, the baseline was scored on each fold's {MOST_FITTED:,} most promising columns."
        )
    if any(
        len(trial.lists[0]) < len(np.unique(folds[0].representatives(trial.recipe.threshold)))
        for trial in thresholds
    ):
        lines.append(
            "To save time, the thresholds were scored without the columns that the baseline never used."
        )
    return lines


def failures(study: Study) -> list[str]:
    errors = [trial.error for trial in study.trials if trial.error]
    return [f"{counted(len(errors), 'trial')} failed, the first with {errors[0]}"] if errors else []
