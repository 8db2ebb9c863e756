"""Where a table comes from: a path, a web address, a URI that MLflow resolves, or the bundled example."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote, urlsplit

import pandas as pd

from featsel_mlflow.errors import cannot_fetch
from featsel_mlflow.files.arrow import as_frame
from featsel_mlflow.files.reading import read_typed, read_written
from featsel_mlflow.settings import FileSettings, checked
from featsel_mlflow.tables.conventions import Conventions

EXAMPLE_TARGET = "diagnosis"


def read_table(
    path: str | os.PathLike[str],
    *,
    encoding: str | None = None,
    sheet: str | None = None,
    missing: str | Sequence[object] | None = None,
    decimal: str | None = None,
) -> pd.DataFrame:
    """Read a table exactly as `featsel run` reads it.

    The separator, the header and each column's type are worked out from the file.

    Parameters
    ----------
    path : str or path
        A CSV, TSV, Parquet, Feather or Excel file, a Parquet or Delta folder, a web address, or a URI that
        MLflow can download, such as `runs:/` or `s3://`. A text file may be compressed.
    {encoding}
    {sheet}
    {missing}
    {decimal}

    Returns
    -------
    table : DataFrame
        The table, with text turned into numbers and dates where it holds them.

    Examples
    --------
    >>> from pathlib import Path
    >>> from featsel_mlflow import read_table
    >>> _ = Path("prices.csv").write_text("item;price\\ntea;2,50\\ncake;?\\nmilk;1,25\\n")
    >>> read_table("prices.csv")
       item  price
    0   tea   2.50
    1  cake    NaN
    2  milk   1.25
    """
    return read(path, checked(FileSettings(encoding=encoding, sheet=sheet, missing=missing, decimal=decimal)))


def read(path: str | os.PathLike[str], settings: FileSettings) -> pd.DataFrame:
    with local_copy(path) as local:
        return read_typed(local, Conventions.given(settings))


def read_like(path: str | os.PathLike[str], first: pd.DataFrame) -> pd.DataFrame:
    """A second table, with the first one's settings. Its text waits for the first one's types."""
    with local_copy(path) as local:
        written = read_written(local, Conventions.of(first).for_another())
    return written.conventions.attach(as_frame(written.table))


def is_uri(path: object) -> bool:
    return isinstance(path, str) and bool(re.match(r"[a-zA-Z][\w+.-]+:/", path))  # not C:/


@contextmanager
def local_copy(path: str | os.PathLike[str]) -> Iterator[Path]:
    if not is_uri(path):
        yield Path(path).expanduser()
        return
    with TemporaryDirectory() as folder:
        if re.match(r"(?i)https?://(?!.*/mlflow-artifacts/)", str(path)):
            yield _fetch(str(path), Path(folder))
        else:
            from featsel_mlflow.tracking.store import download

            yield download(str(path), folder)


def _fetch(url: str, folder: Path) -> Path:
    import requests

    try:
        with requests.get(url, stream=True, timeout=30) as response:
            response.raise_for_status()
            path = folder / (Path(unquote(urlsplit(url).path)).name or "table")
            with path.open("wb") as file:
                file.writelines(response.iter_content(1 << 20))
    except (OSError, ValueError) as error:
        raise cannot_fetch(url, error) from None
    return path


def example() -> pd.DataFrame:
    """Breast Cancer Wisconsin (Diagnostic), by Wolberg, Street and Mangasarian, from scikit-learn."""
    from sklearn.datasets import load_breast_cancer

    cancer = load_breast_cancer(as_frame=True)
    return cancer.data.assign(**{EXAMPLE_TARGET: cancer.target_names[cancer.target]})
