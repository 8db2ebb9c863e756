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
from featsel_mlflow.parsers import flag, one_of, parsed, positive_count, word_or
from featsel_mlflow.settings import FilterSettings, Names
from featsel_mlflow.statistics import ColumnStatistics
from featsel_mlflow.tables import limits
from featsel_mlflow.tables.frames import as_frame
from featsel_mlflow.tables.names import match_columns
from featsel_mlflow.tables.table import Table
from featsel_mlflow.tables.target import Target
from featsel_mlflow.tables.types import typed_frame


def association_matrix(X: Any, method: str = "spearman") -> pd.DataFrame:
    """Measure how strongly each pair of columns is related, whether they hold numbers or categories.

    Parameters
    ----------
    X : DataFrame or array of shape (n_rows, n_columns)
        The table: a pandas frame, a Polars frame or an array. It may hold text, dates and missing values.
    method : {"spearman", "pearson"}, default="spearman"
        Spearman correlates the ranks of two numeric columns, and Pearson their values.

    Returns
    -------
    matrix : DataFrame of shape (n_columns, n_columns)
        For two numeric columns, their correlation, from -1 to 1. For a number and a category, the
        correlation ratio η, and for two categories Cramér's V, both from 0 to 1.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from featsel_mlflow import association_matrix
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> association_matrix(X[["s1", "s2", "s3"]]).round(2)
          s1    s2    s3
    s1  1.00  0.88  0.02
    s2  0.88  1.00 -0.20
    s3  0.02 -0.20  1.00
    """
    method = _correlation(method)
    frame = as_frame(X)
    limits.check_memory(3 * 8 * frame.shape[1] ** 2, "The whole matrix")
    table = Table.from_frame(typed_frame(frame, as_given=True))
    columns = np.arange(frame.shape[1])
    matrix = Associations(table.values, table.levels, method).block(columns, columns)
    names = X.columns if isinstance(X, pd.DataFrame) else frame.columns
    return pd.DataFrame(matrix, index=names, columns=names, copy=False)


class _Filter(Selector):
    def _measure(
        self, X: Any, y: Any, criterion: str | None = None
    ) -> tuple[ColumnStatistics, np.ndarray, FilterSettings]:
        """The statistics on the rows with a target, the forced columns and the checked settings."""
        given = self.get_params()
        shared = ("task", "seed", "threshold", "n_clusters", "representative", "above", "percentile")
        checked = settings.checked(FilterSettings(**{name: given[name] for name in shared if name in given}))
        frame, y = self._read(X, None if criterion in methods.WITHOUT_TARGET else y)
        table = Table.from_frame(typed_frame(frame, as_given=True))
        target = None if y is None else Target.from_series(y, checked.task)
        if target is not None and np.isnan(target.values).any():
            known = np.flatnonzero(~np.isnan(target.values))
            table, target = table.take(rows=known), target.take(known)
        forced = np.empty(0, int)
        if given["keep"] is not None:
            forced = np.flatnonzero(frame.columns.isin(match_columns(given["keep"], frame.columns, "keep")))
        corrected = parsed("bias_correction", given.get("bias_correction", True), flag)
        if criterion:
            methods.check_method(criterion, table, target is not None)
        return ColumnStatistics(table, target, corrected, checked.seed), forced, checked


