"""The criteria of the greedy loop. To add one, add a row to `CRITERIA`."""

from functools import partial, reduce

import numpy as np

from featsel_mlflow.filters import scores
from featsel_mlflow.filters.greedy import Criterion, Score, Term
from featsel_mlflow.measures.information import Labels
from featsel_mlflow.statistics import ColumnStatistics

MIMR_WEIGHT = 0.8
LEAST_REDUNDANCY = 0.001


def shared_information(statistics: ColumnStatistics, picks: list[int], columns: np.ndarray) -> np.ndarray:
    """I(x; s)."""
    information, pick = statistics.information(), picks[-1]
    return statistics.row(
        ("mi", pick), columns, lambda due: information.mutual(due, information.column(pick))
    )


def correlation(statistics: ColumnStatistics, picks: list[int], columns: np.ndarray) -> np.ndarray:
    """|Pearson|. The whole row is one product, which is quicker than gathering the columns."""
    pick = np.array(picks[-1:])
    return statistics.row(
        ("pearson", picks[-1]),
        statistics.everything,
        lambda due: statistics.strength("pearson", pick, due)[0],
    )[columns]


def dependence(statistics: ColumnStatistics, picks: list[int], columns: np.ndarray) -> np.ndarray:
    """The randomized dependence coefficient."""
    return statistics.row(("rdc", picks[-1]), columns, partial(statistics.dependence().row, picks[-1]))


def pair_information(statistics: ColumnStatistics, picks: list[int], columns: np.ndarray) -> np.ndarray:
    """I(x, s; y)."""
    information = statistics.information()
    pick = picks[-1]
    target = statistics.target_labels()
    return statistics.row(
        ("pair", pick), columns, lambda due: information.mutual_jointly(due, information.column(pick), target)
    )


def conditional_information(
    statistics: ColumnStatistics, picks: list[int], columns: np.ndarray
) -> np.ndarray:
    """I(x; y | s)."""
    return np.maximum(pair_information(statistics, picks, columns) - statistics.relevance()[picks[-1]], 0)


def joint_information(statistics: ColumnStatistics, picks: list[int], columns: np.ndarray) -> np.ndarray:
    """I(x, S; y)."""
    information = statistics.information()
    return information.mutual_jointly(columns, _together(statistics, picks), statistics.target_labels())


def mimr(statistics: ColumnStatistics, picks: list[int], columns: np.ndarray) -> np.ndarray:
    """λ[H(S) + Σ I(S; f) over the unpicked f] − (1 − λ)[Σ H(s) − H(S)], with x in S."""
    information = statistics.information()
    chosen = _together(statistics, picks)
    entropies, out = information.entropies, np.empty(len(columns))
    for position, column in enumerate(columns):
        labels = information.combine(chosen, information.column(column))
        others = np.delete(columns, position)
        joint = labels.entropy
        passed_on = (entropies[others] + joint - information.joint_entropy(others, labels)).sum()
        repeated = entropies[picks].sum() + entropies[column] - joint
        out[position] = MIMR_WEIGHT * (joint + passed_on) - (1 - MIMR_WEIGHT) * repeated
    return out


def _together(statistics: ColumnStatistics, picks: list[int]) -> Labels:
    information = statistics.information()
    return reduce(information.combine, map(information.column, picks))


def _chance_given_pick(
    statistics: ColumnStatistics, pick: int, columns: np.ndarray, pair: np.ndarray
) -> np.ndarray:
    information = statistics.information()
    classes = statistics.target_labels().levels
    added = pair - statistics.relevance()[pick]
    chance = np.ones(len(columns))
    gaining = np.flatnonzero(added > information.least_notable)
    levels = information.counts[columns[gaining]]
    chance[gaining] = information.p_value(added[gaining], levels, classes, information.counts[pick])
    return chance


def difference(relevance: Score, redundancy: Term, chance: Score | None) -> Criterion:
    return Criterion(relevance, redundancy, "mean", np.subtract, chance)


def quotient(relevance: Score, redundancy: Term, chance: Score | None, offset: float = 0) -> Criterion:
    """Without an `offset` to keep the divisor from zero, each redundancy has a floor."""

    def floored(statistics: ColumnStatistics, picks: list[int], columns: np.ndarray) -> np.ndarray:
        return np.maximum(redundancy(statistics, picks, columns), LEAST_REDUNDANCY)

    def divide(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
        return np.asarray(top / np.maximum(bottom + offset, 1e-9))

    return Criterion(relevance, redundancy if offset else floored, "mean", divide, chance, quotient=True)


def mean_of_set(relevance: Score) -> Criterion:
    def mean(statistics: ColumnStatistics, picks: list[int], columns: np.ndarray) -> np.ndarray:
        each = statistics.score(relevance)
        return np.asarray((each[picks].sum() + each[columns]) / (len(picks) + 1))

    return Criterion(relevance, mean, "last")


_mi, _mi_chance = scores.mutual_information, scores.information_chance

CRITERIA = {
    "mid": difference(_mi, shared_information, _mi_chance),
    "miq": quotient(_mi, shared_information, _mi_chance, offset=0.0001),
    "fcd": difference(scores.f_statistic, correlation, scores.f_chance),
    "fcq": quotient(scores.f_statistic, correlation, scores.f_chance),
    "frq": quotient(scores.f_statistic, dependence, scores.f_chance),
    "rfcq": quotient(scores.forest_importance, correlation, scores.any_chance),
    "rfrq": quotient(scores.forest_importance, dependence, scores.any_chance),
    "jmi": Criterion(_mi, pair_information, "sum", chance=_mi_chance, term_chance=_chance_given_pick),
    "jmim": Criterion(_mi, pair_information, "min", chance=_mi_chance),
    "cmim": Criterion(_mi, conditional_information, "min", np.minimum, _mi_chance),
    "mimr": Criterion(scores.entropy, mimr, "last", shortlist=300, needs_target=False),
    "joint_mi_forward": Criterion(_mi, joint_information, "last", chance=_mi_chance),
    # A mean gains most from its best member and loses least with its worst: both ways agree.
    "mean_correlation_forward": mean_of_set(scores.pearson),
    "mean_correlation_backward": mean_of_set(scores.pearson),
    "mean_mi_forward": mean_of_set(_mi),
    "mean_mi_backward": mean_of_set(_mi),
}
