"""Where a table comes from: a path, a URI that MLflow resolves, or the bundled example."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from featsel_mlflow.settings import FileSettings, checked
from featsel_mlflow.tables.reading import read_file

EXAMPLE_TARGET = "diagnosis"


def read_table(
    path: str | os.PathLike[str],
    *,
    encoding: str | None = None,
    sheet: str | None = None,
    missing: str | Sequence[object] | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """The frame that a run would see, from CSV, TSV, Parquet, Feather or Excel."""
    return read(path, checked(FileSettings(encoding=encoding, sheet=sheet, missing=missing, decimal=decimal)))


def read(path: str | os.PathLike[str], settings: FileSettings, as_written: bool = False) -> pd.DataFrame:
    with local_copy(path) as local:
        return read_file(local, settings, as_written)


def is_uri(path: object) -> bool:
    return isinstance(path, str) and bool(re.match(r"[a-zA-Z][\w+.-]+:/", path))  # not C:/


@contextmanager
def local_copy(path: str | os.PathLike[str]) -> Iterator[Path]:
    if not is_uri(path):
        yield Path(path).expanduser()
        return
    from featsel_mlflow.tracking.store import download

    with TemporaryDirectory() as folder:
        yield download(str(path), folder)


def example() -> pd.DataFrame:
    """Breast Cancer Wisconsin (Diagnostic), by Wolberg, Street and Mangasarian, from scikit-learn."""
    from sklearn.datasets import load_breast_cancer

    cancer = load_breast_cancer(as_frame=True)
    return cancer.data.assign(**{EXAMPLE_TARGET: cancer.target_names[cancer.target]})
