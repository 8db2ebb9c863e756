"""Dates written as text."""

import re

import numpy as np
import pandas as pd

from featsel_mlflow.errors import warn

_ISO = re.compile(r"\d{4}[-/]\d\d?[-/]\d\d?([ T].*)?")
_NUMERIC = re.compile(r"\d\d?([-/.])\d\d?\1(\d{4}|\d\d)( \d\d?:\d\d(:\d\d)?( [AaPp][Mm])?)?")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_WORDED = re.compile(rf"\d\d?[- ]{_MONTH}[- ]\d{{2,4}}|{_MONTH} \d\d?, \d{{4}}", re.IGNORECASE)


def parse_dates(text: pd.Series) -> pd.Series | None:
    """The column as dates if every value is one, and only one reading fits them all."""
    present = text.dropna()
    first = present.iloc[0] if len(present) else ""
    readings = [pd.to_datetime(text, format=form, errors="coerce", utc=True) for form in _formats(first)]
    whole = [dates.dt.tz_localize(None) for dates in readings if dates.count() == len(present)]
    if len(whole) == 2 and not whole[0].equals(whole[1]):
        warn(
            f"Column {text.name!r} stays text: a date such as {first!r} could put the day or the "
            "month first. Write its dates as YYYY-MM-DD."
        )
        return None
    return whole[0] if whole else None


def are_years(numbers: np.ndarray | pd.Series) -> bool:
    return bool(numbers.min() >= 1700 and numbers.max() <= 2100)


def _formats(example: str) -> list[str]:
    if _ISO.fullmatch(example):
        return ["ISO8601"]
    if _WORDED.fullmatch(example):
        return ["mixed"]
    if not (match := _NUMERIC.fullmatch(example)):
        return []
    mark, year, clock, seconds, half_day = match.groups()
    rest = mark + ("%Y" if len(year) == 4 else "%y")
    if clock:
        rest += f" {'%I' if half_day else '%H'}:%M{':%S' * bool(seconds)}{' %p' * bool(half_day)}"
    day_first, month_first = f"%d{mark}%m{rest}", f"%m{mark}%d{rest}"
    return [day_first] if mark == "." else [day_first, month_first]
