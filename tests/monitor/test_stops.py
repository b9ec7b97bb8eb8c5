"""A declared off condition: stops and starts raise nothing, and mend nothing."""

import numpy as np
import pytest

from stream_ad import Monitor, Settings, StreamAdError
from stream_ad.monitoring.input import off_conditions
from tests.plants import NAMES, Watch, plant, settings

RULE = {"off_when": "speed < 5", "settle_s": 20}


def stopped(values, start, end):
    """It coasts down from `start`, and starts at `end` with an inrush of current."""
    rows = np.arange(len(values))[:, None]
    running = np.where(rows < start, 1, 0.6 ** np.maximum(rows - start + 1, 0))
    running = np.where(rows < end, running, 1 - 0.5 ** np.maximum(rows - end + 1, 0))
    inrush = np.where((rows >= end) & (np.arange(values.shape[1]) == 2), 200 * 0.6 ** np.abs(rows - end), 0)
    return values * running + inrush


def states(watch):
    return [(t.event, t.alarm.state) for t in watch.transitions if t.event != "updated"]


def test_stops_and_starts_raise_nothing_and_teach_nothing():
    values = stopped(stopped(plant(3000), 200, 300), 1000, 2000)
    values[2800:, 0] += 4
    watch = Watch(values, **RULE)
    assert states(watch) == [("raised", "unacknowledged")]
    assert 2800 <= watch.alarm.argmax() < 2820
    assert [watch.statuses()[row] for row in (999, 1001, 1010, 1999, 2000, 2020, 2021)] == [
        *("watching", "settling", "off", "off", "settling", "settling", "watching")
    ]
    assert watch.statuses().index("watching") > 500  # the warm-up does not count the stop
    assert len(Watch(stopped(plant(900), 600, 700)).raised()) == 1  # as it would without the condition


def test_a_smooth_sensor_and_a_totaliser_may_move_during_the_stop():
    rows = np.arange(1500)
    values = stopped(plant(1500), 800, 850)
    values[:, 4] = 50 + 5 * np.sin(rows / 20) + 0.01 * values[:, 5]
    values[:, 5] = np.cumsum(np.random.default_rng(0).poisson(300, 1500) * (values[:, 3] > 5))
    assert Watch(values, **RULE).transitions == []


@pytest.mark.parametrize(("acknowledged", "state"), [(True, "acknowledged"), (False, "unacknowledged")])
def test_a_fault_that_stood_before_a_stop_stands_after_it(acknowledged, state):
    values = plant(1500)
    values[700:, 0] += 4
    values = stopped(values, 800, 1200)
    watch = Watch(values[:790], **RULE)
    if acknowledged:
        watch.do("acknowledge")
    watch.feed(values[790:1000])
    assert [alarm.state for alarm in watch.monitor.alarms()] == ["suppressed"]
    assert watch.monitor.statuses()["pump"].name == "off"
    watch.feed(values[1000:])
    assert states(watch)[-2:] == [("suppressed", "suppressed"), ("unsuppressed", state)]
    assert watch.alarm[720:].all()
    assert len({t.alarm.id for t in watch.transitions}) == 1
    assert sum(t.announced for t in watch.transitions) == 1


def test_a_fault_that_was_mended_during_the_stop_clears_without_calling_again():
    values = plant(1500)
    values[700:900, 0] += 4
    watch = Watch(stopped(values, 800, 1200)[:790], **RULE)
    watch.do("acknowledge")
    watch.feed(stopped(values, 800, 1200)[790:])
    assert watch.monitor.alarms() == []
    assert sum(t.announced for t in watch.transitions) == 1


def test_a_shelf_that_ends_during_a_stop_calls_after_it():
    values = plant(1300)
    values[700:, 0] += 4
    watch = Watch(stopped(values, 800, 1200)[:790], **RULE)
    watch.do("shelve", duration_s=100)
    watch.feed(stopped(values, 800, 1200)[790:])
    assert states(watch)[-2:] == [("shelf_expired", "suppressed"), ("unsuppressed", "unacknowledged")]
    assert watch.transitions[-1].announced


def test_a_speed_that_drops_but_not_to_off_is_a_fault():
    values = plant(900)
    values[800:, 3] -= 20
    assert 800 < Watch(values, **RULE).alarm.argmax() < 805


def test_batches_snapshots_and_a_missing_speed_change_nothing():
    values = plant(1100)
    values[600:, 0] += 4
    values = stopped(values, 700, 900)
    values[750:760, 3] = np.nan
    whole, pieces = Watch(values, **RULE), Watch(**RULE)
    for first in range(0, 1100, 13):
        snapshot = pieces.feed(values[first : first + 13]).monitor.snapshot()
        pieces.monitor = Monitor(settings(**RULE))
        pieces.monitor.restore(snapshot)
    assert whole.statuses()[755] == "off"
    assert pieces.transitions == whole.transitions
    np.testing.assert_array_equal(pieces.status, whole.status)


def test_a_sensor_that_the_asset_lacks_is_pointed_out(caplog):
    assert Watch(plant(500), off_when="Speed < 5").statuses()[-1] == "watching"
    assert "off_when names 'Speed', which 'pump' does not report" in caplog.text


@pytest.mark.parametrize(
    ("text", "truth"),
    [
        ("speed<5", [1, 0, 0.5]),
        ('"flow" >= 1E1 AND speed = 0', [1, 0, 0]),
        ("speed > 9 or flow == 10 and 'speed' != true", [1, 1, 0.5]),
        ("valve.open/1 == false", [0.5, 0.5, 0.5]),
    ],
)
def test_conditions(text, truth):
    values = np.array([[10, 0, 0, 0], [10, 0, 0, 50], [0, 0, 0, np.nan]])
    assert off_conditions.truth(text, NAMES[:4], values).tolist() == truth


@pytest.mark.parametrize("text", ["__import__('os').getpid() < 5", "speed", "speed < 5 or", "speed < 5,5", "a < b"])
def test_anything_else_is_refused(text):
    with pytest.raises(StreamAdError, match=r"monitor\.off_when: cannot read the condition"):
        Settings.load(monitor={"off_when": text})
