"""Backward search on the joint mutual information of a set with the target."""

from itertools import accumulate

import numpy as np

from featsel_mlflow.filters.evidence import Evidence
from featsel_mlflow.filters.ranking import Ranking, best_first
from featsel_mlflow.measures.information import combine

SHORTLIST = 40


def joint_mi_backward(evidence: Evidence, candidates: np.ndarray, forced: np.ndarray, k: int) -> Ranking:
    """Remove the column whose loss costs least, and on a tie the least relevant."""
    information, target, relevance = (
        evidence.information(),
        evidence.target_codes(),
        evidence.relevance(),
    )
    left = best_first(evidence, relevance, candidates)[: max(SHORTLIST, k)].tolist()
    note = None
    if len(left) < len(candidates):
        note = f"searched a shortlist: the {len(left):,} most relevant columns"

    def running(columns: list[int], start: np.ndarray) -> list[np.ndarray]:
        return list(accumulate((information.codes[column] for column in columns), combine, initial=start))

    def score(labels: np.ndarray) -> float:
        bits = information.entropy(labels) + information.entropy(target)
        bits -= information.entropy(combine(labels, target))
        return float(information.corrected(np.array(bits), int(labels.max()) + 1, int(target.max()) + 1))

    nothing, removed = np.zeros(information.rows, int), []
    start = running(forced.tolist(), nothing)[-1]
    while left:
        before, after = running(left, start), running(left[::-1], nothing)[::-1]
        without = [score(combine(before[at], after[at + 1])) for at in range(len(left))]
        removed.append(left.pop(len(left) - 1 - int(np.argmax(without[::-1]))))
    columns = np.array([*best_first(evidence, relevance, forced), *removed[::-1]], int)[: max(k, len(forced))]
    prefixes = np.array([score(labels) for labels in running(columns.tolist(), nothing)[1:]])
    return Ranking(columns, relevance[columns], np.full(len(columns), np.nan), prefixes, note)
