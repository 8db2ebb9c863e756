"""`featsel run` and `featsel filter`: read the table, check the input, and select in a tracked run."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import TypeVar

import pandas as pd

from featsel_mlflow import sources
from featsel_mlflow.errors import InputError, InputWarning
from featsel_mlflow.filters.job import prepare_filter, resolve_criterion, run_filters
from featsel_mlflow.filters.partitioned.preparation import prepare_partitioned
from featsel_mlflow.filters.selection import Selection
from featsel_mlflow.given_lists import read_lists
from featsel_mlflow.parallel import thread_limit
from featsel_mlflow.report.formatting import Scale
from featsel_mlflow.screening.preparation import Given
from featsel_mlflow.settings import FilterRun, SearchRun
from featsel_mlflow.tables.limits import release_memory
from featsel_mlflow.tracking.launcher import working_folder
from featsel_mlflow.workflow import terminal, workspace
from featsel_mlflow.workflow.interrupts import Interrupt
from featsel_mlflow.wrapper.preparation import prepare_search
from featsel_mlflow.wrapper.search import run_search

Run = TypeVar("Run", SearchRun, FilterRun)


def search_job(settings: SearchRun) -> int:
    settings = workspace.resumed_settings(settings) if settings.resume else settings
    if ":" in settings.model:  # a module of the user's own, in the folder they typed in
        sys.path.append(str(working_folder()))
    with _collected_warnings() as cautions:
        frame, resolved = _read(settings)
        if resolved.target is None:
            raise InputError(
                "Name the column to predict with target. To select without one, use the filter entry point."
            )
        with _collected_warnings("In test_data: ") as test_cautions:
            test = Given(sources.read_like(settings.test_data, frame)) if settings.test_data else None
        search = prepare_search(Given(frame), resolved, test, read_lists(settings, working_folder()))
    del frame
    release_memory()
    search = replace(search, warnings=cautions + test_cautions + search.warnings)
    fingerprint = search.problem.data.source.fingerprint
    if settings.resume:
        workspace.check_same_data(settings, fingerprint)
    terminal.describe(search.problem.data, search.warnings)

    def work(run_id: str, stop: Interrupt) -> Selection:
        folder = workspace.begin(run_id, settings, fingerprint)
        if settings.resume and not workspace.checkpoints(run_id):
            terminal.say(
                f"Run {settings.resume} left no trial that this version can use, so the search starts again."
            )
        show = partial(terminal.show_trial, Scale(search.problem.metric.name))
        return run_search(search, on_trial=show, stop=stop, checkpoints=folder)

    from featsel_mlflow.workflow.tracked import tracked  # bad input need not wait for MLflow to load

    return tracked("search", settings, work)


def filter_job(settings: FilterRun) -> int:
    resolve_criterion(settings)  # a wrong name need not wait for the table
    with thread_limit(settings.jobs), ExitStack() as cluster:
        with _collected_warnings() as cautions:
            if settings.scheduler:
                job = cluster.enter_context(prepare_partitioned(settings))
            else:
                job = prepare_filter(*_read(settings))
        release_memory()
        job = replace(job, warnings=cautions + job.warnings)
        terminal.describe(job.data, job.warnings)

        def work(run_id: str, stop: Interrupt) -> Selection:
            with stop.at_once():  # there is no partial list to keep
                return run_filters(job)

        from featsel_mlflow.workflow.tracked import tracked

        return tracked("filter", settings, work)


def _read(settings: Run) -> tuple[pd.DataFrame, Run]:
    if settings.data is None:
        terminal.say("No data given, so this is the bundled breast-cancer example.")
        return sources.example(), replace(settings, target=settings.target or sources.EXAMPLE_TARGET)
    return sources.read(settings.data, settings), settings


@contextmanager
def _collected_warnings(prefix: str = "") -> Iterator[list[str]]:
    """A list that gets our own warnings on exit, for the summary. Others go where they always go."""
    ours: list[str] = []
    with warnings.catch_warnings(record=True, action="always", category=InputWarning) as caught:
        yield ours
    for each in caught:
        if each.category is not InputWarning:
            warnings.showwarning(each.message, each.category, each.filename, each.lineno)
        elif (line := f"{prefix}{each.message}") not in ours:
            ours.append(line)
