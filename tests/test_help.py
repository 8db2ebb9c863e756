"""`help()` on each public name shows its parameters, its results and an example that really runs."""

import doctest
import inspect
import re

import pytest

import featsel_mlflow
from featsel_mlflow import plots
from featsel_mlflow.cli import main


def public_objects():
    found = [getattr(module, name) for module in (featsel_mlflow, plots) for name in module.__all__]
    methods = [
        method
        for each in filter(inspect.isclass, found)
        for name, method in inspect.getmembers(each, inspect.isfunction)
        if not name.startswith("_") and method.__module__.startswith("featsel_mlflow")
    ]
    return {each.__qualname__: each for each in found + methods}


PUBLIC = public_objects()
# The last two load what the first one logs.
TRACKED = ["log_search", "load_features", "use_features"]


def sections(documented):
    parts = re.split(r"(?m)^(\w+)\n-{3,}\n", inspect.getdoc(documented))
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def names_in(section):
    heads = re.findall(r"(?m)^\**(\w[\w, ]*?)(?: : .*)?$", section)
    return [name for head in heads for name in head.split(", ")]


def run_example(name):
    """The names that it leaves behind."""
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), {}, name, None, None)
    report = []
    failed, attempted = doctest.DocTestRunner(verbose=False).run(
        example, out=report.append, clear_globs=False
    )
    assert attempted and not failed, "".join(report)
    return example.globs


@pytest.mark.parametrize("name", PUBLIC)
def test_help_has_each_parameter_with_its_default_and_the_results(name):
    documented, found = PUBLIC[name], sections(PUBLIC[name])
    is_class = inspect.isclass(documented)
    assert names_in(found["Attributes" if is_class else "Returns"])
    is_exception = is_class and issubclass(documented, Exception)
    parameters = {} if is_exception else dict(inspect.signature(documented).parameters)
    parameters.pop("self", None)
    assert names_in(found.get("Parameters", "")) == list(parameters)
    for parameter, kind in re.findall(r"(?m)^(\w+) : (.*)$", found.get("Parameters", "")):
        default = parameters[parameter].default
        shown = kind.partition(", default=")[2].replace('"', "'")
        assert shown == ("" if default is inspect.Parameter.empty else repr(default)), parameter
        assert not kind.startswith("Any"), parameter


@pytest.mark.filterwarnings("error::featsel_mlflow.errors.InputWarning")
@pytest.mark.parametrize("name", [name for name in PUBLIC if name not in TRACKED])
def test_the_example_runs_and_a_selector_has_the_attributes_that_it_lists(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    left = run_example(name)
    if hasattr(PUBLIC[name], "fit"):
        (fitted,) = (each for each in left.values() if isinstance(each, PUBLIC[name]))
        attributes = {each for each in vars(fitted) if each.endswith("_")} | {"feature_names_in_"}
        assert sorted(names_in(sections(PUBLIC[name])["Attributes"])) == sorted(attributes)
    if name in plots.__all__:
        assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")


def test_the_examples_of_logging_and_loading_run(project, monkeypatch):
    monkeypatch.chdir(project.folder)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", project.uri)
    run_id, *_ = [run_example(name).get("run_id") for name in TRACKED]
    assert project.client.get_model_version_by_alias("demo-columns", "best").run_id == run_id


def test_the_command_and_python_explain_a_setting_in_the_same_words(capsys):
    words = "The most columns that the list may have, counting those in keep."
    with pytest.raises(SystemExit):
        main(["run", "--help"])
    assert words in " ".join(capsys.readouterr().out.split())
    assert f"max_features : int, default=None\n    {words}\n" in inspect.getdoc(featsel_mlflow.FeatureSearch)
