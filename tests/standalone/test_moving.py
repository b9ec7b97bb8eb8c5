"""The move from a data folder to Kafka. What needs no real Kafka is tried on the log in memory."""

import math
import time
from collections import Counter
from contextlib import closing

import pytest
from typer.testing import CliRunner

from benchmarks.faults import verdict
from stream_ad import Settings
from stream_ad.broker import BrokerError, Message, Partition, Topic
from stream_ad.broker.kafka import KafkaBroker
from stream_ad.broker.memory import MemoryBroker
from stream_ad.broker.sending import case_messages
from stream_ad.cases.records import CaseAlarm, CaseChange
from stream_ad.cli import build_app
from stream_ad.cli.moving.groups import group_offsets
from stream_ad.cli.moving.move import move_plant
from stream_ad.cli.standalone.folder import DataFolder
from stream_ad.errors import StreamAdError
from stream_ad.live.cases import read_cases
from stream_ad.live.topics import latest_entries, read_to_end
from stream_ad.messages import alarms
from stream_ad.storage.influx import InfluxStore
from stream_ad.storage.store import LATEST_MS
from tests.scorer.rig import FAULT, SECRET, WARMUP, Rig

ROWS = FAULT + 40
JOURNAL = Partition(Topic.alarms, 0)


def rig_on(broker, learners=("t2",)):
    rig = Rig()
    rig.broker = broker
    rig.configure(
        monitor={"warmup": WARMUP, "learners": learners},
        scorer={"command_secret": SECRET, "snapshot_s": 86_400, "tick_s": 0.02},
    )
    return rig


def crashed_plant(path, learners=("t2",)):
    """Its alarm came after the last snapshot. The acknowledgement and the case were not even read."""
    rig = rig_on(DataFolder(path).open_log(Settings()), learners)
    rig.change_class("*", limit_factor=1.25)
    rig.feed(0, FAULT - 20)
    scorer = rig.start().catch_up().save()
    rig.feed(FAULT - 20, ROWS, faulty=[0])
    scorer.catch_up().crash()
    with rig.broker.consume("notifier", [Topic.alarms]) as notifier:
        notifier.poll(0)
        notifier.commit(rig.broker.ends(Topic.alarms))
    rig.command("pump-1", "acknowledge")
    alarm = CaseAlarm.of(latest_entries(rig.broker, math.inf)["pump-1"].alarm)
    case = CaseChange(case_id="C-1", time_ms=rig.clock_ms, user="shift", opens=True, title="Seal", added=(alarm,))
    rig.broker.send(case_messages([case], rig.settings.scorer.command_secret))
    return rig


@pytest.fixture
def plant(tmp_path):
    rig = crashed_plant(tmp_path)
    with rig.broker:
        yield rig


def move(plant, target):
    return move_plant(plant.broker, target.broker, plant.settings, pytest.fail)


def owed(broker):
    """The events that the notifier has yet to send."""
    records = read_to_end(broker, group_offsets(broker, "notifier", Topic.alarms), time.monotonic() + 60)
    return [alarms.decode(record.value).event for _, record in records]


def assert_both_go_on_alike(plant, target, sent_to_target=0):
    """The folder goes on too, as the twin that never moved. A new asset shows that its class's change came along."""
    scored_before = {key for key, _ in plant.points()}
    for rig, first_row in ((plant, ROWS), (target, ROWS + sent_to_target)):
        rig.feed(first_row, ROWS + 30, faulty=[1])
        rig.feed(ROWS, ROWS + 5, assets=[4])
        rig.start().catch_up().stop()
    expected = {key: point for key, point in plant.points() if key not in scored_before}
    own_assets = plant.plant.assets[:5]
    published = [(key, point) for key, point in target.points() if key[0] in own_assets]
    assert Counter(key for key, _ in published) == Counter(expected.keys())
    assert len(published) == 4 * 30 + 5
    assert max(verdict.difference(expected[key], point) for key, point in published) <= verdict.TOLERANCE
    stayed, moved = (
        sorted(
            (entry.alarm.asset, entry.sequence, entry.event, entry.alarm.id, entry.alarm.state, entry.note)
            for entry in rig.journal()
            if entry.alarm.asset in own_assets
        )
        for rig in (plant, target)
    )
    assert moved == stayed
    assert [target.events(asset).count("raised") for asset in own_assets] == [1, 1, 0, 0, 0]
    assert target.commissioning(own_assets[4]).settings == {"limit_factor": 1.25}


