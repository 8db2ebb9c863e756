"""Columns of text as numbers, booleans, dates or categories."""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from featsel_mlflow.errors import InputError, counted, listed, warn
from featsel_mlflow.tables.dates import are_years, parse_dates
from featsel_mlflow.tables.layout import Cells, unique_names

MISSING = ("?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", "NaT")
# These can be real labels, so they mean missing only among numbers.
_NO_NUMBER = r"(?i)^([-–—.?*]+|n[./]?[ad]\.?|nan|none|null|nil|missing|unknown|#.*[!?A]|\\N)$"
_DECORATION = r"[$€£¥%\s\x{00A0}\x{202F}'’]"
_WHOLE_PART = r"\d+|[1-9]\d{0,2}((%(group)s\d{3})+|(%(group)s\d\d)+%(group)s\d{3})"  # or as in 12,34,567
_GROUPED = rf"^[-+]?({_WHOLE_PART})?(%(mark)s\d*)?([eE][-+]?\d+)?$"
_STYLES = {".": _GROUPED % {"group": ",", "mark": r"\."}, ",": _GROUPED % {"group": r"\.", "mark": ","}}
_EITHER_WAY = r"^[-+]?([1-9]\d{0,2}[.,]\d{3}|\d+)$"
MOST_STRAY_WORDS = 5
FEW_VALUES = 10


def text_frame(cells: Cells) -> pd.DataFrame:
    """The cells as they were written."""
    return pd.DataFrame({name: text.to_pandas() for name, text in zip(*_data(cells), strict=True)})


def typed_frame(cells: Cells, missing: Sequence[str] | None, decimal: str | None) -> pd.DataFrame:
    markers = pa.array(["", *(MISSING if missing is None else missing)])
    names, texts = _data(cells)
    plain = [_plain_numbers(text) for text in texts]
    for place in (place for place, numbers in enumerate(plain) if numbers is None):
        texts[place] = pc.if_else(pc.is_in(texts[place], markers), None, texts[place])
        plain[place] = _plain_numbers(texts[place])
    others = [text for text, numbers in zip(texts, plain, strict=True) if numbers is None]
    mark = decimal or _decimal_mark(texts if others else [], cells.delimiter)
    columns = {}
    for place, (name, text, numbers) in enumerate(zip(names, texts, plain, strict=True)):
        grouped = mark == "," and numbers is not None and numbers.dtype == float
        column = _interpret(name, text, mark) if numbers is None or grouped else numbers
        made_up = not cells.names[place] or name == f"column_{place + 1}"
        if not (made_up and pd.isna(column).all()) and not _is_saved_index(name, place, column):
            columns[name] = column
    frame = pd.DataFrame(columns)
    return mask_markers(frame, missing) if missing else frame


def mask_markers(frame: pd.DataFrame, missing: Sequence[str]) -> pd.DataFrame:
    """A marker that is a number matches however it is written, as -200 does -200,0."""
    numbers = pd.to_numeric(pd.Series(missing), errors="coerce").dropna().tolist()
    marked = frame.isin([*missing, *numbers])
    hit = [name for name in frame.columns[marked.any()] if frame[name].dtype.kind != "b"]
    return frame.assign(**{name: frame[name].mask(marked[name]) for name in hit})


def _data(cells: Cells) -> tuple[list[str], list[pa.ChunkedArray]]:
    names = unique_names([name or f"Unnamed: {place}" for place, name in enumerate(cells.names)])
    texts = [pc.utf8_trim_whitespace(column) for column in cells.columns]
    wanted = _rows_of_data(cells.names, texts)
    return names, texts if wanted.all() else [text.filter(wanted) for text in texts]


def _rows_of_data(names: list[str], texts: list[pa.ChunkedArray]) -> np.ndarray:
    """Not the empty rows, the header again where files were joined, or a closing row of totals."""
    empty, header = np.ones((2, len(texts[0])), bool)
    for name, text in zip(names, texts, strict=True):
        empty &= pc.equal(text, "").to_numpy()
        header &= pc.equal(text, name).to_numpy()
        if not (empty.any() or header.any()):
            break
    wanted = ~(empty | header)
    for last in np.flatnonzero(wanted)[-1:]:
        label = texts[0][last].as_py()
        if re.fullmatch(r"(?i)(grand )?totals?:?|sum", label) and texts[0].index(label).as_py() == last:
            warn(f"The last row, {label!r}, was left out as a row of totals.")
            wanted[last] = False
    return np.asarray(wanted)


def _plain_numbers(text: pa.ChunkedArray) -> np.ndarray | None:
    try:
        numbers = np.asarray(text.cast(pa.float64()).to_numpy())
    except pa.ArrowInvalid:
        return None
    if not (numbers[:20] != np.floor(numbers[:20])).any():
        with suppress(pa.ArrowInvalid):
            return np.asarray(text.cast(pa.int64()).to_numpy())
    return numbers


