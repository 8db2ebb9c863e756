"""The evidence for each column: what is confirmed, what it is worth, and why another was dropped."""

import re

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_score

from featsel_mlflow import FeatureSearch
from featsel_mlflow.screening.preparation import Given
from featsel_mlflow.settings import SearchSettings, checked
from featsel_mlflow.wrapper.evidence.luck import confirmed
from featsel_mlflow.wrapper.preparation import prepare_search
from tests.support.structures import normals, visits, walks
from tests.support.tables import planted


def among_the_luckiest(table, **settings):
    """What is confirmed of the 25 columns that correlate best with the target, and the first four."""
    search = prepare_search(
        Given(table), checked(SearchSettings(target="y", **{"group": "none", "time": "none"} | settings))
    )
    names, luck = search.problem.data.table.names, search.problem.data.table.values
    strength = np.nan_to_num([abs(np.corrcoef(each, search.problem.target.values)[0, 1]) for each in luck])
    kept = np.union1d(np.argsort(-strength)[:25], np.flatnonzero(np.isin(names, ["x0", "x1", "x2", "x3"])))
    return set(names[kept[confirmed(search.problem, search.folds.units, kept)]])


NOISE = {
    "wide": lambda rng: (normals(rng, 80, 1500).assign(y=rng.integers(0, 2, 80)), {}),
    "skewed": lambda rng: (np.exp(2 * normals(rng, 300, 200)).assign(y=rng.lognormal(0, 2, 300)), {}),
    "rare flags and a rare class": lambda rng: (
        (normals(rng, 1000, 200) > 2.3).assign(y=rng.random(1000) < 0.03),
        {},
    ),
    "patients": lambda rng: (visits(rng, traits=30, classify=False).drop(columns="dose"), {"group": "who"}),
    "walks": lambda rng: (walks(rng, 500, 30), {"time": "when"}),
}


@pytest.mark.parametrize("kind", NOISE)
def test_noise_is_seldom_confirmed_however_lucky(kind):
    tables = (NOISE[kind](np.random.default_rng(seed)) for seed in range(20))
    assert sum(bool(among_the_luckiest(table, **settings)) for table, settings in tables) <= 2


SIGNALS = {
    "lines": lambda X: X.x0 + X.x1 - X.x2 + X.x3,
    "shapes": lambda X: X.x0**2 + 2 * np.sin(2 * X.x1) + 3 * (X.x2 > 0.7) + X.x3,
    "a pair that is useless apart": lambda X: 2 * X.x0 * X.x1 + X.x2 + X.x3,
    "weak beside strong": lambda X: 10 * X.x0 + X.x1 + X.x2 + X.x3,
}


@pytest.mark.parametrize("kind", SIGNALS)
def test_signals_are_confirmed_among_far_more_columns_than_rows_and_their_echoes_are_not(kind):
    X = normals(rng := np.random.default_rng(0), 300, 2000)
    table = X.assign(y=SIGNALS[kind](X) + 0.5 * rng.normal(size=300), echo=X.x3 + rng.normal(size=300))
    assert among_the_luckiest(table) == {"x0", "x1", "x2", "x3"}


def test_a_signal_within_patients_or_over_time_is_confirmed():
    rng = np.random.default_rng(0)
    assert among_the_luckiest(visits(rng, classify=False), group="who") == {"dose"}
    assert among_the_luckiest(walks(rng).eval("y = y + x1"), time="when") == {"x1"}


def test_the_summary_counts_the_confirmed_and_marks_the_others():
    search = FeatureSearch(target="y", keep="n1", drop="a2").fit(planted().assign(same=1))
    assert search.decisions_.feature[search.decisions_.confirmed].tolist() == ["a", "b"]
    assert "Confirmed 2 of the 3" in search.summary() and "Not confirmed: 'n1'" in search.summary()


def test_the_score_lost_is_that_of_fitting_without_the_column():
    X = normals(rng := np.random.default_rng(0), 5000, 3).eval("x1 = 0.8 * x0 + 0.6 * x1")
    y, folds = X @ [1, 1, 0.7] + rng.normal(size=5000), KFold(5)
    found = FeatureSearch(model=LinearRegression(), folds=folds).fit(X, y).decisions_
    scores = [
        cross_val_score(LinearRegression(), X.drop(columns=name), y, cv=folds).mean() for name in [[], *X]
    ]
    expected = scores[0] - np.array(scores[1:])
    np.testing.assert_allclose(found.score_lost, expected, rtol=0.2)
    assert ((found.score_lost_low < expected) & (expected < found.score_lost_high)).all()


def test_every_kept_column_is_measured_however_long_the_list():
    X = normals(np.random.default_rng(0), 500, 70)
    kept = (
        FeatureSearch(model="linear", trials=0, thresholds=0.9).fit(X, X.sum(axis=1)).decisions_.query("kept")
    )
    assert len(kept) == 70 and kept[["permutation_importance", "score_lost_low", "confirmed"]].notna().all(
        axis=None
    )


def test_a_dropped_columns_reason_gives_its_rank_and_what_it_would_add():
    X = normals(rng := np.random.default_rng(0), 3000, 6)
    y = 2 * X.x0 + X.x1 + 0.3 * rng.normal(size=3000)
    decisions = FeatureSearch(max_features=1).fit(X, y).decisions_.set_index("feature")
    assert re.fullmatch(
        r"Ranked number 2 by .* the list keeps only the best 1\. "
        r"By itself, it would explain about \d\d\.\d% more.*",
        decisions.reason.x1,
    )
    assert decisions.would_add.x1 == pytest.approx(1 / 5.09, rel=0.1) and sorted(decisions["rank"]) == [
        1,
        2,
        3,
        4,
        5,
        6,
    ]
    assert decisions.reason[2:].str.endswith("it would add nothing measurable.").all()


def test_any_trials_names():
    search = FeatureSearch(target="y").fit(planted())
    assert [len(search.features_of(at)) for at in search.trials_.trial] == search.trials_.n_features.tolist()
    assert search.features_of(search.trials_.trial[search.trials_.chosen].item()) == search.features_
