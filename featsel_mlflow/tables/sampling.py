"""A sample of the rows that ignores their order, and keeps rare classes and heavy rows."""

from dataclasses import replace

import numpy as np

from featsel_mlflow.tables.target import Target

RARE_ROWS = 100  # that a sample keeps of each class


def sample_rows(keys: np.ndarray, target: Target | None, size: int) -> tuple[np.ndarray, Target | None]:
    """About `size` rows with the lowest keys, and their target: each class's share, but rare ones in full.

    A heavy row is likelier to be taken, and a light one that is taken stands for those left out
    (priority sampling: Duffield, Lund and Thorup 2007).
    """
    weights = None if target is None else target.weights
    if weights is not None:
        keys = (np.argsort(np.argsort(keys, kind="stable")) + 0.5) / len(keys) / weights
    classes = _strata(target, len(keys))
    order = np.lexsort([keys, classes])
    _, starts, counts = np.unique(classes[order], return_index=True, return_counts=True)
    quotas = np.minimum(counts, np.maximum(np.ceil(counts * size / len(keys)), RARE_ROWS)).astype(int)
    rows = np.concatenate([order[at : at + quota] for at, quota in zip(starts, quotas, strict=True)])
    if target is None or weights is None:
        return rows, target and target.take(rows)
    least = np.where(quotas < counts, 1 / keys[order[starts + np.minimum(quotas, counts - 1)]], 0)
    return rows, replace(target.take(rows), weights=np.maximum(weights[rows], np.repeat(least, quotas)))


def enough_rows(target: Target, size: int) -> int:
    """More than `size`, if a sample of that many would have to overstate even the second commonest class."""
    rows = len(target.values)
    return int(max(size, RARE_ROWS * rows // np.sort(np.bincount(_strata(target, rows).astype(int)))[-2:][0]))


def _strata(target: Target | None, count: int) -> np.ndarray:
    return target.values if target and target.classify else np.zeros(count)
