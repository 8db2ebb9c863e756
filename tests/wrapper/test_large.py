"""What the search leaves out on large tables, against fits that leave out nothing."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from optuna.samplers import PartialFixedSampler, RandomSampler
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_score

from featsel_mlflow import FeatureSearch, load_features, log_search
from featsel_mlflow.wrapper import fold, objective
from featsel_mlflow.wrapper.evidence import inspection
from featsel_mlflow.wrapper.models import fitting
from featsel_mlflow.wrapper.models.boosting import Boosting

FOLDS = KFold(5)


def with_twins(rows, columns, noise=0.3):
    """Three signals among independent columns, and a blurred twin of every fifth column."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    twins = (X.iloc[:, ::5] + 0.4 * rng.normal(size=(rows, len(X.columns[::5])))).add_suffix("_twin")
    return X.join(twins), 3 * X.x0 + 2 * X.x1 + X.x2 + noise * rng.normal(size=rows)


@pytest.fixture
def fitted(monkeypatch):
    """The columns of every fit of the default model."""
    seen, fit = [], Boosting.fit

    def recorded(self, X, columns, target):
        seen.append(list(columns.names))
        return fit(self, X, columns, target)

    monkeypatch.setattr(Boosting, "fit", recorded)
    return seen


def lightgbm_score(X, y, folds=FOLDS):
    model = LGBMRegressor(num_leaves=15, max_bin=63, min_child_samples=len(y) // 6, n_jobs=1, verbose=-1)
    return cross_val_score(model, X[sorted(X)], y, cv=folds).mean()


def test_thresholds_are_fitted_without_unused_clusters_and_score_as_with_them(fitted):
    X, y = with_twins(100, 500)
    search = FeatureSearch(thresholds=[0.99, 0.8], trials=0, folds=FOLDS).fit(X, y)
    everything, untouched, clustered = search.trials_.itertuples()
    assert (everything.n_features, untouched.n_features, clustered.n_features) == (600, 600, 500)
    assert [len(names) for names in fitted if len(names) > 200] == [600] * 6  # five folds, and all rows
    assert everything.cv_score == untouched.cv_score == pytest.approx(lightgbm_score(X, y), abs=1e-6)
    in_full = FeatureSearch(thresholds=[0.8], trials=0, folds=FOLDS, model_params={"n_estimators": 100})
    assert clustered.cv_score == pytest.approx(in_full.fit(X, y).trials_.cv_score[1], abs=0.01)
    assert search.decisions_.set_index("feature").stability[["x1", "x2", "x499"]].tolist() == [1, 1, 1]
    assert "without the columns that the baseline never used" in search.summary()


def test_a_very_wide_table_is_clustered_once_and_fitted_on_its_most_promising_columns(monkeypatch, fitted):
    monkeypatch.setattr(fold, "MOST_FITTED", 60)
    monkeypatch.setattr(objective, "CLUSTERED_ONCE", 60)
    X, y = with_twins(120, 250)
    search = FeatureSearch(keep="x77", folds=FOLDS, jobs=1).fit(X, y)
    assert max(map(len, fitted)) == 60
    assert {"x0", "x1", "x2", "x77"} <= set(search.features_)
    assert all({"x0", "x1", "x2", "x77"} <= set(names) for names in fitted[:5])
    scores = [
        lightgbm_score(X[names], y, [split]) for names, split in zip(fitted, FOLDS.split(X), strict=False)
    ]
    assert search.trials_.cv_score[0] == pytest.approx(np.mean(scores), abs=1e-6)
    assert search.result_.sweep.n_features.tolist()[-3:] == [250] * 3


def test_of_a_very_long_list_only_the_leading_columns_are_shuffled(monkeypatch):
    X, y = with_twins(300, 10)
    settings = {"model": LinearRegression(), "thresholds": [0.8], "trials": 0, "tolerance": 0}
    every = FeatureSearch(**settings).fit(X, y).decisions_.set_index("feature").permutation_importance
    monkeypatch.setattr(inspection, "MOST_PERMUTED", 3)
    few = FeatureSearch(**settings).fit(X, y).decisions_.set_index("feature").dropna(subset="score_lost")
    assert few.permutation_importance.to_dict() == pytest.approx(every[["x0", "x1", "x2"]].to_dict())


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(fitting, "LARGE", 1)
    return with_twins(2000, 20, noise=1)


def test_a_threshold_that_cannot_win_stops_once_its_difference_is_precise(large, project, monkeypatch):
    monkeypatch.chdir(project.folder)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", project.uri)
    X, y = large
    search = FeatureSearch(model=LinearRegression(), thresholds=[0.8], folds=FOLDS).fit(X, y)
    baseline, threshold = search.result_.sweep.itertuples()
    kept = search.result_.lists[threshold.trial]
    everything, clustered = (cross_val_score(LinearRegression(), each, y, cv=FOLDS) for each in (X, X[kept]))
    assert (threshold.state, threshold.folds, len(kept)) == ("pruned", 2, 20)
    assert baseline.cv_score == pytest.approx(everything.mean())
    assert threshold.cv_score == pytest.approx(
        everything.mean() + (clustered - everything)[:2].mean(), abs=2e-4
    )
    assert search.features_ == ["x0", "x1", "x2"]
    importances = search.importances_.query("threshold == 0.8").set_index("feature").permutation_importance
    assert importances.nlargest(3).index.tolist() == ["x0", "x1", "x2"]
    assert load_features(log_search(search), threshold=0.8) == kept
    assert "1 threshold that could not win ran on fewer folds" in search.summary()


def test_elimination_ranks_the_rest_when_half_of_the_columns_must_be_kept(large):
    X = large[0].iloc[:, :10]
    search = FeatureSearch(keep=list(X.columns[:5]), max_features=6).fit(X, large[1] + 5 * X.x9)
    assert search.features_ == ["x0", "x1", "x2", "x3", "x4", "x9"]
    assert search.decisions_.set_index("feature")["rank"].x9 == 6


@pytest.mark.parametrize("case", ["imprecise", "in time", "only thresholds"])
def test_otherwise_a_threshold_runs_every_fold(large, case):
    X, y = (each[: 60 if case == "imprecise" else None] for each in large)
    settings = {"in time": {"time": "day"}, "only thresholds": {"trials": 0}}.get(case, {})
    X = X.assign(day=X.index) if case == "in time" else X
    search = FeatureSearch(model=LinearRegression(), thresholds=[0.8], **settings).fit(X, y)
    assert search.result_.sweep.folds.tolist() == [5, 5]


def test_on_a_large_table_a_cluster_takes_the_place_of_its_best_column(large):
    X, y = large
    sampler = PartialFixedSampler({"threshold": 0.8, "ranker": "elimination", "size": 4}, RandomSampler(0))
    search = FeatureSearch(thresholds=[0.8], sampler=sampler).fit(X, y + 1.5 * X.x0_twin)
    trial = search.trials_.query("threshold == 0.8 and ranker == 'elimination'").trial.iloc[0]
    names = search.result_.lists[trial]
    assert (len(names), len({"x0", "x0_twin"} & {*names}), {"x1", "x2"} <= {*names}) == (4, 1, True)
