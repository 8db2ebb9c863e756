"""What a Dask worker does with one partition of a Parquet table. Every result adds up."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from featsel_mlflow.files.arrow import as_frame, is_unnamed_index
from featsel_mlflow.filters.partitioned.steps import Steps
from featsel_mlflow.settings import FileSettings
from featsel_mlflow.tables.conventions import Conventions
from featsel_mlflow.tables.table import Table
from featsel_mlflow.tables.target import Target
from featsel_mlflow.tables.types import without_markers

BATCH_CELLS = 500_000


class Partition(NamedTuple):
    row_groups: list[Any]
    schema: pa.Schema
    settings: FileSettings

    def frames(self) -> Iterator[pd.DataFrame]:
        """A little at a time, because one row group may be larger than a worker's memory."""
        from pyarrow.dataset import ParquetFragmentScanOptions

        options = {
            "batch_size": max(1000, BATCH_CELLS // len(self.schema)),
            "fragment_scan_options": ParquetFragmentScanOptions(use_buffered_stream=True, pre_buffer=False),
            "columns": [name for name in self.schema.names if not is_unnamed_index(name)],
            "batch_readahead": 0,
            "use_threads": False,
        }
        for row_group in self.row_groups:
            for batch in row_group.to_batches(schema=self.schema, **options):
                yield without_markers(Conventions.given(self.settings).attach(as_frame(pa.table(batch))))
            pa.default_memory_pool().release_unused()  # Dask would count it, and pause the worker


@dataclass(frozen=True)
class Reader:
    """Reads a partition the way that the sample was read. The target is the last column."""

    like: Table
    target: Target | None

    def matrices(self, partition: Partition) -> Iterator[np.ndarray]:
        for frame in partition.frames():
            values = Table.from_frame(frame[list(self.like.names)], self.like).values
            if self.target is not None:
                y = self.target.encode(frame[self.target.name], strict=False).values
                values = np.vstack([values, y])[:, ~np.isnan(y)]
            yield values


def sample(partition: Partition, share: float, seed: list[int]) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    return pd.concat([frame[rng.random(len(frame)) < share] for frame in partition.frames()])


def code(partition: Partition, reader: Reader, bins: list[Steps]) -> np.ndarray:
    """A byte a cell, which stays on the worker for every later count."""
    return np.hstack([_apply(bins, values, np.uint8) for values in reader.matrices(partition)])


def count_cells(
    codes: np.ndarray, columns: np.ndarray, context: np.ndarray, size: int, width: int
) -> np.ndarray:
    """A table of context by code for each column."""
    offsets = context.astype(np.int64) * width
    tables = [np.bincount(offsets + codes[column], minlength=size * width) for column in columns]
    return np.array(tables).reshape(len(columns), size, width)


def cross_products(partition: Partition, reader: Reader, scale: list[Steps] | np.ndarray) -> np.ndarray:
    """For each pair i, j over their common rows: the rows, Σ i, Σ i² and Σ i·j.

    Columns are ranked by `scale`, or have it subtracted. An indicator of each class follows them.
    """
    classes = np.arange(reader.target.class_count if reader.target else 0)[:, None]
    total = np.zeros((4, *[len(scale) + len(classes)] * 2))
    for values in reader.matrices(partition):
        z = _apply(scale, values, float) if isinstance(scale, list) else values - scale[:, None]
        z = np.vstack([z, values[-1] == classes])
        present = ~np.isnan(z)
        z[~present] = 0
        mask = present.astype(float) if not present.all() else np.ones((1, z.shape[1]))
        for place, (left, right) in enumerate([(mask, mask), (z, mask), (z * z, mask), (z, z)]):
            total[place] += left @ right.T
    return total


def _apply(functions: list[Steps], values: np.ndarray, dtype: type) -> np.ndarray:
    return np.array([function(column) for function, column in zip(functions, values, strict=True)], dtype)
