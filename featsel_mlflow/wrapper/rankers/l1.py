"""The order in which columns enter an L1-penalised linear model as its penalty eases."""

import warnings
from threading import Lock

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from featsel_mlflow.wrapper.evaluation.encoding import Encoder
from featsel_mlflow.wrapper.evaluation.fold import Fold

PATH_STEPS = 40
_LIBLINEAR = Lock()  # its random state is global, so two threads would make each other unrepeatable


def entry_order(fold: Fold, candidates: np.ndarray, count: int) -> np.ndarray:
    return fold.memo.get(("l1", candidates.tobytes()), lambda: _whole_order(fold, candidates))[:count]


def _whole_order(fold: Fold, candidates: np.ndarray) -> np.ndarray:
    problem, rows = fold.bench.problem, fold.split.train
    columns = np.concatenate([candidates, fold.forced])
    X = problem.matrix(rows, columns)
    y = problem.target.values[rows]
    encode = Encoder(X, problem.data.table.levels[columns], impute=True, standardise=True)
    design = encode(X)
    design -= design.mean(axis=0)
    forced = encode.owners >= len(candidates)
    # A forced column counts as picked, so the others compete on what it leaves unexplained.
    basis = np.linalg.qr(design[:, forced])[0]
    design = design[:, ~forced] - basis @ (basis.T @ design[:, ~forced])
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        path = _logistic_path(design, y) if problem.target.classify else _lasso_path(design, y)
    entered = (path > 0).any(axis=1)
    step = (path > 0).argmax(axis=1)
    order = np.lexsort([-path[np.arange(len(path)), step], step, ~entered])
    owners = encode.owners[~forced][order]
    return np.asarray(candidates[owners[np.sort(np.unique(owners, return_index=True)[1])]])


def _lasso_path(design: np.ndarray, y: np.ndarray) -> np.ndarray:
    from sklearn.linear_model import lars_path

    return np.abs(lars_path(design, (y - y.mean()) / y.std(), method="lasso")[2])


def _logistic_path(design: np.ndarray, y: np.ndarray) -> np.ndarray:
    """|coefficient| by column and step, the largest over each class against the rest."""
    from sklearn.linear_model import LogisticRegression

    classes = np.unique(y)
    members = [y == label for label in classes[len(classes) == 2 :]]
    first = 1 / max(1e-9, *(np.abs(design.T @ (member - member.mean())).max() for member in members))
    path = np.zeros((design.shape[1], PATH_STEPS))
    for step, strength in enumerate(first * np.geomspace(1.02, 300, PATH_STEPS)):
        model = LogisticRegression(
            C=strength, l1_ratio=1, solver="liblinear", intercept_scaling=10, random_state=0
        )
        with _LIBLINEAR:
            path[:, step] = np.max([np.abs(model.fit(design, member).coef_[0]) for member in members], axis=0)
    return path
