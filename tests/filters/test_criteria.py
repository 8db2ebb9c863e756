from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import f_classif
from sklearn.metrics import mutual_info_score

from featsel_mlflow import MRMR, InputWarning, UnivariateFilter
from featsel_mlflow.filters.criteria import CRITERIA
from tests.support.tables import correlated, planted, split

X = correlated(600, 14, seed=4, ties=True).clip(-2, 2)
Y = (X.c0000 + X.c0003 * X.c0005 + X.c0009 + np.random.default_rng(0).normal(size=600) > 0).astype(int)
F = dict(zip(X, f_classif(X, Y)[0], strict=True))


def mi(names, other=Y):
    return mutual_info_score(X.groupby(list(names)).ngroup(), other) / np.log(2)


def overlap(x, picks):
    return np.mean([mi([x], X[pick]) for pick in picks])


def alike(x, picks):
    return X[picks].corrwith(X[x]).abs().mean()


NAIVE = {
    "mid": lambda x, picks: mi([x]) - overlap(x, picks),
    "miq": lambda x, picks: mi([x]) / (overlap(x, picks) + 0.0001),
    "fcd": lambda x, picks: F[x] - alike(x, picks),
    "fcq": lambda x, picks: F[x] / alike(x, picks),
    "jmi": lambda x, picks: sum(mi([x, pick]) for pick in picks),
    "jmim": lambda x, picks: min(mi([x, pick]) for pick in picks),
    "cmim": lambda x, picks: min(mi([x]), *(mi([x, pick]) - mi([pick]) for pick in picks)),
    "joint_mi_forward": lambda x, picks: mi([x, *picks]),
    "mean_mi_forward": lambda x, picks: np.mean([mi([each]) for each in [x, *picks]]),
    "mean_correlation_forward": lambda x, picks: X[[x, *picks]].corrwith(Y).abs().mean(),
}


def picks_of(criterion, table, y, k, **options):
    return MRMR(k, criterion, **options).fit(table, y).ranking_.feature.tolist()


@pytest.mark.parametrize("criterion", NAIVE)
def test_picks_and_scores_equal_naive_code(criterion):
    ranking = MRMR(6, criterion, bias_correction=False).fit(X, Y).ranking_
    picks = ranking.feature.tolist()
    for at in range(1, 6):
        naive = {x: NAIVE[criterion](x, picks[:at]) for x in X if x not in picks[:at]}
        assert picks[at] == max(naive, key=naive.get)
        assert ranking.score[at] == pytest.approx(naive[picks[at]])
        assert ranking.redundancy[at] == pytest.approx(
            (alike if criterion.startswith("fc") else overlap)(picks[at], picks[:at])
        )


@pytest.mark.parametrize(
    ("criterion", "worth"),
    [
        ("joint_mi_backward", mi),
        ("mean_mi_backward", lambda names: np.mean([mi([name]) for name in names])),
        ("mean_correlation_backward", lambda names: X[list(names)].corrwith(Y).abs().mean()),
    ],
)
def test_backward_search_equals_naive_code(criterion, worth):
    left = columns = ["c0000", "c0001", "c0003", "c0005", "c0009"]
    while len(left) > 1:
        left = max(combinations(left, len(left) - 1), key=worth)
        assert set(picks_of(criterion, X[columns], Y, len(left), bias_correction=False)) == set(left)


@pytest.mark.parametrize(
    ("table", "criterion", "published"),
    [
        ("colon", "miq", "765 1123 1772 286 467 377 513 1325 1972 1412"),
        ("colon", "mid", "765 1582 1672 513 1671 1325 1381 1972"),
        ("colon", "jmi", "765 802 346 1423 1473 267 1412 897"),
        ("colon", "jmim", "765 802 897 1412 267 1474 1423 780"),
        ("colon", "cmim", "765 1582 1892 1381 513 897 1058 1423"),
        ("lung", "mid", "23 126 244 133 243 30 151 167"),
        ("lung", "jmi", "23 164 244 19 30 133 126 243"),
        ("lung", "jmim", "23 164 211 133 30 167 24 126"),
        ("lung", "cmim", "23 244 19 126 164 133 270 211"),
    ],
)
def test_published_picks(shared, table, criterion, published):
    frame = pd.read_csv(shared / f"data/reference/test_{table}_s3.csv")
    expected = [f"v{each}" for each in published.split()]
    assert (
        picks_of(criterion, frame.iloc[:, 1:], frame["class"], len(expected), bias_correction=False)
        == expected
    )


def test_published_scores(shared):
    frame = pd.read_csv(shared / "data/reference/test_colon_s3.csv")
    table, y = frame.iloc[:, 1:], frame["class"]
    best = UnivariateFilter(bias_correction=False).fit(table, y).scores_.nlargest(4).round(3)
    assert best.to_dict() == {"v765": 0.375, "v1423": 0.337, "v513": 0.321, "v249": 0.309}
    assert MRMR(3, "miq", False).fit(table, y).ranking_.score.round(3).tolist() == [0.375, 24.913, 3.984]


def test_published_order_of_gauges(shared):
    gauges = pd.read_csv(shared / "data/reference/brazos_gauges.csv")
    assert picks_of("mimr", gauges, None, 12) == [
        f"gauge{each}" for each in (12, 6, 1, 8, 2, 3, 4, 7, 5, 9, 10, 11)
    ]


@pytest.mark.parametrize("criterion", sorted(set(CRITERIA) - {"mimr"}))
def test_no_criterion_prefers_a_column_at_chance_level(criterion):
    assert set(picks_of(criterion, *split(planted(600, noise=40)), 3)) == {"a", "a2", "b"}


def test_jmi_finds_the_partner_that_is_useless_alone():
    table, _ = split(planted(2000, noise=30))
    y = (table.a * table.n3 + 0.4 * table.a + 0.3 * table.b > 0).astype(int)
    assert "n3" in picks_of("jmi", table, y, 3)


def test_own_relevance_and_redundancy():
    own = {
        "relevance": lambda table, y: f_classif(table, y)[0],
        "redundancy": lambda table, column: table.corrwith(column).abs(),
    }
    assert picks_of("mid", X, Y, 8, **own) == picks_of("fcd", X, Y, 8, bias_correction=False)


def test_a_shortlist_is_announced():
    with pytest.warns(InputWarning, match="shortlist"):
        picks_of("joint_mi_backward", *split(planted(noise=60)), 2)
