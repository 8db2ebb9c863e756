import os
import re
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

from tests.support.tables import planted

ROOT = Path(__file__).resolve().parents[2]
QUICK = ["--model", "linear", "--thresholds", "0.9", "--trials", "4"]
# The command, with a store that goes away just as the results are to be logged.
UNLOGGED = """
from featsel_mlflow import cli
from featsel_mlflow.workflow import publishing
publishing.log_record = None
cli.launch()
"""


def checkouts_store():
    """The README's first command leaves a store in the checkout. No test may make or touch one."""
    return {path.name: path.stat().st_mtime_ns for path in ROOT.glob("mlflow.db*")}


class Project:
    """A user's folder, and the real commands run from it."""

    def __init__(self, folder, **environment):
        self.folder, self.environment = folder, environment
        self.uri = environment.get("MLFLOW_TRACKING_URI", f"sqlite:///{folder / 'mlflow.db'}")
        self.checkouts_store = checkouts_store()
        planted().to_csv(folder / "table.csv", index=False)

    def start(self, *command, **environment):
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        environment = (
            os.environ
            | {"PATH": path, "FIT_LOG": str(self.folder / "fits.log")}
            | self.environment
            | environment
        )
        return subprocess.Popen(
            list(map(str, command)),
            cwd=self.folder,
            env=environment,
            encoding="utf-8",
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )

    def run(self, *command, status=0, **environment):
        return finish(self.start(*command, **environment), status)

    def featsel(self, *arguments, **options):
        return self.run("featsel", *arguments, **options)

    def mlflow_run(self, *arguments, uri=ROOT, manager="local", status=0, **parameters):
        pairs = [word for name, value in parameters.items() for word in ("-P", f"{name}={value}")]
        return self.run("mlflow", "run", uri, "--env-manager", manager, *arguments, *pairs, status=status)

    @property
    def client(self):
        from mlflow import MlflowClient

        return MlflowClient(self.uri, self.uri)

    def artifacts(self, run_id):
        return Path(url2pathname(urlparse(self.client.get_run(run_id).info.artifact_uri).path))

    def children(self, run_id):
        experiment = self.client.get_run(run_id).info.experiment_id
        return self.client.search_runs([experiment], f"tags.mlflow.parentRunId = '{run_id}'")

    def load(self, *arguments, **options):
        from featsel_mlflow import load_features

        return load_features(*arguments, tracking_uri=self.uri, **options)


class Output(str):
    @property
    def run_id(self):
        return re.search(r"Run:? +([0-9a-f]{32})", self)[1]


def finish(process, status=0):
    try:
        output = Output(process.communicate(timeout=600)[0])
    finally:
        process.kill()
    assert status is None or process.returncode == status, output
    return output


def read_until(process, text):
    seen = ""
    while text not in seen:
        line = process.stdout.readline()
        assert line, seen
        seen += line
    return Output(seen)
