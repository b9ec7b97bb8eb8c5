"""A scorer's topics are deleted and created again. The log is in memory here, and in Kafka in the file beside this."""

import json

import pytest

from benchmarks.faults.verdict import everything, values
from consumers.scorer import snapshot_choice
from consumers.scorer.heartbeats import HeartbeatThread
from consumers.scorer.partitions import PartitionPhase
from stream_ad.broker import BrokerError, Message, Topic, memory
from stream_ad.console.live.health import HeartbeatTracker
from stream_ad.messages.heartbeats import Heartbeat
from stream_ad.messages.snapshots import Manifest, rescue_key
from stream_ad.wording import instant
from tests.scorer.rig import FAULT, Rig, metric

ROWS = FAULT + 60


class DeletableBroker(memory.MemoryBroker):
    """As in Kafka, a new topic has a new id, and the groups have no offsets in it."""

    def __init__(self):
        self.ids = dict.fromkeys(Topic, "first")
        self.deleted = []  # the records of each former topic of readings
        super().__init__(partitions=2)

    def topic_ids(self):
        return dict(self.ids)

    def recreate(self, topic):
        if topic == Topic.readings:
            self.deleted.append(everything(self, topic))
        self.ids[topic] += "'" if self.ids[topic] else ""
        empty = memory.MemoryBroker(self.partitions)
        for partition in self.ends(topic):
            self.logs[partition] = empty.logs[partition]
            for group in self.groups.values():
                group.committed.pop(partition, None)


@pytest.fixture
def rig(rig):
    rig.broker = DeletableBroker()
    rig.configure(assets={"*": {"learners": ["t2"]}})  # the quickest
    return rig


def assert_as_if_nothing_was_deleted(rig):
    """What was published is what one Monitor makes of all topics of readings, one after the other."""
    whole = Rig()
    whole.settings = rig.settings
    whole.points, whole.journal = rig.points, rig.journal
    now_ms = rig.clock_ms
    for log in [*rig.broker.deleted, everything(rig.broker, Topic.readings)]:
        for partition, records in log.items():
            for record in records:
                rig.clock_ms = record.time_ms
                whole.broker.send([Message(Topic.readings, record.key, record.value, partition.number)])
    rig.clock_ms = now_ms
    whole.assert_undisturbed()


def with_an_acknowledged_alarm(rig):
    """The alarm and the command come after the last snapshot."""
    rig.feed(0, FAULT - 20)
    scorer = rig.start().catch_up().save()
    rig.feed(FAULT - 20, ROWS, faulty=[0])
    rig.command("pump-1", "acknowledge")
    return scorer.catch_up()


def recreate(rig, scorer, topics, running):
    """A running scorer's session fails, and one that is stopped has saved."""
    if not running:
        scorer.save()
    rig.clock_ms += 1000
    for topic in topics:
        rig.broker.recreate(topic)
    if running:
        scorer.session.rescue()
    scorer.crash()


def feed_singly(rig, start, stop):
    for row in range(start, stop):
        rig.feed(row, row + 1, faulty=[0])


@pytest.mark.parametrize("running", [True, False], ids=["running", "stopped"])
@pytest.mark.parametrize("rows", [1, 20], ids=["shorter", "longer"])
def test_new_readings_are_scored_from_their_start_by_the_same_models(rig, caplog, running, rows):
    scorer = with_an_acknowledged_alarm(rig)
    last_ms, before = rig.clock_ms, metric("recreated_topics_total", topic="readings")
    recreate(rig, scorer, [Topic.readings], running)
    feed_singly(rig, ROWS, ROWS + rows)
    rig.start().catch_up().crash()
    feed_singly(rig, ROWS + rows, ROWS + rows + 2)
    rig.start().catch_up()

    assert_as_if_nothing_was_deleted(rig)
    assert caplog.text.count("TOPIC RECREATED") == 2  # once for each partition, and not by the second successor
    assert f"reached the old topic after {instant(last_ms)} may be lost" in caplog.text
    assert metric("recreated_topics_total", topic="readings") == before + 2
    assert not [key for log in everything(rig.broker, Topic.state).values() for *_, key, _ in log if b"rescue" in key]


