"""From finished trials to the result. What needs more fits is skipped after an interruption."""

import numpy as np
import pandas as pd

from featsel_mlflow.errors import Stopped
from featsel_mlflow.filters.selection import describe_structure, plain_settings, replaced_columns
from featsel_mlflow.wrapper import holdout, remarks, sampling
from featsel_mlflow.wrapper.bootstrap import MEASURED, standard_error
from featsel_mlflow.wrapper.evidence.gains import gains
from featsel_mlflow.wrapper.evidence.inspection import Importances, frequencies, nogueira
from featsel_mlflow.wrapper.evidence.luck import confirmed
from featsel_mlflow.wrapper.evidence.reasons import SUBSTITUTE, Standing, explain, substitutes
from featsel_mlflow.wrapper.evidence.reliance import find_reliance
from featsel_mlflow.wrapper.fold import Fold
from featsel_mlflow.wrapper.models.fitting import Problem
from featsel_mlflow.wrapper.models.workers import Workers
from featsel_mlflow.wrapper.preparation import Search
from featsel_mlflow.wrapper.refresh import Refreshed, refresh
from featsel_mlflow.wrapper.result import Refresh, Scores, SearchResult
from featsel_mlflow.wrapper.selection import (
    CLEARLY,
    SMALL_LOSS,
    Estimate,
    SelectionRule,
    estimate,
    for_one_period,
)
from featsel_mlflow.wrapper.study import Study
from featsel_mlflow.wrapper.trial import Trial, candidates, choose, longest
from featsel_mlflow.wrapper.trial_table import trial_table


def conclude(search: Search, study: Study, workers: Workers, partial: str | None) -> SearchResult:
    settings, problem, rule = search.settings, search.problem, study.rule
    folds, whole, data, target = study.objective.folds, study.objective.whole, problem.data, problem.target
    found = choose(rule, study.complete)  # the search's own choice, which a refresh may overrule
    refreshed, finalists = None, []
    try:
        if not partial:
            for each in search.compare:
                study.add_list(each.features, "given", each.given.label)
            refreshed = search.previous and refresh(study, found, search.previous, search.folds.units)
        extra = [refreshed.trial] if refreshed else []
        finalists = sampling.confirm(study, search.rest, settings, workers, extra) if search.rest else []
    except Stopped:
        partial = workers.lost or "it was interrupted"
    scored = search.rest if search.rest and finalists else problem
    contenders = [trial for trial in finalists or study.trials if not trial.label]
    complete = [trial for trial in contenders if trial.state == "complete"]
    winner, baseline = choose(rule, complete), longest(complete)
    found = study.trials[winner.number]
    expected, beats_chance = _estimate(rule, contenders, winner, scored, search.chance)
    if refreshed:
        winner = next(trial for trial in finalists or study.trials if trial.number == refreshed.trial.number)
        # A given list may have been chosen on these rows, so it is never expected to beat the search's.
        own = _estimate(SelectionRule(rule.unit), [winner], winner, scored, search.chance)
        expected, beats_chance = min(own, (expected, beats_chance), key=lambda each: each[0].score)
    chosen = study.trials[winner.number]
    trials = trial_table(study, chosen)
    if finalists:
        trials["confirmed_score"] = pd.Series({trial.number: trial.score for trial in finalists})

    picked = study.objective.fold_lists(found)
    clusters = whole.tree().cut(found.recipe.threshold or SUBSTITUTE)
    representatives, near = substitutes(whole, chosen)
    figures = _column_figures(search, whole, chosen, picked, clusters)
    standing = Standing(
        chosen.columns[: 0 if chosen.label else None], None, refreshed.edits if refreshed else {}
    )
    across, test, reliance = pd.DataFrame(), None, None
    try:
        if rows := search.test:
            lists, on = map(whole.promising, (winner.columns, baseline.columns)), search.rest or problem
            test = Scores(*workers.map(lambda each: holdout.test_score(on, workers, each, rows), lists))
        if not partial:
            importances = Importances(folds, whole, workers)
            across = importances.across_thresholds(study.sweep)
            figures = figures.join(importances.of_choice(chosen, representatives))
            reliance = find_reliance(study, found, workers) if beats_chance else None
            standing = standing._replace(
                ranking=study.objective.ranking(chosen.recipe), gains=gains(folds, chosen.lists)
            )
            figures = figures.assign(**_of_the_dropped(whole, chosen, standing))
    except Stopped:
        partial = partial or workers.lost or "it was interrupted"

    names, decisions = whole.features.names, explain(whole, chosen, standing, near)
    thresholds = [trial.recipe.threshold for trial in study.sweep if trial.role == "threshold"]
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
        refresh=_refresh(search, refreshed, found, features) if refreshed else None,
        profile=search.whole.profile(features),
        warnings=search.warnings + remarks.failures(study) + remarks.drifted(search, features),
        notes=remarks.notes(search, [whole, *folds], bool(finalists), features) + remarks.shortcuts(study),
        partial=partial,
        metric=problem.metric.name,
        usable=data.table.width,
        cv=Scores(winner.score, baseline.score if baseline.role == "baseline" else np.nan),
        test=test,
        contradicted=bool(test and _contradicts(test, search, scored, winner.difference(baseline), rule)),
        chance=search.chance,
        estimate=expected,
        beats_chance=beats_chance,
        safe=bool(chosen.label or rule.safe(winner.difference(baseline))[MEASURED]),
        study=study.optuna_study,
        trials=trials,
        lists={
            trial.number: data.table.in_file_order(whole.features.columns(trial.columns))
            for trial in study.trials
            if trial.length
        },
        importances=across,
        representatives=pd.DataFrame(
            {each: names[whole.representatives(each)] for each in thresholds}, names
        ),
        stability=nogueira(figures.stability.to_numpy(), len(folds)),
        cluster_stability=nogueira(frequencies(picked, clusters), len(folds)),
    )


