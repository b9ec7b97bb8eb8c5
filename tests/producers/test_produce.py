import json
import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import stream_ad
from producers.catalogue import configure, find
from producers.extras import require
from stream_ad import Settings, StreamAdError
from tests.servers import free_port, wait_for

PAGE = (Path(__file__).parents[2] / "docs" / "connecting.md").read_text(encoding="utf-8")


def test_the_tutorial_installs_as_a_package_of_its_own_and_runs(tmp_path, cli):
    (package := tmp_path / "package").mkdir()
    for name, text in re.findall(r"```\w+\n# (\w+\.\w+)\n(.*?)```", PAGE, re.S):
        (package / name).write_text(text)
    assert len((package / "scale.py").read_text().splitlines()) < 25
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check", "--quiet"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *offline, "--target", tmp_path / "site", package], check=True
    )
    cli.environment["PYTHONPATH"] = f"{tmp_path / 'site'}{os.pathsep}{os.environ.get('PYTHONPATH', '')}"

    listed = cli("produce", "--list").stdout
    assert re.findall(r"^\w+", listed, re.M) == ["kafka", "modbus", "mqtt", "opcua", "scale", "simulator"]
    assert "Reads a weighing scale." in listed and "Unavailable" not in listed
    assert cli("produce", "scale", "--list").stdout == 'host (required)\nport = 4001\nasset = "scale-1"\n'

    with (
        socket.create_server(("127.0.0.1", 0)) as scale,
        cli.running("produce", "scale", "host=127.0.0.1", f"port={scale.getsockname()[1]}", "--dry-run") as output,
    ):
        scale.settimeout(120)
        for weight in (12.5, 13.5):  # it hangs up in between
            with scale.accept()[0] as connection:
                connection.sendall(f"gross={weight}\n".encode())
        wait_for(lambda: "13.5" in output.read_text())
    last = json.loads([line for line in output.read_text().splitlines() if line.startswith("{")][-1])
    assert (last["asset"], list(last["values"])) == ("scale-1", ["gross"])


@pytest.mark.parametrize(("text", "topics"), [('["a/#", "b"]', ("a/#", "b")), ("a/#", ("a/#",)), ("7", ("7",))])
def test_a_variable_gives_a_list_or_its_only_item(text, topics, monkeypatch):
    monkeypatch.setenv("STREAM_AD_PRODUCERS__MQTT__TOPICS", text)
    assert configure(*find("mqtt"), Settings.load(), []).topics == topics


SOURCES = """
from stream_ad import Producer, Row
from producers.simulator import Simulator

class Meter(Producer):
    reading: float

    def read(self):
        yield Row("meter", {"kwh": self.reading}, "2026-03-01 09:00")

def counter(upto=2):
    yield from (Row("counter", {"n": n}) for n in range(upto))
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "site.py").write_text(SOURCES)
    return tmp_path / "site.py"


def test_a_file_runs_with_its_table_of_settings(file, tmp_path, cli):
    (config := tmp_path / "config.toml").write_text("[producers.site]\nreading = 4.5")
    done = cli("produce", f"{file}:Meter", "--dry-run", "--config", config, "--timezone", "Europe/Berlin")
    assert json.loads(done.stdout) == {"asset": "meter", "time": 1_772_352_000_000, "values": {"kwh": 4.5}}


@pytest.mark.parametrize(
    ("name", "pairs", "message"),
    [
        ("mqt", [], "choose from kafka, modbus, mqtt"),
        ("absent.py", [], "there is no file absent.py"),
        ("{file}", [], "several producers"),
        ("{file}:Row", [], "Row is neither a generator function nor a Producer class"),
        ("{file}:Meter", [], "reading: Field required"),
        ("{file}:counter", ["upto=many"], "upto: Input should be a valid integer"),
        ("{file}:counter", ["upot=3"], "did you mean 'upto'"),
        ("{file}:counter", ["3"], "KEY=VALUE"),
    ],
)
def test_mistakes_are_named(file, name, pairs, message):
    with pytest.raises(StreamAdError, match=message):
        configure(*find(name.format(file=file)), Settings(), pairs)


@pytest.mark.parametrize(("name", "module"), [("modbus", "pymodbus"), ("mqtt", "paho"), ("opcua", "asyncua")])
def test_an_absent_extra_names_its_install_command(name, module, monkeypatch):
    require(module, name)
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.delitem(sys.modules, f"producers.{name}", raising=False)
    with pytest.raises(StreamAdError, match=re.escape(f"pip install '.[{name}]'")):
        find(name)


def test_an_unreachable_kafka_gives_one_line_with_its_address(cli):
    address = f"127.0.0.1:{free_port()}"
    [line] = cli("produce", "simulator", "--brokers", address, ok=False).stderr.splitlines()
    assert address in line


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, stream_ad; print(*{'torch', 'polars', 'kafka'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "\n"


def test_every_public_name_can_be_imported():
    assert [getattr(stream_ad, name).__name__ for name in stream_ad.__all__] == stream_ad.__all__
