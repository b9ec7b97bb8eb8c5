"""What only a real broker can show."""

import sys
import threading

import confluent_kafka
import pytest
from kafka import KafkaAdminClient, KafkaProducer, TopicPartition
from kafka.admin import ConfigResource, MemberToRemove

from stream_ad import Settings, StreamAdError
from stream_ad.broker import BrokerError, Message, Partition, Topic
from stream_ad.broker.kafka import KafkaBroker
from stream_ad.broker.kafka.python import clients
from stream_ad.broker.kafka.topic_configs import TopicConfigs
from stream_ad.cli.commands import check
from tests.broker.test_contract import FIRST, everything, numbered, owning, take, values
from tests.servers import CLIENTS, free_port, wait_for


@pytest.fixture
def admin(kafka):
    with KafkaAdminClient(bootstrap_servers=kafka.address) as client:
        yield client


def test_an_unreachable_broker_is_named_in_one_line_and_leaves_no_thread(monkeypatch):
    monkeypatch.setattr(clients, "CONNECT_S", 1)
    address, before = f"127.0.0.1:{free_port()}", set(threading.enumerate())
    with pytest.raises(BrokerError, match=f"^cannot reach Kafka at {address}: .*(refused|REFUSED).*$"):
        KafkaBroker(Settings(kafka={"brokers": address}))
    assert set(threading.enumerate()) <= before


def test_a_topic_that_a_producer_caused_is_adopted_with_the_brokers_clock(kafka, kafka_table, namespace, caplog):
    with KafkaProducer(bootstrap_servers=kafka.address) as early:
        early.send(f"{namespace}.readings", b"1", partition=0).get(60)
        with KafkaBroker(Settings(kafka=kafka_table)) as broker:
            assert broker.partitions == 8  # the broker's default, not the setting
            assert "readings has 8 partitions, but kafka.partitions is 2" in caplog.text
            wait_for(
                lambda: early.send(f"{namespace}.readings", b"2", partition=0, timestamp_ms=5).get(60).timestamp > 5
            )
            assert everything(broker, Topic.readings)[-1].time_ms > 5


def test_check_warns_of_partitions_that_differ_from_the_setting(kafka_table, monkeypatch, capsys):
    KafkaBroker(Settings(kafka=kafka_table)).close()
    monkeypatch.setattr(check, "load_settings", lambda *_, **__: Settings(kafka=kafka_table | {"partitions": 4}))
    monkeypatch.setattr(check, "check_influx", lambda _: "is not tried")
    check.command()
    warning = f"warning kafka     {kafka_table['prefix']}.readings has 2 partitions, but kafka.partitions is 4"
    assert warning in capsys.readouterr().out


def test_a_topic_whose_settings_are_refused_as_a_whole_gets_each_that_is_allowed(admin, kafka_table, monkeypatch):
    wanted = TopicConfigs.wanted
    monkeypatch.setattr(TopicConfigs, "wanted", lambda *given: wanted(*given) | {"segment.bytes": "1"})
    warnings = []
    with KafkaBroker(Settings(kafka=kafka_table), warn=warnings.append) as broker:
        name = broker.name(Topic.alarms)

    def configured():
        found = admin.describe_configs([ConfigResource("topic", name)])["topic"][name]
        return [found.get(key, {}).get("value") for key in ("message.timestamp.type", "retention.ms", "segment.bytes")]

    wait_for(lambda: configured() == ["LogAppendTime", str(90 * 86_400_000), None])
    assert warnings == []


