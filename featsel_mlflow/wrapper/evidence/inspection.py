"""What the finished trials show of each column: its importances on held-out rows, and its stability."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from featsel_mlflow.wrapper.fold import Fold
from featsel_mlflow.wrapper.models.weighted import defined_mean
from featsel_mlflow.wrapper.models.workers import Workers
from featsel_mlflow.wrapper.trial import Trial

PERMUTED = 15  # clusters for each threshold, and columns for the baseline
MOST_PERMUTED = 500  # of the chosen list, since the cost grows with the square of its length
FOLLOWED = 3  # a threshold's leaders, shuffled at every higher one too, to show what they gained
HELD_OUT_ROWS = 200
RAREST_ROWS = 20, 4  # more rows are taken until the rarest of two classes, or of many, has these
_CELLS_AT_ONCE = 1_000_000
KINDS = ("permutation_importance", "cluster_importance", "model_importance")


class Importances:
    def __init__(self, folds: list[Fold], whole: Fold, workers: Workers):
        self._folds, self._whole, self._workers = folds, whole, workers
        self._scores: dict[tuple[Fold, bytes], dict[bytes, float]] = {}  # of a model, by what was shuffled

    def across_thresholds(self, sweep: list[Trial]) -> pd.DataFrame:
        """A row for each column that stands at each threshold; threshold 1 is all columns.

        `permutation_importance` shuffles the column in that threshold's model, and
        `cluster_importance` shuffles its whole cluster together in the model of all columns.
        """
        baseline, frames = next((trial for trial in sweep if trial.role == "baseline"), None), []
        followed = np.empty(0, int)
        for trial in reversed(sweep):
            representatives = self._whole.representatives(trial.recipe.threshold)
            frame = self._measure(trial, representatives, PERMUTED, baseline, followed)
            followed = np.union1d(
                followed, trial.columns[frame.permutation_importance.nlargest(FOLLOWED).index]
            )
            frame.insert(0, "threshold", 1.0 if trial is baseline else trial.recipe.threshold)
            frame.insert(1, "list", trial.role)
            frames.append(frame.assign(cluster_size=np.bincount(representatives)[trial.columns]))
        return pd.concat(frames[::-1], ignore_index=True) if frames else pd.DataFrame()

    def of_choice(self, chosen: Trial, representatives: np.ndarray) -> pd.DataFrame:
        """A fold that picked a near-copy of a chosen column counts toward that column."""
        frame = self._measure(chosen, representatives, MOST_PERMUTED, None, chosen.columns[:0]).set_index(
            "feature"
        )
        frame = frame.drop(columns=["cluster_importance", "cluster_importance_std"])
        pairs = self._with_folds(chosen)
        if pairs[0][0].pooled:  # such folds are too small to match their rows, or to differ by
            return frame.assign(
                score_lost=frame.permutation_importance / 2, score_lost_low=np.nan, score_lost_high=np.nan
            )

        measured = frame.permutation_importance.notna().to_numpy()

        def lost(pair: tuple[Fold, np.ndarray]) -> np.ndarray:
            fold, columns = pair
            owners = representatives[fold.features.owners(columns)]
            groups = [np.flatnonzero(owners == each) for each in chosen.columns[measured]]
            present, losses = [at for at, group in enumerate(groups) if len(group)], np.zeros(len(groups))
            intact, *others = _shuffled_scores(
                fold, columns, [columns[:0], *(groups[at] for at in present)], matched=True
            )
            losses[present] = (intact - np.array(others)) / 2  # a wrong value costs twice as much as none
            return losses

        losses = np.array(self._workers.map(lost, pairs))
        mean, count = defined_mean(losses), len(pairs)
        # The folds share their training rows, so they differ too little (Nadeau and Bengio 2003).
        overlap = np.mean([len(fold.split.test) / len(fold.split.train) for fold, _ in pairs])
        variance = defined_mean((losses - mean) ** 2) * count / max(1, count - 1) * (1 / count + overlap)
        reach = stdtrit(count - 1, 0.975) * np.sqrt(variance)
        figures = {"score_lost": mean, "score_lost_low": mean - reach, "score_lost_high": mean + reach}
        return frame.join(pd.DataFrame(figures, frame.index[measured]))

    def _measure(
        self, trial: Trial, representatives: np.ndarray, most: int, baseline: Trial | None, also: np.ndarray
    ) -> pd.DataFrame:
        width, pairs = len(representatives), self._with_folds(trial)

        def own(pair: tuple[Fold, np.ndarray]) -> np.ndarray:
            fold, columns = pair
            if (weights := fold.fit(columns).importances) is None:
                return np.full(width, np.nan)
            return np.bincount(representatives[columns], weights / (weights.sum() or 1), width)

        measured = {kind: np.full((len(pairs), width), np.nan) for kind in KINDS}
        measured["model_importance"] = np.array(self._workers.map(own, pairs))
        promise = measured["model_importance"].mean(axis=0)
        promise = self._whole.statistics().relevance() if np.isnan(promise).any() else promise
        leading = trial.columns[np.argsort(-promise[trial.columns], kind="stable")[:most]]
        leading = np.append(leading, np.setdiff1d(np.intersect1d(also, trial.columns), leading))

        def permuted(pool: list[tuple[Fold, np.ndarray]]) -> np.ndarray:
            groups = [
                [np.flatnonzero(representatives[fold.features.owners(columns)] == each) for each in leading]
                for fold, columns in pool
            ]
            return _pooled_losses(pool, groups) if pool[0][0].pooled else self._losses(*pool[0], groups[0])

        models = [pairs, *([self._with_folds(baseline)[: len(pairs)]] if baseline else [])]
        pools = models if pairs[0][0].pooled else [[pair] for each in models for pair in each]
        losses = np.reshape(self._workers.map(permuted, pools), (len(models), -1, len(leading)))
        for kind, some in zip(KINDS, losses, strict=False):
            measured[kind][:, leading] = some
        figures = {"feature": self._whole.features.names[trial.columns]}
        for kind, values in measured.items():
            figures[kind] = mean = defined_mean(values[:, trial.columns])
            figures[f"{kind}_std"] = np.sqrt(defined_mean((values[:, trial.columns] - mean) ** 2))
        return pd.DataFrame(figures)

    def _with_folds(self, trial: Trial) -> list[tuple[Fold, np.ndarray]]:
        return list(zip(self._folds, map(np.sort, trial.lists), strict=False))

    def _losses(self, fold: Fold, columns: np.ndarray, groups: Sequence[np.ndarray]) -> np.ndarray:
        """The score lost when each group of places in `columns` is shuffled together."""
        groups = [columns[:0], *groups]
        known = self._scores.setdefault((fold, columns.tobytes()), {})
        if due := {group.tobytes(): group for group in groups if group.tobytes() not in known}:
            known |= zip(due, _shuffled_scores(fold, columns, list(due.values())), strict=True)
        return known[b""] - np.array([known[group.tobytes()] for group in groups[1:]])


def _shuffled_scores(
    fold: Fold, columns: np.ndarray, groups: list[np.ndarray], matched: bool = False
) -> Iterator[float]:
    problem, model, rows = fold.problem, fold.model(columns), _held_out(fold)
    X, y = problem.matrix(rows, columns), problem.target.take(rows)
    shuffle = np.random.default_rng(fold.settings.seed).permutation(len(rows))
    donors = _like_rows(X, groups) if matched else [shuffle] * len(groups)
    at_once = int(np.clip(_CELLS_AT_ONCE // X.size, 1, len(groups)))
    versions = np.repeat(X[:, None], at_once, axis=1)
    for start in range(0, len(groups), at_once):
        some = groups[start : start + at_once]
        for at, group in enumerate(some):
            versions[:, at, group] = X[:, group][donors[start + at]]
        yield from problem.metric.of_versions(model, versions[:, : len(some)], y)
        for at, group in enumerate(some):
            versions[:, at, group] = X[:, group]


def _like_rows(X: np.ndarray, groups: list[np.ndarray]) -> list[np.ndarray]:
    """For each group, a partner for each row: one for which the other columns predict a like value.

    Swapping with it takes away only what the other columns cannot make up for.
    """
    if X.shape[1] > MOST_PERMUTED and (places := np.unique(np.concatenate(groups))).size:
        X, groups = X[:, places], [np.searchsorted(places, group) for group in groups]
    ranks = pd.DataFrame(X).rank(pct=True).fillna(0.5).to_numpy()
    scores = (ranks - ranks.mean(axis=0)) / ranks.std(axis=0).clip(1e-9)
    # The ridge grows with the columns, which on few rows would otherwise predict each other by luck.
    precision = np.linalg.inv(scores.T @ scores + (0.01 + X.shape[1] ** 2 / len(X)) * np.eye(X.shape[1]))
    swap, partners = (np.arange(len(X)) ^ 1).clip(max=len(X) - 1), []
    for group in groups:
        own = scores @ precision[:, group] @ np.linalg.inv(precision[np.ix_(group, group)])
        predicted = (scores[:, group] - own)[:, :1].sum(axis=1).round(9)
        order = np.lexsort([np.arange(len(X)) * 0.6180339887 % 1, predicted])
        partners.append(order[swap][np.argsort(order)])
    return partners


def _pooled_losses(pool: list[tuple[Fold, np.ndarray]], groups: list[list[np.ndarray]]) -> np.ndarray:
    """A pooled fold may have one row, so the shuffled values come from the whole table."""
    problem, predictions = pool[0][0].problem, []
    donors = np.random.default_rng(pool[0][0].settings.seed).permutation(problem.data.table.rows)
    for (fold, columns), own in zip(pool, groups, strict=True):
        X, shuffled = (problem.matrix(rows, columns) for rows in (fold.split.test, donors[fold.split.test]))
        versions = (
            np.where(np.isin(np.arange(X.shape[1]), group), shuffled, X) for group in [columns[:0], *own]
        )
        predictions.append([fold.model(columns).predict(version) for version in versions])
    y = problem.target.take(np.concatenate([fold.split.test for fold, _ in pool]))
    scores = [
        problem.metric.of_predictions(y, np.concatenate(each)) for each in zip(*predictions, strict=True)
    ]
    return np.asarray(scores[0] - np.array(scores[1:]))


def _held_out(fold: Fold) -> np.ndarray:
    """Test rows spread evenly over the target's values, so that each class keeps its share."""
    rows, target = fold.split.test, fold.problem.target
    count = max(HELD_OUT_ROWS, len(rows) // 5)
    if target.classify:
        rarest = np.unique(target.values[rows], return_counts=True)[1].min()
        enough = max(
            2 * RAREST_ROWS[0] // target.class_count, RAREST_ROWS[1]
        )  # the classes' errors average out
        count = max(count, enough * len(rows) // rarest)
    if len(rows) <= count or target.weights is not None:
        return rows
    some = rows[np.argsort(target.values[rows], kind="stable")][
        (2 * np.arange(count) + 1) * len(rows) // (2 * count)
    ]
    # A target that is mostly zero has its variance in a few rows.
    return np.asarray(
        some if np.isclose(target.values[some].var(), target.values[rows].var(), 0.22, 0) else rows
    )


def frequencies(lists: list[np.ndarray], labels: np.ndarray) -> np.ndarray:
    """For each label, the share of the lists that hold a column with it."""
    return np.asarray(
        np.mean([np.bincount(labels[each], minlength=labels.max() + 1) > 0 for each in lists], axis=0)
    )


def nogueira(frequency: np.ndarray, lists: int) -> float:
    """1 if all lists agree and about 0 for random ones (Nogueira et al. 2018); NaN if undefined."""
    share = frequency.mean()
    if lists < 2 or share in (0, 1):
        return np.nan
    return float(1 - lists / (lists - 1) * np.mean(frequency * (1 - frequency)) / (share * (1 - share)))
