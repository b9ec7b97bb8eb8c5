"""How quickly the console's API answers with a year stored, in a real InfluxDB and in SQLite.

Run `python -m benchmarks.long_trends`. One asset of 8 sensors has a row a second in its newest week, and one in 30 s
before that, so that the run takes minutes. `--period-s 1` stores every second of the year, and takes about an hour.
"""

import argparse
import os
import statistics
import tempfile
import threading
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.tables import show
from stream_ad.clock import now_ms
from stream_ad.results import Scores, Status
from stream_ad.settings.storage import InfluxSettings
from stream_ad.storage.influx import InfluxStore
from stream_ad.storage.influx_tables import summary_lines
from stream_ad.storage.periods import DAY_MS, HOUR_MS, Period, floored
from stream_ad.storage.rows import select_rows
from stream_ad.storage.sqlite import SqliteStore
from stream_ad.storage.store import AssetDescription, ChosenResults, SensorDescription
from tests.console.staged import staged
from tests.servers import new_influx, running
from tests.storage.results import T0, transition
from tests.storage.services import Clock

ASSET = "pump"
SENSORS = tuple(f"sensor-{number}" for number in range(8))
LEARNERS = ("t2", "rcae", "vmf", "relations", "rhythm")
SPANS_DAYS = (365, 90, 30, 7, 3, 1)
TARGET_S = 2
REPEATS = 3


def results(times_ms, random):
    """What the writer would store of some rows. Each day has ten minutes of alarm, with its sensors at full rate."""
    rows = len(times_ms)
    alarm = times_ms % DAY_MS // 600_000 == 60
    learners = random.random((rows, len(LEARNERS)), np.float32) * 0.6 + alarm[:, None]
    expected = np.repeat(50 + 10 * np.sin(times_ms[:, None] / DAY_MS), len(SENSORS), axis=1)
    scores = Scores(
        assets=[ASSET],
        sensors=[SENSORS],
        learner_names=LEARNERS,
        owner=np.zeros(rows, np.intp),
        source=np.arange(rows),
        times_ms=times_ms,
        status=np.full(rows, Status.watching, np.uint8),
        progress=np.ones(rows, np.float32),
        mode=np.ones(rows, np.int8),
        learners=learners,
        score=learners.max(axis=1),
        alarm=alarm,
        change=np.zeros(rows, bool),
        shares=np.full(expected.shape, 1 / len(SENSORS), np.float32),
        ranking=np.tile(np.arange(3, dtype=np.int16), (rows, 1)),
        actual=(expected + random.normal(size=expected.shape)).round(2),
        expected=expected,
    )
    described = dict.fromkeys(SENSORS, SensorDescription(unit="°C", high=95))
    return ChosenResults(
        transitions=[transition(int(times_ms[0]) // DAY_MS, (int(times_ms[0]) - T0) // 1000)],
        descriptions=[AssetDescription(ASSET, int(at), described) for at in times_ms[times_ms % HOUR_MS == 0]],
        scores=[scores],
        sensors=[select_rows(scores, alarm | (times_ms % 30_000 == 0))],
    )


def load(store, period, options):
    random = np.random.default_rng(0)
    for day in period.cut(DAY_MS):
        is_recent = day.end_ms > period.end_ms - options.fast_days * DAY_MS
        times_ms = np.arange(day.start_ms, day.end_ms + 1, 1000 if is_recent else 1000 * options.period_s)
        assert store.write(results(times_ms, random)) == []


def summarise(store, clock):
    clock.time_ms += 180_000
    while store.summarise(threading.Event()):
        pass


def copy_to_fleet(store, month, assets):
    """Give a fleet the asset's summaries of a month: those of its days, and of the hours at its ends."""
    ends = [Period.around(time_ms, DAY_MS) for time_ms in month]
    summaries = list(store.tables.summaries("score", DAY_MS, ASSET, None, month))
    for day in ends:
        summaries += store.tables.summaries("score", HOUR_MS, ASSET, None, day)
    copies = [summary._replace(asset=f"copy-{number}") for number in range(assets - 1) for summary in summaries]
    if isinstance(store, InfluxStore):
        store.write_lines(summary_lines(copies, now_ms()), {})
    else:
        store.file.insert("summary", [(*copy, True) for copy in copies])


def seconds(work, repeats=1):
    """The median."""
    taken = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        taken.append(time.perf_counter() - start)
    return statistics.median(taken)


def measure(store, clock, options):
    """The seconds that each piece of work takes."""
    period = Period(floored(clock() - options.days * DAY_MS, DAY_MS), clock())
    summarise(store, clock)
    taken = {"storing the rows": seconds(partial(load, store, period, options))}
    with staged(store=store) as stage:
        stage.client.timeout = 600

        def trends(days):
            return stage.get("trends", asset=ASSET, span_ms=days * DAY_MS, end_ms=period.end_ms)

        taken["a year's trends, before any is summarised"] = seconds(partial(trends, 365))
        taken["summarising"] = seconds(partial(summarise, store, clock))
        assert len(trends(365)["sensors"][-1]["trend"]["actual"]) >= min(options.days, 365)
        for days in SPANS_DAYS:
            taken[f"trends of {days} days"] = seconds(partial(trends, days), REPEATS)
        taken["the last values"] = seconds(partial(stage.get, "values", asset=ASSET), REPEATS)
        taken["the asset's journal"] = seconds(partial(stage.get, "history", asset=ASSET), REPEATS)
    for days in (365, 14):
        pairs = partial(store.paired_samples, ASSET, *SENSORS[:2], period.end_ms - days * DAY_MS, period.end_ms, 2000)
        taken[f"2,000 pairs of {days} days"] = seconds(pairs, REPEATS)

    month_end_ms = floored(period.end_ms, DAY_MS) - DAY_MS - 2 * HOUR_MS - 1  # in a zone two hours ahead of UTC
    month = Period(month_end_ms + 1 - 31 * DAY_MS, month_end_ms)
    copy_to_fleet(store, month, options.assets)
    assert len(store.time_in_status(*month)) == options.assets
    taken[f"time in status of {options.assets:,} assets in a month"] = seconds(partial(store.time_in_status, *month))
    return taken


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=366)
    parser.add_argument("--fast-days", type=int, default=7, help="the newest, which have a row a second")
    parser.add_argument("--period-s", type=int, default=30, help="of the other days")
    parser.add_argument("--assets", type=int, default=5000, help="in the month's report")
    parser.add_argument("--only", choices=["InfluxDB", "SQLite"])
    options = parser.parse_args()
    taken = {}
    with tempfile.TemporaryDirectory() as folder:
        if options.only != "SQLite":
            with running(new_influx(Path(folder, "influx"))) as influx:
                store = InfluxStore(InfluxSettings(url=influx.url), clock := Clock())
                with closing(store):
                    store.prepare()
                    taken["InfluxDB"] = measure(store, clock, options)
        if options.only != "InfluxDB":
            with closing(SqliteStore(Path(folder, "history.sqlite"), 20_000_000, clock := Clock())) as store:
                taken["SQLite"] = measure(store, clock, options)
    works = next(iter(taken.values()))
    show([{"work": work} | {f"{name}, s": f"{own[work]:.2f}" for name, own in taken.items()} for work in works])
    print(f"load average over the last minute: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    if any(own["trends of 365 days"] > TARGET_S for own in taken.values()):
        raise SystemExit(f"a year took over {TARGET_S} s")


if __name__ == "__main__":
    main()
