"""Importances on held-out rows: of columns, of whole clusters, and by the model's own account."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from featsel_mlflow.wrapper.evaluation.fold import Fold
from featsel_mlflow.wrapper.evaluation.weighted import defined_mean
from featsel_mlflow.wrapper.trials.trial import Trial

PERMUTED = 15  # clusters for each threshold, and columns for the baseline
PERMUTED_IN_CHOICE = 50
_HELD_OUT_ROWS = 200
KINDS = ("permutation_importance", "cluster_importance", "model_importance")


def across_thresholds(folds: list[Fold], whole: Fold, sweep: list[Trial]) -> pd.DataFrame:
    """A row for each column that stands at each threshold; threshold 1 is all columns.

    `permutation_importance` shuffles the column in that threshold's model, and
    `cluster_importance` shuffles its whole cluster together in the model of all columns.
    """
    names, frames = whole.bench.problem.data.table.names, []
    baseline = next((trial for trial in sweep if trial.role == "baseline"), None)
    for trial in sweep:
        leaders = whole.leaders(trial.recipe.threshold)
        frame = _measure(folds, whole, trial, leaders, PERMUTED, baseline)
        frame.insert(0, "threshold", trial.recipe.threshold if trial is not baseline else 1.0)
        frame.insert(1, "list", trial.role)
        frames.append(frame.assign(cluster_size=np.bincount(leaders, minlength=len(names))[trial.columns]))
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()


def of_choice(folds: list[Fold], whole: Fold, chosen: Trial, stand_ins: np.ndarray) -> pd.DataFrame:
    """A fold that picked a near-copy of a chosen column counts toward that column."""
    frame = _measure(folds, whole, chosen, stand_ins, PERMUTED_IN_CHOICE, None).set_index("feature")
    return frame.drop(columns=["cluster_importance", "cluster_importance_std"])


def _measure(
    folds: list[Fold], whole: Fold, trial: Trial, leaders: np.ndarray, most: int, baseline: Trial | None
) -> pd.DataFrame:
    workers, width = whole.bench.workers, len(leaders)
    pairs = list(zip(folds, map(np.sort, trial.lists), strict=True))

    def own(pair: tuple[Fold, np.ndarray]) -> np.ndarray:
        weights = pair[0].fit(pair[1]).model.importances
        if weights is None:
            return np.full(width, np.nan)
        return np.bincount(leaders[pair[1]], weights / (weights.sum() or 1), width)

    measured = {kind: np.full((len(folds), width), np.nan) for kind in KINDS}
    measured["model_importance"] = np.array(workers.map(own, pairs))
    promise = measured["model_importance"].mean(axis=0)
    promise = whole.statistics().relevance() if np.isnan(promise).any() else promise
    leading = trial.columns[np.argsort(-promise[trial.columns], kind="stable")[:most]]

    def permuted(pair: tuple[Fold, np.ndarray]) -> np.ndarray:
        fold, columns = pair
        return _losses(fold, columns, [np.flatnonzero(leaders[columns] == leader) for leader in leading])

    measured["permutation_importance"][:, leading] = workers.map(permuted, pairs)
    if baseline is not None:
        measured["cluster_importance"][:, leading] = workers.map(
            permuted, zip(folds, baseline.lists, strict=True)
        )
    frame = pd.DataFrame({"feature": whole.bench.problem.data.table.names[trial.columns]})
    for kind, values in measured.items():
        frame[kind] = mean = defined_mean(values[:, trial.columns])
        frame[f"{kind}_std"] = np.sqrt(defined_mean((values[:, trial.columns] - mean) ** 2))
    return frame


def _losses(fold: Fold, columns: np.ndarray, groups: Sequence[np.ndarray]) -> np.ndarray:
    """The score lost when each group of places in `columns` is shuffled together."""
    problem, model = fold.bench.problem, fold.fit(columns).model
    known: dict[bytes, float] = fold.memo.get(("losses", columns.tobytes()), dict)
    due = [group for group in groups if len(group) and group.tobytes() not in known]
    if due:
        rows = _held_out(fold)
        X = np.ascontiguousarray(problem.matrix(rows, columns))
        y = problem.target.values[rows]
        shuffle = np.random.default_rng(fold.bench.settings.seed).permutation(len(rows))
        if b"" not in known:
            known[b""] = problem.metric.score(model, X, y)
        for group in due:
            original = X[:, group]
            X[:, group] = original[shuffle]
            known[group.tobytes()] = known[b""] - problem.metric.score(model, X, y)
            X[:, group] = original
    return np.array([known[group.tobytes()] if len(group) else 0.0 for group in groups])


def _held_out(fold: Fold) -> np.ndarray:
    """Test rows spread evenly over the target's values, with a few of every class."""
    rows, target = fold.split.test, fold.bench.problem.target
    most = max(_HELD_OUT_ROWS, len(rows) // 5)
    if len(rows) <= most:
        return rows
    rows = rows[np.argsort(target.values[rows], kind="stable")]
    chosen = np.zeros(len(rows), bool)
    chosen[np.linspace(0, len(rows) - 1, most).astype(int)] = True
    if target.classify:
        y = target.values[rows]
        chosen |= np.arange(len(rows)) - np.searchsorted(y, y) < 10
    return np.asarray(rows[chosen])
