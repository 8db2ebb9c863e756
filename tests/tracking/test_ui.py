import re
import signal
import urllib.request

import pytest
from playwright.sync_api import expect

from tests.support.commands import Project, finish, read_until
from tests.support.servers import free_port


@pytest.fixture
def page(browser, server):
    """The UI's assistant would make the server call out, so only plain requests to it may pass."""
    context = browser.new_context(viewport={"width": 1700, "height": 4400})
    context.add_init_script(
        "try { localStorage.setItem('mlflow.assistant.fab.autoOpenedOnFirstLoad_v1', 'true') } catch {}"
    )

    def guard(route):
        url = route.request.url
        calls_out = "api/" in url and re.search("assistant|gateway|telemetry", url)
        route.continue_() if url.startswith(f"{server.uri}/") and not calls_out else route.abort()

    context.route("**/*", guard)
    expect.set_options(timeout=60_000)
    yield context.new_page()
    context.close()


def test_the_printed_link_opens_the_thresholds_and_the_report_works_inside_mlflow(server, page, tmp_path):
    project = Project(tmp_path, MLFLOW_TRACKING_URI=server.uri)
    experiment = project.client.create_experiment(
        "browser", tags={"mlflow.note.content": "Our own words.", "team": "risk"}
    )
    done = project.featsel("run", "--experiment", "browser")
    link = re.search(r"See: +(\S+)", done)[1]
    tags = project.client.get_experiment(experiment).tags
    assert (
        tags["team"] == "risk"
        and tags["mlflow.note.content"].startswith("Our own words.")
        and link in tags["mlflow.note.content"]
    )

    assert f"(run {done.run_id[:8]})" in tags["mlflow.note.content"]

    page.goto(link)
    expect(page.get_by_text("threshold 0.90 · 19 features").first).to_be_visible()
    chosen = f"chosen · {len(project.load(done.run_id))} features"
    rows = page.locator(".ag-row[row-index='0'], .ag-row[row-index='1']").filter(has_text="features")
    expect(rows).to_contain_text(["all columns · 30 features", chosen])
    expect(page.locator(".js-plotly-plot .scatterlayer .point")).to_have_count(8 + 8 + 9)
    for chart in (0, 1):  # the difference and its error
        expect(page.locator(".barlayer:has(.point)").nth(chart).locator(".point")).to_have_count(8)
    expect(page.locator(".ag-row[row-index='8']").first).to_contain_text("of 30 features")
    expect(page.locator(".parcoords").first).to_be_visible()
    # A dendrogram and importances for each run. MLflow's releases fetch them in different ways.
    pictures = page.locator("img[src^='blob:'], img[src*='get-artifact']")
    expect(pictures).to_have_count(2 * 8)
    expect(pictures.last).not_to_have_js_property("naturalWidth", 0)
    page.screenshot(path=tmp_path / "thresholds.png")

    page.goto(f"{server.uri}/#/experiments/{experiment}/runs/{done.run_id}?workflowType=machine_learning")
    expect(page.get_by_text("of 30 columns for").first).to_be_visible()
    expect(page.get_by_role("link", name="Compare thresholds").first).to_have_js_property("href", link)
    page.screenshot(path=tmp_path / "parent.png")
    with page.expect_popup() as opened:
        page.get_by_role("link", name="Open the report").first.click()
    page = opened.value
    report = page.frame_locator("iframe")
    for stop, clusters in (("3", 19), ("0", 9)):
        report.locator("#slider").fill(stop)
        expect(report.locator("#clusters-count")).to_contain_text(f"30 columns in {clusters} clusters")
    page.screenshot(path=tmp_path / "report.png")


def test_featsel_ui_serves_the_local_store_and_prints_the_link(finished):
    port = free_port()
    process = finished.start("featsel", "ui", finished.run_id, "--port", port)
    try:
        printed = read_until(process, "Open ")
        assert f"http://127.0.0.1:{port}/#/experiments/1/runs?" in printed and finished.run_id in printed
        address = f"http://127.0.0.1:{port}/api/2.0/mlflow/runs/get?run_id={finished.run_id}"
        assert b"cv_score" in urllib.request.urlopen(address).read()
        assert printed.splitlines()[-1] in finished.featsel("ui", finished.run_id, "--port", port)
    finally:
        process.send_signal(signal.SIGTERM)
        finish(process)
    with pytest.raises(OSError):
        urllib.request.urlopen(address)
