"""Row weights, exposure and the deviances."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from featsel_mlflow import FeatureSearch, InputError, InputWarning, rank_features
from featsel_mlflow.wrapper import sampling
from tests.support.structures import normals
from tests.support.tables import planted, split

FOLDS, QUICK = KFold(3), {"trials": 2, "thresholds": 0.9}
X, Y = split(planted().sort_index(axis=1))
W = np.random.default_rng(0).lognormal(0, 1, 400)
TREES = {"num_leaves": 15, "max_bin": 63, "n_jobs": 1, "verbose": -1}


def weighted_scores(model, y, weights, scorer):
    return np.mean(
        [
            scorer(
                model.fit(X.iloc[a], y[a], sample_weight=weights[a]),
                X.iloc[b],
                y[b],
                sample_weight=weights[b],
            )
            for a, b in FOLDS.split(X)
        ]
    )


@pytest.mark.parametrize(
    "metric",
    [
        "roc_auc",
        "accuracy",
        "neg_log_loss",
        "average_precision",
        "f1",
        metrics.get_scorer("neg_brier_score"),
        "r2",
        "neg_median_absolute_error",
    ],
)
def test_weighted_scores_equal_scikit_learns(metric):
    model, y = (
        (Ridge(50), X.a + X.n0**2)
        if metric in ("r2", "neg_median_absolute_error")
        else (LogisticRegression(C=0.01), Y)
    )
    search = FeatureSearch(model=model, metric=metric, folds=FOLDS, **QUICK).fit(X, y, sample_weight=W)
    assert search.baseline_score_ == pytest.approx(weighted_scores(model, y, W, metrics.get_scorer(metric)))


def test_a_column_of_weights_reaches_the_default_model_and_test_data():
    test = planted(seed=1).assign(w=W[::-1])
    search = FeatureSearch(weight="w", folds=FOLDS, test_data=test.assign(y=test.y), **QUICK).fit(
        X.assign(w=W), Y
    )
    model, scorer = LGBMClassifier(**TREES), metrics.get_scorer("roc_auc")
    assert search.baseline_score_ == pytest.approx(weighted_scores(model, Y, W / W.mean(), scorer), abs=1e-3)
    expected = scorer(
        model.fit(X, Y, sample_weight=W / W.mean()), test[list(X)], test.y, sample_weight=test.w
    )
    assert search.test_baseline_score_ == pytest.approx(expected, abs=1e-3)
    assert search.decisions_.set_index("feature").reason["w"] == "the weight column"


def test_metadata_routing_reaches_the_search_and_every_step_of_its_model():
    with sklearn.config_context(enable_metadata_routing=True):
        steps = StandardScaler(), LogisticRegression(C=0.01)
        model = make_pipeline(*(step.set_fit_request(sample_weight=True) for step in steps))
        scorer = metrics.get_scorer("roc_auc").set_score_request(sample_weight=True)
        search = FeatureSearch(model=model, folds=FOLDS, **QUICK).set_fit_request(sample_weight=True)
        make_pipeline(search, steps[1]).fit(X, Y, sample_weight=W)
        expected = cross_val_score(model, X, Y, cv=FOLDS, scoring=scorer, params={"sample_weight": W}).mean()
    assert search.baseline_score_ == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda inner: FixedThresholdClassifier(inner, threshold=0.2),
        lambda inner: GridSearchCV(inner, {}, cv=2),
    ],
)
def test_weights_pass_through_a_wrapper_to_a_pipelines_last_step(wrap):
    inner = make_pipeline(StandardScaler(), LogisticRegression(C=0.01))
    wrapped, bare = (
        FeatureSearch(model=each, folds=FOLDS, **QUICK).fit(X, Y, sample_weight=W)
        for each in (wrap(inner), inner)
    )
    assert wrapped.baseline_score_ == pytest.approx(bare.baseline_score_, abs=1e-9)


def two_populations(rows, share=0.15):
    """`many` decides most rows, and `few` those that carry nearly all of the weight."""
    rng = np.random.default_rng(0)
    table, heavy = normals(rng, rows, 6).rename(columns={"x0": "many", "x1": "few"}), rng.random(rows) < share
    return table.assign(
        y=table.few.where(heavy, table.many) + 0.3 * rng.normal(size=rows), w=np.where(heavy, 200 / share, 1)
    )


def test_weights_change_the_list_and_the_importances():
    table = two_populations(2000)
    assert "many" in FeatureSearch(target="y", drop="w").fit(table).features_
    search = FeatureSearch(target="y", weight="w").fit(table)
    assert search.features_ == ["few"] and search.estimated_score_ == pytest.approx(0.91, abs=0.04)
    assert search.decisions_.permutation_importance.max() == pytest.approx(2 * 0.91, abs=0.3)


@pytest.mark.parametrize(
    "ranker", ["elimination", "tree_importance", "l1", "forward", "mutual_information", "jmi"]
)
@pytest.mark.parametrize("classify", [True, False])
def test_weights_reach_the_rankers(ranker, classify):
    table = two_populations(1000)
    weights, y = table.pop("w"), table.pop("y")
    found = [
        rank_features(table, y > 0 if classify else y, ranker, 1, sample_weight=each, folds=2)
        for each in (None, weights)
    ]
    assert found == [["many"], ["few"]]


def test_the_sample_of_a_long_table_takes_the_heavy_rows(monkeypatch):
    monkeypatch.setattr(sampling, "SEARCH_ROWS", 2000)
    search = FeatureSearch(target="y", weight="w", model="linear").fit(two_populations(40_000, 0.004))
    assert search.features_ == ["few"] and "scored again on" in search.summary()
    assert search.estimated_score_ == pytest.approx(0.91, abs=0.04)


def test_equal_weights_change_nothing():
    plain, weighted = (FeatureSearch().fit(X, Y, sample_weight=each) for each in (None, np.full(400, 8.0)))
    pd.testing.assert_frame_equal(plain.trials_, weighted.trials_)


@pytest.mark.parametrize(
    ("settings", "weights", "cause"),
    [
        ({}, np.r_[-1, W[1:]], "negative in 1 row"),
        ({}, np.r_[np.nan, np.inf, W[2:]], "missing or infinite in 2 rows"),
        ({}, 0 * W, "weight is not zero"),
        ({"model": KNeighborsClassifier()}, W, "takes no sample_weight"),
        ({"model": make_pipeline(StandardScaler(), KNeighborsClassifier())}, W, "takes no sample_weight"),
        ({"metric": lambda model, X, y: 1}, W, "metric takes no sample_weight"),
        ({"weight": "n0"}, W, "Both weight and sample_weight"),
        ({"exposure": "n0"}, None, "exposure 'n0' is negative"),
        ({"exposure": "n0", "task": "classification"}, None, "is a rate"),
    ],
)
def test_bad_weights_are_named(settings, weights, cause):
    with pytest.raises(InputError, match=cause):
        FeatureSearch(**settings).fit(X, Y, sample_weight=weights)


def test_weights_given_as_groups_do_not_pass_in_silence():
    with pytest.raises(InputError, match="sample_weight="):
        FeatureSearch().fit(X, Y, W)
    for whole in (np.ceil(W), np.ceil(1000 * W), 1 + np.arange(400) % 3):
        with pytest.warns(InputWarning, match="sample_weight="):
            FeatureSearch(trials=0, thresholds=0.9).fit(X, Y, whole)


@pytest.mark.parametrize(("metric", "power"), [("poisson", 1), ("tweedie", 1.5), ("gamma", 2)])
def test_a_deviance_has_its_objective_and_equals_scikit_learns(metric, power):
    y = np.exp(X.a + X.n0 / 3) * (1 if power == 2 else np.random.default_rng(0).poisson(1, 400))
    search = FeatureSearch(metric=metric, folds=FOLDS, **QUICK).fit(X, y, sample_weight=W)
    scorer = metrics.make_scorer(metrics.mean_tweedie_deviance, greater_is_better=False, power=power)
    expected = weighted_scores(LGBMRegressor(objective=metric, **TREES), y, W / W.mean(), scorer)
    assert search.baseline_score_ == pytest.approx(expected, rel=0.02)
    exact = FeatureSearch(
        metric=metric,
        model=(model := LGBMRegressor(objective=metric, n_estimators=5, **TREES)),
        folds=FOLDS,
        **QUICK,
    )
    assert exact.fit(X, y, sample_weight=W).baseline_score_ == pytest.approx(
        weighted_scores(model, y, W, scorer)
    )


def policies(rows, seed):
    rng = np.random.default_rng(seed)
    table = normals(rng, rows, 5).rename(columns={"x0": "risk", "x1": "renewal"})
    years = 1 / (1 + np.exp(-2 * table.renewal))
    return table.assign(years=years, claims=rng.poisson(years * 0.6 * np.exp(0.7 * table.risk)))


def test_a_column_that_only_predicts_the_exposure_is_not_chosen():
    train, test = policies(4000, 0), policies(2000, 1)
    assert FeatureSearch(target="claims", drop="years", metric="poisson").fit(train).features_ == [
        "risk",
        "renewal",
    ]
    search = FeatureSearch(target="claims", exposure="years", test_data=test).fit(train)
    assert search.features_ == ["risk"]
    rate = LGBMRegressor(objective="poisson", **TREES).fit(
        train[["risk"]], train.claims / train.years, sample_weight=train.years
    )
    expected = metrics.mean_poisson_deviance(
        test.claims / test.years, rate.predict(test[["risk"]]), sample_weight=test.years
    )
    assert -search.test_score_ == pytest.approx(expected, rel=0.01)


def test_nor_is_one_that_fixes_the_exposure_and_so_the_values_that_the_rate_can_take():
    table, rng = policies(4000, 0), np.random.default_rng(0)
    table["renewal"] = rng.integers(1, 13, 4000)
    table = table.assign(
        years=table.renewal / 12, claims=rng.poisson(table.renewal / 20 * np.exp(table.risk / 2))
    )
    search = FeatureSearch(target="claims", exposure="years").fit(table)
    assert search.features_ == ["risk"] and search.decisions_.mutual_information[1] < 0.01


def test_no_exposure_is_no_row_unless_it_has_a_claim():
    table = policies(300, 0)
    idle = table.assign(years=table.years.mask(table.index.isin(table.index[table.claims == 0][:5]), 0))
    assert "Set aside 5 rows" in FeatureSearch(target="claims", exposure="years", **QUICK).fit(idle).summary()
    with pytest.raises(InputError, match="rate is infinite"):
        FeatureSearch(target="claims", exposure="years").fit(idle.assign(claims=idle.claims + 1))
