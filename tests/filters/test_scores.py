import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.feature_selection import f_classif, f_regression

from featsel_mlflow import InputError, UnivariateFilter
from tests.support.tables import correlated

X = correlated(300, 20) + 3
Y = X.c0000 + X.c0007 + np.random.default_rng(1).normal(size=300)
CLASSES = pd.qcut(Y, 3, labels=False)
GAPPY = X.mask(np.random.default_rng(2).random(X.shape) < 0.1)


def scores(criterion, X, y=None):
    return UnivariateFilter(criterion).fit(X, y).scores_


@pytest.mark.parametrize(
    ("criterion", "table", "y", "expected"),
    [
        ("variance", GAPPY, None, GAPPY.var()),
        ("variation", GAPPY, None, GAPPY.std() / GAPPY.mean().abs()),
        ("pearson", GAPPY, Y, GAPPY.corrwith(Y).abs()),
        ("spearman", GAPPY, Y, GAPPY.corrwith(Y, method="spearman").abs()),
        ("pearson", X, Y > 6, X.corrwith(Y > 6).abs()),
        ("f", X, Y, f_regression(X, Y)[0]),
        ("f", X, CLASSES, f_classif(X, CLASSES)[0]),
        (
            "f",
            GAPPY,
            CLASSES,
            [stats.f_oneway(*(x.dropna() for _, x in GAPPY[name].groupby(CLASSES))).statistic for name in X],
        ),
        (
            "chi2",
            X.round(),
            CLASSES,
            [
                stats.chi2_contingency(pd.crosstab(X[name].round(), CLASSES), correction=False).statistic
                for name in X
            ],
        ),
        ("f", CLASSES.astype(str).to_frame("level"), Y, f_classif(Y.to_frame(), CLASSES)[0]),
    ],
)
def test_each_score_equals_its_oracle(criterion, table, y, expected):
    np.testing.assert_allclose(scores(criterion, table, y), expected, rtol=1e-8)


@pytest.mark.parametrize(
    "criterion",
    [
        "variance",
        "variation",
        "pearson",
        "spearman",
        "f",
        "chi2",
        "mutual_information",
        "knn_mutual_information",
    ],
)
def test_every_score_takes_every_cut(criterion):
    each = scores(criterion, X, Y).sort_values(ascending=False, kind="stable")
    cuts = [
        ({"k": 4}, each[:4]),
        ({"above": each.iloc[3]}, each[:3]),
        ({"above": "mean"}, each[each > each.mean()]),
        ({"percentile": 30}, each[:6]),
        ({"percentile": 30, "k": 2}, each[:2]),
    ]
    for cut, expected in cuts:
        assert set(UnivariateFilter(criterion, **cut).fit(X, Y).get_feature_names_out()) == set(
            expected.index
        )


def test_variance_refuses_a_category_by_name():
    with pytest.raises(InputError, match=r"'colour' is a category.*mutual_information"):
        scores("variance", X.assign(colour=CLASSES.astype(str)))


@pytest.mark.parametrize("criterion", ["mutual_information", "knn_mutual_information"])
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_no_information_exceeds_the_targets_entropy(criterion, task):
    y = np.repeat([0, 1, 2], [40, 15, 5])
    X = pd.DataFrame({"x": y + np.linspace(0, 0.01, 60), "same": y, "gaps": np.where(y == 2, np.nan, y)})
    scores = UnivariateFilter(criterion, task=task).fit(X, y).scores_
    assert 1 < scores.max() <= stats.entropy([40, 15, 5], base=2) + 1e-12
