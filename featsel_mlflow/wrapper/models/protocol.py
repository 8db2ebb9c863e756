"""What the search asks of a model."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, Protocol

import numpy as np

from featsel_mlflow.errors import ModelError
from featsel_mlflow.tables.table import Table
from featsel_mlflow.tables.target import Target


class Columns(NamedTuple):
    """What a matrix's columns are. Those with `levels` hold the codes of categories."""

    names: np.ndarray
    levels: np.ndarray
    positions: np.ndarray  # in the user's table

    @classmethod
    def of(cls, table: Table, columns: np.ndarray | slice = slice(None)) -> "Columns":
        return cls(table.names[columns], table.levels[columns], table.positions[columns])


class Fitted(Protocol):
    importances: np.ndarray | None  # the model's own, one for each input column
    linear: bool  # they are the sizes of its coefficients

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Values, or for classes a column of scores each: probabilities where the model has them."""


class Model(Hashable, Protocol):
    def fit(self, X: np.ndarray, columns: Columns, y: Target, /) -> Fitted: ...


@contextmanager
def users_code() -> Iterator[None]:
    """Around a model or a scorer, which may raise anything, and around nothing of ours."""
    try:
        yield
    except (ModelError, MemoryError):  # a list that this machine cannot fit has not lost to the others
        raise
    except Exception as error:
        raise ModelError(f"{type(error).__name__}: {error}") from error
