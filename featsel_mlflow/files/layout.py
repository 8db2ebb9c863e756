"""Where the table is among a file's or a sheet's rows: its header, and its rows of data."""

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featsel_mlflow.errors import InputError, counted, warn
from featsel_mlflow.tables.names import unique_names

SAMPLE_ROWS = 60
NUMBER = re.compile(r"[-+]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?")
_BLANKS = {"", "?", "NA", "NaN", "nan"}

Row = list[str]


class Cells(NamedTuple):
    table: pa.Table  # of text
    header: dict[str, str]  # the names that were written with spaces around them
    unnamed: list[str]
    delimiter: str


def cells(written: list[str], columns: list[pa.ChunkedArray], delimiter: str = "") -> Cells:
    """Without the header where files were joined, or a closing row of totals."""
    given = [name.strip() for name in written]
    made_up = [f"Unnamed: {at}" if written else f"column_{at + 1}" for at in range(len(columns))]
    names = unique_names([name or made_up[at] for at, name in enumerate(given)] or made_up)
    table = pa.table(columns, names)
    unwanted = _rows_equal_to(table, given) if given else np.zeros(len(table), bool)
    remarks = pc.starts_with(table[0], "# ").to_numpy() & ~unwanted
    if 0 < remarks.sum() < 0.2 * len(table):  # any more, and they are the column's own values
        warn(f"Left out {counted(remarks.sum(), 'row')} that begin with '# ', as comments.")
        unwanted |= remarks
    for last in np.flatnonzero(~unwanted & ~_rows_equal_to(table, [""] * len(names)))[-1:]:
        label = table[0][last].as_py()
        if (
            re.fullmatch(r"(?i)(grand )?totals?:?|sum", label.strip())
            and table[0].index(label).as_py() == last
        ):
            warn(f"The last row, {label!r}, was left out as a row of totals.")
            unwanted[last] = True
    spaced = {name: each for name, each in zip(names, written, strict=False) if name == each.strip() != each}
    unnamed = [name for at, name in enumerate(names) if not given or not given[at]]
    return Cells(table.filter(~unwanted) if unwanted.any() else table, spaced, unnamed, delimiter)


def grid_cells(rows: list[Row]) -> Cells:
    width = max(map(len, rows), default=0)
    names, first = header(rows[:SAMPLE_ROWS], width)
    columns = [pa.chunked_array([[row[at] for row in rows[first:]]], pa.string()) for at in range(width)]
    return cells(names and rows[first - 1], columns)


def without_empty_rows(table: pa.Table) -> pa.Table:
    empty = _rows_equal_to(table, [""] * table.num_columns)
    return table.filter(~empty) if empty.any() else table


def _rows_equal_to(table: pa.Table, row: Row) -> np.ndarray:
    equal = np.ones(len(table), bool)
    for column, cell in zip(table.itercolumns(), row, strict=True):
        if not equal.any():
            break
        equal &= pc.equal(pc.utf8_trim_whitespace(column), cell).to_numpy()
    return equal


def usual_width(rows: list[Row]) -> int:
    widths = Counter(len(row) for row in rows if filled(row) and not is_comment(row))
    return max(widths, key=lambda width: (widths[width] * (width > 1), width), default=0)


def filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def is_comment(row: Row) -> bool:
    """Not a value such as #12, #ff0000 or #N/A."""
    return bool(row and re.match(r"#(?!\d|[\da-fA-F]{3,8}$|N/A|[A-Z/0]+[!?])", row[0].lstrip()))


def header(rows: list[Row], width: int) -> tuple[list[str], int]:
    """The names, or none, and the first row of data. Titles fill too few cells to be the header."""
    full = sorted(filled(row) for row in rows if len(row) == width and filled(row))
    if not full or full[-1] < 2:
        raise InputError("It is empty" if not full else "It is not a table: no delimiter gives two columns")
    usual = max(2, 0.6 * full[len(full) // 2])
    places = [at for at, row in enumerate(rows) if filled(row) >= usual and abs(len(row) - width) <= 1]
    if not places:
        raise InputError("It is not a table: its lines have no common number of cells")

    def stripped(start: int) -> list[Row]:
        return [[cell.strip() for cell in row] for row in rows[start:] if len(row) == width and filled(row)]

    def heads(at: int) -> bool:
        """Whether this row has a word above a column of numbers."""
        columns = zip(rows[at], zip(*stripped(at + 1), strict=True), strict=False)
        return any(
            name.strip() not in _BLANKS and not NUMBER.fullmatch(name.strip()) and _are_numbers(cells)
            for name, cells in columns
        )

    at = places[0]
    for later in places[1:]:  # a comment or a title may have commas, and a header may begin with #
        comment = is_comment(rows[at])
        misfit, remark = len(rows[at]) != width, comment and rows[at][0].strip().startswith("# ")
        if not comment and not misfit:
            break
        is_name = len(rows[later]) == width and heads(later) and (comment or rows[at][-1].strip())
        if (
            (comment and is_comment(rows[later]))
            or is_name
            or (remark and (misfit or (not heads(at) and _is_header(rows[later], stripped(later + 1)))))
        ):
            at = later
        else:
            break
    top, body = [cell.strip() for cell in rows[at]], stripped(at + 1)
    top = top[1:] if top[0] == "#" and len(top) > width else top
    if len(top) < width:  # the data has a cell more: a closing delimiter, or R's row names
        top = ["", *top] if any(row[-1] for row in body) else [*top, ""]
    if len(top) > width and top[-1]:
        raise InputError(f"Its header has {len(top)} names, but its rows have {width} cells")
    if _is_header(top[:width], body):
        return top[:width], at + 1
    warn(f"The file has no header, so its columns are named column_1 to column_{width}.")
    return [], at


def _are_numbers(cells: Row | tuple[str, ...]) -> bool:
    values = [cell for cell in cells if cell not in _BLANKS]
    return sum(bool(NUMBER.fullmatch(cell)) for cell in values) > 0.8 * len(values)


def _is_header(top: Row, body: list[Row]) -> bool:
    """Whether the top row is unlike the rows below it."""
    like_data = unlike_data = 0
    for name, cells in zip(top, zip(*body, strict=True), strict=False):
        values = [cell for cell in cells if cell not in _BLANKS]
        if name in _BLANKS or not values:
            continue
        if _are_numbers(values):
            if not NUMBER.fullmatch(name):
                return True
            like_data += 1
        elif name in values:
            like_data += 1
        else:
            unlike_data += len(set(values)) <= len(values) / 8
    words = [name for name in top if name and not NUMBER.fullmatch(name)]
    series = [float(name) for name in top if re.fullmatch(r"\d+(\.\d+)?", name)]
    steps = {round(b - a, 6) for a, b in pairwise(series)}
    # Positions, years and wavelengths rise in even steps, and data does not.
    if len(series) >= 3 and len(series) + len(words) >= len(top) - 1 and len(steps) == 1 and min(steps) > 0:
        return True
    return not like_data or 2 * unlike_data > len(words) > 0
