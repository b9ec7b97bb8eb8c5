"""Does one scorer and one writer keep up with 10,000 assets of 8 sensors at 1 Hz for ten minutes?

    python -m benchmarks.service.holding
    python -m benchmarks.service.holding --assets 1000 --seconds 60 --snapshot-s 20    # short

The scorer starts from a snapshot in which 64 assets, past their warm-up and quarantine, are copied under all the names.
The plant, Kafka and InfluxDB run on the same machine. Lag is how long ago the oldest row that is not yet stored fell
due, going by the count of stored rows, and is sampled just after each second's rows are sent.
"""

import statistics
import sys
import time

import numpy as np

from benchmarks.service.rig import PATIENCE_S, argument_parser, cpu_s, measured, resident_mb, rigged
from benchmarks.speed.fleets import LOOP, YOUNG, Fleet, healthy
from consumers.scorer.lanes.keeper import LaneKeeper
from consumers.scorer.partitions import OwnedPartition
from consumers.scorer.saving import save
from stream_ad import Settings
from stream_ad.broker import Topic

ORIGINALS = 64
SENSORS = 8
SPANS = 10
ALLOWED_GROWTH_S = 1


class CopiedPlant:
    """The plant that a `Fleet` of `ORIGINALS` has learnt."""

    def __init__(self, names):
        self.size = size = len(names)
        self.assets = names
        self.sensors = [tuple(f"sensor-{index}" for index in range(SENSORS))] * size
        self._values = np.stack([healthy(LOOP, SENSORS, seed) for seed in range(ORIGINALS)]).round(4)

    def times_ms(self, start, stop):
        return 1000 * np.arange(start, stop)

    def values(self, start, stop):
        return self._values.take(range(start, stop), 1, mode="wrap")[np.arange(self.size) % ORIGINALS]


def write_snapshots(rig, fleet):
    """Put a snapshot of the whole plant, past its warm-up, where the scorer will find it."""
    fleet.age(YOUNG)
    rig.rows = YOUNG
    for partition in range(rig.broker.partitions):
        assets = {asset for asset in fleet.names if rig.broker.partition_of(asset.encode()) == partition}
        for messages in save(OwnedPartition(partition, tenure=0, assets=assets), LaneKeeper(fleet.monitor), rig.broker):
            rig.broker.send(messages, PATIENCE_S)


def run_live(rig, scorer, writer, seconds):
    """Send a row of each asset every second, and return the lag after each."""
    lags = []
    due_times = []
    span = max(seconds // SPANS, 1)
    for _, due in rig.live(seconds):
        due_times.append(due)
        stored = int(measured(writer, "writer_rows_total")) // rig.plant.size
        lags.append(time.monotonic() - due_times[min(stored, len(due_times) - 1)])
        if len(lags) % span == 0:
            recent = lags[-span:]
            print(
                f"{len(lags):4} s: lag median {statistics.median(recent):4.1f} s, worst {max(recent):4.1f} s; "
                f"scorer {resident_mb(scorer):5,.0f} MB, writer {resident_mb(writer):4,.0f} MB",
                flush=True,
            )
    return lags


def main():
    parser = argument_parser(__doc__, assets=10_000, warmup=False)
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--snapshot-s", type=float, default=Settings().scorer.snapshot_s)
    arguments = parser.parse_args()
    fleet = Fleet([SENSORS] * ORIGINALS, arguments.assets)
    plant = CopiedPlant(fleet.names)
    seconds = arguments.seconds
    with rigged(plant, Settings().monitor.warmup, f"scorer.snapshot_s = {arguments.snapshot_s}") as rig:
        write_snapshots(rig, fleet)
        del fleet  # it is as large as the scorer
        began = time.monotonic()
        scorer = rig.start("scorer", arguments.client)
        print(f"the scorer started and restored {plant.size:,} assets in {time.monotonic() - began:.0f} s", flush=True)
        writer = rig.start("writer", arguments.client)
        rows = seconds * plant.size

        def totals():
            sizes = map(rig.topic_bytes, (Topic.readings, Topic.scores, Topic.state))
            return cpu_s(scorer), cpu_s(writer), measured(scorer, "snapshots_total"), *sizes

        before = totals()
        sessions = measured(scorer, "scorer_sessions_total")
        lags = run_live(rig, scorer, writer, seconds)
        rig.await_rows(writer, "writer_rows_total", rows)
        scoring_s, writing_s, snapshots, readings, scores, state = (
            end - start for start, end in zip(before, totals(), strict=True)
        )
        restarts = measured(scorer, "scorer_sessions_total") - sessions
        stored = rig.stored_bytes()
        watched = measured(scorer, 'rows_total{status="watching"}')

    snapshots /= rig.broker.partitions
    print(
        f"{rows:,} rows, {watched / rows:.0%} scored, with {arguments.client}; "
        f"{snapshots:.1f} snapshots of the fleet; {restarts:.0f} restarts"
    )
    print(f"CPU for a row: scorer {1e6 * scoring_s / rows:.1f} µs, writer {1e6 * writing_s / rows:.1f} µs")
    print(f"bytes for a row: reading {readings / rows:.0f}, scores {scores / rows:.0f}, InfluxDB {stored / rows:.0f}")
    print(f"snapshot of an asset: {state / max(snapshots, 1) / plant.size / 1000:.0f} KB")
    first = statistics.median(lags[: seconds // 4])
    last = statistics.median(lags[-(seconds // 4) :])
    print(f"lag: median {first:.1f} s in the first quarter and {last:.1f} s in the last, {max(lags):.1f} s at worst")
    if watched < 0.99 * rows:
        sys.exit("FAILED: the assets were not watched")
    sys.exit("FAILED: the lag grew" if last > first + ALLOWED_GROWTH_S else 0)


if __name__ == "__main__":
    main()
