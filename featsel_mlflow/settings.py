"""Every setting, declared once for `MLproject`, the command line and Python."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeVar

from featsel_mlflow.parsers import (
    Parser,
    decimal_mark,
    duration_or_number,
    folds_or_splits,
    json_object,
    number,
    one_of,
    parsed,
    positive_count,
    registered_name,
    several,
    word_or,
)

Names = str | Sequence[str] | None
Settings = TypeVar("Settings", bound="CommonSettings | FileSettings")

CORRELATIONS = ("spearman", "pearson")
REPRESENTATIVES = ("relevance", "centrality", "fewest_missing", "first")


def setting(
    default: Any, text: str, parse: Parser = lambda value: value, takes: str = "", in_python: str = ""
) -> Any:
    """`--help` shows `text`. Python's `help()` adds `in_python`, and `takes` in place of the type Any."""
    return field(
        default=default, metadata={"help": text, "parse": parse, "takes": takes, "in_python": in_python}
    )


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
        duration_or_number,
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
        json_object,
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
        folds_or_splits,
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
        decimal_mark,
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
        None, "Also put the list in MLflow's Model Registry, under this name or name@alias.", registered_name
    )


@dataclass(kw_only=True, eq=False, repr=False)
class SearchRun(SearchSettings, RunSettings):
    resume: str | None = setting(None, "The id of a run that stopped early, to continue its search.")


@dataclass(kw_only=True, eq=False, repr=False)
class FilterRun(FilterSettings, RunSettings):
    pass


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
