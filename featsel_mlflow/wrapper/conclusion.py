"""From finished trials to the result. What needs more fits is skipped after an interruption."""

from contextlib import suppress

import numpy as np
import pandas as pd

from featsel_mlflow.errors import Stopped, counted, listed
from featsel_mlflow.filters.selection import describe_structure, plain_settings, replaced_columns
from featsel_mlflow.wrapper import holdout, sampling
from featsel_mlflow.wrapper.bootstrap import MEASURED, standard_error
from featsel_mlflow.wrapper.fold import Fold
from featsel_mlflow.wrapper.inspection import Importances, frequencies, nogueira
from featsel_mlflow.wrapper.models.fitting import Problem
from featsel_mlflow.wrapper.models.workers import Workers
from featsel_mlflow.wrapper.preparation import Search
from featsel_mlflow.wrapper.reasons import SUBSTITUTE, explain
from featsel_mlflow.wrapper.reliance import find_reliance
from featsel_mlflow.wrapper.result import Scores, SearchResult
from featsel_mlflow.wrapper.selection import (
    CLEARLY,
    SMALL_LOSS,
    Estimate,
    SelectionRule,
    estimate,
    for_one_period,
)
from featsel_mlflow.wrapper.study import Study
from featsel_mlflow.wrapper.trial import Trial, candidates, choose, frontier, longest


def conclude(search: Search, study: Study, workers: Workers, partial: str | None) -> SearchResult:
    settings, problem, rule = search.settings, search.problem, study.rule
    folds, whole, data, target = study.objective.folds, study.objective.whole, problem.data, problem.target
    confirmed: list[Trial] = []
    try:
        confirmed = sampling.confirm(study, search.rest, settings, workers) if search.rest else []
    except Stopped:
        partial = "it was interrupted"
    winner, baseline = choose(rule, confirmed or study.complete), longest(confirmed or study.complete)
    chosen = study.trials[winner.number]
    scored = search.rest if search.rest and confirmed else problem
    trials = _trial_table(study, chosen)
    if confirmed:
        trials["confirmed_score"] = pd.Series({trial.number: trial.score for trial in confirmed})

    decisions, representatives = explain(whole, chosen)
    figures = _column_figures(whole, chosen)
    sweep = [trial for trial in study.complete if trial.role != "ranked"]
    across, test, contradicted, reliance = pd.DataFrame(), None, False, None
    expected, beats_chance = _estimate(rule, confirmed or study.trials, winner, scored, search.chance)
    with suppress(Stopped):
        if rows := search.test:
            lists = winner.columns, baseline.columns
            test = Scores(
                *workers.map(
                    lambda each: holdout.test_score(search.rest or problem, workers, each, rows), lists
                )
            )
            error = standard_error(winner.difference(baseline)) * np.sqrt(
                scored.data.table.rows / rows.table.rows
            )
            contradicted = test.baseline - test.chosen > (rule.tolerance or 0) + max(
                CLEARLY * error, 2 * SMALL_LOSS * rule.unit
            )
        if not partial:
            importances = Importances(folds, whole, workers)
            across = importances.across_thresholds(sweep)
            figures = figures.join(importances.of_choice(chosen, representatives))
            reliance = find_reliance(study, chosen, workers) if beats_chance else None

    names, clusters = whole.features.names, _clusters(whole, chosen)
    thresholds = [trial.recipe.threshold for trial in sweep if trial.role == "threshold"]
    features = decisions.feature[decisions.kept].tolist()
    return SearchResult(
        features=features,
        decisions=_with_figures(decisions, figures, data.blocks),
        clusters=replaced_columns(decisions),
        threshold=chosen.recipe.threshold,
        ranker=chosen.recipe.ranker,
        structure=describe_structure(whole.statistics(), settings.correlation, whole.tree(), chosen.columns),
        source=data.source,
        target=target.name,
        task=target.task,
        settings=plain_settings(settings, task=target.task, target=target.name, metric=problem.metric.name),
        adopted=search.adopted,
        reliance=reliance,
        warnings=search.warnings + _failures(study),
        notes=_notes(search, [whole, *folds], bool(confirmed), features),
        partial=partial,
        metric=problem.metric.name,
        usable=data.table.width,
        cv=Scores(winner.score, baseline.score if baseline.role == "baseline" else np.nan),
        test=test,
        contradicted=bool(contradicted),
        chance=search.chance,
        estimate=expected,
        beats_chance=beats_chance,
        safe=bool(rule.safe(winner.difference(baseline))[MEASURED]),
        study=study.optuna_study,
        trials=trials,
        lists={
            trial.number: data.table.in_file_order(whole.features.columns(trial.columns))
            for trial in study.complete
        },
        importances=across,
        representatives=pd.DataFrame(
            {each: names[whole.representatives(each)] for each in thresholds}, names
        ),
        stability=nogueira(figures.stability.to_numpy(), len(folds)),
        cluster_stability=nogueira(frequencies(chosen.lists, clusters), len(folds)),
    )


