"""The list that loads is the caller's, and a table that passes through `apply` comes out as it went in."""

import shutil
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from featsel_mlflow import InputError, read_table
from tests.support.commands import UNLOGGED, Project, finish
from tests.support.tables import planted

FILTER = ["filter", "table.csv", "--target", "y", "--max-features"]


def test_latest_is_the_callers_own_newest_in_the_active_experiment(project):
    def loaded(setup="pass", **environment):
        program = f"import mlflow, featsel_mlflow as fs; {setup}; print(len(fs.load_features()))"
        return project.run(sys.executable, "-c", program, status=None, **environment)

    churn = project.featsel(*FILTER, 1, "--experiment", "churn").run_id
    pricing = project.featsel(*FILTER, 2, "--experiment", "pricing").run_id
    project.featsel(*FILTER, 3, "--experiment", "churn", LOGNAME="o'neil")
    assert loaded() == f"Loaded 2 columns for the target 'y', from run {pricing}.\n2\n"
    assert churn in loaded("mlflow.set_experiment('churn')") and churn in loaded(
        MLFLOW_EXPERIMENT_NAME="churn"
    )
    assert loaded(LOGNAME="o'neil").endswith("3\n") and len(project.load(experiment="churn")) == 3
    assert "no selection of yours in the active experiment 'new'" in loaded("mlflow.set_experiment('new')")


def test_an_unfinished_newest_run_is_refused_even_if_it_never_began(project):
    project.featsel(*FILTER, 1)
    project.mlflow_run("-e", "filter", data="table.csv", target="misspelt", status=1)
    with pytest.raises(InputError, match=r"did not finish \(it is FAILED\)"):
        project.load()
    assert len(project.load(experiment="Default")) == 1


def test_jobs_that_inherit_one_run_keep_their_own_lists(project):
    project.featsel(*FILTER, 1)
    step = project.client.create_run("0").info.run_id
    jobs = [project.start("featsel", *FILTER, size, MLFLOW_RUN_ID=step) for size in (2, 3)]
    ids = [finish(job).run_id for job in jobs] + [project.featsel(*FILTER, 4, MLFLOW_RUN_ID=step).run_id]
    assert [len(project.load(each)) for each in ids] == [2, 3, 4]
    assert {step, *(child.info.run_id for child in project.children(step))} == set(ids)


def test_saved_results_go_to_their_own_store_from_any_folder(project, tmp_path_factory):
    run_id = project.run(sys.executable, "-c", UNLOGGED, *FILTER, 2, status=1).run_id
    elsewhere = Project(tmp_path_factory.mktemp("elsewhere"))
    shutil.move(project.folder / "mlflow.db", project.folder / "away.db")
    assert "results stay saved" in elsewhere.featsel("log", run_id, status=2)
    assert not list(elsewhere.folder.glob("*.db"))
    copy = elsewhere.featsel("log", run_id, MLFLOW_TRACKING_URI=elsewhere.uri).run_id
    shutil.move(project.folder / "away.db", project.folder / "mlflow.db")
    assert elsewhere.featsel("log", run_id).run_id == run_id
    assert project.load(run_id) == elsewhere.load(copy)


def test_a_header_with_spaces_is_served_from_plain_pandas_too(project):
    planted().rename(columns={"a": "a ", "a2": " a2", "b": " b "}).to_csv(
        project.folder / "table.csv", index=False
    )
    run_id = project.featsel(*FILTER, 2).run_id
    script = f"""
import mlflow, pandas as pd, featsel_mlflow as fs
with mlflow.start_run():
    features = fs.use_features("{run_id}")
transformer = mlflow.sklearn.load_model("runs:/{run_id}/model")
for table in (pd.read_csv("table.csv"), fs.read_table("table.csv")):
    assert [name.strip() for name in table[features]] == features == list(transformer.transform(table))
    assert (table[features].to_numpy() == transformer.transform(table).to_numpy()).all()
"""
    project.run(sys.executable, "-c", script)


class TestApply:
    LINES = (
        "density;code;day;other",
        "1,426;007;01/02/2024;0,5",
        ";;;",
        "1.200,5;010;03/04/2024;2",
        "NA;7;05/06/2024;3",
    )

    @pytest.fixture(scope="class")
    @classmethod
    def project(cls, tmp_path_factory):
        project, rng = Project(tmp_path_factory.mktemp("apply")), np.random.default_rng(0)
        table = pd.DataFrame({
            "density": rng.uniform(1, 2, 60).round(3),
            "code": rng.choice(["007", "010", "7"], 60),
            "day": pd.to_datetime(rng.integers(19_000, 20_000, 60), unit="D").strftime("%d/%m/%Y"),
        })  # fmt: skip
        table.to_csv(project.folder / "table.csv", index=False, sep=";", decimal=",")
        project.featsel("filter", "table.csv")
        return project

    def applied(self, project, lines, name):
        (project.folder / "new.csv").write_text("\n".join(lines))
        project.featsel("apply", "latest", "new.csv", "-o", name)
        return project.folder / name

    def test_text_keeps_its_rows_and_cells_but_gets_decimal_points(self, project):
        expected = [
            "density,code,day",
            "1.426,007,01/02/2024",
            ",,",
            "1200.5,010,03/04/2024",
            "NA,7,05/06/2024",
        ]
        assert self.applied(project, self.LINES, "out.csv").read_text().splitlines() == expected

    def test_its_own_output_passes_through_unchanged(self, project):
        lines = ["density,code,day", "1.426,007,01/02/2024"]
        assert self.applied(project, lines, "out.csv").read_text().splitlines() == lines

    def test_a_typed_file_gets_the_types_of_the_searched_table(self, project):
        frame = pd.read_parquet(
            self.applied(project, ["day;density;code", "01/02/2024;1,426;7", ";;"], "out.parquet")
        )
        assert (
            frame.iloc[0].tolist() == [1.426, "7", pd.Timestamp("2024-02-01")] and frame.iloc[1].isna().all()
        )

    def test_parquet_is_not_touched(self, project):
        table = pa.table({"density": ["1", " "], "code": [2**62 + 1, None], "day": [[1], [2, 3]]})
        pq.write_table(table.append_column("other", pa.array([1, 2])), project.folder / "new.parquet")
        project.featsel("apply", "latest", "new.parquet", "-o", "out.parquet")
        assert pq.read_table(project.folder / "out.parquet").to_pydict() == table.to_pydict()

    def test_a_full_disk_is_named_and_leaves_no_half_file(self, project):
        (project.folder / "new.csv").write_text("\n".join([*self.LINES, *self.LINES[1:] * 50_000]))
        command = "ulimit -f 2000; featsel apply latest new.csv -o big.csv"
        assert "Cannot write 'big.csv'" in project.run("sh", "-c", command, status=2)
        assert not list(project.folder.glob("big*"))


def test_apply_reads_the_runs_sheet_or_a_workbooks_only_one(project):
    with pd.ExcelWriter(project.folder / "years.xlsx") as book:
        for year, rows in {"2023": 40, "2024": 90}.items():
            planted(rows).to_excel(book, sheet_name=year, index=False)
    planted(25).to_excel(project.folder / "next.xlsx", index=False)
    project.featsel("filter", "years.xlsx", "--sheet", "2024")
    for name, rows in {"years.xlsx": 90, "next.xlsx": 25}.items():
        project.featsel("apply", "latest", name, "-o", "out.csv")
        assert len(read_table(project.folder / "out.csv")) == rows
