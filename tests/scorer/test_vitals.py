"""What a scorer says of itself, as timelines."""

import pytest

from consumers.scorer.partitions import OwnedPartition
from consumers.scorer.vitals import Vitals
from stream_ad.console.live.health import HeartbeatTracker
from stream_ad.messages.heartbeats import Heartbeat
from stream_ad.messages.waiting import WaitingAssets


class Timeline:
    def __init__(self):
        self.now_s = 0
        self.vitals = Vitals(lambda: self.now_s)
        self.owned = OwnedPartition(0, tenure=0, clock_ms=0)

    def step(self, after_s=1):
        self.now_s += after_s
        self.vitals.note_step(True, [self.owned], 1000 * self.now_s)
        return self.vitals.troubles


@pytest.fixture
def timeline():
    return Timeline()


def test_a_long_step_is_a_trouble_while_it_lasts(timeline):
    assert timeline.step() == []
    timeline.now_s += 30
    assert timeline.vitals.troubles == ["one step of the scorer has taken 30 s so far"]
    assert timeline.step() == []


def test_it_is_behind_only_if_it_never_catches_up_and_its_records_are_old(timeline):
    assert timeline.step(after_s=1000) == []  # the broker's clock is slow
    timeline.owned.lag = 500
    assert timeline.step() == []
    assert timeline.step(after_s=119) == ["the scorer has been behind for 2 min"]
    timeline.owned.clock_ms = 1000 * timeline.now_s  # it is busy, and keeps up
    assert timeline.step() == []


def test_assets_that_wait_long_are_named_and_the_scorer_is_not_called_behind(timeline):
    timeline.owned.lag = 500
    timeline.owned.waiting = WaitingAssets(assets=1, names=("turbine",), records=500, since_ms=0)
    assert timeline.step() == []
    assert timeline.step(after_s=119) == [
        "the readings of turbine have waited up to 2 min for long work, such as a fit"
    ]


def test_sessions_that_keep_failing_are_a_trouble_until_one_is_steady(timeline):
    for _ in range(3):
        assert timeline.step() == []
        timeline.vitals.note_failure()
    assert timeline.step() == ["the scorer has had to start again 3 times in a row"]
    assert not timeline.vitals.hopeless
    assert timeline.step(after_s=20) == []


def test_waiting_for_kafka_counts_as_no_failures(timeline):
    timeline.step()
    for _ in range(100):
        timeline.vitals.note_failure()
        timeline.now_s += 30
    assert (timeline.vitals.troubles, timeline.vitals.hopeless) == ([], False)


def test_only_overruns_that_lanes_did_not_prevent_call_for_a_restart(timeline):
    for was_cautious in (False, False, False, True, True):
        timeline.vitals.note_overrun({0: 10}, 60, was_cautious)
    assert not timeline.vitals.hopeless
    timeline.vitals.note_overrun({0: 10}, 60, was_cautious=True)
    assert timeline.vitals.hopeless
    timeline.vitals.note_commit(0, 10)
    assert (timeline.vitals.hopeless, timeline.vitals.overruns) == (False, {})


def test_the_console_names_the_assets_that_wait():
    tracker = HeartbeatTracker(partitions=1, stale_after_s=10)
    waiting = WaitingAssets(assets=7, names=("a", "b"), records=90, since_ms=0)
    beat = {
        "scorer": "s",
        "partition": 0,
        "partitions": 1,
        "interval_s": 2,
        "lag": 90,
        "assets": 9,
        "takes_commands": True,
    }
    for now_ms, state in [(5000, "live"), (30_000, "behind")]:
        tracker.see(Heartbeat(**beat, state="scoring", clock_ms=now_ms, waiting=waiting), now_ms)
        assert tracker.health().state == state
    assert tracker.health().message.startswith("Not watched for now: a, b and 5 more, whose readings have waited 30 s")
