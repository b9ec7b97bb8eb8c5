"""What summarising costs the writer and a real InfluxDB, for each asset. Run `python -m benchmarks.summarising`.

Each asset has 8 sensors and a row a second. Some have a day that an earlier release stored, and more have a live hour.
"""

import argparse
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.long_trends import results, summarise
from benchmarks.tables import show
from stream_ad.settings.storage import InfluxSettings
from stream_ad.storage.influx import InfluxStore
from stream_ad.storage.periods import DAY_MS, HOUR_MS, Period
from stream_ad.storage.store import ChosenResults
from tests.servers import new_influx, running
from tests.storage.results import T0
from tests.storage.services import Clock


def load(store, period, assets):
    of_one = results(np.arange(period.start_ms, period.end_ms + 1, 1000), np.random.default_rng(0))
    for number in range(assets):
        scores, sensors = (replace(rows, assets=[f"pump-{number}"]) for rows in (*of_one.scores, *of_one.sensors))
        assert store.write(ChosenResults(scores=[scores], sensors=[sensors])) == []


def cost(work, store, clock, period, assets):
    load(store, period, assets)
    clock.time_ms += HOUR_MS  # so that no change is pending at the first start
    start_s, start_cpu_s = time.perf_counter(), time.process_time()
    summarise(store, clock)
    taken_s, cpu_s = time.perf_counter() - start_s, time.process_time() - start_cpu_s
    return {
        "work": work,
        "ms an asset": f"{1000 * taken_s / assets:.0f}",
        "in the writer": f"{1000 * cpu_s / assets:.0f}",
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--assets", type=int, default=100, help="that have a live hour")
    parser.add_argument("--past-assets", type=int, default=5, help="that have an earlier day")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, running(new_influx(Path(folder, "influx"))) as influx:
        clock = Clock(T0)
        with closing(InfluxStore(InfluxSettings(url=influx.url), clock)) as store:
            store.prepare()
            past = cost("an earlier day", store, clock, Period.around(T0 - DAY_MS, DAY_MS), options.past_assets)
            live = cost("a live hour", store, clock, Period.around(T0, HOUR_MS), options.assets)
    show([live, past])


if __name__ == "__main__":
    main()
