"""State goes from one scorer to the next through the log."""

import json
import threading

import pytest

from benchmarks.faults.verdict import everything, values
from consumers.scorer import Scorer, saving
from stream_ad import Readings, StreamAdError
from stream_ad.broker import BrokerError, Message, Topic
from stream_ad.broker.in_process import InProcessConsumer
from stream_ad.broker.memory import MemoryBroker
from stream_ad.messages.snapshots import Manifest
from tests.scorer.rig import FAULT, WARMUP, metric, scoring
from tests.servers import wait_for


def in_alarm(rig):
    rig.feed(0, FAULT + 60, faulty=range(4))
    scorer = rig.start().catch_up()
    assert rig.events("pump-1")[0] == "raised"
    return scorer


@pytest.mark.parametrize("leaving", ["crash", "stop"])
def test_successors_go_on_from_a_warm_up_an_alarm_and_a_shelf(rig, leaving):
    for start, stop in [
        (0, WARMUP // 2),
        (WARMUP // 2, FAULT + 40),
        (FAULT + 40, FAULT + 60),
        (FAULT + 60, FAULT + 80),
    ]:
        rig.feed(start, stop, faulty=[0, 1])
        if stop == FAULT + 60:
            rig.command("pump-1", "shelve", duration_s=5)
        rig.tick(after_s=6 * (start == FAULT + 60))
        getattr(rig.start().catch_up(), leaving)()

    assert rig.events("pump-1") == ["raised", "applied", "shelf_expired"]
    rig.assert_undisturbed()


def test_scoring_goes_on_between_the_parts_of_a_snapshot(rig, monkeypatch):
    monkeypatch.setattr(saving, "_FIRST_PART_ASSETS", 1)
    monkeypatch.setattr(saving, "_PART_BYTES", 1)
    rig.feed(0, FAULT, range(8))
    scorer, row = rig.start().catch_up(), FAULT
    for owned in scorer.partitions.values():
        for messages in saving.save(owned, scorer.session._lanes, rig.broker):
            scorer.consumer.transact(messages, {owned.readings: owned.position})
            rig.feed(row, row + 9, range(9), faulty=range(8))  # the ninth is new since the snapshot began
            rig.command("pump-1", "comment")
            rig.tick(after_s=100)
            scorer.catch_up()
            row += 9
    scorer.crash()
    rig.feed(row, row + 100, range(9))
    rig.start().catch_up()

    manifests = map(Manifest.decode, values(rig.broker, Topic.manifests))
    assert len({(manifest.generation, part.offset) for manifest in manifests for part in manifest.parts}) >= 8
    rig.assert_undisturbed()


def test_an_interrupted_snapshot_is_ignored_and_later_swept_away(rig):
    scorer = in_alarm(rig).save()
    pieces = len(values(rig.broker, Topic.state))
    rig.feed(FAULT + 60, FAULT + 70)
    scorer.catch_up()
    for owned in scorer.partitions.values():
        scorer.consumer.transact(next(saving.save(owned, scorer.session._lanes, rig.broker)), {})
    scorer.crash()
    assert len(values(rig.broker, Topic.state)) > pieces

    rig.feed(FAULT + 70, FAULT + 150)
    rig.start().catch_up().stop()
    assert len(values(rig.broker, Topic.state)) == pieces
    rig.assert_undisturbed()


def test_snapshots_are_taken_as_they_fall_due(rig):
    rig.configure(scorer={"snapshot_s": 0.001})
    rig.feed(0, 10)
    scorer = rig.start().catch_up()
    wait_for(lambda: scorer.catch_up() and len(values(rig.broker, Topic.manifests)) == 2)


def test_a_second_scorer_takes_a_share_and_the_first_cannot_publish_for_it(rig):
    first = in_alarm(rig)
    rig.feed(FAULT + 60, FAULT + 150)
    honest, second = first.consumer.transact, None

    def overtaken(messages, offsets):
        nonlocal second
        second = rig.start().catch_up()
        honest(messages, offsets)

    first.consumer.transact = overtaken
    with pytest.raises(BrokerError):
        first.catch_up()
    assert len(second.partitions) == 1
    first.crash()
    second.catch_up()
    rig.assert_undisturbed()


@pytest.mark.parametrize("committed", [False, True])
def test_a_transaction_whose_fate_is_unknown_is_neither_lost_nor_repeated(rig, monkeypatch, committed):
    honest, failures = InProcessConsumer.transact, []

    def flaky(consumer, messages, offsets):
        if failures or not any(message.topic == Topic.alarms for message in messages):
            return honest(consumer, messages, offsets)
        failures.append(committed and honest(consumer, messages, offsets))
        raise BrokerError("no answer")

    monkeypatch.setattr(InProcessConsumer, "transact", flaky)
    rig.feed(0, FAULT + 60, faulty=[0])
    with scoring(Scorer(rig.broker, rig.settings)) as scorer:
        wait_for(lambda: failures and scorer.ready and len(rig.points()) >= 4 * (FAULT + 60))
    rig.assert_undisturbed()


def replace_first(rig, topic, change):
    """Overwrites a record of the partition that has pump-1."""
    number = rig.broker.partition_of(b"pump-1")
    record = everything(rig.broker, topic)[topic, number][0]
    rig.broker.send([Message(topic, record.key, change(record.value), number)])
    return number


@pytest.mark.parametrize("damage", [lambda piece: piece[:-1] + b"?", lambda piece: None], ids=["altered", "missing"])
def test_a_damaged_snapshot_is_named_and_leaves_no_alarm_without_an_owner(rig, caplog, damage):
    in_alarm(rig).stop()
    number, before = replace_first(rig, Topic.state, damage), metric("snapshot_damage_total")
    rig.feed(FAULT + 60, FAULT + 70)
    rig.command("pump-1", "comment")
    rig.start().catch_up()

    assert f"DAMAGED SNAPSHOT of partition {number}: part 0" in caplog.text
    assert metric("snapshot_damage_total") == before + 1
    for (asset, _), (status, *_) in (
        point for point in rig.points() if point[0][1] == rig.plant.times_ms(0, 999)[FAULT + 60]
    ):
        assert (status == "warming_up") == (rig.broker.partition_of(asset.encode()) == number)
    *_, restated, comment = journal = [each for each in rig.journal() if each.alarm.asset == "pump-1"]
    assert (restated.event, restated.alarm.state, comment.event) == ("cleared", "normal", "applied")
    assert "could not rebuild" in restated.note
    assert [each.sequence for each in journal] == list(range(1, len(journal) + 1))


def test_a_damaged_manifest_is_rebuilt_from_the_log(rig, caplog):
    in_alarm(rig).stop()
    replace_first(rig, Topic.manifests, lambda manifest: manifest[:-9])
    rig.feed(FAULT + 60, FAULT + 150)
    rig.start().catch_up()
    assert "DAMAGED SNAPSHOT" in caplog.text
    rig.assert_undisturbed()


@pytest.mark.parametrize(("change", "named"), [({"version": 2}, "version 2"), ({"partitions": 3}, "3 partitions")])
def test_a_snapshot_that_is_not_for_this_scorer_stops_it_and_is_kept(rig, change, named):
    in_alarm(rig).stop()
    replace_first(rig, Topic.manifests, lambda manifest: json.dumps(json.loads(manifest) | change).encode())
    before = values(rig.broker, Topic.manifests)
    with pytest.raises(StreamAdError, match=named):
        Scorer(rig.broker, rig.settings).run(threading.Event())
    assert values(rig.broker, Topic.manifests) == before


def test_a_reread_under_another_secret_restates_what_it_cannot_repeat(rig):
    scorer = in_alarm(rig)
    rig.command("pump-1", "acknowledge")
    scorer.catch_up().crash()
    rig.configure(scorer={"command_secret": "another secret altogether"})
    rig.start().catch_up()
    current = [each for each in rig.journal(Topic.current_alarms) if each.alarm.asset == "pump-1"]
    assert [(each.alarm.state, each.announced) for each in current] == [("unacknowledged", True)]


def test_readings_that_retention_deleted_are_reported(rig, caplog):
    rig.broker = MemoryBroker(partitions=1, partition_bytes=20_000)
    rig.row("pump", 0)
    rig.start().catch_up().stop()
    for time in range(1, 200):
        rig.row("pump", time)
    before, scorer = metric("lost_offsets_total"), rig.start()
    while not scorer.session.ready:
        scorer.session.step()

    lost = 200 - len(rig.points())
    assert lost > 0
    assert f"of which {lost} were never scored" in caplog.text
    assert metric("lost_offsets_total") == before + lost


def test_changed_settings_keep_what_is_valid_and_say_what_is_learnt_again(rig, caplog):
    rig.feed(0, FAULT, [0, 1])
    rig.start().catch_up().stop()
    rig.configure(monitor={"warmup": WARMUP, "limit_factor": 2}, assets={"conveyor-*": {"learners": ["t2"]}})
    rig.feed(FAULT, FAULT + 1, [0, 1])
    rig.start().catch_up()

    newest = {asset: status for (asset, _), (status, *_) in rig.points()}
    assert newest == {"pump-1": "watching", "conveyor-1": "watching"}
    assert "conveyor-1: the setting of learners has changed" in caplog.text
    assert "pump-1" not in caplog.text


def test_the_journal_of_a_retired_asset_counts_on(rig):
    rig.row("old", 1)
    rig.command("old", "retire")
    scorer = rig.start().catch_up()
    rig.command("old", "comment")
    scorer.catch_up().stop()
    rig.command("old", "comment")
    rig.start().catch_up()
    assert [(each.sequence, each.event) for each in rig.journal()] == [(1, "applied"), (2, "refused"), (3, "refused")]


def test_a_sensor_that_is_added_or_vanishes_does_not_blind_its_asset(rig):
    rig.feed(0, FAULT - 20, [0])
    rig.start().catch_up().stop()
    values = rig.plant.values(FAULT - 20, FAULT + 60)[0]
    values[20:, 0] += 1000
    renamed = (*rig.plant.sensors[0][:-1], "new")
    rig.send(Readings.of_asset("pump-1", renamed, rig.plant.times_ms(FAULT - 20, FAULT + 60), values))
    rig.start().catch_up()
    assert "raised" in rig.events("pump-1")
    rig.assert_undisturbed()
