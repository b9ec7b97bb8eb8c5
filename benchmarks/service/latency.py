"""The time from a reading to its alarm in the topic, with 1,000 assets at 1 Hz, snapshots and learning included.

    python -m benchmarks.service.latency
    python -m benchmarks.service.latency --assets 200 --warmup 100 --seconds 40 --snapshot-s 15    # short

All assets report at the same instant, and each has a fault every quarter of an hour. The clock starts before the first
of a second's readings is sent, and stops when a reader of committed records has the result.
"""

import sys
import threading
import time

import numpy as np

from benchmarks.service.rig import LEARNING_ROWS, argument_parser, measured, rigged
from producers.simulator import Plant
from stream_ad import Settings
from stream_ad.broker import Topic
from stream_ad.messages import alarms, scores

TARGET_S = 1


def watch(broker, finished, seen):
    """Adds (the readings' times, when their results were seen) to each topic's list in `seen`."""
    with broker.read(broker.ends(Topic.alarms) | broker.ends(Topic.scores)) as reader:
        while not finished.is_set():
            polled = reader.poll(0.2)
            now = time.monotonic()
            for (topic, _), records in polled.items():
                for record in records:
                    if topic == Topic.scores:
                        seen[topic].append((scores.decode(record.value).times_ms.copy(), now))
                    elif (transition := alarms.decode(record.value)).alarm.kind == "anomaly":
                        seen[topic].append((np.array([transition.time_ms]), now))


def main():
    parser = argument_parser(__doc__, assets=1000)
    parser.add_argument("--seconds", type=int, default=330)
    parser.add_argument("--snapshot-s", type=float, default=Settings().scorer.snapshot_s)
    arguments = parser.parse_args()
    plant = Plant(arguments.assets, healthy_rows=2 * arguments.warmup + LEARNING_ROWS)
    seen = {Topic.alarms: [], Topic.scores: []}
    finished = threading.Event()
    with rigged(plant, arguments.warmup, f"scorer.snapshot_s = {arguments.snapshot_s}") as rig:
        scorer = rig.start("scorer", arguments.client)
        rig.prime(scorer)
        writer = rig.start("writer", arguments.client)
        first_ms = plant.times_ms(rig.rows, rig.rows + 1)
        watcher = threading.Thread(target=watch, args=[rig.broker, finished, seen], daemon=True)
        watcher.start()
        snapshots = measured(scorer, "snapshots_total")
        due_times = np.array([due for _, due in rig.live(arguments.seconds)])
        rig.await_rows(writer, "writer_rows_total", arguments.seconds * plant.size)
        snapshots = (measured(scorer, "snapshots_total") - snapshots) / rig.broker.partitions
        finished.set()
        watcher.join()

    print(f"{arguments.seconds} s with {arguments.client}; {snapshots:.1f} snapshots of the fleet")
    worst = 0
    for topic, name in ((Topic.alarms, "alarm transitions"), (Topic.scores, "rows' scores")):
        delays = np.concatenate([now - due_times[(times - first_ms) // plant.period_ms] for times, now in seen[topic]])
        median, tail, longest = np.percentile(delays, [50, 99, 100])
        print(f"{len(delays):9,} {name:18} median {median:.2f} s, 99th percentile {tail:.2f} s, worst {longest:.2f} s")
        worst = max(worst, tail)
    sys.exit(f"MISSED: the target is {TARGET_S} s" if worst >= TARGET_S else 0)


if __name__ == "__main__":
    main()
