"""Whether healthy readings lie within the tolerance band, and an alarm's responsible sensor outside it.

Run `python -m benchmarks.tolerance DATA`, where DATA has the folders turbines, waterworks and skab. Each recording goes
through the Monitor, the writer's thinning and SQLite, and its readings are held against the band of their day.
"""

import argparse
import threading
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks.accuracy.recordings import skab
from benchmarks.tables import show
from benchmarks.years.recordings import read, with_faults
from benchmarks.years.trials import PLANTS
from consumers.thinning import Thinning
from stream_ad import Monitor, Readings, Settings
from stream_ad.backtest.metrics.stretches import stretch_bounds
from stream_ad.results import Status
from stream_ad.storage.periods import DAY_MS
from stream_ad.storage.sqlite import SqliteStore
from stream_ad.storage.store import ChosenResults
from stream_ad.storage.summaries.tolerance import the_short_way
from tests.storage.results import T0
from tests.storage.services import Clock


def bands(scores, settings):
    """`[row, sensor]`: the tolerance that the store gives for each row; NaN if it gives none."""
    for_scores, for_sensors = Thinning(settings.writer, max_bytes=10**9).choose(scores)
    (asset,), (sensors,) = scores.assets, scores.sensors
    days = scores.times_ms // DAY_MS
    first_ms, end_ms = int(days.min()) * DAY_MS, int(days.max() + 1) * DAY_MS - 1
    with closing(SqliteStore(":memory:", max_rows=10**8, clock=(clock := Clock()))) as store:
        store.write(ChosenResults(scores=for_scores, sensors=for_sensors))
        clock.time_ms += DAY_MS
        while store.summarise(threading.Event()):
            pass
        points = (end_ms - first_ms) // DAY_MS + 2
        trends = store.sensor_trends(asset, sensors, first_ms, end_ms, points, settings.monitor.angles)
    by_day = np.full((days.max() - days.min() + 1, len(sensors)), np.nan)
    for column, trend in enumerate(trends.values()):
        by_day[(np.array(trend.times_ms, int) - first_ms) // DAY_MS, column] = np.array(trend.tolerance, float)
    return by_day[days - days.min()]


def counts(sensors, times_ms, values, monitor_settings):
    settings = Settings(monitor=dict(monitor_settings))
    [scores] = Monitor(settings).process(Readings.of_asset("asset", sensors, times_ms, values)).scores
    residuals = scores.actual - scores.expected
    is_angle = np.isin(sensors, settings.monitor.angles)
    residuals[:, is_angle] = the_short_way(residuals[:, is_angle])
    band = bands(scores, settings)
    is_judged = np.isfinite(residuals) & np.isfinite(band) & ~np.isin(sensors, settings.monitor.inputs)
    is_outside = is_judged & (np.abs(residuals) > band)

    healthy = (scores.status == Status.watching) & ~scores.alarm & (scores.score < 1)
    tally = Counter(healthy=is_judged[healthy].sum(), healthy_within=(is_judged & ~is_outside)[healthy].sum())
    for start, end in stretch_bounds(scores.alarm):
        responsible = scores.ranking[start, 0]
        if is_judged[start, responsible]:
            tally.update(alarms=1, at_once=int(is_outside[start, responsible]))
            tally.update(at_some_time=int(is_outside[start:end, responsible].any()))
        else:
            tally.update(without_band=1)
    return tally


def runs(data, rows):
    """Each plant's name, and its recordings as arguments of `counts`. The turbines have their planted faults."""
    for name in ("described turbines", "turbines", "waterworks"):
        plant = PLANTS[name]
        recordings = [recording.head(rows) for recording in read(data / plant.folder, plant.label)]
        if plant.distortions:
            recordings = [with_faults(each, plant.distortions, np.random.default_rng(0)) for each in recordings]
        yield name, [(each.sensors, each.times_ms, each.values, plant.settings) for each in recordings]
    sensors = tuple(f"sensor-{number}" for number in range(8))
    times_ms = [(T0 + 1000 * (each.seconds - each.seconds[0]).astype(np.int64), each) for each in skab(data)]
    yield "SKAB", [(sensors, times, each.values, {"warmup": each.warmup}) for times, each in times_ms]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, default=30_000, help="each recording's first rows")
    options = parser.parse_args()
    table = []
    for name, recordings in runs(options.data, options.rows):
        total = sum((counts(*recording) for recording in recordings), Counter())
        table.append(
            {
                "plant": name,
                "healthy readings within the band": f"{total['healthy_within'] / total['healthy']:.1%}",
                "alarms": str(total["alarms"]),
                "their sensor is outside at the raise": str(total["at_once"]),
                "or before they clear": str(total["at_some_time"]),
                "other alarms, with no band yet": str(total["without_band"]),
            }
        )
    show(table)


if __name__ == "__main__":
    main()
