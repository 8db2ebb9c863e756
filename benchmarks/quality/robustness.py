"""Whether the list stays the same in a rerun, and free of columns that are known to be noise."""

import warnings
from dataclasses import replace

import numpy as np

from benchmarks import output
from benchmarks.quality import methods, tables
from benchmarks.quality.measure import measure


def overlap(name):
    """Jaccard's index with the list from another seed and 1% more rows."""
    whole = tables.load(name)
    train, test = whole.splits(tables.OUTER_SPLITS)[0]
    first = set(measure("featsel", name)[0]["columns"])
    second = set(methods.featsel(whole.take(np.append(train, test[: max(1, len(train) // 100)])), seed=1))
    return len(first & second) / len(first | second)


def decoys(name):
    """Their share of the list, when each column gets a shuffled twin."""
    train, _ = next(tables.outer_splits(name))
    rng = np.random.default_rng(0)
    twins = {f"{name}_decoy": column.array[rng.permutation(len(column))] for name, column in train.X.items()}
    chosen = methods.featsel(replace(train, X=train.X.assign(**twins)))
    return np.mean([name.endswith("_decoy") for name in chosen])


def main(halves):
    warnings.simplefilter("ignore")
    for half in halves or ["held_out"]:
        output.header(half, "Overlap with a rerun", "Decoys in the list")
        figures = []
        for name in tables.halves()[half]:
            figures.append((overlap(name), decoys(name)))
            output.row(name, f"{figures[-1][0]:.2f}", f"{figures[-1][1]:.0%}")
        output.row("Mean", *map(format, np.mean(figures, axis=0), (".2f", ".1%")))
