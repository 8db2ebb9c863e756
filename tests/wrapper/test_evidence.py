"""The estimate, the importances and the stability: what a user is asked to believe."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression

from featsel_mlflow import FeatureSearch
from featsel_mlflow.tables.target import Target
from featsel_mlflow.wrapper.evidence.inspection import frequencies, nogueira
from featsel_mlflow.wrapper.models.metrics import make_metric
from featsel_mlflow.wrapper.models.weighted import brier_skill
from tests.support.tables import planted, split


@pytest.mark.parametrize(
    ("name", "classes", "oracle"),
    [
        ("roc_auc", 2, lambda y, p, **weights: metrics.roc_auc_score(y, p[:, 1], **weights)),
        ("roc_auc", 4, lambda y, p, **weights: metrics.roc_auc_score(y, p, multi_class="ovr", **weights)),
        ("accuracy", 3, lambda y, p, **weights: metrics.accuracy_score(y, p.argmax(axis=1), **weights)),
        ("neg_log_loss", 3, lambda y, p, **weights: -metrics.log_loss(y, p, **weights)),
        ("r2", 0, metrics.r2_score),
        ("neg_mean_squared_error", 0, lambda y, p, **weights: -metrics.mean_squared_error(y, p, **weights)),
        (
            "neg_root_mean_squared_error",
            0,
            lambda y, p, **weights: -metrics.root_mean_squared_error(y, p, **weights),
        ),
        ("neg_mean_absolute_error", 0, lambda y, p, **weights: -metrics.mean_absolute_error(y, p, **weights)),
    ],
)
def test_weighted_metrics_equal_scikit_learn(name, classes, oracle):
    rng = np.random.default_rng(0)
    y, predicted = rng.normal(size=(2, 200))
    if classes:
        y = rng.integers(0, classes, 200).astype(float)
        votes = rng.integers(1, 5, (200, classes))
        predicted = votes / votes.sum(axis=1, keepdims=True)
    weights = rng.poisson(1, (200, 3)).astype(np.uint8)
    found = make_metric(name, Target.from_series(pd.Series(y))).weighted(y, predicted, weights)
    np.testing.assert_allclose(
        found, [oracle(y, predicted, sample_weight=each.astype(float)) for each in weights.T]
    )


def test_on_shuffled_targets_the_estimate_is_at_chance_and_the_summary_says_so():
    searches = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        searches.append(FeatureSearch().fit(rng.normal(size=(100, 60)), rng.permutation(100) % 2))
    estimate = np.mean([search.estimated_score_ for search in searches])
    assert estimate == pytest.approx(0.5, abs=0.03)
    assert np.mean([search.cv_score_ for search in searches]) > estimate + 0.02
    assert sum("Nothing beats chance" in search.summary() for search in searches) >= 17


def test_the_interval_covers_the_score_on_fresh_rows():
    fresh, covered = planted(10_000, seed=99), 0
    for seed in range(20):
        X, y = split(planted(150, seed))
        search = FeatureSearch(
            model=LogisticRegression(), test_data=split(fresh), trials=6, thresholds=0.9
        ).fit(X, y)
        low, high = search.estimated_interval_
        covered += low <= search.test_score_ <= high
        assert high - low < 0.15
    assert covered >= 18


def test_clustering_brings_split_credit_back_together():
    rng = np.random.default_rng(0)
    strong, lone = rng.normal(size=(2, 600))
    X = pd.DataFrame({f"copy{at}": strong + 0.05 * rng.normal(size=600) for at in range(5)}).assign(
        lone=lone, noise=rng.normal(size=600)
    )
    y = 1.3 * strong + lone + 0.3 * rng.normal(size=600) > 0
    table = (
        FeatureSearch(model="random_forest", thresholds=0.9, trials=0, folds=3)
        .fit(X, y)
        .importances_.set_index("feature")
    )
    diluted, restored = table[table.threshold == 1], table[table.threshold == 0.9]
    for kind in ("permutation_importance", "model_importance"):
        assert diluted[kind].idxmax() == "lone"
        assert restored[kind].idxmax().startswith("copy")
    assert restored.cluster_importance.idxmax().startswith("copy") and restored.cluster_size.max() == 5
    assert (restored.permutation_importance_std > 0).all()


def test_nogueiras_index():
    lists = [np.array(each) for each in ([0, 2], [1, 2], [0, 2], [1, 2])]
    by_column = frequencies(lists, np.arange(4))
    by_cluster = frequencies(lists, np.array([0, 0, 1, 2]))
    assert by_column.tolist() == [0.5, 0.5, 1, 0]
    assert nogueira(by_column, 4) == pytest.approx(1 - 4 / 3 * 0.125 / 0.25)
    assert nogueira(by_cluster, 4) == 1 and np.isnan(nogueira(np.ones(3), 4))


@pytest.mark.parametrize("metric", ["roc_auc", "accuracy"])
def test_near_a_perfect_score_the_interval_has_room_but_stops_at_one(metric):
    search = FeatureSearch(model="linear", metric=metric).fit(*load_wine(return_X_y=True))
    low, high = search.estimated_interval_
    assert 0.9 < low < search.estimated_score_ < high <= 1


@pytest.mark.parametrize("share", [0.01, 0.04, 0.3])
def test_importances_are_measured_at_the_tables_own_class_shares(share):
    X, shares = planted(8000).drop(columns=["y", "a2"]), []

    def precision(model, X, y):
        shares.append(y.mean())
        return metrics.average_precision_score(y, model.predict_proba(X)[:, 1])

    risk = X.a + X.n0.sample(frac=1, random_state=0).to_numpy()
    y = risk > risk.quantile(1 - share)
    search = FeatureSearch(metric=precision, model="linear", trials=1).fit(X, y)
    assert shares == pytest.approx([share] * len(shares), rel=0.03)
    assert search.cv_score_ / 2 < search.decisions_.permutation_importance.max() < search.cv_score_


def test_brier_skill_equals_scikit_learns():
    rng = np.random.default_rng(0)
    y, predicted = rng.integers(0, 3, 200), rng.dirichlet([1, 1, 1], 200)
    shares = np.tile(np.bincount(y) / 200, (200, 1))
    expected = 1 - metrics.brier_score_loss(y, predicted) / metrics.brier_score_loss(y, shares)
    assert brier_skill(y, predicted, np.ones((200, 1), np.uint8), shares[0]) == pytest.approx([expected])
