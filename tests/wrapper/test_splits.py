"""The user's own splits, a gap in time, and the two parts of a long table."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import (
    LeaveOneGroupOut,
    LeaveOneOut,
    PredefinedSplit,
    TimeSeriesSplit,
    cross_val_predict,
    cross_val_score,
)

from featsel_mlflow import FeatureSearch, InputError
from featsel_mlflow.screening.preparation import Given
from featsel_mlflow.settings import SearchSettings, checked
from featsel_mlflow.wrapper import sampling
from featsel_mlflow.wrapper.preparation import prepare_search
from tests.support.tables import planted, split

QUICK = {"trials": 2, "thresholds": 0.9}
SUBJECTS = planted(120, noise=1).sort_values("y", ignore_index=True)  # most have one class
SUBJECT = np.arange(120) // 10
DAYS = planted(600, classify=False).assign(
    day=pd.Timestamp("2024") + pd.to_timedelta(np.arange(600) % 200, "D")
)


def prepared(table, **settings):
    return prepare_search(Given(table), checked(SearchSettings(target="y", **settings)))


@pytest.mark.parametrize("metric", ["accuracy", "f1", "neg_brier_score"])
def test_every_fold_counts_if_the_metric_can_score_it(metric):
    (X, y), model, folds = split(SUBJECTS), LogisticRegression(), LeaveOneGroupOut()
    search = FeatureSearch(model=model, metric=metric, folds=folds, **QUICK).fit(X, y, SUBJECT)
    expected = cross_val_score(model, X, y, groups=SUBJECT, cv=folds, scoring=metric).mean()
    assert search.baseline_score_ == pytest.approx(expected) and "pooled" not in search.summary()
    assert search.trials_.folds.max() == 12


@pytest.mark.parametrize(
    ("metric", "oracle"),
    [
        ("roc_auc", metrics.roc_auc_score),
        ("average_precision", metrics.average_precision_score),
        (metrics.get_scorer("roc_auc"), metrics.roc_auc_score),
    ],
)
def test_folds_of_one_class_are_pooled(metric, oracle):
    (X, y), model, folds = split(SUBJECTS), LogisticRegression(), LeaveOneGroupOut()
    search = FeatureSearch(model=model, metric=metric, folds=folds, **QUICK).fit(X, y, SUBJECT)
    predicted = cross_val_predict(model, X, y, groups=SUBJECT, cv=folds, method="predict_proba")[:, 1]
    assert search.baseline_score_ == pytest.approx(oracle(y, predicted))
    assert "all 12 folds were pooled" in search.summary() and np.ptp(search.estimated_interval_) > 0.005


def test_leaving_one_row_out_scores_and_explains():
    X, y = split(planted(40, classify=False, noise=1).drop(columns="a2"))
    search = FeatureSearch(model=LinearRegression(), folds=LeaveOneOut()).fit(X, y)
    predicted = cross_val_predict(LinearRegression(), X, y, cv=LeaveOneOut())
    assert search.baseline_score_ == pytest.approx(metrics.r2_score(y, predicted))
    assert search.features_ == ["a", "b"] and search.decisions_.permutation_importance[:2].min() > 0.3


def test_with_time_a_splitter_sees_the_rows_in_time_order():
    folds, (X, y) = TimeSeriesSplit(4, gap=9), split(DAYS.sort_values("day", kind="stable"))
    search = FeatureSearch(target="y", time="day", folds=folds, model=LinearRegression(), **QUICK).fit(DAYS)
    expected = cross_val_score(LinearRegression(), X.drop(columns="day"), y, cv=folds).mean()
    assert search.baseline_score_ == pytest.approx(expected)


@pytest.mark.parametrize("folds", [4, TimeSeriesSplit(4)], ids=["count", "splitter"])
@pytest.mark.parametrize("gap", ["14d", "2 weeks", "336h", timedelta(14), 14, "14"])
def test_a_gap_lies_between_training_and_test_rows(gap, folds):
    number = DAYS.day.dt.dayofyear
    search = prepared(
        DAYS.assign(day=number) if gap in (14, "14") else DAYS, time="day", gap=gap, folds=folds
    )
    days = number.to_numpy()[search.problem.data.origins]
    assert [days[test].min() - days[train].max() for train, test in search.folds.splits] == [15] * 4


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"gap": "3d"}, "gap needs a time column"),
        ({"gap": 3, "time": "day"}, "such as 30d"),
        ({"gap": "3d", "time": "a"}, "must be a number"),
        ({"gap": "3m", "time": "day"}, "s, min, h, d or w"),
        ({"gap": "5ms", "time": "day"}, "s, min, h, d or w"),
        ({"gap": "190d", "time": "day"}, "gap"),
    ],
)
def test_a_gap_that_does_not_fit_is_named(settings, cause):
    with pytest.raises(InputError, match=cause):
        prepared(DAYS, **settings)


def test_a_predefined_split_goes_by_position_whatever_the_time_and_the_gaps_in_the_target():
    search = prepared(DAYS.assign(y=DAYS.y[1:]), time="day", folds=PredefinedSplit(np.arange(600) // 200))
    assert [set(search.problem.data.origins[test] // 200) for _, test in search.folds.splits] == [
        {0},
        {1},
        {2},
    ]


@pytest.mark.parametrize("folds", [5, TimeSeriesSplit(5)], ids=["count", "splitter"])
def test_a_rate_that_rises_from_period_to_period_does_not_make_noise_beat_chance(folds):
    rates = np.repeat([0.03, 0, 0.1, 0.2, 0.35, 0.5], 200)
    table = planted(1200).assign(y=np.random.default_rng(1).random(1200) < rates, t=range(1200))
    assert (
        "Nothing beats chance"
        in FeatureSearch(target="y", time="t", folds=folds, **QUICK).fit(table).summary()
    )


class TestLongTables:
    @pytest.fixture(autouse=True)
    def _short_sample(self, monkeypatch):
        monkeypatch.setattr(sampling, "SEARCH_ROWS", 2000)

    @pytest.fixture
    def table(self):
        rng = np.random.default_rng(0)
        return planted(12_000).assign(site=rng.integers(0, 60, 12_000), week=rng.integers(0, 100, 12_000))

    def parts(self, table, **settings):
        search = prepared(table, **settings)
        return [part and table.iloc[part.data.origins] for part in (search.problem, search.rest)]

    def test_no_record_both_chooses_and_confirms(self, table):
        chooses, confirms = self.parts(
            pd.concat([table[:6000]] * 2).assign(y=lambda t: t.y + 2 * (t.a > 2.6))
        )
        assert not {*chooses.a} & {*confirms.a} and len(confirms) > 9000

    def test_nor_does_a_group_or_a_period(self, table):
        chooses, confirms = self.parts(table, group="site")
        assert not {*chooses.site} & {*confirms.site}
        chooses, confirms = self.parts(table, time="week", gap=3)
        assert confirms.week.min() - chooses.week.max() == 4

    def test_average_precision_sees_the_true_share_of_a_rare_class(self):
        table = planted(40_000).assign(y=np.arange(40_000) < 120)
        assert prepared(table, metric="average_precision").chance == pytest.approx(120 / 40_000, rel=0.02)

    def test_few_groups_are_not_shared_out(self, table):
        chooses, confirms = self.parts(table.assign(site=table.site % 6), group="site")
        assert chooses.site.nunique() == 6 and confirms is None

    @pytest.mark.parametrize(("positives", "rows"), [(80, 12_000), (400, 3000)])
    def test_a_rare_class_gets_more_rows_and_keeps_its_share(self, table, positives, rows):
        chooses, _ = self.parts(table.assign(y=table.index < positives))
        assert len(chooses) == rows and chooses.y.mean() == pytest.approx(positives / 12_000)
