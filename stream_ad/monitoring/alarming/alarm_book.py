"""The alarms of every asset, with an index of the few assets that need attention even when nothing is found."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from stream_ad.alarms import quieting
from stream_ad.alarms.asset_alarms import AssetAlarms
from stream_ad.arrays import Flags, Integers
from stream_ad.monitoring.assets import AssetRegistry, FleetPart
from stream_ad.monitoring.input.row_batch import RowBatch, RowSelection
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.state.parts import unsaved


class AlarmBook(FleetPart):
    """All changes go through `editing`, which keeps the index true."""

    _alarms = unsaved(object)
    silent: Flags = unsaved(bool)  # its no-data alarm is active
    shelved: Flags = unsaved(bool)  # it has a shelf, which time may end
    waiting: Flags = unsaved(bool)  # its next row may change an alarm: it is silent or shelved, or has held news back
    _timed: Flags = unsaved(bool)  # it has a routine that can lapse, or a quiet episode that can last too long
    _due_ms: Integers = unsaved(np.int64)  # if so, the time of reading after which
    _learns_routines: Flags = unsaved(bool)
    _ignoring: Flags = unsaved(bool)  # some of its sensors are out of monitoring

    def admit(self, asset_id: int, name: str, settings: MonitorSettings) -> None:
        self.put(asset_id, AssetAlarms(asset=name))

    def configure(self, asset_id: int, settings: MonitorSettings) -> None:
        self._learns_routines[asset_id] = settings.learn_routines
        self.put(asset_id, self.of(asset_id))

    def of(self, asset_id: int) -> AssetAlarms:
        """An asset's alarms, to be read."""
        alarms: AssetAlarms = self._alarms[asset_id]
        return alarms

    @contextmanager
    def editing(self, asset_id: int) -> Iterator[AssetAlarms]:
        """An asset's alarms, to be changed inside the `with` block."""
        alarms = self.of(asset_id)
        try:
            yield alarms
        finally:
            self.put(asset_id, alarms)

    def put(self, asset_id: int, alarms: AssetAlarms) -> None:
        """Make these the asset's alarms."""
        silent = "no_data" in alarms.alarms and alarms.alarms["no_data"].active
        shelved = any(alarm.state == "shelved" for alarm in alarms.alarms.values())
        self._alarms[asset_id] = alarms
        self.silent[asset_id] = silent
        self.shelved[asset_id] = shelved
        self.waiting[asset_id] = silent or shelved or bool(alarms.unannounced)
        self._ignoring[asset_id] = bool(alarms.ignored_sensors)
        alarms.teaching.learns_routines = bool(self._learns_routines[asset_id])
        due_ms = quieting.due_ms(alarms)
        self._timed[asset_id] = due_ms is not None
        self._due_ms[asset_id] = due_ms or 0

    def overdue(self, batch: RowBatch, heard: RowSelection) -> list[int]:
        """The places of a batch's assets that have a row at which an exemption ends, unless news comes first."""
        timed = self._timed[batch.asset_ids]
        if not timed.any():
            return []
        owners, last_rows = heard.last_rows()
        passed = batch.times_ms[last_rows] > self._due_ms[batch.asset_ids[owners]]
        places: list[int] = owners[timed[owners] & passed].tolist()
        return places

    def ignored_sensors(self, assets: AssetRegistry, batch: RowBatch) -> Flags:
        """`[asset, sensor]`: which of a batch's columns are out of monitoring."""
        ignored = np.zeros((len(batch.asset_ids), batch.values.shape[1]), bool)
        for owner in self._ignoring[batch.asset_ids].nonzero()[0].tolist():
            asset_id = batch.asset_ids[owner]
            ignored[owner, [assets.sensors[asset_id].index(name) for name in self.of(asset_id).ignored_sensors]] = True
        return ignored
