"""The services, when the topic of readings is deleted and created again in a real Kafka."""

import pytest

from consumers.scorer import Scorer
from stream_ad.broker import Message, Topic
from stream_ad.broker.kafka import KafkaBroker
from stream_ad.broker.sending import reading_messages
from tests.broker.test_recreated import delete, recreate
from tests.scorer.rig import FAULT, Rig, scoring
from tests.servers import wait_for

ROWS = FAULT + 60


@pytest.fixture
def rig(each_client):
    rig = Rig()
    rig.configure(kafka=each_client, assets={"*": {"learners": ["t2"]}})
    return rig


def feed_singly(rig, start, stop):
    """A record for each row, so that the new topic is longer than the old."""
    messages = []
    rig.send = lambda readings: messages.extend(reading_messages(readings, rig.settings.limits))
    for row in range(start, stop):
        rig.feed(row, row + 1, faulty=[0])
    return messages


def assert_each_row_once_by_the_same_models(rig, rows):
    points = rig.points()
    assert len({key for key, _ in points}) == len(points) == 4 * rows
    first_new_ms = rig.plant.times_ms(ROWS, ROWS + 1)[0]
    assert {status for (_, time_ms), (status, *_) in points if time_ms >= first_new_ms} == {"watching"}
    assert [event for event in rig.events("pump-1") if event in ("raised", "cleared")] == ["raised"]


def test_a_running_scorer_keeps_what_no_snapshot_has(rig, each_client, caplog):
    with KafkaBroker(rig.settings) as rig.broker, scoring(Scorer(rig.broker, rig.settings)) as scorer:
        rig.feed(0, ROWS, faulty=[0])
        wait_for(lambda: len(rig.points()) == 4 * ROWS and scorer.ready)
        delete(each_client, Topic.readings)
        with KafkaBroker(rig.settings) as producer:
            producer.send(feed_singly(rig, ROWS, ROWS + 30))
        wait_for(lambda: len(rig.points()) >= 4 * (ROWS + 30))
        assert_each_row_once_by_the_same_models(rig, ROWS + 30)
    assert "may be lost" in caplog.text


def test_a_scorer_starts_on_a_longer_topic_that_came_back_with_one_partition(rig, each_client, caplog):
    with KafkaBroker(rig.settings) as rig.broker:
        rig.feed(0, ROWS, faulty=[0])
        with scoring(Scorer(rig.broker, rig.settings)) as scorer:
            wait_for(lambda: len(rig.points()) == 4 * ROWS and scorer.ready)
    with KafkaBroker(rig.settings) as producer:
        recreate(each_client, Topic.readings, partitions=1)
        producer.send([Message(*message[:3], partition=0) for message in feed_singly(rig, ROWS, ROWS + 30)])
    with KafkaBroker(rig.settings) as rig.broker, scoring(Scorer(rig.broker, rig.settings)):
        wait_for(lambda: len(rig.points()) >= 4 * (ROWS + 30))
        assert_each_row_once_by_the_same_models(rig, ROWS + 30)
    assert "readings had 1 of the 2 partitions" in caplog.text
    assert "may be lost" in caplog.text
