"""The promises to users of 0.1.0: their stores still open, and their code still runs.

The release comes from git. Its own code writes the store, and its own examples and manual are run. Today's
code runs in this process, which saves importing MLflow for each command.
"""

import ast
import io
import json
import os
import re
import runpy
import shlex
import subprocess
import sys
import tarfile
from pathlib import Path
from unittest.mock import patch

import mlflow
import pandas as pd
import pytest
import yaml
from threadpoolctl import threadpool_limits

from featsel_mlflow import FeatureSearch, InputError, InputWarning, load_features, use_features
from featsel_mlflow.cli import main
from tests.support.commands import ROOT, Project
from tests.support.tables import planted

RELEASE = "3939934"
# What 0.1.0 reports for the runs of tests/support/release_store.py.
LISTS = {
    "search": ["a", "b"],
    "threshold": ["a", "b", "n0", "n1", "n2", "n3"],
    "filter": ["a", "b", "n0"],
    "partial": ["a", "b", "n0", "n1", "n2", "n3", "a2"],
}
# Its list for the breast-cancer table at the threshold 0.9.
CANCER_CLUSTERED = [
    "mean smoothness", "mean concavity", "mean symmetry", "mean fractal dimension", "texture error",
    "area error", "smoothness error", "compactness error", "concavity error", "concave points error",
    "symmetry error", "fractal dimension error", "worst texture", "worst perimeter", "worst smoothness",
    "worst compactness", "worst concave points", "worst symmetry", "worst fractal dimension",
]  # fmt: skip


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """The folder of the release's files."""
    archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE], capture_output=True)
    if archive.returncode:
        pytest.skip("the checkout lacks the release's commit")
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def written(release, tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("written"))
    # On so small a table, the release's kernels run in less time than they would take to compile.
    script = ROOT / "tests" / "support" / "release_store.py"
    project.run(sys.executable, script, PYTHONPATH=str(release), NUMBA_DISABLE_JIT="1")
    reported = json.loads((project.folder / "reported.json").read_text())
    assert Path(reported["source"]).is_relative_to(release) and reported["lists"] == LISTS
    project.runs = reported["runs"]
    return project


@pytest.fixture
def enter(monkeypatch):
    """Work in a project's folder and store, and leave the environment as it was."""

    def enter(project):
        monkeypatch.chdir(project.folder)
        os.environ["MLFLOW_TRACKING_URI"] = project.uri
        return project

    # OpenMP's threads spin while other tests hold the cores.
    with patch.dict(os.environ), threadpool_limits(1, "openmp"):
        yield enter


@pytest.fixture
def featsel(capsys):
    """Run a command, and give the lines of its result. Its progress is in `featsel.progress`."""

    def run(*arguments):
        capsys.readouterr()
        status = main(arguments)
        output, run.progress = capsys.readouterr()
        assert status == 0, run.progress
        return output.splitlines()

    return run


