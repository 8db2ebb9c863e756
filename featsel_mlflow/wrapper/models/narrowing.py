"""An estimator's parameters that refer to the table's columns, cut down to a trial's."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer

from featsel_mlflow.tables.dataset import Dataset
from featsel_mlflow.tables.names import plain_names
from featsel_mlflow.wrapper.models import anatomy

# Parameters that list some columns, that list sets of them, and that have a value for each column.
_LISTS = ("categorical_features", "categorical_feature", "cat_features")
_SETS = ("interaction_constraints", "interaction_cst")
_FOR_EACH = ("monotone_constraints", "monotonic_cst")


class Narrowing:
    """A position counts the user's columns without the weight and the exposure."""

    def __init__(self, data: Dataset):
        self._schema, self._categories = data.source.schema, set(data.table.labels)
        roles = {each.feature: each.role for each in data.decisions if each.stage == "settings"}
        amounts = [name for name in roles if roles[name] in ("weight", "exposure")]
        self._columns = self._schema.columns.drop(amounts)
        self._layouts = [self._columns, self._schema.columns, self._schema.columns.drop(list(roles))]

    def narrow(self, estimator: Any, names: list[str | None], framed: bool) -> None:
        """`names` are those of the columns that it will get. An indicator or a flag of gaps has None."""
        absent, entries = set(self._schema.columns) - set(names), list(anatomy.entries(estimator))
        for part in anatomy.parts(estimator):
            first = any(part is entry for entry in entries)
            if isinstance(part, ColumnTransformer):
                part.transformers = [
                    self._step(label, step, spec, names if first else None, absent)
                    for label, step, spec in part.transformers
                ]
            elif first and (changes := self._parameters(part, names, framed)):
                part.set_params(**changes)

    def unused(self, template: Any) -> set[str]:
        """The columns that no step of a pipeline picks."""
        picked: set[str] = set()
        for entry in anatomy.entries(template):
            if not isinstance(entry, ColumnTransformer) or entry.remainder != "drop":
                return set()
            for _, step, spec in entry.transformers:
                picked |= (
                    set()
                    if step == "drop"
                    else set(self._named(spec(self._schema) if callable(spec) else spec))
                )
        # A name that the table lacks is made by an earlier step, from who knows which columns.
        return set(self._schema.columns) - picked if picked <= set(self._schema.columns) else set()

    def _step(
        self, label: str, step: Any, spec: Any, names: list[str | None] | None, absent: set[str]
    ) -> tuple[str, Any, Any]:
        """Without `names`, an earlier step has rearranged the columns, so only names can be followed."""
        by_name = (
            isinstance(spec.start or spec.stop, str)
            if isinstance(spec, slice)
            else np.asarray(spec).dtype.kind in "OU"
        )
        if callable(spec) or (names is None and (not by_name or isinstance(spec, slice))):
            return label, step, spec
        wanted = self._named(spec)
        stays = [
            name not in absent and (names is not None or name.rpartition("__")[2] not in absent)
            for name in wanted
        ]
        for part in anatomy.parts(step) if hasattr(step, "get_params") else ():
            if isinstance(levels := getattr(part, "categories", None), list) and len(levels) == len(stays):
                part.categories = [each for each, stay in zip(levels, stays, strict=True) if stay]
        left: list[Any] = [name for name, stay in zip(wanted, stays, strict=True) if stay]
        left = left if by_name or names is None else _places(left, names)
        return label, step, left[0] if left and np.isscalar(spec) else left

    def _named(self, spec: Any) -> list[str]:
        if isinstance(spec, slice):
            by_name = isinstance(spec.start or spec.stop, str)
            return list(
                self._columns[self._columns.slice_indexer(spec.start, spec.stop) if by_name else spec]
            )
        given = np.atleast_1d(list(spec) if isinstance(spec, set) else spec)
        return list(map(str, self._layout(given)[given] if given.dtype.kind in "iub" else given))

    def _layout(self, one_each: Any) -> pd.Index:
        fitting = (each for each in self._layouts if len(each) == len(one_each))
        return self._columns if np.asarray(one_each).dtype.kind in "iu" else next(fitting, self._columns)

    def _parameters(self, model: Any, names: list[str | None], framed: bool) -> dict[str, Any]:
        home = anatomy.library(model)
        changes: dict[str, Any] = {}
        given = {
            key: _parsed(value)
            for key, value in model.get_params(deep=False).items()
            if key in (*_LISTS, *_SETS, *_FOR_EACH)
        }
        for key, value in given.items():
            if isinstance(value, str | None):
                continue
            if key in _FOR_EACH:
                layout = next((each for each in self._layouts if len(each) == len(value)), self._columns)
                by_name = value if isinstance(value, dict) else dict(zip(layout, value, strict=False))
                changes[key] = tuple(int(by_name.get(name, 0)) for name in names)
            elif key in _LISTS:
                changes[key] = _places(self._named(value), names) or None
            else:
                sets = [places for each in value if (places := _places(self._named(each), names))]
                plain = plain_names(names)
                by_names = [[plain[at] for at in each] for each in sets] if framed else json.dumps(sets)
                changes[key] = (by_names if home == "xgboost" else sets) if sets else None
        if home == "catboost" and framed:
            listed = {*_places(self._categories, names), *(changes.get("cat_features") or ())}
            changes["cat_features"] = tuple(sorted(listed))
        return changes | ({"enable_categorical": True} if home == "xgboost" and framed else {})


def _places(wanted: Iterable[str], names: list[str | None]) -> list[int]:
    place = {name: at for at, name in enumerate(names)}
    return [place[name] for name in wanted if name in place]


def _parsed(value: Any) -> Any:
    """The boosters also take such a parameter as text, as in "(1,0,-1)"."""
    if isinstance(value, str) and value[:1] in tuple("([-0123456789"):
        return json.loads("[" + value.replace("(", "").replace(")", "") + "]" if "[" not in value else value)
    return value
