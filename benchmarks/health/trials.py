"""The tables: forecasts of wear and false trends, on generated machines and on public recordings."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.health import generated, measures
from benchmarks.health.looking import looks, reviewed
from benchmarks.years.recordings import DAY_MS, WEEK_MS, Recording, read, with_wear
from benchmarks.years.trials import BEARING_WARMUP, DESCRIPTION, POWER, STOPPED_ROWS
from stream_ad.storage.store import SensorDescription

Table = list[dict[str, str]]

DRIFT_MS = 365 * DAY_MS
DRIFTING = {"turbines": (POWER, "Va_avg"), "transformers": ("HUFL", "MUFL", "LUFL")}
SETTINGS = {"turbines": DESCRIPTION, "transformers": {}}
FAILING = {"test2": "b1_rms", "test3": "b3_rms"}


def generated_row(kind: str, seeds: range) -> dict[str, str]:
    """Forecasts for a kind of wear, or false trends for a kind that is none."""
    machines = [generated.machine(kind, seed) for seed in seeds]
    reviews = [reviewed(recording, {"warmup": generated.WARMUP}) for recording, _ in machines]
    if kind.startswith("none"):
        return measures.false_trends(reviews, [{generated.WORN: limit} for _, limit in machines])
    return measures.forecasts(
        [
            measures.before_the_limit(recording, generated.WORN, own[generated.WORN], SensorDescription(high=limit))
            for (recording, limit), own in zip(machines, reviews, strict=True)
        ]
    )


def recorded_forecasts(data: Path) -> Table:
    """Drifts that are planted in recordings, and bearings that were run to failure."""
    table = [{"": f"{folder}, planted drift"} | measures.forecasts(list(_drifts(data, folder))) for folder in DRIFTING]
    lives = []
    for rig in read(data / "bearings"):
        rig, sensor = rig.head(-STOPPED_ROWS), FAILING[rig.name]
        limits = SensorDescription(high=2 * float(np.median(rig.values[:BEARING_WARMUP, rig.sensors.index(sensor)])))
        reviews = reviewed(rig, {"warmup": BEARING_WARMUP})[sensor]
        lives.append(measures.before_the_limit(rig, sensor, reviews, limits, every_days=1))
    return [*table, {"": "bearings, run to failure"} | measures.forecasts(lives)]


def recorded_false_trends(data: Path) -> Table:
    """Recordings as they are. Every sensor gets a high limit at its highest reading, which so is never passed."""
    trials = [(folder, read(data / folder), settings) for folder, settings in SETTINGS.items()]
    for days in (90, 365):
        settings = {"warmup": days, "inputs": ["Amb_*"], "angles": ["Amb_WindDir_Abs_Avg", "Nac_Direction_Avg"]}
        trials.append((f"turbines' daily means, {days} days of warm-up", _daily_means(data), settings))
    table = []
    for name, recordings, settings in trials:
        limits = [dict(zip(each.sensors, np.nanmax(each.values, 0).tolist(), strict=True)) for each in recordings]
        table.append({"": name} | measures.false_trends([reviewed(each, settings) for each in recordings], limits))
    return table


def lost_power(data: Path) -> Table:
    """How soon and how steadily a turbine that loses 1% of its power a week is called degrading."""
    table = []
    for turbine in read(data / "turbines"):
        worn = with_wear(turbine, POWER)
        [wear] = worn.faults
        weekly = looks(reviewed(worn, DESCRIPTION)[POWER], SensorDescription(), wear.start_ms, wear.end_ms)
        called = np.array([look.course == "degrading" for look in weekly])
        first = int(called.argmax())
        row = {"first called degrading": f"week {first} of {(wear.end_ms - wear.start_ms) // WEEK_MS}"}
        table.append({"": turbine.name} | row | {"weeks since": f"{called[first:].sum()} of {len(called) - first}"})
    return table


def _drifts(data: Path, folder: str) -> Iterator[measures.Foretold]:
    """One sensor at a time rises by its whole range in the last year. Its limit is 0.4 of that above its highest."""
    for recording in read(data / folder):
        age = np.maximum(recording.times_ms - recording.times_ms[-1] + DRIFT_MS, 0) / DRIFT_MS
        for sensor in DRIFTING[folder]:
            values = recording.values.copy()
            readings = values[:, recording.sensors.index(sensor)]
            lowest, highest = np.nanmin(readings), np.nanmax(readings)
            readings += (highest - lowest) * age
            drifting = replace(recording, values=values)
            limits = SensorDescription(high=float(highest + 0.4 * (highest - lowest)))
            yield measures.before_the_limit(drifting, sensor, reviewed(drifting, SETTINGS[folder])[sensor], limits)


def _daily_means(data: Path) -> list[Recording]:
    recordings = []
    for file in sorted((data / "failures").glob("*.csv.gz")):
        table = pd.read_csv(file)
        times_ms = pd.to_datetime(table.pop("time"), utc=True).dt.as_unit("ms").astype("int64").to_numpy()
        recordings.append(Recording(file.name, tuple(table.columns), times_ms, table.to_numpy(float)))
    return recordings
