"""Where the lists in `compare` and `previous` come from: names, a file or a run."""

import csv
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from featsel_mlflow.errors import InputError
from featsel_mlflow.settings import SearchSettings
from featsel_mlflow.wrapper.given import Lists, NamedList

_RUN = re.compile(r"latest|[0-9a-f]{4,32}|(runs|models):/.*")


def read_lists(settings: SearchSettings, folder: Path) -> Lists:
    """A file's path is relative to `folder`."""
    compare = settings.compare
    if isinstance(compare, str):
        whole = (folder / compare).exists()
        compare = [compare] if whole else next(csv.reader([compare], skipinitialspace=True))
    if not isinstance(compare, Mapping):
        each = [compare] if isinstance(compare, os.PathLike) else list(() if compare is None else compare)
        compare = {
            str(one) if isinstance(one, str | os.PathLike) else f"list {at}": one
            for at, one in enumerate(each, 1)
        }
    previous = None if settings.previous is None else _read("previous", settings.previous, folder)
    return Lists([_read(str(label), source, folder) for label, source in compare.items()], previous)


def _read(label: str, source: Any, folder: Path) -> NamedList:
    if not isinstance(source, str | os.PathLike):
        found = NamedList(label, [str(name) for name in source])
    elif (path := folder / Path(source).expanduser()).is_file():
        try:
            text = path.read_text("utf-8-sig")
            is_json = path.suffix == ".json"
            found = (
                _of_selection(label, json.loads(text))
                if is_json
                else NamedList(label, [line for line in text.splitlines() if line.strip()])
            )
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"Cannot read a list from {path.name}. Save it as UTF-8, with a name a line."
            ) from error
    elif _RUN.fullmatch(str(source)):
        from featsel_mlflow.tracking.loading import load_profile, load_selection
        from featsel_mlflow.tracking.relay import store_for_job

        with store_for_job(create=False) as store:
            selection = load_selection(store, str(source))
            found = _of_selection(label, selection)._replace(profile=load_profile(store, selection["run_id"]))
    else:
        raise InputError(f"{str(source)!r} is neither a file nor a run. From Python, give names as a list.")
    if not found.names:
        raise InputError(f"The list {label!r} is empty.")
    return found


def _of_selection(label: str, selection: dict[str, Any]) -> NamedList:
    return NamedList(label, selection["features"], selection.get("confirmed"))
