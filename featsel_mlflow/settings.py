"""Every setting, declared once for `MLproject`, the command line and Python."""

import json
import math
import re
import textwrap
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import Field, dataclass, field, fields, replace
from datetime import timedelta
from inspect import formatannotation
from typing import Any, TypeVar

from featsel_mlflow.errors import InputError, unknown

Parser = Callable[[Any], Any]
Names = str | Sequence[str] | None
Settings = TypeVar("Settings", bound="CommonSettings | FileSettings")

CORRELATIONS = ("spearman", "pearson")
REPRESENTATIVES = ("relevance", "centrality", "fewest_missing", "first")
_DURATIONS = {"s sec second": 1, "min minute": 60, "h hour": 3600, "d day": 86_400, "w week": 604_800}


def setting(
    default: Any, text: str, parse: Parser = lambda value: value, takes: str = "", in_python: str = ""
) -> Any:
    """`--help` shows `text`. Python's `help()` adds `in_python`, and `takes` in place of the type Any."""
    return field(
        default=default, metadata={"help": text, "parse": parse, "takes": takes, "in_python": in_python}
    )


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
    target: str | None = setting(None, "The name of the column to predict.")
    task: str | None = setting(
        None,
        "Either classification or regression. By default it is inferred from the target's values.",
        one_of("classification", "regression"),
    )
    keep: Names = setting(
        None, "Columns that must be in the list. Give names, or patterns such as age_*, separated by commas."
    )
    drop: Names = setting(
        None, "Columns to leave out. Give names, or patterns such as id_*, separated by commas."
    )
    correlation: str = setting(
        "spearman",
        "How to measure the correlation of two numeric columns: spearman or pearson.",
        one_of(*CORRELATIONS),
    )
    max_features: int | None = setting(
        None, "The most columns that the list may have, counting those in keep.", positive_count
    )
    jobs: int | None = setting(
        None, "How many cores to use. By default, all of them.", word_or("-1", None, positive_count)
    )
    seed: int = setting(
        0, "The random seed. The same table and seed give the same list.", number(0, 2**31 - 1, whole=True)
    )
    scheduler: str | None = setting(
        None, "The address of a Dask scheduler, to run the work on its cluster instead of this machine."
    )


@dataclass(kw_only=True, eq=False, repr=False)
class SearchSettings(CommonSettings):
    group: str | None = setting(
        None,
        "A column such as a patient's id. Rows with the same value stay in the same fold. By default the "
        "search looks for such a column; give the word none if the rows are independent.",
    )
    time: str | None = setting(
        None,
        "A column of dates or numbers that orders the rows. Each fold then trains on earlier rows and tests "
        "on later ones. By default the search looks for such a column; give the word none if there is no "
        "order.",
    )
    gap: Any = setting(
        None,
        "How much time to leave between a fold's training rows and its test rows: a length such as 30d if "
        "time holds dates, and otherwise a number.",
        _gap,
        takes="str, float or timedelta",
    )
    weight: str | None = setting(None, "A column that gives each row's weight in fitting and scoring.")
    exposure: str | None = setting(
        None,
        "A column that says how long each row was at risk, such as a policy's years of cover. The model "
        "then predicts the target divided by it.",
    )
    blocks: Names = setting(
        None,
        "Patterns such as state_*, separated by commas. The columns that match one pattern are kept or "
        "dropped together, as one-hot columns should be.",
    )
    compare: Any = setting(
        None,
        "Your own lists, to score on the same folds as the chosen one. Give run ids, or files with one name "
        "on each line, separated by commas.",
        takes="str, list or dict",
        in_python='A dict such as {"mine": ["age", "income"]} gives the names directly.',
    )
    previous: Any = setting(
        None,
        "The list that you use now, as a run id or a file with one name on each line. It is kept unless the "
        "search finds a clearly better one.",
        takes="str or list of str",
        in_python="A list gives the names directly.",
    )
    test_data: Any = setting(
        None,
        "A second table on which to score the final list. It has no effect on the choice.",
        takes="path, DataFrame or tuple",
        in_python="A file or frame must hold the target. A tuple is (X, y) or (X, y, weights).",
    )
    thresholds: Sequence[float] = setting(
        (0.99, 0.95, 0.9, 0.8, 0.7, 0.5),
        "The correlation thresholds to try. At each, columns that correlate at least that strongly form a "
        "cluster, and one column of each cluster is kept.",
        several(number(0, 1)),
    )
    rankers: Sequence[str] = setting(
        ("elimination", "jmi", "mid", "mutual_information"),
        "The methods that may rank the columns. The first is tried at many list sizes, and the others must "
        "beat it.",
        several(str),
    )
    model: Any = setting(
        "lightgbm",
        "The model to choose the columns for: lightgbm, random_forest, linear, or your own as module:name, "
        "such as xgboost:XGBClassifier.",
        takes="str or estimator",
    )
    model_params: Any = setting(
        None,
        'Parameters to set on the model, such as {"max_depth": 4}. As text, they must be JSON.',
        _json_object,
        takes="dict or str",
    )
    metric: Any = setting(
        None,
        "How to score a list: the name of a scikit-learn scorer, or poisson, gamma or tweedie. By default it "
        "is roc_auc for classification, r2 for regression, and poisson with an exposure.",
        takes="str or scorer",
    )
    tolerance: float | None = setting(
        None,
        "Choose the shortest list that scores within this much of the best one, in the metric's own units. "
        "By default the search weighs score against length itself.",
        number(0),
    )
    folds: Any = setting(
        5,
        "The number of cross-validation folds.",
        _folds,
        takes="int, splitter or list of (train, test) positions",
    )
    trials: int | None = setting(
        None,
        "How many lists to try after scoring all columns and each threshold. By default, about 25.",
        number(0, whole=True),
    )
    timeout: float | None = setting(
        None, "Stop after this many seconds, and give the best list so far, marked as partial.", number(0)
    )


