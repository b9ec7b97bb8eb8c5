"""When the descriptions of an asset's sensors are worth storing. Every message of scores repeats them."""

from collections.abc import Mapping

import numpy as np

from stream_ad.results import Scores
from stream_ad.settings.sensors import SensorSettings
from stream_ad.storage.rows import storable
from stream_ad.storage.store import AssetDescription, SensorDescription

_REPEAT_MS = 3_600_000  # InfluxDB's shortest retention, which would otherwise drop the only copy
_UNDESCRIBED_REPEAT_MS = 86_400_000  # so that InfluxDB 3 need not be searched back through years
_UNDESCRIBED: Mapping[str, SensorSettings] = {}


class DescriptionChanges:
    """Chooses an asset's descriptions when they change, and once in each hour of its readings.

    An asset that is seen for the first time counts as changed, even with no description: it may have had one before.
    """

    def __init__(self) -> None:
        self._chosen: dict[str, tuple[int, Mapping[str, SensorSettings]]] = {}  # by asset: in which repeat, and what

    def choose(self, scores: Scores) -> list[AssetDescription]:
        """The descriptions to store, each at the time of its asset's first row here."""
        scores = storable(scores)  # a late row's descriptions are those of now, and not those of its time
        first_rows = np.flatnonzero(np.diff(scores.owner, prepend=-1))
        chosen = []
        for owner, time_ms in zip(scores.owner[first_rows].tolist(), scores.times_ms[first_rows].tolist(), strict=True):
            asset = scores.assets[owner]
            sensors = scores.described.get(asset, _UNDESCRIBED)
            repeat = time_ms // (_REPEAT_MS if sensors else _UNDESCRIBED_REPEAT_MS)
            if self._chosen.get(asset) != (repeat, sensors):
                self._chosen[asset] = repeat, sensors
                chosen.append(AssetDescription(asset, time_ms, _for_operators(sensors)))
        return chosen


def _for_operators(sensors: Mapping[str, SensorSettings]) -> dict[str, SensorDescription]:
    """What a chart shows of each sensor. One with only a valid range or a least change is left out."""
    shown = {
        name: SensorDescription(description=each.description or "", unit=each.unit or "", high=each.high, low=each.low)
        for name, each in sensors.items()
    }
    return {name: description for name, description in shown.items() if description != SensorDescription()}
