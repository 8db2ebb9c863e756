"""Evidence from a Parquet table larger than memory, summed over its partitions on Dask.

A sample settles the kinds of the columns, their bins and their quantiles. The filters themselves
are the local ones: they ask this evidence the same questions.
"""

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import xlogy

from featsel_mlflow.errors import InputError
from featsel_mlflow.filters import job, partitions, scores
from featsel_mlflow.filters.evidence import LEAST_COMMON_ROWS, LEAST_SHARE, Evidence
from featsel_mlflow.filters.partitions import Partition, Reader, Steps
from featsel_mlflow.measures.association import Matrix
from featsel_mlflow.measures.binning import discretise
from featsel_mlflow.measures.information import Information, Labels
from featsel_mlflow.parallel import dask_client, remembered
from featsel_mlflow.settings import FilterRun
from featsel_mlflow.tables.reading import check_exists, open_arrow

SAMPLE_CELLS = 10_000_000
SAMPLE_ROWS = 100_000
PARTITION_CELLS = 10_000_000
QUANTILES = 1000
MAX_COLUMNS = 2000
ADDITIVE = (
    "variance", "variation", "pearson", "spearman", "f", "chi2", "mutual_information",
    "mid", "miq", "fcd", "fcq", "jmi", "jmim", "cmim",
)  # fmt: skip


@contextmanager
def prepare_partitioned(settings: FilterRun) -> Iterator[job.Prepared]:
    if (criterion := job.resolve_criterion(settings)) not in (None, *ADDITIVE):
        raise InputError(
            f"{criterion} needs all rows at once. With scheduler, use one of {', '.join(ADDITIVE)}."
        )
    parts, rows, digest = _partitions(settings)
    with dask_client(settings.scheduler or "") as client:
        share = min(SAMPLE_ROWS, SAMPLE_CELLS / len(parts[0].schema)) / rows
        tasks = [
            client.submit(partitions.sample, part, share, [settings.seed, at])
            for at, part in enumerate(parts)
        ]
        data, sampled, warnings = job.prepare_filter(
            pd.concat(client.gather(tasks), ignore_index=True), settings
        )
        del tasks
        evidence = PartitionedEvidence(sampled, client, parts)
        notes = [
            f"Measured {evidence.rows:,} rows in {len(parts):,} partitions. A sample of "
            f"{sampled.rows:,} gave the "
            "screening, the bins, the quantiles that stand in for ranks, and the association of categories."
        ]
        source = replace(data.source, rows=rows, usable_rows=evidence.rows, fingerprint=digest, notes=notes)
        yield replace(data, source=source), evidence, warnings


def _partitions(settings: FilterRun) -> tuple[list[Partition], int, str]:
    """Row groups in bundles, the rows in all, and a digest of the files' own statistics."""
    path = Path(settings.data or "").expanduser().absolute()
    check_exists(path)
    if settings.data is None or not (path.is_dir() or path.suffix.lower() in (".parquet", ".pq")):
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


