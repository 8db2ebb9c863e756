"""The plain result of any selection: the list, the reasons, and the data behind the figures."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from featsel_mlflow.errors import without_credentials
from featsel_mlflow.filters.ranking import best_first
from featsel_mlflow.measures.linkage import Tree
from featsel_mlflow.settings import CommonSettings
from featsel_mlflow.statistics import ColumnStatistics
from featsel_mlflow.tables.dataset import Source

MOST_CORRELATION_COLUMNS = 2000
_PAIR_CELLS = 1e9  # rows × pairs that a matrix may cost


@dataclass(frozen=True)
class Structure:
    """How the usable columns relate. On wide tables the matrices hold the leading columns only."""

    method: str
    leaves: list[str]  # every usable column, in tree order
    links: np.ndarray  # the |correlation| at which each leaf joins the next
    floor: float  # weaker links were not followed
    correlation: pd.DataFrame  # in file order
    information: pd.DataFrame


@dataclass(frozen=True, kw_only=True)
class Selection:
    features: list[str]
    decisions: pd.DataFrame
    clusters: dict[str, list[str]]  # each feature with the dropped columns that could replace it
    threshold: float | None
    ranker: str | None
    structure: Structure
    source: Source
    target: str | None
    task: str | None
    settings: dict[str, Any]  # with defaults resolved
    warnings: list[str]
    notes: list[str]
    partial: str | None = None  # why the work stopped early

    @property
    def kept(self) -> pd.DataFrame:
        """The decisions on what was kept, with a block as one row under its pattern."""
        kept = self.decisions[self.decisions.kept].assign(first=lambda rows: rows.feature)
        return (
            kept.assign(feature=kept.block.fillna(kept.feature)).drop_duplicates("feature")
            if "block" in kept
            else kept
        )


@dataclass(frozen=True, kw_only=True)
class FilterResult(Selection):
    ranking: pd.DataFrame | None


def describe_structure(statistics: ColumnStatistics, method: str, tree: Tree, kept: np.ndarray) -> Structure:
    table = statistics.table
    order, links = tree.leaves()
    # Without a target, the columns worth showing are those with close neighbours.
    closeness = np.maximum(np.append(links, 0), np.append(0, links))[np.argsort(order)]
    merit = statistics.relevance() if statistics.has_target else closeness
    leading = best_first(
        statistics, merit + 100 * np.isin(statistics.everything, kept), statistics.everything
    )

    def in_file_order(count: int) -> np.ndarray:
        return leading[:count][np.argsort(table.positions[leading[:count]])]

    def frame(matrix: np.ndarray, columns: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(matrix, index=table.names[columns], columns=table.names[columns])

    affordable = max(30, int(np.sqrt(2 * _PAIR_CELLS / (statistics.rows + 5000))))
    correlated = in_file_order(MOST_CORRELATION_COLUMNS)
    informed = in_file_order(affordable)
    return Structure(
        method,
        table.names[order].tolist(),
        links,
        tree.floor,
        frame(statistics.associations(method).block(correlated, correlated), correlated),
        frame(statistics.information().matrix(informed), informed),
    )


def replaced_columns(decisions: pd.DataFrame) -> dict[str, list[str]]:
    """Each kept column with the columns that it replaced."""
    clusters: dict[str, list[str]] = {name: [] for name in decisions.feature[decisions.kept]}
    for name, heir in decisions[["feature", "replaced_by"]].dropna().itertuples(index=False):
        clusters[heir].append(name)
    return clusters


def plain_settings(settings: CommonSettings, **resolved: Any) -> dict[str, Any]:
    """Settings as JSON values, with objects passed from Python described in words."""

    def plain(value: Any) -> Any:
        if isinstance(value, list | tuple) and all(isinstance(each, str | float | int) for each in value):
            return list(value)
        if isinstance(value, dict):
            return {str(key): plain(each) for key, each in value.items()}
        if isinstance(value, str):
            return without_credentials(value)
        if value is None or isinstance(value, float | int):
            return value
        return repr(value) if hasattr(value, "fit") or hasattr(value, "split") else type(value).__name__

    return {
        each.name: plain(resolved.get(each.name, getattr(settings, each.name))) for each in fields(settings)
    }
