"""Parquet, Feather and Delta: files that bring their own types."""

import json
import re
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from featsel_mlflow.errors import InputError
from featsel_mlflow.tables import limits
from featsel_mlflow.tables.numerals import EXACT

FORMATS = {
    ".parquet": "parquet",
    ".pq": "parquet",
    ".parq": "parquet",
    ".feather": "feather",
    ".arrow": "feather",
}
# Decoding takes twice the memory of its result, and another 12 kB for each column.
_CELLS_AT_A_TIME, _COLUMNS_AT_A_TIME = 20_000_000, 2000
_TIMESTAMPS = {"coerce_int96_timestamp_unit": "us"}  # Spark's, which in nanoseconds would end in 2262


def is_arrow(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in FORMATS


def open_arrow(path: Path) -> "pa.dataset.Dataset":
    from pyarrow import dataset

    if any((folder / "_delta_log").is_dir() for folder in (path, *path.absolute().parents) if path.is_dir()):
        return _open_delta(path)
    for log in path.rglob("_delta_log") if path.is_dir() else ():
        raise InputError(f"It holds the Delta table {log.parent.name}. Name that folder itself")
    if (path / ".hoodie").exists():
        raise InputError("It is a Hudi table, whose folder also holds old rows. Export it to Parquet")
    form = "parquet" if path.is_dir() else FORMATS.get(path.suffix.lower(), "parquet")
    if form == "parquet":
        form = dataset.ParquetFileFormat(**_TIMESTAMPS)
    files = dataset.dataset(path, format=form)
    if not files.files:
        raise InputError(f"The folder {path.name} holds no Parquet file.")
    if not path.is_dir():
        return files
    schema = _common_schema([file.physical_schema for file in files.get_fragments()])
    keys = [field for field in _partition_keys(files.files, path) if field.name not in schema.names]
    partitioning = dataset.partitioning(pa.schema(keys), flavor="hive") if keys else None
    return dataset.dataset(
        path, pa.schema([*schema, *keys], schema.metadata), form, partitioning=partitioning
    )


def read_table(path: Path) -> pa.Table:
    parts = list(_in_parts(path))
    described = [about for part in parts if (about := part.schema.pandas_metadata)]
    metadata = parts[-1].schema.metadata
    if described:
        columns = [column for about in described for column in about["columns"]]
        metadata = _pandas_metadata(described[0], columns)
    schema = pa.schema([field for part in parts for field in part.schema], metadata)
    return pa.Table.from_arrays([column for part in parts for column in part.columns], schema=schema)


def read_frame(path: Path) -> pd.DataFrame:
    frames = []
    for part in _in_parts(path):
        frames.append(as_frame(part))
        del part
        pa.default_memory_pool().release_unused()
    return pd.concat(frames, axis=1)


def as_frame(table: pa.Table) -> pd.DataFrame:
    """Whole numbers with gaps would become floats, which long ones do not survive."""
    table, exact = _without_index(table), {}
    for at in [at for at, field in enumerate(table.schema) if field.type in (pa.int64(), pa.uint64())]:
        if table[at].null_count and (pc.max(pc.abs(table[at])).as_py() or 0) >= EXACT:
            exact[table.column_names[at]] = pd.array(table[at].to_pylist())
    return table.to_pandas(date_as_object=False).set_axis(table.column_names, axis=1).assign(**exact)


def is_unnamed_index(name: str) -> bool:
    return bool(re.fullmatch(r"__index_level_\d+__", name))


def _in_parts(path: Path) -> Iterator[pa.Table]:
    """A few columns at a time. An index that pandas saved comes first, or without a name is left out."""
    from pyarrow.parquet import ParquetFile

    with ExitStack() as stack:
        if path.is_file() and FORMATS[path.suffix.lower()] == "parquet":
            # A dataset would go through every column's description again for each part.
            file = stack.enter_context(ParquetFile(path, pre_buffer=False, **_TIMESTAMPS))
            schema, rows, read = file.schema_arrow, file.metadata.num_rows, file.read
        else:
            files = open_arrow(path)
            schema, rows, read = files.schema, files.count_rows(), files.to_table
        names, about = schema.names, schema.pandas_metadata or {}
        _check_readable(rows, names)
        index = about.get("index_columns", [])
        for each in index:
            if isinstance(each, dict) and each["name"] not in (None, *names):  # a range, kept as its ends
                steps = np.arange(each["start"], each["stop"], each["step"])
                if len(steps) == rows:
                    yield pa.table({str(each["name"]): steps})
        names = sorted((name for name in names if not is_unnamed_index(name)), key=lambda n: n not in index)
        # Plain floats need no description, and pandas is slow to go through one.
        described = {
            each["field_name"]: each for each in about.pop("columns", []) if each["numpy_type"] != "float64"
        }

        def part(names: list[str]) -> pa.Table:
            table, columns = read(names).select(names), [described[n] for n in names if n in described]
            return table.replace_schema_metadata(_pandas_metadata(about, columns)) if about else table

        step = min(_COLUMNS_AT_A_TIME, max(1, _CELLS_AT_A_TIME // max(1, rows)))
        for start in range(0, max(1, len(names)), step):
            yield part(names[start : start + step])


def _check_readable(rows: int, names: list[str]) -> None:
    limits.check_shape(rows, len(names))
    limits.check_memory(rows * len(names) * 8 * 1.2, "Reading it")
    if len(set(names)) < len(names):
        raise InputError("Several columns have the same name. Give each its own")


def _without_index(table: pa.Table) -> pa.Table:
    if not (about := table.schema.pandas_metadata):
        return table
    names = set(table.column_names)
    columns = [each for each in about["columns"] if each["field_name"] in names]
    return table.replace_schema_metadata(_pandas_metadata(about, columns))


def _pandas_metadata(about: dict[str, Any], columns: list[dict[str, Any]]) -> dict[str, str]:
    """What pandas saved about a table, for only these columns and with no index."""
    return {"pandas": json.dumps(about | {"index_columns": [], "column_indexes": [], "columns": columns})}


def _open_delta(path: Path) -> "pa.dataset.Dataset":
    try:
        from deltalake import DeltaTable
        from deltalake.exceptions import DeltaError
    except ImportError:
        raise InputError(
            "It is a Delta table, whose folder also holds removed rows. In the checkout, run: "
            'pip install ".[delta]"'
        ) from None
    try:
        return DeltaTable(path).to_pyarrow_dataset()
    except DeltaError as error:
        raise InputError(f"It is a Delta table or a part of one, and deltalake says: {error}") from None


def _common_schema(schemas: list[pa.Schema]) -> pa.Schema:
    """Every file's columns. One whose types have nothing in common is read as text."""
    kinds: dict[str, dict[pa.DataType, None]] = {}
    distinct = [each for at, each in enumerate(schemas) if not at or not each.equals(schemas[at - 1])]
    for field in (field for schema in distinct for field in schema):
        kinds.setdefault(field.name, {})[field.type] = None

    def common(name: str) -> pa.Field:
        try:
            mixed = any(pa.types.is_integer(kind) or pa.types.is_floating(kind) for kind in kinds[name])
            alone = [
                pa.schema([(name, pa.uint8() if mixed and kind == pa.bool_() else kind)])
                for kind in kinds[name]
            ]
            return pa.unify_schemas(alone, promote_options="permissive")[0]
        except pa.ArrowException:
            return pa.field(name, pa.string())

    about = schemas[0].pandas_metadata
    if about:  # the first file's pandas types need not fit the others
        about["columns"] = [each for each in about["columns"] if len(kinds.get(each["field_name"], ())) == 1]
    return pa.schema(map(common, kinds), about and {"pandas": json.dumps(about)})


def _partition_keys(files: list[str], root: Path) -> list[pa.Field]:
    """From folders such as year=2024."""
    numbers: dict[str, bool] = {}
    for folder in (
        part for file in files for part in Path(file).absolute().relative_to(root.absolute()).parent.parts
    ):
        key, is_key, value = folder.partition("=")
        if is_key:
            whole = re.fullmatch(r"0|-?[1-9]\d{0,17}|__HIVE_DEFAULT_PARTITION__", value)
            numbers[key] = numbers.get(key, True) and bool(whole)
    return [pa.field(key, pa.int64() if whole else pa.string()) for key, whole in numbers.items()]
