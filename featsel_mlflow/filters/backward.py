"""Backward search on the joint mutual information of a set with the target."""

from itertools import accumulate

import numpy as np

from featsel_mlflow.filters.ranking import Ranking, best_first, last_best, shortlist
from featsel_mlflow.measures.information import Labels
from featsel_mlflow.statistics import ColumnStatistics

SHORTLIST = 40


def joint_mi_backward(
    statistics: ColumnStatistics, candidates: np.ndarray, forced: np.ndarray, k: int
) -> Ranking:
    """Remove the column whose loss costs least, and on a tie the least relevant."""
    information = statistics.information()
    target = statistics.target_labels()
    relevance = statistics.relevance()
    shortlisted, note = shortlist(statistics, relevance, candidates, max(SHORTLIST, k))
    left = shortlisted.tolist()

    def running(columns: list[int], start: Labels = information.nothing) -> list[Labels]:
        return list(accumulate(map(information.column, columns), information.combine, initial=start))

    def score(labels: Labels) -> float:
        bits = labels.entropy + target.entropy - information.combine(labels, target).entropy
        return float(information.corrected(np.array(bits), labels.levels, target.levels))

    start, removed = running(forced.tolist())[-1], []
    while left:
        before = running(left, start)
        after = running(left[::-1])[::-1]
        without = [score(information.combine(before[at], after[at + 1])) for at in range(len(left))]
        removed.append(left.pop(last_best(without)))
    columns = np.array([*best_first(statistics, relevance, forced), *removed[::-1]], int)[
        : max(k, len(forced))
    ]
    prefixes = np.array([score(labels) for labels in running(columns.tolist())[1:]])
    return Ranking(columns, relevance[columns], np.full(len(columns), np.nan), prefixes, note)
