"""A column's bins or ranks in the sample, as a function that fits any partition."""

from typing import NamedTuple

import numpy as np

QUANTILES = 1000


class Steps(NamedTuple):
    """A function of one column: `outputs[i]` from `starts[i]` up, and `missing` for a gap."""

    starts: np.ndarray
    outputs: np.ndarray
    missing: float

    def __call__(self, column: np.ndarray) -> np.ndarray:
        step = np.searchsorted(self.starts[1:], column, "right")
        return np.where(np.isnan(column), self.missing, self.outputs[step])


def bins_of(column: np.ndarray, codes: np.ndarray) -> Steps:
    """The sample's own coding, as a function of the value."""
    present = ~np.isnan(column)
    values, first = np.unique(column[present], return_index=True)
    coded = codes[present][first]
    changes = np.diff(coded.astype(int), prepend=-1) != 0
    missing = codes[~present][0] if not present.all() else min(int(codes.max()) + 1, 255)
    return Steps(
        values[changes], coded[changes] if len(values) else np.zeros(1), max(int(missing), int(codes.max()))
    )


def ranks_of(column: np.ndarray) -> Steps:
    """A value's mid-rank in the sample, from −1 to 1. Each quantile has a step of its own, for ties."""
    ordered = np.sort(column[~np.isnan(column)]) if not np.isnan(column).all() else np.zeros(1)
    grid = np.unique(ordered[np.linspace(0, len(ordered) - 1, QUANTILES).astype(int)])
    starts = np.append(-np.inf, np.column_stack([grid, np.nextafter(grid, np.inf)]))
    below = np.append(np.searchsorted(ordered, starts), len(ordered))
    return Steps(starts, (below[:-1] + below[1:]) / len(ordered) - 1, np.nan)
