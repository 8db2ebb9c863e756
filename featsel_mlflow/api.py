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
from featsel_mlflow.screening.preparation import Given
from featsel_mlflow.settings import SearchSettings, checked, parsed, positive_count
from featsel_mlflow.sources import read_like
from featsel_mlflow.tables.frames import as_frame, as_series
from featsel_mlflow.tables.names import find_column
from featsel_mlflow.tables.weights import check_not_weights
from featsel_mlflow.wrapper.preparation import prepare_search
from featsel_mlflow.wrapper.search import rank_once, run_search


@dataclass(kw_only=True, eq=False, repr=False)
class FeatureSearch(SearchSettings, Selector):
    """The whole job, untracked. It takes the settings of `featsel run`, under the same names.

    Here `model` may also be an estimator, `metric` a scorer, `folds` a splitter or a list of
    splits, and `test_data` a frame with the target in it, (X, y) or (X, y, weights). `sampler` is an
    Optuna sampler for the parameters `threshold`, `ranker` and `size`; a seeded TPE if absent.

    Fitted attributes: `features_`, `decisions_`, `trials_`, `study_`, `importances_`,
    `cv_score_`, `baseline_score_`, `estimated_score_`, `estimated_interval_`, `test_score_`,
    `test_baseline_score_`, `stability_`, `cluster_stability_`, and everything in `result_`.
    """

    sampler: Any = None

    def fit(self, X: Any, y: Any = None, groups: Any = None, sample_weight: Any = None) -> Self:
        """Without `y`, the `target` setting names a column of `X`. No split cuts across `groups`."""
        given = self.get_params(deep=False)
        sampler = given.pop("sampler")
        settings = checked(SearchSettings(**given))
        X, held = self._split_target(X)
        frame, y = self._read(X, held if y is None else y)
        groups = None if groups is None else as_series(groups, X, "groups")
        weights = None if sample_weight is None else as_series(sample_weight, X, "sample_weight")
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
        """The names in the list of any row of `trials_`."""
        check_is_fitted(self)
        if trial not in self.result_.lists:
            raise InputError(f"There is no list for trial {trial!r}. See the column trial of trials_.")
        return list(self.result_.lists[trial])

    def transform(self, X: Any) -> Any:
        return super().transform(self._split_target(X, required=False)[0])

    def summary(self) -> str:
        """The verdict and any warnings, as the command prints them."""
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
    """The first `k` columns by any one ranker, best first, with no search over sizes or thresholds.

    `settings` are those of `FeatureSearch`, such as `model`, `metric`, `folds`, `group` and `keep`.
    """
    weights = None if sample_weight is None else as_series(sample_weight, X, "sample_weight")
    given = Given(as_frame(X), as_series(y, X), None, weights)
    search = prepare_search(given, checked(SearchSettings(rankers=[ranker], **settings)))
    names, notes = rank_once(search, parsed("k", k, positive_count))
    for message in [*search.warnings, *notes]:
        warn(message)
    return names


def _test_table(test_data: Any, searched: pd.DataFrame) -> Given | None:
    if test_data is None:
        return None
    if isinstance(test_data, str | os.PathLike):
        return Given(read_like(test_data, searched))
    if isinstance(test_data, tuple | list):
        X, y, *weights = test_data
        return Given(
            as_frame(X), as_series(y, X), None, as_series(weights[0], X, "weights") if weights else None
        )
    return Given(as_frame(test_data))
