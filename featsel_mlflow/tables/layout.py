"""Where the table is in a text file or sheet: its delimiter, its header and its rows."""

import csv
import io
import re
from collections import Counter
from itertools import islice, pairwise
from typing import NamedTuple

import pyarrow as pa
import pyarrow.csv

from featsel_mlflow.errors import InputError, counted, warn
from featsel_mlflow.tables import limits

DELIMITERS = "\t;|,"  # the comma last, because decimal commas can pass for it
SAMPLE_ROWS = 60
_SAMPLE_CHARACTERS = 20_000_000
_NUMBER = re.compile(r"[-+]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?")
_BLANKS = {"", "?", "NA", "NaN", "nan"}

Row = list[str]


class Cells(NamedTuple):
    """A table as text. A column without a name has an empty one."""

    names: list[str]
    columns: list[pa.ChunkedArray]
    delimiter: str = ""


def text_cells(text: str) -> Cells:
    if "\0" in text:
        raise InputError("It is binary, not a table. If it is UTF-16 text, set encoding")
    text = text.removeprefix("\ufeff")
    stated = re.match(r'"?sep=(.)"?[^\r\n]*', text)
    if stated:
        text = text[stated.end() :]
    samples = {mark: _sample(text, mark) for mark in (stated[1] if stated else DELIMITERS)}
    delimiter = max(samples, key=lambda mark: _regularity([row for row, _ in samples[mark]]))
    rows = [row for row, _ in samples[delimiter]]
    width = _usual_width(rows)
    limits.check_shape(0, width)
    names, first = _header(rows, width)
    skipped = samples[delimiter][first - 1][1] if first else 0
    body = text[sum(map(len, islice(io.StringIO(text[:_SAMPLE_CHARACTERS], newline=""), skipped))) :]
    if re.search(f'{re.escape(delimiter)} +"', body[:100_000]):  # Arrow would keep these quotes as text
        body = re.sub(f'("[^"]*")|(?<={re.escape(delimiter)}) +(?=")', r"\1", body)
    return Cells(names, _split(body, delimiter, width, skipped), delimiter)


def grid_cells(rows: list[Row]) -> Cells:
    width = max(map(len, rows), default=0)
    names, first = _header(rows[:SAMPLE_ROWS], width)
    return Cells(names, _as_columns(rows[first:], width))


def unique_names(names: list[str]) -> list[str]:
    """Repeats become name.1, name.2 and so on, as in pandas."""
    taken, seen, out = set(names), Counter[str](), []
    for name in names:
        unique = name
        while seen[name] and unique in taken:
            unique = f"{name}.{seen[name]}"
            seen[name] += unique in taken
        seen[name] += 1
        taken.add(unique)
        out.append(unique)
    return out


def _sample(text: str, delimiter: str) -> list[tuple[Row, int]]:
    """The first rows, each with the line on which it ends."""
    lines = io.StringIO(text[:_SAMPLE_CHARACTERS], newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows = []
    try:
        for row in islice(reader, SAMPLE_ROWS):
            rows.append((row, reader.line_num))
    except csv.Error:  # an endless cell: not this delimiter
        pass
    return rows


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(row) for row in rows if _filled(row))
    return max(widths, key=lambda width: (widths[width] * (width > 1), width), default=0)


def _regularity(rows: list[Row]) -> int:
    width = _usual_width(rows)
    return sum(len(row) == width for row in rows if _filled(row)) if width > 1 else 0


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _header(rows: list[Row], width: int) -> tuple[list[str], int]:
    """The names, and the first row of data. Titles fill too few cells to be the header."""
    full = sorted(_filled(row) for row in rows if len(row) == width and _filled(row))
    if not full or full[-1] < 2:
        raise InputError("It is empty" if not full else "It is not a table: no delimiter gives two columns")
    usual = max(2, 0.6 * full[len(full) // 2])
    at = next(
        (at for at, row in enumerate(rows) if _filled(row) >= usual and abs(len(row) - width) <= 1), None
    )
    if at is None:
        raise InputError("It is not a table: its lines have no common number of cells")
    top = [cell.strip() for cell in rows[at]]
    body = [[cell.strip() for cell in row] for row in rows[at + 1 :] if len(row) == width and _filled(row)]
    if len(top) < width:  # the data has a cell more: a closing delimiter, or R's row names
        top = ["", *top] if any(row[-1] for row in body) else [*top, ""]
    if len(top) > width and top[-1]:
        raise InputError(f"Its header has {len(top)} names, but its rows have {width} cells")
    if _is_header(top[:width], body):
        return top[:width], at + 1
    warn(f"The file has no header, so its columns are named column_1 to column_{width}.")
    return [f"column_{place + 1}" for place in range(width)], at


def _is_header(top: Row, body: list[Row]) -> bool:
    """Whether the top row is unlike the rows below it."""
    like_data = unlike_data = 0
    for name, cells in zip(top, zip(*body, strict=True), strict=False):
        values = [cell for cell in cells if cell not in _BLANKS]
        if name in _BLANKS or not values:
            continue
        if sum(bool(_NUMBER.fullmatch(cell)) for cell in values) > 0.8 * len(values):
            if not _NUMBER.fullmatch(name):
                return True
            like_data += 1
        elif name in values:
            like_data += 1
        else:
            unlike_data += len(set(values)) <= len(values) / 8
    words = [name for name in top if name and not _NUMBER.fullmatch(name)]
    series = [float(name) for name in top if re.fullmatch(r"\d+(\.\d+)?", name)]
    steps = {round(b - a, 6) for a, b in pairwise(series)}
    # Positions, years and wavelengths rise in even steps, and data does not.
    if len(series) >= 3 and len(series) + len(words) >= len(top) - 1 and len(steps) == 1 and min(steps) > 0:
        return True
    return not like_data or 2 * unlike_data > len(words) > 0


def _split(body: str, delimiter: str, width: int, lines_before: int) -> list[pa.ChunkedArray]:
    misfits: list[str] = []

    def on_misfit(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(f' \t"\x1a{delimiter}'):
            misfits.append(row.text)
        return "skip"

    names = [str(place) for place in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader((body + "\n").encode()),
        pyarrow.csv.ReadOptions(column_names=names, block_size=min(1 << 30, max(1 << 22, 20_000 * width))),
        pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True, invalid_row_handler=on_misfit),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    return _as_columns(_even_rows(body, delimiter, width, lines_before), width) if misfits else table.columns


def _even_rows(body: str, delimiter: str, width: int, lines_before: int) -> list[Row]:
    """Spreadsheets leave out empty cells at the end of a line. A short last line is a cut file."""
    reader = csv.reader(io.StringIO(body, newline=""), delimiter=delimiter, skipinitialspace=True)
    rows = [(lines_before + reader.line_num, row) for row in reader if _filled(row)]
    short = [(line, row) for line, row in rows if len(row) < width]
    wrong = [(line, row) for line, row in rows if _filled(row[width:])]
    for line, row in wrong or (short if short == rows[-1:] else []):
        raise InputError(
            f"Line {line:,} has {len(row)} cells where the table has {width}: {delimiter.join(row)[:60]!r}. "
            "Is the file cut short, or is that line not part of the table? Mend or remove it"
        )
    if short:
        warn(
            f"{counted(len(short), 'line')} ended early, first line {short[0][0]:,}. The absent cells are "
            "missing."
        )
    return [row + [""] * (width - len(row)) for _, row in rows]


def _as_columns(rows: list[Row], width: int) -> list[pa.ChunkedArray]:
    return [pa.chunked_array([[row[at] for row in rows]], pa.string()) for at in range(width)]
