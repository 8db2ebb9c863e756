"""Rows that are copies of each other but for a column or two, such as monthly snapshots."""

from itertools import combinations

import numpy as np

from featsel_mlflow.tables.rows import components, row_keys

MOST_CHANGES = 2
LEAST_SHARE = 0.1  # of the rows
BY_CHANCE = 0.01  # the rows that a table of independent columns would have as alike
_BANDS = 2 + MOST_CHANGES  # of columns, so that copies agree on at least two bands
_MOST_COLUMNS = 200


def near_duplicate_rows(values: np.ndarray) -> np.ndarray | None:
    """One id for each set of copies, or None if there are too few to matter."""
    values, rows = values[:: len(values) // _MOST_COLUMNS + 1], values.shape[1]
    keys, pairs = [row_keys(values[band::_BANDS], band * len(values)) for band in range(_BANDS)], []
    for first, second in combinations(keys, 2):
        order = np.lexsort([np.sum(keys, axis=0), first + second])
        at = np.flatnonzero(np.diff((first + second)[order]) == 0)
        pairs.append(np.array([order[at], order[at + 1]]))
    links = np.unique(np.hstack(pairs), axis=1)
    if links.shape[1] < LEAST_SHARE * rows:
        return None
    changes, log_chance = np.zeros(links.shape[1]), np.full(links.shape[1], np.log(rows))
    for column in values:
        _, level, counts = np.unique(column, return_inverse=True, return_counts=True)
        same = level[links[0]] == level[links[1]]
        changes += ~same
        log_chance += np.where(same, np.log(counts[level[links[0]]] / rows), np.log(len(values)) / 2)
    links = links[:, (changes <= MOST_CHANGES) & (log_chance < np.log(BY_CHANCE))]
    ids = components(links[0], links[1], rows)
    return ids if ids.max() + 1 <= (1 - LEAST_SHARE) * rows else None
