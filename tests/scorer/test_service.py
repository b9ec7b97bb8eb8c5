"""The commands as a user runs them, against real Kafka and InfluxDB."""

import csv
import json
import os
import subprocess
import sys
import threading
import time
import urllib.error
from datetime import datetime

import pytest
from kafka import KafkaAdminClient

from benchmarks.faults import verdict
from benchmarks.faults.processes import ServiceProcess
from consumers.scorer import Scorer
from producers.simulator import Plant
from stream_ad import Settings
from stream_ad.broker import Message, Topic
from stream_ad.broker.kafka import KafkaBroker
from stream_ad.broker.sending import reading_messages
from stream_ad.messages import alarms
from stream_ad.monitoring.monitor import Monitor
from tests.scorer.rig import Rig, scoring
from tests.servers import free_port, wait_for

PLANT = Plant(size=2, healthy_rows=400)


def stream_ad(*arguments, environment=None):
    command = [sys.executable, "-m", "stream_ad", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | (environment or {}))


@pytest.fixture
def config(tmp_path, kafka, influx, namespace):
    path = tmp_path / "stream-ad.toml"
    path.write_text(f"""
        kafka = {{ brokers = "{kafka.address}", prefix = "{namespace}", partitions = 2 }}
        influx = {{ url = "{influx.url}", database = "{namespace}" }}
        monitor = {{ warmup = 200, no_data_s = 3600 }}
    """)
    return path


@pytest.fixture
def settings(config):
    return Settings.load(config)


@pytest.fixture
def broker(settings):
    with KafkaBroker(settings) as opened:
        yield opened


def write_recording(path, start, stop):
    with path.open("w", newline="") as file:
        rows = zip(PLANT.times_ms(start, stop).astype("datetime64[ms]"), PLANT.values(start, stop)[0], strict=True)
        csv.writer(file).writerows([["time", *PLANT.sensors[0]], *([time, *row] for time, row in rows)])
    return path


def journal(broker):
    return [alarms.decode(value) for value in verdict.values(broker, Topic.alarms)]


def test_a_replay_gives_its_backtest_which_leaves_the_live_asset_untouched(tmp_path, config, settings, broker):
    (tmp_path / "first").mkdir()
    whole, first = write_recording(tmp_path / "pump.csv", 0, 800), write_recording(tmp_path / "first/pump.csv", 0, 450)
    with ServiceProcess(tmp_path / "run.log", "--config", config) as run:
        assert stream_ad("replay", first, "--config", config, "--speed", "max").returncode == 0
        wait_for(lambda: run.ready() and len(verdict.stored_points(settings.influx)) == 450)

        assert stream_ad("backtest", whole, "--config", config, "--out", tmp_path / "out").returncode == 0
        assert len(verdict.stored_points(settings.influx)) == 450

        assert stream_ad("replay", whole, "--config", config, "--speed", "max").returncode == 0
        wait_for(lambda: len(verdict.stored_points(settings.influx)) == 800)
        verdict.await_writer(broker)
        metrics = run.get("/metrics")
        assert run.get("/healthz") == "ok\n"
        run.stop()

    live = verdict.stored_points(settings.influx)
    with (tmp_path / "out/scores.csv").open() as file:
        for row in csv.DictReader(file):
            time_ms = round(datetime.fromisoformat(row["time"]).timestamp() * 1000)
            status, alarm, score = live.pop(("pump", time_ms))
            assert (status, alarm) == (row["status"], row["alarm"] == "1")
            assert score == (pytest.approx(float(row["score"]), abs=1e-3, rel=1e-5) if row["score"] else None)
    assert not live
    stored = [alarms.decode(record) for _, record in verdict.query(settings.influx, "SELECT record FROM alarm")]
    assert stored == journal(broker)
    assert [each.event for each in stored if each.event in ("raised", "cleared")] == ["raised", "cleared"]
    assert 'stream_ad_rows_total{status="late"} 449.0' in metrics
    assert 'stream_ad_lag{partition="0"}' in metrics
    assert run.log.read_text().count("commands will be refused") == 1


def test_alarms_go_on_while_influxdb_is_down_and_sigterm_then_loses_nothing(tmp_path, config, settings, broker, influx):
    with ServiceProcess(tmp_path / "run.log", "--config", config) as run:
        broker.send(reading_messages(PLANT.readings(0, 300), settings.limits))
        wait_for(lambda: run.ready() and len(verdict.stored_points(settings.influx)) == 600)
        influx.stop(kill=True)
        broker.send(reading_messages(PLANT.readings(300, 480), settings.limits))
        wait_for(lambda: any(each.event == "raised" for each in journal(broker)))
        wait_for(lambda: not run.ready())
        with pytest.raises(urllib.error.HTTPError) as unready:
            run.get("/readyz")
        assert unready.value.read() == b"not ready: writer\n"
        run.stop()
    assert len(verdict.values(broker, Topic.manifests)) == 2

    with ServiceProcess(tmp_path / "again.log", "--config", config) as run:
        broker.send(reading_messages(PLANT.readings(480, 800), settings.limits))
        wait_for(lambda: any(each.event == "cleared" for each in journal(broker)))
        influx.start()
        wait_for(lambda: run.ready() and len(verdict.stored_points(settings.influx)) == 1600)
        verdict.await_writer(broker)
        run.stop()
    assert verdict.judge(broker, settings).passed


