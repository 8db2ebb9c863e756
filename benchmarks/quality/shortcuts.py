"""How far the sweep's scores on large tables are from those of every column on every fold.

Any `model_params` turn off what is left out for the default model, and `trials=0` runs every fold.
"""

import warnings

import numpy as np

from benchmarks import output
from benchmarks.quality import tables
from benchmarks.speed.tables import Shape, make
from featsel_mlflow import FeatureSearch

REAL = ["ALLAML", "Prostate_GE", "arcene", "madelon", "Isolet", "hepatic_injury_qsar"]
SHAPES = [Shape(8000, 250), Shape(150, 25_000)]


def main(names):
    warnings.simplefilter("ignore")
    samples = {name: tables.load(name) for name in REAL}
    samples |= {
        f"synthetic {at}": tables.Sample(*make(shape, 11), True) for at, shape in enumerate(SHAPES, 1)
    }
    output.header("Table", "Rows × columns", "Mean difference", "Largest", "A threshold's standard error")
    for name, sample in samples.items():
        ours, full = (
            FeatureSearch(**settings).fit(sample.X, sample.y).result_.sweep.set_index("threshold")
            for settings in ({}, {"model_params": {"n_estimators": 100}, "trials": 0})
        )
        gaps, error = ours.cv_score - full.cv_score, full.difference_error[1:].mean()
        output.row(
            name, Shape(*sample.X.shape), f"{gaps.mean():+.4f}", f"{np.abs(gaps).max():.4f}", f"{error:.4f}"
        )
