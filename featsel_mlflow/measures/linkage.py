"""Exact complete linkage from the strong pairs alone, so that width costs time but not memory.

Two clusters can join at a threshold only if every pair across them reaches it. So the tree down
to `floor` needs only the pairs at or above `floor`, and each join leaves fewer of them.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from featsel_mlflow.measures.compiling import kernel

Block = Callable[[np.ndarray, np.ndarray], np.ndarray]

MAX_PAIRS = 6_000_000
TILE = 1024
ROUNDING = 1e-12


@dataclass(frozen=True)
class Tree:
    """Joins, strongest first. Each names one column on either side, and the weakest pair across."""

    size: int
    joins: np.ndarray
    strengths: np.ndarray
    floor: float = 0

    def cut(self, threshold: float) -> np.ndarray:
        """A cluster label for each column: every pair that shares one reaches `threshold`."""
        return self.cut_into(self.size - int((self.strengths >= threshold - ROUNDING).sum()))

    def cut_into(self, clusters: int) -> np.ndarray:
        kept, gone = self.joins[: max(0, self.size - clusters)].T
        leader = np.arange(self.size)
        leader[gone] = kept
        while not np.array_equal(leader, leader[leader]):
            leader = leader[leader]
        return np.asarray(np.cumsum(leader == np.arange(self.size))[leader] - 1)

    def leaves(self) -> tuple[np.ndarray, np.ndarray]:
        """The columns in tree order, and the strength at which each joins the next (0 if never)."""
        following = [-1] * self.size
        last = list(range(self.size))
        links = np.zeros(self.size)
        for (kept, gone), strength in zip(self.joins.tolist(), self.strengths, strict=True):
            following[last[kept]] = gone
            links[last[kept]] = strength
            last[kept] = last[gone]
        order = []
        for column in np.setdiff1d(np.arange(self.size), self.joins[:, 1]).tolist():
            while column >= 0:
                order.append(column)
                column = following[column]
        return np.array(order), links[order[:-1]]


def complete_linkage(block: Block, order: np.ndarray, floor: float) -> Tree:
    """Link the columns by |`block`| down to `floor`. Ties go to the earlier column in `order`."""
    tree = Tree(len(order), np.empty((0, 2), int), np.empty(0))
    lowest = floor - ROUNDING
    while True:  # more than one pass only when the strong pairs do not fit in memory at once
        labels = tree.cut_into(tree.size - len(tree.joins))
        leaders = np.unique(labels, return_index=True)[1]
        first, second, strength, reached = _strong_pairs(block, order, labels, lowest)
        joins, strengths = _link(len(leaders), first, second, strength)
        by_strength = np.argsort(-strengths, kind="stable")
        tree = Tree(
            tree.size,
            np.concatenate([tree.joins, leaders[joins[by_strength]]]),
            np.concatenate([tree.strengths, strengths[by_strength]]),
        )
        if reached <= lowest:
            return Tree(tree.size, order[tree.joins], tree.strengths, floor)


def _strong_pairs(
    block: Block, order: np.ndarray, labels: np.ndarray, floor: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Pairs of clusters whose weakest link reaches the floor, which rises if they are too many."""
    found: list[tuple[np.ndarray, ...]] = []
    count = 0
    for top, left, tile in _tiles(block, order, labels):
        found.append(_at_least(tile, top, left, floor))
        count += len(found[-1][0])
        if count > MAX_PAIRS:
            floor = float(np.median(np.concatenate([part[2] for part in found])))
            found = [tuple(array[part[2] >= floor] for array in part) for part in found]
            count = min(sum(len(part[0]) for part in found), MAX_PAIRS // 2)
    first, second, strength = map(np.concatenate, zip(*found, strict=True))
    return first, second, strength, floor


def _tiles(block: Block, order: np.ndarray, labels: np.ndarray) -> Iterator[tuple[int, int, np.ndarray]]:
    """The upper half of the matrix of weakest links between clusters, a tile at a time."""
    by_cluster = np.argsort(labels, kind="stable")
    starts = np.flatnonzero(np.diff(labels[by_cluster], prepend=-1))
    edges = np.unique(starts[np.searchsorted(starts, np.arange(0, len(labels), TILE), "right") - 1])
    spans = [(labels[span], order[span]) for span in np.split(by_cluster, edges[1:])]
    for position, (row_labels, rows) in enumerate(spans):
        for column_labels, columns in spans[position:]:
            if len(starts) == len(labels):
                tile = block(rows, columns)
            else:
                tile = _weakest_links(block, rows, row_labels, columns, column_labels)
            yield int(row_labels[0]), int(column_labels[0]), tile


def _weakest_links(
    block: Block, rows: np.ndarray, down: np.ndarray, columns: np.ndarray, across: np.ndarray
) -> np.ndarray:
    down, across = down - down[0], across - across[0]
    weakest = np.ones((down[-1] + 1, across[-1] + 1))
    for start in range(0, len(rows), TILE):  # one cluster may be far larger than a tile
        part = slice(start, start + TILE)
        _lower(block(rows[part], columns), down[part], across, weakest)
    return weakest


@kernel
def _lower(tile: np.ndarray, down: np.ndarray, across: np.ndarray, weakest: np.ndarray) -> None:
    for i in range(len(down)):
        for j in range(len(across)):
            strength = 0.0 if np.isnan(tile[i, j]) else abs(tile[i, j])
            weakest[down[i], across[j]] = min(weakest[down[i], across[j]], strength)


@kernel
def _at_least(
    tile: np.ndarray, top: int, left: int, floor: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    counts = np.empty(len(tile), np.int64)
    total = 0
    for i in range(len(tile)):
        count = 0
        for j in range(tile.shape[1]):
            count += (abs(tile[i, j]) >= floor) & (left + j > top + i)
        counts[i] = count
        total += count
    first, second, strength = np.empty(total, np.int32), np.empty(total, np.int32), np.empty(total)
    at = 0
    for i in range(len(tile)):
        for j in range(tile.shape[1] if counts[i] else 0):
            if abs(tile[i, j]) >= floor and left + j > top + i:
                first[at], second[at], strength[at] = top + i, left + j, abs(tile[i, j])
                at += 1
    return first, second, strength


def _link(
    size: int, first: np.ndarray, second: np.ndarray, strength: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    degrees = np.bincount(first, minlength=size) + np.bincount(second, minlength=size)
    starts = np.concatenate([[0], np.cumsum(degrees)])
    entries = 2 * len(first)
    graph = (starts, np.empty(entries, np.uint32), np.empty(entries, np.uint32), np.empty(entries))
    _list_neighbours(first, second, strength, starts.copy(), *graph[1:])
    joins = np.empty((size, 2), np.int64)
    strengths = np.empty(size)
    count = _follow_chains(*graph, np.ones(size, bool), joins, strengths)
    return joins[:count], strengths[:count]


@kernel
def _list_neighbours(
    first: np.ndarray,
    second: np.ndarray,
    strength: np.ndarray,
    cursor: np.ndarray,
    others: np.ndarray,
    twins: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Enter each pair under both its ends. The order of the tiles leaves every list sorted."""
    for pair in range(len(first)):
        a, b = first[pair], second[pair]
        here, there = cursor[a], cursor[b]
        others[here], twins[here], weights[here] = b, there, strength[pair]
        others[there], twins[there], weights[there] = a, here, strength[pair]
        cursor[a], cursor[b] = here + 1, there + 1


@kernel
def _follow_chains(
    starts: np.ndarray,
    others: np.ndarray,
    twins: np.ndarray,
    weights: np.ndarray,
    alive: np.ndarray,
    joins: np.ndarray,
    strengths: np.ndarray,
) -> int:
    """The nearest-neighbour chain algorithm, on a sparse graph that it changes in place."""
    chain = np.empty(len(alive), np.int64)
    count = length = seed = 0
    while seed < len(alive):
        if length == 0:
            chain[0], length = seed, 1
        tip, previous = chain[length - 1], chain[length - 2] if length > 1 else -1
        nearest, best = -1, 0.0
        for at in range(starts[tip], starts[tip + 1] if alive[tip] else 0):
            wins_tie = nearest < 0 or others[at] == previous
            if weights[at] >= best and alive[others[at]] and (weights[at] > best or wins_tie):
                nearest, best = others[at], weights[at]
        if nearest < 0:
            seed, length = seed + 1, 0
        elif nearest != previous:
            chain[length] = nearest
            length += 1
        else:
            kept, gone = min(tip, nearest), max(tip, nearest)
            joins[count, 0], joins[count, 1], strengths[count] = kept, gone, best
            alive[gone] = False
            count, length = count + 1, length - 2
            # The joined cluster keeps the neighbours that both had, each at the weaker weight.
            cursor, end = starts[gone], starts[gone + 1]
            for at in range(starts[kept], starts[kept + 1]):
                while cursor < end and others[cursor] < others[at]:
                    cursor += 1
                weight = weights[cursor] if cursor < end and others[cursor] == others[at] else -1.0
                if weight < weights[at] and alive[others[at]]:
                    weights[at] = weights[twins[at]] = weight
    return count
