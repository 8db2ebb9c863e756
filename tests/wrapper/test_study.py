"""The Optuna study does the work: what it runs, what its sampler changes, and what users can open."""

import pickle
from dataclasses import replace

import numpy as np
import optuna
import pandas as pd
import pytest
from optuna.samplers import GridSampler, PartialFixedSampler, RandomSampler
from optuna.visualization import matplotlib as plots
from sklearn.linear_model import Ridge

from featsel_mlflow import FeatureSearch, InputError
from featsel_mlflow.report.summary import notes
from featsel_mlflow.wrapper.trial import Recipe, Step, Trial, frontier
from tests.support.tables import correlated, planted

pytestmark = pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")

TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 60))).add_prefix("x")
TABLE["y"] = TABLE.sum(axis=1)


def by_size(score, **settings):
    """A search in which a list's score is `score` of its length."""
    scripted = {"model": Ridge(), "metric": lambda model, X, y: score(X.shape[1]) if X.any() else 0.0}
    return FeatureSearch(target="y", thresholds=0.9, folds=3, **scripted, **settings).fit(TABLE)


@pytest.fixture(scope="module")
def search():
    table = correlated(300, 24)
    return FeatureSearch().fit(table, table.iloc[:, :6].sum(axis=1))


def test_each_row_of_the_trials_is_a_trial_of_the_study(search):
    for trial, row in zip(search.study_.trials, search.trials_.itertuples(), strict=True):
        assert (trial.number, trial.state.name.lower()) == (row.trial, row.state)
        assert (trial.params["threshold"] or 1, trial.user_attrs["n_features"]) == (
            row.threshold,
            row.n_features,
        )
        assert trial.duration.total_seconds() > 0
        assert len(trial.intermediate_values) == 5 + row.folds
        if row.state == "complete":
            assert (
                trial.value == row.merit == pytest.approx(np.mean(list(trial.intermediate_values.values())))
            )
    assert set(search.trials_.ranker.dropna()) == {"elimination", "jmi", "mid", "mutual_information"}
    assert sum("fixed_params" not in trial.system_attrs for trial in search.study_.trials) == 8


@pytest.mark.parametrize(
    "name", ["optimization_history", "intermediate_values", "slice", "timeline", "param_importances"]
)
def test_optunas_own_plots_take_the_study(search, name):
    axes = getattr(plots, f"plot_{name}")(pickle.loads(pickle.dumps(search)).study_)
    assert np.ravel(axes)[0].has_data()


@pytest.mark.parametrize("size", [1, 6, 8, 13, 19, 37, 48])
def test_every_whole_size_can_be_reached(size):
    assert len(by_size(lambda length: min(length, size) / size).features_) == size


def test_the_sampler_changes_the_outcome():
    def finds(size):
        sampler = PartialFixedSampler({"size": size}, RandomSampler(0))
        return len(by_size(lambda length: 0.9 if length == 27 else 0.5, sampler=sampler).features_)

    assert (finds(27), finds(28)) == (27, 1)


def test_a_grid_that_runs_out_ends_the_proposals():
    grid = GridSampler({"threshold": [None], "ranker": ["mid"], "size": [3, 6]})
    trials = FeatureSearch(target="y", model="linear", sampler=grid).fit(planted()).study_.trials
    assert sorted(trial.params["size"] for trial in trials if "grid_id" in trial.system_attrs) == [3, 6]


def test_a_sampler_that_cannot_propose_a_parameter_is_named():
    with pytest.raises(InputError, match=r"sampler does not suit.*ranker"):
        FeatureSearch(target="y", model="linear", sampler=GridSampler({"threshold": [None]})).fit(planted())


def test_anything_else_as_the_sampler_is_refused():
    with pytest.raises(InputError, match="must be an Optuna sampler"):
        FeatureSearch(target="y", sampler="tpe").fit(planted())


def test_the_advice_quotes_the_best_list_of_its_size(search):
    lists = [(24, 0.9), (12, 0.9), (4, 0.885), (4, 0.892), (4, 0.889), (2, 0.7)]
    trials = [
        Trial(
            number, Recipe(), False, "complete", np.arange(size), [Step(None, np.array([score]), [], False)]
        )
        for number, (size, score) in enumerate(lists)
    ]
    table = pd.DataFrame(lists, columns=["n_features", "cv_score"])
    table = table.assign(frontier=[trial in frontier(trials) for trial in trials], safe=table.cv_score > 0.88)
    [advice] = notes(
        replace(search.result_, trials=table, features=list("abcdefghijkl"), cluster_stability=1)
    )
    assert advice == "A list of 4 columns scored 0.892. If that is close enough, set max_features=4."


def test_optuna_prints_nothing(capfd):
    optuna.logging.enable_default_handler()
    FeatureSearch(target="y", model="linear").fit(planted())
    assert capfd.readouterr() == ("", "")
