"""What the four selectors share: scikit-learn's contract, for frames of any column types."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, _safe_indexing, check_array
from sklearn.utils._set_output import _get_output_config
from sklearn.utils.validation import check_is_fitted, validate_data

from featsel_mlflow.errors import InputError
from featsel_mlflow.tables.frames import as_frame, as_series, check_dense, has_names


class Selector(SelectorMixin, BaseEstimator):
    """A subclass's `fit` reads its input with `_read` and ends by setting `support_`."""

    support_: np.ndarray

    def transform(self, X: Any) -> Any:
        """Reduce a table to the chosen columns.

        Parameters
        ----------
        X : DataFrame or array of shape (n_rows, n_columns)
            A table with the same columns as in `fit`, in the same order.

        Returns
        -------
        reduced : array or DataFrame of shape (n_rows, n_chosen)
            An array by default. After `set_output(transform="pandas")` it is a frame, and each column
            keeps its type.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> from featsel_mlflow import MRMR
        >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
        >>> selector = MRMR(k=2).set_output(transform="pandas").fit(X, y)
        >>> list(selector.transform(X).columns)
        ['bmi', 's3']
        """
        check_is_fitted(self)
        if not hasattr(X, "columns"):
            X = check_array(X, dtype=None, ensure_all_finite=False, accept_sparse="csr")
        validate_data(self, X, reset=False, skip_check_array=True)
        chosen = _safe_indexing(X, np.flatnonzero(self.support_).tolist(), axis=1)
        as_array = hasattr(X, "columns") and _get_output_config("transform", self)["dense"] == "default"
        return chosen.to_numpy() if as_array else chosen

    def _read(self, X: Any, y: Any) -> tuple[pd.DataFrame, pd.Series | None]:
        check_dense(X)
        if not hasattr(X, "columns"):
            X = check_array(X, dtype=None, ensure_all_finite=False)
        frame = as_frame(X)
        if 0 in frame.shape:
            raise InputError(f"The table is empty: it has {len(frame)} rows and {frame.shape[1]} columns.")
        # What `validate_data` would set. On a wide table it takes longer than most methods.
        self.n_features_in_ = frame.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if has_names(X):
            self.feature_names_in_ = frame.columns.to_numpy(object, copy=True)
        return frame, None if y is None else as_series(y, X)

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self, "support_")
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
