import runpy

import numpy as np
import pandas as pd
import pytest

from featsel_mlflow import CorrelationClustering, FeatureSearch, InputError, read_table
from tests.support.tables import planted, split

pytestmark = pytest.mark.filterwarnings("ignore::featsel_mlflow.errors.InputWarning")

# Each takes the planted table without its near-copy, and gives one whose right list is a and b.
KINDS = {
    "gaps": lambda t: t.assign(a=t.a.mask(t.n0 > 1.3), b=t.b.mask(t.n1 > 1.3)),
    "missingness is the signal": lambda t: t.assign(b=t.n0.where(t.b > 0), n0=0),
    "infinities": lambda t: t.assign(a=t.a.mask(t.a > 2, np.inf).mask(t.a < -2, -np.inf)),
    "offsets": lambda t: t.assign(a=1e9 + t.a / 100, y=1e9 + (t.a + t.b) / 100 + t.n0 / 1e3, n0=0),
    "a date": lambda t: t.assign(a=pd.Timestamp("2024-01-01") + pd.to_timedelta((90 * t.a).round(), "D")),
    "many levels": lambda t: t.assign(b=pd.qcut(t.b, 20, labels=False).map("level {}".format)),
    "sorted by target": lambda t: t.sort_values("y").assign(row=np.arange(len(t))),
    "an interaction": lambda t: t.assign(y=t.a * t.b > 0),
    "a gap between near-copies": lambda t: t.assign(b=t.a + 0.15 * t.b, y=t.b > 0),
    "three classes": lambda t: t.assign(y=pd.cut(t.a + t.b, [-9, -0.6, 0.6, 9], labels=list("xyz"))),
    "targets missing": lambda t: t.assign(y=t.y.mask(t.n0 > 1.5)),
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_awkwardness(kind):
    assert FeatureSearch(target="y").fit(KINDS[kind](planted(600).drop(columns="a2"))).features_ == ["a", "b"]


def test_every_shared_case_from_python_and_from_a_csv(shared, tmp_path):
    awkward = runpy.run_path(str(shared / "awkward_tables.py"))
    for seed, name in enumerate(awkward["CASES"]):
        case = awkward["build"](name, seed)
        case.X.assign(y=case.y).to_csv(tmp_path / "case.csv", index=False)
        for X, y in ((case.X, case.y), split(read_table(tmp_path / "case.csv"))):
            if case.error_names:
                with pytest.raises(ValueError, match=case.error_names):
                    FeatureSearch().fit(X, y)
                continue
            chosen = set(FeatureSearch().fit(X, y).features_)
            assert (
                all(len(chosen & options) == 1 for options in case.one_of_each) and not chosen & case.never
            ), name
            assert all(
                len(case.never_merged & set(cluster)) < 2
                for cluster in CorrelationClustering(0.8).fit(X).clusters_
            ), name


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (planted().assign(y=1), "'y' is constant"),
        (planted().assign(y=["odd", *["yes", "no"] * 199, "no"]), "'odd' has only one row"),
        (planted(8), "Too few rows: 8"),
        (planted()[["y"]].assign(same=1), "No usable column"),
    ],
    ids=["constant", "lonely class", "few rows", "no column"],
)
def test_a_hopeless_table_is_named(frame, cause):
    with pytest.raises(InputError, match=cause):
        FeatureSearch(target="y").fit(frame)


def test_rows_without_a_target_are_counted():
    frame = planted()
    assert (
        "Set aside 7 rows without a target"
        in FeatureSearch(target="y", trials=0).fit(frame.assign(y=frame.y[7:])).summary()
    )


def test_tecator_does_not_take_the_threshold_that_leaves_one_column(shared):
    search = FeatureSearch(target="fat", drop="water,protein").fit(
        pd.read_parquet(shared / "data/benchmark/tecator.parquet")
    )
    assert search.trials_.query("role == 'threshold'").n_features.min() == 1
    assert len(search.features_) > 1 and search.cv_score_ > 0.5
