import numpy as np
import pandas as pd


def planted(rows=400, seed=0, classify=True, noise=4):
    """`a` and `b` decide `y`, `a2` is a near-copy of `a`, and the rest is noise."""
    rng = np.random.default_rng(seed)
    names = ["a", "b", *(f"n{at}" for at in range(noise))]
    frame = pd.DataFrame(rng.normal(size=(rows, len(names))), columns=names)
    frame["a2"] = frame.a + 0.05 * rng.normal(size=rows)
    signal = 1.2 * frame.a + frame.b + 0.3 * rng.normal(size=rows)
    return frame.assign(y=(signal > 0).astype(int) if classify else signal)


def split(frame):
    return frame.drop(columns="y"), frame.y


def correlated(rows, columns, seed=0, missing=0.0, ties=False):
    """Columns in loose groups, with correlations of every strength and sign."""
    rng = np.random.default_rng(seed)
    factors = rng.normal(size=(rows, max(1, columns // 6)))
    values = factors[:, rng.integers(0, factors.shape[1], columns)] * rng.choice([-1, 1], columns)
    values += rng.uniform(0.05, 1, columns) * rng.normal(size=(rows, columns))
    values = (2 * values).round() if ties else values
    values[rng.random(values.shape) < missing] = np.nan
    return pd.DataFrame(values, columns=[f"c{at:04}" for at in range(columns)])


def is_the_signal(names):
    return len(names) == 2 and "b" in names and bool({"a", "a2"} & set(names))
