"""Row weights and exposure."""

from dataclasses import replace

import numpy as np
import pandas as pd

from featsel_mlflow.errors import InputError, counted, warn
from featsel_mlflow.tables.columns import as_numbers, is_category
from featsel_mlflow.tables.target import Target
from featsel_mlflow.tables.types import typed_column

LEAST_THINNED = 100  # rows, so that one huge weight does not leave the filters with one row


def weighted(target: Target, weight: pd.Series | None, exposure: pd.Series | None) -> Target:
    """With exposure the target is a rate, and counts by its exposure. A row of no weight has no target."""
    if weight is None and exposure is None:
        return target
    values, known = target.values, ~np.isnan(target.values)
    weights = np.ones(len(values)) if weight is None else _amounts(weight, "weight", known)
    at_risk = None if exposure is None else _amounts(exposure, "exposure", known)
    if exposure is not None and at_risk is not None:
        if impossible := int((known & (at_risk == 0) & (values != 0)).sum()):
            raise InputError(
                f"The exposure {exposure.name!r} is 0 in {counted(impossible, 'row')} where "
                f"{target.name!r} is not, so the rate is infinite. Mend or remove them."
            )
        values, weights = values / np.where(at_risk > 0, at_risk, np.nan), weights * at_risk
    values = np.where(weights > 0, values, np.nan)
    if len(np.unique(values[~np.isnan(values)])) < 2:
        raise InputError(
            f"The target {target.name!r} does not vary among the rows whose weight is not zero, so there is "
            "nothing to predict."
        )
    return replace(target, values=values, weights=weights, exposure=at_risk)


def _amounts(column: pd.Series, role: str, known: np.ndarray) -> np.ndarray:
    name = "sample_weight" if column.name is None else f"The {role} {column.name!r}"
    if is_category((column := typed_column(column, "number")).dtype) or column.dtype.kind == "M":
        raise InputError(f"{name} must hold numbers.")
    amounts = as_numbers(column)
    for fault, rows in {"negative": amounts < 0, "missing or infinite": ~np.isfinite(amounts)}.items():
        if count := int((rows & known).sum()):
            raise InputError(f"{name} is {fault} in {counted(count, 'row')}. Mend or remove them.")
    return amounts


def thinned(target: Target, rows: np.ndarray) -> np.ndarray:
    """For a method that takes no weights: each row stays with a chance that follows its weight."""
    if target.weights is None:
        return rows
    weights = target.weights[rows]
    certain = min(
        weights @ weights / weights.sum(), np.sort(weights)[-min(LEAST_THINNED, len(rows) // 2 + 1)]
    )
    chances = (rows + 0.5) * 0.6180339887498949 % 1  # evenly spread, and the rows are in random order
    return np.asarray(rows[chances < weights / certain])


def apart_from_exposure(target: Target) -> Target:
    """For the filters: a row's rank among those of like exposure. The rate itself gives the exposure away."""
    if target.exposure is None:
        return target
    alike = (pd.Series(target.exposure).rank(pct=True) * min(20, len(target.values) // 20)).astype(int)
    amounts = pd.Series((target.values * target.exposure).astype(np.float32))  # so that equal counts tie
    shuffled = amounts.sample(frac=1, random_state=0)  # ties fall at random
    ranks = shuffled.groupby(alike).rank(method="first", pct=True).sort_index()
    return Target(target.name, ranks.to_numpy(), None)


def check_not_weights(groups: pd.Series) -> None:
    """`fit(X, y, w)` gives `w` as the groups."""
    if groups.dtype.kind not in "fiu" or not groups.count():
        return
    advice = "If they are weights, pass sample_weight= instead. If they are groups, pass them as text."
    if (groups.dropna() % 1).any():
        raise InputError(f"groups holds fractions, as weights do. {advice}")
    sizes = groups.value_counts()
    # Ids are many, and repeat about equally often. No weight is 0, where a count of groups often begins.
    like_ids = (
        sizes.max() <= 5 * sizes.median() and sizes.median() > 1 and (len(sizes) > 10 or groups.min() == 0)
    )
    if "weight" in str(groups.name).lower() or not like_ids:
        warn(
            f"groups holds {len(sizes):,} different numbers, and rows with the same number stay in one fold. "
            + advice
        )
