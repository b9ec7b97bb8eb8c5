"""Logins and rights, against a real broker that has SASL over TLS, and ACLs."""

import datetime
import ipaddress
import logging
import time

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from kafka import KafkaAdminClient
from kafka.admin import (
    ACL,
    ACLFilter,
    ACLOperation,
    ACLPermissionType,
    ACLResourcePatternType,
    ResourcePattern,
    ResourcePatternFilter,
    ResourceType,
)

from consumers.scorer import Scorer
from stream_ad import Settings, StreamAdError
from stream_ad.broker import BrokerError, Message, Partition, Topic
from stream_ad.broker.kafka import KafkaBroker
from stream_ad.broker.kafka.python import clients
from stream_ad.broker.kafka.topic_configs import TopicConfigs
from stream_ad.broker.sending import case_messages
from stream_ad.broker.topics import SCORING_TOPICS
from stream_ad.cli.checks.kafka import check_kafka
from tests.broker.test_contract import FIRST, everything, numbered, take, values
from tests.broker.test_hanging import VERIFY, leave_hanging
from tests.broker.test_recreated import recreate
from tests.broker.test_tokens import SECRET, identity_provider, unsigned_token
from tests.console.staged import staged
from tests.scorer.rig import Rig, scoring
from tests.scorer.test_cases import OPENING
from tests.servers import CLIENTS, free_port, new_kafka, running, wait_for

PASSWORD = "correct-horse-battery"
WITHOUT_ALTERING = [ACLOperation.READ, ACLOperation.WRITE, ACLOperation.CREATE, ACLOperation.DESCRIBE_CONFIGS]
RIGHTS = [  # those of the plant, and the first of the gateway, are as docs/running.md gives them
    ("plant", ACLOperation.ALL, ResourceType.TOPIC, "stream-ad."),
    ("plant", ACLOperation.READ, ResourceType.GROUP, "stream-ad."),
    ("plant", ACLOperation.WRITE, ResourceType.TRANSACTIONAL_ID, "stream-ad."),
    *[("tenant", operation, ResourceType.TOPIC, "stream-ad.") for operation in WITHOUT_ALTERING],
    ("tenant", ACLOperation.READ, ResourceType.GROUP, "stream-ad."),
    ("tenant", ACLOperation.WRITE, ResourceType.TRANSACTIONAL_ID, "stream-ad."),
    ("gateway", ACLOperation.WRITE, ResourceType.TOPIC, "stream-ad.readings"),
    ("gateway", ACLOperation.READ, ResourceType.TOPIC, "stream-ad.hidden."),
]
TO_MEND = [
    ("plant", ACLOperation.READ, ResourceType.TOPIC, "__consumer_offsets"),
    ("plant", ACLOperation.ALTER, ResourceType.CLUSTER, "kafka-cluster"),
]
ANYWHERE = ResourcePatternFilter(ResourceType.ANY, None, ACLResourcePatternType.ANY)
ANY_RIGHT = ACLFilter(None, None, ACLOperation.ANY, ACLPermissionType.ANY, ANYWHERE)


def allow(user, operation, kind, prefix):
    pattern = ResourcePattern(kind, prefix, ACLResourcePatternType.PREFIXED)
    return ACL(f"User:{user}", "*", operation, ACLPermissionType.ALLOW, pattern)


def grant(server, rights):
    with KafkaAdminClient(bootstrap_servers=server.address) as admin:
        before = len(admin.describe_acls(ANY_RIGHT)[0])
        assert not admin.create_acls([allow(*right) for right in rights])["failed"]
        wait_for(lambda: len(admin.describe_acls(ANY_RIGHT)[0]) == before + len(rights))


