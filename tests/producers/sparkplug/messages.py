"""Sparkplug messages for tests, and a reader whose clock the test moves."""

import json
from pathlib import Path

from producers.log import RecurringWarnings
from producers.runtime.backfill import PastValue
from producers.sparkplug import SparkplugReader
from producers.sparkplug.options import SparkplugOptions
from producers.sparkplug.payload import Payload

T = 1_772_352_000_000
PUMP = "plant/edge/pump"
DOUBLE = 10


def _made_by(implementation):
    by_name = json.loads((Path(__file__).parent / "payloads" / f"{implementation}.json").read_text())
    return {name: bytes.fromhex(spelt) for name, spelt in by_name.items()}


TAHU = _made_by("tahu")
PYSPARKPLUG = _made_by("pysparkplug")


def topic(kind, device="pump", node="edge"):
    return f"spBv1.0/plant/{kind}/{node}" + (f"/{device}" if kind.startswith("D") else "")


def metric(name=None, value=None, at=None, **fields):
    """A Double, by its name or an `alias`, at a second after `T`."""
    timestamp = None if at is None else T + round(at * 1000)
    return {"name": name and name.encode(), "datatype": DOUBLE, "double_value": value, "timestamp": timestamp} | fields


def bd_seq(number):
    return {"name": b"bdSeq", "datatype": 8, "long_value": number}


def payload(seq, second, *metrics):
    timestamp = None if second is None else T + round(second * 1000)
    return Payload(seq=seq, timestamp=timestamp, metrics=metrics).SerializeToString()


class Listener:
    """Keeps what a reader gives. Our own clock is months from the node's, which begins at `T`."""

    def __init__(self, **options):
        self.values = []
        self.requests = []  # the second and topic of each
        self.warnings = RecurringWarnings()
        self._ms = 0
        options = {"publish": lambda topic, _: self.requests.append((self._ms / 1000, topic))} | options
        self.reader = SparkplugReader(SparkplugOptions(**options), self.warnings, lambda: self._ms / 1000)

    def hear(self, kind, encoded, device="pump", node="edge", **how):
        self.values += self.reader.read(topic(kind, device, node), encoded, **how)
        return self

    def born(self):
        """A node and its pump, whose `flow` is 1 and has the alias 1, and whose `level` is 50. The next number is 2."""
        self.hear("NBIRTH", payload(0, 0, bd_seq(7)))
        return self.hear("DBIRTH", payload(1, 0, metric("flow", 1, alias=1), metric("level", 50, alias=2)))

    def flow(self, seq, second, value):
        return self.hear("DDATA", payload(seq, second, metric(value=value, alias=1)))

    def wait(self, seconds):
        for _ in range(round(seconds * 2)):
            self._ms += 500
            self.values += self.reader.tick()
        return self

    def series(self, sensor, asset=PUMP, past=False):
        """[(second, value)]"""
        own = [each for each in self.values if each.tag == (asset, sensor) and isinstance(each, PastValue) == past]
        return [((each.time - T) / 1000, each.value) for each in own]

    def latest(self, asset=PUMP):
        return {each.tag[1]: each.value for each in self.values if each.tag[0] == asset}

    @property
    def dropped(self):
        return "\n".join(self.warnings.totals())
