"""Synthetic tables of any shape."""

from typing import NamedTuple

import numpy as np
import pandas as pd


class Shape(NamedTuple):
    rows: int
    columns: int
    traits: str = ""  # any of: ties, gaps, binned, categories, regression, classes

    def __str__(self):
        return f"{self.rows:,} × {self.columns:,} {self.traits}".strip()


def make(shape, seed=0):
    """Columns in groups of about ten, and a target that depends on the first few groups."""
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=(max(3, shape.columns // 10), shape.rows))
    values = np.empty((shape.columns, shape.rows))
    for column in values:
        column[:] = factors[rng.integers(len(factors))] + rng.uniform(0.05, 1) * rng.normal(size=shape.rows)
    signal = np.linspace(1, 0.3, len(factors[:8])) @ factors[:8] + rng.normal(size=shape.rows)
    if "ties" in shape.traits:
        values = values.round(1)
    if "gaps" in shape.traits:
        values[rng.random(values.shape) < 0.1] = np.nan
    if "binned" in shape.traits:
        values = np.digitize(values, np.linspace(-1.5, 1.5, 9 if shape.rows > 500 else 4))
    X = pd.DataFrame(values.T, columns=[f"c{at:05}" for at in range(shape.columns)], copy=False)
    if "categories" in shape.traits:
        X = X.assign(
            **{name: pd.qcut(X[name], 8, labels=list("abcdefgh")).astype(str) for name in X.columns[::3]}
        )
    if "classes" in shape.traits:  # eight, each of which follows one group
        signal = (factors[:8] + 0.3 * rng.normal(size=factors[:8].shape)).argmax(axis=0)
        return X, pd.Series(signal, name="y")
    return X, pd.Series(signal if "regression" in shape.traits else (signal > 0).astype(int), name="y")
