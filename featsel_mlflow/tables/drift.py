"""Columns whose distribution has clearly moved from one table to another."""

from typing import Any

import numpy as np
from scipy.special import chdtrc

from featsel_mlflow.tables.names import among
from featsel_mlflow.tables.table import Table

MOVED = 0.15  # the share of rows that would have to change their bin
CHANCE = 0.01  # that any column is named by luck
BINS, LEVELS = 10, 30

Profile = dict[str, Any]


def profile(table: Table, names: list[str], independent: int) -> Profile:
    """Each column's deciles or commonest labels, and their shares of so many `independent` rows."""
    columns = {}
    for at in np.flatnonzero(among(table.names, names)):
        values, name = table.values[at], table.names[at]
        present = values[~np.isnan(values)]
        if table.levels[at]:
            commonest = np.argsort(-np.bincount(present.astype(int)), kind="stable")[:LEVELS]
            bins: dict[str, Any] = {"labels": table.labels[name][commonest].tolist()}
        else:
            cuts = np.quantile(present, np.arange(1, BINS) / BINS, method="lower") if len(present) else []
            cuts, times = np.unique(cuts, return_counts=True)
            common = cuts[times > 1]  # each gets a bin to itself, or it would hide the values below it
            bins = {"cuts": np.union1d(cuts, common - 1e-9 * np.maximum(1, abs(common))).tolist()}
        columns[name] = bins | {"shares": _shares(table, at, bins).tolist()}
    return {"rows": independent, "columns": columns}


def moved(before: Profile, table: Table, independent: int) -> list[str]:
    """The profile's columns that `table` has and that differ, the most changed first."""
    distances, rows = {}, 1 / (1 / before["rows"] + 1 / independent)
    for at in np.flatnonzero(among(table.names, before["columns"])):
        bins = before["columns"][table.names[at]]
        if ("labels" in bins) != bool(table.levels[at]):
            distances[table.names[at]] = 1.0  # even its type has changed
            continue
        old, new = np.array(bins["shares"]), _shares(table, at, bins)
        pooled = (old * before["rows"] + new * independent) / (before["rows"] + independent)
        statistic = rows * ((old - new)[pooled > 0] ** 2 / pooled[pooled > 0]).sum()
        distance = np.abs(old - new).sum() / 2
        if distance >= MOVED and chdtrc(max(1, (pooled > 0).sum() - 1), statistic) < CHANCE / len(
            before["columns"]
        ):
            distances[table.names[at]] = distance
    return sorted(distances, key=lambda name: -distances[name])


def _shares(table: Table, at: int | np.integer, bins: dict[str, Any]) -> np.ndarray:
    """Of each bin, then of all other values, and then of the gaps."""
    values = table.values[at]
    present, count = values[~np.isnan(values)], len(bins.get("labels") or bins.get("cuts") or ())
    if "labels" in bins:
        place = {label: number for number, label in enumerate(bins["labels"])}
        places = np.array([place.get(label, count) for label in table.labels[table.names[at]]])[
            present.astype(int)
        ]
    else:
        places = np.searchsorted(bins["cuts"], present)
    return np.asarray(
        np.append(np.bincount(places, minlength=count + 1), len(values) - len(present)) / len(values)
    )
