"""The choice, the estimate and the pruner, on scripted scores."""

import numpy as np
import optuna
import pytest
from scipy import stats

from featsel_mlflow.wrapper.bootstrap import DRAWN, DRAWS, LEFT_OUT, MEASURED
from featsel_mlflow.wrapper.pruner import PairedPruner
from featsel_mlflow.wrapper.selection import (
    Candidates,
    Estimate,
    SelectionRule,
    estimate,
    for_one_period,
    price,
)

SIGNS = np.resize([1, -1], DRAWS)


def scripted(*lists):
    """Each list is (size, score), and a challenger also has the standard error of its lead."""
    scores = np.array([np.full(1 + 2 * DRAWS, score) for _, score, *_ in lists])
    for row, (_, _, *error) in zip(scores, lists, strict=True):
        row[DRAWN] += sum(error) * SIGNS
    sizes = np.array([each[0] for each in lists])
    prices = np.array([[price(size, 0, 1)] for size in sizes])
    return Candidates(sizes, np.array([len(each) == 3 for each in lists]), scores, scores - prices)


def winner(*lists, **rule):
    candidates = scripted(*lists)
    if "tolerance" in rule:
        candidates = candidates._replace(merits=candidates.scores)
    return lists[SelectionRule(**rule).winners(candidates)[MEASURED]][0]


def test_each_doubling_has_its_price_and_a_doubtful_column_a_higher_one():
    assert price(1, 0, 10) == 0 and price(8, 0, 10) == pytest.approx(0.003)
    assert price(8, 4, 4) == pytest.approx(0.003 + 0.015)
    assert price(4, 3, 0) == pytest.approx(0.002 + 0.03)


@pytest.mark.parametrize(("longer", "size"), [(0.9019, 4), (0.9021, 16)])
def test_a_longer_list_must_earn_its_price(longer, size):
    assert winner((64, 0.9), (16, longer), (4, 0.9), (2, 0.89)) == size


@pytest.mark.parametrize(("score", "size"), [(0.9079, 8), (0.9101, 4)])
def test_a_challenger_must_lead_by_two_standard_errors(score, size):
    assert winner((64, 0.89), (8, 0.9), (4, score, 0.005)) == size


@pytest.mark.parametrize(
    ("score", "error", "size"), [(0.894, 0.02, 64), (0.896, 0.02, 2), (0.892, 0.001, 64), (0.894, 0.001, 2)]
)
def test_no_merit_excuses_a_score_far_or_clearly_below_all_columns(score, error, size):
    candidates = scripted((64, 0.9), (2, score, error))
    candidates.merits[1] += 1
    assert candidates.sizes[SelectionRule().winners(candidates)[MEASURED]] == size


def test_max_features_takes_the_best_within_it_even_if_that_loses():
    assert winner((64, 0.9), (8, 0.9), (4, 0.8), (2, 0.7), max_features=5) == 4


@pytest.mark.parametrize(("tolerance", "size"), [(0, 16), (0.009, 16), (0.01, 8), (0.05, 4), (0.2, 2)])
def test_a_tolerance_is_measured_from_the_best_score(tolerance, size):
    assert winner((64, 0.9), (16, 0.91), (8, 0.9), (4, 0.86), (2, 0.8), tolerance=tolerance) == size


def test_the_estimate_takes_off_what_choosing_gains_by_luck():
    """Two equal lists take turns to lead by 0.1 on the drawn rows, and then trail on the others."""
    candidates = scripted((8, 0.6), (8, 0.6))
    for scores in (candidates.scores, candidates.merits):
        scores[:, DRAWN] += 0.05 * np.array([SIGNS, -SIGNS])
        scores[:, LEFT_OUT] -= 0.05 * np.array([SIGNS, -SIGNS])
    assert estimate(SelectionRule(), candidates, 0, skewed=False) == pytest.approx((0.55, 0.5, 0.65))


def test_a_list_that_always_wins_needs_no_correction():
    assert estimate(SelectionRule(), scripted((8, 0.6), (2, 0.9)), 1, skewed=False) == pytest.approx(
        (0.9,) * 3
    )


def pruned(steps, *others, tolerance=0.0, **attributes):
    study = optuna.create_study(direction="maximize", pruner=PairedPruner(tolerance))
    for values, marks in [*others, (steps, attributes)]:
        trial = study.ask()
        for name, value in marks.items():
            trial.set_user_attr(name, value)
        for step, value in enumerate(values):
            trial.report(value, step)
    return trial.should_prune()


BEST = [0.9, 0.6, 0.8], {"contender": True}


@pytest.mark.parametrize(
    ("steps", "options", "expected"),
    [
        ([0.1], {}, False),  # still warming up
        ([0.89, 0.59], {}, True),  # a small gap, but the same on an easy fold and a hard one
        ([0.8, 0.61], {}, False),  # a gap of 0.045 ± 0.055
        ([0.8, 0.59], {}, True),  # 0.055 ± 0.045
        ([0.8, 0.61], {"challenger": True}, True),
        ([0.89, 0.62], {"challenger": True}, True),  # a lead of 0.005 ± 0.015
        ([0.91, 0.62], {"challenger": True}, False),  # 0.015 ± 0.005
        ([0.89, 0.59], {"tolerance": 0.011}, False),
        ([0.89, 0.59], {"tolerance": 0.009}, True),
    ],
)
def test_the_pruner_pairs_the_folds(steps, options, expected):
    assert pruned(steps, ([0.5, 0.5, 0.99], {"contender": True}), BEST, **options) is expected


def test_only_a_contender_with_the_same_steps_can_prune():
    assert not pruned([0.5, 0.5], ([0.9, 0.9], {"contender": False}), ([0.9], {"contender": True}))


def test_the_interval_for_a_later_period_is_a_prediction_interval():
    periods, narrow = np.array([0.5, 0.7, 0.6, 0.8, 0.4]), Estimate(0.6, 0.55, 0.65)
    for perfect, values, back in [
        (None, periods, lambda x: x),
        (1, -np.log(1 - periods), lambda x: 1 - np.exp(-x)),
    ]:
        ends = stats.t.interval(0.95, 4, values.mean(), values.std(ddof=1) * np.sqrt(1.2))
        assert for_one_period(narrow, periods, perfect) == pytest.approx((0.6, *back(np.array(ends))))
    assert for_one_period(narrow, np.full(5, 0.6), 1) == narrow