def test_crashes_and_another_deletion_before_the_next_snapshot_repeat_nothing(rig, monkeypatch):
    scorer = with_an_acknowledged_alarm(rig)
    monkeypatch.setattr("consumers.scorer.session.ScorerSession._save", lambda *_, **__: None)
    for row in (ROWS, ROWS + 10):
        recreate(rig, scorer, [Topic.readings], running=True)
        feed_singly(rig, row, row + 5)
        rig.start().catch_up().crash()
        feed_singly(rig, row + 5, row + 10)
        scorer = rig.start().catch_up()
    assert_as_if_nothing_was_deleted(rig)


@pytest.mark.parametrize("running", [True, False], ids=["running", "crashed"])
def test_before_the_first_snapshot_it_is_still_reported(rig, caplog, running):
    rig.feed(0, ROWS, faulty=[0])
    scorer = rig.start().catch_up()
    rig.broker.recreate(Topic.readings)
    if running:
        scorer.session.rescue()
    scorer.crash()
    feed_singly(rig, ROWS, ROWS + 5)
    rig.start().catch_up()
    assert "TOPIC RECREATED" in caplog.text
    assert len(rig.points()) == 4 * (ROWS + 5)
    if running:
        assert_as_if_nothing_was_deleted(rig)


def test_after_a_crash_the_models_go_back_to_their_snapshot_and_the_fault_calls_again(rig, caplog):
    with_an_acknowledged_alarm(rig).crash()
    rig.broker.recreate(Topic.readings)
    rig.feed(ROWS, ROWS + 60, faulty=[0])
    rig.start().catch_up()
    assert rig.events("pump-1") == ["raised", "applied", "cleared", "raised"]
    assert "could not be rebuilt" in caplog.text
    assert len(rig.points()) == 4 * (ROWS + 60)


def test_the_rescue_of_a_scorer_that_lost_its_partitions_long_ago_is_passed_over(rig):
    rig.feed(0, FAULT - 50)
    zombie = rig.start().catch_up()
    zombie.crash()
    rig.feed(FAULT - 50, ROWS, faulty=[0])
    recreate(rig, rig.start().catch_up(), [Topic.readings], running=True)
    zombie.session.rescue()
    feed_singly(rig, ROWS, ROWS + 5)
    rig.start().catch_up()
    assert_as_if_nothing_was_deleted(rig)


def test_a_new_owner_waits_for_a_rescue_that_is_under_way_but_not_for_ever(rig, monkeypatch):
    recreate(rig, with_an_acknowledged_alarm(rig), [Topic.readings], running=False)
    rig.broker.send([Message(Topic.state, rescue_key("unfinished"), b"", 0)])
    monkeypatch.setattr(snapshot_choice, "_RESCUE_PATIENCE_S", 600)
    scorer = rig.start()
    while len(scorer.partitions) < 2 or scorer.partitions[1].phase is PartitionPhase.loading:
        scorer.session.step()
    assert scorer.partitions[0].phase is PartitionPhase.loading
    scorer.crash()
    monkeypatch.setattr(snapshot_choice, "_RESCUE_PATIENCE_S", 0)
    rig.start().catch_up()


@pytest.mark.parametrize("rows", [0, 20], ids=["empty", "longer"])
@pytest.mark.parametrize("without_ids", ["manifest", "broker"])
def test_without_ids_the_times_of_the_records_tell(rig, caplog, rows, without_ids):
    if without_ids == "broker":
        rig.broker.ids = dict.fromkeys(Topic, "")
    with_an_acknowledged_alarm(rig).stop()
    for partition, (record,) in everything(rig.broker, Topic.manifests).items():
        as_released = {key: value for key, value in json.loads(record.value).items() if key != "topic_ids"}
        rig.broker.send([Message(Topic.manifests, record.key, json.dumps(as_released).encode(), partition.number)])
    rig.clock_ms += 1000
    rig.broker.recreate(Topic.readings)
    feed_singly(rig, ROWS, ROWS + rows)
    rig.start().catch_up()
    assert "TOPIC RECREATED" in caplog.text
    assert_as_if_nothing_was_deleted(rig)


