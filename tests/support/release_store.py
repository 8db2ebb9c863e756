"""Run with a release's source on PYTHONPATH: fills the current folder's store, and notes what it reported.

All the jobs share this process, because starting one takes longer than any of them.
"""

import io
import json
import re
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from featsel_mlflow import __file__ as source
from featsel_mlflow import cli, load_features
from featsel_mlflow.workflow import publishing

SEARCH = "run table.csv --target y --model linear --thresholds 0.9 --trials 4"


def job(command, status=0):
    output = io.StringIO()
    with redirect_stdout(output), redirect_stderr(output):
        assert cli.main(command.split()) == status, output.getvalue()
    return re.search(r"Run ([0-9a-f]{32}) started", output.getvalue())[1]


runs = {
    "search": job(f"{SEARCH} --experiment searched --register old@best"),
    "filter": job("filter table.csv --target y --threshold 0.9 --max-features 3 --experiment filtered"),
    "partial": job(f"{SEARCH} --timeout 0"),
    "to resume": job(f"{SEARCH} --timeout 0"),
}
lists = {name: load_features(runs[name], allow_partial=True) for name in ("search", "filter", "partial")}
lists["threshold"] = load_features(runs["search"], threshold=0.9)
assert cli.main(["apply", runs["search"], "table.csv", "-o", "applied.csv"]) == 0

publishing.log_record = None  # as if the store went away just as the results were to be logged
runs["unlogged"] = job(SEARCH, status=1)

Path("reported.json").write_text(json.dumps({"source": source, "runs": runs, "lists": lists}))
