"""The user's `test_data`: rows that only score the final list."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from featsel_mlflow.errors import InputError, counted, listed
from featsel_mlflow.screening.preparation import Given
from featsel_mlflow.screening.roles import names_a_column
from featsel_mlflow.settings import SearchSettings
from featsel_mlflow.tables.columns import category_codes
from featsel_mlflow.tables.conventions import Conventions
from featsel_mlflow.tables.folds import all_rows
from featsel_mlflow.tables.names import as_in, find_column
from featsel_mlflow.tables.rows import record_keys, row_keys
from featsel_mlflow.tables.table import Table
from featsel_mlflow.tables.target import Target
from featsel_mlflow.tables.types import Kind, kinds_of, typed_column, typed_frame, without_markers
from featsel_mlflow.tables.weights import weighted
from featsel_mlflow.wrapper.models.fitting import Problem
from featsel_mlflow.wrapper.models.workers import Workers

COARSE = 0.05  # where this share of rows match by chance, a match is no proof of a copy


class TestRows(NamedTuple):
    table: Table
    y: Target
    warnings: list[str]


def read_test_rows(given: Given, problem: Problem, settings: SearchSettings) -> TestRows:
    frame, y, _, weights = given
    searched, target, conventions = problem.data.table, problem.target, Conventions.of(frame)
    if conventions.inherited is None:
        conventions = Conventions.of(problem.data.source.schema).for_another()
    roles = {
        role: name
        for role in ("weight", "exposure")
        if names_a_column(name := getattr(settings, role), problem.data.source.names)
    }
    kinds: dict[str, Kind] = {**searched.kinds, **dict.fromkeys(roles.values(), "number")}
    frame = frame.rename(columns=as_in(frame.columns, kinds))
    if absent := [name for name in kinds if name not in frame.columns]:
        raise InputError(f"test_data lacks the columns {listed(absent)}.")
    outcome = [find_column(target.name, frame.columns, "test_data")] if y is None else []
    kinds |= dict.fromkeys(outcome, target.kind)
    frame = without_markers(typed_frame(conventions.attach(frame[list(kinds)]), kinds))
    column = {role: frame[name] for role, name in roles.items()}
    truth = target.encode(frame[outcome[0]] if y is None else y)
    if len(np.unique(truth.values[~np.isnan(truth.values)])) < 2:
        raise InputError(f"In test_data, the target {target.name!r} does not vary, so no score is defined.")
    try:
        truth = weighted(truth, column.get("weight", weights), column.get("exposure"))
    except InputError as error:
        raise InputError(f"In test_data: {error}") from None
    known = np.flatnonzero(~np.isnan(truth.values))
    table = Table.from_frame(frame[list(searched.names)].iloc[known], like=searched)
    test = _without_copies(TestRows(table, truth.take(known), []), problem)
    for at in np.flatnonzero(searched.levels):
        given_cells = frame[searched.names[at]].iloc[known].count()
        if 2 * np.isfinite(table.values[at]).sum() < given_cells:
            test.warnings.append(
                f"In test_data, most values of {searched.names[at]!r} are new, so they count as missing."
            )
    problem.metric.check(test.y, "test_data")
    if target.weights is not None and truth.weights is None:
        test.warnings.append("test_data has no weights, so its rows count alike. Give it as (X, y, weights).")
    return test


def shared_groups(searched: pd.DataFrame, test: pd.DataFrame, name: str | None) -> list[str]:
    """A warning, if the two tables have groups in common. That may be meant, so the rows stay."""
    if name is None or name not in test or name not in searched:
        return []
    column = typed_column(test[name], kinds_of(searched[[name]])[name])
    if not (shared := np.isfinite(category_codes(column, category_codes(searched[name])[1])[0]).sum()):
        return []
    return [f"In test_data, {counted(shared, 'row')} have a searched {name!r}, so it is no test of new ones."]


def _without_copies(test: TestRows, problem: Problem) -> TestRows:
    """Rows also match by chance, about as often as the searched rows match each other."""
    searched = problem.data.table.values
    ours, theirs = record_keys(searched, problem.target.values), record_keys(test.table.values, test.y.values)
    copies = np.isin(theirs, ours)
    chance = pd.Index(ours).duplicated(keep=False).mean()
    error = np.sqrt((chance + 1 / len(ours)) * (1 - chance) * (1 / len(theirs) + 2 / len(ours)))
    if copies.mean() <= chance + 3 * error:
        return test
    repeated = f"test_data repeats {counted(copies.sum(), 'row')} of the table that is searched"
    if len(np.unique(test.y.values[~copies])) < 2:
        raise InputError(f"{repeated}, which leaves nothing to test on. Give it a file of other rows.")
    other_target = np.isin(row_keys(test.table.values), row_keys(searched)) & ~copies
    if max(chance, other_target.mean()) > COARSE:
        return test._replace(warnings=[f"{repeated}, more than chance explains. Its score may be too high."])
    new = np.flatnonzero(~copies)
    return TestRows(
        test.table.take(rows=new), test.y.take(new), [f"{repeated}. Only its other {len(new):,} are scored."]
    )


def test_score(problem: Problem, workers: Workers, columns: np.ndarray, test: TestRows) -> float:
    """Of the model fitted on all of the problem's rows."""
    model, _ = workers.fit(problem, problem.model, all_rows(problem.data), np.sort(columns))
    return problem.metric.score(model, test.table.values[problem.features.columns(columns)].T, test.y)
