"""Scores a quick model under a suspect's folds, and under looser folds of the same sizes."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from featsel_mlflow.errors import InputError
from featsel_mlflow.parallel import in_slices
from featsel_mlflow.screening.resemblance import LEAST_ENTITIES, Suspect
from featsel_mlflow.statistics import ColumnStatistics
from featsel_mlflow.tables.dataset import Dataset
from featsel_mlflow.tables.folds import Split, make_folds

Predict = Callable[[Dataset, Split], np.ndarray]  # a quick model's predictions for the test rows

# The least rise in squared error: as a share of the target's variance, and in standard errors.
PLAIN_RISE, DOUBTFUL_RISE = (0.04, 1.0), (0.1, 2.5)
_FITTED_ROWS, _FITTED_GROUPS, _FITTED_COLUMNS, _FOLDS = 2000, 100, 20, 3


class StricterFolds:
    def __init__(self, data: Dataset, predict: Predict, seed: int):
        self._data, self._predict, self._seed = data, predict, seed

    def rise(self, suspect: Suspect, adopted: Suspect | None = None) -> float:
        """The factor by which the suspect's folds raise the squared error, or 0 if that is not clear."""
        rows = self._rows(suspect)
        loose = replace(self._data, table=self._data.table.take(self._columns(suspect))).take(rows)
        loose = _with(loose, adopted.role, adopted.values[rows]) if adopted else loose
        strict = _with(loose, suspect.role, suspect.values[rows])
        if not adopted or adopted.role != suspect.role:
            shuffled = np.random.default_rng(self._seed).permutation(suspect.values[rows])
            loose = _with(loose, suspect.role, shuffled)
        try:
            (after, units), (before, _) = self._errors(strict), self._errors(loose)
        except InputError:  # there are no such folds
            return 0.0
        both = ~np.isnan(after + before)
        rises = (after - before)[both]
        if len(np.unique(units[both])) < LEAST_ENTITIES / 2:
            return 0.0
        error = np.linalg.norm(np.bincount(units[both], rises - rises.mean())) / len(rises)
        share, errors = PLAIN_RISE if suspect.plain else DOUBTFUL_RISE
        clear = rises.mean() > max(share, errors * error)
        return float(after[both].mean() / before[both].mean()) if clear else 0.0

    def _rows(self, suspect: Suspect) -> np.ndarray:
        """Few enough for a quick fit, but with their neighbours."""
        rows = np.arange(self._data.table.rows)
        if suspect.role == "group":
            turn = np.random.default_rng(self._seed).permutation(suspect.values.max() + 1)[suspect.values]
            rows = rows[turn <= max(np.sort(turn)[:_FITTED_ROWS][-1], _FITTED_GROUPS)]
        return rows[:_FITTED_ROWS]

    def _columns(self, suspect: Suspect) -> np.ndarray:
        """The suspect itself, those that give its neighbours away, and those that predict the target."""
        table = self._data.table
        relevance = ColumnStatistics(table, self._data.target).relevance()
        leading = [
            np.argsort(-each, kind="stable")[:_FITTED_COLUMNS] for each in (suspect.resemblance, relevance)
        ]
        return np.unique(np.concatenate([*leading, np.flatnonzero(table.names == suspect.column)]))

    def _errors(self, data: Dataset) -> tuple[np.ndarray, np.ndarray]:
        """Each tested row's squared error as a share of the target's variance, and its unit."""
        assert data.target is not None
        folds, errors = make_folds(data, _FOLDS, self._seed), np.full(data.table.rows, np.nan)
        truth = data.target.truth.reshape(len(errors), -1)

        def measure(part: slice) -> None:
            for split in folds.splits[part]:
                predictions = self._predict(data, split).reshape(len(split.test), -1)
                errors[split.test] = ((truth[split.test] - predictions) ** 2).sum(axis=1)

        in_slices(measure, len(folds.splits), 10**6)
        weights = data.target.relative_weights
        variance = weights @ ((truth - data.target.mean) ** 2).sum(axis=1) / len(errors)
        return errors * weights / variance, folds.units


def _with(data: Dataset, role: str, values: np.ndarray) -> Dataset:
    return replace(data, groups=values) if role == "group" else replace(data, times=values)
