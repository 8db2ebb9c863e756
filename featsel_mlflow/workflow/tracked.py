"""One job's life as an MLflow run, from opening the store to the last lines printed."""

import os
import shlex
from collections.abc import Callable

import mslex

from featsel_mlflow.errors import Stopped, listed
from featsel_mlflow.filters.selection import Selection, plain_settings
from featsel_mlflow.report.summary import summary
from featsel_mlflow.settings import FilterRun, SearchRun
from featsel_mlflow.tables.limits import release_memory
from featsel_mlflow.tracking import links, runs
from featsel_mlflow.tracking.launcher import launcher, launchers_python
from featsel_mlflow.tracking.registry import check_can_register
from featsel_mlflow.tracking.relay import store_for_job
from featsel_mlflow.tracking.store import Store
from featsel_mlflow.workflow.interrupts import Interrupt, gentle_stop
from featsel_mlflow.workflow.publishing import publish
from featsel_mlflow.workflow.terminal import say


def tracked(kind: str, settings: SearchRun | FilterRun, work: Callable[[str, Interrupt], Selection]) -> int:
    """Call `work` with a new run's id, and log its result there. Returns the exit status."""
    earlier = getattr(settings, "resume", None)
    with store_for_job(create=not earlier) as store, gentle_stop(launcher()) as stop:
        if settings.register:
            check_can_register(store)
        run_id = runs.start_run(store, kind, settings.experiment, resumes=earlier)
        say(f"Run {run_id} started in {store.name}")
        try:
            runs.check_artifacts(store, run_id, plain_settings(settings))
            result = work(run_id, stop)
        except Stopped:
            runs.end_run(store, run_id, "KILLED")
            say("Stopped before any list was complete.")
            return stop.exit_status
        except BaseException:
            runs.end_run(store, run_id, "FAILED")
            raise
        interrupted = bool(result.partial) and stop.is_set()
        say("Drawing and logging")
        release_memory()
        try:
            status = "KILLED" if interrupted else "FINISHED"
            run = publish(store, run_id, result, settings.data or "breast_cancer", status)
        finally:
            print("", *summary(result), sep="\n")
    print("", *_next_steps(store, run, result), sep="\n", flush=True)
    return stop.exit_status if interrupted else 0


def _next_steps(store: Store, run: runs.Run, result: Selection) -> list[str]:
    run_id, link, partial = run.info.run_id, links.link(store, run), bool(result.partial)
    if launchers_python():  # then the user has MLflow at hand, but perhaps not this package
        ui = f"mlflow ui --backend-store-uri {(mslex if os.name == 'nt' else shlex).quote(store.name)}"
        load = f'mlflow.artifacts.load_dict("runs:/{run_id}/features.json")["features"]'
        resume = f"the same command with -P resume={run_id}"
    else:
        ui = f"featsel ui {run_id}"
        load = f"featsel features {run_id}"
        load += " --allow-partial" if partial else f', or in Python load_features("{run_id}")'
        resume = f"featsel run --resume {run_id}"
    return [
        f"List:  {listed(result.features, 12)}",
        f"Run:   {run_id}",
        f"Read:  {links.report_address(store, run)}",
        f"See:   {link if store.served else f'{ui}, then {link}'}",
        *[f"Go on: {resume}"] * partial,
        f"Load:  {load}",
    ]
