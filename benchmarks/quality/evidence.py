"""Confirmed columns on planted tables, beside Boruta and ipss, and how a refresh treats 1% more rows."""

import time
import warnings
from importlib.util import find_spec

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from benchmarks import output
from benchmarks.quality import methods, tables
from featsel_mlflow import FeatureSearch

SEEDS = range(100, 104)
# Rows, columns, signals, the correlation of neighbouring columns, and whether the target is a class.
PLANTED = [
    (2000, 100, 10, 0.0, True),
    (1000, 200, 8, 0.6, False),
    (200, 2000, 5, 0.0, False),
    (200, 2000, 4, 0.6, True),
]


def planted(rng, rows, columns, signals, correlation, classify):
    """The signals are of one strength, and one of them has the shape of a U."""
    X = lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], rng.normal(size=(rows, columns)), axis=1)
    true = rng.choice(columns, signals, replace=False)
    y = (
        X[:, true[1:]].sum(axis=1)
        + X[:, true[0]] ** 2 / np.sqrt(2)
        + 0.4 * np.sqrt(signals) * rng.normal(size=rows)
    )
    X = pd.DataFrame(X).add_prefix("c")
    return tables.Sample(X, pd.Series((y > np.median(y)).astype(int) if classify else y), classify), set(
        X.columns[true]
    )


def featsel(sample):
    return FeatureSearch(jobs=methods.JOBS).fit(sample.X, sample.y).decisions_.query("confirmed").feature


def boruta(sample):
    from boruta import BorutaPy
    from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

    forest = (RandomForestClassifier if sample.classify else RandomForestRegressor)(
        max_depth=5, max_features="sqrt"
    )
    search = BorutaPy(forest, n_estimators=100, max_iter=30, random_state=0)
    return sample.X.columns[search.fit(sample.X.to_numpy(), sample.y.to_numpy()).support_]


def ipss(sample):
    from ipss import ipss

    found = ipss(sample.X.to_numpy(), sample.y.to_numpy(), target_fdr=0.1, n_jobs=methods.JOBS)
    return sample.X.columns[list(found["selected_features"])]


def confirming():
    output.header("Planted table", "Method", "True found", "False of those confirmed", "Time")
    for shape in PLANTED:
        for method in [featsel, *([boruta, ipss] if find_spec("ipss") else [])]:
            figures = []
            for seed in SEEDS:
                sample, true = planted(np.random.default_rng(seed), *shape)
                start = time.perf_counter()
                found = set(method(sample))
                figures.append(
                    (
                        len(found & true) / len(true),
                        len(found - true),
                        len(found),
                        time.perf_counter() - start,
                    )
                )
            power, false, found, seconds = np.mean(figures, axis=0)
            about = "{:,} × {:,}, {} signals, neighbours at {}".format(*shape[:4]) + ", classes" * shape[4]
            output.row(
                about,
                method.__name__,
                f"{power:.0%}",
                f"{false / max(found, 1e-9):.0%}",
                output.seconds(seconds),
            )


def shuffled():
    output.header("Shuffled target", "Runs that confirm nothing")
    for name, columns in {
        "sonar": 60,
        "Prostate_GE": 500,
        "german_credit": 20,
        "ames": 80,
        "Caravan": 85,
    }.items():
        sample = tables.load(name, 600)
        targets = [np.random.default_rng(seed).permutation(sample.y) for seed in range(100, 120)]
        found = [
            FeatureSearch().fit(sample.X.iloc[:, :columns], y).decisions_.confirmed.any() for y in targets
        ]
        output.row(name, f"{len(found) - sum(found)} of {len(found)}")


def refreshing():
    stayed = []
    for name in tables.halves()["held_out"]:
        about, sample = tables.sources().loc[name], tables.load(name, 1000)
        for seed in range(2 * (about.features < 100 and not about.time and not about.group)):
            rows = np.random.default_rng(seed).permutation(len(sample.y))[: len(sample.y) * 99 // 100]
            before = FeatureSearch().fit(sample.X.iloc[rows], sample.y.iloc[rows]).features_
            stayed.append(FeatureSearch(previous=before).fit(sample.X, sample.y).features_ == before)
            print(*[f"It changed on {name}.\n"] * (not stayed[-1]), end="")
    print(f"\nWith 1% more rows, the list stayed in {sum(stayed)} of {len(stayed)} refreshes.")


def main(names):
    warnings.simplefilter("ignore")
    featsel(planted(np.random.default_rng(0), 200, 10, 3, 0, True)[0])
    for part in (confirming, shuffled, refreshing):
        if not names or part.__name__ in names:
            part()
