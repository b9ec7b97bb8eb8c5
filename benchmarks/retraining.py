"""How long the console takes to retrain an asset, how much memory that takes, and how quick its answers stay.

Run `python -m benchmarks.retraining [ROWS]`. The asset has 8 sensors and a row a second, each a message of its own on
the in-process log. The model learns the first half of the rows, is measured, and is tried on all of them.
"""

import resource
import statistics
import sys
import time

import numpy as np

from stream_ad import Readings
from stream_ad.broker.memory import MemoryBroker
from stream_ad.broker.sending import reading_messages
from stream_ad.clock import now_ms
from tests.console.staged import staged
from tests.plants import plant

SENSORS = tuple(f"sensor_{number}" for number in range(8))
BATCH_ROWS = 5000


def send(stage, times_ms):
    values = plant(len(times_ms), sensors=len(SENSORS))
    for first in range(0, len(times_ms), BATCH_ROWS):
        rows = range(first, min(first + BATCH_ROWS, len(times_ms)))
        windows = [Readings.of_fleet(["pump"], SENSORS, times_ms[row], values[row : row + 1]) for row in rows]
        stage.broker.send(reading_messages(Readings.join(windows), stage.settings.limits))
    stage.score(["pump"], sensors=SENSORS, time_ms=times_ms[-1])


def main(rows=86_400):
    times_ms = (now_ms() - 1000 * np.arange(rows, 0, -1)).tolist()
    with staged(broker=MemoryBroker(partition_bytes=10**9), role_without_login="engineer") as stage:
        send(stage, times_ms)
        asked = {"asset": "pump", "start_ms": times_ms[0], "end_ms": times_ms[rows // 2]}
        stage.client.post("/api/model/train", json=asked).raise_for_status()
        steps_s, answers_s = {}, []
        job = {"state": "running"}
        while job["state"] == "running":
            asked_s = time.perf_counter()
            job = stage.get("model/job", asset="pump")["job"]
            answers_s.append(time.perf_counter() - asked_s)
            time.sleep(0.1)
            steps_s[job["step"]] = steps_s.get(job["step"], 0) + time.perf_counter() - asked_s
    assert job["state"] == "ready", job["problem"]
    steps = ", ".join(f"{step.lower()} {seconds:.0f} s" for step, seconds in steps_s.items())
    print(f"{rows:,} rows took {sum(steps_s.values()):.0f} s: {steps}")
    print(f"the child's peak was {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000:,.0f} MB")
    usual_ms, worst_ms = 1000 * statistics.median(answers_s), 1000 * max(answers_s)
    print(f"the console answered in {usual_ms:.0f} ms, and in {worst_ms:.0f} ms at worst")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
