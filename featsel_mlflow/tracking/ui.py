"""MLflow's UI on a local store."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException

import psutil

from featsel_mlflow.errors import InputError
from featsel_mlflow.tracking.links import link
from featsel_mlflow.tracking.loading import find_run
from featsel_mlflow.tracking.runs import parent_of
from featsel_mlflow.tracking.store import Store, open_store

HOST = "127.0.0.1"


def show(reference: str | None, port: int) -> int:
    """Print the link to a run, or to the latest, first starting a UI if the store has none."""
    store = open_store()
    try:
        run = parent_of(store, find_run(store, reference))
    except InputError:
        if reference:
            raise
        run = None

    def announce(address: str) -> None:
        print(f"Open {link(store, run, address) if run else address}", flush=True)

    if store.served:
        announce(store.ui)
    elif not _answers(port):
        return _serve(store, port, announce)
    elif _shows(port, run.info.run_id if run else None):
        announce(f"http://{HOST}:{port}")
    else:
        raise InputError(f"Port {port} is in use, and not by a UI of this store. Choose another with --port.")
    return 0


def _shows(port: int, run_id: str | None) -> bool:
    """Whether what listens there is MLflow, and has the run."""
    query = f"runs/get?run_id={run_id}" if run_id else "experiments/search?max_results=1"
    with suppress(OSError, HTTPException), closing(HTTPConnection(HOST, port, timeout=10)) as server:
        server.request("GET", f"/api/2.0/mlflow/{query}")
        answer = server.getresponse()
        return answer.status == 200 and (run_id or "experiment_id").encode() in answer.read()
    return False


def _serve(store: Store, port: int, announce: Callable[[str], None]) -> int:
    """Run until stopped, passing the UI's address to `announce` once it answers."""
    # The URI goes by environment, where other users cannot read its password.
    environment = {
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        **os.environ,
        "MLFLOW_BACKEND_STORE_URI": store.uri,
    }
    command = [
        sys.executable,
        "-m",
        "mlflow",
        "server",
        "--host",
        HOST,
        "--port",
        str(port),
        "--workers",
        "1",
    ]
    server = subprocess.Popen([*command, "--uvicorn-opts", "--log-level warning"], env=environment)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        while server.poll() is None and not _answers(port):
            time.sleep(0.2)
        if server.poll() is None:
            announce(f"http://{HOST}:{port}")
        return server.wait()
    except KeyboardInterrupt:
        return 0
    finally:
        with suppress(psutil.NoSuchProcess):
            family = [*psutil.Process(server.pid).children(recursive=True), psutil.Process(server.pid)]
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    process.terminate()
            psutil.wait_procs(family, timeout=10)


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
