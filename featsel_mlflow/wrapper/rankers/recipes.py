"""Every way that the study can shorten a list: the filters, and the methods that fit models."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from featsel_mlflow.filters import methods
from featsel_mlflow.filters.ranking import best_first
from featsel_mlflow.wrapper.evaluation.estimators import Linear
from featsel_mlflow.wrapper.evaluation.fold import Fold
from featsel_mlflow.wrapper.evaluation.models import make_model
from featsel_mlflow.wrapper.rankers import l1, stepwise

# (fold, candidates, how many) → the best of the candidates, best first. Forced columns come on top.
Ranker = Callable[[Fold, np.ndarray, int], np.ndarray]

SIZES = [1, 2, 3, 4, 6, 8, 11, 16, 23, 32, 45, 64, *(2**power for power in range(7, 18))]
MOST_GREEDY_PICKS = 128


class Recipe(NamedTuple):
    """How to get a list from any rows. The empty recipe is all columns."""

    threshold: float | None = None
    ranker: str | None = None
    size: int | None = None


def select(fold: Fold, recipe: Recipe) -> np.ndarray:
    """The recipe's columns on this fold, forced ones first and then the best first."""
    if recipe.ranker is None or recipe.size is None:
        return fold.survivors(recipe.threshold)
    columns = fold.contenders(recipe.threshold)
    count = min(recipe.size - len(fold.forced), len(columns))
    picks = RANKERS[recipe.ranker](fold, columns, count) if count > 0 else columns[:0]
    return np.concatenate([fold.forced, picks]).astype(int)


def longest_list(ranker: str) -> int:
    """The largest size that the study asks of a ranker, which keeps its cost in bounds."""
    if ranker in ("forward", "backward"):
        return stepwise.SHORTLIST
    return MOST_GREEDY_PICKS if ranker in methods.SEARCHES else SIZES[-1]


def _by_importance(fold: Fold, candidates: np.ndarray, trees_only: bool) -> np.ndarray:
    """The candidates that the model uses, best first. LightGBM stands in for a model that cannot say."""
    columns = np.sort(np.concatenate([fold.forced, candidates]))
    bench = fold.bench
    usable = not (trees_only and isinstance(bench.model, Linear))
    weights = fold.fit(columns).model.importances if usable else None
    if weights is None:
        stand_in = make_model(
            "lightgbm", bench.problem.target, bench.problem.metric.name, bench.settings.seed
        )
        weights = fold.fit(columns, stand_in).model.importances
    scores = np.zeros(bench.problem.data.table.width)
    scores[columns] = weights
    ranked = candidates[np.lexsort([candidates, -scores[candidates]])]
    used = ranked[scores[ranked] > 0]
    return used if len(used) else best_first(fold.statistics(), fold.statistics().relevance(), candidates)


def tree_importance(fold: Fold, candidates: np.ndarray, count: int) -> np.ndarray:
    return _by_importance(fold, candidates, trees_only=True)[:count]


def elimination(fold: Fold, candidates: np.ndarray, count: int, sizes: list[int] = SIZES) -> np.ndarray:
    """Refit and drop the least important, down the study's own sizes, so that each fit is also a trial."""
    ranked = _by_importance(fold, candidates, trees_only=False)
    for size in reversed(sizes):
        if count < size - len(fold.forced) < len(ranked):
            ranked = _by_importance(fold, ranked[: size - len(fold.forced)], trees_only=False)
    return ranked[:count]


WITH_A_MODEL: dict[str, Ranker] = {
    "elimination": elimination,
    "tree_importance": tree_importance,
    "l1": l1.entry_order,
    "forward": stepwise.forward,
    "backward": stepwise.backward,
}
RANKERS: dict[str, Ranker] = {
    name: partial(Fold.rank, method=name) for name in methods.METHODS
} | WITH_A_MODEL
