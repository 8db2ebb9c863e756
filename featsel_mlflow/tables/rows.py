"""Rows by their content: an order and a fingerprint that ignore the file's order, and true duplicates."""

import hashlib

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from featsel_mlflow.tables.table import Table

_CONVERTED_CELLS, _HASHED_CELLS = 4_000_000, 100_000  # at a time; the second fits the processor's cache
_ODD = np.uint64(0x9E3779B97F4A7C15)


def row_keys(values: np.ndarray, salt: int = 0) -> np.ndarray:
    """A 64-bit hash of each row of a table, from a matrix with one row a column."""
    keys = np.zeros(values.shape[1], np.uint64)
    step = max(1, _HASHED_CELLS // values.shape[1])
    for start in range(0, len(values), step):
        block = values[start : start + step]
        bits = np.where(np.isnan(block), np.inf, block + 0.0).astype(float).view(np.uint64)
        bits += (np.arange(len(block), dtype=np.uint64)[:, None] + np.uint64(salt + start)) * _ODD
        for _ in range(2):
            bits ^= bits >> np.uint64(32)
            bits *= _ODD
        keys += (bits ^ (bits >> np.uint64(29))).sum(axis=0, dtype=np.uint64)
    return keys


def canonical_order(values: np.ndarray, *extras: np.ndarray | None) -> np.ndarray:
    """The same shuffle for any order of rows, and for CSV parsers that differ in the last digit."""
    with np.errstate(over="ignore"):
        rounded = row_keys(values.astype(np.float32))
    tie_breaks = [extra for extra in extras if extra is not None]
    return np.lexsort([*tie_breaks, row_keys(values), rounded])


def frame_keys(frame: pd.DataFrame) -> np.ndarray:
    """`row_keys` of a frame's columns in name order, converting only a few at a time."""
    names = sorted(frame.columns)
    step = max(1, _CONVERTED_CELLS // max(1, len(frame)))
    keys = np.zeros(len(frame), np.uint64)
    for start in range(0, len(names), step):
        keys += row_keys(Table.from_frame(frame[names[start : start + step]]).values, start)
    return keys


def fingerprint(frame: pd.DataFrame, keys: np.ndarray) -> str:
    """Changes with any name or cell, but not with the order of rows or columns."""
    digest = hashlib.sha256(np.sort(keys).tobytes())
    digest.update(repr(sorted(frame.columns)).encode())
    for name in sorted(frame.select_dtypes(["object", "string", "category"]).columns):
        digest.update(repr(sorted(frame[name].dropna().astype(str).unique())).encode())
    return digest.hexdigest()[:32]


def components(first: np.ndarray, second: np.ndarray, count: int) -> np.ndarray:
    """For `count` items, one id for each set that these pairs link."""
    links = coo_array((np.ones(len(first)), (first, second)), (count, count))
    return np.asarray(connected_components(links, directed=False)[1])


def record_keys(values: np.ndarray, target: np.ndarray) -> np.ndarray:
    """`row_keys` of the rows together with their targets."""
    return np.asarray(row_keys(values) + row_keys(target[None], len(values)))


def record_ids(values: np.ndarray, target: np.ndarray) -> np.ndarray:
    """One id for each record. Equal rows share one, unless chance would make them equal."""
    rows = len(target)
    _, first, ids, copies = np.unique(record_keys(values, target), True, True, True)
    if len(first) == rows:
        return np.arange(rows)
    log_chance = np.full(len(first), np.log(rows))
    rare = np.zeros(len(first), bool)
    for column in (*values[:200], target):
        _, level, counts = np.unique(column[first], return_inverse=True, return_counts=True)
        log_chance += np.log(counts[level] / len(first))
        rare |= (counts[level] <= len(first) / 20) & (len(counts) >= 20)
    # Columns that agree make a row of common values likelier than their product says.
    duplicated = (log_chance < np.log(0.5)) & (rare | (copies <= max(20, rows / 20)))
    return np.unique(np.where(duplicated[ids], first[ids], np.arange(rows)), return_inverse=True)[1]