def _contradicts(test: Scores, search: Search, scored: Problem, gap: np.ndarray, rule: SelectionRule) -> bool:
    assert search.test is not None
    error = standard_error(gap) * np.sqrt(scored.data.table.rows / search.test.table.rows)
    return bool(
        test.baseline - test.chosen > (rule.tolerance or 0) + max(CLEARLY * error, 2 * SMALL_LOSS * rule.unit)
    )


def _refresh(search: Search, refreshed: Refreshed, found: Trial, features: list[str]) -> Refresh:
    assert search.previous is not None
    before, lost = [name.strip() for name in search.previous.given.names], search.previous.lost
    now, previous = {name.strip() for name in features}, refreshed.previous
    earlier = set(before)
    change = refreshed.trial.difference(previous) if previous else None
    return Refresh(
        entered=[name for name in features if name.strip() not in earlier],
        left=[name for name in before if name not in now],
        lost=lost,
        beaten=refreshed.beaten,
        previous_score=previous.score if previous else np.nan,
        best_score=found.score,
        worth=(np.nan, np.nan) if change is None else (change[MEASURED], standard_error(change)),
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
    block = decisions.feature.map(blocks).astype(object).where(decisions.stage != "screen")
    decisions = decisions.assign(block=block) if blocks else decisions
    decisions = decisions.join(figures.reindex(block.fillna(decisions.feature)).set_axis(decisions.index))
    return decisions.assign(confirmed=decisions.confirmed.eq(True))


def _column_figures(
    search: Search, whole: Fold, chosen: Trial, picked: list[np.ndarray], clusters: np.ndarray
) -> pd.DataFrame:
    """Whether each column is confirmed, its mutual information, and how often the folds chose it."""
    statistics = whole.statistics()
    beyond_luck = chosen.columns[confirmed(search.problem, search.folds.units, chosen.columns)]
    figures = {
        "confirmed": np.isin(statistics.everything, beyond_luck),
        "mutual_information": statistics.relevance(),
        "stability": frequencies(picked, statistics.everything),
        "cluster_stability": frequencies(picked, clusters)[clusters],
    }
    return pd.DataFrame(figures, whole.features.names)


def _of_the_dropped(whole: Fold, chosen: Trial, standing: Standing) -> dict[str, pd.Series]:
    names = whole.features.names
    ranks = pd.Series(range(1, len(standing.ranking) + 1), names[standing.ranking], "Int64")
    return {"rank": ranks, "would_add": pd.Series(standing.gains, names).drop(names[chosen.columns])}