def write_certificate(folder):
    """A self-signed certificate for 127.0.0.1: alone in ca.pem, and with its key in server.pem."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=stream-ad test"), datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False)
        .sign(key, hashes.SHA256())
        .public_bytes(serialization.Encoding.PEM)
    )
    private = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (folder / "ca.pem").write_bytes(certificate)
    (folder / "server.pem").write_bytes(private + certificate)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder, address = tmp_path_factory.mktemp("secured"), f"127.0.0.1:{free_port()}"
    write_certificate(folder)
    server = new_kafka(folder)
    server.properties |= {
        "listeners": f"{server.properties['listeners']},SASL_SSL://{address}",
        "listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        VERIFY: "false",
        "super.users": "User:ANONYMOUS",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "server.pem",
        "sasl.enabled.mechanisms": "PLAIN,OAUTHBEARER",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": (
            f'org.apache.kafka.common.security.plain.PlainLoginModule required user_plant="{PASSWORD}" '
            f'user_gateway="{PASSWORD}" user_tenant="{PASSWORD}";'
        ),
        # Kafka's own validator of unsigned tokens, which holds them to their subject, scope and expiry.
        "listener.name.sasl_ssl.oauthbearer.sasl.jaas.config": (
            "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "
            'unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="kafka";'
        ),
        "listener.name.sasl_ssl.oauthbearer.connections.max.reauth.ms": 3_600_000,  # or when the token expires
    }
    with running(server):
        grant(server, RIGHTS)
        yield server


@pytest.fixture
def secured(server):
    """The `[kafka]` settings that get in."""
    address, login = server.properties["listeners"].rpartition("//")[2], {"sasl": "PLAIN", "username": "plant"}
    return {
        "brokers": address,
        "partitions": 1,
        "tls": True,
        "ca_file": server.folder / "ca.pem",
        "password": PASSWORD,
        **login,
    }


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """A cold broker on a busy machine is slow with its first handshakes."""
    monkeypatch.setattr(clients, "CONNECT_S", 60)


@pytest.mark.parametrize("client", CLIENTS)
def test_every_kind_of_client_gets_in_and_logs_no_password(secured, client, caplog, capfd):
    secured = secured | {"client": client, "prefix": f"stream-ad.{client}"}
    caplog.set_level(logging.DEBUG)
    with KafkaBroker(Settings(kafka=secured)) as broker, broker.consume("scorer", [Topic.readings]) as consumer:
        broker.send(numbered([1]))
        assert values(take(consumer, 1)) == [1]
        consumer.transact(numbered([2], Partition(Topic.scores, 0)), {FIRST: 1})
        consumer.transact(numbered([3], Partition(Topic.scores, 0)), {FIRST: 1})  # which first looks for the markers
        assert values(everything(broker, Topic.scores)) == [2, 3]
        broker.end_hanging_transactions([0])
    assert PASSWORD not in caplog.text + capfd.readouterr().err + repr(Settings(kafka=secured))


def test_a_hanging_transaction_is_named_until_the_rights_to_end_it_are_given(server, secured, caplog):
    with KafkaBroker(Settings(kafka=secured | {"prefix": "stream-ad.hanging"})) as broker:
        leave_hanging(broker, ["commit"]).abandon()
        wait_for(
            lambda: (
                broker.end_hanging_transactions([0]) or "HANGING TRANSACTION in stream-ad.hanging.alarms" in caplog.text
            )
        )
        grant(server, TO_MEND)
        broker.end_hanging_transactions([0])
        assert values(everything(broker, Topic.alarms)) == [7]


def test_a_wrong_password_is_final_and_is_not_repeated(secured):
    with pytest.raises(StreamAdError, match="refused the login of 'plant'") as refusal:
        KafkaBroker(Settings(kafka=secured | {"password": "wrong-password"}))
    assert not isinstance(refusal.value, BrokerError)
    assert "wrong-password" not in str(refusal.value)


def test_a_certificate_from_an_unknown_authority_is_refused(secured, monkeypatch):
    KafkaBroker(Settings(kafka=secured)).close()
    monkeypatch.setattr(clients, "CONNECT_S", 10)  # it is tried again for all of that time
    with pytest.raises(StreamAdError, match="certificate verify failed"):
        KafkaBroker(Settings(kafka=secured | {"ca_file": None}))


@pytest.mark.parametrize("client", CLIENTS)
def test_a_login_that_may_only_send_readings_can_do_that_and_no_more(secured, client):
    with (
        KafkaBroker(Settings(kafka=secured)) as own,
        KafkaBroker(Settings(kafka=secured | {"username": "gateway", "client": client})) as gateway,
    ):
        gateway.send(numbered([7]))
        assert values(everything(own, Topic.readings))[-1] == 7
        with pytest.raises(StreamAdError, match=r"(?i)topic ?authorization ?failed") as refusal:
            gateway.send(numbered([8], Partition(Topic.alarms, 0)))
        assert not isinstance(refusal.value, BrokerError)


def with_tokens(secured, **source):
    return (
        {key: value for key, value in secured.items() if key not in ("username", "password")}
        | source
        | {
            "sasl": "OAUTHBEARER",
            "sasl_extensions": {"logicalCluster": "plant-1"},
        }
    )


@pytest.mark.parametrize("client", CLIENTS)
def test_every_kind_of_client_outlasts_its_token_and_logs_none(secured, client, caplog, capfd):
    caplog.set_level(logging.DEBUG)
    scores = Partition(Topic.scores, 0)
    with identity_provider(life_s=6) as provider:
        table = with_tokens(secured, token_url=provider.url, token_scope="kafka", username="plant", password=SECRET)
        with (
            KafkaBroker(Settings(kafka=table | {"client": client, "prefix": f"stream-ad.oauth-{client}"})) as broker,
            broker.consume("scorer", [Topic.readings]) as consumer,
        ):
            for number in (1, 2):
                broker.send(numbered([number]), timeout_s=60)
                assert values(take(consumer, 1)) == [number]
                consumer.transact(numbered([number], scores), {FIRST: number})
                all_expired = time.monotonic() + provider.life_s + 1
                while number == 1 and time.monotonic() < all_expired:  # the senders are idle meanwhile
                    consumer.poll(0.2)
            assert values(everything(broker, Topic.scores)) == [1, 2]
    logged = caplog.text + capfd.readouterr().err
    assert len(provider.tokens) > 1
    assert not [secret for secret in (SECRET, *provider.tokens) if secret in logged]


def test_a_token_that_kafka_refuses_is_final(secured, tmp_path):
    for scope in ("kafka", "mail"):
        (tmp_path / scope).write_text(unsigned_token("plant", scope, life_s=600))
    KafkaBroker(Settings(kafka=with_tokens(secured, token_file=tmp_path / "kafka"))).close()
    with pytest.raises(StreamAdError, match=r"refused the token$") as refusal:
        KafkaBroker(Settings(kafka=with_tokens(secured, token_file=tmp_path / "mail")))
    assert not isinstance(refusal.value, BrokerError)


@pytest.mark.parametrize("client", CLIENTS)
def test_a_scorer_works_where_topics_get_none_of_our_settings_and_says_what_follows(secured, client, monkeypatch):
    wanted = TopicConfigs.wanted
    monkeypatch.setattr(TopicConfigs, "wanted", lambda *given: wanted(*given) | {"segment.bytes": "1"})  # refused
    rig = Rig()
    rig.configure(kafka=secured | {"username": "tenant", "client": client, "prefix": f"stream-ad.tenant-{client}"})
    warnings = []
    with KafkaBroker(rig.settings, warn=warnings.append) as rig.broker:
        rig.broker.send([Message(Topic.readings, None, b"x" * 900_000, 0)])
        rig.feed(0, 5)
        with scoring(Scorer(rig.broker, rig.settings)):
            wait_for(lambda: len(rig.points()) == 20)
        (letter,) = rig.dead_letters()
        assert letter.truncated and len(letter.value) > 700_000
        assert everything(rig.broker, Topic.manifests)
    clock_of_readings, clock_of_others, size = warnings  # compaction was allowed at creation
    assert "LogAppendTime on stream-ad.tenant" in clock_of_readings and "no-data alarms" in clock_of_readings
    assert "the scorers' clocks" in clock_of_others
    assert "dead-letters, where it is 1048588" in size


def test_an_upgraded_site_works_as_before_until_it_is_given_the_topic_of_cases(server, secured, monkeypatch):
    monkeypatch.setattr("stream_ad.console.following.RETRY_S", 0.5)
    topics = [("tenant", ACLOperation.ALL, ResourceType.TOPIC, f"older.{topic}") for topic in SCORING_TOPICS]
    group = ("tenant", ACLOperation.READ, ResourceType.GROUP, "older.")
    grant(server, [*topics, group, ("tenant", ACLOperation.WRITE, ResourceType.TRANSACTIONAL_ID, "older.")])
    rig = Rig()
    rig.configure(kafka=secured | {"username": "tenant", "prefix": "older"})
    secret = rig.settings.scorer.command_secret
    warnings = []
    assert "topics older.*" in check_kafka(rig.settings, warnings.append)
    (advice,) = warnings
    assert "older.cases" in advice
    with KafkaBroker(rig.settings) as rig.broker, staged(broker=rig.broker) as stage:
        rig.broker.send(case_messages([OPENING], secret))  # as from a console whose login sees the topic
        rig.feed(0, 5)
        with scoring(Scorer(rig.broker, rig.settings)):
            wait_for(lambda: len(rig.points()) == 20 and [each.rule for each in rig.dead_letters()] == ["cases"])
        assert stage.client.get("/api/history.csv").status_code == 200
        assert stage.get("history")["gap"] is None
        assert stage.client.get("/api/cases").json()["detail"] == f"{advice}."

        grant(server, [("tenant", ACLOperation.ALL, ResourceType.TOPIC, "older.cases")])
        KafkaBroker(rig.settings).close()  # which now creates it
        wait_for(lambda: stage.client.get("/api/cases").is_success)


def test_a_login_that_may_not_add_partitions_says_how_many_are_needed(server, secured):
    table = secured | {"username": "tenant", "prefix": "stream-ad.narrow", "partitions": 2}
    KafkaBroker(Settings(kafka=table)).close()
    recreate(table | {"brokers": server.address}, Topic.readings, partitions=1)
    with pytest.raises(StreamAdError, match="give it 2, which this login may not"):
        KafkaBroker(Settings(kafka=table))


def test_a_login_that_may_not_see_the_settings_of_topics_says_so(secured):
    table, warnings = secured | {"prefix": "stream-ad.hidden"}, []
    KafkaBroker(Settings(kafka=table)).close()
    KafkaBroker(Settings(kafka=table | {"username": "gateway"}), warn=warnings.append).close()
    assert [warning.rpartition("; ")[2] for warning in warnings] == ["give it the right DescribeConfigs"]
