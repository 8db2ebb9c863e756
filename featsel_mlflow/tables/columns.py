"""One column in its true type, and as numbers."""

import numpy as np
import pandas as pd
from pandas.api import types

from featsel_mlflow.errors import InputError
from featsel_mlflow.tables.dates import parse_dates

_NUMERIC_OBJECTS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}


def typed(column: pd.Series) -> pd.Series:
    """Numbers and dates that arrive as Python objects or as text, in their own types."""
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    kind = types.infer_dtype(column, skipna=True)
    if column.dtype == object and kind in _NUMERIC_OBJECTS:
        return column.mask(column.isna(), np.nan).astype(float)
    if kind in ("date", "datetime") and not types.is_datetime64_any_dtype(column):
        return pd.to_datetime(column.astype(object), utc=True)
    dates = parse_dates(column) if kind == "string" else None
    return column if dates is None else dates


def typed_labels(column: pd.Series) -> pd.Series:
    """`typed`, looking through a categorical column to what its labels are."""
    return typed(column.astype(object) if isinstance(column.dtype, pd.CategoricalDtype) else column)


def is_category(column: pd.Series) -> bool:
    return not (types.is_numeric_dtype(column) or column.dtype.kind in "mMb")


def as_numbers(column: pd.Series) -> np.ndarray:
    if column.dtype.kind == "c":
        raise InputError(f"Complex data not supported: column {column.name!r}.")
    if column.dtype.kind == "M":
        column = pd.to_datetime(column, utc=True).dt.as_unit("us") - pd.Timestamp(0, tz="UTC")
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    return np.asarray(column.to_numpy(float, na_value=np.nan))


def category_codes(column: pd.Series, labels: pd.Index | None = None) -> tuple[np.ndarray, pd.Index]:
    """Codes in the order of the labels' text, so that they do not depend on the order of rows."""
    if column.dtype == object:  # lists and other unhashable cells
        column = column.map(cell_text, na_action="ignore")
    codes, found = pd.factorize(column)
    text = pd.Index([cell_text(value) for value in found], dtype=object)
    labels = text.unique().sort_values() if labels is None else labels
    renumbered = np.append(labels.get_indexer(text), -1)[codes]
    return np.where(renumbered < 0, np.nan, renumbered), labels


def cell_text(value: object) -> str:
    """A gap turns a column's 1 into 1.0, which is still the same level."""
    return str(value).removesuffix(".0") if isinstance(value, float | np.floating) else str(value)
