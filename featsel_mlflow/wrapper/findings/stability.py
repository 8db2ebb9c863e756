"""How much the list changes with the rows that it is chosen on."""

import numpy as np


def frequencies(lists: list[np.ndarray], labels: np.ndarray) -> np.ndarray:
    """For each label, the share of the lists that hold a column with it."""
    return np.asarray(
        np.mean([np.bincount(labels[each], minlength=labels.max() + 1) > 0 for each in lists], axis=0)
    )


def nogueira(frequency: np.ndarray, lists: int) -> float:
    """1 if all lists agree and about 0 for random ones (Nogueira et al. 2018); NaN if undefined."""
    share = frequency.mean()
    if lists < 2 or share in (0, 1):
        return np.nan
    return float(1 - lists / (lists - 1) * np.mean(frequency * (1 - frequency)) / (share * (1 - share)))
