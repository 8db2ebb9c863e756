"""From finished trials to the result. What needs more fits is skipped after an interruption."""

from contextlib import suppress

import numpy as np
import pandas as pd

from featsel_mlflow.errors import Stopped, counted
from featsel_mlflow.filters.selection import describe_structure, plain_settings, replaced_columns
from featsel_mlflow.wrapper import holdout, sampling
from featsel_mlflow.wrapper.findings import importances
from featsel_mlflow.wrapper.findings.estimate import estimate
from featsel_mlflow.wrapper.findings.explanation import explain, steadiness
from featsel_mlflow.wrapper.findings.result import Scores, SearchResult
from featsel_mlflow.wrapper.preparation import Search
from featsel_mlflow.wrapper.trials.choice import frontier, reference
from featsel_mlflow.wrapper.trials.race import Race
from featsel_mlflow.wrapper.trials.trial import Trial


def conclude(search: Search, race: Race, partial: str | None) -> SearchResult:
    settings, whole, data, target = search.settings, race.whole, search.problem.data, search.problem.target
    judge, finalists = race.judge, race.complete
    if search.rest is not None:
        try:
            judge, finalists = sampling.confirm(race, search.rest)
        except Stopped:
            partial = "it was interrupted"
    winner = judge.choose(finalists)
    longest = reference(finalists)
    tolerance = judge.tolerance(finalists)
    chosen = race.trials[winner.number]
    confirmed = judge is not race.judge
    trials = _trial_table(race, chosen)
    if confirmed:
        trials["confirmed_score"] = pd.Series({trial.number: trial.score for trial in finalists})

    decisions, stand_ins = explain(whole, chosen)
    figures, stability, cluster_stability = steadiness(whole, chosen)
    figures.insert(0, "mutual_information", whole.statistics().relevance())
    across, test = pd.DataFrame(), None
    with suppress(Stopped):
        test = _test_scores(search, race, chosen, longest)
        if not partial:
            across = importances.across_thresholds(race.folds, whole, race.sweep)
            figures = figures.join(importances.of_choice(race.folds, whole, chosen, stand_ins))

    metric = search.problem.metric.name
    return SearchResult(
        features=decisions.feature[decisions.kept].tolist(),
        decisions=decisions.join(figures, on="feature"),
        clusters=replaced_columns(decisions),
        threshold=chosen.recipe.threshold,
        ranker=chosen.recipe.ranker,
        structure=describe_structure(whole.statistics(), settings.correlation, whole.tree(), chosen.columns),
        source=data.source,
        target=target.name,
        task=target.task,
        settings=plain_settings(
            settings, task=target.task, target=target.name, metric=metric, tolerance=tolerance
        ),
        warnings=search.warnings + _failures(race),
        notes=_notes(search, race, confirmed),
        partial=partial,
        metric=metric,
        cv=Scores(winner.score, longest.score if longest.role == "baseline" else np.nan),
        test=test,
        chance=judge.chance,
        estimate=estimate(judge, finalists),
        tolerance=tolerance,
        safe=winner in judge.vouches_for(finalists),
        trials=trials,
        lists={trial.number: data.table.in_file_order(trial.columns) for trial in race.complete},
        importances=across,
        leaders=_leaders(race),
        stability=stability,
        cluster_stability=cluster_stability,
    )


def _test_scores(search: Search, race: Race, *trials: Trial) -> Scores | None:
    if (test := search.test) is None:
        return None
    return Scores(
        *race.workers.map(
            lambda trial: holdout.test_score(race.whole, search.rest, trial.columns, test), trials
        )
    )


def _leaders(race: Race) -> pd.DataFrame:
    names = race.whole.bench.problem.data.table.names
    thresholds = [trial.recipe.threshold for trial in race.sweep if trial.role == "threshold"]
    return pd.DataFrame({each: names[race.whole.leaders(each)] for each in thresholds}, index=names)


def _notes(search: Search, race: Race, confirmed: bool) -> list[str]:
    data = search.problem.data
    notes = [*data.source.notes, *sorted({note for fold in [race.whole, *race.folds] for note in fold.notes})]
    notes += filter(None, [search.problem.metric.note])
    if search.rest is not None:
        notes.append(
            f"The trials used a sample of {data.table.rows:,} of the {data.source.usable_rows:,} rows."
        )
    if search.rest is not None and confirmed:
        notes.append(
            f"The finalists were confirmed on {search.rest.table.rows:,} more, which give these scores."
        )
    return notes


def _failures(race: Race) -> list[str]:
    errors = [trial.error for trial in race.trials if trial.error]
    return [f"{counted(len(errors), 'trial')} failed, the first with {errors[0]!r}"] if errors else []


def _trial_table(race: Race, chosen: Trial) -> pd.DataFrame:
    complete = race.complete
    longest, front = reference(complete), frontier(complete)
    safe = race.judge.vouches_for(complete)
    rows = []
    for trial in race.trials:
        folds, done = len(trial.scores), trial.state == "complete"
        rows.append({
            "trial": trial.number,
            "role": trial.role,
            "state": trial.state,
            "threshold": 1.0 if trial.recipe.threshold is None else trial.recipe.threshold,
            "ranker": trial.recipe.ranker,
            "n_features": trial.size if done else len(trial.lists[0]) if folds else np.nan,
            "cv_score": trial.score,
            "cv_score_std": np.std(trial.scores) if folds else np.nan,
            "difference": trial.score - np.mean(longest.scores[:folds]) if folds else np.nan,
            "difference_error": race.judge.resampler.error(trial, longest, folds) if folds else np.nan,
            "folds": folds,
            "safe": trial in safe,
            "frontier": trial in front,
            "chosen": trial is chosen,
            "error": f"{type(trial.error).__name__}: {trial.error}" if trial.error else None,
        })  # fmt: skip
    return pd.DataFrame(rows).astype({"n_features": "Int64"})
