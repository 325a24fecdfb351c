"""When a scan counts as complete, which series are analysed, and how long things are kept."""

from unittest.mock import patch

import pytest

from tests.integration.harness import PLANES, Site, audit_lines, images, reports, same_visit, site_with_pacs
from tests.integration.peers import RawSender
from tests.integration.tools import wait_until


@pytest.fixture
def site(tmp_path):
    with site_with_pacs(tmp_path) as site:
        yield site


def jobs(site):
    """The image count of each analysis that has begun."""
    path = site.data / "jobs"
    return [int(line) for line in path.read_text().split()] if path.exists() else []


def catch_up(site):
    """Do all that is due at this moment, so that what has not happened will not."""
    scheduler, idle = site.node._scheduler, []
    real = scheduler.next_job
    with patch.object(scheduler, "next_job", lambda: real() or idle.append(None)):
        wait_until(lambda: idle, "the scheduler to find nothing to do")


def test_the_analysis_starts_early_and_its_result_waits_for_two_quiet_seconds(site):
    site.send(images())
    site.pass_time(1.9)
    wait_until(lambda: jobs(site) == [6], "the analysis")
    catch_up(site)
    assert site.records.scans() == []
    site.settle(0.2)
    assert (jobs(site), site.records.scan(1).delivery) == ([6], "delivered")


def test_an_image_within_the_quiet_time_withdraws_the_early_result(site):
    series = images()
    site.send(series[:3])
    site.pass_time(1.5)
    wait_until(lambda: jobs(site) == [3], "the analysis")
    site.send(series[3:])
    site.settle(2.1)
    assert [report.InstanceNumber for report in reports(site.received(series))] == [6]
    assert len(list((site.data / "results").iterdir())) == 1


@pytest.mark.parametrize(("every_s", "counts"), [(5, [1, 10]), (20, [1, 2, 10]), (1, [10])])
def test_a_slow_sender_gets_few_reports_and_costs_few_analyses(site, every_s, counts):
    series = images(10)
    with RawSender(site.port) as sender:
        for image in series:
            sender.store(image)
            site.pass_time(every_s)
            catch_up(site)
    site.settle()
    assert [report.InstanceNumber for report in reports(site.received(series))] == counts
    assert len(jobs(site)) <= 3


def test_a_forwarded_study_gives_a_result_for_its_localizer_alone(site):
    localizer = images(SeriesDescription="Scout")
    visit = same_visit(localizer)
    diagnostic = [
        *images(4, ("sagittal",), SeriesDescription="t2_tse_sag", SeriesNumber=2, **visit),
        *images(4, ("coronal",), SeriesDescription="t1_tse_cor", SeriesNumber=3, **visit),
    ]
    site.send(localizer)
    site.pass_time(1.5)
    site.send(diagnostic)
    site.pass_time(0.6)  # the other series do not hold the localizer up
    wait_until(lambda: site.scans_of(localizer), "the result")
    site.settle(20)
    assert [report.InstanceNumber for report in reports(site.received(localizer))] == [6]
    skipped = site.scans_of(localizer, state="skipped")
    assert sorted(scan.series_description for scan in skipped) == ["t1_tse_cor", "t2_tse_sag"]
    assert "one plane; its pixels of 2 mm are finer than 4.5 mm" in skipped[0].reason
    wait_until(lambda: len(audit_lines(site.data, "deletion")) == 2, "the skipped pixels to go")
    assert len(site.spooled()) == 6


def test_any_one_sign_makes_a_localizer(site):
    planes, coarse = (
        images(6, tuple(PLANES), SeriesDescription="x"),
        images(pixel_mm=7.8, SeriesDescription="x"),
    )
    apart = images(2, SeriesDescription="x")
    apart += images(2, ("coronal",), SeriesDescription="x", SeriesNumber=2, **same_visit(apart))
    site.send(planes + coarse + apart)
    site.settle()
    assert [site.scans_of(each)[0].image_count for each in (planes, coarse, apart)] == [6, 6, 4]


def test_a_series_whose_second_plane_comes_late_loses_no_image(site):
    series = images(4, ("axial", "coronal"), SeriesDescription="x")
    site.send(series[::2])
    site.settle(5)
    assert site.records.scan(1).state == "skipped"
    site.send(series[1::2])
    site.settle()
    assert (site.records.scan(1).state, site.records.scan(1).image_count) == ("located", 4)
    assert len(site.spooled()) == 4


@pytest.mark.parametrize(
    ("rule", "analysed"),
    [
        ({"names": ["plan"], "several_planes": False}, ["Plan"]),
        ({"only": False}, ["Plan", "localizer", "t2"]),
    ],
)
def test_the_rule_is_configurable(tmp_path, rule, analysed):
    with Site(tmp_path, localizers=rule) as site:
        site.send(
            images(SeriesDescription="Plan") + images(6, tuple(PLANES)) + images(SeriesDescription="t2")
        )
        site.settle()
        assert sorted(scan.series_description for scan in site.records.scans()) == analysed


def test_lifetimes_and_that_a_part_never_replaces_the_whole(site):
    series = images()
    site.send(series)
    site.settle(23 * 3600)
    assert len(site.spooled()) == 6
    site.pass_time(2 * 3600)
    wait_until(lambda: not site.spooled(), "the images to expire")
    for again in (series[:2], series):
        site.send(again)
        site.settle()
    assert (len(site.received(series)), site.records.scan(1).image_count, jobs(site)) == (2, 6, [6])
    site.pass_time(31 * 86400)
    wait_until(lambda: len(audit_lines(site.data, "deletion")) == 3, "the result to expire")
    assert [line["what"] for line in audit_lines(site.data, "deletion")] == ["images", "images", "scan"]
    assert (site.records.scans(), list((site.data / "results").iterdir())) == ([], [])
    site.pass_time(367 * 86400)
    wait_until(
        lambda: {line.get("what") for line in audit_lines(site.data)} == {"audit"}, "the audit to expire"
    )


def test_a_clock_set_back_holds_nothing_up(site):
    site.send(images())
    site.pass_time(1)
    catch_up(site)
    site.pass_time(-3600)
    catch_up(site)
    site.settle(3)
    assert site.records.scan(1).delivery == "delivered"
