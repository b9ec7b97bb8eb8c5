"""How soon a year of an asset is on screen, from a real InfluxDB and from SQLite.

Run `python -m benchmarks.diagnosis`. It starts its own server, and needs Chromium. The asset and its peers each have a
year of 8 sensors. A year is drawn from summaries, so rows are stored only every ten minutes; `benchmarks.long_trends`
measures the stores with rows at full rate.
"""

import argparse
import os
import statistics
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.long_trends import ASSET, SENSORS, results, summarise
from benchmarks.tables import show
from stream_ad.console.diagnosis.peers import MOST_PEERS
from stream_ad.settings.storage import InfluxSettings
from stream_ad.storage.influx import InfluxStore
from stream_ad.storage.periods import DAY_MS, Period, floored
from stream_ad.storage.rows import select_rows
from stream_ad.storage.sqlite import SqliteStore
from tests.browsers import SCREENS, chromium, watched_page
from tests.console.staged import staged
from tests.servers import new_influx, running
from tests.storage.services import Clock

YEAR_MS = 365 * DAY_MS
STEP_MS = 600_000
REPEATS = 5
CHARTS = {"asset": 14, "diagnosis": 11}  # by view

_ARE_DRAWN = """([least, bottom]) => {
  const charts = [...document.querySelectorAll(".chart")];
  const awaited = charts.filter((chart) => chart.getBoundingClientRect().top < bottom);
  return charts.length >= least && awaited.every((chart) => chart.querySelector(".main-svg"));
}"""


def load(store, end_ms, peers):
    random = np.random.default_rng(0)
    for week in Period(end_ms - YEAR_MS, end_ms).cut(7 * DAY_MS):
        chosen = results(np.arange(week.start_ms, week.end_ms + 1, STEP_MS), random)
        [rows] = chosen.scores
        hourly = select_rows(rows, rows.times_ms % (6 * STEP_MS) == 0)
        of_peers = [replace(hourly, assets=[peer]) for peer in peers]
        assert store.write(replace(chosen, scores=[rows, *of_peers], sensors=[rows, *of_peers])) == []


def opening_times(page, url, charts):
    """The seconds until the charts of the first screen are drawn, and until all are."""
    page.goto("about:blank")
    start = time.perf_counter()
    page.goto(url)
    page.wait_for_function(_ARE_DRAWN, arg=[1, page.screen.height])
    first_screen = time.perf_counter() - start
    page.wait_for_function(_ARE_DRAWN, arg=[charts, 1e9])
    return first_screen, time.perf_counter() - start


def measure(name, store, clock, page):
    end_ms = floored(clock(), STEP_MS)
    peers = [f"{ASSET}-{number}" for number in range(MOST_PEERS)]
    summarise(store, clock)
    load(store, end_ms, peers)
    summarise(store, clock)
    with staged(store=store) as stage:
        stage.score([ASSET, *peers], sensors=SENSORS, time_ms=end_ms)
        for view, charts in CHARTS.items():
            url = f"{stage.url}/#/{view}?name={ASSET}&span={YEAR_MS}"
            first_screen, all_charts = zip(*(opening_times(page, url, charts) for _ in range(REPEATS)), strict=True)
            yield {
                "store": name,
                "view": view,
                "first screen, s": f"{statistics.median(first_screen):.2f}",
                "all charts, s": f"{statistics.median(all_charts):.2f}",
            }
        page.goto("about:blank")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["InfluxDB", "SQLite"])
    only = parser.parse_args().only
    rows = []
    with (
        tempfile.TemporaryDirectory() as folder,
        chromium(flags=[]) as browser,
        watched_page(browser, SCREENS[0]) as page,
    ):
        if only != "SQLite":
            with running(new_influx(Path(folder, "influx"))) as influx:
                store = InfluxStore(InfluxSettings(url=influx.url), clock := Clock())
                with closing(store):
                    store.prepare()
                    rows += measure("InfluxDB", store, clock, page)
        if only != "InfluxDB":
            with closing(SqliteStore(Path(folder, "history.sqlite"), 20_000_000, clock := Clock())) as store:
                rows += measure("SQLite", store, clock, page)
    show(rows)
    print(f"load average over the last minute: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
