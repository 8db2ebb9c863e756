"""The `featsel` command. Heavy imports wait until the arguments are known to be good."""

import argparse
import gc
import io
import os
import re
import sys
import warnings
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, NoReturn

from featsel_mlflow import __version__
from featsel_mlflow.errors import InputError, InputWarning, LoggingError, unknown, without_credentials
from featsel_mlflow.settings import FileSettings, FilterRun, SearchRun, as_text, checked

Arguments = argparse.Namespace
REFERENCE = "a run's id or its first characters, runs:/ID, models:/name@alias or latest"

# A request is tried for a minute, as long as rate limits commonly last. MLflow's default is four.
_MLFLOW_DEFAULTS = {
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "6",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}
_warned: set[tuple[str, int]] = set()


def launch() -> NoReturn:
    """The process's entry. Collecting the libraries' long-lived objects would take a fifth of a short run."""
    gc.set_threshold(200_000)
    warnings.showwarning = _show_warning  # type: ignore[assignment]
    status = main(_arguments_from_mlflow())
    gc.freeze()
    sys.exit(status)


def _arguments_from_mlflow() -> list[str] | None:
    if "MLFLOW_RUN_ID" not in os.environ:
        return None
    from featsel_mlflow.tracking.launcher import arguments_before_cmd

    return arguments_before_cmd()


def main(argv: Sequence[str] | None = None) -> int:
    for name, value in _MLFLOW_DEFAULTS.items():
        os.environ.setdefault(name, value)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        arguments, extra = _parser().parse_known_args(argv)
        for word in extra[:1]:
            if not word.startswith("-"):
                raise InputError(f"Unexpected argument {word!r}. Quote a value that has spaces.")
            raise unknown(
                "setting", word.lstrip("-").partition("=")[0], set(vars(arguments)) - {"action", "table"}
            )
        return int(arguments.action(arguments) or 0)
    except (InputError, LoggingError) as error:
        print(f"featsel: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except OSError as error:  # a full disk, or a folder that cannot be written
        place = f"Cannot use {error.filename}: " if error.filename else ""
        print(without_credentials(f"featsel: {place}{error.strerror or error}."), file=sys.stderr)
        return 2
    except MemoryError:
        print("featsel: Out of memory. Pass fewer rows or columns, or lower jobs.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def _show_warning(message: Warning | str, category: type[Warning], file: str, line: int, *_: Any) -> None:
    """Without its line of source. A model may warn in each of hundreds of fits, and once is enough."""
    if category is InputWarning:
        print(f"Warning: {message}", file=sys.stderr)
    elif (file, line) not in _warned:
        _warned.add((file, line))
        print(f"{category.__name__}: {message}", file=sys.stderr)


def _run(arguments: Arguments) -> int:
    settings = _settings(SearchRun, arguments)
    from featsel_mlflow.measures.precompiling import start_once

    start_once(settings.jobs)
    from featsel_mlflow.workflow.jobs import search_job

    return search_job(settings)


def _filter(arguments: Arguments) -> int:
    settings = _settings(FilterRun, arguments)
    from featsel_mlflow.workflow.jobs import filter_job

    return filter_job(settings)


def _features(arguments: Arguments) -> None:
    print(*_selection(arguments.run, arguments)["features"], sep="\n")


def _apply(arguments: Arguments) -> None:
    from featsel_mlflow.workflow.applying import apply_list

    selection = _selection(arguments.run, arguments)
    settings = _settings(FileSettings, arguments)
    columns = apply_list(selection, arguments.table, settings, arguments.output)
    print(f"Wrote {len(columns):,} columns to {arguments.output}")


def _diff(arguments: Arguments) -> None:
    from featsel_mlflow.workflow.difference import difference

    print(*difference(*(_selection(run, arguments) for run in arguments.runs)), sep="\n")


def _log(arguments: Arguments) -> None:
    from featsel_mlflow.workflow.publishing import log_later

    print("Run:   {}\nSee:   {}".format(*log_later(arguments.run)))


def _ui(arguments: Arguments) -> int:
    from featsel_mlflow.tracking.ui import show

    return show(arguments.run, arguments.port)


def _selection(run: str | None, arguments: Arguments) -> dict[str, Any]:
    from featsel_mlflow.tracking.loading import load_selection
    from featsel_mlflow.tracking.store import open_store

    threshold, experiment, size = (
        getattr(arguments, name, None) for name in ("threshold", "experiment", "size")
    )
    return load_selection(open_store(), run, threshold, experiment, arguments.allow_partial, size)


def _settings(kind: Any, arguments: Arguments) -> Any:
    values = {each.name: getattr(arguments, each.name) or "" for each in fields(kind)}
    if "data" in values:
        values["data"] = arguments.table or values["data"]
    for name in {"data", "test_data"} & set(values):
        if values[name] == Path(values[name]).anchor:  # the root, which is MLproject's word for no path
            values[name] = ""
    return checked(kind(**values))


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if wrong := re.search(r"invalid choice: '(.*?)' \(choose from (.*)\)", message):
            raise unknown("command", wrong[1], re.findall(r"\w+", wrong[2]))
        raise InputError(f"{message[0].upper()}{message[1:]}. See {self.prog} --help.")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="featsel", description="Feature selection for tables, tracked in MLflow.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        action: Callable[[Arguments], Any], text: str, settings: Any = None, loads: bool = False
    ) -> argparse.ArgumentParser:
        made = commands.add_parser(
            action.__name__.lstrip("_"), help=text, description=text, allow_abbrev=False
        )
        made.set_defaults(action=action)
        for each in fields(settings) if settings else ():
            default = "" if each.default is None else f" (default: {as_text(each.default)})"
            flags = dict.fromkeys([f"--{each.name.replace('_', '-')}", f"--{each.name}"])
            made.add_argument(*flags, metavar="X", help=each.metadata["help"] + default)
        if loads:
            made.add_argument("--allow-partial", action="store_true", help="accept a run that stopped early")
        return made

    for job in (
        command(_run, "choose a short list that keeps the score", SearchRun),
        command(_filter, "cluster and rank without a model", FilterRun),
    ):
        job.add_argument("table", nargs="?", metavar="DATA", help="the same as --data")
    features = command(_features, "print a run's list, one name a line", loads=True)
    features.add_argument("run", nargs="?", help=f"{REFERENCE}; your latest if absent")
    features.add_argument("--experiment", help="take the latest finished run of this experiment")
    apply = command(
        _apply, "write a table with only a run's columns, and its target", FileSettings, loads=True
    )
    apply.add_argument("run", help=REFERENCE)
    apply.add_argument("table", metavar="data", help="the table to reduce")
    apply.add_argument(
        "-o", "--output", type=Path, required=True, help="a .csv, .tsv, .parquet or .feather file"
    )
    for each in (features, apply):
        each.add_argument("--size", type=int, help="take the best list of at most this many columns")
        each.add_argument(
            "--threshold", type=float, help="take this threshold's list instead of the chosen one"
        )
    command(_diff, "show what changed between two lists", loads=True).add_argument(
        "runs", nargs=2, metavar="run", help=REFERENCE
    )
    ui = command(_ui, "start MLflow's UI on the local store, and print a run's link")
    ui.add_argument("run", nargs="?", help="the latest if absent")
    ui.add_argument("--port", type=int, default=5000)
    log = command(_log, "log results that were saved when the store could not be reached")
    log.add_argument("run", help="the run's id, or the folder of its results")
    return parser
