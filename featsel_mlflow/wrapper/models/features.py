"""What a search keeps or drops: a column, or a block of columns that stay or go together."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from featsel_mlflow.statistics import ColumnStatistics
from featsel_mlflow.tables.dataset import Dataset
from featsel_mlflow.tables.table import Table
from featsel_mlflow.tables.weights import apart_from_exposure


class Features:
    """Trials list features, and only a model sees their columns. Without blocks the two are the same."""

    def __init__(self, data: Dataset):
        self._data, table = data, data.table
        self._of_column, self.names = pd.factorize(
            np.array([data.blocks.get(each, each) for each in table.names], object)
        )
        self.first = np.unique(self._of_column, return_index=True)[1]
        self.sizes = np.bincount(self._of_column)
        self.forced = np.unique(self._of_column[data.forced])
        blocks = np.flatnonzero(self.sizes > 1)
        self._one_hot = [each for each in blocks if _is_one_hot(table, self.columns(each))]
        self.mixed = np.setdiff1d(blocks, self._one_hot)  # no single column can stand for these

    def columns(self, features: Any) -> np.ndarray:
        return np.flatnonzero(np.isin(self._of_column, features)) if self._data.blocks else np.sort(features)

    def owners(self, features: np.ndarray) -> np.ndarray:
        """The feature of each of `columns(features)`."""
        return np.asarray(self._of_column[self.columns(features)])

    def summed(self, features: np.ndarray, values: np.ndarray) -> np.ndarray:
        """From a value for each of their columns, to one for each feature in ascending order."""
        return np.bincount(np.searchsorted(np.sort(features), self.owners(features)), values)

    def stand_ins(self, rows: np.ndarray, features: np.ndarray | None = None) -> Table:
        """A column for each feature, for the filters: a one-hot block's category, or another's best."""
        table, target = self._data.table, self._data.target
        if not self._data.blocks or target is None:
            return table.take(features, rows)
        picks = self.first.copy()
        for block in self.mixed:
            members = self.columns(block)
            picks[block] = members[
                ColumnStatistics(table.take(members, rows), apart_from_exposure(target.take(rows)))
                .relevance()
                .argmax()
            ]
        found = table.take(picks, rows)
        values, levels = found.values.copy(), found.levels.copy()
        for block in self._one_hot:
            levels[block] = self.sizes[block] + 1
            values[block] = np.arange(1, levels[block]) @ table.take(self.columns(block), rows).values
        found = replace(found, names=self.names, cells=values, levels=levels)
        return found if features is None else found.take(features)


def _is_one_hot(table: Table, columns: np.ndarray) -> bool:
    flags = table.values[columns]
    return bool(np.isin(flags, (0, 1)).all() and flags.sum(axis=0).max() <= 1)
