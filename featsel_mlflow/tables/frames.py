"""Whatever a caller passes as `X` and `y`, as pandas objects."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from featsel_mlflow.errors import InputError, listed


def has_names(X: Any) -> bool:
    return hasattr(X, "columns") and pd.Index(X.columns).inferred_type == "string"


def check_dense(X: Any) -> None:
    if issparse(X):
        raise InputError(
            "Sparse matrices are not supported, because ranks and correlations need every cell. Pass "
            "X.toarray(), after dropping the rarest columns if that would not fit in memory."
        )


def as_frame(X: Any) -> pd.DataFrame:
    """A pandas frame from a pandas or Polars frame or an array. Unnamed columns become x0, x1…"""
    check_dense(X)
    frame = X.to_pandas() if hasattr(X, "to_pandas") else pd.DataFrame(X, copy=False)
    frame.attrs = X.attrs if isinstance(X, pd.DataFrame) else {}  # how `read_table` read it
    if frame.columns.inferred_type in ("mixed", "mixed-integer") and frame.columns.nlevels == 1:
        raise InputError("Some column names are text and some are not. Use X.rename(columns=str).")
    if not has_names(frame):
        frame = frame.set_axis([f"x{position}" for position in range(frame.shape[1])], axis=1)
    return frame


def column_names(frame: pd.DataFrame) -> np.ndarray:
    if not frame.columns.is_unique:
        repeated = frame.columns[frame.columns.duplicated()].unique()
        raise InputError(f"Several columns are named {listed(repeated)}. Give each its own name.")
    return frame.columns.to_numpy(object)


def as_series(values: Any, X: Any, role: str = "y") -> pd.Series:
    """One value for each row of `X`, matched by position as everywhere in scikit-learn."""
    rows = X.shape[0] if hasattr(X, "shape") else len(np.asarray(X))
    ours, theirs = (getattr(each, "index", None) for each in (X, values))
    if isinstance(ours, pd.Index) and isinstance(theirs, pd.Index) and _reordered(ours, theirs):
        raise InputError(
            f"The index of {role} is that of X in another order. To match the rows by index, pass "
            f"{role}.loc[X.index]. To match them by position, pass {role}.to_numpy()."
        )
    values = values.to_pandas() if hasattr(values, "to_pandas") else values
    if np.isscalar(values):
        raise InputError(f"{role} must have a value for each of {rows:,} rows, but it is {values!r}.")
    if not isinstance(values, pd.Series):
        keeps_types = isinstance(values, pd.DataFrame | pd.api.extensions.ExtensionArray | list)
        values = pd.DataFrame(values if keeps_types else np.asarray(values)).squeeze(axis="columns")
    if values.shape != (rows,):
        raise InputError(f"Expected one value for each of {rows:,} rows, but got the shape {values.shape}.")
    return pd.Series(values.array, name=values.name if isinstance(values.name, str) else None, copy=False)


def _reordered(ours: pd.Index, theirs: pd.Index) -> bool:
    if ours.equals(theirs) or (len(ours), ours.nlevels) != (len(theirs), theirs.nlevels):
        return False
    return bool(ours.isin(theirs).all() and theirs.isin(ours).all())
