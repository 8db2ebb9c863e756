"""Divides the table, screens a sample of it, and makes the job."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from typing import Any

import pandas as pd

from featsel_mlflow.errors import InputError, without_credentials
from featsel_mlflow.files.arrow import FORMATS, open_arrow
from featsel_mlflow.files.reading import check_exists
from featsel_mlflow.filters import job
from featsel_mlflow.filters.partitioned import tasks
from featsel_mlflow.filters.partitioned.statistics import PartitionedStatistics
from featsel_mlflow.filters.partitioned.tasks import Partition
from featsel_mlflow.parallel import dask_client
from featsel_mlflow.settings import FilterRun

SAMPLE_CELLS = 10_000_000
SAMPLE_ROWS = 100_000
PARTITION_CELLS = 10_000_000
MAX_COLUMNS = 2000
ADDITIVE = (
    "variance", "variation", "pearson", "spearman", "f", "chi2", "mutual_information",
    "mid", "miq", "fcd", "fcq", "jmi", "jmim", "cmim",
)  # fmt: skip


@contextmanager
def prepare_partitioned(settings: FilterRun) -> Iterator[job.Filtering]:
    if (criterion := job.resolve_criterion(settings)) not in (None, *ADDITIVE):
        raise InputError(
            f"With scheduler, the criterion cannot be {criterion}. Use one of {', '.join(ADDITIVE)}."
        )
    parts, rows, digest = _partitions(settings)
    with dask_client(settings.scheduler or "") as client:
        share = min(SAMPLE_ROWS, SAMPLE_CELLS / len(parts[0].schema)) / rows
        samples = [
            client.submit(tasks.sample, part, share, [settings.seed, at]) for at, part in enumerate(parts)
        ]
        sampled = job.prepare_filter(pd.concat(client.gather(samples), ignore_index=True), settings)
        del samples
        statistics = PartitionedStatistics(sampled.statistics, client, parts)
        note = (
            f"Measured {statistics.rows:,} rows in {len(parts):,} partitions. A sample of "
            f"{sampled.statistics.rows:,} gave the screening, the bins, the quantiles that stand in "
            "for ranks, and the association of categories."
        )
        source = replace(
            sampled.data.source, rows=rows, usable_rows=statistics.rows, fingerprint=digest, notes=[note]
        )
        yield replace(sampled, data=replace(sampled.data, source=source), statistics=statistics)


def _partitions(settings: FilterRun) -> tuple[list[Partition], int, str]:
    """Row groups in bundles, the rows in all, and a digest of the files' own statistics."""
    path = Path(without_credentials(settings.data or "")).expanduser().absolute()
    check_exists(path)
    if settings.data is None or not (path.is_dir() or FORMATS.get(path.suffix.lower()) == "parquet"):
        raise InputError(
            "With scheduler, the filters need a Parquet file or folder that the workers can read."
        )
    source = open_arrow(path)
    if len(source.schema) > MAX_COLUMNS:
        raise InputError(
            f"With scheduler the limit is {MAX_COLUMNS:,} columns. Leave it out, and the filters "
            "sample the rows."
        )
    bundles: dict[int, list[Any]] = {}
    rows, digest = 0, sha256()
    for row_group in (piece for file in source.get_fragments() for piece in file.split_by_row_group()):
        [about] = row_group.row_groups
        if about.num_rows:
            bundles.setdefault(rows * len(source.schema) // PARTITION_CELLS, []).append(row_group)
            rows += about.num_rows
            digest.update(repr((about.num_rows, about.total_byte_size, about.statistics)).encode())
    if not rows:
        raise InputError(f"{path.name} has no rows of data.")
    return (
        [Partition(bundle, source.schema, settings) for bundle in bundles.values()],
        rows,
        digest.hexdigest()[:32],
    )
