"""Clusters of redundant columns, and the column that stands for each."""

from functools import partial

import numpy as np

from featsel_mlflow.errors import InputError
from featsel_mlflow.filters.ranking import rounded
from featsel_mlflow.filters.substitutes import NEAR_COPY
from featsel_mlflow.measures.linkage import TILE, Tree, complete_linkage
from featsel_mlflow.statistics import ColumnStatistics
from featsel_mlflow.tables.decisions import Decision

FULL_TREE_COLUMNS = 1000
RULES = {
    "relevance": "says most about the target",
    "centrality": "correlates most with the others in it",
    "fewest_missing": "has the fewest gaps",
    "first": "comes first in the table",
}


def grow_tree(statistics: ColumnStatistics, method: str, floor: float) -> Tree:
    """The tree down to `floor`: any threshold at or above it is only a cut."""

    def grow() -> Tree:
        block = partial(statistics.associations(method).block, floor=floor)
        return complete_linkage(block, statistics.table.by_name(), floor)

    return statistics.memo.get(("tree", method, floor), grow)


def tree_to_draw(statistics: ColumnStatistics, method: str, floor: float) -> Tree:
    """The whole tree, unless the table is so wide that its weak joins cost more than they show."""
    return grow_tree(statistics, method, 0 if statistics.table.width <= FULL_TREE_COLUMNS else floor)


def cut(tree: Tree, threshold: float | None, count: int | None) -> np.ndarray:
    """A label for each column, cutting into `count` clusters if that is given."""
    if count is not None:
        return tree.cut_into(count)
    return np.arange(tree.size) if threshold is None else tree.cut(threshold)


def members(labels: np.ndarray) -> list[np.ndarray]:
    """Each cluster's columns, with clusters in the order of their first column."""
    order = np.argsort(labels, kind="stable")
    return sorted(np.split(order, np.flatnonzero(np.diff(labels[order])) + 1), key=lambda part: part[0])


def default_rule(statistics: ColumnStatistics) -> str:
    return "relevance" if statistics.has_target else "centrality"


def choose_representatives(
    statistics: ColumnStatistics, method: str, labels: np.ndarray, rule: str | None, forced: np.ndarray
) -> np.ndarray:
    """For each column, the one that stands for it. A forced column stands for its cluster."""
    rule = rule or default_rule(statistics)
    priority = np.zeros(len(labels))
    if rule != "first":
        priority[_coarsenings(statistics, method, labels)] = -1
    priority[forced] = 1
    merit = rounded(_merit(statistics, method, labels, rule))
    order = np.lexsort([statistics.name_ranks(), statistics.missing_counts(), -merit, -priority, labels])
    representatives = order[np.flatnonzero(np.diff(labels[order], prepend=-1))][labels]
    representatives[forced] = forced
    return np.asarray(representatives)


def cluster_decisions(
    statistics: ColumnStatistics, method: str, representatives: np.ndarray
) -> list[Decision]:
    names, decisions = statistics.table.names, []
    for cluster in members(representatives):
        representative = representatives[cluster[:1]]
        if len(cluster) > 1:
            others, name = cluster[cluster != representative[0]], names[representative[0]]
            for column, strength in zip(
                others, statistics.strength(method, representative, others)[0], strict=True
            ):
                reason = f"It correlates at {strength:.3f} with {name}, which stands for its cluster."
                decisions.append(Decision(names[column], "cluster", reason, name))
    return decisions


def _merit(statistics: ColumnStatistics, method: str, labels: np.ndarray, rule: str) -> np.ndarray:
    if rule == "first":
        return -statistics.table.positions.astype(float)
    if rule == "fewest_missing":
        return -statistics.missing_counts().astype(float)
    if rule == "relevance":
        if not statistics.has_target:
            raise InputError("representative=relevance needs a target. Give one, or use centrality.")
        return statistics.relevance()
    centrality = np.zeros(len(labels))
    for cluster in members(labels):
        for start in range(0, len(cluster) if len(cluster) > 2 else 0, TILE):
            rows = cluster if len(cluster) <= TILE else cluster[start : start + TILE]
            centrality[rows] = statistics.strength(method, rows, cluster).mean(axis=1)
    return centrality


def _coarsenings(statistics: ColumnStatistics, method: str, labels: np.ndarray) -> np.ndarray:
    """Categories that a finer one in their cluster determines, as city determines country."""
    levels = statistics.table.levels
    coarse = np.zeros(len(labels), bool)
    categories = np.flatnonzero(levels)
    for part in members(labels[categories]) if len(categories) else []:
        cluster = categories[part]
        if len(set(levels[cluster])) > 1:
            determined = statistics.strength(method, cluster, cluster) >= NEAR_COPY
            coarse[cluster] = (determined & (levels[cluster, None] < levels[cluster])).any(axis=1)
    return coarse
