"""How large a plant `stream-ad standalone` holds: its share of a core, its delay, its memory and its disk.

    python -m benchmarks.standalone
    python -m benchmarks.standalone --assets 50 --warmup 100 --seconds 20    # short

The real command runs with the simulator as its producer, so each asset sends a row a second, and has a fault every
quarter of an hour. Measuring begins once every asset has its model. The delay is from a row's own time to the commit of
its score. Afterwards the process is killed with SIGKILL and started again, and timed until it has caught up.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from benchmarks.service.rig import PATIENCE_S, cpu_s, resident_mb
from benchmarks.tables import show
from consumers import writer
from stream_ad.broker import Topic
from stream_ad.cli.connections import open_log
from stream_ad.cli.loading import load_settings
from stream_ad.messages import scores
from tests.servers import wait_for

TARGET_S = 2  # of the delay, for 99 rows in 100
DAY_S = 86_400


@contextmanager
def standalone(config, assets, warmup):
    """The running command, once it has opened its folder. It is killed when the block ends."""
    config.write_text(f"""
        standalone.data = "data"
        console.port = 0
        monitor.warmup = {warmup}
        producers.simulator = {{ assets = {assets}, history_rows = {warmup} }}
    """)
    command = [sys.executable, "-u", "-m", "stream_ad", "standalone", "--config", config]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            assert b"The console is at" in process.stdout.readline(), "it did not start"
            yield SimpleNamespace(process=process)
        finally:
            process.kill()


def delays_s(reader):
    """Of the rows that one poll brings, but for those that were set aside or are of a warm-up."""
    delays = [np.empty(0)]
    for records in reader.poll(0.5).values():
        for record in records:
            batch = scores.decode(record.value)
            delays.append((record.time_ms - batch.times_ms[np.isfinite(batch.score)]) / 1000)
    return np.concatenate(delays)


def timely_assets(reader):
    """Those of which one poll brings a row that was scored without delay."""
    for records in reader.poll(0.5).values():
        for record in records:
            batch = scores.decode(record.value)
            is_timely = np.isfinite(batch.score) & (record.time_ms - batch.times_ms < 1000 * TARGET_S)
            yield from (batch.assets[owner] for owner in batch.owner[is_timely])


def await_live_scores(log, assets):
    """Until every asset has been scored without delay, and the writer has caught up."""
    with log.read(log.ends(Topic.scores)) as reader:
        timely = set()
        wait_for(lambda: timely.update(timely_assets(reader)) or len(timely) == assets, PATIENCE_S)
    ((partition, end),) = log.ends(Topic.scores).items()
    wait_for(lambda: log.committed_offsets().get(writer.GROUP, {}).get(partition, 0) >= end, PATIENCE_S)


def sent_bytes(log, offsets):
    """The size of the readings from these offsets on."""
    with log.read(offsets) as reader:
        total = 0
        while not reader.caught_up:
            total += sum(len(record.value) for records in reader.poll(0).values() for record in records)
    return total


def measure(assets, warmup, seconds):
    """A row of the table, and whether the target was met."""
    with tempfile.TemporaryDirectory() as temporary:
        config = Path(temporary, "plant.toml")
        with standalone(config, assets, warmup) as service:
            settings = load_settings(config)
            log = open_log(settings)
            await_live_scores(log, assets)
            first_readings = log.ends(Topic.readings)
            began_s, cpu_before_s, delays = time.monotonic(), cpu_s(service), []
            with log.read(log.ends(Topic.scores)) as reader:
                while (elapsed_s := time.monotonic() - began_s) < seconds:
                    delays.append(delays_s(reader))
            load = (cpu_s(service) - cpu_before_s) / elapsed_s
            memory_mb = resident_mb(service)
            readings_mb_a_day = sent_bytes(log, first_readings) / elapsed_s * DAY_S / 1e6
        killed_s = time.monotonic()
        with standalone(config, assets, warmup), log:
            await_live_scores(log, assets)
            recovery_s = time.monotonic() - killed_s
    median_s, tail_s = np.percentile(np.concatenate(delays), [50, 99])
    row = {
        "assets at 1 Hz": f"{assets:,}",
        "share of a core": f"{load:.0%}",
        "delay, median": f"{median_s:.2f} s",
        "99th percentile": f"{tail_s:.2f} s",
        "memory": f"{memory_mb:,.0f} MB",
        "readings a day": f"{readings_mb_a_day:,.0f} MB",
        "live again after kill -9": f"{recovery_s:.0f} s",
    }
    return row, tail_s < TARGET_S


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--assets", type=int, nargs="+", default=[200, 1000])
    parser.add_argument("--warmup", type=int, default=400, help="a shorter one primes sooner")
    parser.add_argument("--seconds", type=int, default=330, help="the default includes a snapshot")
    arguments = parser.parse_args()
    rows, met = zip(*(measure(assets, arguments.warmup, arguments.seconds) for assets in arguments.assets), strict=True)
    show(rows)
    sys.exit(0 if met[0] else f"MISSED: the target for the first size is a delay under {TARGET_S} s")


if __name__ == "__main__":
    main()
