"""A local file or Parquet folder as a frame."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

import pandas as pd
import pyarrow as pa

from featsel_mlflow.errors import InputError, listed, suggestion, unknown
from featsel_mlflow.settings import FileSettings
from featsel_mlflow.tables import layout, limits
from featsel_mlflow.tables.cells import mask_markers, text_frame, typed_frame
from featsel_mlflow.tables.columns import cell_text

ARROW_FORMATS = {
    ".parquet": "parquet",
    ".pq": "parquet",
    ".parq": "parquet",
    ".feather": "feather",
    ".arrow": "feather",
}
_CELLS_AT_A_TIME = 20_000_000
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    csv.Error,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    pa.ArrowException,
)


def read_file(path: Path, settings: FileSettings, as_written: bool = False) -> pd.DataFrame:
    """With `as_written`, the cells of a text file or sheet stay text."""
    check_exists(path)
    try:
        if path.is_dir() or path.suffix.lower() in ARROW_FORMATS:
            frame = _read_arrow(path, settings)
        else:
            if path.suffix.lower() in _WORKBOOKS:
                cells = _workbook_cells(path, settings.sheet)
            else:
                cells = layout.text_cells(_decode(_unpack(path), settings.encoding))
            frame = (
                text_frame(cells) if as_written else typed_frame(cells, settings.missing, settings.decimal)
            )
    except _DAMAGE as error:
        hint = "" if isinstance(error, InputError | PermissionError) else " Is it damaged or cut short?"
        raise InputError(f"Cannot read {path.name}. {str(error).rstrip('.')}.{hint}") from error
    if not len(frame):
        raise InputError(f"Cannot read {path.name}. It has no rows of data.")
    return frame


def check_exists(path: Path) -> None:
    if not path.exists():
        beside = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
        raise InputError(f"There is no file {str(path)!r}.{suggestion(path.name, beside)}")


def open_arrow(path: Path) -> "pa.dataset.Dataset":
    from pyarrow import dataset

    form = "parquet" if path.is_dir() else ARROW_FORMATS.get(path.suffix.lower(), "parquet")
    source = dataset.dataset(path, format=form, partitioning="hive")
    if not source.files:
        raise InputError(f"The folder {path.name} holds no Parquet file.")
    return source


def tidy(table: pa.Table, settings: FileSettings) -> pd.DataFrame:
    """A frame from typed columns. A saved index is a column only if it has a name."""
    frame = table.to_pandas()
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = (frame.reset_index(named) if named else frame).reset_index(drop=True)
    frame.columns = layout.unique_names([str(name) for name in frame.columns])
    return mask_markers(frame, settings.missing) if settings.missing else frame


def _read_arrow(path: Path, settings: FileSettings) -> pd.DataFrame:
    """A few columns at a time, because decoding takes twice the memory of its result."""
    source = open_arrow(path)
    rows, names = source.count_rows(), source.schema.names
    limits.check_shape(rows, len(names))
    limits.check_memory(rows * len(names) * 8 * 1.2, "Reading it")
    step, parts = max(1, _CELLS_AT_A_TIME // max(1, rows)), []
    for start in range(0, len(names), step):
        parts.append(
            tidy(source.to_table(names[start : start + step] if step < len(names) else None), settings)
        )
        pa.default_memory_pool().release_unused()
    return pd.concat(parts, axis=1)


def _workbook_cells(path: Path, sheet: str | None) -> layout.Cells:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        workbook = CalamineWorkbook.from_path(path)
        if sheet is not None and sheet not in workbook.sheet_names:
            raise unknown("sheet", sheet, workbook.sheet_names)
        for name in [sheet] if sheet else workbook.sheet_names:
            cells = workbook.get_sheet_by_name(name, load_merged_cells=False)
            if cells.width > 1 and cells.height > 1:  # not a cover page
                return layout.grid_cells([list(map(cell_text, row)) for row in cells.to_python()])
    except CalamineError as error:
        raise ValueError(error) from error
    raise InputError(
        f"{f'The sheet {sheet!r}' if sheet else 'It'} has no rows of data in two or more columns"
    )


def _unpack(path: Path) -> bytes:
    limits.check_memory(5 * path.stat().st_size, "Reading it")
    unpackers: dict[str, Callable[[bytes], bytes]] = {
        ".gz": gzip.decompress,
        ".bz2": bz2.decompress,
        ".xz": lzma.decompress,
        ".zst": lambda packed: pa.input_stream(pa.py_buffer(packed), "zstd").read(),
        ".zip": _only_member,
    }
    return unpackers.get(path.suffix.lower(), bytes)(path.read_bytes())


def _only_member(packed: bytes) -> bytes:
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        if len(names) != 1:
            raise InputError(f"The archive must hold one table, but it holds {listed(names) or 'nothing'}")
        return archive.read(names[0])


def _decode(content: bytes, encoding: str | None) -> str:
    from charset_normalizer import from_bytes

    if encoding:
        try:
            return content.decode(encoding)
        except (LookupError, UnicodeError) as error:
            raise InputError(f"encoding={encoding} does not fit: {error}") from None
    match = from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10, preemptive_behaviour=False
    ).best()
    if match is None:
        raise InputError("It is not text in UTF-8, UTF-16 or Windows-1252. If it is a table, set encoding")
    return str(match)