class TestItsStore:
    @pytest.fixture
    def old(self, written, enter):
        return enter(written)

    def test_every_list_loads(self, old):
        search = old.runs["search"]
        for reference in (search, search[:10], f"runs:/{search}", "models:/old@best", "models:/old/1"):
            assert load_features(reference) == LISTS["search"], reference
        assert load_features(experiment="searched") == LISTS["search"]
        assert load_features(search, threshold=0.9) == LISTS["threshold"]
        assert load_features(old.runs["filter"]) == load_features(experiment="filtered") == LISTS["filter"]
        children = sorted(load_features(child.info.run_id) for child in old.children(search))
        assert children == [["a"], LISTS["search"], LISTS["threshold"], LISTS["partial"]]
        assert [load_features(search, size=size) for size in (1, 6)] == [["a"], LISTS["search"]]

    def test_a_partial_list_loads_only_on_request(self, old, featsel):
        with pytest.raises(InputError, match="is partial"):
            load_features(old.runs["partial"])
        assert load_features(old.runs["partial"], allow_partial=True) == LISTS["partial"]
        assert featsel("features", old.runs["partial"], "--allow-partial") == LISTS["partial"]

    def test_training_records_the_list_that_it_used(self, old):
        with mlflow.start_run() as training:
            assert use_features("models:/old@best") == LISTS["search"]
        run_id = training.info.run_id
        assert old.client.get_run(run_id).data.tags["featsel.selection"] == old.runs["search"]
        assert mlflow.artifacts.load_dict(f"runs:/{run_id}/featsel/features.json")["features"] == ["a", "b"]

    def test_the_registered_transformer_reduces_a_table(self, old):
        X = pd.read_csv("table.csv").drop(columns="y")
        assert mlflow.sklearn.load_model("models:/old@best").transform(X).equals(X[LISTS["search"]])

    def test_the_commands_print_apply_and_compare_its_lists(self, old, featsel):
        search, filtered = old.runs["search"], old.runs["filter"]
        assert featsel("features", search) == LISTS["search"]
        assert featsel("features", search, "--threshold", "0.9") == LISTS["threshold"]
        featsel("apply", search, "table.csv", "-o", "today.csv")
        assert Path("today.csv").read_bytes() == Path("applied.csv").read_bytes()
        featsel("apply", filtered, "table.csv", "-o", "today.parquet")
        assert pd.read_parquet("today.parquet").equals(planted()[[*LISTS["filter"], "y"]])
        assert featsel("diff", search, filtered) == [
            "2 -> 3 features, 2 in both",
            "Cross-validated, each on its own table: roc_auc 0.989 -> no score",
            "Entered:",
            "  + n0",
        ]

    def test_a_new_search_refreshes_and_compares_its_lists(self, old):
        search = FeatureSearch(
            target="y", model="linear", previous="models:/old@best", compare={"filter": old.runs["filter"]}
        ).fit(pd.read_csv("table.csv"))
        given = search.trials_[search.trials_.role.isin(["given", "previous"])]
        lists = {row.role: search.features_of(row.trial) for row in given.itertuples()}
        assert lists == {"given": LISTS["filter"], "previous": LISTS["search"]}
        assert search.features_ == LISTS["search"] and not search.result_.refresh.beaten

    def test_an_unfinished_search_is_resumed_afresh_and_says_so(self, old, featsel):
        featsel("run", "--resume", old.runs["to resume"])
        assert "so the search starts again" in featsel.progress
        assert load_features(old.runs["to resume"]) == LISTS["search"]

    def test_results_that_were_never_logged_can_be(self, old, featsel):
        run_id = old.runs["unlogged"]
        with pytest.raises(InputError, match="did not finish"):
            load_features(run_id)
        featsel("log", run_id)
        assert load_features(run_id) == LISTS["search"]
        assert load_features(run_id, threshold=0.9) == LISTS["threshold"]


