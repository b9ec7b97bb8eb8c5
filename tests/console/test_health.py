from stream_ad.console.live.health import HeartbeatTracker
from stream_ad.messages.heartbeats import Heartbeat


def beat(tracker, partition, behind_s=0, state="scoring"):
    heartbeat = Heartbeat(
        scorer="one",
        partition=partition,
        partitions=2,
        interval_s=2,
        state=state,
        clock_ms=0,
        lag=0,
        assets=1,
        takes_commands=True,
    )
    tracker.see(heartbeat, appended_ms=(behind_s + 2) * 1000)


def test_live_means_that_every_partition_has_a_scorer_that_keeps_up():
    now = [0]
    tracker = HeartbeatTracker(partitions=2, stale_after_s=10, clock=lambda: now[0])

    def shows(state, words=""):
        return tracker.health().state == state and words in tracker.health().message

    assert shows("no_scorer", "yet")
    beat(tracker, 0)
    assert shows("no_scorer", "1 of 2 partitions")
    beat(tracker, 1, state="restoring")
    assert shows("behind", "saved state")
    beat(tracker, 1, behind_s=300)
    assert shows("behind", "5 min")
    beat(tracker, 1, behind_s=10)
    now[0] = 10
    assert shows("live")
    now[0] = 11
    assert shows("no_scorer", "for 11 s")
    tracker.broker_problem = "Kafka does not answer"
    assert shows("no_broker", "Kafka does not answer")
    beat(tracker, 0)
    beat(tracker, 1)
    assert shows("live")
