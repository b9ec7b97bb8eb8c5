"""Alarms across restarts and silences."""

import threading

from benchmarks.faults.verdict import everything
from consumers.scorer import Scorer
from stream_ad.broker import Topic
from stream_ad.messages.heartbeats import Heartbeat
from tests.monitor.plug_ins import named
from tests.plants import plant, readings
from tests.scorer.rig import FAULT, metric
from tests.servers import wait_for


def test_fifty_acknowledged_or_shelved_alarms_are_not_announced_again(rig):
    everyone = range(50)
    rig.feed(0, FAULT + 60, everyone, faulty=everyone)
    for number, asset in enumerate(rig.plant.assets):
        rig.command(asset, "shelve" if number % 2 else "acknowledge", duration_s=3600)
    rig.start().catch_up().stop()
    before = rig.journal()

    rig.feed(FAULT + 60, FAULT + 80, everyone, faulty=everyone)
    rig.start().catch_up()

    assert [each for each in rig.journal() if each.announced] == [each for each in before if each.announced]
    states = [each.alarm.state for each in rig.journal(Topic.current_alarms) if each.alarm.kind == "anomaly"]
    assert sorted(states) == ["acknowledged"] * 25 + ["shelved"] * 25


def test_a_fault_that_ends_while_the_service_is_down_is_cleared_once(rig):
    rig.feed(0, FAULT + 60, [0], faulty=[0])
    rig.start().catch_up().crash()
    rig.feed(FAULT + 60, FAULT + 400, [0])
    rig.start().catch_up().crash()
    rig.start().catch_up()
    assert rig.events("pump-1") == ["raised", "cleared"]


def test_only_the_quiet_asset_has_no_data_though_the_scorer_is_minutes_behind(rig):
    for second in range(0, 300, 2):
        rig.feed(second, second + 2, range(10) if second < 60 else range(1, 10))
        rig.tick(after_s=2)
    rig.start().catch_up()
    assert [(each.alarm.asset, each.event) for each in rig.journal() if each.alarm.kind == "no_data"] == [
        ("pump-1", "raised")
    ]


def test_a_running_scorer_ticks_and_says_how_far_it_has_come(rig, caplog):
    rig.configure(scorer={"tick_s": 0.05}, monitor={"no_data_s": 60})
    rig.row("pump", 1)
    stop = threading.Event()
    thread = threading.Thread(target=Scorer(rig.broker, rig.settings).run, args=[stop])
    thread.start()

    def newest():
        records = everything(rig.broker, Topic.heartbeats)[Topic.heartbeats, rig.broker.partition_of(b"pump")]
        return records and Heartbeat.decode(records[-1].value)

    try:
        wait_for(rig.points)
        rig.clock_ms += 3_600_000
        wait_for(lambda: rig.events("pump", "no_data") == ["raised"])
        wait_for(lambda: newest().clock_ms == rig.clock_ms)
    finally:
        stop.set()
        thread.join()
    beat = newest()
    assert (beat.state, beat.assets, beat.partitions, beat.takes_commands) == ("scoring", 1, 2, False)
    assert (beat.behind_s(rig.clock_ms), beat.behind_s(rig.clock_ms + 60_050)) == (0, 60)
    assert caplog.text.count("commands will be refused") == 1


def test_a_learner_that_cannot_start_is_a_notice_and_a_metric(rig):
    rig.configure(monitor={"warmup": 30, "learners": ["t2", *named("NeedsThreeSensors")]})
    before = metric("learner_failures_total", learner="NeedsThreeSensors")
    for asset, sensors in (("narrow", 2), ("wide", 6)):
        rig.send(readings(plant(40, sensors=sensors), asset=asset))
    rig.start().catch_up()
    assert (rig.events("narrow", "failed_learner"), rig.events("wide", "failed_learner")) == (["raised"], [])
    assert metric("learner_failures_total", learner="NeedsThreeSensors") == before + 1
    assert len(rig.points()) == 80
