"""Dates, times of day and durations written as text."""

import re

import numpy as np
import pandas as pd

STRAY = 0.02  # the share of cells that may be something else
_CLOCK = r"\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm])?"
_ISO = re.compile(r"\d{4}[-/]\d\d?[-/]\d\d?([ T].*)?|(19|20)\d\d-(0\d|1[0-2])")
_NUMERIC = re.compile(rf"\d\d?([-/.])\d\d?\1(\d{{4}}|\d\d)( {_CLOCK})?")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_WORDED = re.compile(
    rf"([a-z]+, )?(\d\d?[- ]{_MONTH}[- ]\d{{2,4}}|{_MONTH} \d\d?, \d{{4}})(,? {_CLOCK}.*)?", re.IGNORECASE
)
_ZONE = r"(:\d\d(?:\.\d+)?(?: [AP]M| ?[-+]\d{4})?) ?(?:UTC|GMT|[A-Z]{1,3}T)$"  # a zone's name is ambiguous
_SPAN = r"^(?:(-?\d+) days?,? \+?)?(\d{1,3}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?: ?([AaPp])[Mm])?$"


def date_readings(text: pd.Series, counts: np.ndarray) -> dict[bool | None, pd.Series]:
    """Each way to read a column's distinct values as dates or times, by whether it puts the day first."""
    examples = [re.sub(_ZONE, r"\1", each) for each in text.dropna().head(3)]
    formats = next(filter(None, map(_formats, examples)), {})
    if not formats and not any(re.match(_SPAN, each) for each in examples):
        return {}
    text = text.str.replace(_ZONE, r"\1", regex=True)
    readings = {
        order: pd.to_datetime(text, format=form, errors="coerce", utc=True).dt.tz_localize(None)
        for order, form in formats.items()
    } or {None: _spans(text)}
    strays = {
        order: counts[(dates.isna() & text.notna()).to_numpy()].sum() for order, dates in readings.items()
    }
    best = {
        order: readings[order]
        for order in strays
        if strays[order] == min(strays.values()) <= STRAY * counts.sum()
    }
    return {None: best[True]} if len(best) == 2 and best[True].equals(best[False]) else best


def are_years(numbers: np.ndarray | pd.Series) -> bool:
    return bool(numbers.min() >= 1700 and numbers.max() <= 2100)


def _spans(text: pd.Series) -> pd.Series:
    """A time of day is the time since midnight."""
    parts = text.str.extract(_SPAN)
    days, hours, minutes, seconds = (parts[at].astype(float) for at in range(4))
    hours = hours.where(parts[4].isna(), hours % 12 + 12 * parts[4].isin(["p", "P"]))
    return pd.to_timedelta(((24 * days.fillna(0) + hours) * 60 + minutes) * 60 + seconds.fillna(0), "s")


def _formats(example: str) -> dict[bool | None, str]:
    if _ISO.fullmatch(example):
        return {None: "ISO8601"}
    if _WORDED.fullmatch(example):
        return {None: "mixed"}
    if not (match := _NUMERIC.fullmatch(example)):
        return {}
    mark, year, clock, seconds, fraction, half_day = match.groups()
    rest = mark + ("%Y" if len(year) == 4 else "%y")
    if clock:
        rest += f" {'%I' if half_day else '%H'}:%M{':%S' * bool(seconds)}{'.%f' * bool(fraction)}"
        rest += f"{half_day[:-2]}%p" if half_day else ""
    day_first, month_first = f"%d{mark}%m{rest}", f"%m{mark}%d{rest}"
    return {True: day_first} if mark == "." else {True: day_first, False: month_first}
