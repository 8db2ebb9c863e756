"""The filters as scikit-learn selectors."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from featsel_mlflow import settings
from featsel_mlflow.errors import InputError, warn
from featsel_mlflow.filters import clustering, methods
from featsel_mlflow.filters.base import Selector
from featsel_mlflow.filters.criteria import CRITERIA
from featsel_mlflow.filters.greedy import greedy
from featsel_mlflow.filters.ranking import DEFAULT_PICKS, Cuts
from featsel_mlflow.measures.association import Associations
from featsel_mlflow.settings import FilterSettings, Names, parsed
from featsel_mlflow.statistics import ColumnStatistics
from featsel_mlflow.tables import limits
from featsel_mlflow.tables.frames import as_frame
from featsel_mlflow.tables.names import match_columns
from featsel_mlflow.tables.table import Table
from featsel_mlflow.tables.target import Target
from featsel_mlflow.tables.types import typed_frame


def association_matrix(X: Any, method: str = "spearman") -> pd.DataFrame:
    """Signed correlation for numeric pairs, η for a number and a category, V for two categories."""
    method = parsed("method", method, settings.one_of(*settings.CORRELATIONS))
    frame = as_frame(X)
    limits.check_memory(3 * 8 * frame.shape[1] ** 2, "The whole matrix")
    table = Table.from_frame(typed_frame(frame, as_given=True))
    columns = np.arange(frame.shape[1])
    matrix = Associations(table.values, table.levels, method).block(columns, columns)
    names = X.columns if isinstance(X, pd.DataFrame) else frame.columns
    return pd.DataFrame(matrix, index=names, columns=names, copy=False)


class _Filter(Selector):
    def _measure(
        self, X: Any, y: Any, bias_correction: bool = True
    ) -> tuple[ColumnStatistics, np.ndarray, FilterSettings]:
        """The statistics on the rows with a target, the forced columns and the checked settings."""
        given = self.get_params()
        shared = ("task", "seed", "threshold", "n_clusters", "representative", "above", "percentile")
        checked = settings.checked(FilterSettings(**{name: given[name] for name in shared if name in given}))
        frame, y = self._read(X, y)
        table = Table.from_frame(typed_frame(frame, as_given=True))
        target = None if y is None else Target.from_series(y, checked.task)
        if target is not None and np.isnan(target.values).any():
            known = np.flatnonzero(~np.isnan(target.values))
            table, target = table.take(rows=known), target.take(known)
        forced = np.empty(0, int)
        if given["keep"] is not None:
            forced = np.flatnonzero(frame.columns.isin(match_columns(given["keep"], frame.columns, "keep")))
        corrected = parsed("bias_correction", bias_correction, settings.flag)
        return ColumnStatistics(table, target, corrected, checked.seed), forced, checked


class CorrelationClustering(_Filter):
    """Keeps one column of each cluster in which every pair has |correlation| ≥ `threshold`.

    `n_clusters` cuts the tree into that many instead. `representative` is "relevance" (the default
    with a target), "centrality" (without one), "fewest_missing" or "first". Fitted attributes:
    `clusters_`, lists of names, and `representatives_`, a name for each column.
    """

    def __init__(
        self,
        threshold: float = 0.95,
        method: str = "spearman",
        representative: str | None = None,
        *,
        n_clusters: int | None = None,
        keep: Names = None,
        task: str | None = None,
    ):
        self.threshold = threshold
        self.method = method
        self.representative = representative
        self.n_clusters = n_clusters
        self.keep = keep
        self.task = task

    def fit(self, X: Any, y: Any = None) -> Self:
        method = parsed("method", self.method, settings.one_of(*settings.CORRELATIONS))
        statistics, forced, checked = self._measure(
            X, y if self.representative in (None, "relevance") else None
        )
        tree = clustering.grow_tree(statistics, method, 0 if checked.n_clusters else checked.threshold or 0)
        labels = clustering.cut(tree, checked.threshold, checked.n_clusters)
        representatives = clustering.choose_representatives(
            statistics, method, labels, checked.representative, forced
        )
        names = statistics.table.names
        self.clusters_ = [names[cluster].tolist() for cluster in clustering.members(labels)]
        self.representatives_ = pd.Series(names[representatives], index=names, name="representative")
        self.support_ = representatives == statistics.everything
        return self


class UnivariateFilter(_Filter):
    """Scores each column alone (`scores_`), and keeps those that pass every cut that is given.

    The cuts are the best `k`, scores `above` a number or "mean", and the top `percentile`.
    With none of them, the best ten are kept.
    """

    def __init__(
        self,
        criterion: str = "mutual_information",
        k: int | None = None,
        *,
        above: float | str | None = None,
        percentile: float | None = None,
        bias_correction: bool = True,
        keep: Names = None,
        task: str | None = None,
        seed: int = 0,
    ):
        self.criterion = criterion
        self.k = k
        self.above = above
        self.percentile = percentile
        self.bias_correction = bias_correction
        self.keep = keep
        self.task = task
        self.seed = seed

    def fit(self, X: Any, y: Any = None) -> Self:
        name = methods.method_name(self.criterion, list(methods.SCORES), "criterion")
        k = parsed("k", self.k, settings.word_or("all", np.iinfo(int).max, settings.positive_count))
        y = None if name in methods.WITHOUT_TARGET else y
        statistics, forced, checked = self._measure(X, y, self.bias_correction)
        methods.check_method(name, statistics.table, statistics.has_target)
        cuts = Cuts(k, checked.above, checked.percentile)
        chosen = methods.pick(methods.METHODS[name], statistics, statistics.everything, forced, cuts)
        self.scores_ = pd.Series(
            statistics.score(methods.SCORES[name]), index=statistics.table.names, name=name
        )
        self.support_ = np.isin(statistics.everything, chosen.columns)
        return self


class MRMR(_Filter):
    """Picks `k` columns one by one, weighing relevance against redundancy with those picked.

    `ranking_` has each pick's relevance, redundancy and score. `bias_correction=False` gives the
    textbook method. `relevance(X, y)` and `redundancy(X, column)` replace a part of a difference or
    quotient criterion: each gets a frame and a series, and returns one number for each column.
    """

    def __init__(
        self,
        k: int = DEFAULT_PICKS,
        criterion: str = "mid",
        bias_correction: bool = True,
        *,
        relevance: Callable[[pd.DataFrame, pd.Series], Any] | None = None,
        redundancy: Callable[[pd.DataFrame, pd.Series], Any] | None = None,
        keep: Names = None,
        task: str | None = None,
        seed: int = 0,
    ):
        self.k = k
        self.criterion = criterion
        self.bias_correction = bias_correction
        self.relevance = relevance
        self.redundancy = redundancy
        self.keep = keep
        self.task = task
        self.seed = seed

    def fit(self, X: Any, y: Any = None) -> Self:
        name = methods.method_name(self.criterion, list(methods.SEARCHES), "criterion")
        k = parsed("k", self.k or 0, settings.positive_count)
        y = None if name in methods.WITHOUT_TARGET else y
        statistics, forced, _ = self._measure(X, y, self.bias_correction)
        methods.check_method(name, statistics.table, statistics.has_target)
        method = self._own_method(name) if self.relevance or self.redundancy else methods.SEARCHES[name]
        ranking = methods.pick(method, statistics, statistics.everything, forced, Cuts(k))
        if ranking.note:
            warn(f"{name} {ranking.note}.")
        self.ranking_ = methods.ranking_table(statistics, ranking)
        self.support_ = np.isin(statistics.everything, ranking.columns)
        return self

    def _own_method(self, name: str) -> methods.Method:
        criterion = CRITERIA.get(name)
        relevance = self.relevance
        redundancy = self.redundancy
        if criterion is None or criterion.pool != "mean":
            raise InputError(f"{name} has no separate relevance and redundancy. Use mid or miq.")
        if relevance:
            criterion = replace(
                criterion,
                relevance=lambda statistics: _call(relevance, statistics, statistics.target.values),
                chance=None,
            )
        if redundancy:
            criterion = replace(
                criterion,
                term=lambda statistics, picks, columns: _call(
                    redundancy,
                    statistics,
                    statistics.table.values[picks[-1]],
                    statistics.table.names[picks[-1]],
                )[columns],
            )
        return partial(greedy, criterion)


def _call(
    function: Callable[..., Any], statistics: ColumnStatistics, other: np.ndarray, name: str = "y"
) -> np.ndarray:
    frame = pd.DataFrame(statistics.table.values.T, columns=statistics.table.names)
    answer = function(frame, pd.Series(other, name=name))
    if isinstance(answer, pd.Series) and set(answer.index) == set(frame.columns):
        answer = answer[frame.columns]
    if np.shape(answer) != (frame.shape[1],):
        raise InputError(f"{function!r} must return one number for each of {frame.shape[1]} columns.")
    return np.nan_to_num(np.asarray(answer, float))
