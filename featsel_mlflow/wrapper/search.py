"""The whole search: check the input, run the trials, choose, and gather the evidence."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Event

import numpy as np
import pandas as pd

from featsel_mlflow.errors import InputError, counted
from featsel_mlflow.filters import methods
from featsel_mlflow.filters.evidence import Evidence
from featsel_mlflow.filters.leaks import without_leaks
from featsel_mlflow.filters.selection import describe_structure, plain_settings, substitutes
from featsel_mlflow.parallel import thread_limit
from featsel_mlflow.settings import SearchSettings
from featsel_mlflow.tables.dataset import Dataset, prepare
from featsel_mlflow.tables.folds import Folds, Split, check_splittable, make_folds
from featsel_mlflow.wrapper import holdout, importances, plan
from featsel_mlflow.wrapper.choice import Judge, reference
from featsel_mlflow.wrapper.estimate import estimate
from featsel_mlflow.wrapper.fitting import Problem
from featsel_mlflow.wrapper.fold import Bench, Fold
from featsel_mlflow.wrapper.metrics import make_metric
from featsel_mlflow.wrapper.models import Model, make_model
from featsel_mlflow.wrapper.race import Race
from featsel_mlflow.wrapper.rankers import RANKERS
from featsel_mlflow.wrapper.resampling import Resampler
from featsel_mlflow.wrapper.result import Scores, SearchResult, explain, steadiness, trial_table
from featsel_mlflow.wrapper.study import Study
from featsel_mlflow.wrapper.trials import Trial
from featsel_mlflow.wrapper.workers import Stopped, Workers, start_workers


@dataclass(frozen=True)
class Search:
    """A search whose input has passed every check, and that has fitted nothing yet."""

    settings: SearchSettings
    problem: Problem
    model: Model
    folds: Folds
    evidence: Evidence | None  # on all rows, if the checks have gathered some
    rest: Dataset | None
    test: holdout.TestRows | None
    warnings: list[str]


@dataclass(frozen=True)
class Oversight:
    """How a caller watches and stops a search, and where it keeps its trials."""

    on_trial: Callable[[Trial], None] = lambda trial: None
    stop: Event = field(default_factory=Event)
    folder: Path | None = None


def prepare_search(
    frame: pd.DataFrame,
    y: pd.Series | None,
    settings: SearchSettings,
    groups: pd.Series | None = None,
    test: tuple[pd.DataFrame, pd.Series | None] | None = None,
) -> Search:
    rankers = dict.fromkeys(
        methods.method_name(name, list(RANKERS), "ranker") for name in settings.rankers
    )
    settings = replace(settings, rankers=tuple(rankers))
    if y is None and settings.target is None:
        raise InputError(
            "A search requires y to be passed, but the target y is None. Name the target column."
        )
    own_splits = not isinstance(settings.folds, int)
    most_rows = (1 + holdout.CONFIRMING_FACTOR) * holdout.search_rows(frame.shape[1])
    with thread_limit(settings.jobs):
        data = prepare(frame, y, settings, len(frame) if own_splits else most_rows, groups)
        assert data.target is not None
        check_splittable(data.target)
        metric = make_metric(settings.metric, data.target)
        data, evidence, warnings = without_leaks(data, settings.seed)
    for ranker in rankers:
        methods.check_method(ranker, data.table, has_target=True)
    test_rows = None if test is None else holdout.read_test_rows(*test, data)
    data, rest = (data, None) if own_splits else holdout.divide(data, settings.seed)
    problem = Problem(data, metric)
    model, folds = (
        make_model(settings.model, problem.target, settings.seed),
        make_folds(data, settings.folds, settings.seed),
    )
    return Search(
        settings, problem, model, folds, None if rest else evidence, rest, test_rows, warnings
    )


def run_search(search: Search, oversight: Oversight | None = None) -> SearchResult:
    """Raises `Stopped` only if it is stopped before there is any list to report."""
    oversight, settings = oversight or Oversight(), search.settings
    stop, deadline = (
        oversight.stop,
        time.monotonic() + (np.inf if settings.timeout is None else settings.timeout),
    )
    with start_workers(settings.jobs, settings.scheduler, stop) as workers:
        race = _new_race(search, workers, oversight)
        race.run(plan.essentials(settings, search.problem.data.table.width), prune=False)
        workers.may_stop = lambda: stop.is_set() or time.monotonic() > deadline
        partial = None
        try:
            plan.explore(race, settings)
        except Stopped:
            partial = (
                "it was interrupted"
                if stop.is_set()
                else f"it reached its timeout of {settings.timeout:g} s"
            )
        if not any(race.judge.allows(trial) for trial in race.complete):
            error = next(trial.error for trial in race.trials if trial.error)
            raise InputError(
                f"Every trial failed. The model said: {type(error).__name__}: {error}"
            ) from error
        workers.may_stop = stop.is_set
        return _conclude(search, race, partial)


def open_folds(search: Search, workers: Workers) -> tuple[list[Fold], Fold]:
    """The validation folds, and the one of all rows."""
    workers.send(search.problem)
    bench = Bench(search.problem, search.model, search.settings, workers)
    everything = Split(np.arange(search.problem.data.table.rows), np.arange(0))
    return [Fold(bench, split) for split in search.folds.splits], Fold(
        bench, everything, search.evidence
    )


def _new_race(search: Search, workers: Workers, oversight: Oversight) -> Race:
    settings, problem = search.settings, search.problem
    chance = float(
        np.mean([problem.metric.chance(problem.target, *split) for split in search.folds.splits])
    )
    judge = Judge(
        Resampler(problem, search.folds, settings.seed),
        chance,
        settings.tolerance,
        settings.max_features,
    )
    sizes = plan.list_sizes(
        problem.data.table.width, len(problem.data.forced), settings.max_features
    )
    study = Study(settings.thresholds, settings.rankers, sizes, settings.seed, oversight.folder)
    return Race(*open_folds(search, workers), judge, study, oversight.on_trial)


def _conclude(search: Search, race: Race, partial: str | None) -> SearchResult:
    """What needs further fits is skipped once the search has been interrupted."""
    settings, whole, data = search.settings, race.whole, search.problem.data
    notes = [
        *data.source.notes,
        *sorted(set().union(*(fold.notes for fold in [whole, *race.folds]))),
    ]
    judge, finalists = race.judge, race.complete
    if search.rest is not None:
        notes.append(
            f"The trials used a sample of {data.table.rows:,} of the {data.source.usable_rows:,} rows."
        )
        try:
            judge, finalists = holdout.confirm(race, search.rest)
            notes[-1] += (
                f" The finalists were confirmed on {search.rest.table.rows:,} more, which give these scores."
            )
        except Stopped:
            partial = "it was interrupted"
    winner, longest = judge.choose(finalists), reference(finalists)
    chosen = race.trials[winner.number]
    decisions, stand_ins = explain(whole, chosen)
    frequencies, stability, cluster_stability = steadiness(whole, chosen)
    frequencies.insert(0, "mutual_information", whole.evidence().relevance())
    sweep = [trial for trial in race.complete if trial.role != "ranked"]
    across, test, warnings = pd.DataFrame(), None, search.warnings + _failures(race)
    with suppress(Stopped):
        if search.test is not None:
            lists = [chosen.columns, longest.columns]
            test = Scores(
                *race.workers.map(
                    lambda columns: holdout.test_score(whole, search.rest, columns, search.test),
                    lists,
                )
            )
        if not partial:
            across = importances.across_thresholds(race.folds, whole, sweep)
            own = importances.of_choice(race.folds, whole, chosen, stand_ins).set_index("feature")
            frequencies = frequencies.join(
                own.drop(columns=["cluster_importance", "cluster_importance_std"])
            )
    names, trials = data.table.names, trial_table(race, chosen)
    if search.rest is not None and judge is not race.judge:
        trials["confirmed_score"] = pd.Series({trial.number: trial.score for trial in finalists})
    target, metric, tolerance = (
        search.problem.target,
        search.problem.metric.name,
        judge.tolerance(finalists),
    )
    resolved = {
        "task": target.task,
        "target": target.name,
        "metric": metric,
        "tolerance": tolerance,
    }
    return SearchResult(
        features=decisions.feature[decisions.kept].tolist(),
        decisions=decisions.join(frequencies, on="feature"),
        clusters=substitutes(decisions),
        threshold=chosen.recipe.threshold,
        structure=describe_structure(
            whole.evidence(), settings.correlation, whole.tree(), chosen.columns
        ),
        source=data.source,
        target=target.name,
        task=target.task,
        settings=plain_settings(settings, **resolved),
        warnings=warnings,
        notes=notes,
        partial=partial,
        metric=metric,
        cv=Scores(winner.score, longest.score if longest.role == "baseline" else np.nan),
        test=test,
        chance=judge.chance,
        estimate=estimate(judge, finalists),
        tolerance=tolerance,
        ranker=chosen.recipe.ranker,
        trials=trials,
        lists={
            each.number: names[
                each.columns[np.argsort(data.table.positions[each.columns])]
            ].tolist()
            for each in race.complete
        },
        importances=across,
        leaders=pd.DataFrame(
            {
                each.recipe.threshold: names[whole.leaders(each.recipe.threshold)]
                for each in sweep
                if each.role == "threshold"
            },
            index=names,
        ),
        stability=stability,
        cluster_stability=cluster_stability,
    )


def _failures(race: Race) -> list[str]:
    errors = [trial.error for trial in race.trials if trial.error]
    return [
        f"{counted(len(errors), 'trial')} failed, the first with {type(error).__name__}: {error}"
        for error in errors[:1]
    ]
