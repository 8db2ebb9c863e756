import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.metrics import f1_score, make_scorer, roc_auc_score
from sklearn.model_selection import GroupKFold, KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from featsel_mlflow import FeatureSearch, InputError, InputWarning
from featsel_mlflow.wrapper import sampling
from featsel_mlflow.wrapper.models import MODELS
from tests.support.models import Broken, FailsOnThree, Spy
from tests.support.tables import correlated, is_the_signal, planted, split

X, Y = split(planted())
JUDGE = LGBMClassifier(num_leaves=15, max_bin=63, n_jobs=1, verbose=-1)


@pytest.fixture(scope="module")
def search():
    return FeatureSearch(folds=KFold(4), test_data=split(planted(seed=1))).fit(X, Y)


def test_the_baseline_and_sweep_come_first_and_the_list_of_highest_merit_wins(search):
    trials = search.trials_
    assert trials.threshold[:7].tolist() == [1, 0.99, 0.95, 0.9, 0.8, 0.7, 0.5]
    assert (trials.state[:7] == "complete").all() and (trials.state == "pruned").any()
    path = trials[trials.safe & (trials.threshold == 1) & (trials.ranker == "elimination")]
    assert trials.chosen[path.merit.idxmax()]
    assert is_the_signal(search.features_)


@pytest.mark.parametrize(("tolerance", "size"), [(0, None), (0.003, None), (0.02, 2), (0.3, 1)])
def test_a_tolerance_takes_the_shortest_list_that_close_to_the_best(tolerance, size):
    search = FeatureSearch(folds=KFold(4), tolerance=tolerance).fit(X, Y)
    complete = search.trials_.query("state == 'complete'")
    close = complete[complete.cv_score >= complete.cv_score.max() - tolerance]
    assert len(search.features_) == close.n_features.min() == (size or close.n_features.min())


@pytest.mark.parametrize("signals", [6, 11, 14])
def test_the_list_is_the_signal_and_nothing_else_at_sizes_off_the_path(signals):
    rng = np.random.default_rng(signals)
    table = pd.DataFrame(rng.normal(size=(1200, 30))).add_prefix("x")
    y = table.iloc[:, :signals].sum(axis=1) + 0.3 * rng.normal(size=1200)
    assert FeatureSearch().fit(table, y).features_ == list(table.columns[:signals])


def test_copies_of_strong_columns_do_not_crowd_out_weak_ones():
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(1500, 6))
    copies = np.repeat(factors[:, :2], 6, axis=1) + 0.05 * rng.normal(size=(1500, 12))
    names = [
        f"{name}{at}"
        for name, count in {"p": 6, "q": 6, "weak": 4, "noise": 8}.items()
        for at in range(count)
    ]
    table = pd.DataFrame(np.hstack([copies, factors[:, 2:], rng.normal(size=(1500, 8))]), columns=names)
    chosen = (
        FeatureSearch()
        .fit(table, factors @ [2, 2, 0.7, 0.7, 0.7, 0.7] + 0.3 * rng.normal(size=1500))
        .features_
    )
    assert [name[:-1] for name in chosen] == ["p", "q", *["weak"] * 4]


def test_an_auc_near_one_does_not_hide_a_loss_of_accuracy():
    """Each class has five markers. One for each orders the rows almost perfectly, but mislabels some."""

    def genes(rows, seed):
        y = np.arange(rows) % 4
        values = np.random.default_rng(seed).normal(size=(rows, 40))
        values[:, :20] += 3.2 * (np.arange(20) % 4 == y[:, None])
        return pd.DataFrame(values).add_prefix("g"), y

    (train, y), (test, truth) = genes(160, 0), genes(2000, 1)
    chosen = FeatureSearch().fit(train, y).features_
    ours, all_columns = (
        JUDGE.fit(train[names], y).score(test[names], truth) for names in (chosen, list(train))
    )
    assert len(chosen) <= 20 and ours >= all_columns - 0.01


def test_scores_equal_scikit_learns(search):
    expected = cross_val_score(JUDGE, X.sort_index(axis=1), Y, cv=KFold(4), scoring="roc_auc").mean()
    assert search.baseline_score_ == pytest.approx(expected, abs=1e-9)
    test, names = planted(seed=1), sorted(search.features_)
    assert search.test_score_ == pytest.approx(
        roc_auc_score(test.y, JUDGE.fit(X[names], Y).predict_proba(test[names])[:, 1])
    )


def test_test_data_affects_nothing_else(search):
    pd.testing.assert_frame_equal(FeatureSearch(folds=KFold(4)).fit(X, Y).trials_, search.trials_)


