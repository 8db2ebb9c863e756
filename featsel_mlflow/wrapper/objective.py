"""From a trial's recipe to its lists and their scores, fold by fold."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from featsel_mlflow.parallel import Memo
from featsel_mlflow.settings import SearchSettings
from featsel_mlflow.statistics import ColumnStatistics
from featsel_mlflow.tables.folds import Folds, all_rows
from featsel_mlflow.wrapper import bootstrap, selection
from featsel_mlflow.wrapper.fold import Fold
from featsel_mlflow.wrapper.models.boosting import Boosting
from featsel_mlflow.wrapper.models.fitting import Problem
from featsel_mlflow.wrapper.models.weighted import are_probabilities, brier_skill, with_weights
from featsel_mlflow.wrapper.models.workers import Workers
from featsel_mlflow.wrapper.rankers import MOST_PICKS, RANKERS
from featsel_mlflow.wrapper.trial import Recipe, Step, Trial

CHECKPOINT = "step-"  # the start of each saved file's name
CLUSTERED_ONCE = 5000  # columns, beyond which the folds share one tree; clustering never sees the target


class Objective:
    """A trial takes one step on each fold with the proxy, and then one with the user's model.

    The proxy speaks only for the default model. With a `tolerance`, the metric alone decides.
    Each step is saved in `checkpoints`, so a resumed search can retrace its way without a fit.
    """

    def __init__(
        self,
        problem: Problem,
        folds: Folds,
        settings: SearchSettings,
        workers: Workers,
        statistics: ColumnStatistics | None = None,
        checkpoints: Path | None = None,
    ):
        workers.send(problem)
        self.problem, self._checkpoints, self._memo = problem, checkpoints, Memo()
        self.whole = Fold(problem, all_rows(problem.data), settings, workers, statistics)
        self.folds = [Fold(problem, split, settings, workers, pooled=folds.pooled) for split in folds.splits]
        # The target decides which column stands for a mixed block, so such a tree cannot be shared.
        shared = len(problem.features.names) > CLUSTERED_ONCE and not len(problem.features.mixed)
        for fold in self.folds if shared else ():
            fold.clustered_as = self.whole
        self.whole.fitted_as = self.folds[-1] if problem.is_large else None
        self.priced = settings.tolerance is None
        squared_loss_will_do = problem.metric.named and problem.metric.floor is None  # not for a deviance
        with_proxy = self.priced and isinstance(problem.model, Boosting) and squared_loss_will_do
        self.proxy_steps = len(self.folds) if with_proxy else 0
        self.steps = self.proxy_steps + len(self.folds)
        self.pooled, self._most_columns = folds.pooled, settings.max_features or np.inf
        draw = bootstrap.row_weights if problem.metric.weighted or self.pooled else bootstrap.fold_weights
        self._weights = dict(zip(self.folds, draw(folds, settings.seed), strict=True))

    def final_list(self, recipe: Recipe) -> np.ndarray:
        """The recipe's columns on all rows."""
        return self._saved(recipe, "list", lambda: [self._select(self.whole, recipe)])[0][0]

    def fold_lists(self, trial: Trial) -> list[np.ndarray]:
        """What the trial's recipe chose in each fold, of which the model may have been given only some."""
        if trial.label or trial.recipe.ranker:
            return trial.lists
        return [self._select(fold, trial.recipe) for fold in self.folds]

    def step(self, recipe: Recipe, number: int) -> Step:
        def take() -> list[np.ndarray]:
            fold = self.folds[number % len(self.folds)]
            step = self.measure(fold, lambda each: self._to_fit(each, recipe), number < self.proxy_steps)
            price = self._price(fold, self._select(fold, recipe))
            return [step.columns, step.score, step.skill, np.array(price)]

        (columns, score, skill, price), restored = self._saved(recipe, str(number), take)
        return Step(columns, score, skill, number < self.proxy_steps, float(price), restored)

    def fixed_step(self, columns: np.ndarray, number: int) -> Step:
        """For a list that is the same in every fold."""
        fold = self.folds[number % len(self.folds)]
        step = self.measure(fold, lambda _: columns, number < self.proxy_steps)
        return step._replace(price=self._price(fold, columns))

    def _price(self, fold: Fold, columns: np.ndarray) -> float:
        doubtful, sound = (
            len(columns) - fold.count_sound(columns),
            fold.count_sound(fold.representatives(None)),
        )
        return selection.price(len(columns), doubtful, sound) * self.priced

    def ranking(self, recipe: Recipe) -> np.ndarray:
        """On all rows, by the recipe's ranker or else the first, as far down as is cheap."""
        ranker = recipe.ranker or self.whole.settings.rankers[0]
        size = len(self.whole.features.names) if ranker not in ("forward", "backward") else recipe.size or 0
        return self._select(self.whole, Recipe(recipe.threshold, ranker, size), limited=False)

    def measure(self, fold: Fold, select: Callable[[Fold], np.ndarray], by_proxy: bool = False) -> Step:
        """If the folds are pooled, each one's score is that of them all."""
        lists = {each: each.promising(select(each)) for each in (self.folds if self.pooled else [fold])}
        key = (by_proxy, *((each, np.sort(columns).tobytes()) for each, columns in lists.items()))
        return Step(lists[fold], *self._memo.get(key, lambda: self._scores(lists, by_proxy)), by_proxy)

    def _scores(self, lists: dict[Fold, np.ndarray], by_proxy: bool) -> tuple[np.ndarray, np.ndarray]:
        metric, target = self.problem.metric, self.problem.target
        fits = [(fold.fit_proxy if by_proxy else fold.fit)(columns) for fold, columns in lists.items()]
        weights = np.concatenate([self._weights[fold] for fold in lists])
        if fits[0].predictions is None:
            return weights * fits[0].score, np.empty(0)
        y = target.take(np.concatenate([fold.split.test for fold in lists]))
        predictions = np.concatenate([fit.predictions for fit in fits])
        by_row = weights.ndim == 2  # or else by fold
        draws, factor = (
            (weights, np.ones(1)) if by_row else (np.ones((len(predictions), 1), np.uint8), weights)
        )
        score, skill = metric.of_draws(y, predictions, draws), np.empty(0)
        if self.priced and metric.named and fits[0].probabilities is not None:
            chances = np.concatenate([fit.probabilities for fit in fits])
            if are_probabilities(chances):
                skill = factor * brier_skill(y.values, chances, with_weights(draws, y.weights), target.mean)
        return factor * score, skill

    def _to_fit(self, fold: Fold, recipe: Recipe) -> np.ndarray:
        if recipe.ranker is None and recipe.threshold is not None:
            return fold.in_use(recipe.threshold)
        return self._select(fold, recipe)

    def _select(self, fold: Fold, recipe: Recipe, limited: bool = True) -> np.ndarray:
        """Forced columns first, and then the best first."""
        threshold, ranker, size = recipe
        if ranker is None or size is None:
            return np.unique(fold.representatives(threshold))
        once = self.problem.is_large and ranker == "elimination"  # a cluster takes its best column's place
        candidates = fold.candidates(None if once else threshold)
        candidates = fold.promising(candidates) if ranker in (*MOST_PICKS, "tree_importance") else candidates
        room = (self._most_columns if limited else np.inf) - fold.features.sizes[fold.forced].sum()
        candidates = candidates[fold.features.sizes[candidates] <= room]
        count = min(size - len(fold.forced), len(candidates), MOST_PICKS.get(ranker, size))
        if count <= 0:
            return fold.forced
        depth = count if ranker in MOST_PICKS else len(candidates)  # the others rank all at one cost
        key = (fold, ranker, depth, candidates.tobytes())
        ranking = self._memo.get(key, lambda: RANKERS[ranker](fold, candidates, depth))
        if once:
            ranking = pd.unique(fold.representatives(threshold)[ranking])
            ranking = ranking[np.isin(ranking, fold.candidates(threshold))]
        picks = list(fold.forced)
        for pick in ranking:
            if len(picks) == len(fold.forced) + count:
                break
            if fold.features.sizes[pick] <= room:  # a block may be too large for `max_features`
                picks.append(pick)
                room -= fold.features.sizes[pick]
        return np.array(picks, int)

    def keep_models(self, trials: list[Trial]) -> None:
        for at, fold in enumerate(self.folds):
            fold.keep_models([trial.lists[at] for trial in trials if at < len(trial.lists)])
        self.whole.keep_models([])

    def _saved(
        self, recipe: Recipe, name: str, compute: Callable[[], list[np.ndarray]]
    ) -> tuple[list[np.ndarray], bool]:
        """The arrays, and whether an earlier attempt had left them."""
        if self._checkpoints is None:
            return compute(), False
        path = self._checkpoints / f"{CHECKPOINT}{'-'.join(map(str, recipe))}-{name}.npz"

        def load_or_compute() -> tuple[list[np.ndarray], bool]:
            if path.exists():
                with np.load(path) as saved:
                    return list(saved.values()), True
            arrays, draft = compute(), path.with_name(f"draft-{path.name}")
            with suppress(OSError):  # a full disk need not end the search
                np.savez(draft, *arrays)
                os.replace(draft, path)  # a killed run must not leave half a file
            return arrays, False

        return self._memo.get(path, load_or_compute)
