"""Real signals, a real server going away, and stores that must be left alone."""

import re
import shutil
import signal
import sqlite3
from contextlib import closing

import pandas as pd
import psutil
import pytest

from featsel_mlflow import FeatureSearch, InputError
from tests.support import servers
from tests.support.commands import QUICK, ROOT, Project, finish, read_until
from tests.support.tables import correlated, is_the_signal, planted

SLOW = ["featsel", "run", "table.csv", "--target", "y", "--model", "tests.support.models:Slow"]


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, PYTHONPATH=str(ROOT))


def assert_partial(project, run_id):
    with pytest.raises(InputError, match="partial"):
        project.load(run_id)
    assert project.load(run_id, allow_partial=True)
    assert {child.info.status for child in project.children(run_id)} == {"FINISHED"}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["ctrl-c", "sigterm"])
def test_a_signal_keeps_the_finished_trials(project, number):
    process = project.start(*SLOW)
    run_id = read_until(process, "trial 7").run_id
    process.send_signal(number)
    assert "This list is partial" in finish(process, 128 + number)
    assert_partial(project, run_id)
    assert project.client.get_run(run_id).info.status == "KILLED"
    assert len(pd.read_csv(project.artifacts(run_id) / "trials.csv")) >= 8


def test_the_filters_stop_at_the_first_signal(project):
    correlated(2000, 300).to_csv(project.folder / "wide.csv", index=False)
    process = project.start("featsel", "filter", "wide.csv", "--threshold", "none", "--max-features", 250)
    run_id = read_until(process, "started in").run_id
    process.send_signal(signal.SIGINT)
    assert "Stopped before any list" in finish(process, 130)
    assert project.client.get_run(run_id).info.status == "KILLED"


def test_sigterm_to_mlflow_run_leaves_nothing_alive(project):
    parameters = ["-P", "data=table.csv", "-P", "target=y", "-P", "model=tests.support.models:Slow"]
    process = project.start("mlflow", "run", ROOT, "--env-manager", "local", *parameters, FIT_SECONDS="0.3")
    run_id = read_until(process, "trial 0").run_id
    family = psutil.Process(process.pid).children(recursive=True)
    process.terminate()
    finish(process, None)
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in psutil.wait_procs(family, timeout=10)[1])
    assert_partial(project, run_id)


def test_a_timeout_gives_a_partial_list_that_can_be_resumed_more_than_once(project):
    run_id = project.featsel("run", "table.csv", "--target", "y", *QUICK, "--timeout", "0").run_id
    assert_partial(project, run_id)
    process = project.start("featsel", "run", "--resume", run_id[:8])
    second = read_until(process, "trial 0").run_id
    process.kill()
    finish(process, None)
    project.featsel("run", "--resume", second)
    assert is_the_signal(project.load(run_id))


def test_resume_after_sigkill_repeats_no_trial_and_refuses_changes(project):
    process = project.start(*SLOW)
    run_id = read_until(process, "trial 9").run_id
    process.kill()
    finish(process, None)
    with pytest.raises(InputError, match="did not finish"):
        project.load(run_id)
    assert "folds was 5 and is now 3" in project.run(*SLOW, "--resume", run_id, "--folds", "3", status=2)
    planted(seed=1).to_csv(project.folder / "other.csv", index=False)
    assert "data has changed" in project.run(*SLOW[:2], "other.csv", *SLOW[3:], "--resume", run_id, status=2)

    (project.folder / "fits.log").unlink()
    resumed = project.run(*SLOW, "--resume", run_id, FIT_SECONDS="0")
    assert resumed.count("from the earlier run") >= 10
    unbroken = FeatureSearch(target="y", model="sklearn.linear_model:LogisticRegression").fit(planted())
    trials = pd.read_csv(project.artifacts(resumed.run_id) / "trials.csv")
    assert trials.cv_score.tolist() == pytest.approx(unbroken.trials_.cv_score.tolist())
    assert project.load(run_id) == project.load(resumed.run_id) == unbroken.features_
    assert project.client.get_run(run_id).info.status == "KILLED"


def test_if_every_trial_fails_the_run_says_why_and_has_no_list(project):
    done = project.run(*SLOW[:-1], "tests.support.models:Broken", status=2)
    assert "the solver is on strike" in done and "Traceback" not in done
    with pytest.raises(InputError, match="FAILED"):
        project.load(done.run_id)


def test_results_survive_a_server_that_goes_away(project):
    with servers.mlflow_server(project.folder) as server:
        project.uri = project.environment["MLFLOW_TRACKING_URI"] = server.uri
        process = project.start(*SLOW, FIT_SECONDS="0.02")
        run_id = read_until(process, "trial 0").run_id
    lost = finish(process, 1)
    assert "Kept 2 of 7" in lost and "Traceback" not in lost
    assert "unreachable" in (refused := project.run(*SLOW, status=2)) and "trial 0" not in refused
    with servers.mlflow_server(project.folder, server.port):
        project.run(*re.search(r"later with: (.*)", lost)[1].split())
        assert is_the_signal(project.load(run_id)) and len(project.children(run_id)) > 7


def test_credentials_reach_nothing_that_we_write(server, project):
    project.environment["MLFLOW_TRACKING_URI"] = server.uri.replace("//", "//analyst:hunter2@")
    project.uri = server.uri
    done = project.featsel("run", "table.csv", "--target", "y", *QUICK)
    runs = [project.client.get_run(done.run_id), *project.children(done.run_id)]
    assert "hunter2" not in f"{done}{runs}{project.client.get_experiment('0')}"
    (project.folder / "files").mkdir()
    project.client.download_artifacts(done.run_id, "", str(project.folder / "files"))
    assert not [path for path in (project.folder / "files").rglob("*.*") if b"hunter2" in path.read_bytes()]
    closed = f"http://analyst:hunter2@127.0.0.1:{servers.free_port()}"
    assert "hunter2" not in project.featsel("features", done.run_id, status=2, MLFLOW_TRACKING_URI=closed)


def test_a_store_of_another_version_is_left_untouched(project, finished):
    store = shutil.copy(finished.folder / "mlflow.db", project.folder)
    with closing(sqlite3.connect(store)) as database, database:  # what would make MLflow migrate it
        database.execute("UPDATE alembic_version SET version_num = '4465047574b1'")
        database.execute("DROP TABLE webhook_events")
    before = (project.folder / "mlflow.db").read_bytes()
    assert "another version of MLflow" in project.featsel("run", "table.csv", "--target", "y", status=2)
    with pytest.raises(InputError, match="another version"):
        project.load(finished.run_id)
    apart = {"MLFLOW_TRACKING_URI": finished.uri, "MLFLOW_REGISTRY_URI": project.uri}
    assert "another version" in project.featsel("features", "models:/chosen@best", status=2, **apart)
    assert (project.folder / "mlflow.db").read_bytes() == before


def test_two_runs_at_once_on_a_new_store_both_finish(project):
    command = [
        "featsel",
        "run",
        "table.csv",
        "--target",
        "y",
        *QUICK,
        "--experiment",
        "both",
        "--register",
        "both",
    ]
    for done in list(map(finish, [project.start(*command), project.start(*command)])):
        assert project.load(done.run_id)
    assert len(project.client.search_model_versions("name = 'both'")) == 2


def test_a_whole_list_in_a_run_that_was_then_marked_failed_can_still_be_had(project):
    run_id = project.featsel("filter", "table.csv", "--target", "y").run_id
    project.client.set_terminated(run_id, "FAILED")
    with pytest.raises(InputError, match="allow_partial"):
        project.load(run_id)
    assert len(project.load(run_id, allow_partial=True)) == 6
