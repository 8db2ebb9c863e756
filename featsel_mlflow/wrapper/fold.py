"""One fold's view of the data. All that sees the target happens here, on the training rows."""

from typing import NamedTuple

import numpy as np

from featsel_mlflow.errors import InputError
from featsel_mlflow.filters import clustering, scores
from featsel_mlflow.filters.methods import METHODS
from featsel_mlflow.filters.substitutes import contenders
from featsel_mlflow.measures.linkage import Tree
from featsel_mlflow.parallel import Memo, remembered
from featsel_mlflow.settings import SearchSettings
from featsel_mlflow.statistics import ColumnStatistics
from featsel_mlflow.tables.folds import Split, make_folds
from featsel_mlflow.tables.weights import apart_from_exposure, thinned
from featsel_mlflow.wrapper.models.boosting import Boosting
from featsel_mlflow.wrapper.models.fitting import Fit, Problem
from featsel_mlflow.wrapper.models.protocol import Fitted, Model
from featsel_mlflow.wrapper.models.proxy import ProxyFit
from featsel_mlflow.wrapper.models.workers import Workers

INNER_FOLDS = 3
SIGNIFICANCE = 0.01
COPY = 0.99
ALWAYS_FITTED = 200  # columns: a threshold's list of no more than this is fitted whole
MOST_FITTED = 10_000  # columns, beyond which one fit takes minutes and gigabytes


class Baseline(NamedTuple):
    """What the model of all columns shows."""

    importances: np.ndarray  # all 0 if it has none
    linear: bool


