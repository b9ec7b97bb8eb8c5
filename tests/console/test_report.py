"""The monthly report, against a month that can be worked out by hand."""

import re
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import tomlkit
from playwright.sync_api import expect
from typer.testing import CliRunner

from stream_ad import Command
from stream_ad.alarms.asset_alarms import AssetAlarms
from stream_ad.alarms.findings import Finding
from stream_ad.alarms.records import Commissioning, Explanation
from stream_ad.broker.kafka import KafkaBroker
from stream_ad.cases.book import CaseBook
from stream_ad.cases.records import CaseAlarm, CaseChange
from stream_ad.cli import build_app
from stream_ad.cli.standalone.services import open_standalone
from stream_ad.console.report import journal
from stream_ad.console.report.figures import gather_report
from stream_ad.console.report.month import Month
from stream_ad.console.report.page import answer_times, render
from stream_ad.errors import StreamAdError
from stream_ad.plant_tree import PlantTree
from stream_ad.results import Status
from stream_ad.settings import Settings
from stream_ad.settings.plant import PlantSettings
from stream_ad.storage.influx import InfluxStore
from stream_ad.storage.sqlite import SqliteStore
from tests.console.cases import enter
from tests.console.looking import button, expect_sound_page, visit
from tests.console.staged import staged
from tests.servers import wait_for
from tests.storage import results

MINUTE = 60_000
HOUR = 60 * MINUTE
START_MS = 1_759_269_600_000  # 2025-10-01 00:00 in Berlin, where that month had 745 hours
MADE_MS = START_MS + 2000 * HOUR
OCTOBER = Month.parse("2025-10", "Europe/Berlin", MADE_MS)
SETTINGS = Settings(assets={"north/pump-2": {"false_alarms_per_month": 3}})
HOSTILE = "<script>alert(1)</script> & co"
PUMP, SPARE, FAN, BELT, MIXER = "north/pump-1", "north/pump-2", "north/fan", "south/belt", f"south/{HOSTILE[:8]}"


def at(hour):
    return START_MS + round(hour * HOUR)


