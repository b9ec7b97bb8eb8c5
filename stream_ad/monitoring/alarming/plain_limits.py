"""Holds every running asset's readings against its sensors' high and low limits. It needs no model."""

from collections.abc import Iterator

import numpy as np

from stream_ad.alarms.breaches import Breaches
from stream_ad.alarms.findings import Finding
from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.monitoring.assets import AssetRegistry
from stream_ad.monitoring.input.described_sensors import DescribedSensors
from stream_ad.monitoring.input.row_batch import RowBatch, RowSelection
from stream_ad.state.slots import SlotMap


class PlainLimits(SlotMap[Breaches]):
    """The breaches of the few assets that have any, by id. The rest cost one comparison with the fleet's table."""

    def __init__(self, described: DescribedSensors) -> None:
        super().__init__()
        self._described = described

    def follow(
        self, assets: AssetRegistry, batch: RowBatch, heard: RowSelection, running: RowSelection
    ) -> list[tuple[int, Finding]]:
        """The findings on a batch, each with its row."""
        beyond = self._described.beyond_limits(batch, heard.values)
        concerned = self.has(batch.asset_ids)
        if beyond is None and not np.count_nonzero(concerned):
            return []
        counts = (running.status == 0)[:, None]  # the row is taken, and the machine runs
        values = np.where(counts, heard.values, np.nan)
        beyond = np.zeros(values.shape, bool) if beyond is None else beyond & counts
        concerned[batch.owner[beyond.any(1)]] = True

        findings = []
        for owner in concerned.nonzero()[0].tolist():
            rows = heard.rows[heard.bounds[owner] : heard.bounds[owner + 1]]
            own = self._follow_asset(assets, batch.asset_ids[owner], batch.times_ms[rows], values[rows], beyond[rows])
            findings += [(int(rows[place]), finding) for place, finding in own]
        return findings

    def ignore(self, asset_id: int, sensor: str) -> Finding | None:
        """Take a sensor out of an asset's breaches, and return any news."""
        breaches = self.get(asset_id)
        if breaches is None:
            return None
        finding = breaches.drop(sensor)
        self[asset_id] = breaches if breaches.by_sensor else None
        return finding

    def _follow_asset(
        self, assets: AssetRegistry, asset_id: int, times_ms: Integers, values: Floats, beyond: Flags
    ) -> Iterator[tuple[int, Finding]]:
        """The findings on one asset's `[row, sensor]`, each with its place among them."""
        names, clear_after = assets.sensors[asset_id], assets.settings[asset_id].clear_after
        descriptions = self._described.of(assets, asset_id)
        breaches = self.get(asset_id) or Breaches()
        involved = sorted({*beyond.nonzero()[1].tolist(), *map(names.index, breaches.by_sensor)})
        places_beyond = set(beyond.nonzero()[0].tolist())
        for place in range(len(values)):
            if place in places_beyond or breaches.by_sensor:
                readings = {names[column]: float(values[place, column]) for column in involved}
                if finding := breaches.follow(readings, int(times_ms[place]), descriptions, clear_after):
                    yield place, finding
        self[asset_id] = breaches if breaches.by_sensor else None
