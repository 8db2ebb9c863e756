"""Wall times through `mlflow run`, the command and Python, start-up and logging included."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import output
from benchmarks.speed.tables import Shape, make

ROOT = Path(__file__).resolve().parents[2]
MLFLOW_RUN = ["mlflow", "run", "--env-manager", "local"]
LOG_ONE_METRIC = "import mlflow\nwith mlflow.start_run():\n    mlflow.log_metric('one', 1)\n"
LOGGING = """
import time, featsel_mlflow as f
search = f.FeatureSearch(target="y").fit(f.read_table("table.parquet"))
f.log_search(search)
start = time.perf_counter()
f.log_search(search)
print(time.perf_counter() - start)
"""


def main(names):
    with TemporaryDirectory() as name:
        folder = Path(name)
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        environment = os.environ | {"PATH": path, "NUMBA_CACHE_DIR": str(folder / "kernels")}

        def run(*command):
            return subprocess.run(
                command, cwd=folder, env=environment, capture_output=True, check=True
            ).stdout

        def best(*command, repeats=3):
            times = []
            for _ in range(repeats):
                start = time.perf_counter()
                run(*command)
                times.append(time.perf_counter() - start)
            return min(times)

        def report(what, seconds):
            output.row(what, output.seconds(seconds))

        output.header("What", "Time")
        report("`import mlflow`", best("python", "-c", "import mlflow"))
        report("`featsel --help`", best("featsel", "--help"))
        report("`import featsel_mlflow`", best("python", "-c", "import featsel_mlflow"))
        report(
            "The example's first `mlflow run`, which compiles and creates the store",
            best(*MLFLOW_RUN, ROOT, repeats=1),
        )
        (folder / "mlflow.db").unlink()
        report("The same when only the store is new", best(*MLFLOW_RUN, ROOT, repeats=1))
        (folder / "MLproject").write_text("entry_points:\n  main:\n    command: python one.py\n")
        (folder / "one.py").write_text(LOG_ONE_METRIC)
        report("The example, in later runs", best(*MLFLOW_RUN, ROOT))
        report("An `mlflow run` that only logs one metric", best(*MLFLOW_RUN, folder))

        def save(shape):
            X, y = make(shape, seed=7)
            X.assign(y=y).to_parquet(folder / "table.parquet")

        save(Shape(1000, 100))
        report("Drawing and logging, 100 columns", float(run("python", "-c", LOGGING)))
        if names:
            return
        output.header("Table", "Job", "`mlflow run`", "`featsel`", "Python, untracked")
        for shape in (Shape(500, 30), Shape(10_000, 300)):
            save(shape)
            for entry, command, selector in (
                ("main", "run", "FeatureSearch"),
                ("filter", "filter", "CorrelationClustering"),
            ):
                script = (
                    "import featsel_mlflow as f; X = f.read_table('table.parquet'); y = X.pop('y'); "
                    f"f.{selector}().fit(X, y)"
                )
                ways = [
                    (*MLFLOW_RUN, ROOT, "-e", entry, "-P", "data=table.parquet", "-P", "target=y"),
                    ("featsel", command, "table.parquet", "--target", "y"),
                    ("python", "-c", script),
                ]
                output.row(shape, command, *(output.seconds(best(*way, repeats=1)) for way in ways))
