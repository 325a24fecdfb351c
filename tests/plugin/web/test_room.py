"""The control room's page."""

import re
import time

import pytest
from playwright.sync_api import expect

from algorithms.live.progress import Level, LiveProgress
from algorithms.result import Position
from plugin.node.store.records import Cause, Obstacle
from plugin.web.room import MISSED_FOR_S, SHOWN_FOR_S
from tests.plugin.web.site import HALF_KNOWN, MATCHES, MISMATCH, serving

ROOM = "room?scanner=MR1"
CALM, CALLING = "MR1 · Scoutmark", "▲ CHECK POSITION · MR1 · Scoutmark"
SKIPPED = {"found": None, "obstacle": Obstacle(Cause.NOT_LOCALIZER, "Not a localizer")}
REFUSED = {"found": None, "obstacle": Obstacle(Cause.UNREADABLE, "It is damaged")}
OLD = {"age_s": SHOWN_FOR_S + 1}
#: Counts the notes that the page plays, and keeps its notifications, of which a headless browser shows none.
LISTEN = """
window.notes = 0;
const start = OscillatorNode.prototype.start;
OscillatorNode.prototype.start = function (at) { window.notes += 1; start.call(this, at); };
window.shown = new Set();
window.Notification = class extends EventTarget {
  static permission = "default";
  static requestPermission() { this.permission = "granted"; }
  constructor(title) { super(); this.title = title; window.shown.add(this); }
  close() { window.shown.delete(this); }
};
"""


def headline(site):
    return re.search(r'<h2 aria-live="assertive">(.*)</h2>', site.ask(ROOM).text)[1]


def sign(page):
    return page.locator("#sign h2")


@pytest.mark.parametrize(
    ("first", "then", "same_exam", "expected"),
    [
        ({}, SKIPPED, True, "POSITION MATCHES"),
        ({}, {"found": HALF_KNOWN}, True, "POSITION MATCHES"),
        ({}, {"scanner": "MR2", "found": MISMATCH}, False, "POSITION MATCHES"),
        ({}, {"found": None}, True, "CHECKING…"),
        ({}, {"found": None}, False, "CHECKING…"),
        ({}, REFUSED, True, "POSITION NOT CHECKED"),
        ({}, SKIPPED, False, "POSITION NOT CHECKED"),
        (OLD, SKIPPED, True, "WAITING FOR A LOCALIZER"),
        ({"age_s": -SHOWN_FOR_S - 60}, SKIPPED, True, "WAITING FOR A LOCALIZER"),  # the clock was set back
        ({"found": MISMATCH}, {"found": None}, True, "CHECK POSITION"),
        ({"found": MISMATCH, **OLD}, SKIPPED, True, "CHECK POSITION"),
    ],
)
def test_green_only_for_the_patient_on_the_table(site, first, then, same_exam, expected):
    scan = site.add("A1", **first)
    site.add("A2", exam_id=scan.exam_id if same_exam else None, **then)
    assert headline(site) == expected


def test_a_node_that_cannot_work_shows_no_tick_but_keeps_its_alarm(site):
    site.add("A1")
    site.problems.append("The disk is full.")
    assert headline(site) == "NODE HAS A FAULT"
    site.add("A2", MISMATCH)
    assert headline(site) == "CHECK POSITION"


def test_a_mistyped_scanner_is_pointed_out(site):
    site.add("A1")
    assert "No scanner of this name" in site.ask("room?scanner=MR-1").text
    assert "No scanner of this name" not in site.ask(ROOM).text


def test_a_late_click_does_not_acknowledge_a_newer_alarm(site):
    scan = site.add("A1", MISMATCH)
    seen = site.alarm(scan).raised_at
    site.store.ledger.raise_alarm(scan.exam_id, MISMATCH)
    site.press(f"exams/1/acknowledge?raised_at={seen}")
    assert site.alarm(scan).acknowledged_at is None


def test_which_alarms_call(site):
    def calling():
        return site.ask(ROOM).text.count("data-calls")

    corrected = site.add("A1", MISMATCH)
    site.add("A1", MATCHES, exam_id=corrected.exam_id)
    site.store.ledger.clear_alarm(corrected.exam_id)
    assert (calling(), "cleared it" in site.ask(ROOM).text) == (0, True)
    site.add("A2", MISMATCH)
    site.add("A3", MISMATCH)
    assert calling() == 2
    site.store.clock = lambda: time.time() + MISSED_FOR_S
    assert calling() == 1


