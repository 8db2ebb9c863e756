"""Every ranking method that needs no model, by name."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from featsel_mlflow.errors import InputError, unknown
from featsel_mlflow.filters.backward import joint_mi_backward
from featsel_mlflow.filters.criteria import CRITERIA
from featsel_mlflow.filters.greedy import greedy
from featsel_mlflow.filters.ranking import Cuts, Ranking, best_first
from featsel_mlflow.filters.scores import OF_SPREAD, SCORES
from featsel_mlflow.filters.substitutes import contenders
from featsel_mlflow.statistics import ColumnStatistics
from featsel_mlflow.tables.table import Table

# (statistics, candidates, forced columns, how many in all) → a ranking
Method = Callable[[ColumnStatistics, np.ndarray, np.ndarray, int], Ranking]

WITHOUT_TARGET = (*OF_SPREAD, *(name for name, row in CRITERIA.items() if not row.needs_target))
_SHORT_NAMES = {"mi": "mutual_information", "mrmr": "mid"}


def _one_at_a_time(
    name: str, statistics: ColumnStatistics, candidates: np.ndarray, forced: np.ndarray, k: int
) -> Ranking:
    scores = statistics.score(SCORES[name])
    columns = np.concatenate([best_first(statistics, scores, part) for part in (forced, candidates)])
    columns = columns[: max(k, len(forced))]
    return Ranking(columns, scores[columns], np.full(len(columns), np.nan), scores[columns])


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
        raise InputError(f"{name} needs a target. Give one, or use one of {', '.join(WITHOUT_TARGET)}.")
    if name in OF_SPREAD and table.levels.any():
        raise InputError(
            f"{name} needs numbers, but column {table.names[table.levels > 0][0]!r} is a category. "
            "Drop it, or use mutual_information, or mimr if there is no target."
        )


def pick(
    method: Method, statistics: ColumnStatistics, columns: np.ndarray, forced: np.ndarray, cuts: Cuts
) -> Ranking:
    """Rank `columns`, with the forced ones first, and keep those that pass the cuts."""
    ranking = method(statistics, contenders(statistics, columns, forced), forced, cuts.depth(len(columns)))
    return cuts.apply(ranking, len(forced))


def ranking_table(statistics: ColumnStatistics, ranking: Ranking) -> pd.DataFrame:
    """Where the method has no redundancy of its own, that is a pick's mean MI with those before it."""
    picks, redundancy = ranking.columns, ranking.redundancy
    if np.isnan(redundancy).all():
        information = statistics.information()
        shared = [information.mutual(picks[:at], information.column(each)) for at, each in enumerate(picks)]
        redundancy = np.array([row.mean() if len(row) else 0.0 for row in shared])
    figures = {"relevance": ranking.relevance, "redundancy": redundancy, "score": ranking.score}
    return pd.DataFrame({"feature": statistics.table.names[picks], **figures})
