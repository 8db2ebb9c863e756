"""Columns that look like the id of something with several rows, such as a patient."""

from typing import NamedTuple

import numpy as np

from featsel_mlflow.tables.screening import named_like_an_id
from featsel_mlflow.tables.table import Table
from featsel_mlflow.tables.target import Target

LEAST_IDS = 20
PLAIN = 0.9  # the share of the target's variance that gives an id away by itself
NOTABLE = 0.2  # the share that does, if the id also fixes `LEAST_FIXED` other columns
LEAST_FIXED = 3
_UNNAMED = 10  # columns of whole numbers that are tried although no name suggests them
_MOST_PAIRS, _MOST_COLUMNS = 2000, 500


class Grouping(NamedTuple):
    name: str
    purity: float  # the share of the target's variance that it explains
    labels: bool  # it is text, or named like an id, so it cannot be a measurement


def groupings(table: Table, target: Target) -> list[Grouping]:
    """Every label that all but decides the target, or else the finest column that others follow."""
    labels = (table.levels >= LEAST_IDS) | np.array([named_like_an_id(name) for name in table.names])
    plain, likely = [], []
    for column in np.union1d(np.flatnonzero(labels), _widest_whole_numbers(table)):
        present = np.flatnonzero(~np.isnan(table.values[column]))
        values, ids = np.unique(table.values[column][present], return_inverse=True)
        if not LEAST_IDS <= len(values) <= len(present) / 1.5 or len(present) < 0.8 * table.rows:
            continue
        if (values % 1).any():
            continue
        found = Grouping(table.names[column], _purity(ids, target.take(present)), bool(labels[column]))
        if found.labels and found.purity >= PLAIN:
            plain.append(found)
        elif found.purity >= NOTABLE and _fixed_columns(table, present, ids) > LEAST_FIXED:  # and itself
            likely.append((len(values), found))
    return plain or [found for _, found in sorted(likely)[-1:]]


def _widest_whole_numbers(table: Table) -> np.ndarray:
    head = table.values[:, :200]
    span = np.nan_to_num(np.fmax.reduce(head, axis=1) - np.fmin.reduce(head, axis=1))
    whole = np.flatnonzero(~(head % 1 > 0).any(axis=1) & (span >= LEAST_IDS))
    whole = whole[[name not in table.dates for name in table.names[whole]]]
    return whole[np.argsort(-span[whole], kind="stable")[:_UNNAMED]]


def _purity(ids: np.ndarray, target: Target) -> float:
    y, sizes = target.values, np.bincount(ids)
    if target.classify:  # Gini impurity is the variance of class indicators
        cells, counts = np.unique(ids * target.class_count + y, return_counts=True)
        within = len(y) - (counts**2 / sizes[(cells // target.class_count).astype(int)]).sum()
        total = len(y) - (np.bincount(y.astype(int)) ** 2).sum() / len(y)
    else:
        within = ((y - (np.bincount(ids, y) / sizes)[ids]) ** 2).sum()
        total = y.var() * len(y)
    return float(1 - within / (len(y) - len(sizes)) / (total / (len(y) - 1))) if total else 0.0


def _fixed_columns(table: Table, rows: np.ndarray, ids: np.ndarray) -> int:
    """How many columns agree between two rows of one id, and often differ between two ids."""
    order = np.argsort(ids, kind="stable")
    pairs = np.flatnonzero(np.diff(ids[order]) == 0)
    pairs = pairs[:: len(pairs) // _MOST_PAIRS + 1]
    first, second = (table.values[:_MOST_COLUMNS, rows[order[pairs + step]]] for step in (0, 1))
    same = (first == second) | np.isnan(first + second)
    same = same[:, ~same.all(axis=0)]  # the folds already keep copies of a record together
    if same.shape[1] < LEAST_IDS:
        return 0
    strangers = np.random.default_rng(0).permutation(second, axis=1)
    varies = (np.abs(first - strangers) > 0).mean(axis=1) >= 0.3
    return int((varies & (same.mean(axis=1) >= 0.98)).sum())
