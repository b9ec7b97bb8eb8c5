import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest

from producers.runtime.runner import ProducerRunner
from stream_ad import Settings
from tests.servers import wait_for


class Running:
    """A producer's runner in a thread, and the messages that it has delivered."""

    def __init__(self, producer, deliver=None, **tables):
        self.messages, self.error, self._stop = [], None, threading.Event()
        settings = Settings(**{"aligner": {"period_s": 0.1, "wait_s": 0.2}} | tables)
        runner = ProducerRunner(producer, deliver or (lambda sent: self.messages.extend(sent)), settings)
        self._thread = threading.Thread(target=self._run, args=[runner], daemon=True)
        self._thread.start()

    def _run(self, runner):
        try:
            runner.run(self._stop)
        except Exception as error:
            self.error = error

    @property
    def rows(self):
        """[(asset, time, {sensor: value})]"""
        rows = []
        for message in (json.loads(message.value) for message in list(self.messages)):
            if "time" in message:
                rows.append((message["asset"], message["time"], message["values"]))
            for row, time in enumerate(message.get("times", ())):
                rows.append((message["asset"], time, {name: column[row] for name, column in message["values"].items()}))
        return rows

    @property
    def units(self):
        """[(asset, {sensor: unit})], of the messages that state any."""
        messages = [json.loads(message.value) for message in list(self.messages)]
        return [(message["asset"], message["units"]) for message in messages if "units" in message]

    def values(self, asset, sensor):
        assert self.error is None
        return [values[sensor] for name, _, values in self.rows if name == asset and sensor in values]

    def ended(self):
        wait_for(lambda: not self._thread.is_alive())
        return self

    def stop(self):
        self._stop.set()
        return self.ended()


@pytest.fixture
def feed(caplog):
    """Starts producers, and stops them after the test."""
    caplog.set_level("INFO", "producers")
    started = []

    def start(*arguments, **tables):
        started.append(Running(*arguments, **tables))
        return started[-1]

    yield start
    for running in started:
        running.stop()


class Cli:
    def __init__(self, folder):
        self.folder = folder
        self.environment = dict(os.environ)

    def use(self, **tables):
        for table, values in tables.items():
            self.environment |= {f"STREAM_AD_{table}__{key}".upper(): str(value) for key, value in values.items()}

    def _options(self, arguments):
        return {
            "args": [sys.executable, "-m", "stream_ad", *map(str, arguments)],
            "env": self.environment,
            "text": True,
        }

    def __call__(self, *arguments, ok=True):
        done = subprocess.run(**self._options(arguments), capture_output=True, timeout=180)
        assert (done.returncode == 0) == ok and "Traceback" not in done.stderr, done.stderr
        return done

    @contextmanager
    def running(self, *arguments):
        """Gives the file of its output. It must end well on SIGTERM."""
        output = self.folder / f"{arguments[0]}.log"
        with (
            output.open("w") as file,
            subprocess.Popen(**self._options(arguments), stdout=file, stderr=file) as process,
        ):
            try:
                yield output
                process.send_signal(signal.SIGTERM)
                assert process.wait(120) == 0, output.read_text()
            finally:
                process.kill()


@pytest.fixture
def cli(tmp_path):
    return Cli(tmp_path)
