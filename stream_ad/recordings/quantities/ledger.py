"""Keeps what the files say of each sensor's units, from a first reading of them to the second."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from stream_ad.recordings.quantities.choice import Conversion, UnitCensus, choose_conversion, reconcile_headers
from stream_ad.recordings.recordings import Recordings, SourceNotes
from stream_ad.recordings.table import BATCH_CELLS
from stream_ad.recordings.track import Track

Sensor = tuple[str, str]  # its asset and its name


class UnitLedger:
    """A first reading only counts the units. If some values need converting, the files are then read again.

    So a sensor's scale is chosen from all its values, whichever row or file comes first.
    """

    def __init__(self) -> None:
        self.census: dict[Sensor, UnitCensus] = defaultdict(UnitCensus)
        self.decimal_marks: dict[str, Counter[str]] = defaultdict(Counter)  # by file: those that its quantities show
        self.conversions: dict[Sensor, Conversion] = {}  # empty during the first reading
        self._of_headers: set[Sensor] = set()  # those converted because their files' headers differ

    def header_factors(self, asset: str, units: Mapping[str, str]) -> dict[str, float]:
        """By sensor: the factor, if it needs one, of the values of a file whose header states these `units`."""
        return {
            sensor: self.conversions[asset, sensor].factors[unit]
            for sensor, unit in units.items()
            if (asset, sensor) in self._of_headers
        }

    def choose_scales(self, recordings: Recordings) -> bool:
        """After the first reading. Returns whether a second is needed."""
        by_asset = defaultdict(list)
        for (asset, sensor), census in self.census.items():
            if (census.in_cells or len(census.in_column) > 1 or len(census.in_headers) > 1) and not recordings.ignores(
                sensor
            ):
                by_asset[asset].append(sensor)
        for asset, sensors in by_asset.items():
            track = recordings.assets.get(asset)
            monitor = recordings.settings.for_asset(asset)
            plain_numbers = _count_numbers(track, sensors) if track else Counter()
            for sensor in sensors:
                census = self.census[asset, sensor]
                stated = None
                if not census.in_column:
                    census.plain_numbers = plain_numbers[sensor]
                    stated = track.stated_units.get(sensor) if track and sensor not in track.other_units else None
                configured = monitor.sensor(sensor).unit
                if conversion := reconcile_headers(sensor, census, configured):
                    self._of_headers.add((asset, sensor))
                if conversion := conversion or choose_conversion(sensor, census, configured, stated):
                    self.conversions[asset, sensor] = conversion
        return bool(self.conversions)

    def state_units(self, recordings: Recordings) -> None:
        """After the second reading: give the sensors the units that they were converted to, and say so."""
        for (asset, sensor), conversion in self.conversions.items():
            if conversion.unit and (track := recordings.assets.get(asset)):
                track.stated_units[sensor] = conversion.unit
                track.other_units.pop(sensor, None)
        recordings.sources += self._notes()

    def _notes(self) -> Iterator[SourceNotes]:
        by_asset: dict[str, list[str]] = defaultdict(list)
        for (asset, _), conversion in self.conversions.items():
            by_asset[asset] += conversion.warnings
        return (SourceNotes(asset, warnings=warnings) for asset, warnings in by_asset.items() if warnings)


def _count_numbers(track: Track, sensors: Sequence[str]) -> Counter[str]:
    """By sensor: its values other than zero."""
    filled = [sensor for sensor in sensors if sensor in track.spool.filled]
    counts: Counter[str] = Counter()
    for chunk in track.spool.read(filled, BATCH_CELLS // len(filled)) if filled else ():
        counts.update(dict(zip(filled, (np.abs(chunk.values) > 0).sum(axis=0).tolist(), strict=True)))
    return counts
