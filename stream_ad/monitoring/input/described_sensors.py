"""What the settings and the readings say of each asset's sensors: descriptions, units, valid ranges and limits."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.monitoring.assets import AssetRegistry, FleetPart
from stream_ad.monitoring.input.row_batch import RowBatch
from stream_ad.readings import Readings
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.settings.sensors import LONGEST_UNIT, UNDESCRIBED, SensorSettings
from stream_ad.state import parts
from stream_ad.state.parts import unsaved
from stream_ad.texts import are_codes

Descriptions = Mapping[str, SensorSettings]  # of one asset's described sensors, by name. It is never changed in place


class FormerDescriptions(NamedTuple):
    """How an asset's sensors were described until a window stated other units."""

    until_window: int
    descriptions: Descriptions


class DescribedSensors(FleetPart):
    """A table for the whole fleet, as wide as the widest asset that has a range. Undescribed fleets skip all of it."""

    _has_tables: Flags = unsaved(bool)  # its settings describe sensors, or its readings have stated units
    _looked_up: Integers = unsaved(np.int64)  # how many sensors it had when those were looked up
    _stated_units: NDArray[Any] = unsaved(object)  # by sensor; snapshots hold them in the asset's entry
    _descriptions: NDArray[Any] = unsaved(object)
    _is_described: Flags = unsaved(bool)

    _has_valid: Flags = unsaved(bool)
    _valid: Floats = unsaved(float, 2, "sensor")  # the lowest reading and the highest; NaN where none is set
    _has_limits: Flags = unsaved(bool)
    _limits: Floats = unsaved(float, 2, "sensor")  # likewise

    def __init__(self) -> None:
        super().__init__()
        self._in_use = False  # some asset has had tables

    def admit(self, asset_id: int, name: str, settings: MonitorSettings) -> None:
        self._stated_units[asset_id] = {}

    def configure(self, asset_id: int, settings: MonitorSettings) -> None:
        self._descriptions[asset_id] = {}
        self._is_described[asset_id] = self._has_valid[asset_id] = self._has_limits[asset_id] = False
        self._looked_up[asset_id] = 0
        self._has_tables[asset_id] = has_tables = bool(settings.sensors or self._stated_units[asset_id])
        self._in_use |= has_tables

    def of(self, assets: AssetRegistry, asset_id: int) -> Descriptions:
        """An asset's described sensors."""
        if self._has_tables[asset_id] and self._looked_up[asset_id] != assets.widths[asset_id]:
            self._look_up(assets, asset_id)
        descriptions: Descriptions = self._descriptions[asset_id]
        return descriptions

    def by_asset(self, assets: AssetRegistry, asset_ids: Integers) -> dict[str, Descriptions]:
        """The descriptions of those of a batch's assets that have any, by the asset's name."""
        if not self._in_use:
            return {}
        described = asset_ids[self._is_described[asset_ids]]
        return dict(zip(assets.names[described].tolist(), self._descriptions[described].tolist(), strict=True))

    def stated_units(self, asset_id: int) -> dict[str, str]:
        """The units that an asset's readings have stated, by sensor."""
        return dict(self._stated_units[asset_id])

    def state_units(self, asset_id: int, units: Mapping[str, str]) -> None:
        """Remember these units of an asset's sensors. One that its settings give is used in place of any."""
        if units:
            self._stated_units[asset_id].update(units)
            self._looked_up[asset_id] = 0
            self._has_tables[asset_id] = self._in_use = True

    def keep_units(self, asset_id: int, sensors: Collection[str]) -> None:
        """Forget the stated units of all sensors but these."""
        stated = self._stated_units[asset_id]
        self._stated_units[asset_id] = {sensor: stated[sensor] for sensor in sensors if sensor in stated}

    def take_units(
        self, assets: AssetRegistry, readings: Readings, refused: Collection[int]
    ) -> dict[int, list[FormerDescriptions]]:
        """Remember the units that windows state. Returns what held before each change, by asset id and in order."""
        changes: dict[int, list[FormerDescriptions]] = {}
        for window, stated in sorted((readings.units or {}).items()):
            if window in refused:
                continue
            asset_id = assets.ids[readings.assets[window]]
            if stated.items() <= self._stated_units[asset_id].items():
                continue
            sent = readings.sensors[window]
            named = dict(zip(sent, assets.as_known(asset_id, sent), strict=True))
            units = {named[name]: unit[:LONGEST_UNIT] for name, unit in stated.items() if unit and name in named}
            if not units.items() <= self._stated_units[asset_id].items():
                changes.setdefault(asset_id, []).append(FormerDescriptions(window, self.of(assets, asset_id)))
                self.state_units(asset_id, units)
        return changes

    def only_valid(self, assets: AssetRegistry, batch: RowBatch) -> RowBatch:
        """The batch, with each reading that lies outside its sensor's valid range missing.

        This is the first that is done with a batch, so it also brings the table up to date for its assets.
        """
        if not self._in_use:
            return batch
        asset_ids = batch.asset_ids
        outdated = self._has_tables[asset_ids] & (self._looked_up[asset_ids] != assets.widths[asset_ids])
        for asset_id in asset_ids[outdated].tolist():
            self._look_up(assets, asset_id)
        invalid = _outside(self._valid, self._has_valid, batch, batch.values)
        return batch if invalid is None else batch._replace(values=np.where(invalid, np.nan, batch.values))

    def beyond_limits(self, batch: RowBatch, values: Floats) -> Flags | None:
        """Which of a batch's `[row, sensor]` are above their high limit or below their low one. None if none is."""
        return _outside(self._limits, self._has_limits, batch, values) if self._in_use else None

    def _look_up(self, assets: AssetRegistry, asset_id: int) -> None:
        names, settings, units = assets.sensors[asset_id], assets.settings[asset_id], self._stated_units[asset_id]
        sensors = [_with_unit(settings.sensor(name), units.get(name)) for name in names]
        descriptions = {name: each for name, each in zip(names, sensors, strict=True) if each != UNDESCRIBED}
        self._descriptions[asset_id] = descriptions
        self._is_described[asset_id] = bool(descriptions)
        self._looked_up[asset_id] = len(names)

        valid = np.array([each.valid or (None, None) for each in sensors], float).T
        limits = np.array([(each.low, each.high) for each in sensors], float).T
        self._has_valid[asset_id] = np.isfinite(valid).any()
        self._has_limits[asset_id] = np.isfinite(limits).any()
        if self._has_valid[asset_id] or self._has_limits[asset_id]:
            if len(names) > self._sensors:
                parts.widen(self, len(names))
            self._valid[asset_id, :, : len(names)] = valid
            self._limits[asset_id, :, : len(names)] = limits


def _with_unit(sensor: SensorSettings, stated: str | None) -> SensorSettings:
    return sensor.model_copy(update={"unit": stated}) if stated and sensor.unit is None else sensor


def _outside(ranges: Floats, has_ranges: Flags, batch: RowBatch, values: Floats) -> Flags | None:
    """`[row, sensor]`: the values outside their `[asset id, 2, sensor]` range. None if there are none."""
    applies = has_ranges[batch.asset_ids]
    if not np.count_nonzero(applies):
        return None
    width = min(ranges.shape[2], values.shape[1])
    own = ranges[batch.asset_ids, :, :width]
    own[~applies] = np.nan
    by_row = own if len(own) in (1, len(values)) else own[batch.owner]
    outside = np.zeros(values.shape, bool)
    outside[:, :width] = (values[:, :width] < by_row[:, 0]) | (values[:, :width] > by_row[:, 1])
    if not np.count_nonzero(outside):
        return None
    outside &= ~are_codes(values)  # a state's text is no quantity
    return outside if np.count_nonzero(outside) else None
