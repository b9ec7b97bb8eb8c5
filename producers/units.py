"""Decides which messages state their sensors' units."""

import time
from collections.abc import Mapping
from dataclasses import replace

from producers.log import RecurringWarnings
from stream_ad.messages.units import usable_units
from stream_ad.readings import Readings
from stream_ad.settings.sensors import LONGEST_UNIT

RESTATE_S = 600
REMEMBERED_UNITS = 1 << 20


class UnitStatements:
    """Has a unit stated with its sensor's first row, when it changes, and again every `RESTATE_S`.

    A scorer remembers a unit for good, and reads a message without any faster. The repeats are for a recording or a
    scorer that starts later. They are due for all assets at once, so that few runs of messages have any.
    """

    def __init__(self, warnings: RecurringWarnings | None = None) -> None:
        self._known: dict[str, dict[str, str]] = {}  # by asset and sensor
        self._due: dict[str, dict[str, str]] = {}  # those of them that are still to be stated
        self._count = 0  # of the known units
        self._restated_s = time.monotonic()
        self._warnings = warnings or RecurringWarnings()

    def apply(self, readings: Readings) -> Readings:
        """The same readings with the units that are due, in place of those that they came with."""
        if not (readings.units or self._known):
            return readings
        if time.monotonic() - self._restated_s >= RESTATE_S:
            self._restated_s = time.monotonic()
            self._due = {asset: dict(units) for asset, units in self._known.items()}
        if not (readings.units or self._due):
            return readings

        given = readings.units or {}
        stated = {}
        for window, (asset, sensors) in enumerate(zip(readings.assets, readings.sensors, strict=True)):
            if window in given and given[window] != self._known.get(asset):
                self._learn(asset, sensors, given[window])
            if asset in self._due and readings.counts[window] and (units := self._take_due(asset, sensors)):
                stated[window] = units
        return replace(readings, units=stated or None)

    def _learn(self, asset: str, sensors: tuple[str, ...], given: Mapping[str, str]) -> None:
        if self._count >= REMEMBERED_UNITS:
            self._known.clear()
            self._due.clear()
            self._count = 0
        usable = usable_units(given, sensors)
        for sensor in sensors:
            if sensor not in usable and given.get(sensor):
                reason = f"left out units that are not text of at most {LONGEST_UNIT} characters"
                self._warnings.drop_tag((asset, sensor), reason, f"{asset}/{sensor} in {given[sensor]}")
        for sensor, unit in usable.items():
            known = self._known.setdefault(asset, {})
            if known.get(sensor) != unit:
                self._count += sensor not in known
                known[sensor] = unit
                self._due.setdefault(asset, {})[sensor] = unit

    def _take_due(self, asset: str, sensors: tuple[str, ...]) -> dict[str, str]:
        due = self._due[asset]
        units = {sensor: due.pop(sensor) for sensor in sensors if sensor in due}
        if not due:
            del self._due[asset]
        return units
