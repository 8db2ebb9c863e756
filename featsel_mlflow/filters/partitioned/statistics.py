"""The measures of `ColumnStatistics`, from sums over the partitions."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from featsel_mlflow.filters import scores
from featsel_mlflow.filters.partitioned import tasks
from featsel_mlflow.filters.partitioned.counts import RemoteCodes, SummedInformation, total_of
from featsel_mlflow.filters.partitioned.steps import bins_of, ranks_of
from featsel_mlflow.filters.partitioned.tasks import Partition, Reader
from featsel_mlflow.measures.association import Matrix
from featsel_mlflow.measures.binning import discretise
from featsel_mlflow.measures.information import Information, Labels
from featsel_mlflow.parallel import remembered
from featsel_mlflow.statistics import LEAST_COMMON_ROWS, LEAST_SHARE, ColumnStatistics


class PartitionedStatistics(ColumnStatistics):
    """`table` is the sample. What does not add up over partitions is measured on that."""

    def __init__(self, sampled: ColumnStatistics, client: Any, parts: list[Partition]):
        target = sampled.target if sampled.has_target else None
        super().__init__(sampled.table, target, seed=sampled.seed)
        self._sampled, self._client, self._parts = sampled, client, parts
        self._reader = Reader(
            self.table.take(rows=np.arange(0)), target.take(np.arange(0)) if target else None
        )
        self._values = np.vstack([self.table.values, *([target.values] if target else [])])
        levels = np.append(self.table.levels, [target.class_count] if target else []).astype(int)
        bins = list(map(bins_of, self._values, discretise(self._values, levels)[0]))
        self._codes = RemoteCodes(
            client, self._on_each(tasks.code, bins), max(int(each.missing) for each in bins) + 1
        )
        self.rows = self._codes.shape[1]

    def score(self, measure: Callable[[ColumnStatistics], np.ndarray]) -> np.ndarray:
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
        return SummedInformation(self._codes, self.table.width)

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
        scale = list(map(ranks_of, self._values)) if method == "spearman" else self._centres()
        return total_of(self._client, self._on_each(tasks.cross_products, scale))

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

    def _with_target(self, method: str, on_sample: Callable[[ColumnStatistics], np.ndarray]) -> np.ndarray:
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

    def block(self, rows: np.ndarray, columns: np.ndarray, floor: float = 0) -> np.ndarray:
        return np.asarray(self.matrix[np.ix_(rows, columns)])
