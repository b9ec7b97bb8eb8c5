"""The assets that a Monitor knows. Each has an id, which is its index in all arrays that span the whole fleet."""

from collections.abc import Mapping, Sequence
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_ad.arrays import Integers
from stream_ad.learners.catalogue import column_names
from stream_ad.settings import Settings
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.state.parts import Part, unsaved
from stream_ad.state.slots import Slots

NO_ASSET = -1  # in place of the id of an asset that is not known


class FleetPart(Part):
    """A part with a slot for every asset, at the asset's id."""

    def admit(self, asset_id: int, name: str, settings: MonitorSettings) -> None:
        """Prepare the cleared slot of a new asset. `configure` follows."""

    def configure(self, asset_id: int, settings: MonitorSettings) -> None:
        """Follow an asset's settings, which may have changed. What the part has saved of the asset stays."""

    def set_width(self, asset_id: int, sensors: int, named_ms: int) -> None:
        """Follow the number of an asset's sensors. Any new ones are first named by a row of this time."""


class AssetRegistry(Part):
    """Each asset's name, sensors and settings. It hands out the ids, and grows the fleet's other parts."""

    names: NDArray[Any] = unsaved(object)
    settings: NDArray[Any] = unsaved(object)  # its `MonitorSettings`
    sensors: NDArray[Any] = unsaved(object)  # all that it has reported, in order of first appearance
    widths: Integers = unsaved(np.int64)  # how many those are
    sent_as: NDArray[Any] = unsaved(object)  # the same, with each renamed one under its new name
    _renamed: NDArray[Any] = unsaved(object)  # those new names, by old name
    learner_columns: NDArray[Any] = unsaved(object)  # the names of the learners' columns in its results
    column_sets: Integers = unsaved(np.int64)  # a number that is equal where those are

    def __init__(self, configuration: Settings, fleet_parts: Sequence[Part]) -> None:
        super().__init__()
        self.configuration = configuration
        self.ids: dict[str, int] = {}
        self._fleet_parts = [part for part in fleet_parts if isinstance(part, FleetPart)]
        self._slots = Slots([self, *fleet_parts])
        self._column_sets: dict[tuple[str, ...], int] = {}

    def look_up(self, names: Sequence[str]) -> Integers:
        """The id of each asset, or `NO_ASSET`."""
        return np.fromiter(map(self.ids.get, names, repeat(NO_ASSET)), np.int64, len(names))

    def admit(self, name: str) -> int:
        """Add an asset that has no sensors yet, and return its id."""
        settings = self.configuration.for_asset(name)
        asset_id = self.ids[name] = self._slots.take()
        self.names[asset_id] = name
        self.sensors[asset_id] = self.sent_as[asset_id] = ()
        self._renamed[asset_id] = {}
        for part in self._fleet_parts:
            part.admit(asset_id, name, settings)
        self.configure(asset_id, settings)
        return asset_id

    def configure(self, asset_id: int, settings: MonitorSettings) -> None:
        """Replace an asset's settings, in every part that spans the fleet. Its model takes them when installed."""
        self.settings[asset_id] = settings
        self.learner_columns[asset_id] = columns = column_names(settings)
        self.column_sets[asset_id] = self._column_sets.setdefault(columns, len(self._column_sets))
        for part in self._fleet_parts:
            part.configure(asset_id, settings)

    def set_sensors(self, asset_id: int, sensors: tuple[str, ...], named_ms: int = 0) -> None:
        """Sensors are added at the end, so a sensor keeps its column. Only `sensors/columns.py` takes any away."""
        self.sensors[asset_id] = sensors
        self.widths[asset_id] = len(sensors)
        self.set_renamed(asset_id, self._renamed[asset_id])
        for part in self._fleet_parts:
            part.set_width(asset_id, len(sensors), named_ms)

    def set_renamed(self, asset_id: int, renamed: Mapping[str, str]) -> None:
        """Take readings under these new names for those of the sensors with the old ones, by old name."""
        self._renamed[asset_id] = renamed
        sensors = self.sensors[asset_id]
        self.sent_as[asset_id] = tuple(renamed.get(name, name) for name in sensors) if renamed else sensors

    def old_names(self, asset_id: int) -> dict[str, str]:
        """The name that each of an asset's renamed sensors keeps, by its new one."""
        return {new: old for old, new in self._renamed[asset_id].items()}

    def as_known(self, asset_id: int, sent: tuple[str, ...]) -> tuple[str, ...]:
        """The sensors that a window means by these names."""
        old_names = self.old_names(asset_id)
        return tuple(old_names.get(name, name) for name in sent) if old_names else sent

    def remove(self, asset_id: int) -> None:
        del self.ids[self.names[asset_id]]
        self._slots.vacate(asset_id)
