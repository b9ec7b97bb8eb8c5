"""Sensors that go empty while others go on."""

from dataclasses import replace

import numpy as np
import pytest

from stream_ad import Monitor, Readings
from tests.monitor.deployed import VALUES, deploy
from tests.monitor.sensor_stories import (
    FLOW,
    HEAT,
    MISSING,
    QUICK,
    SPEED,
    active,
    assert_same_in_pieces,
    calls,
    emptied,
    notes,
    notice,
    row_of,
)
from tests.plants import NAMES, WARMUP, Watch, plant, readings, settings, time_of


@pytest.mark.parametrize(("lost", "priority"), [(1, "low"), (2, "medium"), (3, "medium"), (5, "high")])
def test_the_notice_names_them_and_its_priority_follows_their_share(lost, priority):
    watch = Watch(emptied(900, (500, 800, slice(lost))), **QUICK)
    raised, cleared = watch.transitions
    assert (row_of(raised), raised.alarm.kind, raised.alarm.priority, raised.announced) == (
        530,
        MISSING,
        priority,
        True,
    )
    assert [each.sensor for each in raised.alarm.explanation.sensors] == list(NAMES[:lost])
    assert (row_of(cleared), cleared.event) == (809, "cleared")


def test_its_sentences():
    one, two = (Watch(emptied(900, (500, 800, slice(lost))), **QUICK).transitions for lost in (1, 2))
    assert one[0].alarm.explanation.message == "flow is missing since 2026-03-01 08:08:20 UTC"
    assert two[1].alarm.explanation.message == (
        "2 of 6 sensors (flow, pressure) were missing from 2026-03-01 08:08:20 UTC to 2026-03-01 08:13:29 UTC"
    )


@pytest.mark.parametrize("how", ["absent", "invalid", "infinite"])
def test_every_way_of_being_empty_counts(how):
    values = plant(600)
    watch = Watch(values[:500], **QUICK, sensors={"flow": {"valid": [0, 100]}})
    values[:, FLOW] = np.inf if how == "infinite" else -999
    watch.feed(values[500:, 1:], NAMES[1:]) if how == "absent" else watch.feed(values[500:])
    assert calls(watch) == [(530, MISSING)]


@pytest.mark.parametrize(("period_ms", "rows"), [(10, 3001), (1000, 31), (600_000, 10)])
def test_it_comes_after_ten_rows_and_half_a_minute(period_ms, rows):
    values = emptied(500 + rows, (500, None, FLOW))
    results = Monitor(settings(**QUICK)).process(
        Readings.of_asset("a", NAMES, period_ms * np.arange(500 + rows), values)
    )
    assert [entry.time_ms for entry in results.transitions] == [period_ms * (499 + rows)]


def test_no_data_s_sets_its_time_too():
    assert calls(Watch(emptied(700, (500, None, FLOW)), **QUICK, no_data_s=120)) == [(620, MISSING)]


@pytest.mark.parametrize("setting", [{"sensors": {"flow": {"high": 90}}}, {"off_when": "flow < 5"}])
def test_a_sensor_with_a_limit_or_in_off_when_is_never_low(setting):
    assert notice(Watch(emptied(600, (500, None, FLOW)), **QUICK, **setting)).priority == "medium"


def test_a_later_loss_calls_again_and_a_return_does_not():
    watch = Watch(emptied(900, (500, 700, FLOW), (600, None, HEAT)), **QUICK)
    assert [(row_of(entry), entry.event, entry.announced) for entry in watch.transitions] == [
        (530, "raised", True),
        (630, "sensor_joined", True),
        (709, "updated", False),
    ]
    assert active(watch) == {MISSING: ["heat"]}


def test_sensors_that_are_sparse_by_habit_do_not_call_until_they_die():
    values, rows = plant(6000), np.arange(6000)
    values[rows % 60 != 0, FLOW] = np.nan
    values[np.random.default_rng(0).random(6000) < 0.93, HEAT] = np.nan
    values[rows % 150 >= 70, SPEED] = np.nan
    values[5000:, FLOW] = np.nan
    assert [call for call in calls(Watch(values, **QUICK)) if call[1] == MISSING] == [(5219, MISSING)]


