"""From the user's frame and settings to a `Dataset`."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from featsel_mlflow.errors import InputError, counted, listed, warn
from featsel_mlflow.screening.identifiers import screen
from featsel_mlflow.settings import CommonSettings, Names, seconds
from featsel_mlflow.tables import limits, rows
from featsel_mlflow.tables.columns import as_numbers, category_codes, is_category
from featsel_mlflow.tables.conventions import Conventions
from featsel_mlflow.tables.dataset import Dataset, Source
from featsel_mlflow.tables.decisions import Decision
from featsel_mlflow.tables.frames import column_names
from featsel_mlflow.tables.names import find_column, match_columns, patterns_of
from featsel_mlflow.tables.table import Table
from featsel_mlflow.tables.target import Target
from featsel_mlflow.tables.types import typed_column, typed_frame
from featsel_mlflow.tables.weights import weighted

ROLES = ("group", "time", "weight", "exposure")


def checked_frame(frame: pd.DataFrame) -> pd.DataFrame:
    """Within the limits, and with each column in its true type."""
    limits.check_shape(*frame.shape)
    if not len(frame):
        raise InputError("The table has no rows.")
    return typed_frame(frame)


class Given(NamedTuple):
    """A typed frame, and what Python can pass beside it."""

    frame: pd.DataFrame
    y: pd.Series | None = None  # or else `target` names a column
    groups: pd.Series | None = None
    weights: pd.Series | None = None


def prepare(given: Given, settings: CommonSettings, most_rows: int) -> Dataset:
    """Screen the columns, and sample the rows down to `most_rows`."""
    frame, y, groups, weights = given
    if y is None and settings.target is not None:
        name = find_column(settings.target, column_names(frame), "target")
        y, frame = frame[name], frame.drop(columns=name)
    target = None if y is None else _target(y, settings.task, frame)
    roles, forced, blocks, decisions = _roles(frame, settings, target)
    if "weight" in roles and weights is not None:
        raise InputError("Both weight and sample_weight are given. Leave one out.")
    column = {role: frame[name] for role, name in roles.items()}
    target = target and weighted(target, column.get("weight", weights), column.get("exposure"))
    group_codes = None if (group := column.get("group", groups)) is None else _group_codes(group)
    times, gap = _times(column["time"], getattr(settings, "gap", None)) if "time" in roles else (None, 0)

    known = np.arange(len(frame)) if target is None else np.flatnonzero(~np.isnan(target.values))
    notes = []
    if len(known) < len(frame):
        lacking = "a target or a weight" if target and target.weights is not None else "a target"
        notes.append(f"Set aside {counted(len(frame) - len(known), 'row')} without {lacking}.")
    keys = rows.frame_keys(frame)
    if y is not None:
        keys += rows.frame_keys(typed_frame(y.to_frame("y"))) * np.uint64(3)
    source = Source(
        list(frame), len(frame), len(known), rows.fingerprint(frame, keys), frame.iloc[:0].copy(), notes
    )
    target = target and target.take(known)
    # The default metric, AUC, does not depend on the classes' shares.
    if target and getattr(settings, "metric", None):
        most_rows = rows.enough_rows(target, most_rows)
    if len(known) > most_rows:
        sample, target = rows.sample_rows(keys[known], target, most_rows)
        known = known[sample]

    limits.check_memory(3 * 8 * len(known) * frame.shape[1], "Preparing the table")
    candidates = frame.drop(columns=[decision.feature for decision in decisions])
    table = Table.from_frame(candidates if len(known) == len(frame) else candidates.iloc[known])
    group_codes, times = (None if each is None else each[known] for each in (group_codes, times))
    data = Dataset(
        source, table, target, group_codes, times, known, frozenset(forced), decisions, gap, blocks
    )
    data = data.without(screen(table, forced, blocks))
    del table
    outcome = (target.weights, target.values) if target else ()
    return data.take(rows.canonical_order(data.table.values, data.groups, data.times, *outcome))


def _target(y: pd.Series, task: str | None, frame: pd.DataFrame) -> Target:
    target = Target.from_series(y, task)
    lost = Conventions.of(frame).lost_na.get(target.name, 0) if target.classify else 0
    if not lost or lost > np.isnan(target.values).sum():  # the user has dealt with them
        return target
    advice = "If that means missing, read the file with missing=NA. If it is a class, use missing=NULL."
    if (
        2 * lost >= np.unique(target.values[~np.isnan(target.values)], return_counts=True)[1].min()
        and lost > len(y) / 10
    ):
        raise InputError(f"Many rows of the target {target.name!r} say NA. {advice}")
    warn(f"The target {target.name!r} is NA in {counted(lost, 'row')}, which were set aside. {advice}")
    return target


def names_a_column(setting: str | None, names: Collection[str]) -> bool:
    """`none` turns a role off, unless a column has that very name."""
    return setting is not None and (setting in names or str(setting).lower() != "none")


def _roles(
    frame: pd.DataFrame, settings: CommonSettings, target: Target | None
) -> tuple[dict[str, str], set[str], dict[str, str], list[Decision]]:
    """The column of each role, the forced ones, those in blocks, and those that the settings leave out."""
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
    forced |= {name for name, block in blocks.items() if block in {blocks.get(each) for each in forced}}
    if settings.max_features is not None and len(forced) > settings.max_features:
        raise InputError(f"keep names {len(forced)} columns, more than max_features={settings.max_features}.")
    left_out = {name: Decision(name, "settings", "named in drop") for name in dropped if name in names}
    for role, name in roles.items():
        if name not in forced:
            left_out[name] = Decision(name, "settings", f"the {role} column", role=role)
    return roles, forced, blocks, [left_out[name] for name in sorted(left_out)]


def _blocks(given: Names, names: Collection[str], left_out: set[str]) -> dict[str, str]:
    blocks: dict[str, str] = {}
    for pattern in patterns_of(given, names):
        for name in sorted(match_columns([pattern], names, "blocks") - left_out):
            if blocks.setdefault(name, pattern) != pattern:
                raise InputError(
                    f"{name!r} is in two blocks, {blocks[name]} and {pattern}. Narrow one of them."
                )
    return blocks


def _group_codes(column: pd.Series) -> np.ndarray:
    """Rows without a group form one more, so that they cannot leak across a split."""
    return np.nan_to_num(category_codes(column)[0] + 1).astype(int)


def _times(column: pd.Series, gap: str | float | None) -> tuple[np.ndarray, float]:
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
