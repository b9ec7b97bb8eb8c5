"""A simulated plant, a scorer and a writer, with servers of their own."""

import argparse
import os
import re
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from confluent_kafka import Producer
from kafka import KafkaAdminClient, TopicPartition

from benchmarks.faults.processes import ServiceProcess
from stream_ad import Settings
from stream_ad.broker import Topic
from stream_ad.broker.kafka import KafkaBroker
from stream_ad.messages.readings import encode
from tests.servers import CLIENTS, new_influx, new_kafka, running, wait_for

LEARNING_ROWS = 256  # the Monitor learns from this many at a time
PATIENCE_S = 1800

_BLOCK_ROWS = 8
_PRIMING_ROWS = 1_000_000  # sent at once, over all assets


def argument_parser(description, assets, *, client=True, warmup=True):
    """The options that these benchmarks share. `assets` is the default size of the plant."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--assets", type=int, default=assets)
    if warmup:
        parser.add_argument("--warmup", type=int, default=Settings().monitor.warmup, help="a shorter one primes sooner")
    if client:
        parser.add_argument("--client", choices=CLIENTS, default=CLIENTS[0])
    return parser


@contextmanager
def rigged(plant, warmup, more_settings=""):
    """A `Rig` with a Kafka and an InfluxDB of its own. `more_settings` holds further lines of the configuration."""
    with tempfile.TemporaryDirectory() as temporary, ExitStack() as stack:
        folder = Path(temporary)
        kafka = stack.enter_context(running(new_kafka(folder / "kafka")))
        influx = stack.enter_context(running(new_influx(folder / "influx")))
        (folder / "stream-ad.toml").write_text(f"""
            kafka.brokers = "{kafka.address}"
            influx.url = "{influx.url}"
            monitor.warmup = {warmup}
            monitor.no_data_s = 1e10  # the plant is silent between the stages of a benchmark
            {more_settings}
        """)
        yield Rig(folder, plant, stack)


class Rig:
    """Sends a plant's rows as a gateway would, starts services, and measures what they store."""

    def __init__(self, folder, plant, stack):
        self.folder = folder
        self.plant = plant
        self.settings = Settings.load(folder / "stream-ad.toml", kafka={"client": "librdkafka"})
        self.broker = stack.enter_context(KafkaBroker(self.settings))
        self.rows = 0  # sent so far, of each asset
        self._stack = stack
        self._block_start = 0
        self._block = plant.values(0, 1)  # [asset, row, sensor], simulated ahead from the row `_block_start`
        self._gateway = self.producer()
        self._keys = [asset.encode() for asset in plant.assets]
        self._templates = [
            f'{{"asset":"{asset}","time":%d,"values":{{' + ",".join(f'"{name}":%r' for name in sensors) + "}}"
            for asset, sensors in zip(plant.assets, plant.sensors, strict=True)
        ]

    def producer(self, options=None):
        """A librdkafka producer that batches 16 KB at most, as Kafka's Java client does."""
        usual = {"bootstrap.servers": self.settings.kafka.brokers, "partitioner": "murmur2_random", "log_level": 0}
        return Producer(usual | {"batch.size": 16_384, "queue.buffering.max.messages": 0} | (options or {}))

    def start(self, service, client):
        """Start a service in a process of its own, and wait until it is ready."""
        environment = os.environ | {"STREAM_AD_KAFKA__CLIENT": client}
        arguments = "--config", self.folder / "stream-ad.toml", "--only", service
        process = self._stack.enter_context(
            ServiceProcess(self.folder / f"{service}.log", *arguments, environment=environment)
        )
        wait_for(process.ready, PATIENCE_S)
        return process

    def next_row(self):
        """One message for each asset, as (key, value)."""
        time_ms = self.plant.times_ms(self.rows, self.rows + 1).item()
        if not self._block_start <= self.rows < self._block_start + self._block.shape[1]:
            self._block_start = self.rows
            self._block = self.plant.values(self.rows, self.rows + _BLOCK_ROWS)
        rows = self._block[:, self.rows - self._block_start].tolist()
        self.rows += 1
        values = (template % (time_ms, *row) for template, row in zip(self._templates, rows, strict=True))
        return list(zip(self._keys, values, strict=True))

    def next_windows(self, rows):
        """The next rows of each asset as windows, each a (key, value)."""
        self.rows += rows
        return encode(self.plant.readings(self.rows - rows, self.rows), self.settings.limits)

    def send(self, messages, producer=None):
        producer = self._gateway if producer is None else producer
        topic = self.broker.name(Topic.readings)
        for key, value in messages:
            producer.produce(topic, value, key)
        assert not producer.flush(PATIENCE_S)

    @staticmethod
    def await_rows(service, metric, count):
        """Wait until a service's metric has reached `count`."""
        deadline = time.monotonic() + PATIENCE_S
        while measured(service, metric) < count:
            assert time.monotonic() < deadline, service.log.read_text()[-3000:]
            time.sleep(0.25)  # each question costs the process some CPU

    def prime(self, scorer):
        """Take every asset through its warm-up and quarantine with windows, whose results are then deleted."""
        began = time.monotonic()
        wanted = 2 * self.settings.monitor.warmup + LEARNING_ROWS
        while self.rows < wanted:
            sent = self.rows
            self.send(self.next_windows(min(max(_PRIMING_ROWS // self.plant.size, 1), wanted - sent)))
            self.await_rows(scorer, "rows_total", sent * self.plant.size)
        self.await_rows(scorer, "rows_total", wanted * self.plant.size)
        with KafkaAdminClient(bootstrap_servers=self.settings.kafka.brokers) as admin:
            ends = self.broker.ends(Topic.scores)
            admin.delete_records(
                {TopicPartition(self.broker.name(topic), partition): end for (topic, partition), end in ends.items()}
            )
        print(
            f"primed {self.plant.size:,} assets with {wanted:,} rows each in {time.monotonic() - began:.0f} s "
            f"({cpu_s(scorer):.0f} s of the scorer's CPU)",
            flush=True,
        )

    def live(self, seconds):
        """Sends a row of each asset at every second. Yields the row's number and when it was due, once it is sent."""
        began = time.monotonic() + 1
        for second in range(seconds):
            messages = self.next_row()
            time.sleep(max(began + second - time.monotonic(), 0))
            self.send(messages)
            yield self.rows - 1, began + second

    def topic_bytes(self, topic):
        return self._bytes(f"kafka/data/{self.broker.name(topic)}-*/*.log")

    def stored_bytes(self):
        """The size of InfluxDB's files, which its later compactions shrink."""
        return self._bytes("influx/data/**/*.tsm") + self._bytes("influx/wal/**/*.wal")

    def _bytes(self, pattern):
        total = 0
        for path in self.folder.glob(pattern):
            with suppress(FileNotFoundError):  # the servers go on compacting
                total += path.stat().st_size
        return total


def measured(service, metric):
    """A service's metric, summed over its labels."""
    line = rf"^stream_ad_{re.escape(metric)}(?:{{.*}})? (\S+)$"
    return sum(map(float, re.findall(line, service.get("/metrics"), re.MULTILINE)))


def cpu_s(service):
    """The CPU time of all a service's threads, in the kernel too."""
    fields = Path(f"/proc/{service.process.pid}/stat").read_text().rpartition(")")[2].split()
    user_ticks, kernel_ticks = map(int, fields[11:13])
    return (user_ticks + kernel_ticks) / os.sysconf("SC_CLK_TCK")


def resident_mb(service):
    status = Path(f"/proc/{service.process.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s+(\d+)", status)[1]) / 1024
