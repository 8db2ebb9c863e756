import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression
from sklearn.metrics import mutual_info_score

from featsel_mlflow import UnivariateFilter
from featsel_mlflow.measures.binning import discretise
from featsel_mlflow.measures.dependence import Dependence
from featsel_mlflow.measures.information import Information
from tests.support.tables import correlated


def bits(x, y):
    return mutual_info_score(x, y) / np.log(2)


def scores(X, y, *criterion, **options):
    return UnivariateFilter(*criterion, **options).fit(X, y).scores_


@given(seed=st.integers(0, 999), rows=st.integers(10, 300), levels=st.sampled_from([2, 7, 60]))
def test_counting_equals_scikit_learn(seed, rows, levels):
    values = np.random.default_rng(seed).integers(0, levels, (5, rows))
    information = Information(*discretise(values.astype(float), np.full(5, levels)), bias_correction=False)
    columns, y = np.arange(4), information.column(4)
    np.testing.assert_allclose(
        information.mutual(columns, y), [bits(x, values[4]) for x in values[:4]], atol=1e-9
    )
    pairs = [bits(x * levels + values[0], values[4]) for x in values[:4]]
    np.testing.assert_allclose(
        information.mutual_jointly(columns, information.column(0), y), pairs, atol=1e-9
    )


def test_bins_are_quantiles_and_missing_is_a_level():
    x = np.random.default_rng(0).lognormal(size=1000)
    x[:100] = np.nan
    [codes], [count] = discretise(x[None], np.zeros(1, int))
    assert count == 11
    np.testing.assert_array_equal(codes, np.nan_to_num(pd.qcut(x, 10, labels=False), nan=10))


def test_a_rare_value_beside_a_common_one_keeps_its_own_bin():
    x = np.append(np.zeros(5000), np.arange(1.5, 50))
    assert discretise(x[None], np.zeros(1, int))[0][0].tolist() == [0] * 5000 + [1] * 49


def test_the_correction_is_the_first_order_bias():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 5, 200)
    y = (x + rng.integers(0, 2, 200)) % 3
    assert scores(x[:, None], y).iloc[0] == pytest.approx(bits(x, y) - 4 * 2 / (2 * 200 * np.log(2)))


@pytest.mark.parametrize(("rows", "most"), [(10, 0.08), (20, 0.1), (100, 0.05), (1000, 0.005)])
def test_independent_normals_stay_near_zero(rows, most):
    rng = np.random.default_rng(rows)
    assert scores(rng.normal(size=(rows, 500)), rng.normal(size=rows)).mean() < most


@pytest.mark.parametrize("levels", [50, 200, 1000, 100_000])
def test_many_valued_noise_does_not_outrank_a_weak_signal(levels):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        y = rng.integers(0, 2, 1000)
        X = pd.DataFrame(
            {"weak": 0.4 * y + rng.normal(size=1000), "noise": rng.integers(0, levels, 1000).astype(str)}
        )
        assert scores(X, y).idxmax() == "weak"


@pytest.mark.parametrize("rows", [60, 300, 3000])
def test_neighbours_equal_scikit_learn(rows):
    X = correlated(rows, 6, seed=rows)
    X["skewed"] = np.exp(3 * X.c0000)
    y = np.sin(2 * X.c0000) + 0.3 * np.random.default_rng(0).normal(size=rows)
    for oracle, target in ((mutual_info_regression, y), (mutual_info_classif, np.digitize(y, [-0.4, 0.4]))):
        expected = oracle(X, target, random_state=0) / np.log(2)
        np.testing.assert_allclose(
            scores(X, target, "knn_mutual_information"), expected, atol=2e-3 if rows > 1000 else 1e-9
        )


def test_neighbours_count_what_missingness_tells():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 500)
    X = pd.DataFrame({"gappy": np.where(y, np.nan, rng.normal(size=500))})
    assert scores(X, y, "knn_mutual_information").gappy == pytest.approx(bits(y, y))


def test_dependence_equals_a_naive_canonical_correlation():
    rng = np.random.default_rng(0)
    x = rng.normal(size=500)
    values = np.array([x, x**2 + 0.3 * rng.normal(size=500), rng.normal(size=500)])
    # At so small a scale the sine features span the low powers of the ranks.
    ranks = pd.DataFrame(values.T).rank(pct=True).to_numpy().T
    bases = [np.linalg.qr(np.vander(rank, 5, increasing=True))[0][:, 1:] for rank in ranks]
    expected = [np.linalg.svd(bases[0].T @ basis)[1][0] for basis in bases]
    found = Dependence(values, np.zeros(3, int), seed=0).row(0, np.arange(3))
    np.testing.assert_allclose(found, expected, atol=0.01)
    assert found[1] > 0.8 > 0.25 > found[2]


@pytest.mark.parametrize("rows", [4000, 4001])
def test_columns_counted_in_pairs_equal_scikit_learn(rows):
    rng = np.random.default_rng(rows)
    values = (rng.integers(0, 3, rows) + rng.integers(0, 4, (7, rows))) % np.array(
        [[2], [6], [3], [5], [4], [3], [3]]
    )
    information = Information(*discretise(values, np.zeros(7, int)), bias_correction=False)
    found = information.mutual_jointly(np.arange(5), information.column(5), information.column(6))
    np.testing.assert_allclose(found, [bits(3 * x + values[5], values[6]) for x in values[:5]], atol=1e-9)
