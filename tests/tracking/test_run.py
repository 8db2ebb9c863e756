"""What one real `mlflow run` leaves in the store, and each way of getting its list back."""

import json
import sys

import mlflow
import numpy as np
import optuna
import pandas as pd
import pytest
from optuna.storages.journal import JournalFileBackend, JournalStorage

from featsel_mlflow import (
    FeatureSearch,
    InputError,
    InputWarning,
    load_features,
    log_search,
    read_table,
    use_features,
)
from tests.support.commands import checkouts_store
from tests.support.structures import visits
from tests.support.tables import is_the_signal, planted


@pytest.fixture
def in_store(finished, monkeypatch):
    monkeypatch.chdir(finished.folder)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", finished.uri)


def test_the_list_loads_and_equals_pythons(finished):
    features = finished.load(finished.run_id)
    assert is_the_signal(features)
    assert features == FeatureSearch(target="y").fit(pd.read_csv(finished.folder / "table.csv")).features_
    assert "Kept 2 of 7 columns" in finished.done and f"featsel features {finished.run_id}" in finished.done
    assert f"Read:  {finished.artifacts(finished.run_id) / 'report.html'}" in finished.done
    assert checkouts_store() == finished.checkouts_store


def test_loading_by_id_prints_nothing(finished):
    program = f"import featsel_mlflow; featsel_mlflow.load_features('{finished.run_id}')"
    assert finished.run(sys.executable, "-c", program) == ""


def test_the_parent_holds_what_the_interface_promises(finished):
    run = finished.client.get_run(finished.run_id)
    folder = finished.artifacts(finished.run_id)
    metrics = run.data.metrics
    assert (metrics["n_features"], metrics["n_features_in"]) == (2, 7)
    assert metrics["estimated_score_low"] < metrics["estimated_score"] <= metrics["cv_score"]
    assert (
        min(
            metrics[name]
            for name in ("baseline_score", "test_score", "test_baseline_score", "estimated_score_high")
        )
        > 0.9
    )
    assert len(finished.client.get_metric_history(finished.run_id, "score_by_threshold")) == 6
    assert run.data.params["resolved.task"] == "classification" and run.info.run_name == "y · 2 of 7 features"
    content = json.loads((folder / "features.json").read_text("utf-8"))
    assert (content["format"], content["target"]) == (1, "y")
    assert run.inputs.dataset_inputs[0].dataset.digest == content["fingerprint"]
    plots = ["dendrogram", "correlation_raw", "correlation_ordered", "thresholds", "importances", "frontier"]
    for name in [
        "decisions.csv",
        "trials.csv",
        "importances.csv",
        "report.html",
        *(f"plots/{plot}.png" for plot in plots),
    ]:
        assert (folder / name).stat().st_size > 100
    expected = planted().drop(columns="y").corr("spearman")
    pd.testing.assert_frame_equal(pd.read_parquet(folder / "matrices/correlation.parquet"), expected)
    assert pd.read_parquet(folder / "matrices/mutual_information.parquet").a.a2 > 2


def test_optuna_opens_the_logged_study(finished):
    folder = finished.artifacts(finished.run_id)
    study = optuna.load_study(
        study_name=None, storage=JournalStorage(JournalFileBackend(str(folder / "study.log")))
    )
    trials = pd.read_csv(folder / "trials.csv")
    assert [trial.state.name.lower() for trial in study.trials] == trials.state.tolist()
    assert study.best_value == pytest.approx(trials.merit.max())
    assert all(trial.duration.total_seconds() > 0 for trial in study.trials)
    assert [path.name for path in folder.glob("study*")] == ["study.log"]


def test_children_have_roles_metrics_and_lists(finished):
    children = finished.children(finished.run_id)
    roles = [child.data.tags["featsel.role"] for child in children]
    assert (roles.count("baseline"), roles.count("threshold")) == (1, 6) and "candidate" in roles
    assert "threshold 0.90 · 6 features" in [child.info.run_name for child in children]
    for child, role in zip(children, roles, strict=True):
        assert child.info.status == "FINISHED" and child.data.metrics["cv_score"] > 0.5
        assert len(finished.load(child.info.run_id)) == child.data.metrics["n_features"]
        assert role == "baseline" or float(child.data.params["threshold"]) == child.data.metrics["threshold"]


def test_every_way_to_name_the_list(finished):
    features = finished.load(finished.run_id)
    for reference in (
        f"runs:/{finished.run_id}",
        finished.run_id[:8],
        "models:/chosen@best",
        "models:/chosen/1",
        "models:/chosen/latest",
    ):
        assert finished.load(reference) == features
    assert finished.load(experiment="churn") == features
    assert len(finished.load(finished.run_id, threshold=0.9)) == 6
    assert finished.featsel("features", finished.run_id).splitlines() == features


