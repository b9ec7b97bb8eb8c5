"""Today's scorer takes over the topics that the scorer of the first release, commit 8c18c11, left in Kafka.

That scorer went on after its last snapshot, so readings and commands must be read again. `samples/write_topics.py`
tells the story of each asset. Samples are never rewritten.
"""

import logging

import pytest

from benchmarks.faults import verdict
from consumers.scorer import Scorer
from stream_ad import Settings
from stream_ad.broker import Partition, Topic
from stream_ad.broker.kafka import KafkaBroker
from stream_ad.messages.snapshots import Manifest
from tests.promises import stored_topics
from tests.promises.stories import WINDOW, Story, assert_same_story, read
from tests.scorer.rig import scoring
from tests.servers import wait_for


@pytest.fixture(scope="module", params=["format-1-topics", "format-1-topics-judged-otherwise"])
def sample(request):
    return read(f"{request.param}.json")


def test_the_sample_has_readings_after_its_snapshots(sample):
    for log in (log for log in sample["logs"] if log["topic"] == Topic.manifests):
        manifest = Manifest.decode(stored_topics.records_of(log)[-1].value)
        assert 0 < manifest.offset < sample["committed"][log["partition"]]
        assert manifest.state_offset > 0


def test_in_kafka(sample, kafka_table, subtests, caplog):
    stored_topics.load_into_kafka(kafka_table, sample["logs"], sample["committed"])
    settings = Settings(**sample["settings"], kafka=kafka_table)
    with KafkaBroker(settings) as broker:
        for log in sample["logs"]:
            place = Partition(Topic(log["topic"]), log["partition"])
            wait_for(lambda place=place, log=log: broker.ends(place.topic)[place] == log["end"])
        dumped = stored_topics.dump(broker)
        assert [log for log in dumped if log["topic"] != Topic.cases] == sample["logs"]  # that topic came later
        take_over(broker, settings, sample, subtests, caplog)


def test_in_memory(sample, subtests, caplog):
    broker = stored_topics.load_into_memory(sample["logs"], sample["committed"])
    take_over(broker, Settings(**sample["settings"]), sample, subtests, caplog)


def take_over(broker, settings, sample, subtests, caplog):
    stories = [Story(**fields) for fields in sample["stories"]]
    start, stop = sample["rows"]
    former_journal = stored_topics.journal(broker)

    # Producers go on during an upgrade. Without these rows the first tick would rightly find every asset silent.
    stored_topics.send(broker, settings, stories, start, start + WINDOW)
    with scoring(Scorer(broker, settings)) as scorer:
        wait_for(lambda: scorer.ready)
        stored_topics.send(broker, settings, stories, start + WINDOW, stop)
        wait_for(lambda: stored_topics.has_scored(broker, stories, stop))

    found, journal = stored_topics.published(broker), stored_topics.journal(broker)
    for asset, expected in sample["outcomes"].items():
        entries = [entry for entry in journal if entry.alarm.asset == asset]
        former = [entry for entry in former_journal if entry.alarm.asset == asset]
        with subtests.test("each row once, with its status and score, and each alarm once", asset=asset):
            assert_same_story(found[asset], expected, next(story for story in stories if story.asset == asset))
        with subtests.test("the journal's numbers continue", asset=asset):
            assert [entry.sequence for entry in entries] == list(range(1, len(entries) + 1))
        if former and former[-1].alarm.active:
            with subtests.test("the standing alarm keeps its id and state until it clears", asset=asset):
                standing = former[-1].alarm
                *meanwhile, last = entries[len(former) :]
                assert {entry.alarm.id for entry in (*meanwhile, last)} == {standing.id}
                assert {entry.alarm.state for entry in meanwhile if entry.event == "updated"} <= {standing.state}
                assert last.event == "cleared"

    assert [entry["event"] for entry in found["healthy"]["journal"]] == ["raised"]
    assert verdict.values(broker, Topic.dead_letters) == []
    complaints = [
        each for each in caplog.records if each.name.startswith("consumers") and each.levelno >= logging.ERROR
    ]
    assert [each.getMessage() for each in complaints] == []
