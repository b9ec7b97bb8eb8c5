"""Readers, groups and senders, when a topic is deleted and created again under them."""

import pytest
from kafka import KafkaAdminClient, KafkaProducer, errors

from stream_ad import Settings, StreamAdError
from stream_ad.broker import BrokerError, Partition, Topic
from stream_ad.broker.interface import TopicChanged
from stream_ad.broker.kafka import KafkaBroker, topic_watch
from tests.broker.test_contract import FIRST, SECOND, everything, numbered, owning, take, values
from tests.servers import CLIENTS, wait_for


def delete(table, topic):
    """Returns once that topic is gone, though a running service may have made another of its name."""
    name = f"{table['prefix']}.{topic}"
    with KafkaAdminClient(bootstrap_servers=table["brokers"]) as admin:
        (former,) = admin.describe_topics([name])
        admin.delete_topics([name])
        wait_for(lambda: admin.describe_topics([name])[0]["topic_id"] != former["topic_id"])


def recreate(table, topic, partitions=None):
    """As an administrator would, with none of our settings."""
    delete(table, topic)
    create(table, topic, partitions)


def create(table, topic, partitions):
    with KafkaAdminClient(bootstrap_servers=table["brokers"]) as admin:
        asked = {f"{table['prefix']}.{topic}": {"num_partitions": partitions or table["partitions"]}}
        admin.create_topics(asked, raise_errors=False, wait_for_metadata=True)


def fill(table, numbers):
    """Through a producer that is none of ours."""
    with KafkaProducer(bootstrap_servers=table["brokers"]) as producer:
        for number in numbers:
            sent = producer.send(f"{table['prefix']}.readings", str(number).encode(), partition=0)
        producer.flush()
        sent.get(60)


@pytest.fixture
def unwatched(monkeypatch):
    """Nothing is noticed in the background, as in a process that is frozen."""
    monkeypatch.setattr(topic_watch, "LOOK_EVERY_S", 600)


def test_a_reader_goes_on_from_the_start_of_a_longer_topic_and_where_it_was_in_others(each_client, unwatched, caplog):
    scores = Partition(Topic.scores, 0)
    with KafkaBroker(Settings(kafka=each_client)) as broker, broker.read({FIRST: 0, scores: 0}) as reader:
        broker.send(numbered([1, 2]) + numbered([3], scores))
        take(reader, 3)
        recreate(each_client, Topic.readings)
        fill(each_client, range(10, 15))
        assert values(take(reader, 5)) == [10, 11, 12, 13, 14]
        broker.send(numbered([4], scores))
        assert values(take(reader, 1)) == [4]
    assert f"TOPIC RECREATED: {each_client['prefix']}.readings" in caplog.text


def test_a_deleted_topic_is_created_again_for_its_reader_and_its_sender(each_client):
    with KafkaBroker(Settings(kafka=each_client)) as broker, broker.read({FIRST: 0}) as reader:
        broker.send(numbered([1, 2, 3]))
        take(reader, 3)
        former = broker.topic_ids()
        delete(each_client, Topic.readings)
        wait_for(lambda: broker._watch.prepared.ids != former)
        broker.send(numbered([4]))
        assert values(take(reader, 1)) == [4]


def test_a_producer_that_has_not_noticed_loses_nothing_that_it_was_told_is_safe(each_client):
    def sent(number):
        try:
            return broker.send(numbered([number], SECOND), timeout_s=1) or True
        except BrokerError:
            return False

    with KafkaBroker(Settings(kafka=each_client)) as broker:
        assert sent(1)
        delete(each_client, Topic.readings)
        assert not sent(2)
        assert Topic.readings not in broker.ask_topic_ids(Topic)  # it has not had the broker create it
        create(each_client, Topic.readings, partitions=1)
        assert not sent(2)  # by a new client, which knows that the partition is missing
        KafkaBroker(Settings(kafka=each_client)).close()
        wait_for(lambda: sent(3))
        assert values(everything(broker, Topic.readings)) == [3]


@pytest.mark.parametrize("paused", [False, True])
def test_a_member_polls_nothing_of_a_new_topic_and_its_late_commit_does_not_count(each_client, unwatched, paused):
    with KafkaBroker(Settings(kafka=each_client)) as broker:
        broker.send(numbered([1, 2]))
        with broker.consume("g", [Topic.readings]) as member:
            take(member, 2)
            recreate(each_client, Topic.readings)
            fill(each_client, range(10, 15))
            member.transact([], {FIRST: 2}) if paused else member.commit({FIRST: 2})
            with pytest.raises(TopicChanged, match="readings has been deleted"):
                take(member, 1)
        with broker.consume("g", [Topic.readings], paused=paused) as successor:
            if paused:
                owning(successor, 2)
            else:
                assert values(take(successor, 5)) == [10, 11, 12, 13, 14]
            assert successor._last_commit(FIRST, 60).offset == 2
            assert successor.committed(FIRST) is None


def test_records_that_cannot_be_confirmed_are_polled_again(each_client, unwatched, monkeypatch):
    def down(*_):
        asked.append(True)
        raise errors.KafkaTimeoutError

    with (
        KafkaBroker(Settings(kafka=each_client)) as broker,
        broker.consume("g", [Topic.readings]) as member,
        broker.read({FIRST: 0}) as reader,
    ):
        owning(member, 2)
        broker.send(numbered([1, 2]))
        for source in (member, reader):
            asked = []
            with monkeypatch.context() as patches:
                patches.setattr(KafkaAdminClient, "describe_topics", down)
                while not asked:
                    assert source.poll(0.1) == {}
            assert values(take(source, 2)) == [1, 2]


def test_a_topic_that_comes_back_takes_the_partitions_of_the_others_and_not_of_the_setting(kafka_table):
    KafkaBroker(Settings(kafka=kafka_table)).close()
    delete(kafka_table, Topic.readings)
    with KafkaBroker(Settings(kafka=kafka_table | {"partitions": 5})) as broker:
        assert list(broker.ends(Topic.readings)) == [FIRST, SECOND]
    recreate(kafka_table, Topic.readings, partitions=3)
    with pytest.raises(StreamAdError, match=r"readings has 3 partitions but the others have 2.*delete it"):
        KafkaBroker(Settings(kafka=kafka_table))


@pytest.mark.parametrize(("former", "latter"), [CLIENTS, CLIENTS[::-1]])
def test_offsets_still_count_after_a_change_of_the_client(kafka_table, former, latter):
    with (
        KafkaBroker(Settings(kafka=kafka_table | {"client": former})) as broker,
        broker.consume("g", [Topic.readings]) as member,
    ):
        broker.send(numbered([1, 2, 3]) + numbered([4, 5], SECOND))
        take(member, 5)
        member.commit({FIRST: 2})
        member.transact([], {SECOND: 1})
        wait_for(lambda: member.committed(SECOND) == 1)

    # confluent-kafka reads on until it meets a NUL, so without one, what it finds is left to chance.
    with KafkaAdminClient(bootstrap_servers=kafka_table["brokers"]) as admin:
        [stored] = admin.list_group_offsets(f"{kafka_table['prefix']}.g").values()
    assert [commit.metadata for commit in stored.values()] == [f"{member.topic_ids[Topic.readings]}\0"] * 2

    with (
        KafkaBroker(Settings(kafka=kafka_table | {"client": latter})) as broker,
        broker.consume("g", [Topic.readings]) as successor,
    ):
        assert (successor.committed(FIRST), successor.committed(SECOND)) == (2, 1)
        assert sorted(values(take(successor, 2))) == [3, 5]