class PartitionedEvidence(Evidence):
    """`table` is the sample. What does not add up over partitions is measured on that."""

    def __init__(self, sampled: Evidence, client: Any, parts: list[Partition]):
        target = sampled.target if sampled.has_target else None
        super().__init__(sampled.table, target, seed=sampled.seed)
        self._sampled, self._client, self._parts = sampled, client, parts
        self._reader = Reader(
            self.table.take(rows=np.arange(0)), target.take(np.arange(0)) if target else None
        )
        self._values = np.vstack([self.table.values, *([target.values] if target else [])])
        levels = np.append(self.table.levels, [target.class_count] if target else []).astype(int)
        bins = list(map(_bins, self._values, discretise(self._values, levels)[0]))
        self._codes = _RemoteCodes(
            client, self._on_each(partitions.code, bins), max(int(each.missing) for each in bins) + 1
        )
        self.rows = self._codes.shape[1]

    def score(self, measure: Callable[[Evidence], np.ndarray]) -> np.ndarray:
        summed: dict[Any, Callable[[], np.ndarray]] = {
            scores.moments: self._moments,
            scores.f_test: self._f_test,
            scores.chi2: self._chi2,
            scores.pearson: lambda: self._with_target("pearson", scores.pearson),
            scores.spearman: lambda: self._with_target("spearman", scores.spearman),
        }
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.memo.get(measure, summed[measure]) if measure in summed else super().score(measure)

    @remembered
    def missing_counts(self) -> np.ndarray:
        return np.asarray(self.rows - self._sums("pearson")[0].diagonal()[self.everything])

    @remembered
    def associations(self, method: str) -> Matrix:
        matrix = self._correlations(method)[np.ix_(self.everything, self.everything)]
        if len(categories := np.flatnonzero(self.table.levels)):
            matrix[categories] = self._sampled.associations(method).block(categories, self.everything)
            matrix[:, categories] = matrix[categories].T
        present = self.rows - self.missing_counts()
        matrix[np.minimum.outer(present, present) < LEAST_SHARE * np.maximum.outer(present, present)] = np.nan
        return _WholeMatrix(matrix)

    @remembered
    def information(self) -> Information:
        return _SummedInformation(self._codes, self.table.width)

    @remembered
    def target_labels(self) -> Labels:
        return self.information().labels(self._codes[-1])

    def _on_each(self, work: Callable[..., np.ndarray], argument: Any) -> list[Any]:
        # As tasks rather than scattered data, so that Dask can make them again if a worker dies.
        reader, shared = (
            self._client.submit(lambda value=value: value, pure=False) for value in (self._reader, argument)
        )
        return [self._client.submit(work, part, reader, shared, pure=False) for part in self._parts]

    @remembered
    def _sums(self, method: str) -> np.ndarray:
        scale = list(map(_ranks, self._values)) if method == "spearman" else self._centres()
        return _total(self._client, self._on_each(partitions.cross_products, scale))

    def _centres(self) -> np.ndarray:
        return np.nan_to_num(pd.DataFrame(self._values.T).mean().to_numpy())

    def _correlations(self, method: str) -> np.ndarray:
        rows, sums, squares, products = self._sums(method)
        with np.errstate(divide="ignore", invalid="ignore"):
            spread = squares - sums**2 / rows
            r = (products - sums * sums.T / rows) / np.sqrt(spread * spread.T)
        return np.where(rows >= min(LEAST_COMMON_ROWS, self.rows // 2), r.clip(-1, 1), np.nan)

    def _moments(self) -> np.ndarray:
        rows, sums, squares, _ = (each.diagonal()[self.everything] for each in self._sums("pearson"))
        return np.nan_to_num(
            [self._centres()[self.everything] + sums / rows, (squares - sums**2 / rows) / (rows - 1)]
        )

    def _with_target(self, method: str, on_sample: Callable[[Evidence], np.ndarray]) -> np.ndarray:
        summed = np.nan_to_num(np.abs(self._correlations(method)[self.everything, self.table.width]))
        return np.where(
            (self.table.levels > 0) | (self.target.class_count > 2), on_sample(self._sampled), summed
        )

    def _f_test(self) -> np.ndarray:
        columns = self.everything
        classes = slice(self.table.width + 1, None)
        rows, sums, squares, products = self._sums("pearson")
        count, total = rows[columns, columns], sums[columns, columns]
        if self.target.classify:
            sizes = sums[classes, columns].T
            between = np.nansum(products[columns, classes] ** 2 / sizes, axis=1) - total**2 / count
            summed = scores.f_from_share(
                between / (squares[columns, columns] - total**2 / count), count, (sizes > 0).sum(axis=1)
            )
        else:
            summed = scores.f_from_share(
                self._correlations("pearson")[columns, self.table.width] ** 2, count, 2
            )
        on_sample = scores.f_test(self._sampled) * [[self.rows / self._sampled.rows], [1], [1]]
        return np.where(self.table.levels > 0, on_sample, summed)

    def _chi2(self) -> np.ndarray:
        observed = self._codes.tables(self.everything, self.target_labels().codes)
        expected = observed.sum(axis=1, keepdims=True) * observed.sum(axis=2, keepdims=True) / self.rows
        return np.asarray(np.nansum((observed - expected) ** 2 / expected, axis=(1, 2)))


class _WholeMatrix:
    def __init__(self, matrix: np.ndarray):
        self.matrix = matrix

    def block(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return np.asarray(self.matrix[np.ix_(rows, columns)])


class _RemoteCodes:
    """The coded table, left on the workers. One column at a time comes back."""

    def __init__(self, client: Any, parts: list[Any], width: int):
        self.client, self.parts, self.width = client, parts, width
        shapes = client.gather(client.map(np.shape, parts))
        self.ends = np.cumsum([rows for _, rows in shapes])
        self.shape = (shapes[0][0], int(self.ends[-1]))

    def __getitem__(self, column: int) -> np.ndarray:
        return np.concatenate(
            self.client.gather(
                [self.client.submit(operator.getitem, part, int(column)) for part in self.parts]
            )
        )

    def tables(self, columns: np.ndarray, context: np.ndarray, size: int | None = None) -> np.ndarray:
        size = size or int(context.max()) + 1
        pieces = np.split(context.astype(np.min_scalar_type(size)), self.ends[:-1])
        tasks = [
            self.client.submit(partitions.count_cells, part, columns, piece, size, self.width, pure=False)
            for part, piece in zip(self.parts, pieces, strict=True)
        ]
        return _total(self.client, tasks)


class _SummedInformation(Information):
    def __init__(self, codes: _RemoteCodes, columns: int):
        used = codes.tables(np.arange(columns), np.zeros(codes.shape[1], np.uint8))[:, 0] > 0
        super().__init__(codes, used.sum(axis=1), bias_correction=True)

    def column(self, column: int) -> Labels:
        return self.labels(self.codes[column])  # here a code may be unused

    def _count(self, columns: np.ndarray, context: np.ndarray, groups: int, classes: int) -> np.ndarray:
        fine = self.codes.tables(columns, context, groups * classes).reshape(
            len(columns), groups, classes, self.codes.width
        )
        coarse = fine.sum(axis=2, keepdims=True)
        entropies = [
            np.log2(self.rows) - xlogy(table, table).sum(axis=(1, 2, 3)) / np.log(2) / self.rows
            for table in (fine, coarse)
        ]
        return np.array([*entropies, (coarse > 0).sum(axis=(1, 2, 3))])


def _total(client: Any, tasks: list[Any]) -> np.ndarray:
    """Added on the workers, a few at a time, so that nobody holds every partition's result."""
    while len(tasks) > 1:
        tasks = [client.submit(reduce, operator.add, tasks[at : at + 4]) for at in range(0, len(tasks), 4)]
    return np.asarray(tasks[0].result())


def _bins(column: np.ndarray, codes: np.ndarray) -> Steps:
    """The sample's own coding, as a function of the value."""
    present = ~np.isnan(column)
    values, first = np.unique(column[present], return_index=True)
    coded = codes[present][first]
    changes = np.diff(coded.astype(int), prepend=-1) != 0
    missing = codes[~present][0] if not present.all() else min(int(codes.max()) + 1, 255)
    return Steps(
        values[changes], coded[changes] if len(values) else np.zeros(1), max(int(missing), int(codes.max()))
    )


def _ranks(column: np.ndarray) -> Steps:
    """A value's mid-rank in the sample, from −1 to 1. Each quantile has a step of its own, for ties."""
    ordered = np.sort(column[~np.isnan(column)]) if not np.isnan(column).all() else np.zeros(1)
    grid = np.unique(ordered[np.linspace(0, len(ordered) - 1, QUANTILES).astype(int)])
    starts = np.append(-np.inf, np.column_stack([grid, np.nextafter(grid, np.inf)]))
    below = np.append(np.searchsorted(ordered, starts), len(ordered))
    return Steps(starts, (below[:-1] + below[1:]) / len(ordered) - 1, np.nan)
