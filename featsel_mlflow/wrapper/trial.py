"""One trial's record, and comparisons between trials."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from featsel_mlflow.errors import InputError
from featsel_mlflow.wrapper.bootstrap import MEASURED
from featsel_mlflow.wrapper.models.weighted import defined_mean
from featsel_mlflow.wrapper.selection import Candidates, SelectionRule


class Recipe(NamedTuple):
    """How to get a list from any rows. The empty recipe is all columns."""

    threshold: float | None = None
    ranker: str | None = None
    size: int | None = None


class Step(NamedTuple):
    """A fold's own list, scored on that fold. Both scores carry their bootstrap draws."""

    columns: np.ndarray
    score: np.ndarray  # by the metric
    skill: np.ndarray  # Brier's, if the predictions are probabilities, and otherwise empty
    by_proxy: bool
    price: float = 0.0
    restored: bool = False  # from an earlier attempt

    def merit(self, unit: float) -> np.ndarray:
        """A metric of ranks or labels is noisy on few rows and blind near 1, so the skill counts too."""
        return ((self.score + unit * self.skill) / 2 if len(self.skill) else self.score) - unit * self.price


@dataclass(eq=False)
class Trial:
    """Steps are taken in order, the proxy's first, and a pruned trial has only the first few."""

    number: int
    recipe: Recipe
    challenger: bool
    state: Literal["running", "complete", "pruned", "failed"] = "running"
    columns: np.ndarray = field(default_factory=lambda: np.empty(0, int))  # chosen on all rows
    steps: list[Step] = field(default_factory=list)
    error: InputError | None = None
    label: str | None = None  # of a list that is the same in every fold, and does not compete
    origin: str = ""  # that list's role
    in_blocks: int = 0  # columns beyond one for each of its blocks

    @property
    def model_steps(self) -> list[Step]:
        """Those of the user's model, and not the proxy."""
        return [step for step in self.steps if not step.by_proxy]

    @property
    def lists(self) -> list[np.ndarray]:
        return [step.columns for step in self.model_steps]

    @property
    def score(self) -> float:
        return float(np.mean([step.score[MEASURED] for step in self.model_steps or self.steps]))

    @property
    def price(self) -> float:
        return float(np.mean([step.price for step in self.steps]))

    @property
    def size(self) -> int:
        return self.length + self.in_blocks

    @property
    def length(self) -> int:
        """With a block counted as one."""
        return len(self.columns)

    @property
    def in_sweep(self) -> bool:
        return self.role in ("baseline", "threshold")

    @property
    def role(self) -> str:
        if self.origin:
            return self.origin
        if self.recipe.ranker is not None:
            return "ranked"
        return "baseline" if self.recipe.threshold is None else "threshold"

    def merit(self, unit: float, steps: int | None = None) -> np.ndarray:
        return defined_mean(np.array([step.merit(unit) for step in self.steps[:steps]]))

    def difference(self, other: "Trial") -> np.ndarray:
        """From a complete trial's score, on the folds that this one ran, or else on the proxy's."""
        pairs = (
            zip(self.model_steps, other.model_steps, strict=False)
            if self.model_steps
            else zip(self.steps, other.steps, strict=False)
        )
        return defined_mean(np.array([ours.score - theirs.score for ours, theirs in pairs]))


def candidates(trials: list[Trial], anchor: Trial, unit: float) -> Candidates:
    """A pruned trial is placed by its gap to the complete `anchor`, on the steps that it took."""
    score, best = defined_mean(np.array([step.score for step in anchor.model_steps])), anchor.merit(unit)
    return Candidates(
        np.array([trial.size for trial in trials]),
        np.array([trial.challenger for trial in trials]),
        np.array([score + trial.difference(anchor) for trial in trials]),
        np.array([best + trial.merit(unit) - anchor.merit(unit, len(trial.steps)) for trial in trials]),
    )


def choose(rule: SelectionRule, complete: list[Trial]) -> Trial:
    return complete[int(rule.winners(candidates(complete, longest(complete), rule.unit))[MEASURED])]


def longest(complete: list[Trial]) -> Trial:
    """All columns, or the longest list if the model failed on those."""
    return max(complete, key=lambda trial: (trial.size, -trial.number))


def frontier(complete: list[Trial]) -> list[Trial]:
    """From short to long, each list that beats every shorter one."""
    front: list[Trial] = []
    for trial in sorted(complete, key=lambda trial: (trial.size, -trial.score, trial.number)):
        if not front or trial.score > front[-1].score:
            front.append(trial)
    return front
