"""A list's columns in the types and names that gradient-boosting libraries accept."""

import numpy as np
import pandas as pd

from featsel_mlflow.tables.columns import as_numbers, category_codes, is_category
from featsel_mlflow.tables.names import plain_names
from featsel_mlflow.tables.types import kinds_of, typed_frame


def model_input(frame: pd.DataFrame, like: pd.DataFrame | None = None) -> pd.DataFrame:
    """The columns as the search saw them, ready for LightGBM, XGBoost or histogram boosting.

    Text becomes categories, and dates and times become seconds. In a name, the characters that those
    libraries refuse, such as commas and brackets, become underscores. For rows to predict, pass the
    training table as `like`: its types and categories are then used.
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
