"""Tables with a hidden entity, clock or copies, and look-alikes without. Each takes a random generator."""

import numpy as np
import pandas as pd


def normals(rng, rows, columns, prefix="x"):
    return pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix(prefix)


def visits(rng, patients=60, each=10, traits=6, noise=0, spread=0.15, classify=True):
    patient = np.repeat(np.arange(patients), each)
    rows = len(patient)
    X = normals(rng, patients, traits).iloc[patient].reset_index(drop=True) + spread * normals(
        rng, rows, traits
    )
    X = X.join(normals(rng, rows, noise, "n")).assign(dose=rng.normal(size=rows))
    y = rng.normal(size=patients)[patient] + 0.6 * X.dose + 0.3 * rng.normal(size=rows)
    return X.assign(who=[f"P{at}" for at in patient], y=y > 0 if classify else y)


def numbered(table):
    return table.assign(who=1000 + table.who.str[1:].astype(int))


def walks(rng, days=1000, count=6, noise=0):
    table = normals(rng, days, count).cumsum().join(normals(rng, days, noise, "n"))
    return table.assign(when=pd.date_range("2019", periods=days), y=rng.normal(size=days).cumsum())


def series(rng, count, days=200, level=0):
    """Several sensors, each with walks of its own."""
    parts = [walks(rng, days, 3) for _ in range(count)]
    shared = level * rng.normal(size=days).cumsum()
    return pd.concat(
        [part.assign(who=f"S{at}", y=part.y + shared, x0=shared + part.x0) for at, part in enumerate(parts)],
        ignore_index=True,
    )


def snapshots(rng, rows=300, columns=6, months=3):
    once = normals(rng, rows, columns).assign(y=rng.integers(0, 2, rows), tenure=rng.integers(1, 60, rows))
    days = pd.date_range("2024", periods=months, freq="MS")
    return pd.concat(
        [once.assign(month=day, tenure=once.tenure + at) for at, day in enumerate(days)], ignore_index=True
    )


def towns(rng, rows=2000, count=40, **facts):
    """Each fact is a function of the town's number."""
    town, X = rng.integers(0, count, rows), normals(rng, rows, 5)
    y = 2 * rng.normal(size=count)[town] + X.x0 + 0.5 * rng.normal(size=rows)
    return X.assign(town=[f"T{at}" for at in town], y=y, **{name: fact(town) for name, fact in facts.items()})


def births(rng, rows=2000):
    days = rng.integers(0, 60 * 365, rows)
    age = 80 - days / 365
    return normals(rng, rows, 3).assign(
        born=pd.Timestamp("1945") + pd.to_timedelta(days, "D"),
        age=age.astype(int),
        retired=age > 65,
        band=pd.cut(age, 6, labels=list("dbfaec")).astype(str),
        income=50 - (age - 50) ** 2 / 30 + 5 * rng.normal(size=rows),
        y=age / 10 + np.sin(age / 8) + (age > 65) + 0.4 * rng.normal(size=rows),
    )
