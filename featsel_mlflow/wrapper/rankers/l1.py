"""The order in which columns enter an L1-penalised linear model as its penalty eases."""

import warnings

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso, lars_path

from featsel_mlflow.wrapper.fold import Fold
from featsel_mlflow.wrapper.models.encoding import Encoder

PATH_STEPS = 40
NEWTON_STEPS = 2  # for each step of the path, which starts from the one before


def entry_order(fold: Fold, candidates: np.ndarray, count: int) -> np.ndarray:
    problem, rows = fold.problem, fold.split.train
    features, y = np.union1d(candidates, fold.forced).astype(int), problem.target.take(rows)
    X, weights = (problem.matrix(rows, features), y.relative_weights)
    encode = Encoder(X, problem.columns(features).levels, impute=True, standardise=True)
    design, owners, root = (
        encode(X),
        problem.features.owners(features)[encode.owners],
        np.sqrt(weights)[:, None],
    )
    design = (design - np.average(design, axis=0, weights=weights)) * root
    forced = np.isin(owners, fold.forced)
    # A forced column counts as picked, so the others compete on what it leaves unexplained.
    basis = np.linalg.qr(design[:, forced])[0]
    design = design[:, ~forced] - basis @ (basis.T @ design[:, ~forced])
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        if y.classify:
            path = _logistic_path(design / root, y.values, weights)
        else:
            path = _lasso_path(design, (y.values - y.mean) * root[:, 0])
    entered = (path > 0).any(axis=1)
    step = (path > 0).argmax(axis=1)
    order = np.lexsort([-path[np.arange(len(path)), step], step, ~entered])
    return np.asarray(pd.unique(owners[~forced][order])[:count])


def _lasso_path(design: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.abs(lars_path(design, y / y.std(), method="lasso")[2])


def _logistic_path(design: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """|coefficient| by column and step, the largest over each class against the rest."""
    classes = np.unique(y)
    members = [y == label for label in classes[len(classes) == 2 :]]
    first = max(1e-9, *(np.abs(design.T @ (weights * member)).max() for member in members))
    penalties = first / np.geomspace(1.02, 300, PATH_STEPS)
    return np.asarray(
        np.max([_one_class_path(design, member, weights, penalties) for member in members], axis=0)
    )


def _one_class_path(
    design: np.ndarray, member: np.ndarray, weights: np.ndarray, penalties: np.ndarray
) -> np.ndarray:
    """Each Newton step is a weighted lasso. scikit-learn's L1 solvers differ between its releases."""
    lasso, margin, path = (
        Lasso(warm_start=True),
        np.full(len(member), logit(np.average(member, weights=weights))),
        [],
    )
    for penalty in penalties:
        for _ in range(NEWTON_STEPS):
            chance = expit(margin)
            curvature = (chance * (1 - chance)).clip(1e-5)
            lasso.alpha = penalty / (weights @ curvature)
            margin = lasso.fit(design, margin + (member - chance) / curvature, weights * curvature).predict(
                design
            )
        path.append(np.abs(lasso.coef_))
    return np.column_stack(path)
