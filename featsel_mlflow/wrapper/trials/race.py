"""Runs trials across the folds, and drops those that fall behind on the first ones."""

from collections.abc import Callable
from concurrent.futures import Future

import numpy as np

from featsel_mlflow.errors import Stopped
from featsel_mlflow.wrapper.evaluation.fitting import Fit
from featsel_mlflow.wrapper.evaluation.fold import Fold
from featsel_mlflow.wrapper.rankers.recipes import Recipe, select
from featsel_mlflow.wrapper.trials.choice import Judge
from featsel_mlflow.wrapper.trials.study import Study
from featsel_mlflow.wrapper.trials.trial import Trial

HEAT = 2  # folds that every raced trial gets
LENIENCE = 1.0  # standard errors by which a trial may trail after them

Tasks = list[Future[tuple[np.ndarray, Fit | None]]]


class Race:
    def __init__(
        self, folds: list[Fold], whole: Fold, judge: Judge, study: Study, on_trial: Callable[[Trial], None]
    ):
        self.folds, self.whole, self.judge, self.study = folds, whole, judge, study
        self.workers, self._on_trial = whole.bench.workers, on_trial
        self.trials: list[Trial] = []

    @property
    def complete(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.state == "complete"]

    @property
    def sweep(self) -> list[Trial]:
        """The complete trials of clustering alone, the baseline among them."""
        return [trial for trial in self.complete if trial.role != "ranked"]

    def run(self, recipes: list[Recipe], prune: bool) -> list[Trial]:
        """A batch is judged against the trials before it, so the number of cores changes nothing."""
        batch = [Trial(len(self.trials) + at, recipe) for at, recipe in enumerate(recipes)]
        fresh = [trial for trial in batch if not self.study.restore(trial)]
        heat = HEAT if prune and len(self.folds) > HEAT and self.complete else 0
        heats = [self._start(trial, self.folds[:heat]) for trial in fresh]
        finals: dict[Trial, Tasks] = {}
        for trial, tasks in zip(fresh, heats, strict=True):
            self._collect(trial, tasks)
            if trial.state == "complete" and heat and self._trails(trial):
                trial.state = "pruned"
            if trial.state == "complete":
                finals[trial] = self._start(trial, [self.whole, *self.folds[heat:]])
        for trial in batch:
            self._collect(trial, finals.get(trial, []))
            self.study.record(trial)
            self.trials.append(trial)
            self._on_trial(trial)
        return batch

    def _start(self, trial: Trial, folds: list[Fold]) -> Tasks:
        return [self.workers.submit(_evaluate, fold, trial.recipe) for fold in folds]

    def _collect(self, trial: Trial, tasks: Tasks) -> None:
        try:
            for columns, fit in map(self.workers.result, tasks):
                if fit is None:
                    trial.columns = columns
                    continue
                trial.lists.append(columns)
                trial.scores.append(fit.score)
                trial.predictions += [] if fit.predictions is None else [fit.predictions]
        except Stopped:
            raise
        except Exception as error:  # the user's model may raise anything, and other lists may still work
            trial.state, trial.error, trial.scores = "failed", error, []

    def _trails(self, trial: Trial) -> bool:
        complete = self.complete
        best = self.judge.best(complete)
        gap = np.mean(best.scores[:HEAT]) - trial.score
        return bool(
            gap > self.judge.tolerance(complete) + LENIENCE * self.judge.resampler.error(trial, best, HEAT)
        )


def _evaluate(fold: Fold, recipe: Recipe) -> tuple[np.ndarray, Fit | None]:
    columns = select(fold, recipe)
    return columns, fold.fit(columns) if len(fold.split.test) else None
