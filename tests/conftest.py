import os
import shutil

import pytest
from hypothesis import settings

from tests.support import servers
from tests.support.commands import ROOT, Project
from tests.support.tables import planted

# Nothing may call out from a test.
os.environ |= {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_ENABLE_AI_GATEWAY": "false",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
}
for name in ("PYTHONDONTWRITEBYTECODE", "MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME"):
    os.environ.pop(name, None)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _private_state(tmp_path_factory):
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("../shared is absent")
    return folder


@pytest.fixture
def project(tmp_path):
    """An empty folder to run commands in, with `table.csv`."""
    return Project(tmp_path)


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """One real `mlflow run`, from another folder with relative paths, that many tests read."""
    project = Project(tmp_path_factory.mktemp("finished"))
    planted(seed=1).to_csv(project.folder / "test.csv", index=False)
    parameters = {"data": "table.csv", "target": "y", "test_data": "test.csv", "register": "chosen@best"}
    project.done = project.mlflow_run("--experiment-name", "churn", **parameters)
    project.run_id = project.done.run_id
    return project


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with servers.mlflow_server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture(scope="session")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=path, args=quiet)
