"""Finding the columns that a user means."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable
from fnmatch import fnmatchcase

import numpy as np

from featsel_mlflow.errors import InputError, listed, unknown
from featsel_mlflow.settings import Names


def find_column(name: object, names: Collection[str], role: str) -> str:
    """The column of that name, or failing that the only one that differs in case or spaces."""
    if name in names:
        return str(name)
    alike = [other for other in names if other.strip().casefold() == str(name).strip().casefold()]
    if len(alike) > 1:
        raise InputError(f"The {role} column {name!r} could be any of {listed(alike)}. Type it exactly.")
    if not alike:
        raise unknown(f"{role} column", name, names)
    return alike[0]


def match_columns(patterns: Names, names: Collection[str], role: str) -> set[str]:
    """Columns by name or glob pattern. An exact name wins, even with a comma or bracket in it."""
    matched: set[str] = set()
    for pattern in patterns_of(patterns, names):
        globbed = [] if pattern in names else [n for n in names if fnmatchcase(n, pattern)]
        matched.update(globbed or [find_column(pattern, names, role)])
    return matched


def as_in(names: Collection[str], wanted: Iterable[str]) -> dict[str, str]:
    """Those of `names` that are a wanted one but for spaces around either, each with the wanted spelling."""
    have = set(names)
    absent = {name.strip(): name for name in wanted if name not in have}
    return {name: absent[name.strip()] for name in have if isinstance(name, str) and name.strip() in absent}


def among(names: Iterable[str], others: Iterable[str]) -> np.ndarray:
    """Which of `names` are in `others`. On text, NumPy's `isin` is quadratic and that of pandas slow."""
    wanted = set(others)
    return np.array([name in wanted for name in names], bool)


def unique_names(names: list[str]) -> list[str]:
    """Repeats become name.1, name.2 and so on, as in pandas."""
    taken, seen, out = set(names), Counter[str](), []
    for name in names:
        unique = name
        while seen[name] and unique in taken:
            unique = f"{name}.{seen[name]}"
            seen[name] += unique in taken
        seen[name] += 1
        taken.add(unique)
        out.append(unique)
    return out


def plain_names(names: Iterable[object]) -> list[str]:
    """Without the characters that LightGBM and XGBoost refuse."""
    return unique_names([re.sub(r"""[\s,:"\[\]{}<]""", "_", str(name).strip()) for name in names])


def patterns_of(given: Names, names: Collection[str]) -> list[str]:
    if isinstance(given, str):
        given = [given] if given in names else next(csv.reader([given], skipinitialspace=True), [])
    return list(filter(None, map(str, () if given is None else given)))
