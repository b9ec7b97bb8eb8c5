"""The Monitor as a scorer needs it, which has an asset's long work done by another Monitor on another thread."""

from collections.abc import Iterable, Mapping, Sequence

from stream_ad.learners.fleet.patterns import Patterns
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.monitor import Monitor
from stream_ad.settings import Settings


class MovableMonitor(Monitor):
    """Lends assets to its siblings, and tells how large they are. It restores the order of live rows."""

    def __init__(self, settings: Settings, patterns: Mapping[str | None, Patterns] | None = None) -> None:
        self._fleet = Fleet(settings, patterns)
        self._reorders = True

    def sibling(self) -> "MovableMonitor":
        """An empty Monitor with the same settings and patterns, whatever has become of their files."""
        return MovableMonitor(self._fleet.assets.configuration, self._fleet.patterns_by_file)

    def reserve(self, asset: str) -> bool:
        """Admit an asset ahead of its first row, unless it is known. False if `limits.assets` leaves no room."""
        registry = self._fleet.assets
        if asset not in registry.ids and len(registry.ids) < registry.configuration.limits.assets:
            registry.admit(asset)
        return asset in registry.ids

    def lend(self, assets: Sequence[str], borrower: Monitor) -> None:
        """Move known assets to another Monitor. An empty asset stays for each, and counts toward `limits.assets`."""
        borrower.restore(self.snapshot(assets))
        self.forget(assets)
        for asset in assets:
            self._fleet.assets.admit(asset)

    def take_back(self, assets: Sequence[str], borrower: Monitor) -> None:
        self.restore(borrower.snapshot(assets))
        borrower.forget(assets)

    def wider_than(self, sensors: int, assets: Sequence[str]) -> list[str]:
        """Those of these assets that have more than so many sensors."""
        registry = self._fleet.assets
        asset_ids = self._ids(assets)
        return list(registry.names[asset_ids[registry.widths[asset_ids] > sensors]])

    def rows_until_fit(self, assets: Iterable[str]) -> dict[str, int]:
        """Rows that wait for their turn count as gathered, so the answer may be 0."""
        rows = super().rows_until_fit(assets)
        if not rows:
            return rows
        asset_ids = self._ids(rows)
        for place, waiting in self._fleet.waiting_rows.among(asset_ids):
            asset = self._fleet.assets.names[asset_ids[place]]
            rows[asset] = max(rows[asset] - len(waiting.times_ms), 0)
        return rows

    def about_to_fit(self, assets: Iterable[str]) -> list[str]:
        """Those of these assets whose warm-up will end as soon as their waiting rows are let through."""
        return [asset for asset, rows in self.rows_until_fit(assets).items() if not rows]

    def warm_up_shape(self, asset: str) -> tuple[int, int]:
        """The rows that an asset has gathered for its next model, and its sensors."""
        asset_id = self._fleet.assets.ids.get(asset)
        if asset_id is None:
            return 0, 0
        warm_up = self._fleet.warm_ups.get(asset_id)
        return warm_up.rows if warm_up else 0, int(self._fleet.assets.widths[asset_id])
