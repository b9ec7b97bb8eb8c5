"""The plants, the mechanisms that can be switched off, and the tables that compare them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from benchmarks.years import measures
from benchmarks.years.recordings import DAY_MS, HOUR_MS, Distortion, Recording, read, with_faults, with_wear
from benchmarks.years.watching import Watch, watch

Table = list[dict[str, str]]

POWER = "P_avg"
DESCRIPTION = {
    "inputs": ["Ws_avg", "Ot_avg", "Wa_avg", "Ya_avg"],
    "angles": ["Wa_avg", "Ya_avg"],
    "off_when": "Ba_avg > 40",
    "settle_s": 600,
}
MACHINE_FAULTS = (Distortion(POWER, gain=0.75), Distortion("Ba_avg", offset=5), Distortion("Va_avg", offset=20))
ANEMOMETER_FAULT = Distortion("Ws_avg", gain=0.85)  # not for a described turbine, whose inputs are never blamed
TRANSFORMER_FAULTS = (
    Distortion("OT", offset=15),
    Distortion("HUFL", gain=1.3),
    Distortion("MULL", offset=3),
    Distortion("LUFL", gain=0.3),
)
BEARING_WARMUP = 300
STOPPED_ROWS = 2  # with which a bearing's recording ends


@dataclass(frozen=True)
class Plant:
    """A folder of recordings, with the faults to find in them."""

    folder: str
    distortions: Sequence[Distortion] = ()
    label: str | None = None  # the column that marks the publisher's faults
    recovery_ms: int = 2 * DAY_MS
    settings: Mapping[str, object] = field(default_factory=dict)


PLANTS = {
    "turbines": Plant("turbines", (*MACHINE_FAULTS, ANEMOMETER_FAULT)),
    "described turbines": Plant("turbines", MACHINE_FAULTS, settings=DESCRIPTION),
    "transformer": Plant("transformers", TRANSFORMER_FAULTS),
    "waterworks": Plant("waterworks", label="event", recovery_ms=HOUR_MS),
}
UNDESCRIBED = [name for name, plant in PLANTS.items() if not plant.settings]

_OFF: dict[str, object] = {
    "relations": False,
    "learn_new_conditions": False,
    "limits_from_history": False,
    "hand_over_s": math.inf,
}
SWITCHES: dict[str, Mapping[str, object]] = {"none": {}, **{key: {key: off} for key, off in _OFF.items()}, "all": _OFF}


class Trials:
    """Makes the tables. A run that two of them share is made once. `rows` cuts every recording short."""

    def __init__(self, data: Path, seed: int, rows: int | None = None) -> None:
        self._data = data
        self._seed = seed
        self._rows = rows
        self._recordings: dict[str, list[Recording]] = {}  # by folder
        self._unswitched: dict[tuple[str, str], Watch] = {}  # by plant and recording

    def plants(self, names: Sequence[str]) -> Table:
        return [{"": name} | self._measure(name, "none") for name in names]

    def mechanisms(self, names: Sequence[str], switches: Sequence[str]) -> Table:
        """The plants again, with the same faults, and with each switch off in turn."""
        return [
            {"": name, "switched off": switch if switch not in _OFF else f"`{switch}`"} | self._measure(name, switch)
            for name in names
            for switch in switches
        ]

    def wear(self) -> Table:
        """Each described turbine as it loses power, beside the same one as it was recorded."""
        table = []
        for turbine in self._read("turbines"):
            worn = watch(with_wear(turbine, POWER), DESCRIPTION)
            table.append({"worn turbine": turbine.name} | measures.wear(worn, sound=watch(turbine, DESCRIPTION)))
        return table

    def bearings(self) -> Table:
        watches = [watch(rig.head(-STOPPED_ROWS), {"warmup": BEARING_WARMUP}) for rig in self._read("bearings")]
        return [{"bearings": each.recording.name} | measures.run_to_failure(each) for each in watches]

    def _measure(self, name: str, switch: str) -> dict[str, str]:
        plant = PLANTS[name]
        recordings = self._read(plant.folder, plant.label)
        if plant.distortions:
            random = np.random.default_rng(self._seed)
            recordings = [with_faults(recording, plant.distortions, random) for recording in recordings]
        watches = [self._watch(name, recording, switch) for recording in recordings]
        return measures.calls_and_faults(watches, plant.recovery_ms)

    def _watch(self, name: str, recording: Recording, switch: str) -> Watch:
        """A run in which nothing was handed over would be the same without hand-overs, so it is not repeated."""
        earlier = self._unswitched.get((name, recording.name))
        if earlier and (switch == "none" or (switch == "hand_over_s" and not earlier.handed_over)):
            return earlier
        watched = watch(recording, {**PLANTS[name].settings, **SWITCHES[switch]})
        if switch == "none":
            self._unswitched[name, recording.name] = watched
        return watched

    def _read(self, folder: str, label: str | None = None) -> list[Recording]:
        if folder not in self._recordings:
            whole = read(self._data / folder, label)
            self._recordings[folder] = [each.head(self._rows) for each in whole] if self._rows else whole
        return self._recordings[folder]
