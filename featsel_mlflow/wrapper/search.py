"""Runs a prepared search, from its first trial to its result."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event

import numpy as np

from featsel_mlflow.errors import InputError, Stopped
from featsel_mlflow.tables.folds import Split
from featsel_mlflow.wrapper.evaluation.fold import Bench, Fold
from featsel_mlflow.wrapper.evaluation.workers import Workers, start_workers
from featsel_mlflow.wrapper.findings.conclusion import conclude
from featsel_mlflow.wrapper.findings.result import SearchResult
from featsel_mlflow.wrapper.preparation import Search
from featsel_mlflow.wrapper.trials import plan
from featsel_mlflow.wrapper.trials.choice import Judge
from featsel_mlflow.wrapper.trials.race import Race
from featsel_mlflow.wrapper.trials.resampling import Resampler
from featsel_mlflow.wrapper.trials.study import Study
from featsel_mlflow.wrapper.trials.trial import Trial


@dataclass(frozen=True)
class Oversight:
    """How a caller watches and stops a search, and where it keeps its trials."""

    on_trial: Callable[[Trial], None] = lambda trial: None
    stop: Event = field(default_factory=Event)
    folder: Path | None = None


def run_search(search: Search, oversight: Oversight | None = None) -> SearchResult:
    """Raises `Stopped` only if it is stopped before there is any list to report."""
    oversight = oversight or Oversight()
    settings = search.settings
    stop = oversight.stop
    deadline = time.monotonic() + (np.inf if settings.timeout is None else settings.timeout)
    with start_workers(settings.jobs, settings.scheduler, stop) as workers:
        race = _new_race(search, workers, oversight)
        race.run(plan.essentials(settings, search.problem.data.table.width), prune=False)
        workers.may_stop = lambda: stop.is_set() or time.monotonic() > deadline
        partial = None
        try:
            plan.explore(race, settings)
        except Stopped:
            partial = (
                "it was interrupted" if stop.is_set() else f"it reached its timeout of {settings.timeout:g} s"
            )
        if not any(race.judge.allows(trial) for trial in race.complete):
            error = next(trial.error for trial in race.trials if trial.error)
            raise InputError(
                f"Every trial failed. The model said: {type(error).__name__}: {error}"
            ) from error
        workers.may_stop = stop.is_set
        return conclude(search, race, partial)


def open_folds(search: Search, workers: Workers) -> tuple[list[Fold], Fold]:
    """The validation folds, and the one of all rows."""
    workers.send(search.problem)
    bench = Bench(search.problem, search.model, search.settings, workers)
    everything = Split(np.arange(search.problem.data.table.rows), np.arange(0))
    return [Fold(bench, split) for split in search.folds.splits], Fold(bench, everything, search.statistics)


def _new_race(search: Search, workers: Workers, oversight: Oversight) -> Race:
    settings, problem = search.settings, search.problem
    judge = Judge(
        Resampler(problem, search.folds, settings.seed),
        search.chance,
        settings.tolerance,
        settings.max_features,
    )
    sizes = plan.list_sizes(problem.data.table.width, len(problem.data.forced), settings.max_features)
    study = Study(settings.thresholds, settings.rankers, sizes, settings.seed, oversight.folder)
    return Race(*open_folds(search, workers), judge, study, oversight.on_trial)
