"""Every setting, declared once for `MLproject`, the command line and Python."""

import json
import math
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from datetime import timedelta
from typing import Any, TypeVar

from featsel_mlflow.errors import InputError, unknown

Parser = Callable[[Any], Any]
Names = str | Sequence[str] | None
Settings = TypeVar("Settings", bound="CommonSettings | FileSettings")

CORRELATIONS = ("spearman", "pearson")
REPRESENTATIVES = ("relevance", "centrality", "fewest_missing", "first")
_DURATIONS = {"s sec second": 1, "min minute": 60, "h hour": 3600, "d day": 86_400, "w week": 604_800}


def setting(default: Any, text: str, parse: Parser = lambda value: value) -> Any:
    return field(default=default, metadata={"help": text, "parse": parse})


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


def _folds(value: Any) -> Any:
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


def _gap(value: Any) -> str | float:
    """A length of time stays as text, which tells it from a number."""
    value = f"{value.total_seconds():f}s" if isinstance(value, timedelta) else value
    if isinstance(value, str) and value.strip()[-1:].isalpha():
        return value if seconds(value) else 0.0
    return float(number(0)(value))


def _json_object(value: Any) -> dict[str, Any]:
    with suppress(ValueError):
        value = json.loads(value) if isinstance(value, str) else value
    if not isinstance(value, dict):
        raise InputError(f"""It must be a JSON object, such as {{"max_depth": 4}}, not {value!r}.""")
    return value


def _decimal(value: Any) -> str:
    return "," if one_of("comma", "point", ",", ".")(value) in ("comma", ",") else "."


def _model_name(value: Any) -> str:
    if not re.fullmatch(r"[^/:@]+(@(?!(?i:latest|v\d+)$)[\w-]+)?", str(value), re.ASCII):
        raise InputError(f"It must be a name without / or :, and then @alias if you want one, not {value!r}.")
    return str(value)


positive_count = number(1, whole=True)


@dataclass(kw_only=True, eq=False, repr=False)
class CommonSettings:
    target: str | None = setting(None, "the column to predict")
    task: str | None = setting(
        None, "classification or regression; inferred if absent", one_of("classification", "regression")
    )
    keep: Names = setting(None, "columns forced in: names or glob patterns, separated by commas")
    drop: Names = setting(None, "columns left out: names or glob patterns, separated by commas")
    correlation: str = setting("spearman", "spearman or pearson", one_of(*CORRELATIONS))
    max_features: int | None = setting(None, "the upper limit on the list", positive_count)
    jobs: int | None = setting(None, "cores to use; all if absent", word_or("-1", None, positive_count))
    seed: int = setting(0, "the seed of every random choice", number(0, 2**31 - 1, whole=True))
    scheduler: str | None = setting(None, "the address of a Dask scheduler to share the work")


@dataclass(kw_only=True, eq=False, repr=False)
class SearchSettings(CommonSettings):
    group: str | None = setting(
        None, "a column that no split may cut across, or none; found in the table if absent"
    )
    time: str | None = setting(None, "a column that orders the splits, or none; found in the table if absent")
    gap: Any = setting(
        None, "the time between a fold's training and test rows: 30d for dates, or a number", _gap
    )
    weight: str | None = setting(None, "a column of row weights")
    exposure: str | None = setting(None, "a column of time or amount at risk; the target becomes a rate")
    blocks: Names = setting(
        None, "glob patterns, separated by commas; the columns of one stay or go together"
    )
    compare: Any = setting(None, "lists to score on the same folds: runs, or files with a name a line")
    previous: Any = setting(None, "the list in use, as a run or a file; it stays unless it is clearly beaten")
    test_data: Any = setting(None, "a second table, used only to score the final list")
    thresholds: Sequence[float] = setting(
        (0.99, 0.95, 0.9, 0.8, 0.7, 0.5),
        "correlations at which columns count as redundant",
        several(number(0, 1)),
    )
    rankers: Sequence[str] = setting(
        ("elimination", "jmi", "mid", "mutual_information"), "rankings that the search may use", several(str)
    )
    model: Any = setting("lightgbm", "lightgbm, random_forest, linear, or module:name of an estimator")
    model_params: Any = setting(None, "the model's parameters, as a JSON object", _json_object)
    metric: Any = setting(
        None, "a scikit-learn scorer name, poisson, gamma or tweedie; roc_auc or r2 if absent"
    )
    tolerance: float | None = setting(
        None, "take the shortest list that scores within this of the best, in the metric's units", number(0)
    )
    folds: Any = setting(5, "cross-validation folds", _folds)
    trials: int | None = setting(
        None, "trials after the baseline and the thresholds; about 25 if absent", number(0, whole=True)
    )
    timeout: float | None = setting(None, "seconds after which the search stops early", number(0))


@dataclass(kw_only=True, eq=False, repr=False)
class FilterSettings(CommonSettings):
    threshold: float | None = setting(
        0.95, "the correlation at which to cluster, or none", word_or("none", None, number(0, 1))
    )
    n_clusters: int | None = setting(None, "cut into this many clusters instead", positive_count)
    representative: str | None = setting(
        None,
        "relevance, centrality, fewest_missing or first; relevance if there is a target",
        one_of(*REPRESENTATIVES),
    )
    criterion: str | None = setting(None, "ranks the representatives; mid if only a cut is given")
    above: float | str | None = setting(
        None, "keep scores above this value, or above their mean", word_or("mean", "mean", number())
    )
    percentile: float | None = setting(None, "keep this top percentage of the scores", number(0, 100))


@dataclass(kw_only=True, eq=False, repr=False)
class FileSettings:
    encoding: str | None = setting(None, "the text encoding, if not UTF-8, UTF-16 or Windows-1252")
    sheet: str | None = setting(None, "the Excel sheet; the first with a table if absent")
    missing: Any = setting(None, "markers of a missing value, in place of NA, ? and the like", several(str))
    decimal: str | None = setting(None, "comma or point, for a file that could mean either", _decimal)


@dataclass(kw_only=True, eq=False, repr=False)
class RunSettings(FileSettings):
    """What a tracked run adds: where the table comes from, and where the result goes."""

    data: str | None = setting(None, "the table: a file, a Parquet folder or a URI; an example if absent")
    experiment: str | None = setting(None, "the MLflow experiment; mlflow run has --experiment-name")
    register: str | None = setting(None, "a name, or name@alias, in the Model Registry", _model_name)


@dataclass(kw_only=True, eq=False, repr=False)
class SearchRun(SearchSettings, RunSettings):
    resume: str | None = setting(None, "the id of an interrupted run to continue")


@dataclass(kw_only=True, eq=False, repr=False)
class FilterRun(FilterSettings, RunSettings):
    pass


def parsed(name: str, value: Any, parse: Parser) -> Any:
    try:
        return None if value is None else parse(value)
    except InputError as error:
        raise InputError(f"Bad value for {name}. {error}") from None


def checked(settings: Settings) -> Settings:
    """A copy with text turned into values. None or empty text means the default."""
    values = {}
    for each in fields(settings):
        value = getattr(settings, each.name)
        if (isinstance(value, str) and not value) or (value is None and each.name != "threshold"):
            value = each.default
        values[each.name] = parsed(each.name, value, each.metadata["parse"])
    return replace(settings, **values)


def as_text(value: Any) -> str:
    """A setting as it is typed on the command line."""
    if isinstance(value, dict):
        return json.dumps(value, default=repr)
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return "" if value is None else str(value)
