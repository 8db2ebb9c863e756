"""The column to predict: its task, its classes and its values as numbers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from featsel_mlflow.errors import InputError, counted, listed, warn
from featsel_mlflow.tables.columns import as_numbers, cell_text, is_category
from featsel_mlflow.tables.numerals import EXACT
from featsel_mlflow.tables.types import MISSING, NO, YES, Kind, typed_column

MAX_CLASSES = 200


@dataclass(frozen=True)
class Target:
    """`values` are numbers to predict, or positions in `classes`; NaN where there is none."""

    name: str
    values: np.ndarray
    classes: np.ndarray | None
    weights: np.ndarray | None = None  # of the rows
    exposure: np.ndarray | None = None  # if `values` are rates

    @property
    def classify(self) -> bool:
        return self.classes is not None

    @property
    def task(self) -> str:
        return "classification" if self.classify else "regression"

    @property
    def kind(self) -> Kind:
        if self.classes is not None and self.classes.dtype == object:
            return "label" if isinstance(self.classes[0], str) else "date"
        return "number"

    @property
    def class_count(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    @property
    def codes(self) -> np.ndarray | None:
        """What `values` holds for each class."""
        return np.arange(self.class_count) if self.classify else None

    @cached_property
    def truth(self) -> np.ndarray:
        """Perfect predictions: the values, or for each class a probability of 0 or 1."""
        return (self.values[:, None] == self.codes).astype(float) if self.classify else self.values

    @cached_property
    def mean(self) -> np.ndarray:
        """The best guess without any column: the mean, or each class's share."""
        return np.asarray(np.average(self.truth, axis=0, weights=self.weights))

    @property
    def relative_weights(self) -> np.ndarray:
        """The rows' weights with a mean of 1, or all 1 if there are none."""
        return np.ones(len(self.values)) if self.weights is None else self.weights / self.weights.mean()

    def take(self, rows: np.ndarray) -> "Target":
        weights, exposure = (None if each is None else each[rows] for each in (self.weights, self.exposure))
        return replace(self, values=self.values[rows], weights=weights, exposure=exposure)

    @classmethod
    def from_series(cls, y: pd.Series, task: str | None = None) -> "Target":
        name = "y" if y.name is None else str(y.name)
        if isinstance(y.dtype, pd.CategoricalDtype):
            task = task or "classification"
        y = typed_column(y, "number" if task == "regression" else None)
        if task is None and is_category(y.dtype):  # quantities that were kept as text
            distinct = pd.to_numeric(y.drop_duplicates().dropna(), errors="coerce")
            if (
                distinct.notna().all()
                and distinct.abs().max() < EXACT
                and not _are_classes(pd.to_numeric(y).dropna().to_numpy(float))
            ):
                y = typed_column(y, "number")
        if is_category(y.dtype):
            if task == "regression":
                example = y[pd.to_numeric(y, errors="coerce").isna() & y.notna()].head(1)
                raise InputError(f"Regression needs numbers, but {name!r} holds text {listed(example)}.")
            target = cls(name, *_merge_spellings(y, name))
        else:
            numbers = as_numbers(y)
            known = np.isfinite(numbers)
            values, classes = np.where(known, numbers, np.nan), None
            if task == "classification" or (task is None and _are_classes(numbers[known])):
                _, first, values[known] = np.unique(numbers[known], True, True)
                classes = np.array(y[known].iloc[first].tolist())
            target = cls(name, values, classes)
        target._check()
        return target

    def encode(self, y: pd.Series, strict: bool = True) -> "Target":
        """The same target, for the rows of another table. Unless `strict`, a new class is missing."""
        y = typed_column(y, self.kind)
        if self.classes is None:
            if is_category(y.dtype):
                raise InputError(f"The target {self.name!r} holds text in the second table.")
            numbers = as_numbers(y)
            return Target(self.name, np.where(np.isfinite(numbers), numbers, np.nan), None)
        fold = _folding(self.classes.tolist())
        codes = pd.Index(map(fold, self.classes.tolist())).get_indexer(y.astype(object).map(fold))
        if strict and (new := y[(codes < 0) & y.notna() & ~y.isin(MISSING)].unique()).size:
            raise InputError(f"The second table has classes that the first lacks: {listed(new)}.")
        return Target(self.name, np.where(codes < 0, np.nan, codes), self.classes)

    def _check(self) -> None:
        known = self.values[~np.isnan(self.values)]
        if not len(known):
            raise InputError(f"The target {self.name!r} is empty.")
        if known.min() == known.max():
            raise InputError(
                f"The target {self.name!r} is constant (one class or value in "
                f"{counted(len(known), 'sample')}), so there is nothing to predict."
            )
        if self.class_count > MAX_CLASSES:
            raise InputError(
                f"The target {self.name!r} has {self.class_count:,} classes, and the limit is "
                f"{MAX_CLASSES}. Merge the rare ones, or set task=regression if it is a quantity."
            )


def _are_classes(numbers: np.ndarray) -> bool:
    """Two values, a few whole numbers, or a longer run of them used about equally often."""
    distinct, counts = np.unique(numbers, return_counts=True)
    if len(distinct) <= 2:
        return True
    if (distinct % 1).any() or len(distinct) > min(100, len(numbers) / 2):
        return False
    if len(distinct) >= 5 and min(counts[0], counts[-1]) == 1:  # a count that thins out
        return False
    numbered = distinct[0] in (0, 1) and (np.diff(distinct) == 1).all()
    return len(distinct) <= 10 or bool(numbered and counts.min() >= max(3, counts.max() / 4))


def _folding(labels: list[object]) -> Callable[[object], object]:
    """What makes two spellings one: case and spaces, and for yes and no also Y, true, 1 and the like."""

    def plain(label: object) -> str:
        return " ".join(cell_text(label).split()).casefold()

    words = set(map(plain, labels))
    if words & {*YES} and words & {*NO} and (words <= {*YES, *NO} or {"yes", "no"} <= words):
        # Beside other labels, 1 or T may well be a class of its own.
        yes, no = (each if words <= {*YES, *NO} else each[:3] for each in (YES, NO))
        return lambda label: "yes" if plain(label) in yes else "no" if plain(label) in no else plain(label)
    return plain if not labels or isinstance(labels[0], str) else lambda label: label


def _merge_spellings(y: pd.Series, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Spellings of one label are one class, named by the commonest."""
    text = y.astype(object).map(str, na_action="ignore")
    fold = _folding(text.dropna().unique().tolist())
    spellings: dict[object, list[str]] = {}
    for label in text.value_counts().sort_index().sort_values(ascending=False, kind="stable").index:
        spellings.setdefault(fold(label), []).append(label)
    spellings.pop("", None)
    ordered = sorted(spellings.values())
    for same in ordered:
        if len(same) > 1:
            warn(f"In the target {name!r}, {listed(same)} count as one class.")
    codes = {label: code for code, same in enumerate(ordered) for label in same}
    return text.map(codes).to_numpy(float), np.array([same[0] for same in ordered], object)
