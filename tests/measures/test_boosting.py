import numpy as np
import pytest
from lightgbm import LGBMClassifier
from sklearn.ensemble import GradientBoostingRegressor

from featsel_mlflow.measures import boosting

RNG = np.random.default_rng(0)
FLAGS = RNG.integers(0, 2, (600, 8)).astype(np.uint8)
SIGNAL = FLAGS[:, :5] @ [3, 2, 1, 1, 0.5] + 2 * FLAGS[:, 0] * FLAGS[:, 5] + RNG.normal(size=600)
TRAIN = np.arange(400)
SHAPE = {"n_estimators": 10, "learning_rate": boosting.LEARNING_RATE}


def boost(codes, y, kind=boosting.NUMBER, logistic=False, trees=10, leaf_rows=20, weights=None):
    bins, kinds = codes.max(axis=0).astype(int) + 1, np.full(codes.shape[1], kind)
    return boosting.boost(
        codes,
        bins,
        kinds,
        y.astype(float),
        np.ones(len(y)) if weights is None else weights,
        TRAIN,
        logistic,
        trees,
        leaf_rows,
    )


def test_on_flags_which_have_no_luck_it_equals_scikit_learn():
    oracle = GradientBoostingRegressor(
        max_leaf_nodes=boosting.LEAVES, max_depth=None, min_samples_leaf=20, **SHAPE
    )
    expected = oracle.fit(FLAGS[TRAIN], SIGNAL[TRAIN]).predict(FLAGS)
    np.testing.assert_allclose(boost(FLAGS, SIGNAL)[0], expected)


def test_for_classes_it_equals_lightgbm():
    y = SIGNAL + 3 * RNG.normal(size=600) > 4
    oracle = LGBMClassifier(num_leaves=boosting.LEAVES, min_child_samples=1, n_jobs=1, verbose=-1, **SHAPE)
    expected = oracle.fit(FLAGS[TRAIN], y[TRAIN]).booster_.predict(FLAGS, raw_score=True)
    np.testing.assert_allclose(boost(FLAGS, y, logistic=True, leaf_rows=1)[0], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "members"),
    [(boosting.CATEGORY, [0, 3, 4, 7]), (boosting.NUMBER_WITH_GAPS, [0, 1, 7])],
    ids=["levels", "gaps"],
)
def test_one_split_finds_a_set_of_levels_or_joins_gaps_to_low_values(kind, members):
    codes = (np.arange(600) % 8).astype(np.uint8)[:, None]
    y = np.isin(codes[:, 0], members)
    margins, credit = boost(codes, y, kind, trees=1)
    np.testing.assert_allclose(margins, y.mean() + boosting.LEARNING_RATE * (y - y.mean()))
    assert credit[0] == pytest.approx(400 * y.var(), rel=0.02)


def test_held_out_targets_change_nothing():
    other = np.where(np.arange(600) < 400, SIGNAL, 99)
    for ours, theirs in zip(boost(FLAGS, SIGNAL), boost(FLAGS, other), strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_with_weights_it_equals_scikit_learn():
    weights = np.random.default_rng(1).uniform(0.2, 3, 600)
    oracle = GradientBoostingRegressor(max_leaf_nodes=boosting.LEAVES, max_depth=None, **SHAPE)
    expected = oracle.fit(FLAGS[TRAIN], SIGNAL[TRAIN], weights[TRAIN]).predict(FLAGS)
    np.testing.assert_allclose(boost(FLAGS, SIGNAL, leaf_rows=0.01, weights=weights)[0], expected)