def rows(asset, first_hour, end_hour, **given):
    """One every half hour."""
    times_ms = np.arange(at(first_hour), at(end_hour), HOUR // 2)
    return results.scores((times_ms - results.T0) / 1000, assets=[asset], **given)


class Journal(list):
    """Transitions from the real lifecycle, at hours from the month's start."""

    def __init__(self):
        self.alarms = {}

    def of(self, asset):
        return self.alarms.setdefault(asset, AssetAlarms(asset=asset))

    def find(self, asset, hour, event="raised", kind="anomaly", priority="medium"):
        why = Explanation(message="flow is low", onset_ms=at(hour))
        self.extend(self.of(asset).note(Finding(kind, event, priority, why), at(hour)))

    def do(self, asset, hour, action, **fields):
        command = Command(asset=asset, action=action, **fields)
        alarms = self.of(asset)
        if verdict := alarms.judge_earlier(command, at(hour)):
            self.append(verdict)
        else:
            self.extend(alarms.record(alarm, "applied", at(hour), command) for alarm in alarms.after(command, at(hour)))


def october_journal():
    entries = Journal()
    entries.find(PUMP, -0.5)  # September's call, though it is answered in October
    entries.do(PUMP, 0.5, "dismiss")
    entries.find(PUMP, 1, "cleared")
    entries.find(PUMP, 100, priority="high")
    entries.do(PUMP, 100.05, "comment", reason="on my way")
    entries.do(PUMP, 100.1, "acknowledge")  # after 6 min
    entries.find(PUMP, 102, "cleared")
    fault = entries.of(PUMP).alarm("anomaly").id
    entries.find(PUMP, 744.5)  # in the hour that the change of the clocks adds
    entries.do(PUMP, 746.5, "dismiss")  # after 2 h, in November
    entries.do(PUMP, 747, "confirm", alarm_id=fault)

    entries.find(SPARE, 199.5)
    entries.do(SPARE, 200, "shelve", duration_s=24 * 3600)  # after 30 min
    entries.find(SPARE, 205, "cleared")
    entries.do(SPARE, 210, "unshelve")
    entries.find(SPARE, 300, kind="limit")  # which nobody answers

    entries.do(FAN, -2000, "take_out_of_service")
    entries.do(FAN, 145, "return_to_service")
    entries.of(FAN).commissioning = Commissioning(settings={"false_alarms_per_month": 2})
    entries.do(FAN, 385, "configure", settings={"false_alarms_per_month": 2})

    entries.find(BELT, -1000, kind="no_data")
    entries.do(MIXER, 360, "retire")
    entries.find(MIXER, 745)  # November's
    return entries


def october_rows():
    return [
        *(rows(PUMP, -2, 100), rows(PUMP, 100, 102, alarm=True), rows(PUMP, 102, 750)),
        *(rows(SPARE, 0, 25, status=Status.warming_up), rows(SPARE, 25, 45, status=Status.off), rows(SPARE, 45, 750)),
        *(rows(FAN, -2, 750), rows(MIXER, -2, 360)),
    ]


def case_changes():
    def opened(case_id, hour, asset):
        alarm = CaseAlarm(asset=asset, alarm_id="a")
        return CaseChange(case_id=case_id, time_ms=at(hour), opens=True, title=HOSTILE, added=(alarm,))

    return [
        *(opened("closed-later", 101, PUMP), CaseChange(case_id="closed-later", time_ms=at(800), state="closed")),
        *(opened("closed", 5, PUMP), CaseChange(case_id="closed", time_ms=at(6), state="closed")),
        *(opened("old", -900, BELT), opened("opened-later", 745, PUMP)),
    ]


def october_cases():
    return CaseBook(case_changes())


def stored(scores=(), transitions=()):
    store = SqliteStore(":memory:")
    store.write_scores(scores)
    store.write_transitions(transitions)
    return store


@pytest.fixture(scope="module")
def october():
    return stored(october_rows(), october_journal())


def report_of(store, branch="", made_ms=MADE_MS, read_cases=october_cases):
    tree = PlantTree(SETTINGS.plant)
    return gather_report(OCTOBER, branch, made_ms, store=store, read_cases=read_cases, tree=tree, settings=SETTINGS)


def in_words(html):
    return " ".join(re.sub(r"<style>.*</style>|<[^>]*>", " ", html, flags=re.DOTALL).split())


def text_of(report):
    return in_words(render(report))


@pytest.mark.parametrize(
    ("month", "zone", "hours"),
    [
        ("2025-10", "Europe/Berlin", 745),
        ("2025-3", "Europe/Berlin", 743),
        ("2024-12", "Asia/Kathmandu", 744),
        ("2023-10", "America/Asuncion", 743),  # whose first midnight was skipped
        (None, "UTC", 720),  # November, the last whole month
    ],
)
def test_a_month_follows_the_plants_clocks(month, zone, hours):
    found = Month.parse(month, zone, MADE_MS)
    assert found.end_ms - found.start_ms == hours * HOUR
    assert [found.wall_clock(time_ms).day for time_ms in (found.start_ms, found.end_ms - 1)] == [1, found.days]


def test_time_and_budget_add_up(october):
    report = report_of(october)
    cover = report.whole.cover
    hours = {spent: time_ms / HOUR for spent, time_ms in (+cover.spent_ms).items()}
    watched = 745 + 690 + 600 + 360
    assert hours == {
        "watched": watched,
        "warming_up": 25,
        "off": 20,
        "shelved": 10,
        "out_of_service": 145,
        "no_data": 745,
    }
    assert cover.budget == pytest.approx((745 + 3 * 690 + 240 + 2 * 360 + 360) / 720)
    assert (report.whole.assets, cover.alarm_ms, report.gaps) == (5, 2 * HOUR, [])


@pytest.mark.parametrize("page", [2, 5000])
def test_calls_verdicts_and_answers_are_the_months_own(october, monkeypatch, page):
    monkeypatch.setattr(journal, "PAGE", page)
    report = report_of(october)
    whole = report.whole
    assert [(call.assets, call.answered_after_ms, call.verdict) for call in whole.calls] == [
        ((PUMP,), 6 * MINUTE, "fault"),
        ((SPARE,), 30 * MINUTE, None),
        ((SPARE,), None, None),
        ((PUMP,), 2 * HOUR, "false_alarm"),
    ]
    assert (whole.anomaly_calls, whole.unconfirmed_calls) == (3, 2)
    assert whole.verdicts == {"fault": 1, "false_alarm": 1, None: 1}
    assert answer_times(whole.calls) == (4, 1, 30 * MINUTE, 2 * HOUR, 2 * HOUR)
    assert [case.id for case in report.open_cases] == ["old", "closed-later"]
    assert (whole.assets, whole.cover.spent_ms["out_of_service"]) == (5, 145 * HOUR)


def test_a_branch_and_a_month_that_still_runs_have_their_share(october):
    south = report_of(october, "south")
    assert (south.whole.calls, south.whole.cover.budget) == ([], pytest.approx(0.5))
    assert [case.id for case in south.open_cases] == ["old"]
    so_far = report_of(october, "north", made_ms=at(150))
    assert (so_far.whole.cover.total_ms, len(so_far.whole.calls)) == (3 * 150 * HOUR, 1)
    assert "north: October 2025, so far" in text_of(so_far)


def test_an_outage_is_one_call_in_each_branch_that_it_hit():
    entries = Journal()
    for number in range(6):
        entries.find(f"line-{number % 2}/fan-{number}", 10, kind="no_data")
    entries.do("line-1/fan-3", 11, "acknowledge", kind="no_data")
    report = report_of(stored(transitions=entries))
    assert [call.answered_after_ms for call in report.whole.calls] == [HOUR]
    assert [len(figures.calls) for figures in report.by_branch.values()] == [1, 1]


def test_an_anomaly_that_was_handed_over_is_answered_with_its_lasting_change():
    entries = Journal()
    entries.find(PUMP, 10)
    entries.find(PUMP, 80, "handed_over", kind="drifted_baseline")
    entries.do(PUMP, 90, "acknowledge", kind="drifted_baseline")
    assert report_of(stored(transitions=entries)).whole.calls[0].answered_after_ms == 80 * HOUR


def test_what_is_missing_is_said_and_never_shown_as_zero(monkeypatch):
    nothing = text_of(report_of(stored()))
    assert "The store has no scores for this month" in nothing
    assert "spelling and letter case" in text_of(report_of(stored(transitions=october_journal()), branch="North"))
    assert "Time watched Unknown Calls Unknown Time to acknowledge Unknown" in nothing

    without_scores = text_of(report_of(stored(transitions=october_journal())))
    assert "Time watched Unknown Calls 4" in without_scores
    assert "The budget is unknown" in without_scores

    without_journal = text_of(report_of(stored([rows(PUMP, 0, 48, alarm=True)])))
    assert "The stored scores show alarms, but the journal has no entry" in without_journal
    assert "Every asset lacks scores for at least 29 d" in without_journal
    assert "Calls Unknown" in without_journal

    with_a_hole = stored(transitions=[entry for entry in october_journal() if entry.time_ms != at(100)])
    assert f"lack entries of 1 asset, whose calls may be too few: {PUMP}." in text_of(report_of(with_a_hole))

    def no_cases():
        raise StreamAdError("the broker is down")

    monkeypatch.setattr(journal, "MOST_KEPT", 3)
    unread = report_of(with_a_hole, read_cases=no_cases)
    assert unread.failed
    assert "report on one branch at a time The cases could not be read: the broker is down" in text_of(unread)
    assert "Calls Unknown Time to acknowledge Unknown Open cases Unknown" in text_of(unread)


def test_a_quiet_month_is_a_true_zero():
    report = report_of(stored([rows(PUMP, -1, 746)]))
    assert report.gaps == []
    assert "Time watched 100.0 % of the time of 1 asset Calls 0" in text_of(report)


def test_an_asset_that_only_the_table_has_is_named(october, tmp_path):
    (tmp_path / "assets.csv").write_text(f"asset,branch\n{PUMP},east\nP-9,east\nP-10,west")
    tree = PlantTree(PlantSettings(table=tmp_path / "assets.csv"))
    report = gather_report(OCTOBER, "east", MADE_MS, store=october, read_cases=CaseBook, tree=tree, settings=SETTINGS)
    assert list(report.by_asset) == [PUMP]
    assert "Not watched, and not counted here: P-9." in text_of(report)


def test_a_bad_month_or_zone_is_refused_with_its_cause(stage):
    for query, cause in (
        ({"month": "2025-13"}, "is no month"),
        ({"month": "9999-12"}, "has not begun"),
        ({"timezone": "../etc"}, "unknown time zone"),
    ):
        refusal = stage.client.get("/api/report.html", params=query)
        assert refusal.status_code == 422
        assert cause in refusal.json()["detail"]


def run_report(tmp_path, *flags, settings=""):
    (tmp_path / "plant.toml").write_text(f'{settings}\n[assets."north/pump-2"]\nfalse_alarms_per_month = 3')
    common = ["--month", "2025-10", "--timezone", "Europe/Berlin", "--config", tmp_path / "plant.toml"]
    arguments = ["report", *common, "--branch", "north/", "--out", tmp_path / "north.html", *flags]
    done = CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)
    return done, in_words((tmp_path / "north.html").read_text(encoding="utf-8"))


