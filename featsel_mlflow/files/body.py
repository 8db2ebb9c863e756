"""The lines below a header as columns of text, with no row lost or invented."""

import csv
import io
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.csv

from featsel_mlflow.errors import InputError, counted, warn
from featsel_mlflow.files.layout import is_comment


def lines_of(content: bytes | memoryview) -> Iterator[str]:
    return io.TextIOWrapper(pa.BufferReader(content), "utf-8", "ignore", newline="")


class Body:
    def __init__(self, content: memoryview, delimiter: str, width: int, lines_before: int):
        self._content, self._delimiter, self._width, self._before = content, delimiter, width, lines_before

    def columns(self, quoted: bool) -> list[pa.ChunkedArray]:
        """Spreadsheets leave out empty cells at the end of a line. A short last line is a cut file."""
        misfits: list[pyarrow.csv.InvalidRow] = []
        try:
            table = self._parse(self._content)
        except pa.ArrowInvalid:
            table = self._parse(self._content, misfits)
        spans_lines = any("\n" in row.text or "\r" in row.text for row in misfits)
        if quoted and (spans_lines or any(map(_has_line_break, table.columns))):
            self._check_quotes()
        if not misfits:
            return list(table.columns)
        places = np.delete(np.arange(len(table) + len(misfits)), [row.number - 1 for row in misfits])
        mended = self._mended(misfits, places[-1] if len(places) else -1)
        added = self._parse("".join(mended.values()).encode())
        order = np.argsort(np.append(places, list(mended)), kind="stable")
        columns = pa.concat_tables([table, added]).columns
        del table
        for at in range(len(columns)):  # one at a time, so that the table is never held twice
            columns[at] = columns[at].take(order)
        return list(columns)

    def _parse(
        self, content: bytes | memoryview, misfits: list[pyarrow.csv.InvalidRow] | None = None
    ) -> pa.Table:
        """Arrow numbers the rows that do not fit only if it has one thread."""

        def note(row: pyarrow.csv.InvalidRow) -> str:
            assert misfits is not None
            misfits.append(row)
            return "skip"

        names, block = (
            [str(place) for place in range(self._width)],
            min(1 << 30, max(1 << 22, 20_000 * self._width)),
        )
        if not len(content):
            return pa.schema([(name, pa.string()) for name in names]).empty_table()
        try:
            return pyarrow.csv.read_csv(
                pa.BufferReader(content),
                pyarrow.csv.ReadOptions(column_names=names, block_size=block, use_threads=misfits is None),
                pyarrow.csv.ParseOptions(
                    delimiter=self._delimiter,
                    newlines_in_values=True,
                    invalid_row_handler=None if misfits is None else note,
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
        except pa.ArrowInvalid:
            if misfits is not None:  # a cell longer than a block
                self._check_quotes()
            raise

    def _mended(self, misfits: list[pyarrow.csv.InvalidRow], last_whole: int) -> dict[int, str]:
        """Each line that holds data, at the table's width, by its place."""
        mark, width = self._delimiter, self._width
        rows = [row for row in misfits if row.text.strip(f' \t"\x1a{mark}')]
        if comments := [row for row in rows if is_comment([row.text])]:
            first = self._line(comments[0])
            warn(f"Left out {counted(len(comments), 'comment')}, the first on line {first:,}.")
            rows = [row for row in rows if not is_comment([row.text])]
        short = [row for row in rows if row.actual_columns < width]
        lines = {row.number - 1: row.text + mark * (width - row.actual_columns) + "\n" for row in short}
        cut = len(short) == 1 and short[0].number > last_whole + 1
        wrong = short if cut or mark == " " else []  # between spaces, nothing shows which cell is absent
        for row in (row for row in rows if row.actual_columns > width):
            kept = row.text.rsplit(mark, row.actual_columns - width)
            wrong = [*wrong, row] if "".join(kept[1:]).strip(' "') else wrong
            lines[row.number - 1] = f"{kept[0]}\n"
        for row in wrong[:1]:
            raise InputError(
                f"Line {self._line(row):,} has {row.actual_columns} cells where the table has {width}: "
                f"{row.text[:60]!r}. Is the file cut short, or is that line not part of the table? "
                "Mend or remove it"
            )
        if short:
            warn(
                f"{counted(len(short), 'line')} ended early, starting with line {self._line(short[0]):,}. "
                "The absent cells are read as missing."
            )
        return lines

    def _line(self, row: pyarrow.csv.InvalidRow) -> int:
        start = row.text.partition("\n")[0].rstrip("\r")
        found = (
            at
            for at, line in enumerate(lines_of(self._content), 1)
            if at >= row.number and line.rstrip("\r\n") == start
        )
        return self._before + next(found, row.number)

    def _check_quotes(self) -> None:
        """A stray quote swallows the rows that follow it, up to the next quote or the end of the file."""
        reader = csv.reader(lines_of(self._content), delimiter=self._delimiter, strict=True)
        spanning: dict[int, int] = {}  # for each row of several lines, how many rows it seems to hold
        while True:
            start = self._before + reader.line_num + 1
            try:
                row = next(reader)
            except StopIteration:
                break
            except csv.Error as error:
                if self._before + reader.line_num > start or "end of data" in str(error):
                    raise _unclosed(start) from None
                continue
            if self._before + reader.line_num > start:
                spanning[start] = max(map(self._rows_within, row), default=0)
        suspects = [start for start, rows in spanning.items() if rows]
        if suspects and 2 * len(suspects) >= len(spanning):  # and not just some of many texts
            if max(spanning.values()) * (self._width - 1) >= 6:
                raise _unclosed(max(suspects, key=spanning.__getitem__))
            warn(f"A quoted cell on line {suspects[0]:,} seems to hold whole rows. Is a quote left open?")

    def _rows_within(self, cell: str) -> int:
        lines, marks = [line for line in cell.splitlines() if line.strip()], self._width - 1
        if len(lines) == 2:
            return int(cell.count(self._delimiter) == marks)
        whole = sum(line.count(self._delimiter) == marks for line in lines[1:-1])
        return whole + 1 if whole > 0.8 * max(0, len(lines) - 2) else 0


def _unclosed(line: int) -> InputError:
    return InputError(
        f"A quote on line {line:,} is never closed, so it swallows the lines after it. Close or remove it"
    )


def _has_line_break(column: pa.ChunkedArray) -> bool:
    data = (np.frombuffer(chunk.buffers()[2] or b"", np.uint8) for chunk in column.chunks)
    return any(((each == 10) | (each == 13)).any() for each in data)
