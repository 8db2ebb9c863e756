"""A table as a file, in the format that its name ends in."""

import re
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from featsel_mlflow.errors import InputError
from featsel_mlflow.files.arrow import FORMATS

_CELLS_AT_A_TIME = 2_000_000


def is_text(path: Path) -> bool:
    return not path.suffix or bool(re.search(r"\.[ct]sv(\.(gz|bz2|xz|zip))?$", path.name.lower()))


def write_table(table: pa.Table, path: Path) -> None:
    """Names and cells are written exactly, since a program will read them back."""
    from pyarrow import feather, parquet

    if form := FORMATS.get(path.suffix.lower()):
        (parquet.write_table if form == "parquet" else feather.write_feather)(table, path)
    elif is_text(path):
        frame = table.to_pandas(integer_object_nulls=True)
        # By default pandas writes a wide table a few rows at a time, and goes through every column for each.
        rows = max(1, _CELLS_AT_A_TIME // table.num_columns)
        frame.to_csv(path, index=False, sep="\t" if ".tsv" in path.name.lower() else ",", chunksize=rows)
    else:
        raise InputError(f"Cannot write {path.name}. End its name in .csv, .tsv, .parquet or .feather.")


def write_for_spreadsheets(frame: pd.DataFrame, path: Path) -> None:
    """CSV in which an apostrophe keeps a column's name from running as a formula."""

    def as_text(cell: Any) -> Any:
        return (
            f"'{cell}" if isinstance(cell, str) and cell.lstrip(" '").startswith(tuple("=+-@\t\r")) else cell
        )

    text = {name: frame[name].map(as_text) for name in frame.select_dtypes(["object", "string"])}
    frame.assign(**text).to_csv(path, index=False, lineterminator="\r\n")