def write_october(store, broker):
    store.write_scores(october_rows())
    store.write_transitions(october_journal())
    enter(broker, *case_changes())


def expect_norths_report(done, text):
    assert done.exit_code == 0, done.output
    assert "Time watched 91.1 % of the time of 3 assets Calls 4 2 not confirmed, against a budget of 5.2" in text
    assert "Time to acknowledge 30 min the median; 1 not acknowledged Open cases 1" in text


def test_the_command_reports_on_a_data_folder_that_is_in_use(tmp_path):
    with open_standalone(tmp_path / "data", Settings()) as site:
        write_october(site.store, site.broker)
        expect_norths_report(*run_report(tmp_path, "--data", tmp_path / "data"))


def test_the_command_reports_from_influxdb_and_kafka(tmp_path, kafka_table, influx, namespace):
    servers = {"kafka": kafka_table, "influx": {"url": influx.url, "database": namespace}}
    done, text = run_report(tmp_path, settings=tomlkit.dumps(servers))
    assert done.exit_code == 1
    assert "The cases could not be read" in done.stderr
    assert "Time watched Unknown Calls Unknown Time to acknowledge Unknown Open cases Unknown" in text

    settings = Settings(**servers)
    with KafkaBroker(settings) as broker, closing(InfluxStore(settings.influx)) as store:
        write_october(store, broker)
    expect_norths_report(*run_report(tmp_path, settings=tomlkit.dumps(servers)))


