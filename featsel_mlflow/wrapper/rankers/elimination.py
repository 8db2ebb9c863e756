"""Rankings by a model's importances: from one fit, or by refitting as the least important go."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

import numpy as np

from featsel_mlflow.errors import ModelError
from featsel_mlflow.filters.ranking import rounded
from featsel_mlflow.wrapper.fold import Fold
from featsel_mlflow.wrapper.models.boosting import Boosting
from featsel_mlflow.wrapper.models.estimators import Linear
from featsel_mlflow.wrapper.models.fitting import Problem

# The path: the sizes at which elimination refits, which are also those that the study tries first.
PATH = (1, 2, 3, 4, 5, 7, 9, 12, 16, 22, 30, 40, 54, 73, 99, 134, 256, 512, 1024)
RELEVANCE_WEIGHT = 0.6  # of a column's share of the mutual information, beside its share of the credit
OWN_WEIGHT = 0.1  # and of its share of the model's own importance, which sees finer detail than the proxy
MOST_COMPARED = 300  # columns among which near-copies are looked for
NEEDED = 0.05  # the rise in the proxy's loss which shows that near-copies matter through their difference
STEADY_ROWS = 2000  # from which fewer columns hardly ever fit better than more, so that need not be tried


def eliminate(fold: Fold, candidates: np.ndarray, count: int, sizes: Sequence[int] = ()) -> np.ndarray:
    """A linear model ranks by its own coefficients, and any other by the proxy's credit."""
    linear, prior = False, RELEVANCE_WEIGHT * _shares(fold.statistics().relevance() * ~fold.unrelated())
    with suppress(ModelError):  # a trial reports it
        importances, linear = fold.baseline()
        prior += OWN_WEIGHT * _shares(importances)
    sizes = sizes or [size for size in PATH if size <= longest_on_path(fold.problem)]
    order = candidates.copy()
    places = [size - len(fold.forced) for size in reversed(sizes) if 0 < size - len(fold.forced) < len(order)]
    for left, kept in pairwise([len(order), *(places or [1])]):
        with suppress(ModelError):
            some = order[:left]
            order[:left] = _by_coefficients(fold, some) if linear else _by_credit(fold, some, kept, prior)
    return order[:count]


def longest_on_path(problem: Problem) -> int:
    """On a large table, a list of over half the columns costs nearly as much to try as all of them."""
    width, forced = len(problem.features.names), len(problem.features.forced)
    return (width + forced) // 2 if problem.is_large else width


def tree_importance(fold: Fold, candidates: np.ndarray, count: int) -> np.ndarray:
    """LightGBM stands in for a model that has no importances."""
    problem, columns = fold.problem, _with_forced(fold, candidates)
    weights = None if isinstance(problem.model, Linear) else fold.fit(columns).importances
    if weights is None:
        trees = Boosting(
            problem.target.class_count, problem.data.table.rows, fold.settings.seed, problem.metric.name
        )
        weights = fold.fit(columns, trees).importances
    assert weights is not None
    return _best_first(fold, candidates, weights[np.searchsorted(columns, candidates)])[:count]


def _by_coefficients(fold: Fold, candidates: np.ndarray) -> np.ndarray:
    columns = _with_forced(fold, candidates)
    if (weights := fold.fit(columns).importances) is None:
        return candidates
    return _best_first(fold, candidates, weights[np.searchsorted(columns, candidates)])


def _by_credit(fold: Fold, candidates: np.ndarray, kept: int, prior: np.ndarray) -> np.ndarray:
    """Near-copies share their credit, so a column counts only for what no better one explains of it."""
    columns, worth = _with_forced(fold, candidates), prior.copy()
    before = fold.fit_proxy(columns)
    worth[columns] += _shares(before.credit)
    plain = _best_first(fold, candidates, worth[candidates])
    if len(plain) > MOST_COMPARED:
        return plain
    overlap = np.tril(fold.problem.proxy.overlap(fold.split.train, plain), -1).max(axis=1)
    varied = _best_first(fold, plain, worth[plain] * (1 - overlap))
    enough = fold.fit_proxy(_with_forced(fold, varied[:kept])).loss / (1 + NEEDED)
    if len(fold.split.train) >= STEADY_ROWS and enough <= before.loss:
        return varied
    return plain if enough > fold.fit_proxy(_with_forced(fold, plain[:kept])).loss else varied


def _shares(amounts: np.ndarray) -> np.ndarray:
    return np.asarray(amounts / (amounts.sum() or 1))


def _with_forced(fold: Fold, candidates: np.ndarray) -> np.ndarray:
    return np.union1d(fold.forced, candidates)


def _best_first(fold: Fold, candidates: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Ties, as among the columns that no tree used, go by mutual information and then by name."""
    relevance = rounded(fold.statistics().relevance()[candidates])
    return np.asarray(candidates[np.lexsort([candidates, -relevance, -rounded(weights)])])
