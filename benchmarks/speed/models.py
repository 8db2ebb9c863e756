"""The search with weights and with other models, beside the default."""

import time

import numpy as np

from benchmarks import output
from benchmarks.speed.tables import Shape, make
from featsel_mlflow import FeatureSearch

SETTINGS = {"Default": {}, "Weighted": {"weight": "w"}, "XGBoost": {"model": "xgboost:XGBClassifier"}}


def main(names):
    output.header("Table", *SETTINGS)
    for shape in (Shape(100, 10), Shape(1000, 40), Shape(10_000, 100)):
        (X, y), times = make(shape, seed=7), []
        for settings in SETTINGS.values():
            table = X.assign(w=np.random.default_rng(0).lognormal(size=len(y))) if "weight" in settings else X
            start = time.perf_counter()
            FeatureSearch(**settings).fit(table, y)
            times.append(time.perf_counter() - start)
        if shape.rows > 100:  # the first only warms up
            output.row(shape, *map(output.seconds, times))
