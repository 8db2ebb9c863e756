"""A run's folder on this machine: its trials and results, kept until they are safely logged."""

import json
import os
import re
import shutil
from dataclasses import asdict, fields, replace
from pathlib import Path
from tempfile import gettempdir
from typing import Any

import psutil
from platformdirs import user_state_path

from featsel_mlflow.errors import InputError, without_credentials
from featsel_mlflow.settings import SearchRun, as_text, checked
from featsel_mlflow.workflow.interrupts import is_running
from featsel_mlflow.wrapper.objective import CHECKPOINT

# These change how a search runs, but not what it finds.
_FREE = ("data", "test_data", "resume", "timeout", "jobs", "scheduler", "register", "experiment")


def workspace(run_id: str) -> Path:
    if not re.fullmatch(r"[\w-]+", run_id):
        raise InputError(f"{run_id!r} is not the id of a run.")
    root = user_state_path("featsel")
    nearest = next(path for path in (root, *root.parents) if path.exists())
    return (root if os.access(nearest, os.W_OK) else Path(gettempdir()) / "featsel") / "runs" / run_id


def whole_id(start: str) -> str:
    """The id of the one run here that begins this way, or else the text itself."""
    found = list(workspace(start).parent.glob(f"{start}*"))
    return found[0].name if len(found) == 1 else start


def checkpoints(run_id: str) -> list[Path]:
    return list(workspace(run_id).glob(f"{CHECKPOINT}*"))


def begin(run_id: str, settings: SearchRun, fingerprint: str) -> Path:
    """A folder for the search, holding a copy of the trials of the run that it resumes."""
    folder = workspace(run_id)
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    for path in checkpoints(settings.resume) if settings.resume else []:
        shutil.copy(path, folder)
    typed = {name: without_credentials(as_text(value)) for name, value in asdict(settings).items()}
    typed |= {
        name: os.path.abspath(typed[name]) for name in ("data", "test_data") if os.path.exists(typed[name])
    }
    owner = [os.getpid(), psutil.Process().create_time()]
    (folder / "search.json").write_text(
        json.dumps({"settings": typed, "fingerprint": fingerprint, "owner": owner})
    )
    return folder


def resumed_settings(settings: SearchRun) -> SearchRun:
    """With no table named, the earlier run's settings fill in. Any that differ are refused."""
    settings = replace(settings, resume=whole_id(settings.resume or ""))
    earlier = checked(SearchRun(**_earlier(settings)["settings"]))
    if settings.data is None:
        defaults = [each.name for each in fields(settings) if getattr(settings, each.name) == each.default]
        settings = replace(
            settings,
            **{name: getattr(earlier, name) for name in defaults if name not in ("timeout", "scheduler")},
        )
    changes = [
        f"{name} was {as_text(was) or 'not set'} and is now {as_text(now) or 'not set'}"
        for (name, was), now in zip(asdict(earlier).items(), asdict(settings).values(), strict=True)
        if name not in _FREE and was != now
    ]
    if changes:
        raise InputError(f"Cannot resume {settings.resume} with changed settings: {'; '.join(changes)}.")
    return settings


def check_same_data(settings: SearchRun, fingerprint: str) -> None:
    if _earlier(settings)["fingerprint"] != fingerprint:
        raise InputError(f"Cannot resume {settings.resume}: the data has changed since. Start a new run.")


def _earlier(settings: SearchRun) -> dict[str, Any]:
    path = workspace(settings.resume or "") / "search.json"
    if not path.exists():
        raise InputError(
            f"There is nothing to resume in {path.parent}. The run has finished, had not begun its "
            "search, or ran on another machine."
        )
    earlier: dict[str, Any] = json.loads(path.read_text())
    if _is_alive(*earlier["owner"]):
        raise InputError(f"Run {settings.resume} is still going, as process {earlier['owner'][0]}.")
    return earlier


def _is_alive(pid: int, started: float) -> bool:
    try:
        process = psutil.Process(pid)
        return pid != os.getpid() and abs(process.create_time() - started) < 2 and is_running(process)
    except psutil.Error:
        return False