def test_every_column_has_one_decision(search):
    decisions = search.decisions_.set_index("feature")
    assert list(decisions.index) == list(X) and decisions.reason.str.len().min() > 5
    kept, lost = ("a", "a2") if "a" in search.features_ else ("a2", "a")
    assert decisions.replaced_by[lost] == kept and search.result_.clusters[kept] == [lost]
    assert decisions.cluster_stability[["a", "a2", "b"]].tolist() == [1, 1, 1]
    assert search.cluster_stability_ == 1


def test_order_and_jobs_change_nothing():
    frame = correlated(300, 30, missing=0.05, ties=True)
    frame = frame.assign(y=frame.iloc[:, :6].sum(axis=1), level=(frame.c0000 > 0).map(str))
    first = FeatureSearch(target="y", jobs=1).fit(frame)
    second = FeatureSearch(target="y", jobs=3).fit(frame.sample(frac=1, random_state=0).iloc[:, ::-1])
    assert first.features_ == second.features_[::-1]
    pd.testing.assert_frame_equal(first.trials_, second.trials_)


def test_only_the_winner_is_fitted_twice_and_imputation_sees_only_the_fold():
    Spy.fitted.clear()
    FeatureSearch(model=Spy(), folds=KFold(3)).fit(X.assign(a=X.a.mask(X.n0 > 1)), Y)
    seen = [each.tobytes() for each in Spy.fitted]
    again = [each.shape for at, each in enumerate(Spy.fitted) if seen[at] in seen[:at]]
    assert len(seen) > 20 and len(again) <= 3 and all(width <= 3 for _, width in again)
    for filled in (each for each in Spy.fitted if each.shape[1] == 8):
        gaps = filled[:, -1] == 1
        assert (filled[gaps, 0] == np.median(filled[~gaps, 0])).all()


