"""A typed column as numbers."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from featsel_mlflow.errors import InputError


def is_category(dtype: Any) -> bool:
    return not (types.is_numeric_dtype(dtype) or dtype.kind in "mMb")


def as_numbers(column: pd.Series) -> np.ndarray:
    if column.dtype.kind == "c":
        raise InputError(f"Complex data not supported: column {column.name!r}.")
    if column.dtype.kind == "M":
        column = pd.to_datetime(column, utc=True).dt.as_unit("us") - pd.Timestamp(0, tz="UTC").as_unit("us")
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    return np.asarray(column.to_numpy(float, na_value=np.nan))


def category_codes(column: pd.Series, labels: pd.Index | None = None) -> tuple[np.ndarray, pd.Index]:
    """Codes in the order of the labels' text, so that they do not depend on the order of rows."""
    codes, found = pd.factorize(column)
    text = pd.Index([cell_text(value) for value in found], dtype=object)
    labels = text.unique().sort_values() if labels is None else labels
    places = labels.get_indexer(text)
    if (places < 0).any():  # pandas may have made the code 01 into 1, or into 1.0
        as_read = pd.Series(range(len(labels)), pd.to_numeric(labels, errors="coerce"))
        as_read = as_read[~as_read.index.duplicated(keep=False) & as_read.index.notna()].reindex(
            pd.to_numeric(text, errors="coerce"), fill_value=-1
        )
        places = np.where(places < 0, as_read, places)
    renumbered = np.append(places, -1)[codes]
    return np.where(renumbered < 0, np.nan, renumbered), labels


def cell_text(value: object) -> str:
    """A gap turns a column's 1 into 1.0, which is still the same level."""
    value = value.tolist() if isinstance(value, np.ndarray) else value
    return str(value).removesuffix(".0") if isinstance(value, float | np.floating) else str(value)