@pytest.mark.parametrize("clock", ["CreateTime", "LogAppendTime"])
def test_batches_that_were_stored_in_any_codec_are_read(admin, kafka_table, namespace, clock):
    name = f"{namespace}.readings"
    asked = {"num_partitions": 1, "configs": {"message.timestamp.type": clock}}
    admin.create_topics({name: asked}, wait_for_metadata=True)
    sent = []
    for codec in ("gzip", "snappy", "lz4", "zstd"):  # the two libraries frame snappy differently
        sent += [f"{codec} by {library} ".encode() * 20_000 for library in ("python", "C")]
        with KafkaProducer(bootstrap_servers=kafka_table["brokers"], compression_type=codec) as producer:
            producer.send(name, sent[-2]).get(60)
        other = confluent_kafka.Producer({"bootstrap.servers": kafka_table["brokers"], "compression.type": codec})
        other.produce(name, sent[-1])
        assert other.flush(60) == 0
    for client in CLIENTS:
        with KafkaBroker(Settings(kafka=kafka_table | {"client": client}), create=False) as broker:
            assert [record.value for record in everything(broker, Topic.readings)] == sent


def test_new_topics_are_served_as_soon_as_the_broker_is_open(admin, kafka_table):
    with KafkaBroker(Settings(kafka=kafka_table | {"partitions": 12})) as broker:
        partitions = {TopicPartition(broker.name(topic), number) for topic in Topic for number in range(12)}
        assert set(admin.describe_producers(partitions)) == partitions  # a request that is never tried again


def test_topics_with_unequal_partitions_are_refused(admin, kafka_table, namespace):
    admin.create_topics(
        {f"{namespace}.readings": {"num_partitions": 2}, f"{namespace}.scores": {"num_partitions": 3}},
        wait_for_metadata=True,
    )
    with pytest.raises(StreamAdError, match="scores has 3 partitions"):
        KafkaBroker(Settings(kafka=kafka_table))


def test_a_cluster_that_refuses_the_topic_of_cases_is_used_without_it(admin, kafka_table, namespace):
    admin.create_topics({f"{namespace}_cases": {"num_partitions": 1}})  # Kafka refuses a name that is so like it
    warnings = []
    with KafkaBroker(Settings(kafka=kafka_table), warn=warnings.append) as broker:
        assert broker.absent == [Topic.cases]
    assert "there can be no cases" in warnings[0]


def test_a_reader_that_may_not_create_topics_says_which_is_absent(kafka_table, namespace):
    with KafkaBroker(Settings(kafka=kafka_table), create=False) as broker, pytest.raises(StreamAdError) as refusal:
        broker.require(Topic.readings)
    assert f"no topic {namespace}.readings" in str(refusal.value)


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "confluent_kafka", None)
    with pytest.raises(StreamAdError, match=r"pip install '\.\[librdkafka\]'"):
        KafkaBroker(Settings(kafka={"client": "librdkafka"}))


def test_a_group_that_retention_overtook_while_it_was_away_is_told(admin, each_client, namespace):
    with KafkaBroker(Settings(kafka=each_client)) as broker:
        broker.send(numbered(range(10)))
        with broker.consume("g", [Topic.readings]) as member:
            take(member, 3)
            member.commit({FIRST: 3})
        admin.delete_records({TopicPartition(f"{namespace}.readings", 0): 7})
        with broker.consume("g", [Topic.readings]) as member:
            assert (values(take(member, 3)), member.lost) == ([7, 8, 9], 4)


def test_offsets_that_retention_deleted_are_reported(admin, each_client, namespace, caplog):
    with (
        KafkaBroker(Settings(kafka=each_client)) as broker,
        broker.consume("g", [Topic.readings], paused=True) as member,
    ):
        broker.send(numbered(range(10)))
        admin.delete_records({TopicPartition(f"{namespace}.readings", 0): 7})
        owning(member, 2)
        member.seek(FIRST, 2)
        member.resume([FIRST])
        assert (values(take(member, 3)), member.lost) == ([7, 8, 9], 5)
    assert "RECORDS LOST" in caplog.text