def _estimate(
    rule: SelectionRule, trials: list[Trial], winner: Trial, problem: Problem, chance: float
) -> tuple[Estimate, bool]:
    """And whether the mean score beats chance. Pruned trials take part: in another draw they might win."""
    trials, classify = [trial for trial in trials if trial.steps], problem.target.classify
    found = estimate(rule, candidates(trials, winner, rule.unit), trials.index(winner), not classify)
    beats_chance = not found.low <= chance
    if problem.data.times is not None:
        periods = np.array([step.score[MEASURED] for step in winner.model_steps])
        found = for_one_period(found, periods, problem.metric.perfect)
    score, low, high = found
    if problem.metric.at_most_one:  # after n perfect predictions, expect an error rate of 1/n, and allow 3/n
        score = min(score, 1 - 1 / problem.data.table.rows)
        low, high = min(low, 1 - 3 / problem.data.table.rows, score), min(high, 1.0)
        low = max(low, 0.0) if classify and chance > 0 else low
    return Estimate(score, low, high), beats_chance


def _with_figures(decisions: pd.DataFrame, figures: pd.DataFrame, blocks: dict[str, str]) -> pd.DataFrame:
    """Each column of a block has the block's figures."""
    block = decisions.feature.map(blocks).where(decisions.stage != "screen")
    decisions = decisions.assign(block=block) if blocks else decisions
    return decisions.join(figures.reindex(block.fillna(decisions.feature)).set_axis(decisions.index))


def _clusters(whole: Fold, chosen: Trial) -> np.ndarray:
    return whole.tree().cut(chosen.recipe.threshold or SUBSTITUTE)


def _column_figures(whole: Fold, chosen: Trial) -> pd.DataFrame:
    """Each column's mutual information, and how often the folds chose it and its cluster."""
    statistics, clusters = whole.statistics(), _clusters(whole, chosen)
    figures = {
        "mutual_information": statistics.relevance(),
        "stability": frequencies(chosen.lists, statistics.everything),
        "cluster_stability": frequencies(chosen.lists, clusters)[clusters],
    }
    return pd.DataFrame(figures, whole.features.names)


def _notes(search: Search, folds: list[Fold], confirmed: bool, features: list[str]) -> list[str]:
    data = search.problem.data
    notes = [*data.source.notes, *sorted({note for fold in folds for note in fold.notes})]
    notes += filter(None, [search.problem.metric.note])
    if search.folds.pooled:
        notes.append(
            f"A fold has too few rows or classes for {search.problem.metric.name}, so the predictions of all "
            f"{len(search.folds.splits):,} folds were pooled and scored together."
        )
    if search.folds.unusable:
        notes.append(
            f"Left out {counted(search.folds.unusable, 'fold')} with too few rows, or in which the target does "
            "not vary."
        )
    if dates := [
        name
        for name in features
        if data.source.schema[name].dtype.kind == "M" and search.settings.time is None
    ]:
        notes.append(f"The list has the date {listed(dates)}. If new rows will come later, set time to it.")
    if data.table.rows < data.source.usable_rows:
        notes.append(
            f"The trials used a sample of {data.table.rows:,} of the {data.source.usable_rows:,} rows."
        )
    if search.rest and confirmed:
        notes.append(
            f"The finalists were confirmed on {search.rest.data.table.rows:,} more, which give these scores."
        )
    return notes


def _failures(study: Study) -> list[str]:
    errors = [trial.error for trial in study.trials if trial.error]
    return [f"{counted(len(errors), 'trial')} failed, the first with {errors[0]}"] if errors else []


def _trial_table(study: Study, chosen: Trial) -> pd.DataFrame:
    """A pruned trial's few steps may be easy or hard ones, so its score comes from its difference."""
    baseline, front, rows = longest(study.complete), frontier(study.complete), []
    for trial in study.trials:
        difference, complete = trial.difference(baseline) if trial.steps else None, trial.state == "complete"
        gap = np.nan if difference is None else difference[MEASURED]
        fold_scores = [step.score[MEASURED] for step in trial.model_steps]
        rows.append({
            "trial": trial.number,
            "role": trial.role,
            "state": trial.state,
            "threshold": 1.0 if trial.recipe.threshold is None else trial.recipe.threshold,
            "ranker": trial.recipe.ranker,
            "n_features": trial.size or np.nan,
            "cv_score": trial.score if complete else np.minimum(baseline.score + gap, front[-1].score),
            "cv_score_std": np.std(fold_scores) if fold_scores else np.nan,
            "difference": gap,
            "difference_error": np.nan if difference is None else standard_error(difference),
            "merit": trial.merit(study.rule.unit)[MEASURED] if complete else np.nan,
            "folds": len(fold_scores),
            "safe": complete and study.is_safe(trial),
            "frontier": trial in front,
            "chosen": trial is chosen,
            "error": str(trial.error) if trial.error else None,
        })  # fmt: skip
    return pd.DataFrame(rows).astype({"n_features": "Int64"})
