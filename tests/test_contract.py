"""What every ranking method promises, whichever way it is reached."""

import numpy as np
import pandas as pd
import pytest

from featsel_mlflow import MRMR, FeatureSearch, InputError, UnivariateFilter, rank_features
from featsel_mlflow.filters import job
from featsel_mlflow.filters.methods import METHODS, OF_SPREAD, SCORES, WITHOUT_TARGET
from featsel_mlflow.settings import FilterSettings
from featsel_mlflow.wrapper.rankers import RANKERS, WITH_A_MODEL
from tests.support.tables import planted, split

SUPERVISED = [name for name in RANKERS if name not in WITHOUT_TARGET]
tasks = pytest.mark.parametrize("classify", [True, False], ids=["classification", "regression"])


def choose(method, X, y, k=2, **options):
    if method in WITH_A_MODEL:
        return set(rank_features(X, y, method, k, folds=3, model="linear", **options))
    selector = UnivariateFilter(method, k, **options) if method in SCORES else MRMR(k, method, **options)
    return set(selector.fit(X, y).get_feature_names_out())


@tasks
@pytest.mark.parametrize("method", SUPERVISED)
def test_finds_planted_signals_among_gaps_and_categories(method, classify):
    X, y = split(planted(classify=classify).drop(columns="a2"))
    X = X.assign(b=pd.cut(X.b, [-9, -0.6, 0, 0.6, 9], labels=list("qspr")), n0=(X.n0 > 0).map(str))
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.05)
    assert choose(method, X, y) == {"a", "b"}


@tasks
@pytest.mark.parametrize("method", RANKERS)
def test_ignores_the_order_of_rows_and_columns(method, classify):
    frame = planted(200, classify=classify).round(1).assign(twin=lambda table: table.b)
    shuffled = frame.sample(frac=1, random_state=1).iloc[:, ::-1]
    assert choose(method, *split(frame), k=5) == choose(method, *split(shuffled), k=5)


@pytest.mark.parametrize("method", METHODS)
def test_a_tie_goes_to_the_first_name(method):
    X, y = split(planted())
    if method.startswith("rf"):
        pytest.skip("a forest shares credit at random, so twins do not tie")
    assert choose(method, pd.DataFrame({"z": X.a, "m": X.a, "q": X.a}), y, k=1) == {"m"}


@tasks
@pytest.mark.parametrize("method", sorted(set(RANKERS) - set(OF_SPREAD)))
def test_survives_a_change_of_offset_or_unit(method, classify):
    X, y = split(planted(classify=classify).drop(columns="a2"))
    assert choose(method, X.assign(a=1e9 + X.a / 100, b=X.b * 1e-9, n1=X.n1 * 1e9), y) == choose(method, X, y)


@pytest.mark.parametrize("method", RANKERS)
def test_a_forced_column_is_kept_and_its_near_copy_is_not(method):
    chosen = choose(method, *split(planted()), k=3, keep=["a2", "n3"])
    assert len(chosen) == 3 and {"a2", "n3"} <= chosen and "a" not in chosen


@pytest.mark.parametrize("method", METHODS)
def test_the_filter_job_gives_the_selectors_list(method):
    frame = planted()
    settings = FilterSettings(target="y", threshold=None, criterion=method, max_features=3)
    result = job.run_filters(job.prepare_filter(frame, settings))
    assert set(result.features) == choose(method, *split(frame), k=3)
    assert result.decisions.feature.tolist() == list(frame.columns[:-1])


def test_the_study_compares_every_ranker_in_one_run():
    search = FeatureSearch(
        rankers=list(RANKERS), model="linear", thresholds=0.9, folds=2, trials=len(RANKERS) + 10
    )
    trials = search.fit(*split(planted(200))).trials_
    assert set(trials.ranker.dropna()) == set(RANKERS)
    assert (trials.state != "failed").all()


@pytest.mark.parametrize("method", OF_SPREAD)
def test_a_refusal_names_the_column_and_a_method_that_can(method):
    X, y = split(planted())
    with pytest.raises(InputError, match=r"'colour'.*mutual_information"):
        FeatureSearch(rankers=method).fit(X.assign(colour=(X.n0 > 0).map(str)), y)
