"""Splits that honour classes, groups, time and duplicated records."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import PredefinedSplit

from featsel_mlflow.errors import InputError, counted, listed
from featsel_mlflow.tables.dataset import Dataset
from featsel_mlflow.tables.rows import components, record_ids
from featsel_mlflow.tables.target import Target

MIN_ROWS = 10
TIME_BLOCKS_PER_FOLD = 6


class Split(NamedTuple):
    train: np.ndarray
    test: np.ndarray


class Folds(NamedTuple):
    splits: list[Split]
    units: np.ndarray  # rows of one unit are resampled together: a group, a record or a stretch of time
    unusable: int  # splits that were left out, because they had nothing to learn from or to test on
    pooled: bool = False  # the metric scores all folds' predictions at once


def make_folds(data: Dataset, folds: Any, seed: int) -> Folds:
    """`folds` is a count, a scikit-learn splitter, or a list of splits of the user's rows."""
    target = data.target
    assert target is not None
    records = record_ids(data.table.values, target.values)
    units = joined(records, data.groups)
    if not isinstance(folds, int):
        splits = _given_splits(data, target, folds)
    elif data.times is not None:
        splits = _forward_in_time(data.times, data.groups, records, folds)
    else:
        splits = _dealt(target, units, folds, seed)
    splits = [_apart(split, data.times, data.gap) for split in splits]
    usable = [split for split in splits if len(split.test) and _varies(target.values[split.train])]
    if data.times is not None and isinstance(folds, int):
        # Pooling would rank such a period's rows by its fold's guess, and flatter a model that knows nothing.
        varied = [split for split in usable if _varies(target.values[split.test])]
        usable = varied if len(varied) >= 2 else usable
    if len(usable) < (2 if isinstance(folds, int) else 1):
        raise InputError(
            f"The rows cannot be split so that the target {target.name!r} varies in the training rows and "
            f"some rows are left to test on. Check folds, group{', gap' * bool(data.gap)} and time."
        )
    if data.times is not None and data.groups is None:
        units = _periods(data.times, TIME_BLOCKS_PER_FOLD * (len(usable) + 1))
    return Folds(usable, units, len(splits) - len(usable))


def all_rows(data: Dataset) -> Split:
    """The split of the final refit, which has no test rows."""
    return Split(np.arange(data.table.rows), np.arange(0))


def check_splittable(target: Target) -> None:
    if len(target.values) < MIN_ROWS:
        raise InputError(f"Too few rows: {len(target.values)} have a target, and a search needs {MIN_ROWS}.")
    if target.classes is None:
        return
    lonely = target.classes[np.bincount(target.values.astype(int), minlength=target.class_count) < 2]
    if len(lonely):
        raise InputError(
            f"In the target {target.name!r}, {listed(lonely)} has only one row, too few to split. "
            "Merge or remove that class, or set task=regression if the target is a quantity."
        )


def joined(records: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Rows that must stay together: copies of a record, and whole groups."""
    if groups is None:
        return records
    linked = components(records, records.max() + 1 + groups, records.max() + groups.max() + 2)
    return np.unique(linked[records], return_inverse=True)[1]


def _dealt(target: Target, units: np.ndarray, folds: int, seed: int) -> list[Split]:
    """Deal the units like cards, sorted by class or value, so that each fold gets its share."""
    rng = np.random.default_rng(seed)
    sizes = np.bincount(units)
    if len(sizes) < 2:
        raise InputError("The group column has one group, so there is nothing to hold out.")
    folds = min(folds, len(sizes), len(units) // 2)
    if target.classify:
        codes = target.values.astype(int)
        rarity = np.argsort(np.argsort(np.bincount(codes), kind="stable"))[codes]
        stratum = np.full(len(sizes), target.class_count)
        np.minimum.at(stratum, units, rarity)  # a mixed unit counts as its rarest class
        runner_up = np.sort([len(np.unique(units[codes == code])) for code in np.unique(codes)])[-2:][0]
        folds = max(2, min(folds, int(runner_up)))
        order = np.lexsort([rng.random(len(sizes)), -sizes, stratum])
        seats = np.arange(len(sizes)) % folds
    else:
        order = np.lexsort([rng.random(len(sizes)), np.bincount(units, target.values) / sizes])
        rounds = np.tile(np.arange(folds), (len(sizes) // folds + 1, 1))
        seats = rng.permuted(rounds, axis=1).ravel()[: len(sizes)]
    fold = seats[np.argsort(order)][units]
    return [Split(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(folds)]


def _periods(times: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` stretches of time with about as many rows each. A moment is never cut."""
    earlier = np.searchsorted(np.sort(times), times)
    return np.unique(earlier * count // len(times), return_inverse=True)[1]


def _forward_in_time(
    times: np.ndarray, groups: np.ndarray | None, records: np.ndarray, folds: int
) -> list[Split]:
    period = _periods(times, folds + 1)
    if period.max() < 2:
        moments = counted(len(np.unique(times)), "distinct value")
        raise InputError(
            f"The time column has {moments}, which is too few, or one of them has most of the rows."
        )
    splits = []
    for later in range(1, period.max() + 1):
        train, test = period < later, period == later
        if groups is not None:
            # Groups that span both sides are shared out, so that neither side ends up empty.
            spanning = np.intersect1d(groups[train], groups[test])
            held_out = spanning[later % 3 :: 3]
            train &= ~np.isin(groups, held_out)
            test &= ~np.isin(groups, np.setdiff1d(spanning, held_out))
        test &= ~np.isin(records, records[train])
        splits.append(Split(np.flatnonzero(train), np.flatnonzero(test)))
    return splits


def _given_splits(data: Dataset, target: Target, folds: Any) -> list[Split]:
    """A list of splits refers to the user's order of rows. So does a splitter, unless there is a time."""
    order = np.lexsort([data.origins, *([] if data.times is None else [data.times])])
    try:
        if isinstance(folds, PredefinedSplit):  # it goes by position
            folds = list(folds.split())
        if hasattr(folds, "split"):
            groups = () if data.groups is None else (data.groups[order],)
            place, splits = order, folds.split(data.table.values.T[order], target.values[order], *groups)
        else:
            place, splits = np.full(data.source.rows, -1), folds
            place[data.origins] = np.arange(len(order))
        return [Split(*(place[side][place[side] >= 0] for side in split)) for split in splits]
    except (IndexError, TypeError, ValueError) as error:
        raise InputError(f"The splitter or splits in folds do not fit this table: {error}") from error


def _apart(split: Split, times: np.ndarray | None, gap: float) -> Split:
    """Without the training rows that lie within `gap` of the time that is tested."""
    if times is None or not gap or not len(split.test):
        return split
    tested, moments = times[split.test], times[split.train]
    return Split(split.train[(moments < tested.min() - gap) | (moments > tested.max() + gap)], split.test)


def _varies(values: np.ndarray) -> bool:
    return bool(len(values) and values.min() < values.max())