def test_an_engineer_reads_prints_and_saves_the_report(october, page):
    with staged(store=october) as stage:
        enter(stage.broker, *case_changes())
        wait_for(lambda: len(stage.state.cases.book.cases()) == 4)
        visit(page, stage.url, "report?month=2025-09&branch=north")
        report = page.frame_locator("iframe.report")
        expect(report.locator("h1")).to_have_text("north: September 2025")
        page.evaluate("location.hash = '#/report?month=2025-10&branch=north'")
        expect(report.locator("header")).to_contain_text("From 2025-10-01 00:00 IST to 2025-11-01 00:00 IST")
        expect(report.locator("#worst tbody td:first-child")).to_have_text([PUMP, SPARE])
        expect(report.locator("#cases tbody")).to_contain_text(HOSTILE)
        expect_sound_page(page)
        page.evaluate("frames[0].print = () => (window.printed = true)")
        button(page, "Print").click()
        assert page.evaluate("printed")
        with page.expect_download() as saved:
            button(page, "Download").click()
        page.get_by_label("Month", exact=True).select_option(index=0)
        expect(report.locator("h1")).to_contain_text("so far")
    assert saved.value.suggested_filename == "report-2025-10-north.html"
    html = Path(saved.value.path()).read_text(encoding="utf-8")
    assert "north: October 2025" in html
    assert not re.search(r"<script|src=|href=|url\(", html)
