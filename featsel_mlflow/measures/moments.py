"""Means and variances, in one pass."""

import numpy as np

from featsel_mlflow.measures.compiling import kernel
from featsel_mlflow.parallel import in_slices


def mean_and_variance(values: np.ndarray) -> np.ndarray:
    """Of each column's present values. Either is 0 where there are too few."""
    out = np.empty((len(values), 2))
    in_slices(lambda part: _measure(values[part], out[part]), *values.shape)
    return out.T


@kernel
def _measure(values: np.ndarray, out: np.ndarray) -> None:
    for column in range(len(values)):
        x, origin = values[column], 0.0
        for value in x:  # measured from a value of its own, so that an offset costs no precision
            if not np.isnan(value):
                origin = value
                break
        count = total = squares = 0.0
        for row in range(len(x)):
            present = not np.isnan(x[row])
            shifted = x[row] - origin if present else 0.0
            count, total, squares = count + present, total + shifted, squares + shifted * shifted
        mean = total / max(count, 1.0)
        out[column, 0], out[column, 1] = origin + mean, max(0.0, squares - total * mean) / max(count - 1, 1.0)
