"""Every way in, from a clean folder with a user's own file."""

import os
import re
import shutil
import sys
import sysconfig
import venv
from pathlib import Path

import psutil
import pytest

from featsel_mlflow import InputError
from tests.support import servers
from tests.support.commands import QUICK, ROOT, Project
from tests.support.tables import is_the_signal

slow = pytest.mark.skipif(
    not os.environ.get("FEATSEL_SLOW"), reason="builds an environment; set FEATSEL_SLOW=1"
)
PARAMETERS = {"data": "table.csv", "target": "y", "model": "linear", "thresholds": 0.9, "trials": 4}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a repository of its own, far from `../shared`."""
    maker = Project(tmp_path_factory.mktemp("served"))
    copy = maker.folder / "featsel.git"
    shutil.copytree(
        ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__", "results", "mlruns", "mlflow.db")
    )
    for command in (
        "init -q -b main",
        "add -A",
        "-c user.name=test -c user.email=test@example.com commit -qm copy",
    ):
        maker.run("git", "-C", copy, *command.split())
    return copy


def test_a_git_url_that_is_really_cloned_through_the_python_api(project, repository):
    port = servers.free_port()
    daemon = [
        "git",
        "daemon",
        "--listen=127.0.0.1",
        f"--port={port}",
        "--export-all",
        f"--base-path={repository.parent}",
    ]
    script = (
        f"import mlflow; mlflow.projects.run('git://127.0.0.1:{port}/featsel.git', version='main', "
        f"parameters={PARAMETERS}, env_manager='local')"
    )
    with servers.running(daemon, project.folder, port):
        done = project.run(sys.executable, "-c", script)
    assert "Fetching project" in done and is_the_signal(project.load(done.run_id))


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_runs_outside_the_checkout(project, repository, source):
    requirement = f"git+{repository.as_uri()}"
    if source == "wheel":
        project.run(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", repository)
        [requirement] = project.folder.glob("*.whl")
    site = project.folder / "site"
    project.run(sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", site, requirement)
    project.environment["PYTHONPATH"] = str(site)
    assert str(site) in project.run(
        sys.executable, "-c", "import featsel_mlflow; print(featsel_mlflow.__file__)"
    )
    done = project.run(site / "bin" / "featsel", "run", "table.csv", "--target", "y", *QUICK)
    assert is_the_signal(project.load(done.run_id)) and (site / "featsel_mlflow" / "py.typed").exists()
    assert (project.artifacts(done.run_id) / "report.html").exists()


def test_a_caller_with_an_older_mlflow_gets_its_list_and_keeps_its_store(project):
    """The entry point has our MLflow. The caller has an older one, and borrows our other packages."""
    venv.create(project.folder / "caller", symlinks=os.name != "nt")
    paths = sysconfig.get_paths("venv", vars={"base": project.folder / "caller"})
    python = Path(paths["scripts"]) / "python"
    install = ["uv", "pip", "install", "-q", "--python", python]
    project.run(*install, "--no-deps", "mlflow==3.10.0")
    project.run(*install, "importlib-metadata")  # which our MLflow needs only on some Pythons
    (Path(paths["purelib"]) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    parameters = [f"-P{name}={value}" for name, value in PARAMETERS.items()]
    project.environment = {"MLFLOW_TRACKING_URI": project.uri, "MLFLOW_REGISTRY_URI": project.uri}
    project.environment |= {
        "http_proxy": f"http://127.0.0.1:{servers.free_port()}",
        "no_proxy": "",
        "NO_PROXY": "",
    }
    done = project.run(
        python, "-m", "mlflow", "run", ROOT, "--env-manager", "local", *parameters, "-Pregister=x"
    )
    load = re.search(r"Load: +(.*)", done)[1]
    loaded = project.run(python, "-c", f"import mlflow; print(*{load})").splitlines()[-1]
    assert is_the_signal(loaded.split())
    with pytest.raises(InputError, match="another version"):  # so the store is still the caller's
        project.load(done.run_id)
    assert not [
        each for each in psutil.process_iter(["cmdline"]) if str(python) in (each.info["cmdline"] or [])
    ]


@slow
@pytest.mark.parametrize("manager", ["uv", "conda"])
def test_mlflow_builds_the_environment(project, repository, manager):
    if manager == "conda" and not shutil.which("conda"):
        pytest.skip("conda is not on PATH")
    done = project.mlflow_run(uri=repository, manager=manager, **PARAMETERS)
    assert is_the_signal(project.load(done.run_id)) and "pip version" not in done


@slow
def test_the_readmes_first_command(project, repository):
    project.run("git", "clone", "-q", repository, "clone")
    command = re.search(r"```bash\n(.*)", (ROOT / "README.md").read_text("utf-8"))[1]
    assert "of 30 columns" in Project(project.folder / "clone").run("bash", "-c", command)


@slow
def test_the_oldest_declared_dependencies(project, repository):
    project.run("uv", "venv", "-q", "--python", sys.executable, "old")
    project.run(
        "uv",
        "pip",
        "install",
        "-q",
        "--python",
        "old",
        "--resolution",
        "lowest-direct",
        "-r",
        repository / "pyproject.toml",
    )
    python = Path("old/bin/python")
    done = project.run(
        python, "-m", "featsel_mlflow", "run", "table.csv", "--target", "y", PYTHONPATH=str(repository)
    )
    assert "Kept 2 of 7" in done and "Could not draw" not in done


@pytest.mark.skipif(
    "FEATSEL_POSTGRES" not in os.environ, reason="set FEATSEL_POSTGRES to an empty database's URI"
)
def test_a_server_on_postgresql(tmp_path):
    with servers.mlflow_server(tmp_path, backend=os.environ["FEATSEL_POSTGRES"]) as server:
        project = Project(tmp_path, MLFLOW_TRACKING_URI=server.uri)
        project.mlflow_run(register="columns@best", **PARAMETERS)
        assert is_the_signal(project.load("models:/columns@best")) and len(project.load(threshold=0.9)) == 6
