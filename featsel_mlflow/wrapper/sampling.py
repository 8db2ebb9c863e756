"""A long table is searched on a sample, and its finalists are confirmed on the rest."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from featsel_mlflow.errors import InputError
from featsel_mlflow.settings import SearchSettings
from featsel_mlflow.tables.folds import joined
from featsel_mlflow.tables.rows import record_ids
from featsel_mlflow.tables.sampling import enough_rows, sample_rows
from featsel_mlflow.wrapper.models.fitting import Problem
from featsel_mlflow.wrapper.models.workers import Workers
from featsel_mlflow.wrapper.objective import Objective
from featsel_mlflow.wrapper.study import Study
from featsel_mlflow.wrapper.trial import Trial, choose, frontier, longest

SEARCH_ROWS = 25_000
SEARCH_CELLS = 25_000_000
CONFIRMING_FACTOR = 6  # times the rows of the search
CONFIRMING_FOLDS = 3
LEAST_GROUPS = 40  # to share out between choosing and confirming


def search_rows(columns: int) -> int:
    return int(np.clip(SEARCH_CELLS // max(1, columns), 2000, SEARCH_ROWS))


def divide(problem: Problem, seed: int) -> tuple[Problem, Problem | None]:
    """The rows to search on and, if there are over twice as many, others to confirm on.

    The two share no record, no group and no period. With few groups there is nothing to confirm on.
    """
    data, target = problem.data, problem.target
    size = enough_rows(target, search_rows(data.table.width))
    if data.table.rows <= 2 * size:
        return problem, None
    units = joined(record_ids(data.table.values, problem.target.values), data.groups)
    may_choose, may_confirm = np.ones((2, len(units)), bool)
    # A sample takes the heavy rows first, so with weights the two sides are drawn beforehand too.
    if (data.groups is not None or target.weights is not None) and units.max() >= LEAST_GROUPS:
        may_choose = np.random.default_rng(seed).permutation(units.max() + 1)[units] % 2 == 0
        may_confirm = ~may_choose
    if data.times is not None:
        cut = np.quantile(data.times, 0.75)  # late, since a column may only lately have become useful
        may_confirm &= data.times > cut + data.gap
        may_choose &= data.times <= cut

    def sample(rows: np.ndarray) -> tuple[np.ndarray, Problem]:
        taken, weighted = sample_rows(rows, target.take(rows), size)  # the rows are in hash order
        part = replace(data.take(rows[taken]), target=weighted).take(np.argsort(taken))
        return rows[taken], replace(problem, data=part)

    with suppress(InputError):  # a side may have too few moments, or too few of a class
        chosen, choosing = sample(np.flatnonzero(may_choose))
        if len(rest := np.flatnonzero(may_confirm & ~np.isin(units, units[chosen]))) >= len(chosen) / 3:
            sides = choosing, replace(problem, data=data.take(rest))
            for side in sides:
                side.folds(CONFIRMING_FOLDS, seed)
            return sides
    return sample(np.arange(len(units)))[1], None


def confirm(
    study: Study, rest: Problem, settings: SearchSettings, workers: Workers, more: list[Trial]
) -> list[Trial]:
    """Score the finalists' lists, now fixed, on the rows that the search left alone."""
    complete, chosen = study.complete, choose(study.rule, study.complete)
    longer = [each for each in frontier(complete) if each.size > chosen.size and study.rule.allows(each.size)]
    finalists = dict.fromkeys([longest(complete), chosen, *longer[:1], *longer[-1:], *more])
    objective = Objective(rest, rest.folds(CONFIRMING_FOLDS, settings.seed), settings, workers)

    def confirmed(trial: Trial) -> Trial:
        steps = [objective.measure(fold, lambda _: trial.columns) for fold in objective.folds]
        return replace(trial, steps=[step._replace(price=trial.price) for step in steps])

    return workers.map(confirmed, finalists)
