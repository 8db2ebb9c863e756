"""Parquet files and folders as pandas, Polars, Spark and Delta write them."""

import datetime as dt
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

from featsel_mlflow import FeatureSearch, InputError, read_table
from featsel_mlflow.files import arrow
from tests.support.tables import is_the_signal, planted

TABLE = planted(60)


@pytest.mark.parametrize("cells", [120, 10**6])
@pytest.mark.parametrize(
    "index", [pd.Index(np.arange(60) ** 2, name="key"), pd.RangeIndex(5, 65, name="key")]
)
def test_a_named_index_is_one_column_however_large_the_file(tmp_path, monkeypatch, cells, index):
    monkeypatch.setattr(arrow, "_CELLS_AT_A_TIME", cells)
    TABLE.set_axis(index).to_parquet(tmp_path / "t.parquet")
    frame = read_table(tmp_path / "t.parquet")
    pd.testing.assert_frame_equal(frame, TABLE.set_axis(index).reset_index())
    frame.loc[0, "a"] = 1


@pytest.mark.parametrize("name", ["t.parquet", "t.feather", "folder/t.parquet"])
def test_a_wide_file_keeps_its_order_and_types_across_the_parts(tmp_path, monkeypatch, name):
    monkeypatch.setattr(arrow, "_COLUMNS_AT_A_TIME", 2)
    table = TABLE.assign(
        **{"a.b": 1.5},
        count=pd.array([1, None] * 30, "Int64"),
        share=pd.array([0.5, None] * 30, "Float64"),
        kind=pd.Categorical(["x", "y"] * 30),
        day=pd.date_range("2024-01-01", periods=60, tz="Europe/Paris", unit="us"),
    )
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (table.to_feather if name.endswith("feather") else table.to_parquet)(tmp_path / name)
    path = tmp_path / name.partition("/")[0]
    pd.testing.assert_frame_equal(read_table(path), table)
    pd.testing.assert_frame_equal(arrow.read_table(path).to_pandas(), table)


def test_the_files_of_a_folder_may_differ_in_columns_and_types(tmp_path):
    first = TABLE[:30].assign(none=None, gaps=np.nan, whole=1)
    later = TABLE[30:].assign(none="x", gaps="z", whole=1.5, new=2.5)
    first.to_parquet(tmp_path / "0.parquet")
    later.to_parquet(tmp_path / "1.parquet")
    expected = pd.concat([first, later]).astype({"none": "str", "gaps": "str"})
    found, blanks = read_table(tmp_path), {"none": "", "gaps": ""}
    pd.testing.assert_frame_equal(found.fillna(blanks), expected.fillna(blanks), check_dtype=False)


@pytest.mark.parametrize("writer", ["pandas", "polars"])
def test_partitions(tmp_path, writer):
    table = TABLE.assign(year=2023 + TABLE.y, zone=np.where(TABLE.a > 0, "01", "02"))
    if writer == "pandas":
        table.to_parquet(tmp_path, partition_cols=["year", "zone"])
    else:
        pl.from_pandas(table).write_parquet(tmp_path, partition_by=["year", "zone"])
    found = read_table(tmp_path).sort_values("a", ignore_index=True)
    pd.testing.assert_frame_equal(found, table.sort_values("a", ignore_index=True))


def test_sparks_year_9999_is_read_and_searched(tmp_path):
    ends = [dt.datetime(9999, 12, 31) if late else dt.datetime(2020, 1, 1) for late in planted().a > 0]
    table = pa.table({"end": ends, "x": planted().n0, "y": planted().y})
    pq.write_table(table, tmp_path / "t.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    frame = read_table(tmp_path / "t.parquet")
    assert frame.end.tolist() == ends and FeatureSearch(target="y", max_features=1).fit(frame).features_ == [
        "end"
    ]


def test_long_whole_numbers_with_a_gap_stay_apart(tmp_path):
    accounts = [None, *range(7100000000000000001, 7100000000000000041)]
    pq.write_table(pa.table({"account": accounts, "y": range(41)}), tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet").account[1:].tolist() == list(map(str, accounts[1:]))


@pytest.mark.filterwarnings("ignore::featsel_mlflow.errors.InputWarning")
@pytest.mark.parametrize("cell", [lambda at: [at, 1.5], lambda at: {"k": at}, lambda at: b"\xff%d" % at])
def test_a_column_of_lists_or_the_like_is_set_aside_by_name(tmp_path, cell):
    planted().assign(odd=list(map(cell, range(400)))).to_parquet(tmp_path / "t.parquet")
    for frame in (
        read_table(tmp_path / "t.parquet", missing="-1"),
        pd.read_parquet(tmp_path / "t.parquet", dtype_backend="pyarrow"),
    ):
        search = FeatureSearch(target="y", model="linear").fit(frame)
        assert is_the_signal(search.features_) and "Set aside 1 column: 'odd'" in search.summary()


def test_a_delta_table_is_read_without_its_removed_files_or_not_at_all(tmp_path, monkeypatch):
    write_deltalake(tmp_path, TABLE[:40])
    write_deltalake(tmp_path, TABLE[40:].reset_index(drop=True), mode="overwrite")
    pd.testing.assert_frame_equal(read_table(tmp_path), TABLE[40:].reset_index(drop=True))
    monkeypatch.setitem(sys.modules, "deltalake", None)
    with pytest.raises(InputError, match=r"Delta table.*\[delta\]"):
        read_table(tmp_path)
