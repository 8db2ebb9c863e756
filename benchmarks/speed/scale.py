"""How time and memory grow, and the largest tables, each in a process of its own."""

import contextlib
import io
import resource
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import featsel_mlflow as featsel
from benchmarks import output
from benchmarks.speed.methods import apart, peak_memory
from benchmarks.speed.tables import Shape, make
from featsel_mlflow import cli

JOBS = {
    "clustering": lambda X, y: featsel.CorrelationClustering(0.5).fit(X, y),
    "jmi": lambda X, y: featsel.MRMR(20, "jmi").fit(X, y),
    "search": lambda X, y: featsel.FeatureSearch().fit(X, y),
}
GROWTH = [Shape(2000, 100), Shape(20_000, 100), Shape(2000, 1000)]
WIDEST, TALLEST = Shape(200, 50_000), Shape(2_000_000, 200)


def in_python(job, shape):
    JOBS[job](*make(Shape(100, 20)))
    X, y = make(shape)
    start = time.perf_counter()
    JOBS[job](X, y)
    return time.perf_counter() - start, peak_memory(resource.RUSAGE_SELF)


def save(shape, folder):
    X, y = make(shape)
    X.assign(y=y).to_parquet(Path(folder) / "table.parquet")


def whole_job(command, folder):
    with (
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()),
    ):
        start = time.perf_counter()
        assert cli.main([command, "table.parquet", "--target", "y"]) == 0
    return time.perf_counter() - start, peak_memory(resource.RUSAGE_SELF)


def rank_error(folder):
    """How far Spearman from quantiles, summed over partitions, is from the exact value."""
    from distributed import LocalCluster

    from featsel_mlflow.filters.partitioned.preparation import prepare_partitioned
    from featsel_mlflow.settings import FilterRun

    path = Path(folder) / "table.parquet"
    X = np.exp(make(Shape(1_000_000, 30, "gaps ties"))[0])
    X.to_parquet(path, row_group_size=100_000)
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        prepare_partitioned(FilterRun(data=str(path), scheduler=cluster.scheduler_address)) as job,
    ):
        summed = job.statistics.associations("spearman").block(*[job.statistics.everything] * 2)
    return np.abs(summed - featsel.association_matrix(X).to_numpy()).max()


def main(names):
    def report(job, shape, seconds, memory):
        output.row(
            job,
            shape,
            output.seconds(seconds),
            f"{memory:,.0f}",
            f"{shape.rows * shape.columns * 8 / 2**20:,.0f}",
        )

    output.header("Job", "Table", "Time", "Peak MiB", "Table MiB")
    for job in JOBS if not names or "growth" in names else []:
        for shape in GROWTH:
            report(job, shape, *apart(in_python, job, shape))
    for name, shape in (("wide", WIDEST), ("tall", TALLEST)):
        if names and name not in names:
            continue
        if shape is WIDEST:
            report("clustering", shape, *apart(in_python, "clustering", shape))
        with TemporaryDirectory() as folder:
            apart(save, shape, folder)
            for command in ("filter", "run"):
                report(f"`featsel {command}`", shape, *apart(whole_job, command, folder))
    if not names or "ranks" in names:
        with TemporaryDirectory() as folder:
            print(f"\nLargest error of partitioned Spearman, 1,000,000 × 30: {apart(rank_error, folder):.1e}")
