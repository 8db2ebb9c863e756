"""The user's own lists, for `compare` and `previous`, as features of the searched table."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from featsel_mlflow.errors import InputError, listed, suggestion
from featsel_mlflow.tables.names import as_in
from featsel_mlflow.wrapper.models.fitting import Problem

ABSENT = "not in the table"


class NamedList(NamedTuple):
    label: str
    names: Sequence[str]
    confirmed: Collection[str] | None = None  # by the run that chose it
    profile: dict[str, Any] | None = None  # of that run's table


class Lists(NamedTuple):
    compare: Sequence[NamedList] = ()
    previous: NamedList | None = None


class Located(NamedTuple):
    given: NamedList
    features: np.ndarray
    lost: dict[str, str]  # each name that cannot be used, and why


def locate(given: NamedList, problem: Problem) -> Located:
    """A duplicate counts as its original, and a column of a block brings the whole block."""
    data, features = problem.data, problem.features
    place = dict(zip(data.table.names, features.owners(np.arange(len(features.names))), strict=True))
    aside = {each.feature: each for each in data.decisions}
    spelled = {theirs: ours for ours, theirs in as_in(data.source.names, given.names).items()}
    found, lost = [], {}
    for name in (spelled.get(each, each) for each in given.names):
        if (usable := aside[name].replaced_by if name in aside else name) in place:
            found.append(place[usable])
        else:
            lost[name] = aside[name].reason if name in aside else ABSENT
    return Located(given, np.array(list(dict.fromkeys(found)), int), lost)


def check_comparable(located: Located, problem: Problem) -> list[str]:
    """A warning, if the list is scored without some of its columns."""
    label, lost = located.given.label, located.lost
    if absent := [name for name in lost if lost[name] == ABSENT]:
        raise InputError(
            f"The list {label!r} in compare names {listed(absent)}, which the table lacks."
            f"{suggestion(absent[0], problem.data.source.names)}"
        )
    if not len(located.features):
        raise InputError(f"The list {label!r} in compare has no usable column.")
    return [f"The list {label!r} is scored without {listed(lost)}, which the search set aside."] * bool(lost)
