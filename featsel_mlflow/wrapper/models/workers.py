"""Where the folds run: on this machine's cores, with their fits on a Dask cluster if one is given."""

import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import partial
from threading import Event
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from featsel_mlflow.errors import Stopped
from featsel_mlflow.parallel import cores, dask_client, thread_limit, undisturbed
from featsel_mlflow.tables.folds import Split
from featsel_mlflow.wrapper.models.fitting import Fit, Problem, fit_and_score
from featsel_mlflow.wrapper.models.protocol import Fitted, Model

Item = TypeVar("Item")
Value = TypeVar("Value")

WORKERLESS_SECONDS = 120  # how long a cluster may be without a worker


class Workers:
    def __init__(self, pool: ThreadPoolExecutor, client: Any, stop: Event):
        self._pool, self._client = pool, client
        self.may_stop: Callable[[], bool] = stop.is_set
        self._sent: dict[Problem, Any] = {}
        self.lost: str | None = None  # how the cluster failed, after which nothing more is fitted

    def send(self, problem: Problem) -> None:
        """As a task, which Dask can run again. Scattered data dies with the last worker that holds it."""
        if self._client is not None and problem not in self._sent:
            warnings.filterwarnings("ignore", "Sending large graph")  # until `undisturbed` ends
            self._sent[problem] = self._client.submit(lambda: problem, pure=False)

    def check_stop(self) -> None:
        if self.lost or self.may_stop():
            raise Stopped

    def fit(
        self, problem: Problem, model: Model, split: Split, columns: np.ndarray, pooled: bool = False
    ) -> tuple[Fitted, Fit]:
        self.check_stop()
        if self._client is None:
            return fit_and_score(problem, model, split, columns, pooled)
        from distributed import KilledWorker

        sent = self._sent[problem]
        try:
            return self._wait(
                self._client.submit(fit_and_score, sent, model, split, columns, pooled, pure=False)
            )
        except (KilledWorker, CancelledError, OSError) as error:  # a model's own errors are ModelErrors
            self.lost = self.lost or f"the Dask cluster lost a fit ({type(error).__name__})"
            raise Stopped from error

    def _wait(self, task: Any) -> tuple[Fitted, Fit]:
        finished, staffed = Event(), time.monotonic()
        task.add_done_callback(lambda _: finished.set())
        while not finished.wait(2):
            self.check_stop()
            if self._client.status == "running" and self._client.nthreads():
                staffed = time.monotonic()
            elif time.monotonic() - staffed > WORKERLESS_SECONDS:
                self.lost = "the Dask cluster lost all its workers"
        fit: tuple[Fitted, Fit] = task.result()
        return fit

    def submit(self, work: Callable[..., Value], *arguments: Any) -> Future[Value]:
        return self._pool.submit(_alone, partial(work, *arguments))

    def result(self, task: Future[Value]) -> Value:
        while not wait([task], timeout=0.2).done:  # a plain wait would hold up Ctrl-C on Windows
            pass
        return task.result()

    def map(self, work: Callable[[Item], Value], items: Iterable[Item]) -> list[Value]:
        return [self.result(task) for task in [self.submit(work, item) for item in items]]


def _alone(work: Callable[[], Value]) -> Value:
    with thread_limit(1):
        return work()


@contextmanager
def start_workers(jobs: int | None, scheduler: str | None, stop: Event) -> Iterator[Workers]:
    """One thread a core, each kept to that core. A thread that waits on Dask needs no core."""
    with ExitStack() as stack:
        client = stack.enter_context(dask_client(scheduler)) if scheduler else None
        count = max(jobs or cores(), sum(client.nthreads().values()) if client else 0)
        stack.enter_context(undisturbed())
        libraries = ThreadpoolController()
        stack.enter_context(libraries.limit(limits=1))
        stack.enter_context(thread_limit(jobs))
        one_each = partial(libraries.limit, limits=1, user_api="openmp")  # OpenMP counts by thread
        pool = ThreadPoolExecutor(count, "featsel-fold", one_each)
        workers = Workers(pool, client, stop)
        try:
            yield workers
        finally:
            workers.may_stop = lambda: True
            pool.shutdown(cancel_futures=True)
