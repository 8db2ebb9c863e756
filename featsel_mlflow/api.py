"""The search from Python."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from featsel_mlflow.errors import InputError, warn
from featsel_mlflow.filters.base import Selector
from featsel_mlflow.given_lists import read_lists
from featsel_mlflow.parsers import parsed, positive_count
from featsel_mlflow.screening.preparation import Given
from featsel_mlflow.settings import SearchSettings, checked
from featsel_mlflow.sources import read_like
from featsel_mlflow.tables.frames import as_frame, as_series
from featsel_mlflow.tables.names import find_column
from featsel_mlflow.tables.weights import check_not_weights
from featsel_mlflow.wrapper.preparation import prepare_search
from featsel_mlflow.wrapper.search import rank_once, run_search


@dataclass(kw_only=True, eq=False, repr=False)
class FeatureSearch(SearchSettings, Selector):
    """Find a short list of columns that predicts about as well as all of them.

    The search sets aside identifiers and leaks, clusters correlated columns, ranks the rest, and
    cross-validates lists of many sizes. This is `featsel run` as a scikit-learn selector, with the same
    settings. It logs nothing to MLflow until you call `log_search`.

    Higher scores are always better: an error such as RMSE is negated, as in scikit-learn.

    Parameters
    ----------
    {settings}
    sampler : optuna.samplers.BaseSampler, default=None
        Proposes the `threshold`, `ranker` and `size` of the last trials. By default it is Optuna's TPE
        sampler, seeded with `seed`.

    Attributes
    ----------
    features_ : list of str
        The chosen columns, in the table's order.
    cv_score_ : float
        Their cross-validated score. It is a little too high, because the best of many lists is partly
        the luckiest.
    baseline_score_ : float
        The cross-validated score of all usable columns, on the same folds.
    estimated_score_ : float
        The score to expect on new rows: `cv_score_` with that luck taken off. This is the one to quote.
    estimated_interval_ : tuple of (float, float)
        The 95% interval of `estimated_score_`.
    test_score_, test_baseline_score_ : float or None
        The scores of the chosen columns and of all usable columns on `test_data`, if you gave it.
    decisions_ : DataFrame
        One row for each column of `X`: whether it was `kept`, the `reason`, and the evidence.
    trials_ : DataFrame
        One row for each list that was tried, with its `threshold`, `ranker`, `n_features` and `cv_score`.
    importances_ : DataFrame
        The importance of the columns at each threshold. Threshold 1 means no clustering.
    stability_ : float
        How far the folds agree on the list: 1 if they choose the same columns, and about 0 if they
        agree no more than by chance.
    cluster_stability_ : float
        The same, but two columns of one cluster count as the same choice.
    study_ : optuna.Study
        The study that ran the search, with one trial for each row of `trials_`.
    result_ : SearchResult
        All of the above in one object, which `log_search` and the plots read.
    support_ : ndarray of bool
        True for each column that is kept. `get_feature_names_out()` gives their names.
    n_features_in_ : int
        The number of columns seen in `fit`.
    feature_names_in_ : ndarray of str
        Their names, if `X` had any. The other attributes call unnamed columns x0, x1 and so on.

    Examples
    --------
    Of these eight columns, only the first two bear on the target.

    >>> from sklearn.datasets import make_regression
    >>> from featsel_mlflow import FeatureSearch
    >>> X, y = make_regression(200, 8, n_informative=2, noise=20, shuffle=False, random_state=0)
    >>> search = FeatureSearch(model="linear").fit(X, y)
    >>> search.features_
    ['x0', 'x1']
    >>> print(f"R² {search.cv_score_:.2f}, against {search.baseline_score_:.2f} with all columns")
    R² 0.96, against 0.95 with all columns
    """

    sampler: Any = None

    def fit(self, X: Any, y: Any = None, groups: Any = None, sample_weight: Any = None) -> Self:
        """Run the search.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_columns)
            The table: a pandas frame, a Polars frame or an array. It may hold text, dates and gaps.
        y : array-like of shape (n_rows,), default=None
            The target, matched to `X` by position. Leave it out if `target` names a column of `X`.
        groups : array-like of shape (n_rows,), default=None
            A label for each row, such as a patient's id. Rows with the same label stay in the same fold.
        sample_weight : array-like of shape (n_rows,), default=None
            Each row's weight in fitting and scoring.

        Returns
        -------
        self : FeatureSearch
            The fitted search.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from featsel_mlflow import FeatureSearch
        >>> table = load_diabetes(as_frame=True).frame[["age", "bmi", "s5", "target"]]
        >>> FeatureSearch(target="target", model="linear").fit(table).features_
        ['bmi', 's5']
        """
        given = self.get_params(deep=False)
        sampler = given.pop("sampler")
        settings = checked(SearchSettings(**given))
        X, held = self._split_target(X)
        frame, y = self._read(X, held if y is None else y)
        groups, weights = _per_row(groups, X, "groups"), _per_row(sample_weight, X, "sample_weight")
        if groups is not None:
            check_not_weights(groups)
        search = prepare_search(
            Given(frame, y, groups, weights),
            settings,
            _test_table(settings.test_data, frame),
            read_lists(settings, Path()),
        )
        self.result_ = result = run_search(search, sampler)
        stopped = [f"The list is partial, because {result.partial}."] if result.partial else []
        for message in result.warnings + stopped:
            warn(message)
        self.features_ = result.features
        self.support_ = result.decisions.kept.to_numpy(bool)
        self.decisions_ = result.decisions
        self.trials_, self.study_ = result.trials, result.study
        self.importances_ = result.importances
        self.cv_score_, self.baseline_score_ = result.cv
        self.test_score_ = result.test.chosen if result.test else None
        self.test_baseline_score_ = result.test.baseline if result.test else None
        self.estimated_score_ = result.estimate.score
        self.estimated_interval_ = result.estimate[1:]
        self.stability_, self.cluster_stability_ = result.stability, result.cluster_stability
        return self

    def features_of(self, trial: int) -> list[str]:
        """Get the columns of any list that the search tried.

        Parameters
        ----------
        trial : int
            A number from the column `trial` of `trials_`. Trial 0 has all usable columns.

        Returns
        -------
        features : list of str
            The names in that trial's list.

        Examples
        --------
        >>> from sklearn.datasets import make_regression
        >>> from featsel_mlflow import FeatureSearch
        >>> X, y = make_regression(200, 8, n_informative=2, noise=20, shuffle=False, random_state=0)
        >>> search = FeatureSearch(model="linear").fit(X, y)
        >>> search.features_of(0)
        ['x0', 'x1', 'x2', 'x3', 'x4', 'x5', 'x6', 'x7']
        """
        check_is_fitted(self)
        if trial not in self.result_.lists:
            raise InputError(f"There is no list for trial {trial!r}. See the column trial of trials_.")
        return list(self.result_.lists[trial])

    def transform(self, X: Any) -> Any:
        """Reduce a table to the chosen columns.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_columns)
            A table with the same columns as in `fit`, in the same order. The `target` column is optional.

        Returns
        -------
        reduced : array or DataFrame of shape (n_rows, n_chosen)
            An array by default. After `set_output(transform="pandas")` it is a frame, and each column
            keeps its type.

        Examples
        --------
        >>> from sklearn.datasets import make_regression
        >>> from featsel_mlflow import FeatureSearch
        >>> X, y = make_regression(200, 8, n_informative=2, noise=20, shuffle=False, random_state=0)
        >>> search = FeatureSearch(model="linear").fit(X, y)
        >>> search.transform(X).shape
        (200, 2)
        """
        return super().transform(self._split_target(X, required=False)[0])

    def summary(self) -> str:
        """Describe the result in a few sentences, as `featsel run` prints it.

        Returns
        -------
        text : str
            What was kept, how it scores, what to expect on new rows, and any warnings.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from featsel_mlflow import FeatureSearch
        >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
        >>> print(FeatureSearch(model="linear").fit(X, y).summary())
        Kept 7 of 10 columns for 'target' (regression): ranked by elimination.
        Cross-validated r2 0.492, against a baseline of 0.491 with all 10 usable columns.
        Expect 0.476 on new rows (95% interval 0.369 to 0.567).
        Confirmed 6 of the 7: luck cannot explain their signal. Not confirmed: 's4'.
        """
        from featsel_mlflow.report.summary import summary

        check_is_fitted(self)
        return "\n".join(summary(self.result_))

    def _split_target(self, X: Any, required: bool = True) -> tuple[Any, Any]:
        if not self.target or not hasattr(X, "columns"):
            return X, None
        if not required and X.shape[1] == getattr(self, "n_features_in_", None):
            return X, None
        name = (
            self.target
            if self.target in X.columns
            else find_column(self.target, list(map(str, X.columns)), "target")
        )
        return X[[other for other in X.columns if other != name]], X[name]

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not hasattr(self, "result_"):
            return dict(super()._repr_mimebundle_(**options))
        return {"text/plain": self.summary(), "text/html": self._repr_html_inner()}

    def _repr_html_inner(self) -> str:
        from featsel_mlflow.report.page import notebook_summary

        return notebook_summary(self.result_) if hasattr(self, "result_") else super()._repr_html_inner()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.target is None
        return tags


def rank_features(
    X: Any, y: Any, ranker: str, k: int, *, sample_weight: Any = None, **settings: Any
) -> list[str]:
    """Rank the columns by one method, and return the best `k`.

    Unlike `FeatureSearch`, this does not cluster the columns or look for the best size.

    Parameters
    ----------
    X : DataFrame or array of shape (n_rows, n_columns)
        The table: a pandas frame, a Polars frame or an array. It may hold text, dates and missing values.
    y : array-like of shape (n_rows,)
        The target, matched to `X` by position.
    ranker : str
        A method that fits models ("elimination", "tree_importance", "l1", "forward" or "backward"), or
        any `criterion` of `UnivariateFilter` or `MRMR`.
    k : int
        How many columns to return. Those in `keep` come first, and count towards it.
    sample_weight : array-like of shape (n_rows,), default=None
        Each row's weight in fitting and scoring.
    **settings
        Settings of `FeatureSearch`, such as `model`, `metric`, `folds`, `group` and `keep`.

    Returns
    -------
    features : list of str
        The names, best first.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from featsel_mlflow import rank_features
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> rank_features(X, y, "forward", 3, model="linear")
    ['bmi', 's5', 'bp']
    """
    given = Given(as_frame(X), as_series(y, X), None, _per_row(sample_weight, X, "sample_weight"))
    search = prepare_search(given, checked(SearchSettings(rankers=[ranker], **settings)))
    names, notes = rank_once(search, parsed("k", k, positive_count))
    for message in [*search.warnings, *notes]:
        warn(message)
    return names


def _per_row(values: Any, X: Any, role: str) -> pd.Series | None:
    return None if values is None else as_series(values, X, role)


def _test_table(test_data: Any, searched: pd.DataFrame) -> Given | None:
    if test_data is None:
        return None
    if isinstance(test_data, str | os.PathLike):
        return Given(read_like(test_data, searched))
    if isinstance(test_data, tuple | list):
        X, y, weights = (*test_data, None)[:3]
        return Given(as_frame(X), as_series(y, X), None, _per_row(weights, X, "weights"))
    return Given(as_frame(test_data))
