"""Runs copies of a model over stretches of history, and tells when each first calls."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from stream_ad.alarms.records import Transition
from stream_ad.arrays import Floats, Integers
from stream_ad.monitoring.models.cards import SensorCard
from stream_ad.monitoring.models.deployments import plan_deployments
from stream_ad.monitoring.models.model_file import AssetModel, ModelFile
from stream_ad.monitoring.monitor import Monitor
from stream_ad.readings import Readings
from stream_ad.settings import Settings
from stream_ad.settings.limits import LimitSettings
from stream_ad.settings.monitor import MonitorSettings

COPIES_BYTES = 50_000_000  # of the copies that run at one time
CALL_VALUES = 500_000
CALLS = 8  # into which a trial is cut at least, so that it can end once it has called
COUNTED_KINDS = ("anomaly", "drifted_baseline")


class PlantedTrial(NamedTuple):
    """A stretch of history, and what is added to one sensor's last rows."""

    times_ms: Integers  # [row]
    values: Floats  # [row, sensor]: as recorded
    sensor: SensorCard | None = None  # None if nothing is added
    fault: Floats = np.zeros(0)  # [row]; for a counter it is added to the increments


class FirstCall(NamedTuple):
    """After how many rows of its fault a trial called, and how large the fault was by then."""

    delay_rows: int
    size: float


class TrialBench:
    """Deploys one model as often as asked, just as a backtest or a scorer would."""

    def __init__(self, model: AssetModel, sensors: tuple[str, ...], settings: Settings, frozen: bool) -> None:
        """`sensors` name the columns of the trials' values."""
        self._sensors = sensors
        self._at_once = max(COPIES_BYTES // len(model.packed), 1)
        # Only the learners are named, which lets the model's plug-ins load. It brings all its other settings along.
        plain = Settings(
            device=settings.device,
            monitor=MonitorSettings(learners=model.card.settings["learners"]),
            limits=LimitSettings(sensors=settings.limits.sensors, model_bytes=2**62),
        )
        [self._deployment] = plan_deployments(ModelFile({model.card.asset: model}), plain, frozen=frozen)
        self._monitor = Monitor(plain)
        self._deploy("idle")  # it keeps the copies' cohort, whose memory would else be taken anew for each batch

    def first_calls(self, trials: Sequence[PlantedTrial]) -> list[FirstCall | None]:
        """For each trial, the first call that blames its sensor. For one without a fault, any call."""
        batches = (trials[first : first + self._at_once] for first in range(0, len(trials), self._at_once))
        return [call for batch in batches for call in self._run(batch)]

    def _deploy(self, asset: str) -> None:
        command = self._deployment.command.model_copy(update={"asset": asset})
        [entry] = self._monitor.apply(command, 0, self._deployment.model_bytes)
        assert entry.event == "applied", entry.note

    def _run(self, trials: Sequence[PlantedTrial]) -> list[FirstCall | None]:
        running = {str(number): trial for number, trial in enumerate(trials)}
        calls: dict[str, FirstCall | None] = dict.fromkeys(running)
        for name in running:
            self._deploy(name)

        shortest = min(len(trial.times_ms) for trial in trials)
        rows = max(min(CALL_VALUES // (len(trials) * len(self._sensors)), shortest // CALLS), 1)
        for start in count(0, rows):
            running = {name: trial for name, trial in running.items() if start < len(trial.times_ms)}
            if not running:
                break
            windows = list(self._windows(running, slice(start, start + rows)))
            for entry in self._monitor.process(Readings.join(windows)).transitions:
                name = entry.alarm.asset
                if name in running and (call := _as_call(entry, running[name])):
                    calls[name] = call
                    del running[name]
        self._monitor.forget(calls)
        return list(calls.values())

    def _windows(self, trials: dict[str, PlantedTrial], rows: slice) -> Iterator[Readings]:
        for name, trial in trials.items():
            values = trial.values[rows].copy()
            if trial.sensor:
                fault = trial.fault.cumsum() if trial.sensor.role == "counter" else trial.fault
                added = np.pad(fault, (len(trial.times_ms) - len(fault), 0))
                values[:, self._sensors.index(trial.sensor.name)] += added[rows]
            yield Readings.of_asset(name, self._sensors, trial.times_ms[rows], values)


def _as_call(entry: Transition, trial: PlantedTrial) -> FirstCall | None:
    """What a journal's entry means for a trial, if it is the call that the trial waits for."""
    if entry.alarm.kind not in COUNTED_KINDS or not entry.alarm.active:
        return None
    if trial.sensor is None:
        return FirstCall(0, 0) if entry.announced else None
    blamed = [deviation.sensor for deviation in entry.alarm.explanation.sensors[:1]]
    faulty_ms = trial.times_ms[-len(trial.fault) :]
    if blamed != [trial.sensor.name] or entry.alarm.state != "unacknowledged" or entry.time_ms < faulty_ms[0]:
        return None
    row = int(np.searchsorted(faulty_ms, entry.time_ms, side="right")) - 1
    return FirstCall(row, float(trial.fault[row]))
