"""The largest tables that are accepted, and the memory that there is for them."""

import ctypes
from contextlib import suppress
from pathlib import Path

import psutil
import pyarrow as pa

from featsel_mlflow.errors import InputError

MAX_ROWS = 200_000_000
MAX_COLUMNS = 200_000
# In each version of Linux's control groups: the folder, the limit's file, and what counts as in use.
_CONTROL_GROUPS = {"": ("memory.max", "anon"), "memory": ("memory.limit_in_bytes", "total_rss")}


def check_shape(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"The table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Split the columns into parts, filter each, and search the columns that are left."
        )
    if rows > MAX_ROWS:
        raise InputError(
            f"The table has {rows:,} rows, and the limit is {MAX_ROWS:,}. Pass a sample, or run "
            "the filters on Parquet with scheduler=ADDRESS."
        )


def free_memory(root: Path = Path("/")) -> int:
    """The machine's, or what a container's or a batch job's limit leaves, which psutil does not see."""
    free, listing = [int(psutil.virtual_memory().available)], root / "proc/self/cgroup"
    for line in listing.read_text().splitlines() if listing.exists() else []:
        _, controller, own = line.split(":", 2)
        for group in [Path(own), *Path(own).parents] if controller in _CONTROL_GROUPS else []:
            folder = root / "sys/fs/cgroup" / controller / group.relative_to("/")
            limit, used = _CONTROL_GROUPS[controller]
            with suppress(OSError, ValueError, KeyError):  # most groups have no limit
                usage = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                free.append(int((folder / limit).read_text()) - int(usage[used]))
    return min(free)


def release_memory() -> None:
    """Hand freed memory back to the system. Arrow keeps its own, and so does the C library."""
    pa.default_memory_pool().release_unused()
    with suppress(AttributeError, OSError, TypeError):  # only glibc has this
        ctypes.CDLL(None).malloc_trim(0)


def check_memory(needed: float, purpose: str) -> None:
    available = free_memory()
    if needed > available:
        raise InputError(
            f"{purpose} needs about {needed / 2**30:,.1f} GiB of memory, and "
            f"{available / 2**30:,.1f} GiB is free. Pass fewer rows or columns, or run the filters "
            "on Parquet with scheduler=ADDRESS."
        )
