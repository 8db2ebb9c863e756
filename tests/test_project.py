"""The project's files agree with each other, and what the manual shows really runs."""

import re
import shlex
import sys
import tomllib
from dataclasses import fields

import pytest
import yaml
from packaging.requirements import Requirement

import featsel_mlflow
from featsel_mlflow.settings import FilterRun, SearchRun, as_text
from featsel_mlflow.wrapper.rankers import RANKERS
from tests.support.commands import ROOT
from tests.support.tables import planted

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def text(name):
    return (ROOT / name).read_text("utf-8")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize(("entry", "settings"), [("main", SearchRun), ("filter", FilterRun)])
def test_mlproject_and_the_manual_have_every_setting(entry, settings):
    point = yaml.safe_load(text("MLproject"))["entry_points"][entry]
    declared = {each.name: as_text(each.default) for each in fields(settings) if each.name != "experiment"}
    assert {name: about["default"].strip("/") for name, about in point["parameters"].items()} == declared
    assert sorted(point["command"].split()[4:]) == sorted(f"--{name}={{{name}}}" for name in declared)
    assert [name for name in declared if f"`{name}`" not in text("docs/settings.md")] == []


def test_conda_yaml_pins_every_dependency_and_has_only_conda_forge():
    environment = yaml.safe_load(text("conda.yaml"))
    assert environment["channels"] == ["conda-forge", "nodefaults"]
    pins = dict(line.split("==") for line in environment["dependencies"][-1]["pip"])
    for needed in map(Requirement, tomllib.loads(text("pyproject.toml"))["project"]["dependencies"]):
        assert pins.pop(needed.name) in needed.specifier
    assert set(pins) == {"skops", "boto3", "azure-identity", "azure-storage-blob", "google-cloud-storage"}


def test_the_manual_names_every_method_and_public_name():
    assert [name for name in RANKERS if f"`{name}`" not in text("docs/methods.md")] == []
    assert [name for name in featsel_mlflow.__all__ if f"`{name}" not in text("docs/api.md")] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page, "sh") or blocks(page, "python")],
    ids=lambda page: page.name,
)
def test_documented_commands_and_snippets_run(page, project):
    """Blocks marked `sh` and `python` run in order. Those that install are in test_installs.py."""
    table = (project.folder / "table.csv").read_text()
    (project.folder / "churn.csv").write_text(table.replace(",y\n", ",Churn\n"))
    for seed, name in enumerate(["houses.csv", "new_houses.csv"]):  # small stand-ins for the Ames sales
        houses = planted(150, seed, classify=False, noise=0).rename(columns={"y": "price"})
        houses.to_csv(project.folder / name, index=False)
    for line in "".join(blocks(page, "sh")).splitlines():
        project.run(*(ROOT if word == "." else word for word in shlex.split(line, comments=True)))
    project.run(sys.executable, "-c", "\n".join(blocks(page, "python")))


@pytest.mark.parametrize(
    ("example", "moral"),
    [
        ("select_then_train", r"of 30 columns give a test AUC of 0\.9"),
        ("diluted_importances", r"income_\d +0\.0\d+ +0\.0\d+ +0\.[23]"),
        (
            "groups_and_time",
            r"(?s)'group': 'patient'}: \['dose'\].*R² 0\.[78].*'time': 'day'}: \['price'\], R² 0\.[1-4]",
        ),
        ("insurance", r"(?s)Chosen: \['driver_age', 'power', 'region_\*'\].*explains 1\d\.\d%"),
        (
            "choose_review_refresh",
            r"(?s)Confirmed 3 of the 3.*list stays.*'price' has clearly moved.*Entered: 'app'\. Left: none",
        ),
        ("pipeline", r"AUC 0\.99"),
    ],
)
def test_examples_tell_their_story(example, moral, project):
    assert re.search(moral, output := project.run(sys.executable, ROOT / "examples" / f"{example}.py")), (
        output
    )
