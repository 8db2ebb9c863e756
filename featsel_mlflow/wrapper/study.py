"""The one Optuna study. The sweep and the path are enqueued, the sampler proposes, and the pruner prunes."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from functools import cached_property
from itertools import pairwise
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
from featsel_mlflow.wrapper.rankers import MOST_PICKS
from featsel_mlflow.wrapper.rankers.elimination import PATH, longest_on_path
from featsel_mlflow.wrapper.selection import PRICE, SelectionRule
from featsel_mlflow.wrapper.trial import Recipe, Trial, choose, longest

NAME = "search"
PROPOSALS = 8  # by the sampler, unless `trials` sets the number of trials
BATCH = 2  # proposals that run side by side
PATH_SHARE = 0.6  # of `trials`, at most
RESOLUTION, LARGE_RESOLUTION = 0.04, 0.2  # the share of the winner's size down to which gaps are halved
PRECISE = 0.003  # the standard error from which a threshold's difference from all columns needs no more folds
_STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}


class Study:
    """Trials run in batches that do not depend on the number of cores, so neither does the list."""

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
        self._proposals = PROPOSALS if settings.trials is None else settings.trials
        self._features = features = objective.problem.features
        self._width = len(features.names)
        self._sizes = range(
            max(1, len(features.forced)), min(self._width - 1, settings.max_features or self._width) + 1
        )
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

    def run(self) -> None:
        """The first trials give a list within `max_features` at once, in case the search is stopped."""
        too_many = self._sizes and self._features.sizes.sum() > (self.settings.max_features or np.inf)
        limited = [self._on_path(self._sizes[-1])] if too_many else []
        thresholds = list(map(Recipe, sorted(self.settings.thresholds, reverse=True)))
        # On a large table the thresholds follow the path, so that the pruner knows which of them cannot win.
        later = thresholds if self.objective.problem.is_large and self._path() else []
        first = [Recipe(), *limited, *([] if later else thresholds)]
        self._run(first, unpruned=first)
        if not self._sizes:
            return
        path = self._path()
        # Without the proxy the path takes long, so a few sizes go first, in case the search is stopped.
        early = [] if self.objective.proxy_steps else path[1::3]
        self._run(early)
        self._run(self._untried(path))
        self._run(later)
        challenged = False
        while self.has_list and self._budget:
            between = self._between()
            # The other rankers wait for the size to beat to settle, unless the trials may run out first.
            due = not challenged and (not between or self.settings.trials is not None)
            others = self._untried([*self._shorter(), *(self._challengers() if due else [])])
            recipes, challenged = list(dict.fromkeys(between + others))[: self._budget], challenged or due
            proposals = min(BATCH, self._proposals, self._budget - len(recipes))
            if not recipes and not proposals:
                return
            self._proposals -= proposals
            self._run([*recipes, *[None] * proposals], unpruned=between)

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

    @property
    def _budget(self) -> int:
        """How many more ranked trials there may be."""
        if self.settings.trials is None:
            return 2**31
        return max(0, self.settings.trials - sum(trial.role == "ranked" for trial in self.trials))

    def _on_path(self, size: int) -> Recipe:
        return Recipe(None, self.settings.rankers[0], size)

    def _untried(self, recipes: list[Recipe]) -> list[Recipe]:
        tried = {trial.recipe for trial in self.trials}
        return [
            recipe for recipe in dict.fromkeys(recipes) if recipe not in tried and recipe.size in self._sizes
        ]

    def _path(self) -> list[Recipe]:
        """The first ranker from long lists to short, thinned evenly if `trials` is small."""
        if not self._sizes:
            return []
        most = MOST_PICKS.get(self.settings.rankers[0], self._width) + self._sizes[0]
        most = min(most, longest_on_path(self.objective.problem))
        path = self._untried([self._on_path(size) for size in (self._sizes[0], *PATH) if size <= most])
        count = min(len(path), math.ceil(PATH_SHARE * self._budget))
        return [path[int((at + 0.5) * len(path) / count)] for at in reversed(range(count))]

    def _challengers(self) -> list[Recipe]:
        """Each other ranker at the size to beat, without the near-copies that the sweep could spare."""
        baseline = longest(self.complete)
        best = max(self.sweep, key=lambda trial: trial.difference(baseline)[MEASURED], default=None)
        threshold = best.recipe.threshold if best else None
        size = min(choose(self.rule, self.complete).length, self._sizes[-1])
        return [Recipe(threshold, ranker, size) for ranker in self.settings.rankers[1:]]

    def _shorter(self) -> list[Recipe]:
        """Halfway from the winner to the next shorter list of its kind, so that any size can be reached."""
        chosen = choose(self.rule, self.complete)
        kind = chosen.recipe.threshold, chosen.recipe.ranker or self.settings.rankers[0]
        sizes = [trial.recipe.size or 0 for trial in self.trials if trial.recipe[:2] == kind]
        below = max((size for size in sizes if size < chosen.length), default=chosen.length // 2)
        resolution = LARGE_RESOLUTION if self.objective.problem.is_large else RESOLUTION
        worthwhile = chosen.length - below > resolution * chosen.length and chosen.length <= PATH[-1]
        return [Recipe(*kind, (below + chosen.length) // 2)] if worthwhile else []

    def _between(self) -> list[Recipe]:
        """Lists to score in full although the proxy sees no gain: it misses weak columns, and fine detail."""
        path = [trial for trial in self.complete if not trial.challenger]
        if not any(self.rule.allows(trial.size) for trial in path):
            return []
        chosen, recipes = choose(self.rule, path), []
        for short, long in pairwise(sorted(path, key=lambda trial: trial.length)):
            doublings = np.log2(long.length / short.length)
            gains = doublings > 1 and long.score - short.score > PRICE * self.rule.unit * doublings
            if chosen in (short, long) and (gains or (doublings > 0.5 and not self.is_safe(short))):
                recipes.append(self._on_path(round(np.sqrt(short.length * long.length))))
        settled = {trial.recipe for trial in self.trials if trial.state != "pruned"}
        return [recipe for recipe in recipes if recipe not in settled and recipe.size in self._sizes]

    def _run(self, recipes: Sequence[Recipe | None], unpruned: Collection[Recipe] = ()) -> None:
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
            space["size"] = IntDistribution(self._sizes[0], self._sizes[-1], log=True)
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
            self._proposals = 0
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
