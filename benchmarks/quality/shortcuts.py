"""How far the sweep's scores on large tables are from those of every column on every fold."""

import warnings
from unittest.mock import patch

import numpy as np

from benchmarks import output
from benchmarks.quality import tables
from benchmarks.speed.tables import Shape, make
from featsel_mlflow import FeatureSearch
from featsel_mlflow.wrapper import fold, objective

REAL = ["Prostate_GE", "arcene", "madelon", "Isolet", "hepatic_injury_qsar"]
SHAPES = [Shape(8000, 250), Shape(150, 20_000)]
NO_LIMIT = 10**9


def sweep(sample, **settings):
    return FeatureSearch(**settings).fit(sample.X, sample.y).result_.sweep.set_index("threshold")


def main(names):
    warnings.simplefilter("ignore")
    samples = {name: tables.load(name) for name in names or REAL}
    samples |= {
        f"synthetic {at}": tables.Sample(*make(shape, 11), True) for at, shape in enumerate(SHAPES, 1)
    }
    output.header("Table", "Rows × columns", "Mean difference", "Largest", "A threshold's standard error")
    for name, sample in samples.items():
        ours = sweep(sample)
        with (
            patch.multiple(fold, ALWAYS_FITTED=NO_LIMIT, MOST_FITTED=NO_LIMIT),
            patch.multiple(objective, CLUSTERED_ONCE=NO_LIMIT),
        ):
            full = sweep(sample, trials=0)  # without a path, no threshold stops early
        gaps, error = ours.cv_score - full.cv_score, full.difference_error[1:].mean()
        output.row(
            name, Shape(*sample.X.shape), f"{gaps.mean():+.4f}", f"{np.abs(gaps).max():.4f}", f"{error:.4f}"
        )
