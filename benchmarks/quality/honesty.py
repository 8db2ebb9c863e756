"""Whether `estimated_score` is at chance when it should be, and its interval covers fresh rows."""

import warnings

import numpy as np
import pandas as pd

from benchmarks import output
from benchmarks.quality import tables
from benchmarks.speed.tables import Shape, make
from featsel_mlflow import FeatureSearch

SEEDS = 20
FIRST_SEED = 100
SHUFFLED = {
    "sonar": (208, 60),
    "Prostate_GE": (102, 500),
    "ALLAML": (72, 300),
    "german_credit": (400, 20),
    "tecator": (215, 100),
}
FRESH = [Shape(100, 200), Shape(300, 40), Shape(150, 60, "regression"), Shape(600, 20, "regression")]


def main(names):
    warnings.simplefilter("ignore")
    output.header(
        "Shuffled target",
        "Chance",
        "Best trial",
        "`cv_score`",
        "`estimated_score`",
        "Says that nothing beats chance",
    )
    for name, (rows, columns) in SHUFFLED.items():
        sample = tables.load(name)
        X, y = sample.X.iloc[:rows, :columns], sample.y[:rows]
        searches = [
            FeatureSearch().fit(X, np.random.default_rng(seed).permutation(y))
            for seed in range(FIRST_SEED, FIRST_SEED + SEEDS)
        ]
        figures = [
            (
                each.result_.chance,
                each.trials_.query("state == 'complete'").cv_score.max(),
                each.cv_score_,
                each.estimated_score_,
            )
            for each in searches
        ]
        said = sum("Nothing beats chance" in each.summary() for each in searches)
        output.row(
            f"{name}, {rows} × {columns}",
            *(f"{value:.3f}" for value in np.mean(figures, axis=0)),
            f"{said} of {SEEDS}",
        )

    output.header(
        "Synthetic table", "Interval covers 5,000 fresh rows", "Mean width", "Estimate − fresh score"
    )
    for shape in FRESH:
        figures = []
        for seed in range(FIRST_SEED, FIRST_SEED + SEEDS):
            table = pd.concat(make(shape._replace(rows=shape.rows + 5000), seed), axis=1)
            search = FeatureSearch(target="y", test_data=table[shape.rows :]).fit(table[: shape.rows])
            (low, high), fresh = search.estimated_interval_, search.test_score_
            figures.append((low <= fresh <= high, high - low, search.estimated_score_ - fresh))
        covered, width, bias = np.mean(figures, axis=0)
        output.row(shape, f"{covered:.0%}", f"{width:.3f}", f"{bias:+.3f}")
