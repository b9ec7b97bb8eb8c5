"""A model that is learnt beside another takes no stuck, dead or faulty sensor for normal, and ends no notice of one."""

import numpy as np
import pytest

from stream_ad import Readings
from tests.monitor.deployed import with_step
from tests.monitor.lives import Life, day, pump
from tests.monitor.sensor_stories import FLOW, HEAT, MISSING, QUICK, active, assert_same_in_pieces, calls, notes, row_of
from tests.plants import NAMES, WARMUP, Watch, plant, time_of

STUCK = "stuck_sensor"
REFIT = 700  # the row at which a warm-up begins
END = REFIT + WARMUP
WIDER = (*NAMES, "oil")


def spoilt(kind, first, end, rows=3000):
    values = plant(rows, sensors=7)
    values[first:end, FLOW] = values[first, FLOW] if kind == STUCK else np.nan
    return values


def refitting(values, cause, until):
    """A Watch that has seen the rows up to `until`, and has begun a warm-up at `REFIT`."""
    watch = Watch(**QUICK)
    if cause == "sensor":
        watch.feed(values[:REFIT, :6])
    else:
        watch.feed(values[:REFIT], WIDER).do("configure", settings={"seed": 1})
    return watch.feed(values[REFIT:until], WIDER)


def watched(watch):
    return watch.monitor.export_model("pump").card.watched


@pytest.mark.parametrize("cause", ["sensor", "settings"])
@pytest.mark.parametrize("kind", [STUCK, MISSING])
@pytest.mark.parametrize("first", [600, REFIT + 100, END - 100, END - 20])
def test_the_notice_stands_until_the_repair_which_calls_nobody(cause, kind, first):
    values = with_step(spoilt(kind, first, 2000), 2900)
    watch = refitting(values, cause, until=2000)
    assert (active(watch), "oil" in watched(watch)) == ({kind: ["flow"]}, True)
    assert active(watch.feed(values[2000:2900], WIDER)) == {}
    assert watch.events(kind) == ["raised", "cleared"]
    assert [each for _, each in calls(watch)] == [kind]
    assert active(watch.feed(values[2900:], WIDER))["anomaly"][0] == "flow"


@pytest.mark.parametrize("kind", [STUCK, MISSING])
@pytest.mark.parametrize("end", [REFIT + 20, REFIT + 150, END - 30])
def test_a_sensor_that_is_repaired_within_the_warm_up_stays_watched_and_can_be_stuck_again(kind, end):
    values = spoilt(kind, 600, end)
    values[2500:, FLOW] = values[2500, FLOW]
    watch = refitting(values, "sensor", until=2560)
    assert not any("flow" in note for note in notes(watch))
    assert [each for _, each in calls(watch)] == [kind, STUCK]
    assert watched(watch) == WIDER


def test_a_sensor_that_is_left_out_is_said_to_be():
    watch = refitting(spoilt(STUCK, 600, None), "sensor", until=1200)
    assert notes(watch)[-1] == "the model now watches oil too; the model leaves out flow while stuck"
    assert watch.transitions[-1].unwatched_sensors == ("flow",)
    assert watch.monitor.rows_until_fit(["pump"]) == {}


def test_a_second_stuck_sensor_shares_the_notice_with_one_that_is_left_out():
    values = spoilt(STUCK, 600, 1800)
    values[1300:1400, HEAT], values[1700:1900, HEAT] = values[1300, HEAT], values[1700, HEAT]
    watch = refitting(values, "sensor", until=2000)
    told = [entry for entry in watch.transitions if entry.alarm.kind == STUCK]
    assert [(entry.event, [each.sensor for each in entry.alarm.explanation.sensors]) for entry in told] == [
        ("raised", ["flow"]),
        ("sensor_joined", ["heat", "flow"]),
        ("updated", ["flow"]),
        ("sensor_joined", ["heat", "flow"]),
        ("updated", ["heat"]),
        ("cleared", ["heat"]),
    ]


@pytest.mark.parametrize(
    "command", [{"action": "accept", "kind": STUCK}, {"action": "ignore_sensor", "sensor": "flow"}]
)
def test_an_operator_ends_the_notice_of_one_that_is_left_out(command):
    values = spoilt(STUCK, 600, None)
    watch = refitting(values, "sensor", until=1200)
    watch.do(**command)
    assert active(watch.feed(values[1200:1800], WIDER)) == {}
    assert ("flow" in watched(watch)) == (command["action"] == "accept")


def test_a_gateway_that_freezes_every_value_teaches_nothing():
    values = plant(2600, sensors=7)
    values[600:1600] = values[600]
    watch = refitting(values, "settings", until=1600)
    assert active(watch).keys() == {STUCK}
    assert active(watch.feed(values[1600:], WIDER)) == {}
    assert watch.monitor.rows_until_fit(["pump"]) == {}


