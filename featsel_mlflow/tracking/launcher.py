"""The `mlflow run` that started this process."""

import os
import shutil
import sys
from pathlib import Path

import mslex
import psutil

_SHELLS = ("bash", "sh", "cmd", "cmd.exe")
_ENTRY = "python -m featsel_mlflow "


def launcher() -> psutil.Process | None:
    """Its process, past the shell that it puts between. None if we were started some other way."""
    if "MLFLOW_RUN_ID" not in os.environ or not Path("MLproject").exists():
        return None
    return next((parent for parent in psutil.Process().parents() if not _only_passes_on(parent)), None)


def arguments_before_cmd() -> list[str] | None:
    """On Windows, MLflow quotes the command twice, so quotes arrive as text and spaces split a value.

    The `cmd /c` that it starts us through still holds the command as it was meant.
    """
    for parent in psutil.Process().parents():
        if not _only_passes_on(parent):
            break
        *shell, command = parent.cmdline() or [""]
        if shell[-1:] == ["/c"] and _ENTRY in command:
            return list(mslex.split(command.partition(_ENTRY)[2], check=False))
    return None


def working_folder() -> Path:
    """Where the user typed the command. `mlflow run` starts us in the project's folder instead."""
    return Path(caller.cwd()) if (caller := launcher()) else Path.cwd()


def launchers_python() -> Path | None:
    """Its Python, if that is not ours, as when it has built our environment with conda or uv."""
    if (caller := launcher()) is None:
        return None
    try:
        command = caller.cmdline()[0]  # `exe` would follow a virtual environment's link out of it
        if os.path.dirname(command):
            command = os.path.join(caller.cwd(), command)
        python = Path(shutil.which(command, path=caller.environ().get("PATH")) or "")
    except psutil.Error:
        return None
    if not python.name.lower().startswith("python"):
        return None
    return None if python.parent.samefile(Path(sys.executable).parent) else python


def _only_passes_on(process: psutil.Process) -> bool:
    """A shell, or the stub through which a virtual environment starts Python on Windows."""
    try:
        return process.name() in _SHELLS or process.cmdline()[1:] == sys.orig_argv[1:]
    except psutil.Error:
        return False