def test_one_command_takes_a_crashed_plant_to_kafka_and_influxdb(tmp_path, kafka_table, influx, namespace):
    plant = crashed_plant(tmp_path, learners=("t2", "rcae", "vmf"))
    config = tmp_path / "plant.toml"
    config.write_text(
        f'device = "cpu"\nmonitor.warmup = {WARMUP}\nscorer.command_secret = "{SECRET}"\nstandalone.data = "."\n'
        f'kafka = {{prefix = "{namespace}", partitions = 3}}\ninflux.database = "{namespace}"\n'
    )
    arguments = ["move-to-kafka", "--config", config, "--brokers", kafka_table["brokers"], "--influx-url", influx.url]
    first, again = (CliRunner().invoke(build_app(), map(str, arguments), catch_exceptions=False) for _ in range(2))
    assert "Moved 4 assets to 3 partitions" in first.output
    assert "were moved before" in again.output

    settings = Settings(kafka=kafka_table | {"partitions": 3}, influx={"url": influx.url, "database": namespace})
    with plant.broker, KafkaBroker(settings) as kafka, closing(InfluxStore(settings.influx)) as store:
        assert owed(kafka) == ["applied"]  # the acknowledgement
        assert [case.title for case in read_cases(kafka, math.inf).cases()] == ["Seal"]
        assert latest_entries(kafka, math.inf)["pump-1"].alarm.state == "acknowledged"
        assert len(store.transitions(0, LATEST_MS, limit=100)) == len(plant.journal())
        assert store.latest_scores("pump-1")["pump-1"].time_ms == plant.plant.times_ms(ROWS - 1, ROWS)[0]
        assert_both_go_on_alike(plant, rig_on(kafka, learners=("t2", "rcae", "vmf")))


def test_an_interrupted_move_is_repeated_beside_assets_that_are_live(plant, monkeypatch):
    target = rig_on(MemoryBroker(partitions=2))
    target.feed(0, WARMUP + 20, assets=[10, 11, 12])
    target.start().catch_up().stop()
    target.feed(ROWS, ROWS + 10, faulty=[1])  # the producers have moved first

    def fail(*_):
        raise BrokerError("the last transaction fails")

    with monkeypatch.context() as patched:
        patched.setattr("stream_ad.cli.moving.move.MovedSnapshots.manifest_messages", fail)
        with pytest.raises(BrokerError):
            move(plant, target)
    move(plant, target)

    assert owed(target.broker) == ["applied"]
    target.feed(WARMUP + 20, WARMUP + 21, assets=[10, 11, 12])
    assert_both_go_on_alike(plant, target, sent_to_target=10)
    last_ms = target.plant.times_ms(WARMUP + 20, WARMUP + 21)[0]
    assert [score is not None for (_, time_ms), (*_, score) in target.points() if time_ms == last_ms] == [True] * 3


def holdings(broker):
    return {topic: broker.ends(topic) for topic in Topic if topic != Topic.heartbeats}


@pytest.mark.parametrize(
    ("asset", "is_saved", "refusal"),
    [(0, True, "has models of pump-1 already"), (10, False, "have not saved all their work")],
)
def test_nothing_is_written_to_a_kafka_whose_assets_could_be_harmed(plant, asset, is_saved, refusal):
    target = rig_on(MemoryBroker(partitions=2))
    scorer = target.start().catch_up().save()
    target.feed(0, 10, assets=[asset])
    scorer.catch_up()
    scorer.stop() if is_saved else scorer.crash()
    before = holdings(target.broker)
    with pytest.raises(StreamAdError, match=refusal):
        move(plant, target)
    assert holdings(target.broker) == before


def test_a_running_scorer_is_not_moved_under(plant, monkeypatch):
    target = rig_on(MemoryBroker())

    def beat(_=0):
        target.broker.send([Message(Topic.heartbeats, None, b"{}")])

    beat()
    monkeypatch.setattr("stream_ad.cli.moving.destination.now_ms", lambda: 0)
    monkeypatch.setattr(
        "stream_ad.cli.moving.destination.time", type("Clock", (), {"sleep": beat, "monotonic": time.monotonic})
    )
    with pytest.raises(StreamAdError, match="a scorer is running"):
        move(plant, target)
    assert target.journal() == []
