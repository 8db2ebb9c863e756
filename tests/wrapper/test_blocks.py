"""Columns that stay or go together."""

import numpy as np
import pandas as pd
import pytest

from featsel_mlflow import FeatureSearch, InputError, rank_features
from featsel_mlflow.wrapper.rankers import RANKERS
from tests.support.structures import normals

BLOCKS = "state_*,vendor*,other*"


def table(seed=0, rows=900):
    """One state of twelve matters, one of the vendor's columns, and `x0`. `twin` copies a useless one."""
    rng = np.random.default_rng(seed)
    state = rng.integers(0, 12, rows)
    parts = [normals(rng, rows, count, prefix) for prefix, count in {"x": 4, "vendor": 4, "other": 5}.items()]
    X = pd.concat([*parts, pd.get_dummies(state, prefix="state", dtype=int)], axis=1)
    X = X.assign(twin=X.vendor3 + 0.01 * rng.normal(size=rows), state_never=0)
    return X.assign(y=3 * (state == 4) + X.vendor1 + X.x0 + 0.3 * rng.normal(size=rows))


TABLE = table()
STATES, VENDOR, OTHER = (list(TABLE.filter(like=name)) for name in ("state_", "vendor", "other"))


def is_whole(names):
    return all({*block} <= {*names} or not {*block} & {*names} for block in (STATES, VENDOR, OTHER))


@pytest.fixture(scope="module")
def search():
    return FeatureSearch(target="y", blocks=BLOCKS, test_data=table(1)).fit(TABLE)


def test_a_block_stays_or_goes_whole_in_every_trial(search):
    assert FeatureSearch(target="y").fit(TABLE).features_ == ["x0", "vendor1", "state_4"]
    assert search.features_ == ["x0", *VENDOR, *STATES] and search.test_score_ > 0.9
    assert all(map(is_whole, search.result_.lists.values()))
    assert (
        search.trials_.n_features[search.trials_.chosen].item() == 18 and "all 27 usable" in search.summary()
    )


def test_a_block_is_one_row_in_the_importances_and_has_one_reason(search):
    baseline = search.importances_.query("threshold == 1").set_index("feature").permutation_importance
    assert set(baseline.index) == {"x0", "x1", "x2", "x3", "twin", *BLOCKS.split(",")}
    assert set(baseline.nlargest(3).index) == {"x0", "vendor*", "state_*"}
    reasons = search.decisions_.groupby("block").reason.unique()
    assert reasons.map(len).tolist() == [1, 1, 1] and reasons["other*"][0].startswith(
        "Judged with its block, other*. Ranked number"
    )
    assert search._repr_html_inner().count("<td>state_") == 1


@pytest.mark.parametrize("ranker", sorted(RANKERS.keys() - {"variance", "variation", "mimr"}))
def test_every_ranker_takes_a_block_as_one(ranker):
    X, y = TABLE[:300].drop(columns="y"), TABLE.y[:300]
    assert is_whole(names := rank_features(X, y, ranker, 3, blocks=BLOCKS, model="linear", folds=2))
    assert {"x0", "vendor1"} <= set(names)


def test_keep_forces_the_whole_block_and_max_features_counts_columns():
    assert {*OTHER} < {
        *FeatureSearch(target="y", blocks=BLOCKS, keep="other0", trials=4).fit(TABLE).features_
    }
    assert FeatureSearch(target="y", blocks=BLOCKS, max_features=10).fit(TABLE).features_ == ["x0", *VENDOR]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"blocks": "stat_*"}, "no blocks column"),
        ({"blocks": "state_*,state_1*"}, "in two blocks"),
        ({"blocks": "*", "max_features": 5}, "smallest block has 27"),
    ],
)
def test_a_block_that_does_not_fit_is_named(settings, cause):
    with pytest.raises(InputError, match=cause):
        FeatureSearch(target="y", **settings).fit(TABLE)
