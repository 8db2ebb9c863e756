"""Clusters of redundant columns, and the column that stands for each."""

import numpy as np

from featsel_mlflow.errors import InputError
from featsel_mlflow.filters.evidence import Evidence
from featsel_mlflow.filters.ranking import rounded
from featsel_mlflow.filters.substitutes import NEAR_COPY
from featsel_mlflow.measures.linkage import TILE, Tree, complete_linkage
from featsel_mlflow.tables.decisions import Decision

FULL_TREE_COLUMNS = 1000


def grow_tree(evidence: Evidence, method: str, floor: float) -> Tree:
    """The tree down to `floor`: any threshold at or above it is only a cut."""
    return evidence.memo.get(
        ("tree", method, floor),
        lambda: complete_linkage(evidence.associations(method).block, evidence.table.by_name(), floor),
    )


def tree_to_draw(evidence: Evidence, method: str, floor: float) -> Tree:
    """The whole tree, unless the table is so wide that its weak joins cost more than they show."""
    return grow_tree(evidence, method, 0 if evidence.table.width <= FULL_TREE_COLUMNS else floor)


def cut(tree: Tree, threshold: float | None, count: int | None) -> np.ndarray:
    """A label for each column, cutting into `count` clusters if that is given."""
    if count is not None:
        return tree.cut_into(count)
    return np.arange(tree.size) if threshold is None else tree.cut(threshold)


def members(labels: np.ndarray) -> list[np.ndarray]:
    """Each cluster's columns, with clusters in the order of their first column."""
    order = np.argsort(labels, kind="stable")
    return sorted(np.split(order, np.flatnonzero(np.diff(labels[order])) + 1), key=lambda part: part[0])


def representatives(
    evidence: Evidence, method: str, labels: np.ndarray, rule: str | None, forced: np.ndarray
) -> np.ndarray:
    """For each column, the one that stands for it. A forced column stands for its cluster."""
    rule = rule or ("relevance" if evidence.has_target else "centrality")
    priority = np.zeros(len(labels))
    if rule != "first":
        priority[_coarsenings(evidence, method, labels)] = -1
    priority[forced] = 1
    merit = rounded(_merit(evidence, method, labels, rule))
    order = np.lexsort([evidence.name_ranks(), -merit, -priority, labels])
    leaders = order[np.flatnonzero(np.diff(labels[order], prepend=-1))][labels]
    leaders[forced] = forced
    return np.asarray(leaders)


def cluster_decisions(evidence: Evidence, method: str, leaders: np.ndarray) -> list[Decision]:
    names, decisions = evidence.table.names, []
    for cluster in members(leaders):
        leader = leaders[cluster[:1]]
        if len(cluster) > 1:
            others, name = cluster[cluster != leader[0]], names[leader[0]]
            for column, strength in zip(others, evidence.strength(method, leader, others)[0], strict=True):
                reason = f"correlates at {strength:.3f} with {name}, which stands for its cluster"
                decisions.append(Decision(names[column], "cluster", reason, name))
    return decisions


def _merit(evidence: Evidence, method: str, labels: np.ndarray, rule: str) -> np.ndarray:
    if rule == "first":
        return -evidence.table.positions.astype(float)
    if rule == "fewest_missing":
        return -evidence.missing_counts().astype(float)
    if rule == "relevance":
        if not evidence.has_target:
            raise InputError("representative=relevance needs a target. Give one, or use centrality.")
        return evidence.relevance()
    centrality = np.zeros(len(labels))
    for cluster in members(labels):
        for start in range(0, len(cluster) if len(cluster) > 2 else 0, TILE):
            rows = cluster if len(cluster) <= TILE else cluster[start : start + TILE]
            centrality[rows] = evidence.strength(method, rows, cluster).mean(axis=1)
    return centrality


def _coarsenings(evidence: Evidence, method: str, labels: np.ndarray) -> np.ndarray:
    """Categories that a finer one in their cluster determines, as city determines country."""
    levels = evidence.table.levels
    coarse = np.zeros(len(labels), bool)
    categories = np.flatnonzero(levels)
    for part in members(labels[categories]) if len(categories) else []:
        cluster = categories[part]
        if len(set(levels[cluster])) > 1:
            determined = evidence.strength(method, cluster, cluster) >= NEAR_COPY
            coarse[cluster] = (determined & (levels[cluster, None] < levels[cluster])).any(axis=1)
    return coarse
