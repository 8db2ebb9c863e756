"""Columns that no model should see, found without looking at the target."""

import hashlib
import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from featsel_mlflow.tables.dates import are_years
from featsel_mlflow.tables.decisions import Decision, set_aside
from featsel_mlflow.tables.table import Table

MAX_LEVELS = 100_000
_ID_NAME = re.compile(
    r"(^|[\W_])(?i:id|uuid|key|index|row|subject|patient)$|([a-z]I[dD]|^[A-Z]ID)$|^(?i:id)[\W_]|#$|^Unnamed: "
)


def screen(table: Table, forced: set[str], blocks: Collection[str]) -> list[Decision]:
    """One decision for each column to set aside. Forced ones stay, as do a block's harmless ones."""
    present = table.rows - np.isnan(table.values).sum(axis=1)
    varies = np.fmin.reduce(table.values, axis=1) < np.fmax.reduce(table.values, axis=1)
    head = table.values[:, :50]
    maybe_whole = ~(head % 1 > 0).any(axis=1)
    decisions: list[Decision] = []
    originals: dict[bytes, str] = {}
    for column in sorted(table.by_name(), key=lambda column: table.names[column] not in forced):
        name = table.names[column]
        unusable = None
        if present[column] == 0:
            unusable = set_aside(name, "empty")
        elif not varies[column] and present[column] == table.rows:  # gaps are information
            unusable = set_aside(name, "constant")
        elif table.levels[column]:
            unusable = _unusable_text(table, name)
        elif maybe_whole[column] and name not in table.dates:
            unusable = _numbering(name, table.values[column])
        original = name if unusable or name in blocks else originals.setdefault(_content(table, column), name)
        if name in forced or (name in blocks and not varies[column]):
            continue
        if unusable:
            decisions.append(unusable)
        elif original != name:
            decisions.append(
                Decision(name, "screen", f"duplicate of {original}", original, cause="duplicate")
            )
    return decisions


def named_like_an_id(name: str) -> bool:
    return bool(_ID_NAME.search(name))


def _unusable_text(table: Table, name: str) -> Decision | None:
    labels = table.labels[name]
    different = f"{len(labels):,} different values in {table.rows:,} rows"
    words = np.mean([len(label.split()) for label in labels[:1000]])
    mostly_distinct = len(labels) >= 10 and len(labels) > table.rows / 2
    if words >= 6 and (mostly_distinct or len(labels) > max(50, table.rows / 10)):
        return set_aside(name, "free text", different)
    if mostly_distinct:
        return set_aside(name, "identifier", different)
    if len(labels) > MAX_LEVELS:
        return set_aside(name, "too many categories", f"{different}, and the limit is {MAX_LEVELS:,}")
    return None


def _numbering(name: str, values: np.ndarray) -> Decision | None:
    """Measured whole numbers repeat by chance when they lie close; assigned ones never do."""
    values = values[~np.isnan(values)]
    distinct = np.unique(values)
    count, repeats = len(values), len(values) - len(distinct)
    if count < 10 or (distinct % 1).any():
        return None
    span = distinct[-1] - distinct[0] + 1
    all_but_unique = repeats <= count / 20
    # An unbroken run this long is no measurement, even if some records were saved twice.
    if span == len(distinct) and distinct[0] in (0, 1) and (all_but_unique or span >= max(50, count / 2)):
        return set_aside(name, "row number")
    if not all_but_unique:
        return None
    expected_repeats = count + span * np.expm1(-count / span)
    if named_like_an_id(name) or (expected_repeats >= 15 + 5 * repeats and not are_years(distinct)):
        return set_aside(name, "identifier", "whole numbers that hardly ever repeat")
    return None


def _content(table: Table, column: int) -> bytes:
    """Equal for equal columns, and for categories that differ only in their labels."""
    values = table.values[column]
    if table.levels[column]:
        content = b"levels" + pd.factorize(values)[0].tobytes()
    else:
        content = np.where(np.isnan(values), np.inf, values + 0.0).tobytes()  # one NaN, one zero
    return hashlib.sha1(content, usedforsecurity=False).digest()
