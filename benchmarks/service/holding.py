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

from benchmarks.service.rig import PATIENCE_S, cpu_s, measured, parser, resident_mb, rigged
from benchmarks.speed.fleets import LOOP, YOUNG, Fleet, healthy
from consumers.scorer.partitions import OwnedPartition
from consumers.scorer.saving import save
from stream_ad import Settings
from stream_ad.broker import Topic

ORIGINALS, SENSORS = 64, 8
SPANS = 10
ALLOWED_GROWTH_S = 1


class Copies:
    """The plant that a `Fleet` of `ORIGINALS` has learnt."""

    def __init__(self, size):
        self.size, self.assets = size, [f"asset-{number}" for number in range(size)]
        self.sensors = [tuple(f"sensor-{number}" for number in range(SENSORS))] * size
        self._values = np.stack([healthy(LOOP, SENSORS, seed) for seed in range(ORIGINALS)]).round(4)

    def times_ms(self, start, stop):
        return 1000 * np.arange(start, stop)

    def values(self, start, stop):
        return self._values.take(range(start, stop), 1, mode="wrap")[np.arange(self.size) % ORIGINALS]


def write_snapshots(rig):
    fleet = Fleet([SENSORS] * ORIGINALS, rig.plant.size)
    fleet.age(YOUNG)
    rig.rows = YOUNG
    for number in range(rig.broker.partitions):
        assets = {asset for asset in fleet.names if rig.broker.partition_of(asset.encode()) == number}
        for messages in save(OwnedPartition(number, tenure=0, assets=assets), fleet.monitor, rig.broker):
            rig.broker.send(messages, PATIENCE_S)


def hold(rig, scorer, writer, seconds):
    """Each second's lag."""
    lags, dues, span = [], [], max(seconds // SPANS, 1)
    for _, due in rig.live(seconds):
        dues.append(due)
        stored = int(measured(writer, "writer_rows_total")) // rig.plant.size
        lags.append(time.monotonic() - dues[min(stored, len(dues) - 1)])
        if len(lags) % span == 0:
            recent = lags[-span:]
            print(
                f"{len(lags):4} s: lag median {statistics.median(recent):4.1f} s, worst {max(recent):4.1f} s; "
                f"scorer {resident_mb(scorer):5,.0f} MB, writer {resident_mb(writer):4,.0f} MB",
                flush=True,
            )
    return lags


def main():
    made = parser(__doc__, assets=10_000, warmup=False)
    made.add_argument("--seconds", type=int, default=600)
    made.add_argument("--snapshot-s", type=float, default=Settings().scorer.snapshot_s)
    arguments = made.parse_args()
    plant, seconds = Copies(arguments.assets), arguments.seconds
    with rigged(plant, Settings().monitor.warmup, f"scorer.snapshot_s = {arguments.snapshot_s}") as rig:
        write_snapshots(rig)
        began = time.monotonic()
        scorer = rig.start("scorer", arguments.client)
        print(f"the scorer started and restored {plant.size:,} assets in {time.monotonic() - began:.0f} s", flush=True)
        writer, rows = rig.start("writer", arguments.client), seconds * plant.size

        def totals():
            sizes = map(rig.topic_bytes, (Topic.readings, Topic.scores, Topic.state))
            return cpu_s(scorer), cpu_s(writer), measured(scorer, "snapshots_total"), *sizes

        before, sessions = totals(), measured(scorer, "scorer_sessions_total")
        lags = hold(rig, scorer, writer, seconds)
        rig.await_rows(writer, "writer_rows_total", rows)
        scoring_s, writing_s, snapshots, readings, scores, state = (
            b - a for a, b in zip(before, totals(), strict=True)
        )
        restarts = measured(scorer, "scorer_sessions_total") - sessions
        stored, watched = rig.stored_bytes(), measured(scorer, 'rows_total{status="watching"}')

    snapshots /= rig.broker.partitions
    print(
        f"{rows:,} rows, {watched / rows:.0%} scored, with {arguments.client}; "
        f"{snapshots:.1f} snapshots of the fleet; {restarts:.0f} restarts"
    )
    print(f"CPU for a row: scorer {1e6 * scoring_s / rows:.1f} µs, writer {1e6 * writing_s / rows:.1f} µs")
    print(f"bytes for a row: reading {readings / rows:.0f}, scores {scores / rows:.0f}, InfluxDB {stored / rows:.0f}")
    print(f"snapshot of an asset: {state / max(snapshots, 1) / plant.size / 1000:.0f} KB")
    first, last = statistics.median(lags[: seconds // 4]), statistics.median(lags[-(seconds // 4) :])
    print(f"lag: median {first:.1f} s in the first quarter and {last:.1f} s in the last, {max(lags):.1f} s at worst")
    sys.exit("FAILED: the lag grew" if last > first + ALLOWED_GROWTH_S else 0)


if __name__ == "__main__":
    main()
