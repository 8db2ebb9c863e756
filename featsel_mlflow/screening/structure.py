"""Groups and time order that the user did not name. A suspect is adopted if its folds lower the score."""

from collections.abc import Collection, Iterable
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from featsel_mlflow.errors import InputError
from featsel_mlflow.screening.copies import near_duplicate_rows
from featsel_mlflow.screening.resemblance import LEAST_ENTITIES, Neighbourhoods, Suspect
from featsel_mlflow.screening.stricter_folds import Predict, StricterFolds
from featsel_mlflow.tables.dataset import Dataset
from featsel_mlflow.tables.rows import record_ids
from featsel_mlflow.tables.table import Table

LEAST_ROWS = 50
_ROWS, _MOST_CELLS = (2000, 50_000), 25_000_000  # in which neighbours are compared
_MOST_SUSPECTS = 3


class Finding(NamedTuple):
    suspect: Suspect
    rise: float  # the factor by which its folds raise a quick model's squared error

    @property
    def reason(self) -> str:
        name = self.suspect.column
        if self.suspect.role == "time":
            return (
                f"Using time={name}, so each fold trains on the past. Rows that are close in {name!r} "
                f"resemble each other, and {self.cost} on later rows as on rows picked at random. If the "
                "rows have no order, set time=none."
            )
        if self.suspect.measured:
            return (
                f"Keeping rows with the same {name!r} in one fold. They resemble each other, and {self.cost} "
                "for a value that it has not seen. If the rows are independent, set group=none."
            )
        if name is None:
            return (
                "Keeping copies in one fold. Many rows equal another row except in a column or two, and "
                f"{self.cost} when it has seen no copy of a row. If the rows are independent, set group=none."
            )
        return (
            f"Using group={name}. Rows with the same {name!r} resemble each other, and {self.cost} for a "
            "value that it has not seen. So those rows stay in one fold. If the rows that you predict will "
            f"have the same values of {name!r} as these, set group=none."
        )

    @property
    def cost(self) -> str:
        return f"a quick model's squared error is {self.rise:,.1f} times as large"


def find_structure(
    data: Dataset, frame: pd.DataFrame, roles: Collection[str], predict: Predict, seed: int
) -> Finding | None:
    """What to adopt in one of the open `roles`. Raises if only the user can decide."""
    if not roles or (data := _distinct_rows(data)).table.rows < LEAST_ROWS:
        return None
    assert data.target is not None
    candidates = _with_columns_set_aside(data, frame)
    neighbourhoods = Neighbourhoods(candidates, data.table.width, data.target)
    folds = StricterFolds(data, predict, seed)
    suspects = neighbourhoods.entities()[:_MOST_SUSPECTS]
    entities = suspects + _copies(data) if "group" in roles else []
    # A possible town comes last. Among copies every number looks like an id, so only a label precedes them.
    entities.sort(
        key=lambda each: (
            _may_be_a_category(each, data),
            each.column not in candidates.labels,
            bool(each.column),
        )
    )
    clock = _first(neighbourhoods.clocks(), folds) if "time" in roles else None
    entity = _strictest(
        [each for each in entities if not clock or each.column != clock.suspect.column], folds
    )
    series = [entity.suspect] if entity else [each for each in suspects if each.large]
    groups = series[0].values if series and data.groups is None else data.groups
    if groups is not None and not clock and "time" in roles:  # many series would drown a clock
        clock = _first(neighbourhoods.clocks(groups < LEAST_ENTITIES), folds)
    if clock and entity and (clock.suspect.plain or entity.suspect.column):
        if _is_panel(entity.suspect, clock.suspect):
            raise InputError(_ask_about_panel(entity.suspect, clock.suspect))
        if folds.rise(clock.suspect, entity.suspect):
            return clock
    if entity and _may_be_a_category(entity.suspect, data):
        if entity.suspect.column not in data.forced_names:
            raise InputError(_ask_about_category(entity))
        return clock
    return entity or clock


def unnamed_groups(suspect: Suspect, data: Dataset, frame: pd.DataFrame) -> np.ndarray | None:
    """The groups of all rows, where no column stands for them alone."""
    if suspect.column is None:
        return near_duplicate_rows(data.table.values)
    return np.asarray(pd.factorize(frame[suspect.column].iloc[data.origins], use_na_sentinel=False)[0])


def _distinct_rows(data: Dataset) -> Dataset:
    """Exact copies stay together anyway, and would make every column look like an id."""
    assert data.target is not None
    most = int(np.clip(_MOST_CELLS // data.table.width, *_ROWS))
    records = record_ids(data.table.values[:, :most], data.target.values[:most])
    rows = np.sort(np.unique(records, return_index=True)[1])
    return data if len(rows) == data.table.rows else data.take(rows)


def _with_columns_set_aside(data: Dataset, frame: pd.DataFrame) -> Table:
    aside = sorted(each.feature for each in data.decisions if not each.replaced_by and not each.role)
    return data.table.beside(Table.from_frame(frame[aside].iloc[data.origins])) if aside else data.table


def _copies(data: Dataset) -> list[Suspect]:
    ids = near_duplicate_rows(data.table.values)
    return [] if ids is None else [Suspect("group", None, ids, np.zeros(data.table.width))]


def _first(suspects: Iterable[Suspect], folds: StricterFolds) -> Finding | None:
    findings = (Finding(each, folds.rise(each)) for each in islice(suspects, _MOST_SUSPECTS))
    return next((each for each in findings if each.rise), None)


def _strictest(suspects: list[Suspect], folds: StricterFolds) -> Finding | None:
    """The first that lowers the score, unless it falls further under another: a visit, then its patient."""
    found = None
    for suspect in suspects:
        if (not found or (suspect.plain and folds.rise(suspect, found.suspect))) and (
            rise := folds.rise(suspect)
        ):
            found = Finding(suspect, rise)
    return found


def _is_panel(entity: Suspect, clock: Suspect) -> bool:
    """Whether the entities span much of the time, so that neither's folds keep the other apart."""
    moments = pd.Series(clock.values).rank()
    return bool(moments.groupby(entity.values).transform("mean").var() < moments.var() / 2)


def _may_be_a_category(suspect: Suspect, data: Dataset) -> bool:
    """A town has fixed traits too, and a shop's later sales are forecast from its earlier ones."""
    return bool(suspect.column and suspect.large and (not suspect.plain or data.times is not None))


def _ask_about_category(finding: Finding) -> str:
    name = finding.suspect.column
    return (
        f"Will new rows have the same values of {name!r}, or new ones? Rows with the same value resemble "
        f"each other, and {finding.cost} for a value that it has not seen. Set group=none if the values "
        f"stay the same, as towns do, or group={name} if they are new, as patients are."
    )


def _ask_about_panel(entity: Suspect, clock: Suspect) -> str:
    kind, setting = (repr(entity.column), entity.column) if entity.column else ("record", "COLUMN")
    return (
        f"The table follows each {kind} over {clock.column!r}, so the right folds depend on what you will "
        f"predict. For later rows of a {kind} that is in the table, set time={clock.column} and group=none. "
        f"For a new {kind}, set group={setting}, with time={clock.column} if its rows also come later, or "
        "else time=none."
    )
