"""Taught episodes and routines on a Monitor's own findings."""

from itertools import pairwise

import numpy as np

from stream_ad import Command, Monitor, Readings, Settings

MINUTE_MS = 60_000
EVERY = 360  # rows, so six hours
STARTS = 400 + EVERY * np.arange(6)


def plant(last_rows=15):
    """A purge of 15 rows every six hours. The last one may go on for longer."""
    values = np.random.default_rng(3).normal(30, 1, (2700, 3))
    for start in STARTS:
        values[start : start + (last_rows if start == STARTS[-1] else 15), 0] += 20
    return values


def monitor(**settings):
    """Its limits ignore its history, or they too would begin to allow for the purge."""
    table = {"warmup": 300, "learners": ["t2"], "limits_from_history": False}
    return Monitor(Settings(monitor=table, assets={"pump": settings}))


def feed(monitor, values, start, stop):
    readings = Readings.of_asset(
        "pump", ["flow", "current", "heat"], MINUTE_MS * np.arange(start, stop), values[start:stop]
    )
    return monitor.process(readings).transitions


def called(journal):
    return [(entry.event, entry.time_ms // MINUTE_MS) for entry in journal if entry.announced]


def test_a_routine_stops_calling_until_it_lasts_whatever_the_batches_and_restarts():
    values = plant(last_rows=400)
    whole = feed(monitor(), values, 0, len(values))
    *first, (event, row) = called(whole)
    assert first == [("raised", start) for start in STARTS[:3]]
    assert event == "worsened"
    assert STARTS[-1] + 15 < row < STARTS[-1] + 150

    pieces, restarted = [], monitor()
    for start, stop in pairwise([*range(0, len(values), 37), len(values)]):
        pieces += feed(restarted, values, start, stop)
        if start % 5 == 0:
            snapshot, restarted = restarted.snapshot(), monitor()
            restarted.restore(snapshot)
    assert [(each.time_ms, each.event, each.announced, each.alarm.state) for each in pieces] == [
        (each.time_ms, each.event, each.announced, each.alarm.state) for each in whole
    ]


def test_with_the_setting_off_a_known_routine_lapses_and_only_teaching_helps():
    values, learning, plain = plant(), monitor(), monitor(learn_routines=False)
    assert feed(learning, values, 0, 1300)[-1].exemptions
    plain.restore(learning.snapshot())
    lapsed, *journal = feed(plain, values, 1300, 1500)
    assert (lapsed.time_ms, lapsed.exemptions) == (1300 * MINUTE_MS, ())
    assert called(journal) == [("raised", STARTS[3])]

    [taught] = plain.apply(Command(asset="pump", action="teach"), 1500 * MINUTE_MS)
    assert (taught.event, taught.alarm.state) == ("applied", "acknowledged")
    assert called(feed(plain, values, 1500, 2100)) == []
    plain.apply(Command(asset="pump", action="unteach"), 2100 * MINUTE_MS)
    assert called(feed(plain, values, 2100, 2700)) == [("raised", STARTS[5])]
