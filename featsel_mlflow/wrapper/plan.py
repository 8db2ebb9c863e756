"""The order of the trials: all columns, each threshold, one ranker's sizes, and then Optuna's picks."""

from itertools import islice, product

import numpy as np

from featsel_mlflow.settings import SearchSettings
from featsel_mlflow.wrapper.race import Race
from featsel_mlflow.wrapper.rankers import SIZES, Recipe, longest_list

BATCH = 2
PATIENCE = 2  # batches that change nothing before the search has converged
MOST_BATCHES = 10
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
    _descend(race, settings)
    if not any(race.judge.allows(trial) for trial in race.complete):
        return
    idle = 0
    for batch in range(MOST_BATCHES if settings.trials is None else settings.trials):
        chosen = race.judge.choose(race.complete)
        recipes = _next_recipes(race, settings, first=batch == 0)[: _budget(race, settings)]
        if not recipes or (idle >= PATIENCE and settings.trials is None):
            return
        race.run(recipes, prune=True)
        idle = idle + 1 if race.judge.choose(race.complete) is chosen else 0


def _budget(race: Race, settings: SearchSettings) -> int | None:
    spent = sum(trial.role == "ranked" for trial in race.trials)
    return None if settings.trials is None else max(0, settings.trials - spent)


def _descend(race: Race, settings: SearchSettings) -> None:
    """The first ranker from long lists to short, until the score has clearly fallen."""
    ranker, tried = settings.rankers[0], {trial.recipe for trial in race.trials}
    sizes = [size for size in reversed(race.study.sizes) if size <= longest_list(ranker)]
    budget = _budget(race, settings)
    if budget is not None and budget < len(sizes):
        sizes = [sizes[int((at + 0.5) * len(sizes) / budget)] for at in range(budget)]
    reached = np.inf
    for size in sizes:
        # A model that uses few columns gives the same list for every larger size.
        if size >= reached or Recipe(None, ranker, size) in tried:
            continue
        [trial] = race.run([Recipe(None, ranker, size)], prune=False)
        if trial.state == "complete":
            reached, complete = max(map(len, trial.lists)), race.complete
            best = race.judge.best(complete)
            margin = race.judge.tolerance(complete) + CLIFF * race.judge.unit(complete)
            if trial.score < best.score - margin - race.judge.resampler.error(trial, best):
                return


def _next_recipes(race: Race, settings: SearchSettings, first: bool) -> list[Recipe]:
    """Only lists shorter than the present choice are worth their fits."""
    complete, tried = race.complete, {trial.recipe for trial in race.trials}
    chosen, sizes = race.judge.choose(complete), race.study.sizes

    def new(recipe: Recipe) -> bool:
        return recipe not in tried and (recipe.size or 0) <= longest_list(recipe.ranker or "")

    if first:  # every ranker gets a turn, just below the size to beat
        turns = []
        for ranker in settings.rankers[1:]:
            fitting = [size for size in sizes if size <= longest_list(ranker)]
            turns += [Recipe(None, ranker, size) for size in ([s for s in fitting if s < chosen.size] or fitting[:1])[-1:]]
        if turns:
            return turns
    proposals = filter(new, race.study.propose(tried, _utilities(race)))
    recipes = list(islice(dict.fromkeys(proposals), BATCH))
    if not recipes and settings.trials is not None:  # the budget is the user's, so spend it
        everything = map(Recipe._make, product([None, *settings.thresholds], settings.rankers, sizes))
        recipes = sorted(filter(new, everything), key=lambda recipe: abs(np.log((recipe.size or 1) / chosen.size)))[:BATCH]
    return recipes


def _utilities(race: Race) -> dict[Recipe, float]:
    """Score against the best on the same folds, less one tolerance for each doubling of the list."""
    complete = race.complete
    best, tolerance = race.judge.best(complete), race.judge.tolerance(complete)
    return {
        trial.recipe: trial.score - float(np.mean(best.scores[: len(trial.scores)])) - tolerance * np.log2(len(trial.lists[0]))
        for trial in race.trials
        if trial.state != "failed"
    }
