"""A frame as one float matrix: the form in which every method sees the columns."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from featsel_mlflow.errors import InputError
from featsel_mlflow.parallel import in_slices
from featsel_mlflow.tables.columns import as_numbers, category_codes, is_category
from featsel_mlflow.tables.frames import column_names
from featsel_mlflow.tables.types import Kind, typed_frame


@dataclass(frozen=True)
class Table:
    """`values` has one row for each column. Categories are codes, and missing values NaN."""

    names: np.ndarray
    cells: np.ndarray  # `values`, or the frame's own whole numbers, which counting can use as they are
    levels: np.ndarray  # 0 for a numeric column
    positions: np.ndarray  # in the user's table
    labels: dict[str, pd.Index]  # of each category's codes
    dates: frozenset[str]

    def __post_init__(self) -> None:
        self.cells.flags.writeable = False

    @property
    def values(self) -> np.ndarray:
        if self.cells.dtype != float:
            floats = np.empty(self.cells.shape)
            in_slices(lambda part: np.copyto(floats[part], self.cells[part]), len(floats), self.rows)
            floats.flags.writeable = False
            object.__setattr__(self, "cells", floats)
        return self.cells

    @property
    def rows(self) -> int:
        return int(self.cells.shape[1])

    @property
    def width(self) -> int:
        return len(self.names)

    @property
    def kinds(self) -> dict[str, Kind]:
        return {
            name: "label" if name in self.labels else "date" if name in self.dates else "number"
            for name in self.names
        }

    def by_name(self) -> np.ndarray:
        """The columns in name order, which settles every tie."""
        return np.array(sorted(range(self.width), key=self.names.tolist().__getitem__), int)

    def in_file_order(self, columns: np.ndarray) -> list[str]:
        return list(self.names[columns[np.argsort(self.positions[columns])]])

    def take(self, columns: np.ndarray | None = None, rows: np.ndarray | None = None) -> "Table":
        chosen = np.arange(self.width) if columns is None else columns
        values = np.empty((len(chosen), self.rows if rows is None else len(rows)))

        def copy(part: slice) -> None:
            block = self.cells[chosen[part]]
            values[part] = block if rows is None else block.take(rows, axis=1)

        in_slices(copy, len(chosen), self.rows)
        picked = {name: getattr(self, name)[chosen] for name in ("names", "levels", "positions")}
        return replace(self, cells=values, **picked)

    def beside(self, other: "Table") -> "Table":
        """These columns, and then another table's for the same rows."""
        parts = ("names", "values", "levels", "positions")
        names, values, levels, positions = (
            np.concatenate([getattr(self, part), getattr(other, part)]) for part in parts
        )
        return Table(names, values, levels, positions, self.labels | other.labels, self.dates | other.dates)

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, like: "Table | None" = None) -> "Table":
        """From a typed frame, or from any that gets the types and codes of `like`. New levels are missing."""
        frame = frame if like is None else typed_frame(frame, like.kinds)
        names = column_names(frame)
        dtypes = frame.dtypes.to_numpy()
        plain = {d: isinstance(d, np.dtype) and d.kind in "fiub" for d in set(dtypes)}
        numeric = np.ones(len(names), bool) if all(plain.values()) else np.array([plain[d] for d in dtypes])
        if like is not None:
            numeric &= ~frame.columns.isin(like.labels)
        values = _numeric_columns(frame, numeric, uniform=sum(plain.values()) == 1)
        levels, labels, dates = np.zeros(len(names), int), {}, set()
        for position in np.flatnonzero(~numeric):
            name, column = names[position], frame.iloc[:, position]
            known = like.labels.get(name) if like else None
            if known is not None or is_category(column.dtype):
                if like is not None and known is None:
                    kind = "dates. Write them as YYYY-MM-DD" if name in like.dates else "numbers"
                    raise InputError(
                        f"Column {name!r} is text in the second table, but in the first it holds {kind}."
                    )
                values[position], labels[name] = category_codes(column, known)
                levels[position] = len(labels[name])
            else:
                values[position] = as_numbers(column)
                dates |= {name} if column.dtype.kind in "mM" else set()
        if any(dtype.kind not in "iub" for dtype in plain):
            values = _without_infinities(values)
        return cls(names, values, levels, np.arange(len(names)), labels, frozenset(dates))


def _numeric_columns(frame: pd.DataFrame, numeric: np.ndarray, uniform: bool) -> np.ndarray:
    """The matrix with the plain numeric columns filled in: the frame's own memory if that fits."""
    plain = frame if numeric.all() else frame.loc[:, numeric]
    source = plain.to_numpy(None if uniform else float).T
    if numeric.all() and source.dtype in (float, np.int64) and source.flags.c_contiguous:
        return np.asarray(source)
    values = np.empty(frame.shape[::-1])
    places = np.flatnonzero(numeric)

    def copy(part: slice) -> None:
        values[part if len(places) == len(values) else places[part]] = source[part]

    in_slices(copy, *source.shape)
    return values


def _without_infinities(values: np.ndarray) -> np.ndarray:
    """An infinity stays the largest value of its column, but one that sums can hold."""
    infinite = np.zeros(len(values), bool)
    in_slices(lambda part: np.isinf(values[part]).any(axis=1, out=infinite[part]), *values.shape)
    if infinite.any():
        values = values.copy()
    for column in np.flatnonzero(infinite):
        finite = values[column][np.isfinite(values[column])]
        low, high = (finite.min(), finite.max()) if len(finite) else (0.0, 0.0)
        step = (high - low) / 10 or max(1.0, abs(high))
        values[column] = values[column].clip(low - step, high + step)
    return values
