"""Held-out score, list size and time of every method, against all columns and against RFECV.

Results are kept in `benchmarks/results`. Name a method to measure it again. An optional peer is measured
only when it is named, and on the first split of the narrower held-out tables.
"""

import numpy as np
import pandas as pd

from benchmarks import output
from benchmarks.quality import methods, tables
from benchmarks.quality.measure import is_measured, measure

HARM = 0.02
WIDE = 500
NARROW = 100


def gather(method_names, table_names, again, splits=None):
    records = [
        record
        for method in method_names
        for table in table_names
        for record in measure(method, table, method in again, splits)[:splits]
    ]
    return (
        pd.DataFrame(records)
        .drop(columns="columns", errors="ignore")
        .pivot(index=["table", "split"], columns="method")
    )


def by_table(values):
    return values.groupby("table", sort=False).mean()


def ratio(ours, theirs):
    return np.exp(by_table(np.log(ours / theirs)))


def geometric(values):
    return float(np.exp(np.log(values).mean()))


def summarise(title, results):
    score, size, seconds = (results[name] for name in ("score", "size", "seconds"))
    predictable = by_table(score.all_columns) > 0
    output.header(
        title,
        "Mean score − RFECV's",
        "The same, where all columns beat chance",
        f"Tables {HARM} below all columns",
        "Worst table − all columns",
        "Size ÷ RFECV's",
        "Time ÷ RFECV's",
    )
    for method in score:
        gain = by_table(score[method] - score.rfecv)
        output.row(
            method,
            f"{gain.mean():+.4f} ± {gain.sem():.4f}",
            f"{gain[predictable].mean():+.4f} ± {gain[predictable].sem():.4f}",
            f"{(by_table(score[method] - score.all_columns) < -HARM).sum()} of {len(gain)}",
            f"{by_table(score[method] - score.all_columns).min():+.3f}",
            f"{geometric(ratio(size[method], size.rfecv)):.2f}",
            "" if method == "all_columns" else f"{geometric(ratio(seconds[method], seconds.rfecv)):.2f}",
        )


def each_table(results):
    peer = "rfecv" in results["score"]
    output.header(
        "Table",
        "Columns",
        "All columns",
        "Ours − all",
        "Our size",
        *["RFECV − all", "Its size", "Our time", "Its time"] * peer,
    )
    for table, rows in results.groupby("table", sort=False):
        score, size, seconds = (rows[name] for name in ("score", "size", "seconds"))
        gain = score.featsel - score.all_columns
        harm = " **harm**" if gain.mean() < -HARM else ""
        cells = [
            table,
            f"{size.all_columns.mean():,.0f}",
            f"{score.all_columns.mean():.3f}",
            f"{gain.mean():+.3f} ± {gain.sem():.3f}{harm}",
            f"{geometric(size.featsel):.0f}",
        ]
        if peer:
            cells += [f"{(score.rfecv - score.all_columns).mean():+.3f}", f"{geometric(size.rfecv):.0f}"]
            cells += [output.seconds(seconds[method].mean()) for method in ("featsel", "rfecv")]
        output.row(*cells)


def main(again):
    for name in (
        "ames",
        "parkinsons_telemonitoring",
    ):  # so that no table pays for compiling or for starting up
        for method in methods.ALWAYS:
            method(tables.load(name).take(np.arange(200)))
    always, names = [method.__name__ for method in methods.ALWAYS], tables.halves()
    halves = {half: gather(always, names[half], again) for half in names}
    whole = pd.concat(halves.values())
    for title, results in (halves | {"all": whole}).items():
        summarise(title, results)
    wide = whole[whole["size"].all_columns >= WIDE]["seconds"]
    share = geometric(ratio(wide.featsel, wide.rfecv))
    print(f"\nTime ÷ RFECV's on tables of {WIDE} columns or more: {share:.2f}")
    narrow = [name for name in names["held_out"] if tables.sources().features[name] < NARROW]
    peers = [peer.__name__ for peer in methods.OPTIONAL]
    if peers := [peer for peer in peers if peer in again or is_measured(peer, narrow[-1])]:
        summarise("narrow held_out", gather(always + peers, narrow, set(again) - set(always), splits=1))
    each_table(halves["held_out"])
    each_table(gather(["all_columns", "featsel"], tables.small_wide(), again))
