"""Columns that give the target away: some are set aside, and the rest are named."""

import numpy as np
from sklearn.metrics import roc_auc_score

from featsel_mlflow.screening.identifiers import named_like_an_id
from featsel_mlflow.statistics import ColumnStatistics
from featsel_mlflow.tables.dataset import Dataset
from featsel_mlflow.tables.decisions import Decision, set_aside

LEADING = 10
LEAST_ROWS = 30  # with fewer, a perfect fit is too often luck
LEAST_LABELS = 20
SUSPICIOUS_SHARE = 0.8  # of the target's entropy
SUSPICIOUS_R2 = 0.98
SUSPICIOUS_PAIR_R2 = 0.995
_LOOKUP = "rows with the same value always have the same target"


def without_leaks(data: Dataset, seed: int) -> tuple[Dataset, ColumnStatistics, list[str]]:
    """The data less certain leaks, the statistics on what is left, and warnings about likely ones."""
    statistics = ColumnStatistics(data.table, data.target, seed=seed)
    if data.target is None or data.table.rows < LEAST_ROWS:
        return data, statistics, []
    lookups = [name for name in _lookups(statistics) if name not in data.forced_names]
    settled = {*data.forced_names, *lookups}
    leaks = [leak for leak in _recodings(statistics) if leak.feature not in settled]
    leaks += [set_aside(name, "identifier", _LOOKUP) for name in lookups]
    warnings = [
        f"{name!r} was set aside as an identifier, because {_LOOKUP}. If it is a real category, name it in "
        f"keep. If rows with the same value belong together, search with group={name}."
        for name in lookups
    ]
    if leaks:
        data = data.without(leaks)
        statistics = ColumnStatistics(data.table, data.target, seed=seed)
    return data, statistics, _suspicions(statistics) + warnings


def _recodings(statistics: ColumnStatistics) -> list[Decision]:
    """Columns whose values match the target's one to one, and in order if both are quantities."""
    table, target, found = statistics.table, statistics.target, []
    for column in np.flatnonzero(_share(statistics) >= 0.3):
        present = ~np.isnan(table.values[column])
        x, y = (np.unique(v[present], return_inverse=True)[1] for v in (table.values[column], target.values))
        if present.mean() < 0.8 or x.max() != y.max() or not x.max():
            continue
        if target.classify or table.levels[column]:
            same = len(np.unique(x * (y.max() + 1) + y)) == y.max() + 1
        else:
            same = np.array_equal(x, y) or np.array_equal(x, y.max() - y)
        if same:
            found.append(
                set_aside(table.names[column], "copy of the target", "their values match one to one")
            )
    return found


def _lookups(statistics: ColumnStatistics) -> list[str]:
    """Many repeated labels that each have one target, so that a model would only look it up."""
    table, y, found = statistics.table, statistics.target.values, []
    for column in np.flatnonzero((table.levels >= LEAST_LABELS) | list(map(named_like_an_id, table.names))):
        present = ~np.isnan(table.values[column])
        _, first, label = np.unique(table.values[column][present], True, True)
        repeated = LEAST_LABELS <= len(first) <= len(label) / 1.5 and present.mean() >= 0.8
        if repeated and np.array_equal(y[present], y[present][first][label]):
            found.append(table.names[column])
    return found


def _share(statistics: ColumnStatistics) -> np.ndarray:
    """How much of the target's entropy each column explains."""
    entropy = statistics.target_labels().entropy
    return statistics.relevance() / entropy


def _suspicions(statistics: ColumnStatistics) -> list[str]:
    names, advice = statistics.table.names, "Drop any column that is not yet known when you predict."
    order = np.argsort(-statistics.relevance(), kind="stable")
    leading = order[:LEADING]
    suspects = _share(statistics) >= SUSPICIOUS_SHARE
    if statistics.target.classify:
        suspects[leading] |= [_separates(statistics, column) for column in leading]
        pair = _pair_by_information(statistics, leading)
    else:
        correlation = statistics.target_correlation("pearson")
        suspects |= correlation**2 >= SUSPICIOUS_R2
        pair = _pair_by_regression(statistics, leading, correlation)
    warnings = [
        f"{names[column]!r} alone predicts the target suspiciously well. {advice}"
        for column in order[suspects[order]][:5]
    ]
    if pair and not suspects[list(pair)].any():
        first, second = sorted(names[list(pair)])
        warnings.append(f"{first!r} and {second!r} together predict the target suspiciously well. {advice}")
    return warnings


def _separates(statistics: ColumnStatistics, column: int) -> bool:
    """Whether one cut nearly isolates a class, which bins can hide when the class is rare."""
    x, y = statistics.table.values[column], statistics.target.values
    if (
        statistics.target.class_count != 2
        or statistics.table.levels[column]
        or min(y.sum(), (1 - y).sum()) < 15
    ):
        return False
    return bool(abs(roc_auc_score(y, np.nan_to_num(x, nan=np.nanmin(x, initial=0) - 1)) - 0.5) >= 0.495)


def _pair_by_information(statistics: ColumnStatistics, leading: np.ndarray) -> tuple[int, int] | None:
    information = statistics.information()
    target = statistics.target_labels()
    for column in leading[:3]:
        joint = information.mutual_jointly(statistics.everything, information.column(column), target)
        if joint.max() >= 0.9 * target.entropy and joint.argmax() != column:
            return int(column), int(joint.argmax())
    return None


def _pair_by_regression(
    statistics: ColumnStatistics, leading: np.ndarray, correlation: np.ndarray
) -> tuple[int, int] | None:
    """The best linear fit from one leading column and any other, from correlations alone."""
    usable = (statistics.table.levels == 0) & (statistics.missing_counts() == 0)
    leading = leading[usable[leading]]
    others = np.flatnonzero(usable)
    if not len(leading):
        return None
    between = np.nan_to_num(statistics.associations("pearson").block(leading, others), nan=1)
    a, b = correlation[leading, None], correlation[others]
    r2 = np.where(between**2 < 0.9999, (a**2 + b**2 - 2 * a * b * between) / (1 - between**2).clip(1e-4), 0)
    row, column = np.unravel_index(r2.argmax(), r2.shape)
    return (int(leading[row]), int(others[column])) if r2.max() >= SUSPICIOUS_PAIR_R2 else None