class TestItsCode:
    """A filter must give what 0.1.0 gave. A search may choose another list, as the changelog says."""

    @pytest.fixture(autouse=True)
    def _in_a_new_project(self, project, enter):
        enter(project)

    @pytest.fixture
    def example(self, release, capsys):
        """Run one, and give its variables and the lines that it printed."""

        def run(name):
            variables = runpy.run_path(f"{release}/examples/{name}.py", run_name="__main__")
            return variables, [line.rstrip() for line in capsys.readouterr().out.splitlines()]

        return run

    @pytest.fixture
    def page(self, release, project, featsel):
        """Run a page's commands and then its Python, and give each command's lines and the variables."""

        def run(name):
            text, printed, variables = (release / name).read_text("utf-8"), [], {}
            for line in "".join(re.findall(r"(?s)```sh\n(.*?)```", text)).splitlines():
                program, *words = (ROOT if word == "." else word for word in shlex.split(line, comments=True))
                printed.append(
                    featsel(*words) if program == "featsel" else project.run(program, *words).splitlines()
                )
            exec("\n".join(re.findall(r"(?s)```python\n(.*?)```", text)), variables)
            return printed, variables

        return run

    def test_no_example_or_page_is_left_out(self, release):
        examples = [path.stem for path in sorted(release.glob("examples/*.py"))]
        assert examples == ["diluted_importances", "groups_and_time", "pipeline", "select_then_train"]
        pages = [
            path for path in release.rglob("*.md") if re.search("```(sh|python)", path.read_text("utf-8"))
        ]
        assert sorted(path.name for path in pages) == ["README.md", "api.md", "comparing.md"]

    def test_diluted_importances(self, example):
        assert example("diluted_importances")[1][3:] == [
            "age        0.164  0.164  0.201",
            "income_1   0.010  0.010  0.293",
            "income_2   0.011  0.011",
            "income_3   0.002  0.002",
            "income_4   0.007  0.007",
            "income_5   0.008  0.008",
            "noise     -0.000 -0.000  0.001",
        ]
        assert Path("importances.png").read_bytes().startswith(b"\x89PNG")

    def test_groups_and_time(self, example):
        with pytest.warns(InputWarning, match="Using (group=patient|time=day)"):
            variables, printed = example("groups_and_time")
        assert printed == [
            "{'drop': 'patient'}: ['dose'], R² 0.49",
            "{'group': 'patient'}: ['dose'], R² 0.49",
            "{'drop': 'day'}: ['price'], R² 0.32",
            "{'time': 'day'}: ['price'], R² 0.32",
        ]
        # The changelog's steps bring back the lists that 0.1.0 found with random folds.
        as_before = {"group": "none", "time": "none", "tolerance": 0.003}
        visits = FeatureSearch(target="outcome", drop="patient", **as_before).fit(variables["visits"])
        days = FeatureSearch(target="sales", drop="day", **as_before).fit(variables["days"])
        assert (visits.features_, days.features_) == (["height", "dose"], ["price", "counter"])

    def test_pipeline(self, example):
        assert example("pipeline")[1] == [
            "{'correlationclustering__threshold': 0.8, 'mrmr__k': 9} AUC 0.994",
            "                feature  relevance  redundancy  score",
            "0       worst perimeter      0.649       0.000  0.649",
            "1  worst concave points      0.620       0.715  0.737",
            "2            area error      0.490       0.560  1.358",
            "3        mean concavity      0.505       0.678  1.953",
            "4         worst texture      0.184       0.116  2.516",
            "5       concavity error      0.203       0.363  2.708",
            "6      worst smoothness      0.138       0.120  3.004",
            "7  concave points error      0.188       0.339  3.191",
            "8        worst symmetry      0.132       0.108  3.461",
        ]

    def test_select_then_train(self, example, project):
        variables, _ = example("select_then_train")
        training = mlflow.last_active_run().data
        assert training.tags["featsel.selection"] == variables["run_id"]
        assert variables["features"] == project.load(variables["run_id"])
        assert round(training.metrics["test_auc"], 2) == 0.99

    def test_the_readme(self, page, project):
        Path("churn.csv").write_text(Path("table.csv").read_text().replace(",y\n", ",Churn\n"))
        printed, variables = page("README.md")
        lists = [line for lines in printed for line in lines if line.startswith("List:")]
        assert lists == ["List:  'a', 'b', 'n0', 'n1', 'n2', 'n3'", "List:  'a', 'b'", "List:  'a', 'b'"]
        assert variables["model"].feature_name_ == ["a", "b"]

    def test_the_page_on_comparing(self, page, release):
        (run, chosen, clustered), _ = page("docs/comparing.md")
        run_id = next(line.split()[1] for line in run if line.startswith("Run:"))
        (with_only_mlflow,) = re.findall(
            r"mlflow\.artifacts.*", (release / "docs/comparing.md").read_text("utf-8")
        )
        assert eval(with_only_mlflow.replace("ID", run_id)) == chosen == load_features(run_id)
        assert clustered == CANCER_CLUSTERED

    def test_the_page_on_the_api(self, page, capsys):
        _, variables = page("docs/api.md")
        printed = capsys.readouterr().out.splitlines()
        assert [cluster for cluster in ast.literal_eval(printed[0]) if len(cluster) > 1] == [
            ["mean radius", "mean perimeter", "mean area", "worst radius", "worst perimeter", "worst area"],
            ["radius error", "perimeter error"],
        ]
        assert printed[1] == "mean radius                0.732785"
        assert printed[33:38] == [
            "0       worst perimeter   0.649257    0.000000  0.649257",
            "1  worst concave points   0.620231    0.714775  0.737397",
            "2            worst area   0.635019    1.369762  1.389613",
            "3   mean concave points   0.608289    0.875287  2.077603",
            "4          worst radius   0.638645    1.504436  2.735492",
        ]
        assert printed[-1] == "['worst perimeter', 'worst smoothness', 'worst texture']"
        assert variables["own"].ranking_.score.round(3).tolist() == [0.649, 28.391, 1.269, 1.046, 0.911]
        assert variables["features"] == list(variables["reduced"]) == variables["search"].features_
        assert variables["clustered"] == CANCER_CLUSTERED
        assert Path("tree.png").read_bytes().startswith(b"\x89PNG")

    def test_mlflow_run_still_takes_each_parameter(self, release):
        then, now = (
            yaml.safe_load((root / "MLproject").read_text("utf-8"))["entry_points"]
            for root in (release, ROOT)
        )
        lost = {entry: set(then[entry]["parameters"]) - set(now[entry]["parameters"]) for entry in then}
        assert lost == {"main": set(), "filter": set()}
