"""What a released version stored opens in this one. The release itself, from git, makes the files."""

import io
import subprocess
import sys
import tarfile

import pytest

from tests.support.commands import QUICK, ROOT, UNLOGGED, Project
from tests.support.tables import is_the_signal

RELEASES = {"0.1.0": "3939934"}


@pytest.fixture(scope="module", params=RELEASES)
def release(request, tmp_path_factory):
    """A project, and a function that runs the release's command in it."""
    source, project = tmp_path_factory.mktemp("release"), Project(tmp_path_factory.mktemp("project"))
    archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASES[request.param]], capture_output=True)
    if archive.returncode:
        pytest.skip("the checkout lacks the release's commit")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(source, filter="data")

    def run(*options, entry=("-m", "featsel_mlflow"), status=0):
        command = [sys.executable, *entry, "run", "table.csv", "--target", "y", *QUICK, *options]
        return project.run(*command, status=status, PYTHONPATH=str(source)).run_id

    return project, run


def test_a_finished_run_loads(release):
    project, run = release
    run_id = run("--register", "old@best")
    assert not (project.artifacts(run_id) / "study.log").exists()  # so it really was the release
    assert is_the_signal(project.load(run_id)) and project.load("models:/old@best") == project.load(run_id)
    assert len(project.load(run_id, threshold=0.9)) == 6 and len(project.load(run_id, size=6)) <= 6
    assert "previous list stays" in project.featsel(
        "run", "table.csv", "--target", "y", *QUICK, "--previous", run_id
    )


def test_an_unfinished_run_is_resumed_afresh_and_says_so(release):
    project, run = release
    run_id = run("--timeout", "0")
    assert "so they start afresh" in project.featsel("run", "--resume", run_id)
    assert is_the_signal(project.load(run_id))


def test_results_that_were_never_logged_can_be(release):
    project, run = release
    run_id = run(entry=("-c", UNLOGGED), status=1)
    project.featsel("log", run_id)
    assert is_the_signal(project.load(run_id))
