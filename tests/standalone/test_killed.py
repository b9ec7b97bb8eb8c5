"""The real command in a process of its own, fed by a real MQTT broker, and killed."""

import json
import re
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace

import httpx
from typer.testing import CliRunner

from benchmarks.faults import verdict
from producers.simulator import Plant
from stream_ad.broker import Topic
from stream_ad.cli import build_app
from stream_ad.cli.connections import open_log
from stream_ad.cli.loading import load_settings
from stream_ad.cli.standalone.services import open_standalone
from stream_ad.console.server import address, listen
from tests.producers.test_mqtt import Mosquitto
from tests.scorer.rig import FAULT, WARMUP, Rig
from tests.servers import running, wait_for
from tests.storage.receiver import receiver
from tests.storage.services import serving

KILLED_AT, ROWS = FAULT + 40, FAULT + 80
CONFIGURATION = """
device = "cpu"
standalone.data = "data"
monitor = {{ warmup = {warmup}, learners = ["t2"] }}
scorer.tick_s = 0.2
console.port = 0
notifier.url = "{hook}"
producers.mqtt = {{ port = {port}, topics = ["plant/#"], client_id = "plant" }}
"""


@contextmanager
def standalone(config):
    """The process, and a client of its console."""
    output = config.with_name("output.txt")
    command = [sys.executable, "-m", "stream_ad", "standalone", "--config", config]
    with output.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file) as process:
        try:
            wait_for(lambda: "subscribed to" in output.read_text() or process.poll() is not None)
            assert process.poll() is None, output.read_text()
            with console_at(re.search(r"The console is at (\S+)", output.read_text())[1]) as console:
                yield process, console
        finally:
            process.kill()
    assert "ERROR" not in output.read_text()


@contextmanager
def restarted(settings):
    """The same services in this process, which has done the slow imports already. Gives a client of the console."""
    with (
        open_standalone(settings.standalone.data, settings) as site,
        listen(settings.console) as listener,
        serving(SimpleNamespace(run=partial(site.run, listener))),
        console_at(address(listener, settings.console)) as console,
    ):
        yield console


def console_at(url):
    return httpx.Client(base_url=f"{url}api/", timeout=60, trust_env=False)


def publish(mosquitto, plant, start, stop):
    values = plant.values(start, stop)
    values[0, max(FAULT - start, 0) :, 0] += 1000
    rows = [
        {"asset": asset, "time": time_ms, "values": dict(zip(sensors, row, strict=False))}
        for asset, sensors, own_values in zip(plant.assets, plant.sensors, values.tolist(), strict=True)
        for time_ms, row in zip(plant.times_ms(start, stop).tolist(), own_values, strict=True)
    ]
    mosquitto.publish(*(("plant/rows", json.dumps(row)) for row in rows))


def test_a_plant_goes_on_after_kill_9_as_if_it_had_never_stopped(tmp_path):
    plant = Plant(size=2, healthy_rows=None, start_ms=(int(time.time()) - ROWS) * 1000)
    config = tmp_path / "plant.toml"
    rig = Rig()

    def stream_ad(*arguments):
        return CliRunner().invoke(build_app(), [*map(str, arguments), "--config", str(config)])

    def anomaly(console):
        return next(iter(console.get("alarms", params={"kind": "anomaly"}).json()), {})

    with running(Mosquitto(tmp_path)) as mosquitto, receiver() as hook:
        config.write_text(CONFIGURATION.format(warmup=WARMUP, hook=hook.url, port=mosquitto.port))
        with standalone(config) as (process, console):
            rig.settings = load_settings(config)
            rig.broker = open_log(rig.settings)
            assert "another stream-ad is running" in str(stream_ad("standalone").exception)
            publish(mosquitto, plant, 0, FAULT - 20)
            wait_for(lambda: len(rig.points()) == 2 * (FAULT - 20))
            exported = stream_ad("model", "export", "pump-1", "--out", tmp_path / "pump.model")  # the only snapshot
            assert (exported.exit_code, (tmp_path / "pump.model").exists()) == (0, True)

            publish(mosquitto, plant, FAULT - 20, KILLED_AT)
            named = {"asset": "pump-1", "alarm_id": wait_for(lambda: anomaly(console))["id"]}
            console.post("actions", json=named | {"action": "acknowledge"}).raise_for_status()
            console.post("cases", json={"title": "Seal", "add": [named]}).raise_for_status()
            wait_for(lambda: anomaly(console)["state"] == "acknowledged" and len(rig.points()) == 2 * KILLED_AT)
            wait_for(lambda: rig.broker.committed_offsets().get("notifier") == rig.broker.ends(Topic.alarms))
            process.kill()

        publish(mosquitto, plant, KILLED_AT, ROWS)
        with restarted(rig.settings) as console:
            assert (anomaly(console)["id"], anomaly(console)["state"]) == (named["alarm_id"], "acknowledged")
            assert [case["title"] for case in console.get("cases").json()["cases"]] == ["Seal"]
            last_ms = plant.times_ms(ROWS - 1, ROWS)[0]
            wait_for(lambda: console.get("values", params={"asset": "pump-1"}).json()["time_ms"] == last_ms)
            wait_for(lambda: len(rig.points()) == 2 * ROWS)

    with rig.broker:
        log = verdict.everything(rig.broker, Topic.readings)
        expected, transitions, _ = verdict.undisturbed(log, rig.broker.committed_offsets()["scorer"], rig.settings)
        assert Counter(key for key, _ in rig.points()) == Counter(expected.keys())
        assert max(verdict.difference(expected[key], point) for key, point in rig.points()) <= verdict.TOLERANCE
        assert sorted(map(verdict.identity, rig.journal())) == sorted(map(verdict.identity, transitions))
    notices = [json.loads(request.body) for request in hook.requests]
    assert [each["event"] for each in notices if each["alarm"]["kind"] == "anomaly"].count("raised") == 1
