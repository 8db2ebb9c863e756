"""Delimited text: which mark divides it, and where its body begins."""

import csv
import re
from itertools import islice

from featsel_mlflow.errors import InputError
from featsel_mlflow.files import layout
from featsel_mlflow.files.body import Body, lines_of
from featsel_mlflow.files.layout import NUMBER, Cells, Row, filled, is_comment, usual_width
from featsel_mlflow.tables import limits

DELIMITERS = "\t;|,"  # the comma last, because decimal commas can pass for it
_SAMPLE_BYTES = 20_000_000
_EXTRA_SPACES = rb'("[^"]*")|(?<![^\r\n])[ \t]+|[ \t]+(?![^\r\n])|[ \t]+(?=[ \t])'
_CELL_BYTES = 24  # of memory, as text and then as a number


def text_cells(content: bytes) -> Cells:
    if b"\0" in content:
        raise InputError("It is binary, not a table. If it is UTF-16 text, set encoding")
    stated = re.match(rb'"?sep=([ -~\t])"?[^\r\n]*', content)
    content = content[stated.end() :] if stated else content
    lines = list(islice(lines_of(content[:_SAMPLE_BYTES]), 20 * layout.SAMPLE_ROWS))
    delimiter = stated[1].decode() if stated else _delimiter(lines)
    rows, ends = _sample(lines, delimiter)
    width = usual_width(rows)
    limits.check_shape(0, width)
    names, first = layout.header(rows, width)
    if (
        delimiter == " "
        and names
        and not names[0]
        and not all(NUMBER.fullmatch(row[0]) for row in rows[first:] if row)
    ):
        raise InputError(
            "Its columns are aligned by spaces, but a cell seems to hold a space. Save it as CSV"
        )
    skipped = ends[first - 1] if first else 0
    if names and delimiter != " ":  # as they were written, spaces and all
        written = next(csv.reader(lines[ends[first - 2] if first > 1 else 0 : skipped], delimiter=delimiter))
        names = written if [name.strip() for name in written] == names else names
    body = memoryview(content)[len("".join(lines[:skipped]).encode()) :]
    mark = re.escape(delimiter).encode()
    if delimiter == " ":
        body = memoryview(re.sub(_EXTRA_SPACES, rb"\1", bytes(body)).replace(b"\t", b" "))
    elif re.search(mark + b' +"', body[:100_000]):  # Arrow would keep these quotes as text
        body = memoryview(re.sub(b'("[^"]*")|(?<=' + mark + b') +(?=")', rb"\1", bytes(body)))
    line_ends = max(content.count(b"\n"), content.count(b"\r"))
    limits.check_memory(_CELL_BYTES * line_ends * width, "Reading it")
    return layout.cells(names, Body(body, delimiter, width, skipped).columns(b'"' in content), delimiter)


def _sample(lines: list[str], delimiter: str) -> tuple[list[Row], list[int]]:
    """The first rows, and the line on which each ends."""
    aligned = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(aligned if delimiter == " " else lines, delimiter=delimiter, skipinitialspace=True)
    rows, ends = [], []
    try:
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
            if sum(not is_comment(each) for each in rows) == layout.SAMPLE_ROWS:
                break
    except csv.Error:  # an endless cell: not this delimiter
        pass
    return rows, ends


def _delimiter(lines: list[str]) -> str:
    """The mark that gives the most rows one width. Spaces must also give numbers, as prose has them too."""
    samples = {mark: _sample(lines, mark)[0] for mark in f"{DELIMITERS} "}
    widths = {mark: usual_width(rows) for mark, rows in samples.items()}
    even = {
        mark: [row for row in rows if len(row) == widths[mark] > 1 and filled(row) and not is_comment(row)]
        for mark, rows in samples.items()
    }
    best = max(DELIMITERS, key=lambda mark: len(even[mark]))
    numbers = sum(any(map(NUMBER.fullmatch, row)) for row in even[" "])
    mixed = best == "\t" and widths[" "] > 2 * widths[best] and len(even[" "]) >= len(even[best])
    mostly = 2 * numbers > sum(bool(filled(row)) and not is_comment(row) for row in samples[" "])
    return " " if mostly and (mixed or numbers > 2 * len(even[best])) else best