def test_an_old_manifest_gains_ids_and_forgotten_offsets_are_no_new_topic(rig, caplog):
    rig.broker.ids = dict.fromkeys(Topic, "")
    scorer = with_an_acknowledged_alarm(rig)
    rig.clock_ms += 1000
    scorer.stop()
    rig.broker.ids = dict.fromkeys(Topic, "first")
    rig.broker.groups["scorer"].committed.clear()
    rig.start().catch_up()
    assert "TOPIC RECREATED" not in caplog.text
    assert [Manifest.decode(value).topic_ids for value in values(rig.broker, Topic.manifests)] == [rig.broker.ids] * 2
    rig.assert_undisturbed()


@pytest.mark.parametrize("running", [True, False], ids=["running", "stopped"])
@pytest.mark.parametrize("topics", [[Topic.state], [Topic.manifests], [Topic.state, Topic.manifests]], ids="+".join)
def test_lost_snapshots_are_saved_anew_or_rebuilt_from_the_readings(rig, caplog, topics, running):
    recreate(rig, with_an_acknowledged_alarm(rig), topics, running)
    feed_singly(rig, ROWS, ROWS + 2)
    scorer = rig.start()
    process, rows = scorer.session._monitor.process, []
    scorer.session._monitor.process = lambda readings: rows.append(len(readings.times_ms)) or process(readings)
    scorer.catch_up().crash()
    rig.start().catch_up()

    assert sum(rows) == 4 * (2 if running else ROWS + 2)
    assert f"The topic of {topics[0]} was deleted" in caplog.text or (len(topics), running) == (2, False)
    assert "DAMAGED" not in caplog.text
    rig.assert_undisturbed()


def test_a_rescue_that_is_ahead_of_the_commit_does_not_hide_readings_that_are_still_there(rig):
    def refused(*_):
        raise BrokerError("no answer")

    scorer = with_an_acknowledged_alarm(rig)
    feed_singly(rig, ROWS, ROWS + 2)
    scorer.consumer.transact = refused
    with pytest.raises(BrokerError):
        scorer.catch_up()
    recreate(rig, scorer, [Topic.state], running=True)
    rig.start().catch_up()
    rig.assert_undisturbed()


def test_a_running_scorer_outlives_all_its_topics(rig):
    recreate(rig, with_an_acknowledged_alarm(rig), Topic, running=True)
    feed_singly(rig, ROWS, ROWS + 2)
    rig.start().catch_up()
    assert {status for _, (status, *_) in rig.points()} == {"watching"}
    (standing,) = [entry.alarm for entry in rig.journal(Topic.current_alarms) if entry.alarm.kind == "anomaly"]
    assert (standing.asset, standing.state) == ("pump-1", "acknowledged")


@pytest.mark.parametrize("topic", [Topic.current_alarms, Topic.alarms])
def test_each_topic_of_alarms_is_refilled_from_the_other(rig, topic):
    scorer = with_an_acknowledged_alarm(rig)
    current = rig.journal(Topic.current_alarms)
    recreate(rig, scorer, [topic], running=True)
    rig.start().catch_up().crash()
    rig.start().catch_up()
    assert [entry.alarm.state for entry in current] == ["acknowledged"]
    assert rig.journal(topic) == current


def test_dead_letters_at_the_same_offset_of_two_topics_have_different_ids(rig):
    rig.broker.send([Message(Topic.readings, None, b"old", 0)])
    recreate(rig, rig.start().catch_up(), [Topic.readings], running=False)
    rig.broker.send([Message(Topic.readings, None, b"new", 0)])
    rig.start().catch_up()
    assert [letter.id for letter in rig.dead_letters()] == ["0:0", "0:0:1"]


def test_the_console_is_told_for_a_day_even_by_a_later_scorer(rig, monkeypatch):
    def losses():
        tracker = HeartbeatTracker(partitions=2, stale_after_s=10)
        heartbeats = HeartbeatThread(rig.broker, rig.settings.scorer, scorer.partitions)
        for owned in scorer.partitions.values():
            tracker.see(Heartbeat.decode(heartbeats._heartbeat(owned)), rig.clock_ms)
        assert tracker.health().state == "live"
        return tracker.health().losses

    recreate(rig, rig.start().catch_up(), [Topic.readings, Topic.heartbeats], running=False)
    rig.start().catch_up().stop()
    scorer = rig.start().catch_up()
    (loss,) = losses()
    assert loss.startswith("The topic of readings was deleted and created again")
    monkeypatch.setattr("consumers.scorer.heartbeats.now_ms", lambda: rig.clock_ms + 25 * 3_600_000)
    assert losses() == []