def _is_saved_index(name: str, place: int, column: np.ndarray | pd.Series) -> bool:
    if place or name != "Unnamed: 0" or column.dtype.kind != "i" or not len(column):
        return False
    return pd.Index(column).is_unique and not are_years(column)


def _bare(text: pa.ChunkedArray) -> pa.ChunkedArray:
    """Without currency, spaces or accounting marks. What has no digit stays as it is."""
    bare = pc.replace_substring_regex(pc.replace_substring(text, "−", "-"), _DECORATION, "")
    bare = pc.replace_substring_regex(bare, r"^\((.*)\)$|^(.*\d)-$", r"-\1\2")
    apart = pc.match_substring_regex(text, r"\d\s+(\d{1,2}|\d{4,})(\D|$)")  # "13 15" is no number
    return pc.if_else(pc.and_not(pc.match_substring_regex(text, r"\d"), apart), bare, "x")


def _fits(bare: pa.ChunkedArray, pattern: str) -> np.ndarray:
    return np.asarray(pc.fill_null(pc.match_substring_regex(bare, pattern), False).to_numpy())


def _decimal_mark(texts: list[pa.ChunkedArray], delimiter: str) -> str | None:
    """The mark that the file's unambiguous numbers use, if it has any."""
    samples = [chunk for text in texts[:2000] for chunk in text[:200].chunks]
    bare = _bare(pa.chunked_array(samples, pa.string()))
    telling = ~_fits(bare, _EITHER_WAY)
    points, commas = ((_fits(bare, _STYLES[mark]) & telling & _fits(bare, "[.,]")).sum() for mark in ".,")
    return "," if commas > points else "." if points or delimiter == "," or not texts else None


def _interpret(name: str, text: pa.ChunkedArray, mark: str | None) -> np.ndarray | pd.Series:
    """Each distinct value is looked at once."""
    coded = text.combine_chunks().dictionary_encode()
    labels = pa.chunked_array([coded.dictionary])
    codes = pc.fill_null(coded.indices, -1).to_numpy()
    numbers = _numbers(name, labels, np.bincount(codes + 1, minlength=len(labels) + 1)[1:], mark)
    if numbers is not None:
        column = np.append(numbers, np.nan)[codes]
        whole = (
            not np.isnan(column).any() and (column == np.floor(column)).all() and np.abs(column).max() < 2**53
        )
        return column.astype(int) if whole else column
    series = text.to_pandas().rename(name)
    if len(labels) <= 6 and {label.lower() for label in labels.to_pylist()} <= {"true", "false"}:
        return (
            series.str.lower()
            .map({"true": True, "false": False})
            .astype("boolean" if text.null_count else bool)
        )
    with warnings.catch_warnings(action="ignore"):  # an ambiguous date is reported where it is used
        dates = parse_dates(series)
    return series if dates is None else dates


def _numbers(name: str, labels: pa.ChunkedArray, counts: np.ndarray, mark: str | None) -> np.ndarray | None:
    """The labels as numbers, if the column is one of numbers with at most a few stray words."""
    bare = _bare(labels)
    fits = {each: _fits(bare, _STYLES[each]) for each in ".,"}
    points, commas = fits["."].sum(), fits[","].sum()
    if not points and not commas:
        return None
    if points == commas and mark is None and (unclear := _fits(bare, ",") & fits["."]).any():
        raise InputError(
            f"In column {name!r}, the comma in {labels.filter(unclear)[0].as_py()!r} could mark "
            "decimals or thousands. Set decimal to comma or point"
        )
    mark = "," if commas > points else "." if points > commas else mark or "."
    infinite = _fits(labels, r"(?i)^[-+]?inf(inity)?$")
    good = fits[mark] | infinite
    stray = ~good & ~_fits(labels, _NO_NUMBER)
    if good.sum() <= FEW_VALUES:  # as in 0, 1, unknown, or 1, 2, 3+: a common word is one more label
        stray |= _fits(labels, "(?i)^(none|nil|missing|unknown)$")
    share = counts[stray].sum() / counts.sum()
    words = listed(labels.filter(stray).to_pylist(), 3)
    few_words = stray.sum() <= MOST_STRAY_WORDS and good.sum() > max(FEW_VALUES, 4 * stray.sum())
    if share > (0.5 if few_words else 0.02):
        if share < 0.5:
            warn(f"Column {name!r} is read as categories, because it holds {words} among its numbers.")
        return None
    if stray.any():
        warn(
            f"Column {name!r} holds numbers, so {words} ({counted(counts[stray].sum(), 'cell')}) is "
            "read as missing."
        )
    plain = pc.replace_substring(pc.replace_substring(bare, "," if mark == "." else ".", ""), ",", ".")
    numbers = pc.if_else(good, pc.if_else(infinite, labels, plain), None).cast(pa.float64()).to_numpy()
    return np.asarray(np.where(_fits(labels, "%"), numbers / 100, numbers))
