"""Rows that the search never saw: the user's test table, and the rest of a table that was sampled."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from featsel_mlflow.errors import InputError, counted, listed
from featsel_mlflow.tables.dataset import Dataset
from featsel_mlflow.tables.folds import Split, make_folds
from featsel_mlflow.tables.names import find_column
from featsel_mlflow.tables.rows import record_ids, sample_rows
from featsel_mlflow.tables.table import Table
from featsel_mlflow.wrapper.evaluation.fitting import Problem
from featsel_mlflow.wrapper.evaluation.fold import Fold
from featsel_mlflow.wrapper.trials.choice import Judge, frontier, reference
from featsel_mlflow.wrapper.trials.race import Race
from featsel_mlflow.wrapper.trials.resampling import Resampler
from featsel_mlflow.wrapper.trials.trial import Trial

SEARCH_ROWS = 25_000
SEARCH_CELLS = 25_000_000
CONFIRMING_FACTOR = 6  # times the rows of the search
FINALISTS = 3
CONFIRMING_FOLDS = 3


class TestRows(NamedTuple):
    table: Table
    y: np.ndarray
    warnings: list[str]


def search_rows(columns: int) -> int:
    return int(np.clip(SEARCH_CELLS // max(1, columns), 2000, SEARCH_ROWS))


def divide(data: Dataset, seed: int) -> tuple[Dataset, Dataset | None]:
    """The rows to search on and, if there are over twice as many, the rest to confirm on."""
    size = search_rows(data.table.width)
    if data.table.rows <= 2 * size:
        return data, None
    keys = np.arange(data.table.rows)  # the rows are in hash order, so copies of a record stay together
    if data.groups is not None and len(np.unique(data.groups)) >= 200:
        keys = np.random.default_rng(seed).permutation(data.groups.max() + 1)[data.groups]
    strata = data.strata()
    searched = np.zeros(len(keys), bool)
    searched[sample_rows(keys, strata, size)] = True
    scarce = np.isin(strata, np.flatnonzero(np.bincount(strata.astype(int)) < 200))  # needed on both sides
    return data.take(np.flatnonzero(searched)), data.take(np.flatnonzero(~searched | scarce))


def confirm(race: Race, rest: Dataset) -> tuple[Judge, list[Trial]]:
    """Score the finalists' lists, now fixed, on the rows that the search left alone."""
    complete, bench = race.complete, race.whole.bench
    chosen = race.judge.choose(complete)
    longer = [trial for trial in frontier(complete) if trial.size > chosen.size and race.judge.allows(trial)]
    finalists = dict.fromkeys([reference(complete), chosen, *longer[: FINALISTS - 2], *longer[-1:]])
    problem = Problem(rest, bench.problem.metric)
    bench.workers.send(problem)
    folds = make_folds(rest, CONFIRMING_FOLDS, bench.settings.seed)
    tasks = {
        trial: [
            bench.workers.submit(bench.workers.fit, problem, bench.model, split, np.sort(trial.columns))
            for split in folds.splits
        ]
        for trial in finalists
    }
    confirmed = []
    for trial, pending in tasks.items():
        fits = list(map(bench.workers.result, pending))
        predictions = [fit.predictions for fit in fits if fit.predictions is not None]
        confirmed.append(replace(trial, scores=[fit.score for fit in fits], predictions=predictions))
    return replace(race.judge, resampler=Resampler(problem, folds, bench.settings.seed)), confirmed


def read_test_rows(frame: pd.DataFrame, y: pd.Series | None, data: Dataset) -> TestRows:
    target = data.target
    assert target is not None
    if absent := [name for name in data.table.names if name not in frame.columns]:
        raise InputError(f"test_data lacks the columns {listed(absent)}.")
    y = frame[find_column(target.name, frame.columns, "test_data")] if y is None else y
    values = target.encode(y).values
    known = np.flatnonzero(~np.isnan(values))
    if len(np.unique(values[known])) < 2:
        raise InputError(f"In test_data, the target {target.name!r} does not vary, so no score is defined.")
    table, values = (
        Table.from_frame(frame[list(data.table.names)].iloc[known], like=data.table),
        values[known],
    )
    records = record_ids(np.hstack([data.table.values, table.values]), np.append(target.values, values))
    new = np.flatnonzero(~np.isin(records[data.table.rows :], records[: data.table.rows]))
    if len(new) == table.rows:
        return TestRows(table, values, [])
    repeated = f"test_data repeats {counted(table.rows - len(new), 'row')} of the table that is searched"
    if len(np.unique(values[new])) < 2:
        raise InputError(f"{repeated}, which leaves nothing to test on. Give it a file of other rows.")
    return TestRows(
        table.take(rows=new), values[new], [f"{repeated}. Only its other {len(new):,} are scored."]
    )


def test_score(whole: Fold, rest: Dataset | None, columns: np.ndarray, test: TestRows) -> float:
    """The model is fitted on all rows, or on the larger sample if the table was sampled."""
    bench, columns = whole.bench, np.sort(columns)
    if rest is None:
        fit = whole.fit(columns)
    else:
        problem = Problem(rest, bench.problem.metric)
        split = Split(np.arange(rest.table.rows), np.arange(0))
        bench.workers.send(problem)
        fit = bench.workers.fit(problem, bench.model, split, columns)
    return bench.problem.metric.score(fit.model, test.table.values[columns].T, test.y)
