"""The user's own lists: compared with the choice, or in use and to be refreshed."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score

from featsel_mlflow import FeatureSearch, InputError
from featsel_mlflow.wrapper import sampling
from tests.support.structures import normals
from tests.support.tables import planted, split

pytestmark = pytest.mark.filterwarnings("ignore::featsel_mlflow.errors.InputWarning")
IN_USE = ["x0", "x1", "x2", "twin"]


def month(seed, rows=1000, weights=(1, 1, 1, 1, 0)):
    X = normals(rng := np.random.default_rng(seed), rows, 12)
    y = X.iloc[:, :5] @ weights + 0.5 * rng.normal(size=rows)
    return X.assign(twin=X.x3 + 0.1 * rng.normal(size=rows), y=y)


def test_given_lists_are_scored_on_the_same_folds_and_change_nothing(tmp_path):
    (X, y), options = split(planted()), {"model": LogisticRegression(), "folds": KFold(4)}
    (tmp_path / "mine.txt").write_text("\ufeffb \r\n\r\nn0\r\n", "utf-8")
    plain = FeatureSearch(**options).fit(X, y)
    search = FeatureSearch(compare={"z": ["a", "n1"], "file": tmp_path / "mine.txt"}, **options).fit(X, y)
    given = search.trials_.query("role == 'given'")
    expected = [
        cross_val_score(options["model"], X[names], y, cv=KFold(4), scoring="roc_auc").mean()
        for names in (["a", "n1"], ["b", "n0"])
    ]
    assert given.label.tolist() == ["z", "file"] and given.cv_score.tolist() == pytest.approx(expected)
    assert given.against_choice.tolist() == pytest.approx(np.subtract(expected, search.cv_score_))
    assert given.against_choice_error.between(0.005, 0.05).all() and "'z', with 2 columns" in search.summary()
    pd.testing.assert_frame_equal(search.trials_[list(plain.trials_)][:-2], plain.trials_)
    assert (
        len(search.study_.trials) == len(search.trials_) and search.estimated_score_ == plain.estimated_score_
    )


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"compare": {"old": ["a", "n00"]}}, "'n00', which the table lacks. Did you mean 'n0'"),
        ({"compare": {"old": []}}, "is empty"),
        ({"compare": "nowhere.txt"}, "neither a file nor a run"),
        ({"previous": ["p", "q"]}, "none of the previous list's columns"),
    ],
)
def test_a_list_that_does_not_fit_is_named(settings, cause):
    with pytest.raises(InputError, match=cause):
        FeatureSearch(target="y", **settings).fit(planted())


@pytest.mark.parametrize("seed", range(3))
def test_the_list_in_use_stays_although_a_new_search_would_take_its_twin(seed):
    search = FeatureSearch(target="y", previous=IN_USE).fit(month(seed))
    assert search.features_ == IN_USE and "The previous list stays" in search.summary()
    assert search.estimated_score_ <= FeatureSearch(target="y").fit(month(seed)).estimated_score_


CHANGES = {
    "a new one matters": (month(0, weights=(1, 1, 1, 1, 0.8)), ["x4"], []),
    "one goes dead": (month(0, weights=(1, 0, 1, 1, 0)), [], ["x1"]),
    "one becomes constant": (month(0).assign(twin=0), ["x3"], ["twin"]),
    "one disappears": (month(0).drop(columns="twin"), ["x3"], ["twin"]),
    "one takes another's place": (month(0, weights=(1, 0, 1, 1, 1)), ["x4"], ["x1"]),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_picked_up_and_nothing_else_changes(change):
    table, entered, left = CHANGES[change]
    search = FeatureSearch(target="y", previous=IN_USE).fit(table)
    assert set(search.features_) == {*IN_USE, *entered} - {*left}
    assert search.result_.refresh[:2] == (entered, left) and "This changes the score by" in search.summary()


def test_a_refresh_honours_keep_max_features_and_a_long_table(monkeypatch):
    assert FeatureSearch(target="y", previous=IN_USE, keep="x9").fit(month(0)).features_ == [
        *IN_USE[:3],
        "x9",
        "twin",
    ]
    assert len(FeatureSearch(target="y", previous=IN_USE, max_features=2).fit(month(0)).features_) == 2
    monkeypatch.setattr(sampling, "SEARCH_ROWS", 2000)
    search = FeatureSearch(target="y", previous=IN_USE, model="linear").fit(month(0, 6000))
    assert (
        search.features_ == IN_USE
        and search.trials_.set_index("chosen").confirmed_score[True] == search.cv_score_
    )


def test_drift_is_named_over_time_and_in_test_data_and_only_where_it_is():
    table = month(0).assign(day=range(1000))
    assert "moved" not in FeatureSearch(target="y", time="day", test_data=month(1)).fit(table).summary()
    later = table.assign(x0=table.x0 + (table.day > 700), x9=table.x9 + table.day / 200)
    summary = (
        FeatureSearch(target="y", time="day", test_data=month(1).eval("x1 = 3 * x1"))
        .fit(later.eval("y = y + (day > 700)"))
        .summary()
    )
    assert (
        "latest fifth, the distribution of 'x0' has" in summary
        and "In test_data, the distribution of 'x1' has" in summary
    )


@pytest.mark.parametrize("usual", [0, 1])
def test_drift_is_seen_in_a_flag_that_nearly_always_had_one_value(usual):
    table = month(0).assign(active=np.where(np.arange(len(month(0))) % 20, usual, 1 - usual))
    search = FeatureSearch(target="y", keep="active", trials=0, test_data=table.assign(active=1 - usual))
    assert "the distribution of 'active' has clearly moved" in search.fit(table).summary()


def test_a_search_that_stops_early_says_which_lists_it_did_not_score():
    search = FeatureSearch(target="y", previous=["x0"], timeout=0).fit(month(0))
    assert "The search stopped before it could score the lists in previous." in search.summary()
