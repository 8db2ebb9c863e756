"""Using logged lists: reducing a table to one, and comparing two."""

import os
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from featsel_mlflow.errors import InputError, listed
from featsel_mlflow.settings import FileSettings
from featsel_mlflow.sources import read
from featsel_mlflow.tables.writing import is_text, write_table


def apply_list(selection: dict[str, Any], table: str, settings: FileSettings, output: Path) -> list[str]:
    """Write the chosen columns, and the target if the table has it. From text to text, no cell changes."""
    if output.is_dir() or not output.parent.is_dir():
        raise InputError(f"Cannot write {str(output)!r}. Name a file in a folder that exists.")
    if output.resolve() == Path(table).resolve():
        raise InputError("The output would overwrite the table. Choose another name.")
    # The table is likely written like the one that the list was chosen on.
    earlier = {
        name: getattr(settings, name) or selection["settings"].get(name) for name in ("missing", "decimal")
    }
    frame = read(table, replace(settings, **earlier), as_written=is_text(output))
    if absent := [name for name in selection["features"] if name not in frame.columns]:
        raise InputError(
            f"The table lacks {len(absent)} of the list's columns: {listed(absent, len(absent))}."
        )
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
