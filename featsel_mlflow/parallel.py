"""Threads. Kernels, BLAS and LightGBM all release the GIL, so no data is ever copied to a worker."""

import os
import sys
import warnings
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache, wraps
from threading import Lock
from typing import Any, TypeVar, cast

from joblib import cpu_count

from featsel_mlflow.errors import InputError, without_credentials

Value = TypeVar("Value")
Method = TypeVar("Method", bound=Callable[..., Any])

_CELLS_WORTH_A_THREAD = 300_000
_allowed: ContextVar[int | None] = ContextVar("threads", default=None)


@cache
def cores() -> int:
    return int(cpu_count())


def threads() -> int:
    """How many threads the calling code may use."""
    return _allowed.get() or cores()


@contextmanager
def thread_limit(count: int | None) -> Iterator[None]:
    token = _allowed.set(count)
    try:
        yield
    finally:
        _allowed.reset(token)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool a process, because threads do not survive a fork."""
    return ThreadPoolExecutor(cores(), thread_name_prefix="featsel")


def in_slices(work: Callable[[slice], object], count: int, cells_each: int) -> None:
    """Share `range(count)` among the allowed threads, in slices small enough to stay in cache."""
    cells = count * cells_each
    workers = max(1, min(threads(), count, cells // _CELLS_WORTH_A_THREAD))
    pieces = workers * max(1, min(count // workers, cells // (workers * 1_000_000)))
    slices = (slice(count * i // pieces, count * (i + 1) // pieces) for i in range(pieces))
    queue = iter(list(slices))

    def drain() -> None:
        for piece in queue:
            work(piece)

    helpers = [_pool(os.getpid()).submit(drain) for _ in range(workers - 1)]
    drain()
    for helper in helpers:
        if not helper.cancel():
            helper.result()


@contextmanager
def undisturbed() -> Iterator[None]:
    """MLflow's autologging makes no run of the fits inside, and the warning filters come back as they were.

    scikit-learn changes the filters in each fit, which on several threads leaves them changed.
    """
    autologging: Any = sys.modules.get("mlflow.utils.autologging_utils")
    is_on = autologging and not getattr(autologging, "_AUTOLOGGING_GLOBALLY_DISABLED", False)
    with warnings.catch_warnings(), autologging.disable_autologging() if is_on else nullcontext():
        yield


@contextmanager
def dask_client(address: str) -> Iterator[Any]:
    """A connection to a scheduler that has at least one worker."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError('scheduler needs Dask. In the checkout, run: pip install ".[dask]"') from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {without_credentials(address)}.") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=30)
        except TimeoutError:
            raise InputError("The Dask scheduler has no worker. Start one.") from None
        yield client


class Memo:
    """Computes each key once, even when several threads ask for it together."""

    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}
        self._locks: dict[Hashable, Lock] = {}

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        if (known := self._values.get(key)) is not None:
            return cast(Value, known)
        with self._locks.setdefault(key, Lock()):
            if key not in self._values:
                self._values[key] = compute()
            return cast(Value, self._values[key])

    def forget(self, key: Hashable) -> None:
        with self._locks.setdefault(key, Lock()):
            self._values.pop(key, None)


def remembered(method: Method) -> Method:
    """Cache a method by its positional arguments, in its object's `memo`."""

    @wraps(method)
    def lookup(self: Any, *arguments: Hashable) -> Any:
        return self.memo.get((method.__name__, *arguments), lambda: method(self, *arguments))

    return cast(Method, lookup)
