"""The largest tables that are accepted, checked before any heavy work."""

import psutil

from featsel_mlflow.errors import InputError

MAX_ROWS = 200_000_000
MAX_COLUMNS = 200_000


def check_shape(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(
            f"The table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Split the columns into parts, filter each, and search the survivors."
        )
    if rows > MAX_ROWS:
        raise InputError(
            f"The table has {rows:,} rows, and the limit is {MAX_ROWS:,}. Pass a sample, or run "
            "the filters on Parquet with scheduler=ADDRESS."
        )


def check_memory(needed: float, purpose: str) -> None:
    available = psutil.virtual_memory().available
    if needed > available:
        raise InputError(
            f"{purpose} needs about {needed / 2**30:,.1f} GiB of memory, and "
            f"{available / 2**30:,.1f} GiB is free. Pass fewer rows or columns, or run the filters "
            "on Parquet with scheduler=ADDRESS."
        )