def test_training_that_outlasts_the_time_outs_while_a_scorer_joins_happens_once(kafka_table, monkeypatch):
    rig = Rig()
    rig.configure(kafka=kafka_table | {"session_timeout_s": 3})
    training, process = threading.Event(), Monitor.process

    def slow(monitor, readings):
        if not training.is_set():
            training.set()
            time.sleep(2.5 * rig.settings.kafka.session_timeout_s)
        return process(monitor, readings)

    monkeypatch.setattr(Monitor, "process", slow)
    with KafkaBroker(rig.settings) as rig.broker:
        rig.feed(0, 360, faulty=range(4))
        scorers, stop = [Scorer(rig.broker, rig.settings) for _ in range(2)], threading.Event()
        first, second = (threading.Thread(target=scorer.run, args=[stop], daemon=True) for scorer in scorers)
        try:
            first.start()
            wait_for(training.is_set)
            second.start()
            wait_for(lambda: all(scorer.ready for scorer in scorers))
            rig.feed(360, 380, faulty=range(4))
            wait_for(lambda: len(rig.points()) >= 4 * 380)
        finally:
            stop.set()
        first.join()
        second.join()
        rig.assert_undisturbed()


def test_state_is_rebuilt_from_the_readings_once_the_manifests_are_deleted(kafka, kafka_table):
    rig = Rig()
    rig.configure(kafka=kafka_table)
    for start, stop in [(0, 340), (340, 360)]:
        with KafkaBroker(rig.settings) as rig.broker, scoring(Scorer(rig.broker, rig.settings)):
            rig.feed(start, stop, [0], faulty=[0])
            wait_for(lambda stop=stop: len(rig.points()) >= stop)
        with KafkaAdminClient(bootstrap_servers=kafka.address) as admin:
            admin.delete_topics([name := rig.broker.name(Topic.manifests)])
            wait_for(lambda name=name, admin=admin: name not in admin.list_topics())
    with KafkaBroker(rig.settings) as rig.broker:
        assert rig.events("pump-1") == ["raised"]
        rig.assert_undisturbed()


def test_dead_letters_are_listed_as_text_and_sent_again(tmp_path, config, settings, broker):
    long = json.dumps({"asset": "a-long-name", "time": 1, "values": {"flow": 1}}).encode()
    broker.send([Message(Topic.readings, b"a-long-name", value) for value in (b"\x1b[2J\xff", long)])
    strict = os.environ | {"STREAM_AD_LIMITS__NAME_LENGTH": "5"}
    with ServiceProcess(tmp_path / "run.log", "--config", config, "--only", "scorer", environment=strict):
        wait_for(lambda: len(verdict.values(broker, Topic.dead_letters)) == 2)

    listed = stream_ad("dead-letters", "list", "--config", config)
    assert "limits.name_length: the asset's name has 11 characters" in listed.stdout
    assert "\\x1b[2J" in listed.stdout
    assert listed.stderr == "2 dead letters\n"
    letter = json.loads(
        stream_ad("dead-letters", "list", "--json", "--rule", "limits.name_length", "--config", config).stdout
    )
    assert letter["message"] == long.decode()

    assert "say which" in stream_ad("dead-letters", "resend", "--config", config).stderr
    assert stream_ad("dead-letters", "resend", letter["id"], "--config", config).stdout == "1 sent again\n"
    assert verdict.values(broker, Topic.readings).count(long) == 2


def test_check_tries_each_connection_and_shows_no_secret(config, influx):
    closed = f"127.0.0.1:{free_port()}"
    secrets = {"STREAM_AD_NOTIFIER__URL": f"{influx.url}/hush", "STREAM_AD_SCORER__COMMAND_SECRET": "hush" * 4}
    good = stream_ad("check", "--config", config, environment=secrets)
    bad = stream_ad(
        *("check", "--brokers", closed, "--influx-url", f"http://{closed}"),
        environment={"STREAM_AD_NOTIFIER__URL": f"http://{closed}/hush"},
    )

    assert (good.returncode, good.stdout.count("ok      "), bad.returncode) == (0, 6, 1)
    assert [closed in line for line in bad.stdout.splitlines() if line.startswith("FAILED")] == [True] * 3
    assert "hush" not in good.stdout + good.stderr + bad.stdout + bad.stderr


@pytest.mark.parametrize(("flag", "scheme"), [("--brokers", ""), ("--influx-url", "http://")])
def test_a_first_run_that_cannot_reach_a_server_says_so_in_one_line(config, flag, scheme):
    closed = f"127.0.0.1:{free_port()}"
    failed = stream_ad("run", "--config", config, flag, scheme + closed)
    (line,) = failed.stderr.splitlines()
    assert (failed.returncode, closed in line) == (1, True)
