"""One fold's view of the data. All that sees the target happens here, on the training rows."""

from typing import NamedTuple

import numpy as np

from featsel_mlflow.filters import clustering
from featsel_mlflow.filters.methods import METHODS
from featsel_mlflow.filters.statistics import ColumnStatistics
from featsel_mlflow.filters.substitutes import contenders
from featsel_mlflow.measures.linkage import Tree
from featsel_mlflow.parallel import Memo, remembered
from featsel_mlflow.settings import SearchSettings
from featsel_mlflow.tables.folds import Split
from featsel_mlflow.wrapper.evaluation.fitting import Fit, Problem
from featsel_mlflow.wrapper.evaluation.models import Model
from featsel_mlflow.wrapper.evaluation.workers import Workers


class Bench(NamedTuple):
    """What all folds of one search share."""

    problem: Problem
    model: Model
    settings: SearchSettings
    workers: Workers


class Fold:
    """A split without test rows stands for the final refit on all rows."""

    def __init__(self, bench: Bench, split: Split, statistics: ColumnStatistics | None = None):
        self.bench, self.split, self._statistics = bench, split, statistics
        self.forced = bench.problem.data.forced
        self.notes: set[str] = set()  # what the user should know about the rankings
        self.memo = Memo()

    @remembered
    def statistics(self) -> ColumnStatistics:
        problem, rows = self.bench.problem, self.split.train
        if self._statistics is not None:
            return self._statistics
        return ColumnStatistics(
            problem.data.table.take(rows=rows), problem.target.take(rows), seed=self.bench.settings.seed
        )

    @remembered
    def tree(self) -> Tree:
        statistics, settings = self.statistics(), self.bench.settings
        if not len(self.split.test):
            return clustering.tree_to_draw(statistics, settings.correlation, min(settings.thresholds))
        tree = clustering.grow_tree(statistics, settings.correlation, min(settings.thresholds))
        if not statistics.table.levels.any():
            statistics.memo.forget(("associations", settings.correlation))  # larger than the table
        return tree

    @remembered
    def leaders(self, threshold: float | None) -> np.ndarray:
        """For each column, the one that stands for it at this threshold."""
        if threshold is None:
            return np.arange(self.bench.problem.data.table.width)
        method = self.bench.settings.correlation
        labels = self.tree().cut(threshold)
        return clustering.choose_representatives(self.statistics(), method, labels, "relevance", self.forced)

    def survivors(self, threshold: float | None) -> np.ndarray:
        return np.unique(self.leaders(threshold))

    @remembered
    def contenders(self, threshold: float | None) -> np.ndarray:
        """The survivors that a ranker may pick from."""
        return contenders(self.statistics(), self.survivors(threshold), self.forced)

    def rank(self, candidates: np.ndarray, count: int, method: str) -> np.ndarray:
        """The best candidates by a filter, to go with the forced columns."""
        ranking = METHODS[method](self.statistics(), candidates, self.forced, count + len(self.forced))
        if ranking.note:
            self.notes.add(f"{method} {ranking.note}.")
        return ranking.columns[len(self.forced) :]

    def fit(self, columns: np.ndarray, model: Model | None = None) -> Fit:
        """The same columns are never fitted twice, in whatever order they come."""
        bench, columns = self.bench, np.sort(columns)
        chosen = model or bench.model
        return self.memo.get(
            (chosen, columns.tobytes()), lambda: bench.workers.fit(bench.problem, chosen, self.split, columns)
        )
