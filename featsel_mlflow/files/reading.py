"""A local file or folder: as a typed frame, or with every cell as it was written."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from featsel_mlflow.errors import InputError, listed, suggestion, unknown
from featsel_mlflow.files import arrow, delimited, layout, unpacking
from featsel_mlflow.tables.columns import cell_text
from featsel_mlflow.tables.conventions import Conventions
from featsel_mlflow.tables.dates import are_years
from featsel_mlflow.tables.numerals import has_decimal_commas
from featsel_mlflow.tables.types import Inference, long_numbers_as_labels, typed_frame, without_markers

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


class Written(NamedTuple):
    table: pa.Table
    conventions: Conventions
    text: bool  # the file has no types


def read_typed(path: Path, conventions: Conventions) -> pd.DataFrame:
    with _reading(path):
        if arrow.is_arrow(path):
            return without_markers(typed_frame(conventions.attach(_some_rows(arrow.read_frame(path)))))
        cells, conventions = _cells(path, conventions)
        table, inference = (
            _some_rows(layout.without_empty_rows(cells.table)),
            Inference(conventions, {}, False),
        )
        frame = pd.DataFrame(inference.columns(dict(zip(table.column_names, table.columns, strict=True))))
        frame = frame.drop(columns=[name for name in cells.unnamed if _is_no_column(frame[name])])
        return without_markers(long_numbers_as_labels(inference.conventions.attach(frame), {}))


def read_written(path: Path, conventions: Conventions) -> Written:
    with _reading(path):
        if arrow.is_arrow(path):
            return Written(_some_rows(arrow.read_table(path)), conventions, False)
        cells, conventions = _cells(path, conventions)
        return Written(_some_rows(cells.table), conventions, True)


def check_exists(path: Path) -> None:
    if not path.exists():
        beside = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
        raise InputError(f"There is no file {str(path)!r}.{suggestion(path.name, beside)}")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    check_exists(path)
    try:
        yield
    except (OSError, ValueError, pa.ArrowException, *unpacking.DAMAGE) as error:
        hint = "" if isinstance(error, InputError | PermissionError) else " Is it damaged or cut short?"
        raise InputError(f"Cannot read {path.name}. {str(error).rstrip('.')}.{hint}") from error


def _some_rows(table: pa.Table | pd.DataFrame) -> pa.Table | pd.DataFrame:
    if not len(table):
        raise InputError("It has no rows of data")
    return table


def _cells(path: Path, conventions: Conventions) -> tuple[layout.Cells, Conventions]:
    if path.suffix.lower() in _WORKBOOKS:
        cells = _sheet(path, conventions)
    else:
        guessed = "encoding" in (conventions.inherited or ())
        cells = delimited.text_cells(unpacking.as_utf8(path, conventions.encoding, guessed))
    usual = None if conventions.inherited is None else conventions.usual_decimal
    if usual == "," and cells.delimiter != ";" and not has_decimal_commas(cells.table.columns):
        usual = "."  # as in a file that `apply` wrote
    usual = usual or ("." if cells.delimiter == "," else None)
    return cells, replace(conventions, header=cells.header, usual_decimal=usual)


def _sheet(path: Path, conventions: Conventions) -> layout.Cells:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        workbook, sheet = CalamineWorkbook.from_path(path), conventions.sheet
        shown = [each.name for each in workbook.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        if sheet is not None and sheet not in workbook.sheet_names:
            if "sheet" not in (conventions.inherited or ()) or len(shown) > 1:
                raise unknown("sheet", sheet, workbook.sheet_names)
            sheet = None  # another workbook's only sheet needs no name
        for name in [sheet] if sheet else shown:
            cells = workbook.get_sheet_by_name(name, load_merged_cells=False)
            if cells.width > 1 and cells.height > 1:  # not a cover page
                return layout.grid_cells([list(map(cell_text, row)) for row in cells.to_python()])
    except CalamineError as error:
        raise ValueError(error) from error
    raise InputError(
        f"No table of two or more columns is in {listed([sheet] if sheet else shown)}. Set sheet"
    )


def _is_no_column(column: pd.Series) -> bool:
    """Of one without a name: it is empty, or an index that pandas saved."""
    index = (
        column.name == "Unnamed: 0"
        and column.dtype.kind == "i"
        and column.is_unique
        and not are_years(column)
    )
    return bool(index or column.isna().all())
