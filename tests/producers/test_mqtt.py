import getpass
import json
import os
import shutil
import subprocess
from itertools import pairwise

import pytest
from paho.mqtt.publish import multiple

from deploy.local_servers import HOST, NotInstalled, Server
from producers.mqtt import Mqtt, backlog
from stream_ad import Row, TagValue
from stream_ad.clock import now_ms
from tests.producers.certificates import certify
from tests.servers import free_port, running, wait_for

T = 1_772_352_000_000


class Mosquitto(Server):
    name = "Mosquitto"

    def __init__(self, folder, options="allow_anonymous true"):
        super().__init__(folder, free_port())
        self._options = options

    def _prepare(self):
        if not (program := shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")):
            raise NotInstalled("mosquitto is not installed; on Debian or Ubuntu: sudo apt-get install mosquitto")
        keep = f"user {getpass.getuser()}\npersistence true\npersistence_location {self.folder}/"
        (config := self.folder / "mosquitto.conf").write_text(f"{keep}\nlistener {self.port} {HOST}\n{self._options}\n")
        return [program, "-c", str(config)]

    def publish(self, *messages, retain=False):
        multiple([(topic, payload, 1, retain) for topic, payload in messages], HOST, self.port)


@pytest.fixture
def broker(tmp_path):
    with running(Mosquitto(tmp_path)) as server:
        yield server


def flow(second):
    return "plant/p7/flow", json.dumps({"value": second, "timestamp": T + 1000 * second})


def subscribed(caplog, times=1):
    wait_for(lambda: caplog.text.count("subscribed to") >= times)


def test_formats_mix_and_bad_quality_is_missing(broker, feed, caplog):
    live = feed(Mqtt(port=broker.port, topics=["plant/#"]), aligner={"wait_s": 600})
    subscribed(caplog)
    kepware = [{"id": "line.p8.flow", "v": 7, "q": n != 1, "t": T + 1000 * n} for n in range(3)]
    broker.publish(
        flow(0),
        ("plant/junk", b"\xff"),
        ("elsewhere/p9/flow", "1"),
        ("plant/kepware", json.dumps({"values": kepware})),
        ("plant/telegraf", f"fan rpm=900i {T * 10**6}"),
        ("plant/rows", json.dumps({"asset": "last", "time": T, "values": {"x": 1}})),
    )
    wait_for(lambda: live.values("last", "x"))
    assert sorted(live.stop().rows, key=lambda row: row[0]) == [
        ("fan", T, {"rpm": 900}),
        ("last", T, {"x": 1}),
        ("line.p8", T, {"flow": 7}),
        ("line.p8", T + 1000, {"flow": None}),
        ("line.p8", T + 2000, {"flow": 7}),
        ("plant/p7", T, {"flow": 0}),
    ]


def test_it_waits_for_a_broker_and_reconnects_after_a_crash(broker, feed, caplog):
    broker.stop(kill=True)
    live = feed(Mqtt(port=broker.port, topics=["plant/#"]))
    wait_for(lambda: f"cannot reach the MQTT broker at {HOST}:{broker.port}" in caplog.text)
    for second in (1, 2):
        broker.start()
        subscribed(caplog, second)
        broker.publish(flow(second))
        wait_for(lambda second=second: second in live.values("plant/p7", "flow"))
        broker.stop(kill=True)
    assert live.values("plant/p7", "flow") == [1, 2]


def test_with_a_client_id_nothing_is_lost_while_away_even_across_a_dry_run_and_a_restart(broker, feed, caplog):
    producer = Mqtt(port=broker.port, topics=["plant/#"], client_id="hall-1")
    first = feed(producer)
    subscribed(caplog)
    first.stop()
    broker.publish(*map(flow, range(100)))
    rehearsal = feed(producer.for_dry_run())
    subscribed(caplog, 2)
    rehearsal.stop()
    broker.stop()
    broker.start()
    second = feed(producer, aligner={"wait_s": 0.5})
    wait_for(lambda: 99 in second.values("plant/p7", "flow"))
    assert second.values("plant/p7", "flow") == list(range(100))


def leave_a_session(broker, feed, caplog, *topics):
    """Gives a producer that will find that session."""
    producer = Mqtt(port=broker.port, topics=topics, client_id="hall-1")
    first = feed(producer)
    subscribed(caplog)
    first.stop()
    return producer


def test_former_subscriptions_are_ended_and_the_queue_of_the_others_is_kept(broker, feed, caplog):
    leave_a_session(broker, feed, caplog, "plant/#", "old/+/flow", "quiet/a/b/c/+/+/x")
    broker.publish(flow(0), ("old/p1/flow", "1"), ("plant/p8/flow", "1"), flow(1))
    producer = Mqtt(port=broker.port, topics=["plant/p7/#", "$share/us/shared/+"], client_id="hall-1")
    live = feed(producer)
    subscribed(caplog, 2)
    broker.publish(("quiet/a/b/c/d/e/x", "1"), ("shared/x", "1"))
    wait_for(lambda: live.values("shared", "x") and live.values("plant/p7", "flow") == [0, 1])
    assert {asset for asset, _, _ in live.stop().rows} == {"plant/p7", "shared"}
    assert "left out messages of a former subscription" in caplog.text

    caplog.clear()
    broker.publish(("old/p2/flow", "1"), ("plant/p9/flow", "1"), ("quiet/a/b/c/f/g/x", "1"), flow(2))
    again = feed(producer)
    wait_for(lambda: again.values("plant/p7", "flow") == [2])
    assert "former subscription" not in caplog.text  # so the broker queued none of them


@pytest.mark.parametrize(
    ("trust_retained", "use_arrival_time", "assets"),
    [(False, False, {"plant/p7"}), (False, True, set()), (True, False, {"plant/p7", "plant/dead"})],
)
def test_a_retained_value_counts_only_at_its_own_time(broker, feed, caplog, trust_retained, use_arrival_time, assets):
    broker.publish(("plant/dead/flow", "5"), flow(0), retain=True)
    producer = Mqtt(port=broker.port, topics=["plant/#"], trust_retained=trust_retained)
    live = feed(producer, aligner={"wait_s": 0, "period_s": 0.1, "use_arrival_time": use_arrival_time})
    subscribed(caplog)
    broker.publish(("plant/alive/flow", "6"), retain=True)
    wait_for(lambda: live.values("plant/alive", "flow"))
    assert {asset for asset, _, _ in live.stop().rows} == {"plant/alive", *assets}
    assert all(time == T for asset, time, _ in live.rows if asset == "plant/p7")
    assert ("left out retained values of unknown age" in caplog.text) != trust_retained


@pytest.mark.parametrize("use_arrival_time", [False, True])
def test_a_backlog_without_times_keeps_its_rows(broker, feed, caplog, use_arrival_time):
    producer = leave_a_session(broker, feed, caplog, "plant/#")
    wrong_time = {"time": 0} if use_arrival_time else {}
    broker.publish(
        *(
            message
            for n in range(100)
            for message in [
                ("plant/p7/flow", json.dumps({"value": n, "unit": "l/s", **wrong_time})),
                ("plant/p7/heat", str(-n)),
                ("plant/rows", json.dumps({"asset": "fan", "values": {"rpm": n}, **wrong_time})),
            ]
        )
    )
    began_ms = now_ms()
    live = feed(producer, aligner={"period_s": 0.5, "wait_s": 0.5, "use_arrival_time": use_arrival_time})
    wait_for(lambda: 99 in live.values("plant/p7", "flow"))
    rows = [(time, values) for asset, time, values in live.rows if asset == "plant/p7"]
    assert [values for _, values in rows] == [{"flow": n, "heat": -n} for n in range(100)]
    assert {later[0] - earlier[0] for earlier, later in pairwise(rows)} == {500}
    assert began_ms <= rows[-1][0] <= now_ms()
    assert len({time for asset, time, _ in live.rows if asset == "fan"}) == 100
    assert live.units == [("plant/p7", {"flow": "l/s"})]
    assert "queued 100 rounds of values without a time, which are dated 500 ms apart" in caplog.text

    broker.publish(("plant/p7/flow", "100"))
    wait_for(lambda: 100 in live.values("plant/p7", "flow"))


@pytest.mark.parametrize(
    ("period_s", "away_ms", "step_ms"), [(None, None, 1000), (None, 30_000, 10_000), (5, 30_000, 5000), (5, 600, 200)]
)
def test_a_backlog_is_never_dated_before_a_known_absence(monkeypatch, period_s, away_ms, step_ms):
    monkeypatch.setattr(backlog, "now_ms", lambda: T)
    held = backlog.Backlog(period_s, away_ms and T - away_ms)
    timed = Row("fan", {"rpm": 1}, T - 7)
    assert list(held.pass_on([timed, TagValue("p.a", 1), timed, TagValue("p.a", 2), TagValue("p.a", 3)])) == [timed]
    assert [item.time for item in held.release()] == [T - 2 * step_ms, T - 7, T - step_ms, T]


@pytest.mark.usefixtures("broker")  # which skips if Mosquitto is absent
def test_tls_and_a_password_from_the_environment(tmp_path, cli):
    certificate, key = certify(tmp_path, "broker")
    subprocess.run(["mosquitto_passwd", "-b", "-c", tmp_path / "users", "ad", "1234"], check=True)
    options = f"certfile {certificate}\nkeyfile {key}\npassword_file {tmp_path / 'users'}"
    with running(Mosquitto(tmp_path / "secure", options)) as server:
        command = "produce", "mqtt", f"port={server.port}", "topics=#", "username=ad", "--dry-run"
        assert "not trusted" in cli(*command, "tls=true", ok=False).stderr
        cli.use(producers__mqtt={"password": "wrong-one", "ca_file": certificate})
        refusal = cli(*command, ok=False).stderr
        assert "refused the connection" in refusal and "wrong-one" not in refusal
        cli.use(producers__mqtt={"password": "1234"})
        with cli.running(*command) as output:
            wait_for(lambda: "subscribed to" in output.read_text())


def test_a_bad_filter_is_named(broker, feed):
    assert "bad topics ['a/#/b']" in str(feed(Mqtt(port=broker.port, topics=["a/#/b"])).ended().error)