def test_an_error_says_where_it_looked(finished, tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"0000.*mlflow\.db"):
        finished.load("0" * 32)
    with pytest.raises(InputError, match="Did you mean 'churn'"):
        finished.load(experiment="chrun")
    with pytest.raises(InputError, match=r"It has: 0\.99"):
        finished.load(finished.run_id, threshold=0.6)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=f"no MLflow store at .*{tmp_path.name}"):
        load_features(finished.run_id)
    assert not list(tmp_path.iterdir())


def test_the_transformer_loads_without_this_package(finished):
    script = f"""
import sys; sys.modules["featsel_mlflow"] = None
import mlflow, pandas as pd
table = pd.read_csv("table.csv")
expected = table[{finished.load(finished.run_id)}]
for uri in ("models:/chosen@best", "runs:/{finished.run_id}/model"):
    assert mlflow.sklearn.load_model(uri).transform(table).equals(expected)
    assert mlflow.pyfunc.load_model(uri).predict(table[::-2]).equals(expected[::-2])
assert mlflow.models.get_model_info("models:/chosen@best").signature.inputs.input_names() == list(expected)
assert mlflow.artifacts.load_dict("models:/chosen@best/features.json")["features"] == list(expected)
"""
    finished.run(sys.executable, "-c", script)


def test_a_registered_version_shows_as_registered_and_says_what_it_is(finished):
    version = finished.client.get_model_version("chosen", "1")
    assert version.description.startswith("A list of features, not a predictor: it keeps 2 columns")
    tags = finished.client.get_logged_model(version.source.removeprefix("models:/")).tags
    assert json.loads(tags["mlflow.modelVersions"]) == [{"name": "chosen", "version": 1}]


def test_errors_are_positive_under_their_own_name_and_a_partial_run_says_so(project):
    arguments = ["--target", "a", "--metric", "rmse", "--model", "linear", "--register", "x", "--timeout", 0]
    done = project.featsel("run", "table.csv", *arguments)
    run, name = project.client.get_run(done.run_id), "root_mean_squared_error"
    for each in [run, *project.children(done.run_id)]:
        assert each.data.metrics[name] == -each.data.metrics["cv_score"] > 0
    view = project.client.get_experiment("0").tags[f"mlflow.sharedViewState.{done.run_id}"]
    assert f"{name}_difference" in view and "cv_score" not in view and "partial" in view
    assert run.info.run_name.startswith("partial · a · ") and run.info.run_name.endswith(" · linear")
    assert run.data.tags["mlflow.note.content"].startswith("**Warning:** This list is partial")
    assert "A partial list is not registered" in done and not project.client.search_registered_models()


def test_apply_writes_the_reduced_table_and_names_a_missing_column(finished, tmp_path):
    finished.featsel("apply", finished.run_id, "test.csv", "-o", tmp_path / "out.parquet")
    pd.testing.assert_frame_equal(
        pd.read_parquet(tmp_path / "out.parquet"), planted(seed=1)[[*finished.load(finished.run_id), "y"]]
    )
    (tmp_path / "raw.csv").write_text("a,a2,b,other\n007,007,NA,x\n1.50,1.50,03/28/2020,x\n")
    finished.featsel("apply", finished.run_id, tmp_path / "raw.csv", "-o", tmp_path / "out.csv")
    assert set((tmp_path / "out.csv").read_text().replace(",", " ").split()[2:]) == {
        "007",
        "NA",
        "1.50",
        "03/28/2020",
    }
    planted().drop(columns="b").to_csv(tmp_path / "short.csv")
    assert "'b'" in finished.featsel(
        "apply", finished.run_id, tmp_path / "short.csv", "-o", tmp_path / "no.csv", status=2
    )
    assert not (tmp_path / "no.csv").exists()


@pytest.mark.usefixtures("in_store")
def test_logging_from_python_nests_and_diff_tells_a_swap_from_a_change(finished):
    kept, other = ("a", "a2") if "a" in finished.load(finished.run_id) else ("a2", "a")
    search = FeatureSearch(target="y", keep=[other, "n1"], drop="b", model="linear", max_features=2).fit(
        planted()
    )
    with mlflow.start_run() as outer:
        run_id = log_search(search, run_name="mine")
        assert mlflow.active_run().info.run_id == outer.info.run_id
    assert [child.info.run_name for child in finished.children(outer.info.run_id)] == ["mine"]
    lines = finished.featsel("diff", finished.run_id, run_id).splitlines()
    assert lines[2:] == [
        "Entered:",
        "  + n1",
        "Left:",
        "  - b",
        "Swapped within a cluster:",
        f"  ~ {kept} -> {other}",
    ]


@pytest.mark.usefixtures("in_store")
def test_a_training_run_records_its_selection(finished):
    with mlflow.start_run() as training:
        assert use_features("models:/chosen@best") == finished.load(finished.run_id)
    assert finished.client.get_run(training.info.run_id).data.tags["featsel.selection"] == finished.run_id


