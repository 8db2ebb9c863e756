"""A few columns that carry nearly all of the gain. Only a person can tell whether they are leaks."""

import numpy as np

from featsel_mlflow.errors import ModelError
from featsel_mlflow.wrapper.fold import ALWAYS_FITTED, Fold
from featsel_mlflow.wrapper.models.workers import Workers
from featsel_mlflow.wrapper.result import Reliance
from featsel_mlflow.wrapper.study import Study
from featsel_mlflow.wrapper.trial import Trial, choose

FEW = 6  # columns, and at most half of the table's
REMAINDER = 0.2  # of the proxy's gain, that may be left without them
NOTABLE = 0.1  # of that gain: a further column that carries this much is named too
_FOLDS, _COLUMNS = 2, 30


def find_reliance(study: Study, chosen: Trial, workers: Workers) -> Reliance | None:
    """The proxy takes out one column at a time, since leaks stand in for each other. The model confirms."""
    if chosen is not choose(study.rule, study.complete):  # other rows overruled those at hand
        return None
    objective = study.objective
    statistics, folds = objective.whole.statistics(), objective.folds[-_FOLDS:]
    left = np.union1d(
        chosen.columns[:_COLUMNS], np.argsort(-statistics.relevance(), kind="stable")[:_COLUMNS]
    )
    taken, gains = [], []
    for _ in range(min(FEW, len(statistics.everything) // 2) + 1):
        measured = workers.map(lambda fold, left=left: _gain_and_credit(fold, left), folds)  # type: ignore[misc]
        gain, credit = (sum(each) for each in zip(*measured, strict=True))
        gains.append(gain)
        taken.append(left[np.argmax(credit)])
        left = left[left != taken[-1]]
    shares = np.array(gains).clip(0) / max(gains[0], 1e-12)
    settled = (shares <= REMAINDER) & (-np.diff(shares, append=shares[-1]) < NOTABLE)
    if gains[0] <= 0 or not settled.any():
        return None
    few = np.array(taken[: settled.argmax()])
    others = np.setdiff1d(statistics.everything, few)
    try:
        score = study.scored(others, ALWAYS_FITTED).score
    except ModelError:
        return None
    halved = score - study.chance <= (chosen.score - study.chance) / 2
    return Reliance(list(statistics.table.names[few]), score) if halved else None


def _gain_and_credit(fold: Fold, columns: np.ndarray) -> tuple[float, np.ndarray]:
    """The squared error that the proxy saves on the test rows, and each column's credit."""
    target, fit = fold.problem.target, fold.fit_proxy(columns)
    guess, test = target.take(fold.split.train).mean, target.take(fold.split.test)
    saved = ((test.truth - guess) ** 2 - (test.truth - fit.predictions) ** 2).reshape(len(test.values), -1)
    saved = np.average(saved.sum(axis=1), weights=test.weights)
    return float(saved), fit.credit