@dataclass(kw_only=True, eq=False, repr=False)
class FilterSettings(CommonSettings):
    threshold: float | None = setting(
        0.95,
        "Columns form a cluster if every pair of them correlates at least this strongly, whatever the sign. "
        "Give none to skip clustering.",
        word_or("none", None, number(0, 1)),
    )
    n_clusters: int | None = setting(
        None, "Make this many clusters, instead of using the threshold.", positive_count
    )
    representative: str | None = setting(
        None,
        "Which column of a cluster to keep: relevance (it says most about the target), centrality (it "
        "correlates most with the others), fewest_missing, or first. By default it is relevance if there is "
        "a target, and otherwise centrality.",
        one_of(*REPRESENTATIVES),
    )
    criterion: str | None = setting(
        None,
        "The method that ranks the columns left after clustering, such as mid, jmi or mutual_information. By "
        "default they are ranked only if you give max_features, above or percentile: by mid, or by mimr if "
        "there is no target.",
    )
    above: float | str | None = setting(
        None,
        "Keep the columns that score above this number. Give the word mean to use the mean score.",
        word_or("mean", "mean", number()),
    )
    percentile: float | None = setting(
        None, "Keep this percentage of the columns, from the best down: 20 keeps a fifth.", number(0, 100)
    )


@dataclass(kw_only=True, eq=False, repr=False)
class FileSettings:
    encoding: str | None = setting(
        None, "The file's text encoding. UTF-8, UTF-16 and Windows-1252 are recognised without it."
    )
    sheet: str | None = setting(None, "The Excel sheet to read. By default, the first that holds a table.")
    missing: Any = setting(
        None,
        "The texts that mean a missing value, separated by commas. They replace the usual ones, such as NA.",
        several(str),
        takes="str or list",
    )
    decimal: str | None = setting(
        None,
        "The decimal mark, comma or point, for a file in which 1,234 could be read either way.",
        _decimal,
    )


@dataclass(kw_only=True, eq=False, repr=False)
class RunSettings(FileSettings):
    """What a tracked run adds: where the table comes from, and where the result goes."""

    data: str | None = setting(
        None, "The table: a file, a folder of Parquet files or a URI. By default, the bundled example."
    )
    experiment: str | None = setting(
        None, "The MLflow experiment to log to. With mlflow run, use its --experiment-name instead."
    )
    register: str | None = setting(
        None, "Also put the list in MLflow's Model Registry, under this name or name@alias.", _model_name
    )


@dataclass(kw_only=True, eq=False, repr=False)
class SearchRun(SearchSettings, RunSettings):
    resume: str | None = setting(None, "The id of a run that stopped early, to continue its search.")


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


def with_settings(documented: Any) -> Any:
    """Fill in a docstring: a line `{name}` stands for one setting, and `{settings}` for all of a class."""
    declared = {each.name: each for each in (*fields(SearchRun), *fields(FilterRun))}

    def entries(line: re.Match[str]) -> str:
        indent, name = line.groups()
        names = [each.name for each in fields(documented)] if name == "settings" else [name]
        return textwrap.indent(
            "\n".join(_entry(declared[each]) for each in names if each in declared), indent
        )

    if documented.__doc__:  # python -OO strips it
        documented.__doc__ = re.sub(r"(?m)^( *)\{(\w+)\}$", entries, documented.__doc__)
    return documented


def _entry(declared: Field[Any]) -> str:
    """A setting as a numpydoc parameter."""
    about = declared.metadata
    kind = re.sub(r"[\w.]*Sequence\[(\w+)\]", r"list of \1", formatannotation(declared.type))
    kind = about["takes"] or kind.removesuffix(" | None").replace(" | ", " or ")
    lines = textwrap.wrap(f"{about['help']} {about['in_python']}", 92, break_on_hyphens=False)
    return "\n    ".join([f"{declared.name} : {kind}, default={declared.default!r}", *lines])