@pytest.mark.usefixtures("in_store")
def test_a_table_can_be_a_uri(finished):
    assert len(read_table(f"runs:/{finished.run_id}/decisions.csv")) == 7
    assert len(read_table((finished.folder / "table.csv").as_uri())) == 400


def test_the_filter_entry_point_with_a_relative_store(project):
    project.environment["MLFLOW_TRACKING_URI"] = "sqlite:///mlflow.db"
    done = project.mlflow_run(
        "-e", "filter", "--run-name", "my name", data="table.csv", target="y", criterion="jmi", max_features=2
    )
    assert is_the_signal(project.load(done.run_id)) and checkouts_store() == project.checkouts_store
    assert project.client.get_run(done.run_id).info.run_name == "my name"
    folder = project.artifacts(done.run_id)
    assert pd.read_csv(folder / "ranking.csv").columns.tolist() == [
        "feature",
        "relevance",
        "redundancy",
        "score",
    ]
    assert {"scores.png", "information.png", "information_against_correlation.png"} <= {
        path.name for path in (folder / "plots").iterdir()
    }


def test_the_latest_list_warns_if_it_may_hold_the_target(project):
    project.featsel("filter", "table.csv")
    with pytest.warns(InputWarning, match="given no target"):
        assert "y" in project.load("latest")


def test_a_model_in_the_callers_folder_is_found_and_warns_only_once(project):
    source = "from sklearn.linear_model import LogisticRegression\nmodel = LogisticRegression(max_iter=1)\n"
    (project.folder / "mine.py").write_text(source)
    done = project.mlflow_run(data="table.csv", target="y", model="mine:model", thresholds=0.9, trials=2)
    assert "b" in project.load(done.run_id) and done.count("ConvergenceWarning") == 1


def test_a_group_that_was_found_is_in_the_first_lines_the_parameters_and_the_report(project):
    visits(np.random.default_rng(0)).to_csv(project.folder / "table.csv", index=False)
    done = project.featsel("run", "table.csv", "--target", "y", "--trials", "0", "--thresholds", "0.9")
    run = project.client.get_run(done.run_id)
    assert "Using group=who. Rows with the same 'who'" in done.partition("started in")[0]
    assert run.data.params["group"] == "who" and run.data.params["folds_reason"] in done
    assert "Using group=who" in (project.artifacts(done.run_id) / "report.html").read_text("utf-8")


def test_weights_exposure_blocks_and_parameters_through_mlflow_run(project):
    frame = planted().assign(w=lambda t: np.exp(t.n3), years=np.linspace(0.5, 1, 400))
    frame.to_csv(project.folder / "table.csv", index=False)
    own = {"weight": "w", "exposure": "years", "blocks": "a*,n[01]", "model_params": '{"n_estimators": 9}'}
    own |= {"target": "y", "trials": 3, "thresholds": 0.9}
    done = project.mlflow_run(data="table.csv", **own)
    search, run = FeatureSearch(**own).fit(frame), project.client.get_run(done.run_id)
    assert project.load(done.run_id) == search.features_ and {"a", "a2"} <= set(search.features_)
    assert run.data.metrics["cv_score"] == pytest.approx(search.cv_score_) and "Could not draw" not in done


def test_another_size_afterwards(finished):
    trials = pd.read_csv(finished.artifacts(finished.run_id) / "trials.csv").query("state == 'complete'")
    assert finished.load(finished.run_id, size=1) in (["a"], ["a2"])
    assert is_the_signal(finished.featsel("features", finished.run_id, "--size", 2).split())
    assert len(finished.load(finished.run_id, size=99)) == trials.n_features[trials.cv_score.idxmax()]


def test_compare_and_refresh_from_runs_and_files(project):
    first = project.featsel("run", "table.csv", "--target", "y", "--drop", "a2").run_id
    later = planted(seed=1).assign(a=lambda t: t.a + 2, y=lambda t: t.a + t.n0 > 2)
    later.drop(columns="a2").to_csv(project.folder / "later.csv", index=False)
    (project.folder / "chosen.txt").write_text("a\nn1\n")
    done = project.mlflow_run(
        data="later.csv", target="y", previous="latest", compare=f"chosen.txt,{first[:8]}"
    )
    assert project.load(done.run_id) == ["a", "n0"] and "Entered: 'n0'. Left: 'b'." in done
    assert "Since the previous run, the distribution of 'a' has clearly moved" in done
    given = [each for each in project.children(done.run_id) if each.data.tags["featsel.role"] == "given"]
    assert sorted(project.load(each.info.run_id) for each in given) == [["a", "b"], ["a", "n1"]]
    assert all(each.data.metrics["difference_from_choice"] < -0.05 for each in given)
    assert "<td>chosen.txt</td>" in (project.artifacts(done.run_id) / "report.html").read_text("utf-8")
    scores = [project.client.get_run(each).data.metrics["cv_score"] for each in (first, done.run_id)]
    assert "roc_auc {:.3f} -> roc_auc {:.3f}".format(*scores) in project.featsel("diff", first, done.run_id)