class CorrelationClustering(_Filter):
    """Group the columns that are strongly correlated, and keep one column of each group.

    No model is fitted, and the target is optional.

    Parameters
    ----------
    {threshold}
    method : {"spearman", "pearson"}, default="spearman"
        Spearman correlates the ranks of two numeric columns, and Pearson their values.
    {representative}
    {n_clusters}
    {keep}
    {task}

    Attributes
    ----------
    clusters_ : list of list of str
        The names in each cluster. A column that is like no other is a cluster of one.
    representatives_ : Series
        For each column, the name of the column that was kept from its cluster.
    support_ : ndarray of bool
        True for each column that is kept. `get_feature_names_out()` gives their names.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if `X` had any. The other attributes call unnamed columns x0, x1 and so on.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from featsel_mlflow import CorrelationClustering
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> selector = CorrelationClustering(threshold=0.75).fit(X, y)
    >>> [cluster for cluster in selector.clusters_ if len(cluster) > 1]
    [['s1', 's2'], ['s3', 's4']]
    >>> selector.get_feature_names_out().tolist()
    ['age', 'sex', 'bmi', 'bp', 's1', 's4', 's5', 's6']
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
        """Find the clusters, and choose the column to keep from each.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_columns)
            The table: a pandas frame, a Polars frame or an array. It may hold text, dates and gaps.
        y : array-like of shape (n_rows,), default=None
            The target, matched to `X` by position. Only `representative="relevance"` uses it.

        Returns
        -------
        self : CorrelationClustering
            The fitted selector.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from featsel_mlflow import CorrelationClustering
        >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
        >>> len(CorrelationClustering(n_clusters=4).fit(X).clusters_)
        4
        """
        method = _correlation(self.method)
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
    """Score each column on its own, and keep the best.

    Say how many to keep with `k`, `above` or `percentile`. If you give several, a column must pass
    them all, and if you give none, the best ten are kept. Two copies of a good column are both kept;
    `MRMR` avoids that.

    Parameters
    ----------
    criterion : str, default="mutual_information"
        The score. "mutual_information" and "knn_mutual_information" find a relation of any shape with
        the target. "pearson" and "spearman" are absolute correlations with it, and "f" and "chi2" are
        test statistics. "variance" and "variation" (standard deviation over mean) need no target.
    k : int or "all", default=None
        Keep at most this many columns, counting those in `keep`.
    {above}
    {percentile}
    bias_correction : bool, default=True
        Subtract the mutual information that unrelated columns show by chance, which would favour
        columns with many distinct values.
    {keep}
    {task}
    {seed}

    Attributes
    ----------
    scores_ : Series
        The score of every column, by name. Higher is better.
    support_ : ndarray of bool
        True for each column that is kept. `get_feature_names_out()` gives their names.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if `X` had any. The other attributes call unnamed columns x0, x1 and so on.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from featsel_mlflow import UnivariateFilter
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> selector = UnivariateFilter("spearman", k=3).fit(X, y)
    >>> selector.get_feature_names_out().tolist()
    ['bmi', 's4', 's5']
    >>> selector.scores_.nlargest(3).round(2).to_dict()
    {'s5': 0.59, 'bmi': 0.56, 's4': 0.45}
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
        """Score the columns, and choose the best.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_columns)
            The table: a pandas frame, a Polars frame or an array. It may hold text, dates and gaps.
        y : array-like of shape (n_rows,), default=None
            The target, matched to `X` by position. "variance" and "variation" do not need it.

        Returns
        -------
        self : UnivariateFilter
            The fitted selector.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from featsel_mlflow import UnivariateFilter
        >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
        >>> UnivariateFilter("f", percentile=20).fit(X, y).get_feature_names_out().tolist()
        ['bmi', 's5']
        """
        name = methods.method_name(self.criterion, list(methods.SCORES), "criterion")
        k = parsed("k", self.k, word_or("all", np.iinfo(int).max, positive_count))
        statistics, forced, checked = self._measure(X, y, name)
        cuts = Cuts(k, checked.above, checked.percentile)
        chosen = methods.pick(methods.METHODS[name], statistics, statistics.everything, forced, cuts)
        self.scores_ = pd.Series(
            statistics.score(methods.SCORES[name]), index=statistics.table.names, name=name
        )
        self.support_ = np.isin(statistics.everything, chosen.columns)
        return self


class MRMR(_Filter):
    """Pick columns that say much about the target and little about each other.

    This is minimum redundancy, maximum relevance. The first pick is the column most related to the
    target. Each later pick weighs that relevance against its overlap with the columns already picked.

    Parameters
    ----------
    k : int, default=10
        How many columns to pick, counting those in `keep`.
    criterion : str, default="mid"
        How to weigh relevance against redundancy. "mid" subtracts one from the other and "miq" divides,
        both using mutual information. "fcd" and "fcq" do the same with the F statistic and correlation,
        which suits linear models. "jmi", "jmim" and "cmim" also find columns that matter in pairs.
        "mimr" needs no target. The manual's page on methods has the rest.
    bias_correction : bool, default=True
        Subtract the mutual information that unrelated columns show by chance, which would favour
        columns with many distinct values. False gives the method exactly as it was published.
    relevance : callable, default=None
        Your own measure of relevance, for a criterion that subtracts or divides. `relevance(X, y)` gets
        a frame of numbers and a series, and returns one number for each column.
    redundancy : callable, default=None
        Your own measure of redundancy, in the same way. `redundancy(X, pick)` gets the latest pick as
        its series.
    {keep}
    {task}
    {seed}

    Attributes
    ----------
    ranking_ : DataFrame
        The picks in order: each `feature`, with the `relevance`, `redundancy` and `score` that it had
        when it was picked.
    support_ : ndarray of bool
        True for each column that is kept. `get_feature_names_out()` gives their names.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if `X` had any. The other attributes call unnamed columns x0, x1 and so on.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from featsel_mlflow import MRMR
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> selector = MRMR(k=3).fit(X, y)
    >>> selector.ranking_.round(2)
      feature  relevance  redundancy  score
    0     bmi       0.30        0.00   0.30
    1      s3       0.17        0.10   0.07
    2      s5       0.28        0.18   0.10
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
        """Pick the columns.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_columns)
            The table: a pandas frame, a Polars frame or an array. It may hold text, dates and gaps.
        y : array-like of shape (n_rows,), default=None
            The target, matched to `X` by position. Only "mimr" does not need it.

        Returns
        -------
        self : MRMR
            The fitted selector.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from featsel_mlflow import MRMR
        >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
        >>> MRMR(k=3, keep="age").fit(X, y).ranking_.feature.tolist()
        ['age', 's5', 'bmi']
        """
        name = methods.method_name(self.criterion, list(methods.SEARCHES), "criterion")
        k = parsed("k", self.k or 0, positive_count)
        statistics, forced, _ = self._measure(X, y, name)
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


def _correlation(method: str) -> str:
    return str(parsed("method", method, one_of(*settings.CORRELATIONS)))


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
