"""Leaves out of a live stream what `[recording]` leaves out of a file, so that one configuration means one thing."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from stream_ad.readings import Readings
from stream_ad.recordings.names import fold_name
from stream_ad.settings.recording import RecordingSettings
from stream_ad.texts import without_codes

log = logging.getLogger(__name__)

_REMEMBERED_LAYOUTS = 4096  # lists of sensors


class Exclusions:
    """Applies `recording.ignore`, `missing_values` and `largest_value` to readings.

    The log tells of each ignored name, and of each of the other two keys, the first time that it has an effect.
    """

    def __init__(self, settings: RecordingSettings) -> None:
        self._ignored = {fold_name(name) for name in settings.ignore}
        self._missing_values = settings.missing_values
        self._largest_value = settings.largest_value
        self._told_names: set[str] = set()
        self._told_keys: set[str] = set()
        self._layout = lru_cache(_REMEMBERED_LAYOUTS)(self._find_layout)

    def ignores(self, name: str) -> bool:
        """Whether `recording.ignore` has this name of a sensor or tag, whatever its letter case and spacing."""
        if not self._ignored or (folded := fold_name(name)) not in self._ignored:
            return False
        if folded not in self._told_names:
            self._told_names.add(folded)
            log.info("Leaving out %.200r, which is under recording.ignore.", name)
        return True

    def apply(self, readings: Readings) -> Readings:
        """The same windows without their ignored sensors, and with NaN for what is no value.

        A window that had only ignored sensors is left with no rows.
        """
        if self._ignored:
            readings = self._without_ignored(readings)
        if self._missing_values:
            readings = self._blanked(readings, np.isin(readings.values, self._missing_values), "missing_values")
        if self._largest_value:
            numbers = without_codes(readings.values) if readings.texts else readings.values
            readings = self._blanked(readings, np.abs(numbers) > self._largest_value, "largest_value")
        return readings

    def _find_layout(self, sensors: tuple[str, ...]) -> tuple[tuple[str, ...], bytes]:
        """The sensors that are kept, and a byte for each of `sensors` that is 1 if it is."""
        is_kept = bytes(not self.ignores(sensor) for sensor in sensors)
        return tuple(compress(sensors, is_kept)), is_kept

    def _without_ignored(self, readings: Readings) -> Readings:
        layouts = list(map(self._layout, readings.sensors))
        kept_sensors = [kept for kept, _ in layouts]
        if kept_sensors == list(readings.sensors):
            return readings
        flags = b"".join(is_kept * rows for (_, is_kept), rows in zip(layouts, readings.counts.tolist(), strict=True))
        keeps_rows = np.array([bool(kept) or not is_kept for kept, is_kept in layouts])
        return replace(
            readings,
            counts=readings.counts * keeps_rows,
            times_ms=readings.times_ms[np.repeat(keeps_rows, readings.counts)],
            sensors=kept_sensors,
            values=readings.values[np.frombuffer(flags, np.bool_)],
            units=_units_of(kept_sensors, readings.units or {}) or None,
        )

    def _blanked(self, readings: Readings, is_missing: NDArray[np.bool_], key: str) -> Readings:
        if not is_missing.any():
            return readings
        if key not in self._told_keys:
            self._told_keys.add(key)
            first = int(is_missing.argmax())
            asset, sensor = _owner(readings, first)
            example = f"{readings.values[first]:g} of {sensor!r:.200} at {asset!r}"
            log.info("Values such as %s count as missing, by recording.%s.", example, key)
        return replace(readings, values=np.where(is_missing, np.nan, readings.values))


def _units_of(
    sensors: Sequence[tuple[str, ...]], units: Mapping[int, Mapping[str, str]]
) -> dict[int, Mapping[str, str]]:
    """Those of the units whose windows have their sensors."""
    kept: dict[int, Mapping[str, str]] = {}
    for window, stated in units.items():
        if of_window := {sensor: stated[sensor] for sensor in sensors[window] if sensor in stated}:
            kept[window] = of_window
    return kept


def _owner(readings: Readings, place: int) -> tuple[str, str]:
    """The asset and sensor of the value at this place in `readings.values`."""
    sizes = readings.counts * np.fromiter(map(len, readings.sensors), np.int64)
    window = int(np.searchsorted(sizes.cumsum(), place, side="right"))
    sensors = readings.sensors[window]
    return readings.assets[window], sensors[(place - int(sizes[:window].sum())) % len(sensors)]
