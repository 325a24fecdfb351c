"""The page in headless Chromium."""

import json

import pytest
from playwright.sync_api import expect, sync_playwright

from plugin.config import Destination
from tests.integration.tools import free_port, storescp, tool
from tests.plugin.web.site import NO_BODY, send, site

MARKUP = '"><img src=x onerror=alert(1)>{{7*7}}'
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    flags = [
        "--disable-gpu",
        "--disable-quic",
        "--disable-background-networking",
        "--disable-component-update",
    ]
    path = tool("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=flags)


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        context.set_default_timeout(60_000)
        yield context.new_page()


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with site(tmp_path_factory.mktemp("site")) as running:
        send(running, "A1", StationName="MR1", AcquisitionDateTime="20260102030405")
        send(running, "A2", StationName="MR1", position="FFS")
        send(running, "A3", position="HFP")
        send(running, "A4", StationName="<b>MR</b>", SeriesDescription=MARKUP)
        send(running, "A5", PixelSpacing=None)
        send(running, "A6", ["axial"], SeriesDescription="t2_tse")
        yield running


def accessions(page):
    return page.locator("#rows td:nth-child(5)")


def test_the_list(page, node):
    addresses, errors = [], []
    page.on("request", lambda request: addresses.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.goto(node.web.url)
    expect(accessions(page)).to_have_text(["A5", "A4", "A3", "A2", "A1"])
    for text in ("2026-01-02 03:04:05", "MR1", "localizer", "POSITION MATCHES", "Nothing to send"):
        expect(page.locator("#rows tr").last).to_contain_text(text)
    expect(page.locator("#rows tr", has=page.get_by_text("A3", exact=True))).to_contain_text("CALLER")
    expect(page.locator("#rows tr", has=page.get_by_text("A5", exact=True))).to_contain_text("REFUSED")
    expect(page.locator("tr.mismatch")).to_contain_text("Lies head first, supine; typed FFS")
    expect(page.locator("#rows img").last).not_to_have_js_property("naturalWidth", 0)
    assert all(address.startswith(node.web.url) for address in addresses)
    assert not errors


def test_dicom_text_stays_text(page, node):
    page.goto(node.web.url)
    page.get_by_label("Scanner").select_option("<b>MR</b>")
    expect(accessions(page)).to_have_text(["A4"])
    expect(page.locator("#rows")).to_contain_text(MARKUP)
    page.get_by_text("POSITION MATCHES", exact=True).click()
    expect(page.locator(".facts")).to_contain_text(MARKUP)
    assert page.locator("[onerror], bdi b").count() == 0


def test_filters_and_paging(page, node, monkeypatch):
    page.goto(node.web.url)
    page.get_by_label("State").select_option("mismatch")
    expect(accessions(page)).to_have_text(["A2"])
    page.get_by_label("State").select_option("skipped")
    expect(accessions(page)).to_have_text(["A6"])
    page.get_by_text("Clear").click()
    page.get_by_label("Accession number").fill(" A3 ")
    page.get_by_role("button", name="Filter").click()
    expect(accessions(page)).to_have_text(["A3"])
    monkeypatch.setattr("plugin.web.pages.PAGE_ROWS", 1)
    page.goto(node.web.url + "?scanner=MR1")
    expect(accessions(page)).to_have_text(["A2"])
    page.get_by_role("link", name="Older").click()
    expect(accessions(page)).to_have_text(["A1"])
    expect(page.get_by_role("link", name="Older")).to_have_count(0)


def test_a_scan(page, node):
    page.goto(node.web.url)
    page.get_by_text("CHECK POSITION", exact=True).click()
    expect(page.locator(".verdict")).to_contain_text("head and feet are swapped")
    expect(page.locator("tr", has_text="Neck").locator("td")).to_have_text(["Neck", "3", "12", "-41", "14"])
    expect(page.locator("figure img").first).not_to_have_js_property("naturalWidth", 0)
    with page.expect_download() as download:
        page.get_by_text("result.json").click()
    assert json.loads(download.value.path().read_text())["position"]["mismatch"] is True


@pytest.mark.parametrize(
    ("accession", "reason"), [("A3", NO_BODY), ("A5", "Pixel Spacing"), ("A6", "localizer")]
)
def test_the_reason_for_no_answer(page, node, accession, reason):
    page.goto(f"{node.web.url}scans/{accession[1]}")
    expect(page.locator(".verdict")).to_contain_text(reason)


@pytest.mark.parametrize("path", ["", "scans/2", "queues"])
def test_nothing_overflows_a_tablet(page, node, path):
    page.set_viewport_size({"width": 768, "height": 1024})
    page.goto(node.web.url + path)
    too_wide = (
        "[...document.querySelectorAll('html, .card')].filter(e => e.scrollWidth > e.clientWidth).length"
    )
    assert page.evaluate(too_wide) == 0


def test_the_page_follows_the_node_and_says_when_it_cannot(page, tmp_path):
    port = free_port()
    with site(tmp_path, (Destination(ae_title="PACS", host="127.0.0.1", port=port),)) as node:
        page.goto(node.web.url)
        expect(page.locator("#rows")).to_contain_text("No scans yet")
        page.get_by_label("Accession number").fill("half typed")
        send(node, "B1")
        expect(page.locator("#rows")).to_contain_text("Waiting")
        expect(page.get_by_label("Accession number")).to_have_value("half typed")

        page.get_by_role("link", name="Destinations").click()
        expect(page.locator("tr", has_text="PACS")).to_contain_text("Unreachable")
        page.get_by_role("button", name="Retry now").click()
        with storescp(tmp_path / "pacs", port=port):
            expect(page.locator("tr", has_text="PACS")).to_contain_text("All delivered")
        assert any('"retry"' in path.read_text() for path in (tmp_path / "data/audit").iterdir())

        expect(page.get_by_role("alert")).to_be_hidden()
        page.context.set_offline(True)
        expect(page.get_by_role("alert")).to_contain_text("Not updating since")
        page.context.set_offline(False)
        expect(page.get_by_role("alert")).to_be_hidden()
    expect(page.get_by_role("alert")).to_contain_text("the node does not answer")
