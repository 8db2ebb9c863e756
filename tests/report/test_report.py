import io
import json
import warnings
from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from featsel_mlflow import FeatureSearch, plots
from featsel_mlflow.filters import job
from featsel_mlflow.report import files, style
from featsel_mlflow.settings import FilterSettings
from featsel_mlflow.tracking.record import write_record
from tests.support.tables import planted

NAMES = {
    "a": '</script><img src=x onerror="document.title=1">',
    "a2": r"$\frac{x$ [link](http://127.0.0.1) *Coût*",
    "b": "=1+1",
    "n0": "温度 " * 40,
    "n1": "{{ 7 * 7 }}\nsecond line",
}


@pytest.fixture(scope="module")
def search():
    return FeatureSearch(target="*y* <b>", model="linear").fit(
        planted().rename(columns=NAMES | {"y": "*y* <b>"})
    )


@pytest.fixture(scope="module")
def folder(search, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    with warnings.catch_warnings(action="error", category=UserWarning):  # a missing glyph, for one
        assert write_record(search.result_, folder, "abc", "table.csv", {}) == []
    return folder / "artifacts"


def test_names_are_exact_in_json_and_inert_in_csv_and_markdown(search, folder):
    assert "=1+1" in json.loads((folder / "features.json").read_text("utf-8"))["features"]
    names = pd.read_csv(folder / "decisions.csv").feature.tolist()
    assert "'=1+1" in names and NAMES["n1"] in names
    description = json.loads((folder.parent / "record.json").read_text("utf-8"))["description"]
    assert not set("*<") & set(description) and description.count("\n") == 3


def test_the_page_works_offline_and_names_stay_text(search, folder, browser):
    page, faults = browser.new_context(offline=True).new_page(), []
    page.on("pageerror", faults.append)
    page.on("request", lambda request: faults.append(request.url))
    page.set_content((folder / "report.html").read_text("utf-8"))
    assert page.locator("#decisions td:first-child").all_text_contents() == list(search.feature_names_in_)
    assert page.title() == "Feature selection for *y* <b>"
    page.fill("#search", "COÛT")
    assert page.locator("#decisions td").first.text_content() == NAMES["a2"]
    for stop, clusters in (("6", "1: 7 columns in 7"), ("3", "0.9: 7 columns in 6")):
        page.fill("#slider", stop)
        assert clusters in page.text_content("#clusters-count")
    assert faults == []


def test_a_notebook_shows_the_summary(search):
    html = search._repr_mimebundle_()["text/html"]
    assert "Kept 2 of 7 columns" in html and "&lt;b&gt;" in html and "<img" not in html
    assert html == search._repr_html_()


@pytest.mark.parametrize("name", sorted(set(plots.__all__) - {"threshold_importances"}))
def test_public_plots_take_a_fitted_search(search, name):
    assert np.asarray(Image.open(io.BytesIO(getattr(plots, name)(search)._repr_png_()))).std() > 5


def test_the_users_settings_for_saving_do_not_change_a_logged_picture(search):
    plain = style.png(plots.frontier(search))
    with matplotlib.rc_context({"savefig.dpi": 300, "savefig.bbox": "tight", "savefig.transparent": True}):
        assert style.png(plots.frontier(search)) == plain


def test_the_dendrogram_draws_the_cut_where_it_is(search):
    [axes] = plots.dendrogram(search, threshold=0.8).axes
    assert axes.lines[0].get_xdata()[0] == 0.8 and "7 columns in 6 clusters" in axes.get_title("left")


@pytest.mark.parametrize("columns", [1, 5000])
def test_a_lone_column_and_a_very_deep_tree_are_drawn(tmp_path, columns):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(60, 1)) + np.geomspace(0.01, 3, columns) * rng.normal(size=(60, columns))
    settings = FilterSettings(threshold=0.9)
    result = job.run_filters(job.prepare_filter(pd.DataFrame(values).add_prefix("c"), settings))
    assert files.write_pictures(result, tmp_path, "abc") == []
    assert all(max(Image.open(path).size) < 1500 for path in (tmp_path / "plots").iterdir())
    assert (tmp_path / "report.html").stat().st_size < 5e6


def test_a_failing_plot_loses_nothing_else(search, tmp_path, monkeypatch):
    monkeypatch.setitem(style.LOGGED, "frontier", (bool, lambda result: 1 / 0))
    [failure] = write_record(search.result_, tmp_path, "abc", "table.csv", {})
    assert "frontier.png" in failure and (tmp_path / "artifacts/report.html").exists()


def test_a_long_label_keeps_both_ends():
    label = style.label("customer_lifetime_value_rolling_mean_of_the_last_90_days")
    assert label.startswith("customer") and label.endswith("90_days") and len(label) <= style.LONGEST_LABEL


def test_names_that_differ_only_in_the_middle_stay_distinct():
    names = [
        f"customer_lifetime_value_of_{part}_rolling_mean_of_the_last_90_days" for part in ("north", "south")
    ]
    north, south = style.labels(names)
    assert "nor" in north and "sou" in south and len(north) <= style.LONGEST_LABEL
    assert len(set(style.labels([*names, "a b", "a  b", names[0].replace("_of_n", "_of_x_n")], 20))) == 5


def test_the_importances_are_drawn_as_they_are_on_one_real_axis(search):
    table = search.result_.importances
    panels = plots.importances(search).axes[7:]  # those of shuffling
    assert len({axes.get_xlim() for axes in panels}) == 1
    for axes, (_, rows) in zip(panels, table.groupby("threshold", sort=False), strict=True):
        drawn = sorted(bar.get_width() for bar in axes.patches)
        assert drawn == pytest.approx(sorted(rows.permutation_importance))


def test_a_value_that_was_not_measured_is_not_drawn_as_zero(search):
    table = search.result_.importances.copy()
    table.loc[table.permutation_importance.idxmin(), "permutation_importance"] = np.nan
    panels = plots.importances(replace(search.result_, importances=table)).axes[7:]
    assert [text.get_text() for axes in panels for text in axes.texts].count("not measured") == 1
    assert sum(len(axes.patches) for axes in panels) == len(table) - 1


def test_the_frontier_passes_through_the_choice_and_shows_chance(search):
    axes, result = plots.frontier(search).axes[0], search.result_
    assert [len(result.features), result.cv.chosen] in axes.lines[0].get_xydata().tolist()
    assert axes.get_ylim()[0] < result.chance == 0.5


def test_every_logged_plot_is_on_the_page_once(folder):
    assert (folder / "report.html").read_text("utf-8").count("<img alt=") == len(list(folder.glob("plots/*")))
