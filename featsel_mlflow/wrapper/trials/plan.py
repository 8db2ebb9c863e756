"""The order of the trials: all columns, each threshold, one ranker's sizes, and then Optuna's picks."""

from collections.abc import Iterator
from itertools import chain, islice, product

import numpy as np

from featsel_mlflow.settings import SearchSettings
from featsel_mlflow.wrapper.rankers.recipes import SIZES, Recipe, longest_list
from featsel_mlflow.wrapper.trials.choice import reference
from featsel_mlflow.wrapper.trials.race import Race
from featsel_mlflow.wrapper.trials.trial import Trial

BATCH = 2
PATIENCE = 14  # trials in a row that leave the choice alone, after which the search has converged
EFFORT = 0.7  # the raced trials may cost this much of what came before them
MOST_EFFORT = 3000  # in columns fitted: on a wide table, that is still dozens of short lists
FIT_OVERHEAD = 10  # what a fit costs besides its columns, in columns
CLIFF = 0.03  # a fall in AUC or R² after which shorter lists are not tried


def list_sizes(width: int, forced: int, max_features: int | None) -> list[int]:
    most = min(width - 1, max_features or width)
    return sorted({size for size in (*SIZES, forced, max_features or 0) if max(1, forced) <= size <= most})


def essentials(settings: SearchSettings, width: int) -> list[Recipe]:
    """The trials without which there is no answer, so that not even a timeout skips them."""
    if settings.max_features is None or settings.max_features >= width:
        return [Recipe()]
    return [Recipe(), Recipe(None, settings.rankers[0], settings.max_features)]


def explore(race: Race, settings: SearchSettings) -> None:
    race.run([Recipe(threshold) for threshold in sorted(settings.thresholds, reverse=True)], prune=False)
    start = max(race.sweep, key=lambda trial: trial.score, default=None)
    _descend(race, settings, start)
    if not any(race.judge.allows(trial) for trial in race.complete):
        return
    if race.judge.choose(race.complete).role != "ranked" and start and start.role != "baseline":
        _descend(race, settings, reference(race.sweep))  # at least drop what the model never uses
    allowance = min(MOST_EFFORT, EFFORT * _cost(race.trials))
    spent, idle = len(race.trials), 0
    while _budget(race, settings) != 0:
        if settings.trials is None and (idle >= PATIENCE or _cost(race.trials[spent:]) >= allowance):
            return
        chosen = race.judge.choose(race.complete)
        recipes = _next_recipes(race, settings)[: _budget(race, settings)]
        if not recipes:
            return
        race.run(recipes, prune=True)
        idle = idle + len(recipes) if race.judge.choose(race.complete) is chosen else 0


def _cost(trials: list[Trial]) -> int:
    """Work in columns fitted. It follows the time closely, and unlike time it is repeatable."""
    fits = {
        (fold, np.sort(columns).tobytes()): len(columns)
        for trial in trials
        for fold, columns in enumerate(trial.lists)
    }
    return sum(fits.values()) + FIT_OVERHEAD * len(fits)


def _budget(race: Race, settings: SearchSettings) -> int | None:
    spent = sum(trial.role == "ranked" for trial in race.trials)
    return None if settings.trials is None else max(0, settings.trials - spent)


def _descend(race: Race, settings: SearchSettings, start: Trial | None) -> None:
    """The first ranker from long lists to short, until the score has clearly fallen."""
    ranker = settings.rankers[0]
    tried = {trial.recipe for trial in race.trials}
    threshold, reached = (start.recipe.threshold, start.size) if start else (None, np.inf)
    sizes = [size for size in reversed(race.study.sizes) if size <= longest_list(ranker) and size < reached]
    budget = _budget(race, settings)
    if budget is not None and budget < len(sizes):
        sizes = [sizes[int((at + 0.5) * len(sizes) / budget)] for at in range(budget)]
    for size in sizes:
        # A model that uses few columns gives the same list for every larger size.
        if size >= reached or Recipe(threshold, ranker, size) in tried:
            continue
        [trial] = race.run([Recipe(threshold, ranker, size)], prune=False)
        if trial.state == "complete":
            reached, complete = max(map(len, trial.lists)), race.complete
            best = race.judge.best(complete)
            margin = race.judge.tolerance(complete) + CLIFF * race.judge.unit(complete)
            if trial.score < best.score - margin - race.judge.resampler.error(trial, best):
                return


def _next_recipes(race: Race, settings: SearchSettings) -> list[Recipe]:
    """First each ranker's turn just below the size to beat, and then what Optuna proposes."""
    tried = {trial.recipe for trial in race.trials}
    chosen = race.judge.choose(race.complete)
    sizes = race.study.sizes
    survivors = {trial.recipe.threshold: trial.size for trial in race.sweep}

    def fits(recipe: Recipe) -> bool:
        return (recipe.size or 0) <= min(
            longest_list(recipe.ranker or ""), survivors.get(recipe.threshold, np.inf) - 1
        )

    def nearest(threshold: float | None, ranker: str) -> Iterator[Recipe]:
        below = (Recipe(threshold, ranker, size) for size in reversed(sizes) if size < chosen.size)
        return islice(filter(fits, below), 1)

    cuts = dict.fromkeys([_harmless_threshold(race), chosen.recipe.threshold])
    rankers = sorted(settings.rankers[1:], key=lambda ranker: ranker != chosen.recipe.ranker)
    turns = (recipe for cut in cuts for ranker in rankers for recipe in nearest(cut, ranker))
    # Without this, a budget that the user set could go unspent.
    rest = map(
        Recipe._make,
        product([None, *settings.thresholds], settings.rankers, sizes if settings.trials else []),
    )
    recipes: list[Recipe] = []
    for recipe in chain(turns, race.study.propose(_utilities(race)), rest):
        if fits(recipe) and recipe not in tried and recipe not in recipes:
            recipes.append(recipe)
        if len(recipes) == BATCH:
            break
    return recipes


def _harmless_threshold(race: Race) -> float | None:
    """The cut that leaves fewest columns without a clear loss. Rankers do better without the copies."""
    judge, longest = race.judge, reference(race.complete)
    floor = longest.score - judge.tolerance(race.complete)
    harmless = [trial for trial in race.sweep if trial.score + judge.resampler.error(trial, longest) >= floor]
    return min(harmless, key=lambda trial: trial.size).recipe.threshold if harmless else None


def _utilities(race: Race) -> dict[Recipe, float]:
    """Score against the best on the same folds, less one tolerance for each doubling of the list."""
    complete = race.complete
    best = race.judge.best(complete)
    tolerance = race.judge.tolerance(complete)
    return {
        trial.recipe: trial.score
        - float(np.mean(best.scores[: len(trial.scores)]))
        - tolerance * np.log2(len(trial.lists[0]))
        for trial in race.trials
        if trial.state != "failed"
    }
