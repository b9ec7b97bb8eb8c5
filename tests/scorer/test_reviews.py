"""A review is published exactly once, whoever scores its row."""

import pytest

from benchmarks.faults import verdict
from consumers.scorer.lanes import keeper, triage
from stream_ad import Monitor, Readings
from stream_ad.broker import Topic
from stream_ad.messages import scores
from tests.monitor.lives import PERIOD_MS, QUICK
from tests.plants import NAMES, WARMUP, plant
from tests.scorer.held_lanes import HeldWorkers


@pytest.mark.parametrize("in_a_lane", [False, True])
def test_reviews_are_those_of_an_undisturbed_monitor_through_a_crash(rig, monkeypatch, in_a_lane):
    if in_a_lane:
        monkeypatch.setattr(triage, "WIDE", 3)
        monkeypatch.setattr(keeper, "WIDE", 3)
    HeldWorkers(monkeypatch).release()
    rig.configure(monitor=QUICK | {"warmup": WARMUP})
    values = plant(WARMUP + 600, 0, len(NAMES))
    times_ms = [PERIOD_MS * row for row in range(len(values))]

    def rows(start, stop):
        return Readings.of_asset("pump", NAMES, times_ms[start:stop], values[start:stop])

    rig.send(rows(0, -200))
    scorer = rig.start().catch_up().save()
    scorer.crash()
    rig.send(rows(-200, -100))
    rig.start().catch_up().crash()
    rig.send(rows(-100, None))
    rig.start().catch_up().stop()

    [due] = Monitor(rig.settings).process(rows(0, None)).scores
    batches = map(scores.decode, verdict.values(rig.broker, Topic.scores))
    assert [review for batch in batches for review in batch.reviews] == list(due.reviews)
    assert due.reviews[0].time_ms < times_ms[-200]
