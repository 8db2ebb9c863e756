"""A long table is searched on a sample, and its finalists are confirmed on the rest."""

from dataclasses import replace

import numpy as np

from featsel_mlflow.tables.dataset import Dataset
from featsel_mlflow.tables.folds import make_folds
from featsel_mlflow.tables.rows import sample_rows
from featsel_mlflow.wrapper.evaluation.fitting import Problem
from featsel_mlflow.wrapper.trials.choice import Judge, frontier, reference
from featsel_mlflow.wrapper.trials.race import Race
from featsel_mlflow.wrapper.trials.resampling import Resampler
from featsel_mlflow.wrapper.trials.trial import Trial

SEARCH_ROWS = 25_000
SEARCH_CELLS = 25_000_000
CONFIRMING_FACTOR = 6  # times the rows of the search
FINALISTS = 3
CONFIRMING_FOLDS = 3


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
