"""Each page's commands, in their order, against the tests' own Kafka and InfluxDB."""

import time
from contextlib import closing
from threading import Event, Timer

import pytest
from typer.testing import CliRunner

from stream_ad import Settings
from stream_ad.broker import Topic
from stream_ad.broker.interface import Message
from stream_ad.broker.kafka import KafkaBroker
from stream_ad.cli import build_app, running
from stream_ad.messages.dead_letters import DeadLetter
from stream_ad.settings.storage import InfluxSettings
from stream_ad.storage.influx_server import InfluxServer
from tests.manual.pages import PAGES, command_lines, parse
from tests.manual.workplace import PLANT, lay_out

RUN_ELSEWHERE = {
    "demo": "tests/test_package.py",
    "explain": "tests/compensation",
    "patterns": "tests/patterns",
    "report": "tests/console",
}


def is_only_parsed(arguments):
    """Those that need a plant's own equipment, or a given port, or that other tests run."""
    from_a_plant = arguments[0] == "produce" and arguments[1] not in ("simulator", "--list")
    needs_a_scorer = arguments[0] in ("model", "settings") and arguments[1] != "show"  # as tests/scorer has one
    return (
        from_a_plant
        or needs_a_scorer
        or "--data" in arguments  # as in tests/standalone
        or arguments[0] in RUN_ELSEWHERE
        or {"--host", "--port", "--metrics-port"} & set(arguments)
    )


def soon_set():
    """In place of Ctrl-C, for the commands that run until then."""
    stop = Event()
    Timer(1, stop.set).start()
    return stop


@pytest.fixture
def stream_ad(kafka, influx, namespace, tmp_path, monkeypatch, caplog):
    lay_out(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(running, "_StopEvent", soon_set)
    for package in ("stream_ad", "consumers", "producers"):
        caplog.set_level("INFO", package)  # so that the levels are put back afterwards
    ours = {"--brokers": kafka.address, "--influx-url": influx.url}
    variables = {
        "KAFKA__BROKERS": kafka.address,
        "KAFKA__PREFIX": namespace,
        "KAFKA__PARTITIONS": "1",
        "INFLUX__URL": influx.url,
        "INFLUX__DATABASE": namespace,
        "CONSOLE__PORT": "0",
        "MONITOR__WARMUP": "400",
    }
    for name, value in variables.items():
        monkeypatch.setenv(f"STREAM_AD_{name}", value)

    def run(*arguments):
        words = [ours.get(before, word) for before, word in zip(("", *arguments), arguments, strict=False)]
        done = CliRunner().invoke(build_app(), words, input="a long enough password\n" * 2, catch_exceptions=False)
        assert done.exit_code == 0, f"stream-ad {' '.join(arguments)}\n{done.output}"

    return run


@pytest.mark.parametrize("page", [page for page in PAGES if command_lines(page)], ids=lambda page: page.name)
def test_the_commands_succeed(page, stream_ad, influx):
    lines = command_lines(page)
    if any(line[0] == "summarise" for line in lines):
        stream_ad("check")  # which creates the database
    if any(word.startswith(("kafka:", "influx:")) for line in lines for word in line):
        stream_ad("replay", "pump-7.csv", "--speed", "max", "--shift-to-now")
        with closing(InfluxServer(InfluxSettings(url=influx.url, database="plant", timeout_s=60))) as historian:
            starts_ms = PLANT.start_ms, round(time.time() - 3600) * 1000
            historian.write(f"pump flow={n % 7} {(ms + n * 1000) * 10**6}" for ms in starts_ms for n in range(50))
    if any(line[0] == "dead-letters" for line in lines):
        letter = DeadLetter(partition=0, offset=0, time_ms=0, rule="limits.assets", reason="too many", value=b"{}")
        with KafkaBroker(Settings.load()) as broker:
            broker.send([Message(Topic.dead_letters, None, letter.encode(), 0)])
    for arguments in lines:
        parse(arguments) if is_only_parsed(arguments) else stream_ad(*arguments)