def test_one_tag_in_each_message_is_no_loss():
    values = np.where(np.arange(1500)[:, None] % 40 == np.arange(40), plant(1500, sensors=40), np.nan)
    assert Watch(values, **QUICK).events(MISSING) == []


def test_one_gap_in_the_warm_up_is_no_habit_and_nor_are_reported_ones():
    gaps = [(first, first + 200, FLOW) for first in (100, 600, 1400, 2200)]
    assert calls(Watch(emptied(2500, *gaps), **QUICK)) == [(630, MISSING), (1430, MISSING), (2230, MISSING)]


def test_a_sensor_that_is_empty_during_stops_does_not_call():
    values = emptied(1500, (600, 1030, FLOW))
    values[600:1000, SPEED] = 0
    assert calls(Watch(values, **QUICK, off_when="speed < 5")) == []


def test_a_sensor_that_comes_and_goes_calls_twice_and_then_stands():
    gaps = [(first, first + 40, FLOW) for first in range(500, 2500, 80)]
    watch = Watch(emptied(2700, *gaps), **QUICK)
    assert watch.events(MISSING) == ["raised", "cleared", "raised", "cleared"]
    assert row_of(watch.transitions[-1]) > 2460


def test_accepting_ends_it_and_a_gap_that_has_come_twice_becomes_a_habit():
    values = emptied(4000, *((first, first + 200, FLOW) for first in range(500, 4000, 700)))
    watch = Watch(values[:1300], **QUICK)
    accepted = watch.do("accept", kind=MISSING)
    assert (accepted.alarm.state, accepted.unwatched_sensors) == ("normal", ("flow",))
    assert calls(watch.feed(values[1300:])) == [(530, MISSING), (1230, MISSING)]
    assert (watch.transitions[-1].note, watch.transitions[-1].unwatched_sensors) == (
        "the accepted gap of flow is over",
        (),
    )


def test_one_accepted_repair_does_not_hide_the_next_failure():
    values = emptied(2200, (500, 1500, FLOW), (2000, None, FLOW))
    watch = Watch(values[:600], **QUICK)
    watch.do("accept", kind=MISSING)
    assert calls(watch.feed(values[600:])) == [(530, MISSING), (2030, MISSING)]


def test_ignoring_takes_a_sensor_off_it_and_watching_brings_it_back():
    values = emptied(900, (500, None, [FLOW, HEAT]))
    watch = Watch(values[:600], **QUICK)
    watch.do("ignore_sensor", sensor="flow")
    assert notice(watch).explanation.message.startswith("heat is missing")
    watch.do("ignore_sensor", sensor="heat")
    assert watch.feed(values[600:800]).monitor.alarms() == []
    watch.do("watch_sensor", sensor="heat")
    assert calls(watch.feed(values[800:]))[-1] == (830, MISSING)


def test_it_outlasts_a_relearning():
    values = emptied(1200, (500, None, FLOW))
    watch = Watch(values[:600], **QUICK)
    watch.do("relearn")
    assert active(watch.feed(values[600:])) == {MISSING: ["flow"]}


def test_rows_without_any_value_are_silence_though_messages_come():
    monitor, values = Monitor(settings(**QUICK)), emptied(600, (500, None, slice(None)))
    transitions = []
    for first in range(0, 600, 5):
        window = readings(values[first : first + 5], first)
        transitions += monitor.process(replace(window, arrived_ms=window.times_ms[-1:])).transitions
        transitions += monitor.tick(time_of(first + 4))
    assert [(row_of(entry), entry.alarm.kind, entry.announced) for entry in transitions] == [(534, "no_data", True)]


@pytest.mark.parametrize("dies", [15, 300])
def test_a_sensor_that_dies_in_the_warm_up_is_named_with_the_first_watched_row(dies):
    watch = Watch(emptied(500, (dies, None, FLOW)), **QUICK)
    assert calls(watch) == [(WARMUP, MISSING)]
    assert notice(watch).explanation.onset_ms == time_of(dies)