def test_librdkafka_going_back_to_the_start_by_itself_repeats_nothing(kafka_table):
    with (
        KafkaBroker(Settings(kafka=kafka_table | {"client": "librdkafka"})) as broker,
        broker.consume("g", [Topic.readings]) as member,
    ):
        broker.send(numbered(range(3)))
        take(member, 3)
        member._client.seek(member._library_partition(FIRST, 0))
        broker.send(numbered([3]))
        assert (values(take(member, 1)), member.lost) == ([3], 0)


def member_id(client):
    return client.memberid() if hasattr(client, "memberid") else client.group_metadata().member_id


def test_the_broker_fences_an_evicted_member_that_still_believes_in_itself(admin, each_client, namespace):
    with KafkaBroker(Settings(kafka=each_client)) as broker:
        with broker.consume("g", [Topic.readings], paused=True) as zombie:
            owning(zombie, 2)
            (member,) = admin.describe_groups([f"{namespace}.g"])[f"{namespace}.g"]["members"]
            admin.remove_group_members(f"{namespace}.g", [MemberToRemove(member_id=member["member_id"])])
            with broker.consume("g", [Topic.readings], paused=True) as heir:
                owning(heir, 2)
                wait_for(lambda: not member_id(zombie._client))  # a broker would accept a commit without one
                with pytest.raises(BrokerError):
                    zombie.transact(numbered([1], Partition(Topic.scores, 0)), {FIRST: 5})
                assert heir.committed(FIRST, 60) is None
        assert everything(broker, Topic.scores) == []


def through_an_outage(table, address):
    """Pauses for the broker to stop, and again for it to start."""
    scores = Partition(Topic.scores, 0)
    with (
        KafkaBroker(Settings(kafka=table | {"session_timeout_s": 60})) as broker,
        broker.read(broker.starts(Topic.readings)) as reader,
        broker.consume("scorer", [Topic.readings], paused=True) as member,
    ):
        broker.send(numbered([1]))
        owning(member, 2)
        member.transact(numbered([1], scores), {FIRST: 1})
        before = member._sender
        member.transact(numbered([2], scores), {FIRST: 1})
        assert member._sender is before
        yield
        with pytest.raises(BrokerError, match=address):
            broker.send([Message(Topic.readings, None, b"2", 0)], timeout_s=0.5)
        yield
        broker.send(numbered([3]), timeout_s=60)
        assert values(take(reader, 2)) == [1, 3]
        member.transact(numbered([3], scores), {FIRST: 2})
        assert member._sender is not before
        assert values(everything(broker, Topic.scores)) == [1, 2, 3]


def test_an_outage_drops_what_failed_to_be_sent_and_the_producer_of_transactions_but_no_reader(kafka, kafka_table):
    tables = [kafka_table | {"client": client, "prefix": f"{kafka_table['prefix']}-{client}"} for client in CLIENTS]
    stories = [through_an_outage(table, kafka.address) for table in tables]
    for then in (kafka.stop, kafka.start, lambda: None):
        for story in stories:
            next(story, None)
        then()


def test_a_member_that_never_rejoins_does_not_hold_up_the_group_for_minutes(each_client):
    settings = Settings(kafka=each_client | {"session_timeout_s": 2})
    with KafkaBroker(settings) as broker, broker.consume("g", [Topic.readings]) as absent:
        owning(absent, 2)  # its heartbeats go on, but it polls no more
        with broker.consume("g", [Topic.readings]) as heir:
            assert len(owning(heir, 2)) == 2


def test_a_join_for_new_metadata_that_ends_between_two_polls_is_taken_up_again(kafka_table):
    with KafkaBroker(Settings(kafka=kafka_table)) as broker, broker.consume("g", [Topic.readings]) as member:
        owning(member, broker.partitions)
        coordinator = member._client._coordinator
        coordinator._net.run(coordinator._do_join_and_sync_async)  # nobody awaits it, and no rejoin is due after it
        owning(member, broker.partitions)
        member.commit({FIRST: 0})
        assert member.committed(FIRST) == 0
