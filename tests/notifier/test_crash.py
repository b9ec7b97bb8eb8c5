"""The notifier as a user runs it, over real Kafka, and killed while it owes messages."""

import os

from benchmarks.faults.processes import ServiceProcess
from stream_ad import Settings
from stream_ad.broker.kafka import KafkaBroker
from stream_ad.clock import now_ms
from tests.notifier.mail import mail_address, mail_server
from tests.servers import free_port, wait_for
from tests.storage.results import T0, transition
from tests.storage.services import journal


def test_what_was_owed_at_a_kill_is_sent_and_escalated_afterwards(tmp_path, kafka, namespace):
    port, log, config = free_port(), tmp_path / "run.log", tmp_path / "plant.toml"
    config.write_text(f"""
        kafka = {{ brokers = "{kafka.address}", prefix = "{namespace}", partitions = 2, session_timeout_s = 3 }}
        notifier.routes.all = {{ to = "shift", escalate_to = "boss", escalate_after_s = 1 }}
    """)
    addresses = {
        f"STREAM_AD_NOTIFIER__RECIPIENTS__{name.upper()}": mail_address(port, f"{name}@plant.example") + "&pass=hunter2"
        for name in ("shift", "boss")
    }
    second = (now_ms() - T0) // 1000

    def notifier():
        return ServiceProcess(log, "--config", config, "--only", "notifier", environment=os.environ | addresses)

    with KafkaBroker(Settings.load(config)) as broker:
        with notifier() as killed:
            wait_for(killed.ready)
            journal(broker, transition(1, second, asset="pump"), transition(1, second, asset="fan"))
            wait_for(lambda: all(f"cannot send to {name}" in log.read_text() for name in ("shift", "boss")))
        journal(broker, transition(2, second, "applied", asset="fan", state="acknowledged"))
    with mail_server(port) as mailbox, notifier() as restarted:
        wait_for(lambda: len(mailbox.mails) >= 3)
        restarted.stop()

    assert sorted((*mail.mailboxes, mail["Subject"]) for mail in mailbox.mails) == [
        ("boss@plant.example", "Not acknowledged: pump: anomaly, low priority"),
        ("shift@plant.example", "fan: anomaly, low priority"),
        ("shift@plant.example", "pump: anomaly, low priority"),
    ]
    assert "hunter2" not in log.read_text()
