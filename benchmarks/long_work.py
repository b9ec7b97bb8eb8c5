"""The CPU time of each long piece of one asset's work, by its number of sensors.

python -m benchmarks.long_work
python -m benchmarks.long_work 64 200    # short
"""

import sys
import time

import numpy as np

from benchmarks.tables import show
from stream_ad import Command, Monitor, Readings, Settings
from stream_ad.monitoring.cohorts import reviewing
from stream_ad.monitoring.models.deployments import plan_deployments
from stream_ad.monitoring.models.model_file import ModelFile
from stream_ad.monitoring.rehearsal import rehearse

WARMUP = Settings().monitor.warmup
LESSON_ROWS = 256
WINDOW_VALUES = 140_000  # as fill a message of 1 MB


class TimedAsset:
    """An asset whose sensors follow a few common loads, in a Monitor of its own."""

    def __init__(self, sensors):
        self.monitor = Monitor()
        self.rows = 0
        self._random = np.random.default_rng(0)
        self._loadings = self._random.normal(size=(6, sensors))
        self._sensors = [f"s{number}" for number in range(sensors)]

    def feed(self, rows, fault=0, dead=0):
        """The seconds that its next rows take."""
        values = 50 + self._random.normal(size=(rows, 6)) @ self._loadings
        values += 0.3 * self._random.normal(size=values.shape)
        values[:, -1] += fault
        values[:, :dead] = np.nan
        readings = Readings.of_asset("a", self._sensors, 1000 * (self.rows + np.arange(rows)), values)
        self.rows += rows
        return cpu_s(self.monitor.process, readings)

    def command(self, command, model=None):
        began = time.process_time()
        transitions = self.monitor.apply(command, 1000 * self.rows, model)
        assert transitions[-1].event != "refused", transitions[-1].note
        return time.process_time() - began

    def review(self):
        """One that finds enough new rows to fit `relations` again."""
        place = self.monitor._fleet.models.find(0)
        place.cohort.relations.fitted_to[place.slot] = 1
        return cpu_s(reviewing.review, *place)


def cpu_s(work, *arguments):
    began = time.process_time()
    work(*arguments)
    return time.process_time() - began


def costs_s(sensors):
    asset = TimedAsset(sensors)
    asset.feed(WARMUP - 1)
    costs = {"the fit": asset.feed(1), "a call with one row": min(asset.feed(1) for _ in range(5))}
    costs["a window of 1 MB"] = asset.feed(WINDOW_VALUES // sensors)
    asset.feed(WARMUP)
    costs["256 rows and their lesson"] = asset.feed(LESSON_ROWS)
    costs["a review that refits `relations`"] = asset.review()

    costs["a snapshot"] = cpu_s(asset.monitor.snapshot)
    healthy, healthy_rows = asset.monitor.snapshot(), asset.rows
    costs["loading it"] = cpu_s(Monitor().restore, healthy)
    asset.feed(100, fault=20)
    costs["accepting an anomaly"] = asset.command(Command(asset="a", action="accept"))

    asset.monitor.restore(healthy)
    asset.rows = healthy_rows
    roomy = Settings(limits={"model_bytes": 10**9})
    [planned] = plan_deployments(ModelFile({"a": asset.monitor.export_model("a")}), roomy, assets=["a"])
    costs["a deployment"] = cpu_s(Monitor(roomy).apply, planned.command, 0, planned.model_bytes)
    costs["100 rows with half the sensors dead"] = asset.feed(100, dead=sensors // 2)
    return costs


def main():
    rehearse()
    by_width = {int(sensors): costs_s(int(sensors)) for sensors in sys.argv[1:] or (64, 200, 400, 1000)}
    pieces = next(iter(by_width.values()))
    show([{"sensors": piece} | {f"{n:,}": f"{own[piece]:.2g}" for n, own in by_width.items()} for piece in pieces])


if __name__ == "__main__":
    main()
