"""A frame as a file, in the format that its name ends in."""

from pathlib import Path
from typing import Any

import pandas as pd

from featsel_mlflow.errors import InputError


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """Names and cells are written exactly, since a program will read them back."""
    endings = [ending.lower() for ending in path.suffixes[-2:]]
    if path.suffix.lower() in (".parquet", ".pq"):
        frame.to_parquet(path, index=False)
    elif path.suffix.lower() in (".feather", ".arrow"):
        frame.to_feather(path)
    elif ".csv" in endings or ".tsv" in endings or not endings:
        frame.to_csv(path, index=False, sep="\t" if ".tsv" in endings else ",")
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
