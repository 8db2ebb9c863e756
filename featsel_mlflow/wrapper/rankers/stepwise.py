"""Forward and backward search on a score that is cross-validated within the fold's training rows."""

from collections.abc import Callable

import numpy as np

from featsel_mlflow.filters.ranking import last_best, shortlist_note
from featsel_mlflow.parallel import in_slices
from featsel_mlflow.wrapper.fold import Fold
from featsel_mlflow.wrapper.models.estimators import Linear
from featsel_mlflow.wrapper.rankers.linear import LinearSteps

SHORTLIST = 20
LINEAR_SHORTLIST = 2000


class Validation:
    """Scores of sets of columns, for a ranking on `fold`. Each includes the forced ones."""

    def __init__(self, fold: Fold, folds: list[Fold] | None = None, shortlist: int = SHORTLIST):
        self.fold, self.folds, self.shortlist = fold, folds or fold.inner_folds(), shortlist
        problem = fold.problem
        self.in_bulk = (
            isinstance(problem.model, Linear)
            and problem.target.class_count <= 2
            and problem.target.weights is None
            and bool(problem.metric.weighted)
        )

    def score(self, columns: frozenset[int]) -> float:
        return float(np.mean([fold.score(columns | set(fold.forced)) for fold in self.folds]))

    def scores(self, sets: list[frozenset[int]]) -> np.ndarray:
        out = np.empty(len(sets))

        def score(part: slice) -> None:
            out[part] = [self.score(columns) for columns in sets[part]]

        in_slices(score, len(sets), 10**6)
        return out

    def additions(self, candidates: np.ndarray) -> Callable[[list[int], np.ndarray], np.ndarray]:
        """A function for the score of the picks with each of some candidates added."""
        forced = self.fold.forced.tolist()
        columns = np.array([*candidates, *forced])
        steps = [LinearSteps(fold.problem, fold.split, columns) for fold in self.folds if self.in_bulk]

        def scores(picks: list[int], left: np.ndarray) -> np.ndarray:
            out = np.full(len(left), np.nan)
            if steps:
                out = np.mean([step.scores(forced + picks, left) for step in steps], axis=0)
            out[np.isnan(out)] = self.scores([frozenset([*picks, column]) for column in left[np.isnan(out)]])
            return out

        return scores

    def shortlisted(self, name: str, candidates: np.ndarray, most: int) -> np.ndarray:
        if len(candidates) <= most:
            return candidates
        by = "jmi" if most <= 200 else "mutual_information"
        self.fold.notes.add(f"{name} {shortlist_note(most, by)}.")
        return np.sort(self.fold.rank(candidates, most, by))


def forward(
    fold: Fold, candidates: np.ndarray, count: int, validation: Validation | None = None
) -> np.ndarray:
    validation = validation or Validation(fold)
    most = LINEAR_SHORTLIST if validation.in_bulk else validation.shortlist
    left = validation.shortlisted("forward", candidates, max(most, count))
    scores = validation.additions(left)
    picks: list[int] = []
    for _ in range(count):
        best = int(np.argmax(scores(picks, left).round(12)))
        picks, left = [*picks, int(left[best])], np.delete(left, best)
    return np.array(picks)


def backward(
    fold: Fold, candidates: np.ndarray, count: int, validation: Validation | None = None
) -> np.ndarray:
    validation = validation or Validation(fold)
    left = validation.shortlisted("backward", candidates, max(validation.shortlist, count)).tolist()
    removed = []
    while len(left) > 1:  # to the end, so that those that stay are in order too
        without = validation.scores([frozenset(left) - {column} for column in left]).round(12)
        removed.append(left.pop(last_best(without)))
    return np.array(left + removed[::-1])[:count]