def test_a_refit_waits_for_the_end_of_an_anomaly():
    values = plant(2200, sensors=7)
    values[600:1600, FLOW] += 6
    watch = refitting(values, "sensor", until=1600)
    assert active(watch).keys() == {"anomaly"}
    assert (active(watch.feed(values[1600:], WIDER)), watched(watch)) == ({}, WIDER)


def test_the_refit_of_an_acceptance_leaves_a_stuck_sensor_out_too():
    values = spoilt(STUCK, 600, 2000)
    values[650:, HEAT] += 5 * np.random.default_rng(1).normal(size=2350)
    watch = Watch(**QUICK).feed(values[:REFIT], WIDER)
    watch.do("accept")
    assert active(watch.feed(values[REFIT:2000], WIDER)) == {STUCK: ["flow"]}
    assert watch.statuses()[-1] == "watching"
    assert (active(watch.feed(values[2000:], WIDER)), watched(watch)) == ({}, WIDER)


def test_batches_and_restarts_change_nothing():
    values = spoilt(STUCK, 600, 1300, rows=1800)
    values[1200:1400, HEAT] = values[1200, HEAT]
    watch = assert_same_in_pieces([(values[:REFIT, :6], NAMES), (values[REFIT:], WIDER)], rows=97, **QUICK)
    assert watch.events(STUCK) == ["raised", "sensor_joined", "cleared"]


def feed_at(watch, period_ms, values):
    """Go on at another sampling period, for the rest of a test."""
    times_ms = time_of(watch.rows - 1) + period_ms * np.arange(1, len(values) + 1)
    watch.transitions += watch.monitor.process(Readings.of_asset("pump", WIDER, times_ms, values)).transitions
    return watch


@pytest.mark.parametrize("kind", [STUCK, MISSING])
def test_the_model_for_a_changed_period_leaves_it_out_too(kind):
    values = spoilt(kind, 600, 2000)
    watch = feed_at(Watch(**QUICK).feed(values[:REFIT], WIDER), 2000, values[REFIT:])
    assert [each for _, each in calls(watch)] == [kind, "changed_period"]
    assert row_of(next(each for each in watch.transitions if (each.alarm.kind, each.event) == (kind, "cleared"))) > 3000
    assert (active(watch), watched(watch)) == ({}, WIDER)


@pytest.mark.parametrize("between", ["held", "empty"])
def test_an_instrument_that_keeps_its_pace_when_rows_come_faster_is_sound(between):
    values = plant(3000, sensors=7)
    values[:, FLOW] = 50 + np.sin(np.arange(3000))  # eight readings of it show its range, and nothing depends on it
    later, rows = values[REFIT:], np.arange(3000 - REFIT)
    later[:, FLOW] = later[rows // 50, FLOW] if between == "held" else np.where(rows % 50, np.nan, later[:, FLOW])
    watch = feed_at(Watch(**QUICK).feed(values[:REFIT], WIDER), 20, later)
    assert (active(watch), watch.events("changed_period")) == ({}, ["raised", "cleared"])
    assert ("flow" in watched(watch)) == (between == "held")


def test_the_refit_for_a_late_counter_leaves_it_out_too():
    values = pump(weeks=6, sensors=7)
    values[:, 6] = np.maximum(np.random.default_rng(0).uniform(1, 2, len(values)).cumsum() - 700, 0)
    values[520:2000, FLOW] = values[520, FLOW]
    life = Life(values).until(2000)
    assert (life.active(), notes(life)) == ({STUCK: ["flow"]}, ["the model leaves out flow while stuck"])
    assert life.until().active() == {}


def test_a_notice_of_drift_outlasts_a_refit():
    values = plant(9000, sensors=7)
    values[:, FLOW] += np.clip((np.arange(9000) - 500) / 1200, 0, 5)
    watch = Watch(values[:7500, :6], **QUICK, relations=False, limit_factor=20)
    assert active(watch) == {"drifted_baseline": ["flow"]}
    assert (active(watch.feed(values[7500:], WIDER)), watched(watch)) == ({"drifted_baseline": ["flow"]}, WIDER)


def test_a_sensor_that_is_stuck_at_zero_keeps_both_its_notices_after_the_hand_over():
    values = pump(weeks=8, sensors=7)
    values[: day(10), 6] = np.nan
    values[day(1) : day(30), FLOW] = 0
    life = Life(values).until(day(30))
    assert life.active() == {STUCK: ["flow"], "drifted_baseline": ["flow"]}
    before = life.calls()
    assert (life.until().active(), life.calls()) == ({}, before)
