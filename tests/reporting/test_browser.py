import shutil
from importlib.util import find_spec

import pytest

from tests.reporting.every_report import named
from tests.support import unavailable

KINDS = ["audit", "trace", "plan", "response"]
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not (program and find_spec("playwright")):
        unavailable("the browser tests need playwright, and chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def tab(browser):
    """Offline, so that even a faulty page reaches nobody."""
    context = browser.new_context(offline=True)
    yield context.new_page()
    context.close()


def test_the_filter_narrows_by_text_and_severity(tab, incident, incident_pages):
    tab.goto(incident_pages["audit"].path.as_uri())
    rows, groups = tab.locator("#findings .row:visible"), tab.locator("#findings .group:visible")
    at_first = rows.count()

    folded = next(group for group in incident.report.groups if group.rule.id == "lineage-gap")
    subject = folded.examples[-1].subject
    tab.fill("#filter input", subject.upper())
    assert rows.count() >= 1
    assert all(subject in text for text in rows.all_inner_texts())

    tab.fill("#filter input", "https://help.larkspur-hotels.example")
    assert "hxxps://help[.]" in rows.first.inner_text()

    tab.fill("#filter input", "no such words anywhere")
    assert groups.count() == 0
    assert tab.inner_text("#filter output").startswith("0 of ")

    tab.fill("#filter input", "")
    assert rows.count() == at_first
    tab.select_option("#filter select", "critical")
    assert {group.get_attribute("data-severity") for group in groups.all()} == {"critical"}


def assert_nothing_runs_or_loads(tab, path):
    requests, complaints = [], []
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("console", lambda message: complaints.append(message.text))
    tab.on("pageerror", lambda error: complaints.append(error))
    address = path.as_uri()
    tab.goto(address)
    assert tab.evaluate("window.owned") is None
    assert requests == [address]
    assert complaints == []
    # The content policy would hide an element that got through, by blocking what it loads.
    active = "script, img, iframe, object, embed, link, form, a:not([href^='#'])"
    assert tab.eval_on_selector_all(active, "all => all.map(each => each.tagName)") == ["SCRIPT"]


@pytest.mark.parametrize("kind", KINDS)
def test_nothing_from_the_store_runs_or_loads(tab, hostile_pages, kind):
    assert_nothing_runs_or_loads(tab, hostile_pages[kind].path)


@pytest.mark.parametrize("name", named("html"))
def test_nothing_runs_or_loads_in_any_kind_of_report(tab, hostile, name):
    assert_nothing_runs_or_loads(tab, hostile.report(name))


def test_the_content_policy_stops_a_script_that_got_through(tab, incident_pages, tmp_path):
    source = incident_pages["audit"].source.replace("<main>", "<main><script>owned=1</script>")
    (tmp_path / "page.html").write_text(source, encoding="utf-8")
    tab.goto((tmp_path / "page.html").as_uri())
    assert tab.evaluate("window.owned") is None
    assert tab.is_visible("#filter")


@pytest.mark.parametrize("kind", KINDS)
def test_pages_fit_a_phone(tab, incident_pages, hostile_pages, kind):
    tab.set_viewport_size({"width": 360, "height": 740})
    for pages in (incident_pages, hostile_pages):
        tab.goto(pages[kind].path.as_uri())
        assert tab.evaluate("document.documentElement.scrollWidth") == 360
        cells = tab.eval_on_selector_all("td", "cells => cells.map(cell => cell.clientWidth)")
        assert all(width > 30 for width in cells)
