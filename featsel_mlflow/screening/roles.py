"""The columns that the settings name: to keep, to drop, as a block, or as the group, time or weight."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from featsel_mlflow.errors import InputError, counted, listed
from featsel_mlflow.parsers import seconds
from featsel_mlflow.settings import CommonSettings, Names
from featsel_mlflow.tables.columns import as_numbers, category_codes, is_category
from featsel_mlflow.tables.decisions import Decision
from featsel_mlflow.tables.frames import column_names
from featsel_mlflow.tables.names import find_column, match_columns, patterns_of
from featsel_mlflow.tables.target import Target
from featsel_mlflow.tables.types import typed_column

ROLES = ("group", "time", "weight", "exposure")


class Roles(NamedTuple):
    columns: dict[str, str]  # of each role that has one
    forced: set[str]
    blocks: dict[str, str]  # the pattern of each column that is in one
    left_out: list[Decision]


def names_a_column(setting: str | None, names: Collection[str]) -> bool:
    """`none` turns a role off, unless a column has that very name."""
    return setting is not None and (setting in names or str(setting).lower() != "none")


def assign_roles(frame: pd.DataFrame, settings: CommonSettings, target: Target | None) -> Roles:
    names = dict.fromkeys(column_names(frame))
    if not names:
        raise InputError("The table has no column besides the target. Is its delimiter unusual?")
    given = {role: getattr(settings, role, None) for role in ROLES}
    roles = {
        role: find_column(name, names, role) for role, name in given.items() if names_a_column(name, names)
    }
    forced = match_columns(settings.keep, names, "keep")
    dropped = match_columns(settings.drop, {**names, target.name: None} if target else names, "drop")
    if both := forced & dropped:
        raise InputError(f"Both keep and drop name {listed(sorted(both))}. Take it out of one.")
    blocks = _blocks(getattr(settings, "blocks", None), names, dropped | set(roles.values()))
    forced_blocks = {blocks.get(name) for name in forced}
    forced |= {name for name, block in blocks.items() if block in forced_blocks}
    if settings.max_features is not None and len(forced) > settings.max_features:
        raise InputError(f"keep names {len(forced)} columns, more than max_features={settings.max_features}.")
    left_out = {name: Decision(name, "settings", "named in drop") for name in dropped if name in names}
    for role, name in roles.items():
        if name not in forced:
            left_out[name] = Decision(name, "settings", f"the {role} column", role=role)
    return Roles(roles, forced, blocks, [left_out[name] for name in sorted(left_out)])


def _blocks(given: Names, names: Collection[str], left_out: set[str]) -> dict[str, str]:
    blocks: dict[str, str] = {}
    for pattern in patterns_of(given, names):
        for name in sorted(match_columns([pattern], names, "blocks") - left_out):
            if blocks.setdefault(name, pattern) != pattern:
                raise InputError(
                    f"{name!r} is in two blocks, {blocks[name]} and {pattern}. Make one of the patterns "
                    "more specific."
                )
    return blocks


def group_codes(column: pd.Series) -> np.ndarray:
    """Rows without a group form one more, so that they cannot leak across a split."""
    return np.nan_to_num(category_codes(column)[0] + 1).astype(int)


def times_and_gap(column: pd.Series, gap: str | float | None) -> tuple[np.ndarray, float]:
    """The moments and the gap as numbers, which for dates are seconds."""
    column = typed_column(column, "number")
    if is_category(column.dtype):
        raise InputError(
            f"The time column {column.name!r} holds text such as {listed(column.dropna().head(1))}. "
            "Give it as numbers, or as dates written YYYY-MM-DD."
        )
    if gaps := int(column.isna().sum()):
        raise InputError(
            f"The time column {column.name!r} is empty in {counted(gaps, 'row')}. Fill or remove them."
        )
    dated = column.dtype.kind in "mM"
    if gap and dated != isinstance(gap, str):
        kind, example = ("dates", "a length of time, such as 30d") if dated else ("numbers", "a number")
        raise InputError(f"The time column {column.name!r} holds {kind}, so gap must be {example}.")
    return as_numbers(column), seconds(gap) if isinstance(gap, str) else gap or 0
