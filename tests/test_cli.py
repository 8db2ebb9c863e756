import sys

import pytest

from featsel_mlflow.cli import main
from featsel_mlflow.errors import without_credentials

RUN = "run table.csv --target y"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run tabel.csv --target y", "Did you mean 'table.csv'"),
        ("run table.csv --target a22", "Did you mean 'a2'"),
        ("run table.csv", "Name the column to predict"),
        (f"{RUN} --treshold 3", "Did you mean 'thresholds'"),
        (f"{RUN} --thresholds 95", "from 0 to 1"),
        (f"{RUN} --correlation spearmen", "Did you mean 'spearman'"),
        (f"{RUN} --rankers jmi,mdi", "Did you mean 'mi"),
        (f"{RUN} --model lightgmb", "Did you mean 'lightgbm'"),
        (f"{RUN} --model nowhere:Model", "No module named 'nowhere'"),
        (f"{RUN} --model sklearn.linear_model:Ridge", "does not suit"),
        (f"{RUN} --metric rocauc", "Did you mean 'roc_auc'"),
        (f"{RUN} --metric r2", "does not suit"),
        (f"{RUN} --metric max_error", "set task"),
        (f"{RUN} --folds many", "a whole number"),
        (f"{RUN} --keep a --drop a", "Both keep and drop"),
        (f"{RUN} --group n00", "Did you mean 'n0'"),
        (f"{RUN} --register a/b", "register"),
        (f"{RUN} --resume 0123", "nothing to resume"),
        ("filter table.csv --criterion jmi", "jmi needs a target"),
        ("fitler table.csv", "Did you mean 'filter'"),
        ("features 0123", "no MLflow store"),
    ],
)
def test_bad_input_gets_a_short_message_and_leaves_no_store(project, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(project.folder)
    assert main(arguments.split()) == 2
    error = capsys.readouterr().err
    assert message in error and len(error) < 400
    assert [path.name for path in project.folder.iterdir()] == ["table.csv"]


def test_a_mistyped_parameter_of_mlflow_run_is_named(project):
    assert "Did you mean 'thresholds'" in project.mlflow_run(treshold=3, status=1)


def test_help_imports_nothing_heavy(project):
    output = project.run(sys.executable, "-X", "importtime", "-m", "featsel_mlflow", "run", "--help")
    assert "--max-features" in output and " numpy" not in output


@pytest.mark.parametrize(
    ("text", "clean"),
    [
        ("postgresql://me:p@ss/word@db/x failed", "postgresql://db/x failed"),
        ("https://token@host/t.csv?signature=abc", "https://host/t.csv"),
        ("http://me@corp.com:pa:/ss@host/my file.csv?f=(a)&token=abc", "http://host/my file.csv"),
        ("postgresql://me:12/ab cd@db/x failed", "postgresql://db/x failed"),
        (
            "retries exceeded with url: /t.csv?token=abc (Caused by",
            "retries exceeded with url: /t.csv (Caused by",
        ),
        ("http://127.0.0.1:5000 lacks models:/a@b", "http://127.0.0.1:5000 lacks models:/a@b"),
        ("models:/name@alias", "models:/name@alias"),
        ("sqlite:////home/me@work/mlflow.db", "sqlite:////home/me@work/mlflow.db"),
    ],
)
def test_credentials_are_cut_from_uris(text, clean):
    assert without_credentials(text) == clean
