"""An alarm is one fault: it has its own id, onset, priority and verdict, however the one before it was left."""

import numpy as np
import pytest

from producers.simulator import Plant
from stream_ad import Monitor, Settings
from tests.plants import Watch, plant, time_of

VALUES = plant(2400)


def with_faults(*faults):
    """Each is a first row, the row after its last, a sensor and a size."""
    values = VALUES.copy()
    for start, end, sensor, size in faults:
        values[start:end, sensor] += size
    return values


def ids(watch):
    return [transition.alarm.id for transition in watch.raised()]


def test_each_fault_of_the_demos_plant_has_its_own_id_and_onset():
    simulated = Plant(size=4, healthy_rows=1100)
    transitions = Monitor(Settings(device="cpu")).process(simulated.readings(0, 3600)).transitions
    for asset in simulated.assets:
        alarms = {t.alarm.id: t.alarm for t in transitions if t.alarm.asset == asset and t.alarm.kind == "anomaly"}
        began = [(alarm.began_ms - simulated.start_ms) / 1000 for alarm in alarms.values()]
        assert began == pytest.approx([f.start for f in simulated.faults(3550) if f.asset == asset], abs=20)


@pytest.mark.parametrize("left", [[], ["shelve"], ["acknowledge"], ["shelve", "dismiss"], ["take_out_of_service"]])
def test_a_second_fault_inherits_no_id_priority_verdict_or_onset(left):
    values = with_faults((600, 900, 0, 100), (1200, 1400, 0, 3))
    watch = Watch(values[:800])
    for action in left:
        watch.do(action, duration_s=86_400)
    first, second = (transition.alarm for transition in watch.feed(values[800:]).raised())
    assert (first.priority, second.priority, second.verdict) == ("high", "low", None)
    assert first.id != second.id
    assert second.began_ms == second.explanation.onset_ms == pytest.approx(time_of(1200), abs=10_000)
    assert (second.state == "shelved") == ("shelve" in left)


@pytest.mark.parametrize("action", ["comment", "shelve", "confirm"])
def test_a_fault_that_chatters_is_one(action):
    values = with_faults(*((start, start + 10, 1, 6) for start in range(600, 1200, 50)))
    watch = Watch(values[:608])
    watch.do(action, duration_s=86_400)
    watch.feed(values[608:])
    last = watch.transitions[-1].alarm
    assert ids(watch) == [last.id] * 3
    assert last.began_ms == pytest.approx(time_of(600), abs=3000)
    assert last.verdict == ("fault" if action == "confirm" else None)
    for cleared, raised in zip(watch.transitions, watch.transitions[1:], strict=False):
        assert raised.event != "raised" or raised.alarm.explanation.onset_ms >= cleared.alarm.cleared_ms


@pytest.mark.parametrize(("period_s", "faults"), [(1, 2), (600, 2), (3600, 3)])
def test_chatter_is_measured_in_the_assets_own_rows_up_to_a_shift(monkeypatch, period_s, faults):
    monkeypatch.setattr("tests.plants.time_of", lambda row: time_of(period_s * row))
    raises = ids(Watch(with_faults((600, 610, 1, 6), (650, 660, 1, 6), (900, 910, 1, 6))))
    assert (len(raises), len(set(raises))) == (3, faults)


def test_a_weak_fault_that_hovers_at_the_limit_is_one():
    raises = ids(Watch(with_faults((600, 900, 2, 0.7))))
    assert (len(raises) > 1, len(set(raises))) == (True, 1)


def test_another_sensor_soon_afterwards_is_another_fault():
    first, second = ids(Watch(with_faults((600, 610, 1, 6), (650, 660, 4, 6))))
    assert first != second


def test_an_onset_does_not_reach_back_through_an_accepted_alarm():
    values = with_faults((600, 2400, 0, 6))
    watch = Watch(values[:900])
    watch.do("accept")
    watch.feed(values[900:1000]).do("undo_accept")
    first, second = (transition.alarm for transition in watch.feed(values[1000:1050]).raised())
    assert (second.id != first.id, second.began_ms) == (True, time_of(1000))


def test_an_earlier_fault_takes_a_verdict_and_nothing_else():
    watch = Watch(with_faults((600, 700, 0, 6), (1200, 2400, 0, 6)))
    first, second = ids(watch)
    judged = watch.do("dismiss", alarm_id=first)
    assert (judged.event, judged.announced, judged.command.alarm_id) == ("applied", False, first)
    assert judged.note.endswith("which began at 2026-03-01 08:10:00 UTC")
    assert (judged.alarm.id, judged.alarm.state, judged.alarm.verdict) == (second, "unacknowledged", None)
    assert watch.do("acknowledge", alarm_id=first).event == "refused"
    assert watch.do("confirm", alarm_id="anomaly-1-1").event == "refused"


def test_a_trip_does_not_date_from_the_unrest_before_it():
    values = with_faults((600, 900, 2, 0.5))
    values[900:, 0] = 0
    watch = Watch(values[:950])
    assert np.mean(watch.score[620:900]) > 0.3
    assert [transition.alarm.began_ms for transition in watch.raised()] == [time_of(900)]


def test_a_trip_soon_after_a_false_alarm_on_the_same_sensor_is_another_fault():
    values = with_faults((600, 610, 0, 3))
    values[660:, 0] = 0
    watch = Watch(values[:650])
    watch.do("dismiss")
    small, trip = (transition.alarm for transition in watch.feed(values[650:700]).raised())
    assert trip.began_ms - watch.transitions[-2].time_ms < 60_000
    assert (trip.id != small.id, trip.priority, trip.verdict) == (True, "high", None)


@pytest.mark.parametrize(("action", "verdict"), [("dismiss", None), ("confirm", "fault")])
def test_an_alarm_that_worsens_into_a_higher_priority_is_no_longer_called_false(action, verdict):
    values = with_faults((600, 900, 0, 3), (900, 1000, 0, -50))
    watch = Watch(values[:800])
    judged = watch.do(action).alarm
    [alarm] = watch.feed(values[800:1000]).monitor.alarms()
    assert (alarm.id, alarm.priority, alarm.verdict) == (judged.id, "high", verdict)
