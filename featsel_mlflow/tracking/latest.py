"""Which run "latest" means."""

import getpass
import os

import mlflow
from mlflow.entities import Run
from mlflow.tracking.context.registry import resolve_tags

from featsel_mlflow.errors import InputError, unknown
from featsel_mlflow.tracking.runs import KIND, STATUS, active_experiment
from featsel_mlflow.tracking.store import Store, absolute

USER = "mlflow.user"
_OURS = f"tags.`{KIND}` != ''"
# What `mlflow run` logs before the job begins. A job that is refused its input never sets our tags.
_LAUNCHED = (
    "tags.`mlflow.project.entryPoint` != '' and params.correlation != '' and params.scheduler LIKE '%'"
)


def own_latest(store: Store) -> Run:
    """The caller's newest selection, finished or not, in the active experiment if one is set."""
    known = store.experiments()
    active = active_experiment() if store.uri == absolute(mlflow.get_tracking_uri()) else None
    wanted = [
        each for name, each in known.items() if active is None or active in (("name", name), ("id", each))
    ]
    users = {getpass.getuser(), resolve_tags().get(USER, "")} - {""}
    others = f"{_LAUNCHED} and attributes.run_id != {_quoted(os.environ.get('MLFLOW_RUN_ID', 'none'))}"
    queries = [f"{kind} and tags.`{USER}` = {_quoted(user)}" for user in users for kind in (_OURS, others)]
    found = [run for query in queries for run in _first(store, wanted, query, "start_time")]
    if not found:
        names = [name for name, each in known.items() if each in wanted]
        place = f"the active experiment {(names or [active[1]])[0]!r} of " if active else ""
        raise InputError(
            f"There is no selection of yours in {place}{store.name}. Give a run's id, or name an experiment "
            "to load its latest finished selection, whoever ran it."
        )
    return max(found, key=lambda run: run.info.start_time)


def latest_finished(store: Store, experiment: str) -> Run:
    known = store.experiments()
    if experiment not in known and experiment not in known.values():
        raise InputError(f"{unknown('experiment', experiment, known)} The store is {store.name}.")
    query = f"{_OURS} and tags.`{STATUS}` = 'complete' and attributes.status = 'FINISHED'"
    if not (found := _first(store, [known.get(experiment, experiment)], query, "end_time")):
        raise InputError(f"There is no finished selection in the experiment {experiment!r} of {store.name}.")
    return found[0]


def _first(store: Store, experiments: list[str], query: str, order: str) -> list[Run]:
    order_by = [f"attributes.{order} DESC"]
    return (
        list(store.client.search_runs(experiments, query, max_results=1, order_by=order_by))
        if experiments
        else []
    )


def _quoted(text: str) -> str:
    """MLflow's filters have no escape, but two kinds of quote."""
    return f'"{text}"' if "'" in text else f"'{text}'"
