"""From the user's frame and settings to a `Dataset`."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from featsel_mlflow.errors import InputError, counted, warn
from featsel_mlflow.screening.identifiers import screen
from featsel_mlflow.screening.roles import assign_roles, group_codes, times_and_gap
from featsel_mlflow.settings import CommonSettings
from featsel_mlflow.tables import limits, rows
from featsel_mlflow.tables.conventions import Conventions
from featsel_mlflow.tables.dataset import Dataset, Source
from featsel_mlflow.tables.frames import column_names
from featsel_mlflow.tables.names import find_column
from featsel_mlflow.tables.sampling import enough_rows, sample_rows
from featsel_mlflow.tables.table import Table
from featsel_mlflow.tables.target import Target
from featsel_mlflow.tables.types import typed_frame
from featsel_mlflow.tables.weights import weighted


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
    roles, forced, blocks, decisions = assign_roles(frame, settings, target)
    if "weight" in roles and weights is not None:
        raise InputError("Both weight and sample_weight are given. Leave one out.")
    column = {role: frame[name] for role, name in roles.items()}
    target = target and weighted(target, column.get("weight", weights), column.get("exposure"))
    codes = None if (group := column.get("group", groups)) is None else group_codes(group)
    times, gap = (
        times_and_gap(column["time"], getattr(settings, "gap", None)) if "time" in roles else (None, 0)
    )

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
        most_rows = enough_rows(target, most_rows)
    if len(known) > most_rows:
        sample, target = sample_rows(keys[known], target, most_rows)
        known = known[sample]

    limits.check_memory(3 * 8 * len(known) * frame.shape[1], "Preparing the table")
    candidates = frame.drop(columns=[decision.feature for decision in decisions])
    table = Table.from_frame(candidates if len(known) == len(frame) else candidates.iloc[known])
    codes, times = (None if each is None else each[known] for each in (codes, times))
    data = Dataset(source, table, target, codes, times, known, frozenset(forced), decisions, gap, blocks)
    data = data.without(screen(table, forced, blocks))
    del table
    outcome = (target.weights, target.values) if target else ()
    return data.take(rows.canonical_order(data.table.values, data.groups, data.times, *outcome))


def _target(y: pd.Series, task: str | None, frame: pd.DataFrame) -> Target:
    target = Target.from_series(y, task)
    lost = Conventions.of(frame).lost_na.get(target.name, 0) if target.classify else 0
    if not lost or lost > np.isnan(target.values).sum():  # the user has dealt with them
        return target
    advice = (
        "If NA means missing, read the file with missing=NA. If it is a class, name another marker of "
        "missing cells, such as missing=NULL."
    )
    if (
        2 * lost >= np.unique(target.values[~np.isnan(target.values)], return_counts=True)[1].min()
        and lost > len(y) / 10
    ):
        raise InputError(f"Many rows of the target {target.name!r} say NA. {advice}")
    warn(f"The target {target.name!r} is NA in {counted(lost, 'row')}, which were set aside. {advice}")
    return target
