from stream_ad.alarms.records import Alarm, Transition
from stream_ad.console.history.load import HOUR_MS, measure_load

NOON = 1_772_366_400_000
MINUTE = 60_000


def raised(asset, after_ms, announced=True, priority="low"):
    alarm = Alarm(asset=asset, kind="anomaly", active=True, priority=priority, raised_ms=NOON + after_ms)
    return Transition(sequence=1, time_ms=NOON + after_ms, event="raised", announced=announced, alarm=alarm)


def load(journal, hours=2, current=()):
    return measure_load(journal, current, NOON, NOON + round(hours * HOUR_MS))


def test_the_rate_counts_announcements_only():
    journal = [raised("a", 0, priority="high"), raised("b", HOUR_MS), raised("b", HOUR_MS + 5 * MINUTE)]
    found = load([*journal, raised("shelved", 0, announced=False)])
    assert (found.alarms, found.per_hour) == (3, 1.5)
    assert [alarms for _, alarms in found.hours] == [1, 2, 0]
    assert found.priorities == {"low": 2, "medium": 0, "high": 1}
    assert [(worst.asset, worst.alarms) for worst in found.worst] == [("b", 2), ("a", 1)]


def test_a_flood_starts_above_ten_in_ten_minutes_and_ends_below_five():
    burst = [raised(f"pump-{n}", n * 30_000) for n in range(12)]
    assert load(burst[:10]).floods == []
    (flood,) = load(burst).floods
    # Four are left in the window once the eighth, at 3.5 minutes, has left it.
    assert (flood.start_ms, flood.end_ms, flood.alarms, flood.peak) == (NOON, NOON + 13.5 * MINUTE, 12, 12)
    assert load(burst, hours=0.2).floods[0].end_ms is None
    assert len(load(burst).worst) == 10


def test_a_steady_trickle_keeps_a_flood_going_but_starts_none():
    trickle = [raised(f"fan-{n}", n * 100_000) for n in range(30)]
    assert load(trickle).floods == []
    (flood,) = load(trickle + [raised(f"pump-{n}", n) for n in range(11)]).floods
    assert flood.alarms == 41


def test_three_raises_in_a_minute_are_chattering_even_if_shelved():
    quick = [raised("quick", ms, announced=False) for ms in (59_999, 0, 30_000, HOUR_MS)]
    slow = [raised("slow", ms) for ms in (0, 30_000, 60_000)]
    assert [(c.asset, c.raises, c.peak) for c in load(quick + slow).chattering] == [("quick", 4, 3)]


def test_an_alarm_is_stale_after_a_day_of_being_active():
    old, young = raised("old", 0).alarm, raised("young", 1).alarm
    over = old.model_copy(update={"asset": "over", "active": False})
    assert load([], hours=24, current=[young, old, over]).stale == [old]
