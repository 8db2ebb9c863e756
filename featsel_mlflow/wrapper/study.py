"""The one Optuna study, which runs batches of trials: it asks, reports each step, prunes and tells."""

from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock, JournalStorage
from optuna.trial import TrialState

from featsel_mlflow.errors import InputError, Stopped
from featsel_mlflow.settings import SearchSettings
from featsel_mlflow.wrapper.bootstrap import MEASURED, standard_error
from featsel_mlflow.wrapper.models.workers import Workers
from featsel_mlflow.wrapper.objective import Objective
from featsel_mlflow.wrapper.pruner import WARMUP_STEPS, PairedPruner
from featsel_mlflow.wrapper.selection import SelectionRule
from featsel_mlflow.wrapper.trial import Recipe, Trial, choose, longest

NAME = "search"
PRECISE = 0.003  # the standard error from which a threshold's difference from all columns needs no more folds
_STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}


class Study:
    def __init__(
        self,
        objective: Objective,
        settings: SearchSettings,
        chance: float,
        workers: Workers,
        sampler: optuna.samplers.BaseSampler | None,
        on_trial: Callable[[Trial], None],
    ):
        if not isinstance(sampler, optuna.samplers.BaseSampler | None):
            raise InputError(f"sampler must be an Optuna sampler, such as TPESampler(), not {sampler!r}.")
        self.objective, self.settings, self.chance = objective, settings, chance
        self._workers, self._on_trial = workers, on_trial
        self.trials: list[Trial] = []
        self._asked: list[optuna.Trial] = []
        self.exhausted = False  # the sampler has nothing left to propose
        self._features = features = objective.problem.features
        width = len(features.names)
        self.sizes = range(max(1, len(features.forced)), min(width - 1, settings.max_features or width) + 1)
        with _quiet():
            self.optuna_study = optuna.create_study(
                study_name=NAME,
                direction="maximize",
                sampler=sampler or optuna.samplers.TPESampler(seed=settings.seed, multivariate=False),
                pruner=PairedPruner(settings.tolerance or 0),
            )

    @property
    def complete(self) -> list[Trial]:
        """Those that compete, which the user's own lists do not."""
        return [trial for trial in self.trials if trial.state == "complete" and not trial.label]

    @property
    def sweep(self) -> list[Trial]:
        """All columns and the thresholds, as far as the user's model has scored them."""
        return [trial for trial in self.trials if trial.in_sweep and trial.model_steps]

    @property
    def has_list(self) -> bool:
        return any(self.rule.allows(trial.size) for trial in self.complete)

    @cached_property
    def rule(self) -> SelectionRule:
        """The first trial with a score, as a rule the baseline, shows the scale of the user's own metric."""
        first = next(trial.score for trial in self.trials if trial.steps)
        unit = self.objective.problem.metric.unit(self.chance, first)
        return SelectionRule(unit, self.settings.tolerance, self.settings.max_features)

    def is_safe(self, trial: Trial) -> bool:
        return bool(self.rule.safe(trial.difference(longest(self.complete)))[MEASURED])

    def add_list(self, features: np.ndarray, role: str, label: str) -> Trial:
        """A trial of a fixed list. It comes after the search, so that it cannot sway the sampler."""
        with self._sampling():
            asked = self.optuna_study.ask()
        asked.set_user_attr("label", label)
        trial = Trial(asked.number, Recipe(), challenger=True, label=label, origin=role)
        self._asked.append(asked)
        self.trials.append(trial)
        steps = [
            self._workers.submit(self.objective.fixed_step, features, at)
            for at in range(self.objective.steps)
        ]
        if self._report(trial, [*steps, self._workers.submit(lambda: features)]):
            self._tell(trial, "complete")
        self._on_trial(trial)
        return trial

    def scored(self, features: np.ndarray, most: int | None = None) -> Trial:
        """A fixed list on the same folds, outside the study, or the `most` promising of it in each fold."""
        steps = self._workers.map(
            lambda fold: self.objective.measure(fold, lambda each: each.promising(features, most)),
            self.objective.folds,
        )
        return Trial(-1, Recipe(), True, "complete", features, steps)

    def run(self, recipes: Sequence[Recipe | None], unpruned: Collection[Recipe] = ()) -> None:
        """One batch, where the sampler fills each None. Pruning follows the proxy, and the warm-up."""
        batch, objective = list(map(self._ask, recipes)), self.objective
        prunable = [trial for trial in batch if trial.recipe not in unpruned and not objective.pooled]
        warm = objective.proxy_steps + WARMUP_STEPS
        sweeping = any(trial.in_sweep for trial in prunable)
        pauses = range(warm, objective.steps) if sweeping else {objective.proxy_steps, warm}
        try:
            for pause in sorted(each for each in pauses if prunable and 0 < each < objective.steps):
                for trial, tasks in self._start(batch, pause).items():
                    self._report(trial, tasks)
                for trial in prunable:
                    if self._is_known(trial) and self._asked[trial.number].should_prune():
                        self._tell(trial, "pruned")
                self._let_go()
            started = self._start(batch, objective.steps)
            for trial in batch:
                if trial in started and self._report(trial, started[trial]):
                    self._tell(trial, "complete")
                self._on_trial(trial)
            self._let_go()
        except Stopped:
            for trial in batch:
                if trial.state == "running":
                    self._tell(trial, "pruned")
            raise

    def _is_known(self, trial: Trial) -> bool:
        """Whether it has run far enough to stop. People compare the thresholds, so those must be precise.

        In time, the first folds have the fewest rows to learn from, and so cannot speak for the others.
        """
        if trial.state != "running" or not trial.in_sweep:
            return trial.state == "running"
        if self.objective.problem.data.times is not None or not self.complete:
            return False
        return standard_error(trial.difference(longest(self.complete))) <= PRECISE * self.rule.unit

    def _let_go(self) -> None:
        """Importances need the models of the sweep and of the winner, and no others."""
        wanted = [trial for trial in self.trials if trial.in_sweep or trial.state == "running"]
        self.objective.keep_models(wanted + ([choose(self.rule, self.complete)] if self.has_list else []))

    def _ask(self, recipe: Recipe | None) -> Trial:
        space: dict[str, BaseDistribution] = {
            "threshold": CategoricalDistribution([None, *self.settings.thresholds])
        }
        if recipe is None or recipe.ranker:
            space["ranker"] = CategoricalDistribution(self.settings.rankers)
            space["size"] = IntDistribution(self.sizes[0], self.sizes[-1], log=True)
        if recipe is not None:
            self.optuna_study.enqueue_trial({name: getattr(recipe, name) for name in space})
        with self._sampling():
            asked = self.optuna_study.ask(space)
        recipe = Recipe(**asked.params)
        on_path = recipe.threshold is None and recipe.ranker in (None, self.settings.rankers[0])
        trial = Trial(asked.number, recipe, challenger=self.objective.priced and not on_path)
        asked.set_user_attr("challenger", trial.challenger)
        self._asked.append(asked)
        self.trials.append(trial)
        return trial

    def _start(self, batch: list[Trial], steps: int) -> dict[Trial, list[Future[Any]]]:
        submit, objective = self._workers.submit, self.objective
        return {
            trial: [submit(objective.step, trial.recipe, number) for number in range(len(trial.steps), steps)]
            + [submit(objective.final_list, trial.recipe)]
            for trial in batch
            if trial.state == "running"
        }

    def _report(self, trial: Trial, tasks: list[Future[Any]]) -> bool:
        """Give Optuna the merit of each new step. Returns whether the trial goes on."""
        try:
            *steps, trial.columns = map(self._workers.result, tasks)
        except InputError as error:
            trial.steps, trial.error = [], error
            self._tell(trial, "failed")
            return False
        trial.in_blocks = int((self._features.sizes[trial.columns] - 1).sum())
        asked, first = self._asked[trial.number], len(trial.steps)
        trial.steps += steps
        for number, step in enumerate(steps, first):
            asked.report(step.merit(self.rule.unit)[MEASURED], number)
        asked.set_user_attr("contender", not trial.challenger and self.rule.allows(trial.size))
        asked.set_user_attr("n_features", trial.size)
        return True

    def _tell(self, trial: Trial, state: Literal["complete", "pruned", "failed"]) -> None:
        trial.state, asked, value = state, self._asked[trial.number], None
        if state == "complete":
            asked.set_user_attr("cv_score", trial.score)
            if not self.is_safe(trial):
                asked.set_user_attr("contender", False)
            value = trial.merit(self.rule.unit)[MEASURED]
            value -= (self.settings.tolerance or 0) * np.log2(
                trial.size
            )  # so that the sampler seeks short lists
        with self._sampling():
            self.optuna_study.tell(asked, value, _STATES[state])

    @contextmanager
    def _sampling(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:  # how a sampler with a grid says, outside `optimize`, that it is spent
            if "Study.stop" not in str(error):
                raise
            self.exhausted = True
        except ValueError as error:
            raise InputError(
                f"The sampler does not suit the search: {error} It must propose threshold, ranker and size, "
                "and accept that the first trials have only a threshold."
            ) from error


def write_journal(study: optuna.Study, path: Path) -> None:
    """As a file that `JournalStorage(JournalFileBackend(path))` opens."""
    path.unlink(missing_ok=True)
    storage = JournalStorage(JournalFileBackend(str(path), JournalFileOpenLock(str(path))))
    with _quiet():
        optuna.create_study(storage=storage, study_name=NAME, direction="maximize").add_trials(study.trials)


@contextmanager
def _quiet() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)
