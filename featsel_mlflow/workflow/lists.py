"""Using logged lists: reducing a table to one, and comparing two."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from featsel_mlflow.errors import InputError, listed
from featsel_mlflow.tables.writing import write_table


def apply_list(selection: dict[str, Any], frame: pd.DataFrame, output: Path) -> list[str]:
    """Write the chosen columns, and the target if the table has it."""
    if absent := [name for name in selection["features"] if name not in frame.columns]:
        raise InputError(
            f"The table lacks {len(absent)} of the list's columns: {listed(absent, len(absent))}."
        )
    if not output.parent.is_dir():
        raise InputError(f"There is no folder {str(output.parent)!r} to write in.")
    columns = selection["features"] + [selection["target"]] * (selection["target"] in frame.columns)
    with TemporaryDirectory(dir=output.parent) as folder:  # a failure must not leave half a file
        write_table(frame[columns], Path(folder) / output.name)
        os.replace(Path(folder) / output.name, output)
    return list(columns)


def difference(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    """What entered, what left, and what was only swapped for a column of its cluster."""
    before, after = set(old["features"]), set(new["features"])
    entered = [name for name in new["features"] if name not in before]
    left, swapped = [], []
    for name in (name for name in old["features"] if name not in after):
        twin = next(
            (other for other in entered if other in old["clusters"][name] or name in new["clusters"][other]),
            None,
        )
        if twin is None:
            left.append(name)
        else:
            entered.remove(twin)
            swapped.append(f"{name} -> {twin}")
    lines = [f"{len(before):,} -> {len(after):,} features, {len(before & after):,} in both"]
    for title, mark, names in (
        ("Entered", "+", entered),
        ("Left", "-", left),
        ("Swapped within a cluster", "~", swapped),
    ):
        lines += [f"{title}:", *(f"  {mark} {name}" for name in names)] if names else []
    return lines
