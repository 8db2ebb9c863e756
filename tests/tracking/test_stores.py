"""Stores and systems that cannot be reached from here, each played by a real server or a stand-in."""

import json
import os
import re
import sys
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import boto3
import mlflow
import psutil
import pytest

from featsel_mlflow import InputError
from featsel_mlflow.tracking import links, relay, upload
from featsel_mlflow.tracking.store import Store, open_store
from tests.support import servers
from tests.support.commands import QUICK, ROOT, Project
from tests.support.tables import is_the_signal, planted

RUN = ["run", "table.csv", "--target", "y", *QUICK]
# cmd.exe is given its arguments as one line, strips the outer quotes, and lets the program split the rest.
CMD = """
import subprocess, sys, mslex
line = subprocess.list2cmdline(sys.argv[2:])[1:-1]
sys.exit(subprocess.call(mslex.split(line, like_cmd=True, check=False)))
"""
AS_ON_WINDOWS = """
import json, sys, mlflow
from mlflow.projects.backend import local
from mlflow.utils import string_utils
local.is_windows = string_utils.is_windows = lambda: True
mlflow.projects.run(sys.argv[1], parameters=json.loads(sys.argv[2]), env_manager="local")
"""


@contextmanager
def in_front_of(server, status_for):
    """A proxy that answers with `status_for(path)`, or where that is None passes the request on."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, content = status_for(self.path), b"{}"
            if status is None:
                behind = HTTPConnection("127.0.0.1", server.port)
                behind.request(self.command, self.path, body, dict(self.headers))
                reply = behind.getresponse()
                status, content = reply.status, reply.read()
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{proxy.server_port}"
        proxy.shutdown()


def test_a_server_that_wakes_slowly_and_then_limits_the_rate(server, project):
    limited, woken = [], []

    def status_for(path):
        if not woken:
            woken.append(time.sleep(6))
        if "log-inputs" in path and (not limited or time.monotonic() < limited[0] + 10):
            limited.append(time.monotonic())
            return 429
        return None

    with in_front_of(server, status_for) as address:
        done = project.featsel("filter", "table.csv", "--target", "y", MLFLOW_TRACKING_URI=address)
    project.uri = server.uri
    assert len(limited) >= 3 and len(project.load(done.run_id)) == 6


def test_a_user_who_may_only_edit_keeps_the_run_and_can_log_it_again(tmp_path, monkeypatch):
    password = "a password for this test"
    monkeypatch.setenv("MLFLOW_AUTH_ADMIN_PASSWORD", password)
    monkeypatch.setenv("MLFLOW_FLASK_SERVER_SECRET_KEY", "a key for this test")
    with servers.mlflow_server(tmp_path, options=["--app-name", "basic-auth"]) as server:
        from mlflow.server.auth.client import AuthServiceClient

        monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "admin")
        monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", password)
        project = Project(tmp_path, MLFLOW_TRACKING_URI=server.uri, MLFLOW_TRACKING_USERNAME="analyst")
        experiment, users = project.client.create_experiment("team"), AuthServiceClient(server.uri)
        project.client.create_registered_model("theirs")
        users.create_user("analyst", password)
        users.grant_user_permission("analyst", "experiment", experiment, "EDIT")
        broken = ["log-inputs"]  # so the first try ends with its children logged
        with in_front_of(server, lambda path: 400 if path.endswith(tuple(broken)) else None) as address:
            project.environment["MLFLOW_TRACKING_URI"] = address
            run_id = project.featsel(*RUN, "--experiment", "team", "--register", "theirs", status=1).run_id
            children = {child.info.run_id for child in project.children(run_id)}
            broken.clear()
            done = project.featsel("log", run_id)
        assert "was not registered as 'theirs'" in done and is_the_signal(project.load(run_id))
        assert {child.info.run_id for child in project.children(run_id)} == children != set()
        description = project.client.get_run(run_id).data.tags["mlflow.note.content"]
        assert description.startswith("**Warning:** The list is logged, but was not registered")


def test_a_bucket_is_checked_before_the_search_and_then_takes_the_files(project, monkeypatch):
    port = servers.free_port()
    address = f"http://127.0.0.1:{port}"
    settings = {"AWS_ACCESS_KEY_ID": "x", "AWS_SECRET_ACCESS_KEY": "x", "AWS_DEFAULT_REGION": "us-east-1"}
    settings |= {"AWS_EC2_METADATA_DISABLED": "true", "MLFLOW_S3_ENDPOINT_URL": address}
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    with servers.running(
        [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port], project.folder, port
    ):
        project.client.create_experiment("cloud", "s3://lists/runs")
        refused = project.featsel(*RUN, "--experiment", "cloud", status=2)
        assert "Cannot write the run's files to s3://lists/runs" in refused and "trial 0" not in refused
        boto3.client("s3", endpoint_url=address).create_bucket(Bucket="lists")
        assert is_the_signal(project.load(project.featsel(*RUN, "--experiment", "cloud").run_id))


@pytest.mark.skipif(os.name == "nt", reason="there, every test of `mlflow run` is this one")
def test_values_survive_mlflows_quoting_for_windows(project):
    (project.folder / "cmd").write_text(f"#!{sys.executable}\n{CMD}")
    (project.folder / "cmd").chmod(0o755)
    target, dropped = "lost  (%) & more", "n 0"
    planted().rename(columns={"y": target, "n0": dropped}).to_csv(project.folder / "my data.csv", index=False)
    parameters = {"data": "my data.csv", "target": target, "drop": dropped, "thresholds": 0.9, "trials": 2}
    parameters["model_params"] = '{"n_estimators": 9}'
    path = os.pathsep.join([str(project.folder), os.path.dirname(sys.executable), os.environ["PATH"]])
    done = project.run(sys.executable, "-c", AS_ON_WINDOWS, ROOT, json.dumps(parameters), PATH=path)
    content = json.loads((project.artifacts(done.run_id) / "features.json").read_text("utf-8"))
    assert '--task=""' in done and (content["target"], content["settings"]["drop"]) == (target, dropped)
    assert re.fullmatch(r".* features · lightgbm \w{4}", project.client.get_run(done.run_id).info.run_name)


def test_a_schema_of_many_long_names_fits_the_store(server):
    types = {f"среднее значение признака за последний месяц {at}": "double" for at in range(5000)}
    dataset = upload._dataset({"name": "wide.csv", "digest": "0", "rows": 9, "types": types})
    client = mlflow.MlflowClient(server.uri)
    run_id = client.create_run("0").info.run_id
    client.log_inputs(run_id, [dataset])
    schema = json.loads(client.get_run(run_id).inputs.dataset_inputs[0].dataset.schema)
    assert [each["name"] for each in schema["mlflow_colspec"][:3000]] == list(types)[:3000]


def test_a_registry_apart_is_used_with_a_given_tracking_uri(finished, project, monkeypatch):
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", finished.uri)
    project.client.search_experiments()
    assert open_store(project.uri).client.get_registered_model("chosen").name == "chosen"


def test_links_on_databricks_lead_to_the_workspace(finished, server, monkeypatch):
    monkeypatch.setenv("MLFLOW_ENABLE_DB_SDK", "false")  # the SDK would ask the host about itself
    monkeypatch.setenv("DATABRICKS_HOST", server.uri)
    monkeypatch.setenv("DATABRICKS_TOKEN", "x")
    store, run = (
        Store("databricks", finished.client, "databricks-uc"),
        finished.client.get_run(finished.run_id),
    )
    assert links.link(store, run).startswith(f"{server.uri}/ml/experiments/1/runs/{finished.run_id}/")


@pytest.mark.parametrize(
    ("script", "cause"),
    [("echo no driver >&2", "either: no driver"), ("exec sleep 60", "no answer within 1 s")],
)
def test_a_relay_that_fails_or_hangs_says_so(tmp_path, monkeypatch, script, cause):
    (python := tmp_path / "python").write_text(f"#!/bin/sh\n{script}\n")
    python.chmod(0o755)
    monkeypatch.setattr(relay, "launcher", psutil.Process)
    monkeypatch.setattr(relay, "launchers_python", lambda: python)
    monkeypatch.setattr(relay, "START_SECONDS", 1)
    with (
        pytest.raises(InputError, match=f"Refused.*{cause}"),
        relay._relay("sqlite:///x.db", InputError("Refused")),
    ):
        pass
