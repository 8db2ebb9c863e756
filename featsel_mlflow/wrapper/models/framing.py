"""For an estimator that takes a frame: a trial's columns with their names and types."""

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

    def frame(self, X: np.ndarray, names: np.ndarray) -> pd.DataFrame:
        frame, dtypes = pd.DataFrame(X, columns=list(names)), self._schema.dtypes[names]
        typed = {
            name: self._typed(name, frame[name], dtype)
            for name, dtype in dtypes[dtypes != np.float64].items()
        }
        frame = pd.DataFrame(dict(frame.items()) | typed) if typed else frame
        return frame.set_axis(plain_names(names), axis=1) if self.plain else frame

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
