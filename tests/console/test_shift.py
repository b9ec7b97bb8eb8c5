"""When shifts begin, and what a current and an earlier one hand over."""

import tomllib
from datetime import datetime

import pytest
from pydantic import ValidationError

from stream_ad import Command, Settings
from stream_ad.cases.records import CaseAlarm, CaseChange
from stream_ad.clock import now_ms
from stream_ad.console.shift import alarms, earlier_plant, unwatched
from stream_ad.console.shift.times import shift_at
from stream_ad.results import Status
from stream_ad.storage.store import StoreUnavailable
from tests.console.cases import enter
from tests.servers import wait_for

HOUR_MS = 3_600_000
USUAL = Settings().plant.shift_starts


def ms(text):
    return round(1000 * datetime.fromisoformat(text).timestamp())


@pytest.mark.parametrize(
    ("starts", "within", "start", "hours"),
    [
        (USUAL, "2026-03-29T05:59+02", "2026-03-28T22:00+01", 7),
        (USUAL, "2026-10-25T02:30+01", "2026-10-24T22:00+02", 9),
        (USUAL, "2026-10-25T06:00+01", "2026-10-25T06:00+01", 8),
        (["02:30"], "2026-03-29T03:29+02", "2026-03-28T02:30+01", 24),  # the clocks skip it
        (["02:30"], "2026-10-25T02:00+01", "2026-10-25T02:30+02", 25),  # it comes twice
        (["18:00", "06:00", "06:00"], "2026-07-01T00:00+02", "2026-06-30T18:00+02", 12),
    ],
)
def test_shifts_follow_the_plants_clocks(starts, within, start, hours):
    shift = shift_at(ms(within), starts, "Europe/Berlin")
    assert shift[:2] == (ms(start), ms(start) + hours * HOUR_MS)


def test_the_starts_as_people_write_them():
    assert Settings(plant=tomllib.loads('shift_starts = ["7:00", 19:30:00]')).plant.shift_starts == ("07:00", "19:30")
    with pytest.raises(ValidationError, match="no time of day"):
        Settings(plant={"shift_starts": ["24:00"]})


def applied_at(stage, time_ms, **fields):
    command = Command(**fields)
    its_alarms = stage.alarms_of(command.asset)
    return [its_alarms.record(alarm, "applied", time_ms, command) for alarm in its_alarms.after(command, time_ms)]


def names(shift):
    lists = ("raised", "open_alarms", "shelved", "out_of_service")
    return {name: sorted(alarm["asset"] for alarm in shift[name]["alarms"]) for name in lists}


def reasons(shift):
    return {group["reason"]: [each["asset"] for each in group["assets"]] for group in shift["unwatched"]}


def test_an_earlier_shift_is_as_it_ended_and_the_current_one_as_it_stands(stage, monkeypatch):
    start_ms, end_ms, _ = shift_at(now_ms() - 48 * HOUR_MS, USUAL, "UTC")
    stage.publish(applied_at(stage, start_ms - 999 * HOUR_MS, asset="south/spare", action="take_out_of_service"))
    stage.publish(stage.raised("north/belt", start_ms - 1) + stage.raised("north/pump", start_ms))
    stage.publish(stage.cleared("north/pump", start_ms + 1000) + stage.raised("north/pump", start_ms + 9000))
    stage.publish(applied_at(stage, end_ms - 1, asset="north/belt", action="shelve", duration_s=60))
    stage.alarms_of("north/belt").ignored_sensors = ("speed",)
    stage.publish(stage.raised("south/fan", end_ms) + applied_at(stage, end_ms, asset="north/belt", action="unshelve"))
    for minute in range(5):
        stage.score(["north/press"], status=Status.warming_up, time_ms=start_ms + 60_000 * minute)
    stage.score(["north/press", "north/pump", "north/belt", "south/spare"])
    stage.score(["south/fan"], status=Status.off)
    alarm = CaseAlarm.of(stage.alarms_of("north/pump").alarm("anomaly"))
    opening = CaseChange(case_id="C-1", time_ms=end_ms - 1, opens=True, title="Flow", added=[alarm])
    enter(stage.broker, opening, CaseChange(case_id="C-1", time_ms=end_ms, state="closed"))
    wait_for(lambda: len(stage.state.cases.book.entries()) == 2)

    earlier = stage.get("shift", at_ms=end_ms - 1)
    pump = ["north/pump"]
    expected = {"raised": pump, "open_alarms": pump, "shelved": ["north/belt"], "out_of_service": ["south/spare"]}
    assert names(earlier) == expected
    assert (earlier["calls"], earlier["is_current"], earlier["gaps"]) == (2, False, [])
    assert earlier["raised"]["alarms"][0]["case"]["id"] == "C-1"
    assert reasons(earlier) == {"no_data": ["north/press"], "warming_up": ["north/press"]}
    assert (earlier["open_cases"]["total"], earlier["closed_cases"]["total"]) == (1, 0)
    assert [stage.get("shift", at_ms=end_ms, branch=b)["closed_cases"]["total"] for b in ("north", "south")] == [1, 0]

    current = stage.get("shift", at_ms=now_ms() + 99 * HOUR_MS)
    assert names(current) == expected | {"raised": [], "shelved": [], "open_alarms": ["north/belt", *pump, "south/fan"]}
    assert reasons(current) == {"ignored_sensors": ["north/belt"], "off": ["south/fan"]}
    assert reasons(stage.get("shift", branch="south")) == {"off": ["south/fan"]}

    monkeypatch.setattr(earlier_plant, "MOST_LOOKED_BACK", 1)
    cut_short = stage.get("shift", at_ms=start_ms)
    assert (names(cut_short)["out_of_service"], len(cut_short["gaps"])) == (["south/spare"], 1)


def test_the_lists_are_bounded_and_a_store_that_is_down_is_named(stage, monkeypatch):
    assets = [f"pump-{number}" for number in range(150)]
    stage.score(assets, status=Status.warming_up)
    stage.publish([entry for asset in assets[:-1] for entry in stage.raised(asset, kind="limit")])
    stage.publish(stage.raised(assets[-1], now_ms() - 1, kind="limit", priority="high"))

    def down(*_, **__):
        raise StoreUnavailable("InfluxDB does not answer")

    monkeypatch.setattr(stage.store, "transitions", down)
    monkeypatch.setattr(stage.store, "time_in_status", down)
    shift = stage.get("shift")
    listed = shift["open_alarms"]["alarms"]
    assert (shift["open_alarms"]["total"], len(listed), listed[0]["asset"]) == (150, alarms.MOST_LISTED, assets[-1])
    assert (shift["unwatched_assets"], reasons(shift)) == (
        150,
        {"warming_up": assets[: unwatched.MOST_ASSETS_PER_REASON]},
    )
    assert "InfluxDB does not answer" in shift["gaps"][0]
    assert "is unknown: InfluxDB" in stage.get("shift", at_ms=shift["start_ms"] - 1)["gaps"][-1]
