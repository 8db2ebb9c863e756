"""Compiles kernels once for each version of their source, wherever the package is installed."""

import hashlib
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, TypeVar, cast

import numba
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile with Numba, releasing the GIL. A kernel calls only kernels of its own file."""
    home = lasting_copy(function.__code__.co_filename)
    if home:
        function.__code__ = function.__code__.replace(co_filename=home)
    # Reassociation lets sums use vector instructions; NaN keeps its meaning.
    options: dict[str, Any] = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": {"reassoc", "contract", "nsz"},
    }
    return cast(Function, numba.njit(cache=bool(home), **options)(function))


@cache
def lasting_copy(source: str) -> str | None:
    """Numba keys its cache by path and date, and `mlflow run URL` clones afresh every time.

    So kernels are filed under a copy of their source that is named after its content.
    """
    try:
        text = Path(source).read_bytes()
        root = Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache_path("featsel"))
        copy = root / "kernels" / hashlib.sha256(text).hexdigest()[:16] / Path(source).name
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            with NamedTemporaryFile(dir=copy.parent, delete=False) as draft:
                draft.write(text)
            os.replace(draft.name, copy)
    except OSError:
        return None
    return str(copy) if os.access(copy.parent, os.W_OK) else None
