"""The pages of an exam, of the destinations and of the report, in Chromium."""

import csv
from datetime import date

import pytest
from playwright.sync_api import expect

from plugin.node.store.mending import Selection
from plugin.node.store.peers import Attempt
from plugin.node.store.records import Trouble
from tests.plugin.web.site import MISMATCH

DAY_S = 86400
TOO_WIDE = (
    "[...document.querySelectorAll('html, .card, .sign')].filter(e => e.scrollWidth > e.clientWidth).length"
)


def attempt(site, trouble, error):
    site.store.deliveries.peers.record("PACS", Attempt(trouble=trouble, error=error, holds_queue=True))


def test_an_exam_and_its_downloads(page, site):
    site.file(site.add("A1", MISMATCH))
    page.goto(site.url + "exams/1")
    expect(page.locator("#verdict")).to_contain_text("head and feet are swapped")
    expect(page.locator("tr", has_text="Neck").locator("td")).to_have_text(["Neck", "3", "12", "-41", "14"])
    expect(page.locator("figure img").first).not_to_have_js_property("naturalWidth", 0)
    expect(page.locator("#downloads a")).to_contain_text(["Structured Report", "Summary", "JSON", "Mesh"])
    with page.expect_download() as download:
        page.get_by_role("link", name="Mesh of the body").click()
    assert download.value.suggested_filename == "scoutmark-scan-1-body-surface.stl"
    assert download.value.path().read_text() == "body-surface.stl"


def test_a_scan_that_another_has_overruled_says_so(site):
    first = site.add("A1")
    assert "another gives" not in site.ask("scans/1").text
    site.add("A1", MISMATCH, exam_id=first.exam_id)
    assert '<a href="/exams/1">CHECK POSITION</a>' in site.ask("scans/1").text


def test_pictures_of_an_earlier_verdict_are_not_shown(site):
    scan, paths = site.file(site.add("A1")), ("", "exams/1", "room?scanner=MR1")
    assert all(".png" in site.ask(path).text for path in paths)
    site.store.ledger.record_finding(scan.id, "more images", MISMATCH)
    assert not any(".png" in site.ask(path).text for path in paths)


def test_a_scan_expires_while_it_is_open(page, site):
    site.file(site.add("A1"))
    page.goto(site.url + "scans/1")
    site.expire()
    expect(page.locator("main")).to_contain_text("This has expired")
    expect(page.locator("main")).not_to_contain_text("A1")
    expect(page.locator("#stale")).to_be_hidden()
    assert "This has expired" in site.ask("exams/1").text


@pytest.mark.parametrize("width", [1024, 768])
def test_long_names_on_a_small_screen(page, site, width):
    names = {"scanner": "W" * 16, "series_description": "W" * 64, "body_part": "W" * 16}
    site.file(site.add("W" * 16, MISMATCH, **names), ["PACS"])
    attempt(site, Trouble.BUSY, "W" * 64)
    page.set_viewport_size({"width": width, "height": 768})
    for path in ("queues", "report", "room?scanner=" + "W" * 16, "", "exams/1"):
        page.goto(site.url + path)
        assert page.evaluate(TOO_WIDE) == 0, path
        if path in ("", "exams/1"):
            expect(page.get_by_role("link", name="Waiting")).to_be_in_viewport()
    assert page.get_by_alt_text("SAR").bounding_box()["width"] > 700


@pytest.mark.parametrize("path", ["queues", "exams/1"])
def test_the_present_cause_in_the_peers_words(site, path):
    site.file(site.add("A1"), ["PACS"])
    attempt(site, Trouble.UNREACHABLE, "Connection refused")
    assert "Unreachable</span> since" in site.ask(path).text
    for trouble, words in ((Trouble.BUSY, "A700: Archive volume full"), (Trouble.DENIED, "HTTP 401")):
        attempt(site, trouble, words)
        text = site.ask(path).text
        assert words in text
        assert "Unreachable" not in text
        assert "Connection refused" not in text


def test_retry_shows_its_outcome_and_the_waiting_exams(page, site):
    site.file(site.add("A1"), ["PACS"])
    site.add("A2")
    attempt(site, Trouble.UNREACHABLE, "Connection refused")
    page.goto(site.url + "queues")
    page.get_by_role("button", name="Retry now").click()
    expect(page.locator(".queues")).to_contain_text("Trying now")
    attempt(site, Trouble.UNREACHABLE, "Connection refused")
    expect(page.locator(".queues [role=status]")).to_contain_text("failed")
    assert site.audited("retry")
    page.get_by_role("link", name="2 objects of 1 exam waiting").click()
    expect(page.locator("#rows td:nth-child(5)")).to_have_text(["A1"])


def test_a_discarded_queue_is_neither_unreachable_nor_delivered(site):
    site.store.deliveries.peers.record("PACS", Attempt(delivered=True))
    assert "All delivered" in site.ask("queues").text
    site.file(site.add("A1"), ["PACS"])
    attempt(site, Trouble.UNREACHABLE, "Connection refused")
    site.store.mending.discard(Selection(destination="PACS"), pending_too=True)
    text = site.ask("queues").text
    assert "Nothing waiting" in text
    assert "2 objects given up" in text
    assert "Unreachable" not in text
    assert "All delivered" not in text


def test_the_report_and_its_csv_outlive_the_pictures(page, site):
    site.add("A0", age_s=9 * DAY_S, body_part="KNEE")
    site.add("A1", body_part="KNEE")
    site.add("A2", MISMATCH, body_part="KNEE")
    site.expire()
    page.goto(site.url + "report")
    cells = page.locator("#counts tbody td")
    expect(cells).to_have_text(["MR1", "KNEE", "3", "2", "1", "0", "0", "0", "1"])
    page.get_by_label("From").fill(str(date.fromordinal(date.today().toordinal() - 2)))
    page.get_by_role("button", name="Show").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Exams since")
    page.get_by_role("button", name="False").click()
    expect(cells).to_have_text(["MR1", "KNEE", "2", "1", "1", "0", "0", "1", "0"])
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    counts, alarm = csv.DictReader(download.value.path().read_text().splitlines())
    assert (counts["exams"], counts["false_alarms"], alarm["mark"]) == ("2", "1", "false")
