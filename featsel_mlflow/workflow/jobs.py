"""`featsel run` and `featsel filter`: check the input, open the store, select, and log."""

import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

import pandas as pd
from rich.console import Console

from featsel_mlflow import sources
from featsel_mlflow.errors import InputError, InputWarning, counted
from featsel_mlflow.filters import job
from featsel_mlflow.filters.selection import Selection
from featsel_mlflow.parallel import thread_limit
from featsel_mlflow.report import summary
from featsel_mlflow.settings import FilterRun, SearchRun
from featsel_mlflow.tables.dataset import Dataset
from featsel_mlflow.workflow import publishing, workspace
from featsel_mlflow.workflow.interrupts import Interrupt, gentle_stop
from featsel_mlflow.wrapper.preparation import prepare_search
from featsel_mlflow.wrapper.search import Oversight, run_search
from featsel_mlflow.wrapper.trials import Trial
from featsel_mlflow.wrapper.workers import Stopped

Run = TypeVar("Run", SearchRun, FilterRun)

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def search_job(settings: SearchRun) -> int:
    settings = workspace.resumed_settings(settings) if settings.resume else settings
    with _reading_warnings() as read_warnings:
        frame, resolved = _read(settings)
        if resolved.target is None:
            raise InputError(
                "Name the column to predict with target. To select without one, use the filter entry point."
            )
        test = (sources.read(settings.test_data, settings), None) if settings.test_data else None
        search = prepare_search(frame, None, resolved, test=test)
    del frame
    data = search.problem.data
    if settings.resume:
        workspace.check_same_data(settings, data.source.fingerprint)
    _describe(data, read_warnings + search.warnings)

    def work(run_id: str, stop: Interrupt) -> Selection:
        folder = workspace.begin(run_id, settings, data.source.fingerprint)
        return run_search(search, Oversight(_show_trial, stop, folder))

    return _tracked("search", settings, work, read_warnings, resumes=settings.resume)


def filter_job(settings: FilterRun) -> int:
    job.resolve_criterion(settings)
    with (
        _reading_warnings() as read_warnings,
        thread_limit(settings.jobs),
        _evidence(settings) as (prepared, resolved),
    ):
        _describe(prepared[0], read_warnings + prepared[2])
        return _tracked(
            "filter", settings, lambda run_id, stop: job.run_filters(*prepared, resolved), read_warnings
        )


@contextmanager
def _evidence(settings: FilterRun) -> Iterator[tuple[job.Prepared, FilterRun]]:
    if settings.scheduler:
        from featsel_mlflow.filters.partitioned import prepare_partitioned

        with prepare_partitioned(settings) as prepared:
            yield prepared, settings
    else:
        frame, resolved = _read(settings)
        prepared = job.prepare_filter(frame, resolved)
        del frame
        yield prepared, resolved


def _tracked(
    kind: str,
    settings: Run,
    work: Callable[[str, Interrupt], Selection],
    read_warnings: list[str],
    resumes: str | None = None,
) -> int:
    from featsel_mlflow.tracking import runs
    from featsel_mlflow.tracking.store import launcher, open_store

    store = open_store(create=resumes is None)
    with gentle_stop(launcher() if "MLFLOW_RUN_ID" in os.environ else None) as stop:
        run_id = runs.start_run(store, kind, settings.experiment)
        console.print(f"Run {run_id} started in {store.name}")
        try:
            result = work(run_id, stop)
        except Stopped:
            runs.end_run(store, run_id, "KILLED")
            console.print("Stopped before any list was complete.")
            return stop.exit_status
        except BaseException:
            runs.end_run(store, run_id, "FAILED")
            raise
        result = replace(result, warnings=list(dict.fromkeys(read_warnings + result.warnings)))
        interrupted = bool(result.partial) and stop.is_set()
        console.print("Drawing and logging")
        try:
            link = publishing.publish(
                store, run_id, result, settings.data or "breast_cancer", interrupted, resumes
            )
        finally:
            print("", *summary.summary(result), sep="\n")
    _sign_off(result, run_id, link, store.served)
    return stop.exit_status if interrupted else 0


def _read(settings: Run) -> tuple[pd.DataFrame, Run]:
    if settings.data is None:
        console.print("No data given, so this is the bundled breast-cancer example.")
        return sources.example(), replace(settings, target=settings.target or sources.EXAMPLE_TARGET)
    return sources.read(settings.data, settings), settings


@contextmanager
def _reading_warnings() -> Iterator[list[str]]:
    """Our own warnings go to the top of the summary, and others where they always go."""
    collected: list[str] = []
    show = warnings.showwarning

    def collect(message: Warning | str, category: type[Warning], *place: object) -> None:
        if not issubclass(category, InputWarning):
            show(message, category, *place)  # type: ignore[arg-type]
        elif str(message) not in collected:
            collected.append(str(message))

    with warnings.catch_warnings(action="always", category=InputWarning):
        warnings.showwarning = collect  # type: ignore[assignment]
        yield collected


def _describe(data: Dataset, cautions: list[str]) -> None:
    source, target = data.source, data.target
    classes = f", {target.class_count} classes" if target and target.classify else ""
    task = f" Target {target.name!r}: {target.task}{classes}." if target else ""
    console.print(
        f"{counted(source.rows, 'row')}, {counted(len(source.names), 'column')}, {data.table.width:,} "
        f"usable.{task}"
    )
    for line in cautions:
        console.print(f"Warning: {line}")


def _show_trial(trial: Trial) -> None:
    threshold, ranker, _ = trial.recipe
    steps = [] if threshold is None else [f"threshold {summary.threshold_text(threshold)}"]
    recipe = ", ".join(steps + ([ranker] if ranker else [])) or "all columns"
    size = counted(trial.size or len(trial.lists[0]), "column") if trial.scores else ""
    outcome = summary.figure(trial.score) if trial.state == "complete" else trial.state
    restored = "  (from the earlier run)" if trial.restored else ""
    console.print(
        f"  trial {trial.number:<3} {recipe:<35} {size:>14}  {outcome}{restored}",
        style=None if trial.state == "complete" else "dim",
    )


def _sign_off(result: Selection, run_id: str, link: str, served: bool) -> None:
    print(f"\nRun:   {run_id}")
    print(f"See:   {'' if served else f'featsel ui {run_id}, then '}{link}")
    if result.partial:
        print(f"Go on: featsel run --resume {run_id}")
        print(f"Load:  featsel features {run_id} --allow-partial")
    else:
        print(f'Load:  featsel features {run_id}, or in Python load_features("{run_id}")')
    sys.stdout.flush()
