"""For an estimator that takes a frame: a trial's columns with their names and types."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from featsel_mlflow.tables.columns import cell_text
from featsel_mlflow.tables.dataset import Dataset
from featsel_mlflow.tables.names import plain_names
from featsel_mlflow.wrapper.models import anatomy


class Framing:
    def __init__(self, template: Any, data: Dataset):
        self._schema, self._labels = data.source.schema, data.table.labels
        entries = list(anatomy.entries(template))
        self._booster = all(map(anatomy.is_booster, entries))  # which wants categories, and dates as numbers
        self._kept: dict[str, pd.Index] = {}  # histogram boosting takes only so many levels
        for most in (each.max_bins for each in entries if hasattr(each, "categorical_features")):
            for at in np.flatnonzero(data.table.levels > most):
                counts = pd.Series(data.table.values[at]).value_counts().sort_index().nlargest(most)
                self._kept[data.table.names[at]] = self._labels[data.table.names[at]][
                    counts.index.astype(int)
                ]
        self._catboost = any(anatomy.library(each) == "catboost" for each in entries)
        self.plain = any(anatomy.library(each) in ("lightgbm", "xgboost") for each in entries)

    def of(self, names: np.ndarray) -> Callable[[np.ndarray], pd.DataFrame]:
        """What turns a matrix of these columns into their frame."""
        dtypes, shown = self._schema.dtypes[names], plain_names(names) if self.plain else names
        others = [(at, names[at], dtypes.iloc[at]) for at in np.flatnonzero(dtypes != np.float64).tolist()]
        return partial(self._frame, pd.Index(shown, dtype=object), others)

    def _frame(self, columns: pd.Index, others: list[tuple[int, str, Any]], X: np.ndarray) -> pd.DataFrame:
        frame = pd.DataFrame(X)
        typed = {at: self._typed(name, frame[at], dtype) for at, name, dtype in others}
        return (pd.DataFrame(dict(frame.items()) | typed) if typed else frame).set_axis(columns, axis=1)

    def _typed(self, name: str, values: pd.Series, dtype: Any) -> pd.Series:
        if name in self._labels:
            column = pd.Series(pd.Categorical.from_codes(values.fillna(-1).astype(int), self._labels[name]))
            if self._catboost:  # it refuses a category with gaps
                return column.astype(object).fillna("")
            if name in self._kept:
                return column.cat.set_categories(self._kept[name])
            if (
                self._booster
                and isinstance(dtype, pd.CategoricalDtype)
                and dtype.categories.inferred_type not in ("string", "integer")
            ):
                return column  # such as the intervals of `pd.cut`, which a booster cannot store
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
