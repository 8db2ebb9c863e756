import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from featsel_mlflow import association_matrix
from featsel_mlflow.measures.association import Associations
from featsel_mlflow.measures.ranks import doubled_ranks
from tests.support.tables import correlated


@given(
    rows=st.sampled_from([3, 8, 50, 400]),
    seed=st.integers(0, 999),
    missing=st.sampled_from([0, 0.05, 0.5]),
    ties=st.booleans(),
    method=st.sampled_from(["spearman", "pearson"]),
)
def test_correlation_equals_pandas(rows, seed, missing, ties, method):
    X = correlated(rows, 9, seed, missing, ties)
    X["whole"], X["constant"] = np.arange(rows) % 5, 2.0
    pd.testing.assert_frame_equal(association_matrix(X, method), X.corr(method), atol=1e-12, rtol=0)


@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize("method", ["spearman", "pearson"])
def test_an_offset_costs_no_precision(method, missing):
    X = (1000 * correlated(3000, 6, missing=missing)).round()
    np.testing.assert_allclose(association_matrix(X + 1e15, method), X.corr(method), atol=1e-9)


@given(
    st.lists(
        st.floats(allow_infinity=False) | st.just(np.nan) | st.floats(1, 1 + 1e-14), min_size=1, max_size=80
    )
)
def test_ranks_equal_scipy(values):
    expected = np.nan_to_num(2 * stats.rankdata(values, nan_policy="omit"))
    np.testing.assert_array_equal(doubled_ranks(np.array([values]))[0], expected)


def test_an_infinity_ranks_last():
    X = correlated(50, 3)
    X.iloc[0, 0], X.iloc[1, 0] = np.inf, -np.inf
    np.testing.assert_allclose(association_matrix(X), stats.spearmanr(X).statistic)


@pytest.mark.parametrize("seed", range(3))
def test_categories_follow_their_formulas(seed):
    rng = np.random.default_rng(seed)
    level = rng.integers(0, 6, 300)
    X = pd.DataFrame(
        {
            "u": level.astype(str),
            "v": (level // 2 + rng.integers(0, 2, 300)).astype(str),
            "x": level + 2 * rng.normal(size=300),
        }
    )
    X = X.mask(rng.random(X.shape) < 0.1)
    matrix = association_matrix(X)

    table = pd.crosstab(X.u, X.v)
    n, (r, c) = table.to_numpy().sum(), table.shape
    phi2 = stats.chi2_contingency(table, correction=False).statistic / n - (r - 1) * (c - 1) / (n - 1)
    room = min(r - (r - 1) ** 2 / (n - 1), c - (c - 1) ** 2 / (n - 1)) - 1
    assert matrix.u.v == matrix.v.u == pytest.approx(np.sqrt(phi2 / room))

    both = X[["u", "x"]].dropna()
    for method, x in {"pearson": both.x, "spearman": X.x.rank()[both.index]}.items():
        eta2 = x.groupby(both.u).transform("mean").var() / x.var()
        expected = np.sqrt(1 - (1 - eta2) * (len(both) - 1) / (len(both) - 6))
        assert association_matrix(X, method).u.x == pytest.approx(expected)


def test_many_levels_do_not_look_like_association():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({name: rng.integers(0, 200, 600).astype(str) for name in "uv"}).assign(
        x=rng.normal(size=600)
    )
    assert association_matrix(X).to_numpy()[np.triu_indices(3, 1)].max() < 0.35


@pytest.mark.parametrize("method", ["spearman", "pearson"])
@pytest.mark.parametrize("share", [0.002, 0.15])
def test_many_levels_do_not_swallow_an_unrelated_skewed_number(method, share):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        title = rng.zipf(1.15, 3000).astype(str)
        debt = np.where(rng.random(3000) < share, rng.lognormal(6, 2, 3000), 0)
        assert association_matrix(pd.DataFrame({"title": title, "debt": debt}), method).iloc[0, 1] < 0.4


@pytest.mark.parametrize("method", ["spearman", "pearson"])
@pytest.mark.parametrize("columns", [5, 37, 300])
def test_the_matrix_is_symmetric_to_the_last_bit(method, columns):
    matrix = association_matrix(correlated(500, columns), method).to_numpy()
    np.testing.assert_array_equal(matrix, matrix.T)


@pytest.mark.parametrize("floor", [0, 0.05, 0.98])
def test_pairs_that_reach_the_floor_are_exact_on_a_long_table(floor):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(200, 3000))
    values[100:] = (values[:100] + rng.uniform(0.1, 0.3, (100, 1)) * values[100:]).round(1)
    columns, expected = np.arange(200), stats.spearmanr(values, axis=1).statistic
    found = Associations(values, 0 * columns, "spearman").block(columns, columns, floor)
    strong = np.abs(expected) >= floor
    np.testing.assert_allclose(found[strong], expected[strong], atol=1e-13)
    np.testing.assert_allclose(found, expected, atol=1e-5)
