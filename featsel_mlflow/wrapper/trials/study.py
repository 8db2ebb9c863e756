"""The Optuna study: it proposes recipes, records trials, and finds those of earlier attempts."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import TrialState

from featsel_mlflow.wrapper.rankers.recipes import Recipe
from featsel_mlflow.wrapper.trials.trial import Trial

STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}
_PROPOSALS = 12  # tries at a recipe that is new


class Study:
    """With a `folder`, each attempt writes a journal there, and each trial its predictions.

    A resumed search takes the same steps again, with finished trials read instead of run, and so
    ends where an unbroken one would.
    """

    def __init__(
        self,
        thresholds: Sequence[float],
        rankers: Sequence[str],
        sizes: list[int],
        seed: int,
        folder: Path | None,
    ):
        self.sizes = sizes
        self._space: dict[str, BaseDistribution] = {
            "threshold": CategoricalDistribution([None, *thresholds]),
            "ranker": CategoricalDistribution(rankers),
            "step": IntDistribution(0, max(0, len(sizes) - 1)),
        }
        self._earlier: dict[Recipe, tuple[TrialState, Path]] = {}
        journals = sorted(folder.glob("study-*.log")) if folder else []
        for journal in journals:
            self._read(journal)
        self._journal = folder / f"study-{len(journals):03}.log" if folder else None
        self._sampler = optuna.samplers.TPESampler(n_startup_trials=0, multivariate=False, seed=seed)
        with _quiet():
            storage = _storage(self._journal) if self._journal else None
            self._study = optuna.create_study(storage=storage, study_name="search", direction="maximize")

    def propose(self, utilities: dict[Recipe, float]) -> Iterator[Recipe]:
        """Recipes from TPE, given what each so far is worth. It often repeats itself, so ask again."""
        with _quiet():
            view = optuna.create_study(direction="maximize", sampler=self._sampler)
        ranked = {recipe: value for recipe, value in utilities.items() if recipe.size in self.sizes}
        view.add_trials(
            [self._frozen(recipe, TrialState.COMPLETE, value) for recipe, value in ranked.items()]
        )
        for _ in range(_PROPOSALS if self.sizes else 0):
            chosen = view.ask(self._space).params
            yield Recipe(chosen["threshold"], chosen["ranker"], self.sizes[chosen["step"]])

    def restore(self, trial: Trial) -> bool:
        """Fill in a trial that an earlier attempt finished."""
        if trial.recipe not in self._earlier:
            return False
        state, path = self._earlier[trial.recipe]
        trial.state = "pruned" if state == TrialState.PRUNED else "complete"
        trial.load(path)
        return True

    def record(self, trial: Trial) -> None:
        if trial.restored:
            return
        frozen = self._frozen(
            trial.recipe, STATES[trial.state], trial.score if trial.state == "complete" else None
        )
        frozen.intermediate_values = dict(enumerate(trial.scores))
        if self._journal and trial.state != "failed":  # first, so that the journal never promises too much
            frozen.set_user_attr("file", f"{self._journal.stem}-{trial.number}.npz")
            trial.save(self._journal.with_name(frozen.user_attrs["file"]))
        self._study.add_trial(frozen)

    def _frozen(self, recipe: Recipe, state: TrialState, value: float | None) -> optuna.trial.FrozenTrial:
        parameters: dict[str, object] = {"threshold": recipe.threshold}
        if recipe.size is not None:
            parameters |= {
                "ranker": recipe.ranker,
                "step": int(np.searchsorted(self.sizes[:-1], recipe.size)),
            }
        space = {name: self._space[name] for name in parameters}
        return optuna.trial.create_trial(
            state=state,
            value=value,
            params=parameters,
            distributions=space,
            user_attrs={"recipe": list(recipe)},
        )

    def _read(self, journal: Path) -> None:
        storage = _storage(journal)
        for name in optuna.get_all_study_names(storage):
            for trial in optuna.load_study(study_name=name, storage=storage).trials:
                if "file" in trial.user_attrs:
                    self._earlier[Recipe(*trial.user_attrs["recipe"])] = (
                        trial.state,
                        journal.with_name(trial.user_attrs["file"]),
                    )


class _SoleWriter:
    """Each journal has one writer, and a lock file would outlive a killed one."""

    def acquire(self) -> bool:
        return True

    def release(self) -> None:
        pass


def _storage(journal: Path) -> JournalStorage:
    return JournalStorage(JournalFileBackend(str(journal), lock_obj=_SoleWriter()))  # type: ignore[arg-type]


@contextmanager
def _quiet() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)
