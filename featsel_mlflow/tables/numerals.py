"""Numbers written as text."""

from contextlib import suppress
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from featsel_mlflow.errors import InputError, counted, listed, warn

# These can be real labels, so they mean missing only among numbers and dates.
NO_VALUE = r"(?i)^([-–—.?*]+|n[./]?[ad]\.?|nan|none|null|nil|missing|unknown|#.*[!?A]|\\N)$"
_DECORATION = r"[$€£¥%\s\x{00A0}\x{202F}'’]"
_WHOLE_PART = r"\d+|[1-9]\d{0,2}((%(group)s\d{3})+|(%(group)s\d\d)+%(group)s\d{3})"  # or as in 12,34,567
_GROUPED = rf"^[-+]?({_WHOLE_PART})?(%(mark)s\d*)?([eE][-+]?\d+)?$"
_STYLES = {".": _GROUPED % {"group": ",", "mark": r"\."}, ",": _GROUPED % {"group": r"\.", "mark": ","}}
_EITHER_WAY = r"^[-+]?([1-9]\d{0,2}[.,]\d{3}|\d+)$"
EXACT = 2**53  # a float holds every whole number below this
MOST_STRAY_WORDS = 5
FEW_VALUES = 10

Text: TypeAlias = pa.ChunkedArray


def fits(text: Text, pattern: str) -> np.ndarray:
    return np.asarray(pc.fill_null(pc.match_substring_regex(text, pattern), False).to_numpy())


def plain_numbers(text: Text) -> np.ndarray | None:
    """The quick way, for a column that holds nothing else."""
    try:
        # Failing is slow, so one cell goes first, and in a long column a few.
        if len(text) and (first := text[0].as_py()) is not None:
            float(first)
        if len(text) > 500:
            text[:50].cast(pa.float64())
        numbers = np.asarray(text.cast(pa.float64()).to_numpy())
    except ValueError:
        return None
    if not (numbers[:20] != np.floor(numbers[:20])).any():
        with suppress(pa.ArrowInvalid):
            return np.asarray(text.cast(pa.int64()).to_numpy())
    return numbers


def are_codes(text: Text) -> bool:
    """Digits that a number would not keep: more than 64 bits hold, or leading zeros that are no slip."""
    padded, widths = fits(text, r"^\s*0\d+\s*$"), pc.fill_null(pc.binary_length(text), 0).to_numpy()
    meant = padded.mean() > 0.02 or (padded.any() and (widths[padded] == np.median(widths[widths > 0])).all())
    return bool(
        (meant or fits(text, r"^\s*(\d{20,}|9[2-9]\d{17})\s*$").any()) and not fits(text, r"\d[.,]\d").any()
    )


def has_decimal_commas(texts: list[Text]) -> bool:
    sample = _sample(texts)
    return bool((in_comma_style(sample) & fits(sample, ",")).any())


def _sample(texts: list[Text]) -> Text:
    return pa.chunked_array([chunk for text in texts[:2000] for chunk in text[:200].chunks], pa.string())


def decimal_mark(texts: list[Text]) -> str | None:
    """The mark that the table's unambiguous numbers use, if it has any."""
    bare = _bare(_sample(texts))
    telling = ~fits(bare, _EITHER_WAY) & fits(bare, "[.,]")
    points, commas = ((fits(bare, _STYLES[mark]) & telling).sum() for mark in ".,")
    return "," if commas > points else "." if points else None


def parse_numbers(
    name: str, labels: Text, counts: np.ndarray, mark: str | None, sure: bool
) -> pd.Series | None:
    """A column's distinct values as numbers, if it is `sure` to hold them or has only a few stray words."""
    bare = _bare(labels)
    styles = {each: fits(bare, _STYLES[each]) for each in ".,"}
    points, commas = styles["."].sum(), styles[","].sum()
    if not points and not commas:
        return None
    if points == commas and mark is None and (unclear := fits(bare, ",") & styles["."]).any():
        raise InputError(
            f"In column {name!r}, the comma in {labels.filter(unclear)[0].as_py()!r} could mark "
            "decimals or thousands. Set decimal to comma or point"
        )
    mark = "," if commas > points else "." if points > commas else mark or "."
    infinite = fits(labels, r"(?i)^[-+]?inf(inity)?$")
    good = styles[mark] | infinite
    if not _few_strays(name, labels, counts, good, sure):
        return None
    plain = pc.if_else(good, pc.if_else(infinite, labels, with_points(bare, mark)), None)
    numbers = pd.Series(plain.cast(pa.float64()).to_numpy() / np.where(fits(labels, "%"), 100, 1))
    with suppress(pa.ArrowInvalid):
        if numbers.abs().max() >= EXACT:
            return pd.Series(plain.cast(pa.int64()).to_pylist(), dtype="Int64")
    return numbers


def in_comma_style(text: Text) -> np.ndarray:
    return fits(_bare(text), _STYLES[","])


def with_points(text: Text, mark: str) -> Text:
    """Without marks between the thousands, and with a point before the decimals."""
    return pc.replace_substring(pc.replace_substring(text, "," if mark == "." else ".", ""), ",", ".")


def _few_strays(name: str, labels: Text, counts: np.ndarray, good: np.ndarray, sure: bool) -> bool:
    stray = ~good & ~fits(labels, NO_VALUE)
    if good.sum() <= FEW_VALUES:  # as in 0, 1, unknown, or 1, 2, 3+: a common word is one more label
        stray |= fits(labels, "(?i)^(none|nil|missing|unknown)$")
    share, words = counts[stray].sum() / counts.sum(), listed(labels.filter(stray).to_pylist(), 3)
    few_words = stray.sum() <= MOST_STRAY_WORDS and good.sum() > max(FEW_VALUES, 4 * stray.sum())
    if share > (0.5 if few_words or sure else 0.02):
        if share < 0.5:
            warn(f"Column {name!r} is read as categories, because it holds {words} among its numbers.")
        return False
    if stray.any():
        cells = counted(counts[stray].sum(), "cell")
        warn(f"Column {name!r} holds numbers, so {words} ({cells}) is read as missing.")
    return True


def _bare(text: Text) -> Text:
    """Without currency, spaces or accounting marks. What has no digit stays as it is."""
    bare = pc.replace_substring_regex(pc.replace_substring(text, "−", "-"), _DECORATION, "")
    bare = pc.replace_substring_regex(bare, r"^\((.*)\)$|^(.*\d)-$", r"-\1\2")
    apart = pc.match_substring_regex(text, r"\d\s+(\d{1,2}|\d{4,})(\D|$)")  # "13 15" is no number
    return pc.if_else(pc.and_not(pc.match_substring_regex(text, r"\d"), apart), bare, "x")
