"""The report in a real browser: on paper, on a phone, without scripts, and its controls."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from featsel_mlflow import FeatureSearch
from featsel_mlflow.filters import job
from featsel_mlflow.report import files
from featsel_mlflow.settings import FilterSettings
from tests.support.tables import planted


@pytest.fixture(scope="module")
def search():
    """Seventy kept columns with long names, and a cluster of twenty."""
    rng, frame = np.random.default_rng(0), planted().rename(columns={"n0": "Coût “total”"})
    many = pd.DataFrame(rng.normal(size=(400, 70))).add_prefix("a_long_name_without_any_space_in_it_")
    copies = pd.DataFrame(frame.n1.to_numpy()[:, None] + 0.2 * rng.normal(size=(400, 19))).add_prefix("copy")
    table = pd.concat([frame, many, copies], axis=1)
    return FeatureSearch(target="y", model="linear", keep=list(many), thresholds=[0.999, 0.9], trials=2).fit(
        table
    )


@pytest.fixture(scope="module")
def address(search, tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    assert files.write_pictures(search.result_, folder, "abc") == []
    return (folder / "report.html").as_uri()


def opened(browser, address, **options):
    page = browser.new_context(offline=True, **options).new_page()
    page.goto(address)
    return page


def test_print_has_every_row(browser, address, search):
    page = opened(browser, address)
    clipped = "boxes => boxes.filter(box => box.scrollHeight > box.clientHeight + 1).length"
    assert page.locator(".scroll").evaluate_all(clipped) >= 2
    page.emulate_media(media="print")
    assert page.locator(".scroll").evaluate_all(clipped) == 0
    assert page.locator("#chosen tbody tr").count() == len(search.features_)


def test_nothing_is_off_the_screen_of_a_phone(browser, address):
    page = opened(browser, address, viewport={"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    outside = "all => all.filter(c => c.getBoundingClientRect().right > 390 || c.scrollWidth > c.clientWidth)"
    assert page.locator("td").evaluate_all(f"{outside}.map(c => c.textContent)") == []


def test_the_tables_are_there_without_scripts(browser, address, search):
    page = opened(browser, address, java_script_enabled=False)
    assert page.locator("#decisions td:first-child").all_text_contents() == list(search.feature_names_in_)
    assert not page.locator("#slider").is_visible() and not page.locator("#search").is_visible()


def test_the_slider_marks_each_thresholds_own_list_and_survives_back(browser, address, search):
    page = opened(browser, address)
    page.fill("#slider", "0")
    expect(page.locator("#clusters-count")).to_contain_text("0.9: 96 columns in 76 clusters")
    representatives = search.result_.representatives[0.9]
    assert page.locator("#clusters b").all_text_contents() == [representatives["n1"], representatives["a"]]
    page.locator("#clusters").get_by_text("and 8 more").click()
    assert page.locator("#clusters li").first.inner_text().count("copy") == 19
    page.fill("#slider", "2")
    page.goto("about:blank")
    page.go_back()
    expect(page.locator("#clusters-count")).to_contain_text("1: 96 columns in 96 clusters")
    assert page.input_value("#slider") == "2"


def test_the_search_forgives_spelling_and_can_show_only_the_dropped(browser, address, search):
    page = opened(browser, address)
    page.fill("#search", " 'COUT\"total ")
    assert page.locator("#decisions td").first.text_content() == "Coût “total”"
    page.fill("#search", "")
    page.check("#dropped")
    dropped = [name for name in search.feature_names_in_ if name not in search.features_]
    assert page.locator("#decisions td:first-child").all_text_contents() == dropped


def test_a_filter_names_its_rule_and_lists_its_picks_in_order(browser, tmp_path):
    result = job.run_filters(
        job.prepare_filter(planted(), FilterSettings(target="y", criterion="jmi", max_features=4))
    )
    files.write_pictures(result, tmp_path, "abc")
    page = opened(browser, (tmp_path / "report.html").as_uri())
    assert page.locator("#chosen td:first-child").all_text_contents() == result.ranking.feature.tolist()
    text = page.inner_text("body")
    assert "says most about the target (representative=relevance)" in text and "jmi ranks a column by" in text
