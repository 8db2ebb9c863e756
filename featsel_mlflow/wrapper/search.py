"""Runs a prepared search: the whole study, or one ranker on all rows."""

import time
from collections.abc import Callable
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np

from featsel_mlflow.errors import InputError, Stopped
from featsel_mlflow.tables.limits import release_memory
from featsel_mlflow.wrapper.conclusion import conclude
from featsel_mlflow.wrapper.models.workers import start_workers
from featsel_mlflow.wrapper.objective import Objective
from featsel_mlflow.wrapper.plan import Plan
from featsel_mlflow.wrapper.preparation import Search
from featsel_mlflow.wrapper.rankers import RANKERS, elimination, stepwise
from featsel_mlflow.wrapper.result import SearchResult
from featsel_mlflow.wrapper.study import Study
from featsel_mlflow.wrapper.trial import Trial

MOST_FITS = 3000  # past this, forward and backward search alone work on a shortlist
ONE_AT_A_TIME = 100  # elimination alone follows the path down to here


def run_search(
    search: Search,
    sampler: Any = None,
    on_trial: Callable[[Trial], None] = lambda trial: None,
    stop: Event | None = None,
    checkpoints: Path | None = None,
) -> SearchResult:
    """Raises `Stopped` only if it is stopped before there is any list to report."""
    settings, stop = search.settings, stop or Event()
    deadline = time.monotonic() + (np.inf if settings.timeout is None else settings.timeout)
    with start_workers(settings.jobs, settings.scheduler, stop) as workers:
        objective = Objective(search.problem, search.folds, settings, workers, search.statistics, checkpoints)
        study = Study(objective, settings, search.chance, workers, sampler, on_trial)
        workers.may_stop = lambda: stop.is_set() or (time.monotonic() > deadline and study.has_list)
        partial = None
        try:
            Plan(study).run()
        except Stopped:
            if not study.has_list and workers.lost:
                raise InputError(f"No list was complete before {workers.lost}. See its logs.") from None
            if not study.has_list:
                raise
            timeout = f"it reached its timeout of {settings.timeout or 0:g} s"
            partial = workers.lost or ("it was interrupted" if stop.is_set() else timeout)
        if not study.has_list:
            error = next(trial.error for trial in study.trials if trial.error)
            which = "Every trial within max_features" if study.complete else "Every trial"
            raise InputError(f"{which} failed. The model said: {error}") from error
        workers.may_stop = stop.is_set
        for fold in objective.folds:
            fold.release_statistics()
        release_memory()
        return conclude(search, study, workers, partial)


def rank_once(search: Search, k: int) -> tuple[list[str], set[str]]:
    """The first `k` columns of the search's first ranker, and any notes on how it found them."""
    settings, name = search.settings, search.settings.rankers[0]
    with start_workers(settings.jobs, settings.scheduler, Event()) as workers:
        objective = Objective(search.problem, search.folds, settings, workers, search.statistics)
        whole = objective.whole
        folds = whole.inner_folds() if search.folds.pooled else objective.folds
        candidates = whole.candidates(None)
        count = min(k - len(whole.forced), len(candidates))
        if count <= 0:
            picks = np.empty(0, int)
        elif name == "forward":
            shortlist = max(2 * count, MOST_FITS // (count * len(folds)))
            picks = stepwise.forward(whole, candidates, count, stepwise.Validation(whole, folds, shortlist))
        elif name == "backward":
            shortlist = int(np.sqrt(2 * MOST_FITS / len(folds)))
            picks = stepwise.backward(whole, candidates, count, stepwise.Validation(whole, folds, shortlist))
        elif name == "elimination":
            sizes = sorted({*range(ONE_AT_A_TIME), *elimination.PATH})
            picks = elimination.eliminate(whole, candidates, count, sizes)
        else:
            picks = RANKERS[name](whole, candidates, count)
    columns = [whole.features.columns(np.array([each])) for each in np.append(whole.forced, picks)]
    return search.problem.data.table.names[np.concatenate(columns)].tolist(), whole.notes
