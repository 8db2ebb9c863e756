"""From what a user typed or passed to a setting's value, or an error that says what is expected."""

import json
import math
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import timedelta
from typing import Any

from featsel_mlflow.errors import InputError, unknown

Parser = Callable[[Any], Any]

_DURATIONS = {"s sec second": 1, "min minute": 60, "h hour": 3600, "d day": 86_400, "w week": 604_800}


def one_of(*choices: str) -> Parser:
    def parse(value: Any) -> str:
        if str(value).lower() not in choices:
            raise unknown("choice", value, choices)
        return str(value).lower()

    return parse


def number(low: float = -math.inf, high: float = math.inf, whole: bool = False) -> Parser:
    def parse(value: Any) -> float:
        try:
            parsed = float(value)
        except (TypeError, ValueError):
            parsed = math.nan
        if not (low <= parsed <= high and math.isfinite(parsed)) or (whole and parsed % 1):
            span = f" from {low} to {high}" if high < math.inf else f" of at least {low}"
            kind = "a whole number" if whole else "a number"
            raise InputError(f"It must be {kind}{span if low > -math.inf else ''}, not {value!r}.")
        return int(parsed) if whole else parsed

    return parse


def flag(value: Any) -> bool:
    return one_of("true", "false", "yes", "no", "1", "0")(value) in ("true", "yes", "1")


def several(parse_each: Parser) -> Parser:
    def parse(value: Any) -> tuple[Any, ...]:
        if isinstance(value, str):
            value = [part.strip() for part in value.split(",") if part.strip()]
        items = tuple(dict.fromkeys(map(parse_each, value if isinstance(value, Iterable) else [value])))
        if not items:
            raise InputError("It needs at least one value.")
        return items

    return parse


def word_or(word: str, meaning: Any, parse: Parser) -> Parser:
    return lambda value: meaning if str(value).lower() == word else parse(value)


def folds_or_splits(value: Any) -> Any:
    """A count, or from Python a splitter or a list of splits."""
    if isinstance(value, str) or not (hasattr(value, "split") or isinstance(value, Iterable)):
        return number(2, 100, whole=True)(value)
    return value


def seconds(duration: str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) *([a-z]+?)s?", duration.strip().lower())
    units = [length for words, length in _DURATIONS.items() if match and match[2] in words.split()]
    if not match or not units:
        raise InputError(f"It must be a number, or a length of time in s, min, h, d or w, not {duration!r}.")
    return float(match[1]) * units[0]


def duration_or_number(value: Any) -> str | float:
    """A length of time stays as text, which tells it from a number."""
    value = f"{value.total_seconds():f}s" if isinstance(value, timedelta) else value
    if isinstance(value, str) and value.strip()[-1:].isalpha():
        return value if seconds(value) else 0.0
    return float(number(0)(value))


def json_object(value: Any) -> dict[str, Any]:
    with suppress(ValueError):
        value = json.loads(value) if isinstance(value, str) else value
    if not isinstance(value, dict):
        raise InputError(f"""It must be a JSON object, such as {{"max_depth": 4}}, not {value!r}.""")
    return value


def decimal_mark(value: Any) -> str:
    return "," if one_of("comma", "point", ",", ".")(value) in ("comma", ",") else "."


def registered_name(value: Any) -> str:
    if not re.fullmatch(r"[^/:@]+(@(?!(?i:latest|v\d+)$)[\w-]+)?", str(value), re.ASCII):
        raise InputError(f"It must be a name without / or :, and then @alias if you want one, not {value!r}.")
    return str(value)


positive_count = number(1, whole=True)


def parsed(name: str, value: Any, parse: Parser) -> Any:
    try:
        return None if value is None else parse(value)
    except InputError as error:
        raise InputError(f"Bad value for {name}. {error}") from None
