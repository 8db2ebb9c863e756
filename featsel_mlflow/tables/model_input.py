"""A list's columns in the types and names that gradient-boosting libraries accept."""

import re

import pandas as pd

from featsel_mlflow.tables.columns import as_numbers, is_category
from featsel_mlflow.tables.names import unique_names
from featsel_mlflow.tables.types import typed_frame


def model_input(frame: pd.DataFrame) -> pd.DataFrame:
    """The columns as the search saw them, ready for LightGBM, XGBoost or histogram boosting.

    Text becomes categories, and dates and times become seconds. In a name, the characters that those
    libraries refuse, such as commas and brackets, become underscores.
    """
    frame = typed_frame(frame, as_given=True)
    names = unique_names([re.sub(r"""[\s,:"\[\]{}<]""", "_", str(name).strip()) for name in frame.columns])
    columns = [
        column.astype("category") if is_category(column.dtype) else as_numbers(column)
        for _, column in frame.items()
    ]
    return pd.DataFrame(dict(zip(names, columns, strict=True)), frame.index)