def test_a_long_warm_up_tells_after_a_day():
    values = emptied(300, (100, None, FLOW))
    results = Monitor(settings(**QUICK)).process(Readings.of_asset("a", NAMES, 600_000 * np.arange(300), values))
    assert [(entry.time_ms // 600_000, entry.alarm.kind) for entry in results.transitions] == [(244, MISSING)]


def test_a_sensor_that_never_had_a_value_is_said_to_be_unwatched():
    watch = Watch(emptied(500, (0, None, FLOW)), **QUICK)
    assert notes(watch) == ["the model does not watch flow, for lack of values"]
    assert watch.transitions[-1].unwatched_sensors == ("flow",)


@pytest.mark.parametrize(("dies", "named"), [(0, 199), (100, 130)])
def test_a_deployed_and_frozen_model_tells_too(dies, named):
    watch, values = Watch(), VALUES[2000:2300].copy()
    deploy(watch, frozen=True)
    values[dies:, FLOW] = np.nan
    assert calls(watch.feed(values)) == [(named, MISSING)]
    assert watch.do("accept", kind=MISSING).event == "applied"


def test_a_history_announces_it_only_if_it_still_holds():
    values, monitor = emptied(900, (500, 600, FLOW), (700, None, HEAT)), Monitor(settings(**QUICK))
    assert monitor.process(replace(readings(values[:800]), history=np.array([True]))).transitions == []
    [raised] = monitor.process(readings(values[800:], 800)).transitions
    assert (row_of(raised), raised.alarm.explanation.sensors[0].sensor) == (800, "heat")


def test_a_command_on_the_whole_asset_concerns_it_only_once_it_has_been_raised():
    for gaps, kinds in (((), 4), ([(500, None, FLOW)], 5)):
        watch = Watch(emptied(600, *gaps), **QUICK)
        before = len(watch.transitions)
        watch.do("take_out_of_service")
        assert len(watch.transitions) - before == kinds


def test_a_wide_asset_names_the_first_fifty():
    alarm = notice(Watch(emptied(120, (70, None, slice(1, None)), sensors=64), **QUICK, warmup=60, relations=False))
    assert len(alarm.explanation.sensors) == 50
    assert alarm.explanation.message.startswith(
        "63 of 64 sensors (pressure, current, speed, heat, noise, extra0 and 57"
    )


def test_batches_and_restarts_change_nothing():
    gaps = [(first, first + 40, HEAT) for first in range(700, 1100, 80)]
    values = emptied(1300, (300, 600, FLOW), *gaps)
    values[np.arange(1300) % 7 != 0, SPEED] = np.nan
    steps = [(values[:1000], NAMES), {"action": "accept", "kind": MISSING}, (values[1000:], NAMES)]
    assert len(assert_same_in_pieces(steps, **QUICK).transitions) > 5


def stopped(rows, *gaps):
    values = emptied(rows)
    values[600:1000, SPEED] = 0
    for first, end in gaps:
        values[first:end, SPEED] = np.nan
    return values


@pytest.mark.parametrize(("back", "cleared"), [(900, 900), (1100, 1170)])
def test_the_sensor_that_decides_a_stop_is_missed_during_it(back, cleared):
    watch = assert_same_in_pieces([(stopped(1300, (700, back)), NAMES)], rows=97, **QUICK, off_when="speed < 5")
    assert [(row_of(entry), entry.event, entry.announced) for entry in watch.transitions] == [
        (730, "raised", True),
        (cleared, "cleared", False),
    ]
    assert set(watch.statuses()[600:1000]) == {"off"}


def test_but_not_if_it_goes_empty_as_the_machine_stops():
    assert Watch(stopped(1300, (603, 1000)), **QUICK, off_when="speed < 5").transitions == []


def test_renamed_during_a_stop_it_is_mapped_and_the_start_is_seen():
    values, names = stopped(1300), [name.replace("speed", "rpm") for name in NAMES]
    watch = Watch(values[:700], **QUICK, off_when="speed < 5").feed(values[700:1100], names)
    assert (watch.statuses()[-1], notice(watch).explanation.lost_cover.new) == ("off", ("rpm",))
    assert watch.do("map_sensor", sensor="speed", new_name="rpm").event == "applied"
    assert (watch.feed(values[1100:], names).statuses()[-1], watch.monitor.alarms()) == ("watching", [])
