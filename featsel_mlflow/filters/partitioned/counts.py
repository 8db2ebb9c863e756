"""Mutual information from counts that the workers make and add up."""

import operator
from functools import reduce
from typing import Any

import numpy as np
from scipy.special import xlogy

from featsel_mlflow.filters.partitioned import tasks
from featsel_mlflow.measures.information import Information, Labels


class RemoteCodes:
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
        parts = [
            self.client.submit(tasks.count_cells, part, columns, piece, size, self.width, pure=False)
            for part, piece in zip(self.parts, pieces, strict=True)
        ]
        return total_of(self.client, parts)


class SummedInformation(Information):
    def __init__(self, codes: RemoteCodes, columns: int):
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


def total_of(client: Any, parts: list[Any]) -> np.ndarray:
    """Added on the workers, a few at a time, so that nobody holds every partition's result."""
    while len(parts) > 1:
        parts = [client.submit(reduce, operator.add, parts[at : at + 4]) for at in range(0, len(parts), 4)]
    return np.asarray(parts[0].result())
