"""For an estimator that takes a frame: a trial's columns with their names and types, and no others."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer

from featsel_mlflow.tables.columns import cell_text
from featsel_mlflow.tables.dataset import Dataset
from featsel_mlflow.tables.names import plain_names
from featsel_mlflow.wrapper.models import anatomy

# The boosters' parameters that list some columns, and those with a value for each column.
_LISTS = ("categorical_features", "cat_features")
_FOR_EACH = ("monotone_constraints", "monotonic_cst")


class Framing:
    def __init__(self, template: Any, data: Dataset):
        self._schema, self._labels = data.source.schema, data.table.labels
        entries = list(anatomy.entries(template))
        self._booster = all(map(anatomy.is_booster, entries))  # which wants categories, and dates as numbers
        self._catboost = any(anatomy.library(each) == "catboost" for each in entries)
        self._plain = any(anatomy.library(each) in ("lightgbm", "xgboost") for each in entries)

    def frame(self, X: np.ndarray, names: np.ndarray) -> pd.DataFrame:
        frame, dtypes = pd.DataFrame(X, columns=list(names)), self._schema.dtypes[names]
        typed = {
            name: self._typed(name, frame[name], dtype)
            for name, dtype in dtypes[dtypes != np.float64].items()
        }
        frame = pd.DataFrame(dict(frame.items()) | typed) if typed else frame
        return frame.set_axis(plain_names(names), axis=1) if self._plain else frame

    def narrow(self, estimator: Any, names: np.ndarray) -> None:
        """Take the columns that a trial lacks out of the estimator's parameters."""
        absent = set(self._schema.columns) - set(names)
        for entry in anatomy.entries(estimator):
            if isinstance(entry, ColumnTransformer):
                entry.transformers = [
                    (*step, self._without(spec, absent)) for *step, spec in entry.transformers
                ]
            elif anatomy.is_booster(entry):
                entry.set_params(**self._booster_parameters(entry, names, absent))

    def unused(self, template: Any) -> set[str]:
        """The columns that no step of a pipeline picks."""
        picked: set[str] = set()
        for entry in anatomy.entries(template):
            if not isinstance(entry, ColumnTransformer) or entry.remainder != "drop":
                return set()
            for _, step, spec in entry.transformers:
                names = self._without(spec(self._schema) if callable(spec) else spec, set())
                picked |= set() if step == "drop" else set(np.atleast_1d(names))
        # A name that the table lacks is made by an earlier step, from who knows which columns.
        return set(self._schema.columns) - picked if picked <= set(self._schema.columns) else set()

    def _typed(self, name: str, values: pd.Series, dtype: Any) -> pd.Series:
        if name in self._labels:
            column = pd.Series(pd.Categorical.from_codes(values.fillna(-1).astype(int), self._labels[name]))
            if self._catboost:  # it refuses a category with gaps
                return column.astype(object).fillna("")
            if isinstance(dtype, pd.CategoricalDtype):
                column = column.cat.rename_categories(
                    {cell_text(each): each for each in dtype.categories}
                ).astype(object)
            return (
                column.astype(dtype)
                if isinstance(dtype, pd.CategoricalDtype) or not self._booster
                else column
            )
        if dtype.kind in "mM" and not self._booster:
            since = (
                pd.to_timedelta(values * 1e6, "us")
                if dtype.kind == "m"
                else (values * 1e6).astype("datetime64[us]")
            )
            return since.dt.tz_localize("UTC").dt.tz_convert(dtype.tz) if hasattr(dtype, "tz") else since
        exact = dtype.kind == "f" or (dtype.kind in "iub" and (values % 1 == 0).all())
        return values.astype(dtype) if exact else values

    def _without(self, spec: Any, absent: set[str]) -> Any:
        """Positions, masks and slices refer to the user's table, so they become names."""
        if callable(spec):
            return spec
        columns, given = self._schema.columns, np.atleast_1d(np.asarray(spec))
        if isinstance(spec, slice):
            by_name = isinstance(spec.start, str) or isinstance(spec.stop, str)
            given = columns[columns.slice_indexer(spec.start, spec.stop) if by_name else spec]
        elif given.dtype.kind in "iub":
            given = columns[given]
        names = [str(name) for name in given if name not in absent]
        return names[0] if names and np.isscalar(spec) else names

    def _booster_parameters(self, booster: Any, names: np.ndarray, absent: set[str]) -> dict[str, Any]:
        given, changes = booster.get_params(deep=False), {}
        for key in (key for key in _LISTS if not isinstance(given.get(key), str | None)):
            changes[key] = self._without(given[key], absent) or None
        for key in (key for key in _FOR_EACH if not isinstance(given.get(key), str | None)):
            if isinstance(given[key], dict):
                changes[key] = {name: value for name, value in given[key].items() if name not in absent}
            elif len(given[key]) == self._schema.shape[1]:
                changes[key] = tuple(np.asarray(given[key])[self._schema.columns.get_indexer(names)].tolist())
        if anatomy.library(booster) == "catboost":
            changes["cat_features"] = tuple(
                name for name in names if name in {*self._labels, *(changes.get("cat_features") or ())}
            )
        if anatomy.library(booster) == "xgboost":
            changes["enable_categorical"] = True
        return changes
