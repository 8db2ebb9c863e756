"""How a table was written. It travels in the frame's `attrs`, so that a second table is read the same way."""

import json
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

import pandas as pd

from featsel_mlflow.settings import FileSettings

_KEY = "featsel.conventions"


@dataclass(kw_only=True, eq=False)
class Conventions(FileSettings):
    """The user's settings, and what the table itself showed."""

    inherited: list[str] | None = None  # for a second table, the settings that only the first was given
    usual_decimal: str | None = "."  # for numbers that could be read either way
    day_first: bool | None = None
    header: dict[str, str] = field(default_factory=dict)  # the names written with spaces around them
    lost_na: dict[str, int] = field(default_factory=dict)  # cells read as missing that could be a label

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "Conventions":
        return cls(**json.loads(frame.attrs.get(_KEY, "{}")))

    def for_another(self, given: FileSettings | None = None) -> "Conventions":
        """For a second table, where the user has not said otherwise."""
        own = {name: value for name, value in (asdict(given) if given else {}).items() if value is not None}
        inherited = [each.name for each in fields(FileSettings) if each.name not in own]
        # The second table's own numbers may show another decimal mark.
        marks: dict[str, Any] = {"decimal": None, "usual_decimal": self.decimal or self.usual_decimal}
        return replace(self, inherited=inherited, header={}, lost_na={}, **marks | own)

    @classmethod
    def given(cls, settings: FileSettings) -> "Conventions":
        return cls(**{each.name: getattr(settings, each.name) for each in fields(FileSettings)})

    def attach(self, frame: pd.DataFrame) -> pd.DataFrame:
        frame.attrs[_KEY] = json.dumps(asdict(self))  # as text, which pandas need not copy at every step
        return frame