class Fold:
    """A split without test rows stands for the final refit on all rows. A block counts as one column."""

    def __init__(
        self,
        problem: Problem,
        split: Split,
        settings: SearchSettings,
        workers: Workers,
        statistics: ColumnStatistics | None = None,
        pooled: bool = False,
    ):
        self.problem, self.split, self.settings, self.pooled = problem, split, settings, pooled
        self._workers, self._statistics = workers, statistics
        # Where they are costly, another fold's clusters, or its model of all columns, serve this one.
        self.clustered_as: Fold | None = None
        self.fitted_as: Fold | None = None
        self.features, self.forced = problem.features, problem.features.forced
        self._models: dict[bytes, Fitted] = {}
        self.notes: set[str] = set()  # what the user should know about the rankings
        self.memo = Memo()

    @remembered
    def statistics(self) -> ColumnStatistics:
        rows = thinned(self.problem.target, self.split.train)
        return self._statistics or ColumnStatistics(
            self.features.stand_ins(rows),
            apart_from_exposure(self.problem.target.take(rows)),
            seed=self.settings.seed,
        )

    def release_statistics(self) -> None:
        """They hold a copy of the training rows. What was derived from them stays."""
        self.memo.forget(("statistics",))

    @remembered
    def unrelated(self) -> np.ndarray:
        """For each column, whether on its own it shows no relation to the target."""
        unrelated = self.statistics().score(scores.any_chance) > SIGNIFICANCE
        unrelated[self.forced] = False
        return unrelated

    def count_sound(self, columns: np.ndarray) -> int:
        """How many of the columns are related to the target, with near-copies counted once."""
        clusters = self.representatives(max(COPY, min(self.settings.thresholds)))
        return len(np.unique(clusters[columns[~self.unrelated()[columns]]]))

    @remembered
    def tree(self) -> Tree:
        if self.clustered_as:
            return self.clustered_as.tree()
        statistics, method, floor = (
            self.statistics(),
            self.settings.correlation,
            min(self.settings.thresholds),
        )
        if not len(self.split.test):
            return clustering.tree_to_draw(statistics, method, floor)
        tree = clustering.grow_tree(statistics, method, floor)
        if not statistics.table.levels.any():
            statistics.release_associations(method)
        return tree

    @remembered
    def representatives(self, threshold: float | None) -> np.ndarray:
        """For each column, the one that stands for it at this threshold."""
        if threshold is None:
            return np.arange(len(self.features.names))
        labels, method = self.tree().cut(threshold), self.settings.correlation
        staying = np.union1d(self.forced, self.features.mixed).astype(int)
        return clustering.choose_representatives(self.statistics(), method, labels, "relevance", staying)

    @remembered
    def in_use(self, threshold: float) -> np.ndarray:
        """The representatives, less those of clusters that the default model of all columns never split on.

        Trees are the same without a column that they never chose, and seldom choose it once others have gone.
        """
        representatives = self.representatives(threshold)
        standing = np.unique(representatives)
        if len(standing) <= ALWAYS_FITTED or not isinstance(self.problem.model, Boosting):
            return standing
        used = representatives[self.baseline().importances > 0]
        return np.union1d(used, self.forced).astype(int) if len(used) else standing

    def promising(self, columns: np.ndarray, most: int | None = None) -> np.ndarray:
        """As many of them as the default model is given at once."""
        most = most or MOST_FITTED
        if len(columns) <= most or not isinstance(self.problem.model, Boosting):
            return columns
        return np.sort(self._by_promise()[np.isin(self._by_promise(), columns)][:most])

    @remembered
    def _by_promise(self) -> np.ndarray:
        everything = self.representatives(None)
        credit, free = self.fit_proxy(everything).credit, ~np.isin(everything, self.forced)
        return np.lexsort([-self.statistics().relevance(), -credit, free])

    @remembered
    def candidates(self, threshold: float | None) -> np.ndarray:
        """The representatives that a ranker may pick from."""
        single = contenders(self.statistics(), np.unique(self.representatives(threshold)), self.forced)
        return np.union1d(single, np.setdiff1d(self.features.mixed, self.forced)).astype(int)

    def rank(self, candidates: np.ndarray, count: int, method: str) -> np.ndarray:
        """The best candidates by a filter, to go with the forced columns."""
        ranking = METHODS[method](self.statistics(), candidates, self.forced, count + len(self.forced))
        if ranking.note:
            self.notes.add(f"{method} {ranking.note}.")
        return ranking.columns[len(self.forced) :]

    def fit(self, columns: np.ndarray, model: Model | None = None) -> Fit:
        """The same columns are not fitted twice, in whatever order they come."""
        columns = np.sort(columns)

        def fit() -> Fit:
            fitted, found = self._fit(columns, model)
            if model is None:
                self._models[columns.tobytes()] = fitted
            return found

        return self.memo.get((model, columns.tobytes()), fit)

    @remembered
    def baseline(self) -> Baseline:
        if self.fitted_as:
            return self.fitted_as.baseline()
        everything = self.representatives(None)
        columns, importances = self.promising(everything), np.zeros(len(everything))
        fit = self.fit(columns)
        importances[columns] = 0 if fit.importances is None else fit.importances
        return Baseline(importances, fit.linear)

    def model(self, columns: np.ndarray) -> Fitted:
        """Fitted again if it has been let go."""
        self.fit(columns)
        if (key := np.sort(columns).tobytes()) not in self._models:
            self._models[key] = self._fit(np.sort(columns))[0]
        return self._models[key]

    def keep_models(self, lists: list[np.ndarray]) -> None:
        """Let go of all others."""
        for key in {*self._models} - {np.sort(columns).tobytes() for columns in lists}:
            del self._models[key]

    def _fit(self, columns: np.ndarray, model: Model | None = None) -> tuple[Fitted, Fit]:
        return self._workers.fit(self.problem, model or self.problem.model, self.split, columns, self.pooled)

    def fit_proxy(self, columns: np.ndarray) -> ProxyFit:
        self._workers.check_stop()
        columns = np.sort(columns)
        return self.memo.get(
            ("proxy", columns.tobytes()), lambda: self.problem.proxy.fit(self.split, columns)
        )

    @remembered
    def score(self, columns: frozenset[int]) -> float:
        """Without keeping the model, for searches that fit thousands."""
        return self._fit(np.array(sorted(columns)))[1].score

    @remembered
    def inner_folds(self) -> "list[Fold]":
        rows = self.split.train
        splits = make_folds(self.problem.data.take(rows), INNER_FOLDS, self.settings.seed).splits
        splits = [Split(rows[train], rows[test]) for train, test in splits]
        scorable = [
            split for split in splits if self.problem.metric.can_score(self.problem.target.take(split.test))
        ]
        if not scorable:
            raise InputError(f"A fold has too few rows to score {self.problem.metric.name} within it.")
        return [Fold(self.problem, split, self.settings, self._workers) for split in scorable]
