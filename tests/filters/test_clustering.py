import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import complete, fcluster
from scipy.spatial.distance import squareform
from scipy.stats import spearmanr

from featsel_mlflow import CorrelationClustering, association_matrix
from featsel_mlflow.measures import linkage
from tests.support.tables import correlated, planted, split


def scipy_clusters(X, cut, criterion="distance"):
    tree = complete(squareform(1 - np.abs(spearmanr(X).statistic), checks=False))
    labels = fcluster(tree, cut, criterion)
    return sorted(list(X.columns[labels == label]) for label in set(labels))


def kept(selector, X, y=None):
    return list(selector.fit(X, y).get_feature_names_out())


@pytest.mark.parametrize("threshold", [0.99, 0.9, 0.7, 0.4, 0.02])
@pytest.mark.parametrize("shape", [(500, 60), (300, 1100)])
def test_clusters_equal_scipy(shape, threshold):
    X = correlated(*shape, ties=True)
    selector = CorrelationClustering(threshold, representative="first")
    expected = scipy_clusters(X, 1 - threshold)
    assert kept(selector, X) == [cluster[0] for cluster in expected]
    assert selector.clusters_ == expected


@pytest.mark.parametrize("threshold", [0.8, 0.3, 0.0])
def test_too_many_strong_pairs_for_memory_change_nothing(monkeypatch, threshold):
    monkeypatch.setattr(linkage, "MAX_PAIRS", 150)
    monkeypatch.setattr(linkage, "TILE", 16)
    X = correlated(400, 150, seed=3).add(np.random.default_rng(0).normal(size=400), axis=0)
    assert CorrelationClustering(threshold).fit(X).clusters_ == scipy_clusters(X, 1 - threshold)


@pytest.mark.parametrize("count", [1, 5, 39])
def test_cutting_into_a_number_of_clusters(count):
    X = correlated(300, 40)
    assert CorrelationClustering(n_clusters=count).fit(X).clusters_ == scipy_clusters(X, count, "maxclust")


@given(
    seed=st.integers(0, 999),
    threshold=st.floats(0.1, 1),
    missing=st.sampled_from([0, 0.2]),
    method=st.sampled_from(["spearman", "pearson"]),
)
def test_every_pair_in_a_cluster_meets_the_threshold(seed, threshold, missing, method):
    X = correlated(60, 25, seed, missing, ties=True)
    strength = X.corr(method).abs()
    for cluster in CorrelationClustering(threshold, method).fit(X).clusters_:
        assert strength.loc[cluster, cluster].min(axis=None) >= threshold - 1e-9


def test_column_and_row_order_change_nothing_even_with_ties():
    X = correlated(12, 60, ties=True)
    shuffled = X.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=0)
    assert kept(CorrelationClustering(0.7), X) == sorted(kept(CorrelationClustering(0.7), shuffled))


@pytest.mark.parametrize(
    ("rule", "expected"),
    [("first", "early"), ("centrality", "middle"), ("relevance", "telling"), ("fewest_missing", "whole")],
)
def test_representatives(rule, expected):
    rng = np.random.default_rng(0)
    middle = rng.normal(size=2000)
    X = pd.DataFrame(
        {name: middle + 0.3 * rng.normal(size=2000) for name in ("early", "telling", "whole")}
    ).assign(middle=middle)
    y = X.telling > 0
    X.loc[:3, ["early", "telling", "middle"]] = np.nan
    assert kept(CorrelationClustering(0.8, representative=rule), X, y) == [expected]


def test_a_forced_column_stands_for_its_cluster():
    X, y = split(planted())
    for name, other in (("a", "a2"), ("a2", "a")):
        assert CorrelationClustering(keep=name).fit(X, y).representatives_[other] == name


def test_the_finer_category_is_not_lost_to_the_coarser():
    city = np.random.default_rng(0).integers(0, 12, 600)
    X = pd.DataFrame({"country": (city // 4).astype(str), "town": city.astype(str)})
    assert association_matrix(X).country.town > 0.99
    assert kept(CorrelationClustering(), X, city < 4) == kept(CorrelationClustering(), X) == ["town"]


def test_pairs_with_few_common_rows_are_never_merged():
    X = pd.DataFrame({"u": np.arange(200.0), "v": np.arange(200.0)})
    X.loc[104:, "u"] = X.loc[:99, "v"] = np.nan
    assert kept(CorrelationClustering(0.5), X) == ["u", "v"]


def test_a_column_that_is_mostly_missing_does_not_stand_for_a_full_one():
    X = (
        pd.DataFrame({"rare": np.arange(40.0)}, index=range(40))
        .reindex(range(1000))
        .assign(full=np.arange(1000))
    )
    assert kept(CorrelationClustering(representative="first"), X) == ["rare", "full"]


def test_between_tied_columns_the_one_with_fewer_gaps_stands():
    year = np.arange(200.0) % 97
    frame = pd.DataFrame({"Garage Yr Blt": np.where(year < 9, np.nan, year + year % 3), "Year Built": year})
    assert list(CorrelationClustering(threshold=0.9).fit(frame).get_feature_names_out()) == ["Year Built"]
