"""Groups and time order that nobody names: what is adopted, and whether the interval then holds."""

import time
import warnings

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from benchmarks import output
from benchmarks.quality import tables
from featsel_mlflow import FeatureSearch
from featsel_mlflow.screening.preparation import Given
from featsel_mlflow.settings import SearchSettings, checked
from featsel_mlflow.wrapper.preparation import prepare_search

SEEDS = range(100, 140)


def patients(rng, count, visits, classify):
    """Each has traits and a risk of their own, which no column explains. 500 more are the fresh ones."""
    patient = np.repeat(np.arange(count + 500), visits)
    X = pd.DataFrame(rng.normal(size=(count + 500, 6))[patient] + 0.2 * rng.normal(size=(len(patient), 6)))
    X = X.add_prefix("trait").assign(dose=rng.normal(size=len(X)), patient=[f"P{at}" for at in patient])
    y = rng.normal(size=count + 500)[patient] + 0.5 * X.trait0 + 0.7 * X.dose + 0.3 * rng.normal(size=len(X))
    return X.assign(y=y > 0 if classify else y), count * visits


def days(rng, count, memory, classify):
    """Every column and the target's level keep this share of yesterday. The next sixth are the fresh rows."""
    steps = rng.normal(size=(count * 7 // 6, 7))
    slow = lfilter([np.sqrt(1 - memory**2) or 0.05], [1, -memory], steps, axis=0)
    X = pd.DataFrame(slow[:, 1:]).add_prefix("sensor").assign(price=rng.normal(size=len(slow)))
    y = slow[:, 0] + 0.5 * X.sensor0 + 0.7 * X.price + 0.3 * rng.normal(size=len(X))
    return X.assign(day=pd.date_range("2020", periods=len(X)), y=y > y.median() if classify else y), count


CASES = {
    "60 patients × 10 visits, classes": (patients, 60, 10, True),
    "30 patients × 30 visits, regression": (patients, 30, 30, False),
    "300 patients × 3 visits, classes": (patients, 300, 3, True),
    "1,000 days with a memory of 0.9, regression": (days, 1000, 0.9, False),
    "1,000 days with a memory of 0.98, classes": (days, 1000, 0.98, True),
    "1,000 days of random walks, regression": (days, 1000, 1.0, False),
}


def coverage():
    output.header(
        "Synthetic table", "Adopted", "Interval covers fresh rows", "Median width", "Estimate − fresh"
    )
    for name, (make, *arguments) in CASES.items():
        figures = []
        for seed in SEEDS:
            table, known = make(np.random.default_rng(seed), *arguments)
            if table.y[known:].nunique() > 1:
                search = FeatureSearch(target="y", test_data=table[known:]).fit(table[:known])
                (low, high), fresh = search.estimated_interval_, search.test_score_
                adopted = bool(search.result_.adopted)
                figures.append((adopted, low <= fresh <= high, high - low, search.estimated_score_ - fresh))
        (adopted, covered, _, _), (_, _, width, bias) = np.mean(figures, axis=0), np.median(figures, axis=0)
        output.row(name, f"{adopted:.0%}", f"{covered:.0%}", f"{width:.2f}", f"{bias:+.3f}")


def adoptions():
    output.header("Table", "Adopted", "All checks before the search")
    for name, about in tables.sources().query("package == ''").iterrows():
        frame, start = tables.read(name), time.perf_counter()
        search = prepare_search(Given(frame), checked(SearchSettings(target=about.target, drop=about.leaks)))
        output.row(name, search.adopted.partition(". ")[0], output.seconds(time.perf_counter() - start))


def main(names):
    warnings.simplefilter("ignore")
    for part in (adoptions, coverage):
        if not names or part.__name__ in names:
            part()
