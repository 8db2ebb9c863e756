"""A long table is searched on a sample, and its finalists are confirmed on the rest."""

from dataclasses import replace

import numpy as np

from featsel_mlflow.settings import SearchSettings
from featsel_mlflow.tables.dataset import Dataset
from featsel_mlflow.tables.folds import make_folds
from featsel_mlflow.tables.rows import sample_rows
from featsel_mlflow.wrapper.models.fitting import Problem
from featsel_mlflow.wrapper.models.workers import Workers
from featsel_mlflow.wrapper.objective import Objective
from featsel_mlflow.wrapper.study import Study
from featsel_mlflow.wrapper.trial import Trial, choose, frontier, longest

SEARCH_ROWS = 25_000
SEARCH_CELLS = 25_000_000
CONFIRMING_FACTOR = 6  # times the rows of the search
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


def confirm(study: Study, rest: Problem, settings: SearchSettings, workers: Workers) -> list[Trial]:
    """Score the finalists' lists, now fixed, on the rows that the search left alone."""
    complete, chosen = study.complete, choose(study.rule, study.complete)
    longer = [each for each in frontier(complete) if each.size > chosen.size and study.rule.allows(each.size)]
    finalists = dict.fromkeys([longest(complete), chosen, *longer[:1], *longer[-1:]])
    objective = Objective(rest, make_folds(rest.data, CONFIRMING_FOLDS, settings.seed), settings, workers)

    def confirmed(trial: Trial) -> Trial:
        steps = [objective.measure(fold, trial.columns) for fold in objective.folds]
        return replace(trial, steps=[step._replace(price=trial.price) for step in steps])

    return workers.map(confirmed, finalists)
