"""The whole search beside RFECV on long, wide and many-class tables, judged on rows that neither saw."""

import time
import warnings

import numpy as np

from benchmarks import output
from benchmarks.quality import methods, tables
from benchmarks.speed.tables import Shape, make

FRESH_ROWS = 3000
SHAPES = [Shape(15_000, 200), Shape(300, 4000), Shape(1500, 250, "classes")]
REAL = ["appliances_energy", "arcene", "Isolet"]


def cases():
    for shape in SHAPES:
        whole = tables.Sample(*make(shape._replace(rows=shape.rows + FRESH_ROWS), seed=11), classify=True)
        yield "synthetic", *map(whole.take, np.split(np.arange(len(whole.y)), [shape.rows]))
    for name in REAL:
        whole = tables.load(name, most_rows=100_000)
        yield name, *map(whole.take, whole.splits(4)[-1])


def main(names):
    warnings.simplefilter("ignore")
    sides = [methods.METHODS[name] for name in names or ("featsel", "rfecv")]
    for method in sides:  # so that no table pays for compiling or for starting up
        method(tables.Sample(*make(Shape(400, 20)), classify=True))
    figures = [f"{method.__name__}: {figure}" for method in sides for figure in ("time", "size", "score")]
    output.header("Table", "Rows × columns", "Classes", "All columns' score", *figures)
    for name, train, test in cases():
        cells = [Shape(*train.X.shape), train.y.nunique() if train.classify else ""]
        cells.append(f"{methods.judge(train, test, list(train.X)):.3f}")
        for method in sides:
            start = time.perf_counter()
            columns = method(train)
            seconds = output.seconds(time.perf_counter() - start)
            cells += [seconds, f"{len(columns):,}", f"{methods.judge(train, test, columns):.3f}"]
        output.row(name, *cells)