def test_inner_splits_honour_groups():
    Spy.fitted.clear()
    frame = planted(120, noise=0).assign(site=np.arange(120) // 10)
    FeatureSearch(target="y", group="site", keep="b", model=Spy(), rankers="forward", folds=3, trials=1).fit(
        frame
    )
    assert min(map(len, Spy.fitted)) < 80
    for fitted in Spy.fitted:
        assert set(frame.site[frame.b.isin(fitted.ravel())].value_counts()) == {10}


@pytest.mark.parametrize(
    "settings",
    [
        {"model": "sklearn.naive_bayes:GaussianNB", "metric": "neg_log_loss"},
        {"model": KNeighborsClassifier(15), "metric": "balanced_accuracy"},
        {"model": make_pipeline(StandardScaler(), SVC())},
        {"model": "linear", "metric": make_scorer(f1_score, pos_label="yes"), "tolerance": 0.02},
        {"model": "linear", "metric": lambda model, X, y: model.score(X, y) - 0.02 * X.shape[1]},
    ],
    ids=["by name", "no importances", "no probabilities", "scorer", "function"],
)
def test_any_estimator_and_scorer(settings):
    search = FeatureSearch(**settings).fit(X, Y.map({0: "no", 1: "yes"}))
    assert is_the_signal(search.features_)
    assert search.estimated_interval_[0] <= search.estimated_score_ <= search.cv_score_


def test_a_splitter_gets_the_groups():
    assert is_the_signal(
        FeatureSearch(folds=GroupKFold(3), model="linear").fit(X, Y, groups=np.arange(400) // 8).features_
    )


def test_the_price_follows_a_metrics_unit():
    table, y = split(planted(classify=False))
    small, large = (
        FeatureSearch(model="linear", metric="neg_root_mean_squared_error").fit(table, y * unit)
        for unit in (1, 1024)
    )
    assert small.features_ == large.features_ and is_the_signal(small.features_)
    np.testing.assert_allclose(large.trials_.merit, 1024 * small.trials_.merit)


def test_limits_on_the_list_and_the_trials():
    search = FeatureSearch(model="linear", keep="n1", max_features=2, trials=5).fit(X, Y)
    assert search.features_ in (["a", "n1"], ["n1", "a2"])
    assert (search.trials_.role == "ranked").sum() == 5


def test_the_summary_says_when_no_shorter_list_will_do():
    assert "No shorter list" in FeatureSearch(model="linear").fit(X[["a", "b"]], Y).summary()


def test_a_failing_trial_is_reported_and_the_run_goes_on():
    with pytest.warns(InputWarning, match="three is unlucky"):
        assert is_the_signal(FeatureSearch(model=FailsOnThree()).fit(X, Y).features_)


def test_if_every_trial_fails_the_models_error_is_shown():
    with pytest.raises(InputError, match="the solver is on strike"):
        FeatureSearch(model=Broken()).fit(X, Y)


def test_a_tall_table_is_sampled_and_its_finalists_confirmed(monkeypatch):
    monkeypatch.setattr(sampling, "SEARCH_ROWS", 2000)
    search = FeatureSearch(model="linear", test_data=(X, Y)).fit(*split(planted(20_000)))
    assert is_the_signal(search.features_) and search.test_score_ > 0.95
    assert (
        "sample of 2,001 of the 20,000 rows" in search.summary()
        and "scored again on 12,000 other rows" in search.summary()
    )
    assert search.trials_.set_index("chosen").confirmed_score[True] == search.cv_score_


def test_a_small_table_can_split_on_a_category():
    table, level = X[:200], np.arange(200) % 6
    search = FeatureSearch().fit(
        table.assign(k=level.astype(str)), 3 * (level % 2) + table.b + 0.3 * table.n0
    )
    assert {"k", "b"} <= set(search.features_) and search.cv_score_ > 0.8


def test_a_gap_in_test_data_does_not_rename_its_levels():
    table = X.assign(plan=np.select([X.n0 > 2, Y == 1], ["X", "1"], "2"))[["plan", "n1"]]
    test = table.assign(plan=pd.to_numeric(table.plan, errors="coerce"))[200:]
    search = FeatureSearch(model="linear", test_data=(test, Y[200:]), keep="plan")
    assert test.plan.isna().any() and search.fit(table[:200], Y[:200]).test_score_ > 0.95


@pytest.mark.parametrize("metric", ["f1", "average_precision"])
def test_the_rarer_label_is_the_positive_class(metric):
    rare = X.a + X.n0 + np.sin(99 * X.n1) > 2
    search = FeatureSearch(model="linear", metric=metric, folds=KFold(3), trials=0)
    expected = search.fit(X, rare).baseline_score_
    assert search.fit(X, rare.map({True: "fraud", False: "legit"})).baseline_score_ == pytest.approx(expected)
    assert "'fraud' as the positive class" in search.summary()


def test_a_metric_that_needs_every_class_pools_the_folds_that_lack_one():
    search = FeatureSearch(metric="roc_auc_ovo", trials=0, thresholds=0.9).fit(X, Y.mask(X.index < 3, 2))
    assert "all 5 folds were pooled" in search.summary() and search.baseline_score_ > 0.6


def test_rows_that_were_searched_are_not_scored_as_test_data(search):
    again = FeatureSearch(folds=KFold(4), test_data=split(pd.concat([planted(seed=1), planted()[:150]])))
    with pytest.warns(InputWarning, match="repeats 150 rows"):
        assert again.fit(X, Y).test_score_ == search.test_score_
    with pytest.raises(InputError, match="nothing to test on"):
        FeatureSearch(test_data=(X, Y)).fit(X, Y)


def coins(columns, seed):
    frame = pd.DataFrame(np.random.default_rng(seed).integers(0, 2, (1000, columns))).add_prefix("c")
    return frame.assign(y=frame.iloc[:, :4].sum(axis=1) + planted(1000, seed).a / 2 > 2)


@pytest.mark.parametrize("columns", [4, 8, 12, 16])
def test_test_rows_that_match_by_chance_are_all_scored(columns):
    train, test = coins(columns, 0), coins(columns, 1)
    search = FeatureSearch(target="y", test_data=test, trials=0, thresholds=0.9).fit(train)
    names = sorted(train.columns.drop("y"))
    expected = roc_auc_score(test.y, JUDGE.fit(train[names], train.y).predict_proba(test[names])[:, 1])
    assert search.test_baseline_score_ == pytest.approx(expected) and "repeats" not in search.summary()


def test_copies_among_rows_that_also_match_by_chance_are_named():
    train = coins(12, 0)
    with pytest.raises(InputError, match="nothing to test on"):
        FeatureSearch(target="y", test_data=train).fit(train)
    with pytest.warns(InputWarning, match="more than chance explains"):
        FeatureSearch(target="y", test_data=pd.concat([train, coins(12, 1)]), trials=0).fit(train)


def test_groups_that_fix_the_target_keep_the_interval_sane_and_are_named_in_test_data():
    site = np.arange(400) // 20
    train, test = (planted(seed=seed).assign(site=site) for seed in (0, 1))
    train, test = (each.assign(a=each.a + site, y=site + each.n0 / 100) for each in (train, test))
    with pytest.warns(InputWarning, match="400 rows have a searched 'site'"):
        search = FeatureSearch(target="y", group="site", test_data=test, model="linear").fit(train)
    assert search.estimated_interval_[0] > -1


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("classify", [True, False], ids=["classification", "regression"])
def test_every_named_model_finds_the_signal(name, classify):
    search = FeatureSearch(model=name, rankers="mid", max_features=2, trials=1, thresholds=0.9, folds=2)
    assert is_the_signal(search.fit(*split(planted(classify=classify))).features_)


def test_dates_that_are_ambiguous_in_test_data_alone_are_named():
    table = X.assign(day=pd.date_range("2024-01-01", periods=400))
    test = planted(seed=1).assign(day=["01/02/2025", "02/03/2025"] * 200)
    with pytest.raises(InputError, match=r"'day'.*YYYY-MM-DD"), pytest.warns(match="day or the month"):
        FeatureSearch(test_data=split(test)).fit(table, Y)


@pytest.mark.parametrize("folds", [GroupKFold(3), [([0, 1], [900])]], ids=["no groups", "no such row"])
def test_splits_that_do_not_fit_are_named(folds):
    with pytest.raises(InputError, match="in folds do not fit"):
        FeatureSearch(folds=folds).fit(X, Y)


COUNTS = pd.Series(np.random.default_rng(0).poisson(np.exp(X.a + X.b - 1)))


def test_a_deviance_gives_lightgbm_that_objective():
    options = {"folds": KFold(3), "task": "regression", "trials": 0}
    found = FeatureSearch(metric="neg_mean_poisson_deviance", **options).fit(X, COUNTS).baseline_score_
    oracle = LGBMRegressor(**JUDGE.get_params() | {"objective": "poisson"})
    expected = cross_val_score(
        oracle, X.sort_index(axis=1), COUNTS, cv=3, scoring="neg_mean_poisson_deviance"
    )
    assert found == pytest.approx(expected.mean(), rel=0.01)


@pytest.mark.parametrize("metric", ["neg_mean_poisson_deviance", "rmsle"])
def test_negative_predictions_do_not_fail_a_metric_for_counts(metric):
    search = FeatureSearch(metric=metric, model="linear", task="regression").fit(X, COUNTS)
    assert (search.trials_.state != "failed").all() and "b" in search.features_


def test_the_summary_quotes_an_error_as_a_positive_number():
    search = FeatureSearch(model="linear", metric="RMSE").fit(*split(planted(classify=False)))
    low, high = search.estimated_interval_
    assert f"root_mean_squared_error (lower is better) {-search.cv_score_:.3f}" in search.summary()
    assert f"interval {-high:.3f} to {-low:.3f}" in search.summary() and high < 0


def test_a_limit_that_costs_score_is_named():
    search = FeatureSearch(model="linear", max_features=1).fit(X, Y)
    assert "No list within max_features" in search.summary()
    assert not search.trials_.set_index("chosen").safe[True]
    assert "No list within" not in FeatureSearch(model="linear", max_features=3).fit(X, Y).summary()


def test_a_test_target_that_the_metric_refuses_is_named_before_the_search():
    test = (split(planted(seed=1))[0], COUNTS - 1)
    with pytest.raises(InputError, match="does not suit test_data"):
        FeatureSearch(metric="mean_poisson_deviance", task="regression", test_data=test).fit(X, COUNTS)


def test_the_summary_says_when_test_data_contradicts_the_choice(search):
    table = X.assign(b2=X.b + 0.05 * X.n0)
    [chosen] = {"b", "b2"} & set(FeatureSearch(model="linear").fit(table, Y).features_)
    later = planted(seed=1).pipe(lambda frame: frame.assign(b2=frame.b)).assign(**{chosen: 0.0})
    summary = (broken := FeatureSearch(model="linear", test_data=split(later)).fit(table, Y)).summary()
    scores = (
        f"the list scores {broken.test_score_:.3f}, and all columns score {broken.test_baseline_score_:.3f}"
    )
    assert f"test_data contradicts this choice: there {scores}" in summary
    assert "contradicts" not in search.summary()


@pytest.mark.parametrize("seed", range(2))
def test_a_column_with_finer_detail_than_the_proxys_bins_is_kept(seed):
    rng = np.random.default_rng(seed)
    table = planted(2000, seed, noise=9).drop(columns=["y", "a2"]).assign(b=rng.integers(0, 100, 2000))
    y = table.a + 0.25 * rng.normal(size=100)[table.b] + 0.1 * rng.normal(size=2000)
    assert FeatureSearch().fit(table, y).features_ == ["a", "b"]


def test_a_gamma_deviance_finds_the_signal_and_no_impossible_score():
    table, signal = split(planted(600, classify=False, noise=7))
    search = FeatureSearch(metric="neg_mean_gamma_deviance").fit(table, np.exp(signal))
    assert is_the_signal(search.features_) and search.trials_.cv_score.max() < 0


def test_a_target_that_is_mostly_zero_has_importances():
    table = planted(3000)[["a", "b", "n0"]]
    search = FeatureSearch(model="linear").fit(table, (5 + table.b).where(table.a.rank() > 2995, 0))
    assert search.importances_.permutation_importance.notna().all()
