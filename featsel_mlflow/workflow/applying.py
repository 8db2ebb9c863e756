"""`featsel apply`: a table, reduced to the columns of a logged list."""

import os
from dataclasses import fields, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from featsel_mlflow.errors import InputError, listed
from featsel_mlflow.files.reading import read_written
from featsel_mlflow.files.writing import is_text, write_table
from featsel_mlflow.settings import FileSettings
from featsel_mlflow.sources import local_copy
from featsel_mlflow.tables.conventions import Conventions
from featsel_mlflow.tables.names import as_in
from featsel_mlflow.tables.numerals import decimal_mark, in_comma_style, with_points
from featsel_mlflow.tables.types import Inference, Kinds, without_markers


def apply_list(selection: dict[str, Any], table: str, settings: FileSettings, output: Path) -> list[str]:
    """Write the chosen columns, and the target if the table has it. Every row comes out as it went in."""
    if output.is_dir() or not output.parent.is_dir():
        raise InputError(f"Cannot write {str(output)!r}. Name a file in a folder that exists.")
    if output.resolve() == Path(table).resolve():
        raise InputError("The output would overwrite the table. Choose another name.")
    # A list of 0.1.0 has only the settings.
    reading = selection.get("reading") or {"kinds": {}, "conventions": {}}
    earlier = {each.name: selection["settings"].get(each.name) for each in fields(FileSettings)}
    conventions = Conventions(**{"usual_decimal": None} | earlier | reading["conventions"]).for_another(
        settings
    )
    with local_copy(table) as local:
        written = read_written(local, conventions)
    wanted = [*selection["features"], *filter(None, [selection["target"]])]
    renamed = as_in(written.table.column_names, wanted)
    cells = written.table.rename_columns([renamed.get(name, name) for name in written.table.column_names])
    present = set(cells.column_names)
    if absent := [name for name in selection["features"] if name not in present]:
        raise InputError(
            f"The table lacks {len(absent)} of the list's columns: {listed(absent, len(absent))}."
        )
    reduced = cells.select(wanted if wanted[-1] in present else wanted[:-1])
    if written.text:
        reduced = _from_text(reduced, cells, written.conventions, reading["kinds"], typed=not is_text(output))
    try:
        with TemporaryDirectory(dir=output.parent) as folder:  # a failure must not leave half a file
            write_table(reduced, Path(folder) / output.name)
            os.replace(Path(folder) / output.name, output)
    except OSError as error:
        raise InputError(f"Cannot write {str(output)!r}: {error.strerror or error}.") from None
    return list(reduced.column_names)


def _from_text(
    reduced: pa.Table, whole: pa.Table, conventions: Conventions, kinds: Kinds, typed: bool
) -> pa.Table:
    """Text stays as it is, except that a decimal comma would be misread in a file of commas."""
    mark = decimal_mark(whole.columns) or conventions.usual_decimal
    texts = dict(zip(reduced.column_names, reduced.columns, strict=True))
    if not typed and (conventions.decimal or mark) == ".":
        return reduced
    inference = Inference(replace(conventions, usual_decimal=mark), kinds, chosen_text=False)
    frame = inference.conventions.attach(pd.DataFrame(inference.columns(texts)))
    if typed:
        return pa.Table.from_pandas(without_markers(frame), preserve_index=False)
    for name, text in texts.items():
        if frame[name].dtype.kind in "fi" and (conventions.decimal or mark) == ",":
            texts[name] = pc.if_else(in_comma_style(text), with_points(text, ","), text)
    return pa.table(texts)
