"""Real servers on 127.0.0.1, each stopped by the test that started it."""

import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from types import SimpleNamespace

import psutil


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def kill(process):
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(process.pid)
        for each in [parent, *parent.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                each.kill()
    process.wait()


@contextmanager
def running(command, folder, port=None):
    with open(folder / "servers.log", "a") as log:
        process = subprocess.Popen(list(map(str, command)), cwd=folder, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 120
        while port:
            with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=1):
                break
            assert process.poll() is None and time.monotonic() < deadline, (
                folder / "servers.log"
            ).read_text()
            time.sleep(0.2)
        yield process
    finally:
        kill(process)


@contextmanager
def mlflow_server(folder, port=None, backend=None, options=()):
    port = port or free_port()
    command = [
        sys.executable,
        "-m",
        "mlflow",
        "server",
        "--host",
        "127.0.0.1",
        "--port",
        port,
        "--workers",
        1,
    ]
    command += ["--backend-store-uri", backend or f"sqlite:///{folder / 'server.db'}", *options]
    with running([*command, "--artifacts-destination", folder / "artifacts"], folder, port) as process:
        yield SimpleNamespace(uri=f"http://127.0.0.1:{port}", port=port, process=process)


@contextmanager
def dask_cluster(folder, memory="0"):
    from distributed import Client

    port, dask = free_port(), [sys.executable, "-m", "dask"]
    address = f"tcp://127.0.0.1:{port}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:
        stack.enter_context(running([*dask, "scheduler", "--port", port, *local], folder, port))
        command = [*dask, "worker", address, "--nthreads", 1, "--memory-limit", memory, *local]
        workers = [stack.enter_context(running(command, folder)) for _ in range(2)]
        client = stack.enter_context(Client(address, set_as_default=False))
        client.wait_for_workers(2, timeout=120)
        yield SimpleNamespace(address=address, workers=workers, client=client)
