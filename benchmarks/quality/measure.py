"""Run one method on one table, keeping the result so that no peer runs twice."""

import json
import time
import warnings
from itertools import islice
from pathlib import Path

from benchmarks.quality import methods, tables

RESULTS = Path(__file__).resolve().parents[1] / "results" / "quality"


def is_measured(method, table):
    return (RESULTS / method / f"{table}.json").exists()


def measure(method, table, again=False, splits=None):
    path = RESULTS / method / f"{table}.json"
    if again or not path.exists():
        records = []
        for split, (train, test) in enumerate(islice(tables.outer_splits(table), splits)):
            with warnings.catch_warnings(action="ignore"):
                start = time.perf_counter()
                columns = methods.METHODS[method](train)
                seconds = time.perf_counter() - start
                score = methods.judge(train, test, columns)
            measured = {"score": score, "size": len(columns), "seconds": seconds, "columns": list(columns)}
            records.append({"method": method, "table": table, "split": split, **measured})
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(records))
    return json.loads(path.read_text())
