"""Columns that another one, already in the list, can stand for."""

import numpy as np

from featsel_mlflow.statistics import ColumnStatistics

NEAR_COPY = 0.95
_BLOCK_CELLS = 2_000_000


def closest(
    statistics: ColumnStatistics, method: str, columns: np.ndarray, kept: np.ndarray, floor: float
) -> list[tuple[int, int, float]]:
    """Each of `columns` that reaches `floor` with a kept one, with that one and their strength."""
    found: list[tuple[int, int, float]] = []
    if not len(columns) or not len(kept):
        return found
    levels = statistics.table.levels
    for part in np.array_split(columns, len(columns) * len(kept) // _BLOCK_CELLS + 1):
        strength = statistics.strength(method, part, kept)
        strength[(levels[kept] > 0) & (levels[kept] < levels[part, None])] = 0  # country cannot replace city
        nearest, best = kept[strength.argmax(axis=1)], strength.max(axis=1)
        found += zip(*(each[best >= floor].tolist() for each in (part, nearest, best)), strict=True)
    return found


def near_copies(statistics: ColumnStatistics, columns: np.ndarray, forced: np.ndarray) -> dict[int, int]:
    """The columns that a forced one already stands for, each with that one."""
    pairs = closest(statistics, "spearman", np.setdiff1d(columns, forced), forced, NEAR_COPY)
    return {column: original for column, original, _ in pairs}


def contenders(statistics: ColumnStatistics, columns: np.ndarray, forced: np.ndarray) -> np.ndarray:
    """`columns` less the forced ones and their near-copies, which count as picked already."""
    if not len(forced):
        return columns
    return np.setdiff1d(columns, [*forced, *near_copies(statistics, columns, forced)])