def test_an_alarm_calls_until_it_is_acknowledged(page, site):
    page.add_init_script(LISTEN)
    site.add("A0")
    page.goto(site.url + "room")
    page.get_by_role("link", name="MR1").click()
    page.get_by_label("Notification").check()
    page.get_by_label("Sound").check()
    page.wait_for_function("() => notes === 3")  # the sample
    expect(page).to_have_title(CALM)

    scan = site.add("A1", MISMATCH)
    expect(page).to_have_title(CALLING)
    assert sign(page).evaluate("e => parseFloat(getComputedStyle(e).fontSize)") > 80
    page.wait_for_function("() => notes >= 9")
    assert page.evaluate("[...shown].map(each => each.title)") == ["MR1: CHECK POSITION"]
    expect(page.locator("link[rel=icon]")).to_have_attribute("href", "/static/alarm.svg")

    page.get_by_role("button", name="Acknowledge").press("Enter")
    expect(page).to_have_title(CALM)
    expect(sign(page)).to_have_text("CHECK POSITION")
    page.wait_for_function("() => shown.size === 0")
    page.keyboard.press("Tab")
    for pressed, mark in (("true", True), ("false", None)):
        page.keyboard.press("Space")
        expect(page.get_by_role("button", name="True alarm")).to_have_attribute("aria-pressed", pressed)
        assert site.alarm(scan).mark is mark
    page.reload()
    expect(page.get_by_label("Sound")).to_be_checked()


def test_the_next_patient_does_not_hide_an_alarm(page, site):
    missed = site.add("A1", MISMATCH)
    page.goto(site.url + ROOM)
    site.add("A2")
    expect(sign(page)).to_have_text("POSITION MATCHES")
    expect(page.locator(".missed")).to_contain_text("A1")
    expect(page).to_have_title(CALLING)
    page.get_by_role("button", name="False alarm").click()
    expect(page).to_have_title(CALM)
    assert site.alarm(missed).mark is False


def test_a_pre_scan_is_followed(page, site):
    scan = site.add("A1", None)
    page.goto(site.url + ROOM)

    def advance(levels, *, neck_ahead=False):
        body = tuple(Level(10.0 * level, (-150, 150), "chest") for level in range(levels))
        progress = LiveProgress(Position("FFS", "feet_first"), neck_ahead, levels, 10.0 * levels, body)
        site.store.ledger.record_progress(scan.id, progress)
        expect(page.locator(".steps")).to_contain_text(f"{10 * levels} mm")
        return page.locator("#pre-scan path").bounding_box()["height"]

    length = advance(31)
    expect(sign(page)).to_have_text("PRE-SCAN RUNNING")
    expect(page.locator(".steps")).to_contain_text("Enters feet first")
    assert advance(121, neck_ahead=True) == pytest.approx(4 * length, rel=0.01)
    expect(sign(page)).to_have_text("NECK AHEAD")
    site.store.ledger.record_early_alarm(scan.id, MISMATCH)
    advance(125, neck_ahead=True)
    expect(sign(page)).to_have_text("CHECK POSITION")


@pytest.mark.parametrize("loss", ["stopped", "silent"])
def test_without_the_node_there_is_no_tick(page, site, loss):
    site.add("A1")
    page.goto(site.url + ROOM)
    expect(page.get_by_text("NO CONNECTION")).to_be_hidden()
    if loss == "stopped":
        site.server.stop()
    else:
        page.route("**/room?*", lambda route: None)
    expect(page.get_by_text("NO CONNECTION")).to_be_visible()
    expect(page.get_by_text("POSITION MATCHES")).to_be_hidden()
    expect(page).to_have_title(f"NO CONNECTION · {CALM}")
    page.unroute_all(behavior="ignoreErrors")
    if loss == "stopped":
        site.start()
    expect(page.get_by_text("POSITION MATCHES")).to_be_visible()


def test_a_tick_lapses_if_the_script_never_came(page, site):
    site.add("A1")
    page.route("**/room.js", lambda route: route.abort())
    page.goto(site.url + ROOM)
    expect(sign(page)).to_have_text("POSITION MATCHES")
    expect(sign(page)).to_be_hidden()


def test_behind_a_password_that_is_in_the_bookmark(page, tmp_path):
    with serving(tmp_path, password="secret") as site:
        page.goto(site.url.replace("//", "//anyone:secret@") + ROOM)
        site.add("A1", MISMATCH)
        page.get_by_role("button", name="Acknowledge").click()
        expect(page.get_by_role("button", name="Acknowledged")).to_be_visible()
        assert page.workers


def test_an_alarm_outlasts_the_node_and_a_lost_click_is_reported(page, site):
    site.add("A1", MISMATCH)
    page.goto(site.url + ROOM)
    site.server.stop()
    expect(page.get_by_text("NO CONNECTION")).to_be_visible()
    page.get_by_role("button", name="Acknowledge").click()
    expect(page.locator("#unsaved")).to_contain_text("was not saved")
    expect(page).to_have_title(f"NO CONNECTION · {CALLING}")
