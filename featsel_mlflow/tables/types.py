"""What each column is: numbers, dates or labels. Files, frames and targets all ask here."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

from featsel_mlflow.errors import counted, listed, warn
from featsel_mlflow.tables import numerals
from featsel_mlflow.tables.columns import cell_text, is_category
from featsel_mlflow.tables.conventions import Conventions
from featsel_mlflow.tables.dates import date_readings
from featsel_mlflow.tables.frames import column_names
from featsel_mlflow.tables.numerals import Text, fits

Kind = Literal["number", "date", "label"]
Kinds = Mapping[str, Kind]

MISSING = ("?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", "NaT")
YES, NO = ("yes", "y", "true", "t", "1"), ("no", "n", "false", "f", "0")
_NUMERIC_OBJECTS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}


def kinds_of(frame: pd.DataFrame) -> dict[str, Kind]:
    """Of a frame that is typed already."""
    return {
        name: "label" if is_category(dtype) else "date" if dtype.kind in "mM" else "number"
        for name, dtype in frame.dtypes.items()
    }


def typed_frame(frame: pd.DataFrame, like: Kinds | None = None, as_given: bool = False) -> pd.DataFrame:
    """Each column in its true type, or in the kind that `like` gives it. A categorical one stays as it is."""
    dtypes, like = set(frame.dtypes), like or {}
    ready = {each for each in dtypes if isinstance(each, np.dtype) and each.kind in "fiubcmM"}
    if dtypes == ready:
        return long_numbers_as_labels(frame, like)
    names = column_names(frame)[[each not in ready for each in frame.dtypes]]
    columns = {name: _without_objects(frame[name], like.get(name)) for name in names}
    texts = {name: each for name, each in columns.items() if not isinstance(each, pd.Series)}
    # Among typed columns, text is the user's choice. A frame of nothing but text is as good as a file.
    inference = Inference(Conventions.of(frame), like, chosen_text=as_given or len(texts) < frame.shape[1])
    arrays = {
        name: getattr(each, "array", each) for name, each in (columns | inference.columns(texts)).items()
    }
    typed = pd.concat([frame.drop(columns=names), pd.DataFrame(arrays, frame.index)], axis=1)[frame.columns]
    # A pipeline may pick its text by the type that the user gave it.
    given, found = frame.dtypes.to_dict(), typed.dtypes.to_dict()
    own = {
        name: given[name]
        for name in texts
        if given[name] != found[name] and is_category(found[name]) and given[name] in (object, "string")
    }
    return long_numbers_as_labels(inference.conventions.attach(typed.astype(own) if own else typed), like)


def typed_column(column: pd.Series, kind: Kind | None = None) -> pd.Series:
    """As it would be among typed columns, looking through a categorical one to what its labels are."""
    if column.dtype.kind in "iu" and kind != "number":
        return long_numbers_as_labels(column.to_frame("y"), {}).y.rename(column.name)
    if isinstance(column.dtype, np.dtype) and column.dtype != object:
        return column
    plain = _without_objects(column.astype(object) if column.dtype == "category" else column, kind)
    if not isinstance(plain, pd.Series):
        name = "y" if column.name is None else str(column.name)
        plain = Inference(Conventions(), {name: kind} if kind else {}, True).columns({name: plain})[name]
    return pd.Series(getattr(plain, "array", plain), column.index, name=column.name)


def without_markers(frame: pd.DataFrame) -> pd.DataFrame:
    """A marker that is a number matches however it is written, as -200 does -200,0."""
    if not (missing := Conventions.of(frame).missing):
        return frame
    marked = frame.isin([*missing, *pd.to_numeric(pd.Series(missing), errors="coerce").dropna()])
    hit = marked.any().to_numpy() & np.array([dtype.kind != "b" for dtype in frame.dtypes])
    if not hit.any():
        return frame
    masked = frame.loc[:, hit].mask(marked.loc[:, hit])
    return Conventions.of(frame).attach(pd.concat([frame.loc[:, ~hit], masked], axis=1)[frame.columns])


def _without_objects(column: pd.Series, kind: Kind | None) -> pd.Series | Text:
    """Python's numbers and dates in pandas' types, and whatever else has to be read as text."""
    if column.dtype == "category" and kind not in (None, "label"):
        column = column.astype(object)
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    if not is_category(column.dtype) or column.dtype == "category":
        return column
    held = types.infer_dtype(column, skipna=True)
    if held in _NUMERIC_OBJECTS:
        numbers = column.astype(object).mask(column.isna(), np.nan).astype(float)
        if held not in ("integer", "decimal") or numbers.abs().max() < numerals.EXACT:
            return numbers
    if held in ("date", "datetime"):
        return pd.to_datetime(column.astype(object), utc=True).dt.tz_localize(None)
    text = column if held == "string" else column.astype(object).map(cell_text, na_action="ignore")
    return pa.chunked_array([pa.array(text, from_pandas=True)]).cast(pa.string())


def long_numbers_as_labels(frame: pd.DataFrame, like: Kinds) -> pd.DataFrame:
    """Whole numbers that differ, but would be one float, can only be labels."""
    whole = np.array([dtype.kind in "iu" for dtype in frame.dtypes], bool)
    if not whole.any():
        return frame
    sizes = np.abs(frame.iloc[:: len(frame) // 20 + 1, whole].to_numpy(float, na_value=0))
    long = [
        name
        for name in frame.columns[whole][(sizes >= numerals.EXACT).any(axis=0)]
        if like.get(name) != "number"
    ]
    lost = [name for name in long if frame[name].astype(float).nunique() < frame[name].nunique()]
    return frame.astype(dict.fromkeys(lost, "string")) if lost else frame


class Inference:
    """Reads columns of text. `conventions` gains what they show."""

    def __init__(self, conventions: Conventions, like: Kinds, chosen_text: bool):
        self.conventions = replace(conventions, lost_na=dict(conventions.lost_na))
        self._like, self._chosen_text = like, chosen_text
        self._markers = pa.array(["", *(MISSING if conventions.missing is None else conventions.missing)])

    def columns(self, texts: dict[str, Text]) -> dict[str, Any]:
        found = self.conventions
        plain = {name: self._plain(name, text) for name, text in texts.items()}
        if any(numbers is None for numbers in plain.values()):
            found.usual_decimal = numerals.decimal_mark(list(texts.values())) or found.usual_decimal
        commas = (found.decimal or found.usual_decimal) == ","  # then a point may stand between thousands
        return {
            name: self._column(name, texts[name])
            if numbers is None or (commas and numbers.dtype == float)
            else numbers
            for name, numbers in plain.items()
        }

    def _plain(self, name: str, text: Text) -> np.ndarray | None:
        if self._like.get(name) == "label":
            return None
        if (numbers := numerals.plain_numbers(text)) is None:
            numbers = numerals.plain_numbers(self._unmarked(pc.utf8_trim_whitespace(text)))
        if numbers is None or self._like.get(name) or (np.floor(numbers[:20]) < numbers[:20]).any():
            return numbers
        sizes = np.abs(numbers.astype(float))
        if self._chosen_text or (sizes >= numerals.EXACT).any():
            return None
        padded = pc.binary_length(text).to_numpy() > np.log10(sizes.clip(1)) + 1 + (numbers < 0)
        return None if padded.any() and numerals.are_codes(text) else numbers

    def _unmarked(self, text: Text) -> Text:
        return pc.if_else(pc.is_in(text, self._markers), None, text)

    def _column(self, name: str, text: Text) -> pd.Series:
        """Each distinct value is looked at once."""
        coded = pc.utf8_trim_whitespace(text).combine_chunks().dictionary_encode()
        written, codes = pa.chunked_array([coded.dictionary]), pc.fill_null(coded.indices, -1).to_numpy()
        counts, kind = np.bincount(codes + 1, minlength=len(written) + 1)[1:], self._like.get(name)
        known = ~pc.is_in(written, self._markers).to_numpy()
        values = (
            None if kind == "label" else self._values(name, written.filter(known), counts[known], known.all())
        )
        if values is None:
            known |= fits(written, "." if kind == "label" else "^NA$") & self._keeps_na(
                name, written, counts, known
            )
            values = written.filter(known).to_pandas()
        places = np.append(np.where(known, np.cumsum(known) - 1, -1), -1)[codes]
        column = pd.Series(values.array.take(places, allow_fill=True))
        if column.dtype in ("boolean", "Int64") and not column.hasnans:
            return column.astype(column.dtype.numpy_dtype)
        whole = column.dtype == float and (column % 1 == 0).all() and column.abs().max() < numerals.EXACT
        return column.astype(int) if whole else column

    def _values(self, name: str, labels: Text, counts: np.ndarray, unmarked: bool) -> pd.Series | None:
        """The distinct values as flags, dates or numbers, or None if they are labels."""
        found, sure = self.conventions, self._like.get(name) == "number"
        if not len(labels):
            return pd.Series(dtype=float)
        chosen = self._chosen_text and unmarked and not sure and 5 * len(labels) <= counts.sum()
        if not fits(labels, r"\d").any():
            flags = not chosen and fits(labels, "(?i)^(true|false)$").all()
            return pd.Series(fits(labels, "(?i)^t"), dtype="boolean") if flags else None
        text = labels.to_pandas().mask(fits(labels, numerals.NO_VALUE))
        readings = date_readings(text, counts)
        if len(readings) == 1:
            [(order, dates)] = readings.items()
            found.day_first = found.day_first if order is None else order
            if (stray := (dates.isna() & text.notna()).to_numpy()).any():
                cells = counted(counts[stray].sum(), "cell")
                warn(
                    f"Column {name!r} holds dates, so {listed(text[stray], 3)} ({cells}) is read as missing."
                )
            return dates
        if readings and self._like.get(name) == "date" and found.day_first is not None:
            return readings[found.day_first]
        if readings:
            warn(
                f"Column {name!r} stays text: a date such as {labels[0].as_py()!r} could put the day or the "
                "month first. Write its dates as YYYY-MM-DD."
            )
            return None
        if not sure and (numerals.are_codes(labels) or (chosen and fits(labels, r"^-?\d+$").all())):
            return None
        return numerals.parse_numbers(name, labels, counts, found.decimal or found.usual_decimal, sure)

    def _keeps_na(self, name: str, written: Text, counts: np.ndarray, known: np.ndarray) -> bool:
        """NA is a label where missing cells have another form, or among codes such as EU and APAC."""
        labels, na = written.filter(known), fits(written, "^NA$") & ~known
        if self._like.get(name) == "label":
            return True
        if not na.any() or self.conventions.missing or fits(labels, f"(?i)^({'|'.join(YES + NO)})$").all():
            return False
        if self._chosen_text or fits(labels, "^[A-Z]{2,5}$").mean() > 0.9:
            return True
        self.conventions.lost_na[name] = int(counts[na].sum())
        return False
