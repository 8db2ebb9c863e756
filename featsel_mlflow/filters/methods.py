"""Every ranking method that needs no model, by name."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from featsel_mlflow.errors import InputError, unknown
from featsel_mlflow.filters.backward import joint_mi_backward
from featsel_mlflow.filters.criteria import CRITERIA
from featsel_mlflow.filters.evidence import Evidence
from featsel_mlflow.filters.greedy import greedy
from featsel_mlflow.filters.ranking import Ranking, by_score
from featsel_mlflow.filters.scores import SCORES
from featsel_mlflow.tables.table import Table

Method = Callable[[Evidence, np.ndarray, np.ndarray, int], Ranking]

NEAR_COPY = 0.95

WITHOUT_TARGET = ("variance", "variation", "mimr")
NUMBERS_ONLY = ("variance", "variation")
_SHORT_NAMES = {"mi": "mutual_information", "mrmr": "mid"}


def _one_at_a_time(
    name: str, evidence: Evidence, candidates: np.ndarray, forced: np.ndarray, k: int
) -> Ranking:
    return by_score(evidence, evidence.score(SCORES[name]), candidates, forced).take(
        slice(max(k, len(forced)))
    )


SEARCHES: dict[str, Method] = {name: partial(greedy, row) for name, row in CRITERIA.items()}
SEARCHES["joint_mi_backward"] = joint_mi_backward
METHODS: dict[str, Method] = {name: partial(_one_at_a_time, name) for name in SCORES} | SEARCHES


def method_name(name: object, valid: list[str], kind: str) -> str:
    folded = str(name).lower()
    folded = _SHORT_NAMES.get(folded, folded)
    if folded not in valid:
        raise unknown(kind, name, valid)
    return folded


def check_method(name: str, table: Table, has_target: bool) -> None:
    if not has_target and name not in WITHOUT_TARGET:
        raise InputError(
            f"{name} requires y to be passed, but the target y is None. Give a target, or use one "
            f"of {', '.join(WITHOUT_TARGET)}."
        )
    if name in NUMBERS_ONLY and table.levels.any():
        raise InputError(
            f"{name} needs numbers, but column {table.names[table.levels > 0][0]!r} is a category. "
            "Drop it, or use mutual_information, or mimr if there is no target."
        )


def with_redundancy(evidence: Evidence, ranking: Ranking) -> Ranking:
    """For a method that does not measure it: each pick's mean MI with the picks before it."""
    if not np.isnan(ranking.redundancy).all():
        return ranking
    information, picks = evidence.information(), ranking.columns
    shared = [information.mutual(picks[:at], information.column(pick)) for at, pick in enumerate(picks)]
    return replace(ranking, redundancy=np.array([row.mean() if len(row) else 0.0 for row in shared]))


def near_copies(evidence: Evidence, candidates: np.ndarray, forced: np.ndarray) -> dict[int, int]:
    """Candidates that a forced column already stands for, each with that column."""
    if not len(forced) or not len(candidates):
        return {}
    strength = evidence.strength("spearman", forced, candidates)
    levels = evidence.table.levels
    strength[(levels[forced, None] > 0) & (levels[forced, None] < levels[candidates])] = 0  # finer
    close = np.flatnonzero(strength.max(axis=0) >= NEAR_COPY)
    return dict(zip(candidates[close].tolist(), forced[strength.argmax(axis=0)[close]].tolist(), strict=True))


def contenders(evidence: Evidence, columns: np.ndarray, forced: np.ndarray) -> np.ndarray:
    """`columns` less the forced ones and their near-copies, which count as picked already."""
    if not len(forced):
        return columns
    others = np.setdiff1d(columns, forced)
    return np.setdiff1d(others, list(near_copies(evidence, others, forced))).astype(int)
