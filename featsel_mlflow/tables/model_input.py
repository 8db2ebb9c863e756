"""A list's columns in the types and names that gradient-boosting libraries accept."""

import numpy as np
import pandas as pd

from featsel_mlflow.tables.columns import as_numbers, category_codes, is_category
from featsel_mlflow.tables.names import plain_names
from featsel_mlflow.tables.types import kinds_of, typed_frame


def model_input(frame: pd.DataFrame, like: pd.DataFrame | None = None) -> pd.DataFrame:
    """Prepare columns for LightGBM, XGBoost or histogram boosting, as the search prepared them.

    Text becomes categories, and dates and times become seconds. In a name, the characters that those
    libraries refuse, such as commas and brackets, become underscores.

    Parameters
    ----------
    frame : DataFrame
        The columns to prepare, usually `table[features]`.
    like : DataFrame, default=None
        The training table. Pass it when `frame` holds rows to predict, so that they get the same types
        and categories. A category that the training table lacks becomes missing.

    Returns
    -------
    prepared : DataFrame
        The same rows and columns, holding only numbers and categories.

    Examples
    --------
    >>> import pandas as pd
    >>> from featsel_mlflow import model_input
    >>> train = pd.DataFrame({"plan": ["basic", "plus", "basic"], "fee[eur]": [9.5, 20.0, 9.5]})
    >>> new = pd.DataFrame({"plan": ["plus", "gold"], "fee[eur]": [20.0, 35.5]})
    >>> model_input(new, like=train)
       plan  fee_eur_
    0  plus      20.0
    1   NaN      35.5
    """
    model = typed_frame((frame if like is None else like)[list(frame.columns)], as_given=True)
    frame = model if like is None else typed_frame(frame, kinds_of(model))

    def converted(name: str) -> pd.Categorical | np.ndarray:
        if not is_category(model[name].dtype):
            return as_numbers(frame[name])
        codes, labels = category_codes(frame[name], category_codes(model[name])[1])
        return pd.Categorical.from_codes(np.nan_to_num(codes, nan=-1).astype(int), labels)

    return pd.DataFrame(
        dict(zip(plain_names(frame.columns), map(converted, frame.columns), strict=True)), frame.index
    )
