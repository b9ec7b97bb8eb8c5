"""Everything that was read from some recordings, by asset and in time order."""

import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from stream_ad.errors import StreamAdError
from stream_ad.readings import Readings
from stream_ad.recordings.names import fold_name
from stream_ad.recordings.spans import SpanFilter
from stream_ad.recordings.spool import Spool
from stream_ad.recordings.states import RecordedTexts
from stream_ad.recordings.table import BATCH_CELLS
from stream_ad.recordings.track import LABEL, Track, TrackCursor
from stream_ad.settings import Settings
from stream_ad.settings.recording import RecordingSettings
from stream_ad.settings.sensor_names import is_named
from stream_ad.texts import without_codes
from stream_ad.wording import did_you_mean, listed

# By asset and sensors: blocks of [row, time and position and sensors].
_Blocks = dict[tuple[str, tuple[str, ...]], list[NDArray[np.float64]]]


@dataclass
class SourceNotes:
    """How one source was understood, and what its user should know."""

    name: str
    within: SpanFilter | None = None  # if only some of its rows are wanted
    facts: dict[str, str] = field(default_factory=dict)  # by topic, such as "format" or "zone"
    warnings: list[str] = field(default_factory=list)
    date_order: str | None = None  # if the dates' spelling left it open
    assumed_zone: bool = False  # whether some time named no zone
    local_zone: str | None = None  # that of its clock, if it states one and no zone is set


class Recordings:
    """The rows of each asset, kept in a temporary file until the end of a `with` block.

    The column that `labels` names is kept apart from the sensors.
    """

    def __init__(self, settings: Settings, labels: str | None = None) -> None:
        self.settings = settings
        self.labels = labels
        self.assets: dict[str, Track] = {}
        self.sources: list[SourceNotes] = []
        self.names_seen: set[str] = set()  # of every column and tag, also the ignored ones
        self.has_live_source = False  # whether some rows may have passed a producer, which drops the ignored names
        self.local_zone: str | None = None  # that all its files state, if no zone is set
        self.texts = RecordedTexts(settings)
        self.store = tempfile.TemporaryFile()  # noqa: SIM115 - closed on exit
        self._positions_given = 0  # to rows, in the order in which their sources have them
        self._ignored = {fold_name(name) for name in settings.recording.ignore}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.store.close()

    @property
    def rows(self) -> int:
        return sum(track.spool.rows for track in self.assets.values())

    @property
    def start_ms(self) -> int:
        return min(track.spool.start_ms for track in self.assets.values())

    @property
    def end_ms(self) -> int:
        return max(track.spool.end_ms for track in self.assets.values())

    @property
    def assumed_zone(self) -> bool:
        """Whether some time named no zone, and was read in `recording.timezone`."""
        return any(source.assumed_zone for source in self.sources)

    @property
    def source_warnings(self) -> list[str]:
        """What was left out or doubtful while the sources were read."""
        of_sources = [f"{source.name}: {warning}" for source in self.sources for warning in source.warnings]
        return [*of_sources, *self.texts.losses()]

    @property
    def warnings(self) -> list[str]:
        """The sources' warnings, and then those about the rows themselves, which take a pass over each asset."""
        warnings = self.source_warnings
        distinct_sensor_lists = dict.fromkeys(track.sensors for track in self.assets.values())
        for names in (self.assets, *distinct_sensor_lists):
            for one, other in _near_duplicates(names):
                warnings.append(f"{one!r} and {other!r} differ only in spelling, but are kept apart")
        for asset, track in self.assets.items():
            warnings += [f"{asset}: {warning}" for warning in track.wrong_clocks.warnings()]
            warnings += [f"{asset}: {warning}" for warning in track.survey.warnings(self.missing_value_codes(asset))]
            for sensor in filter(track.other_units.__contains__, track.sensors):
                both = f"{track.stated_units[sensor]!r} and in {track.other_units[sensor]!r}"
                warnings.append(f"{asset}: {sensor!r} is stated in {both}, and its values are not converted")
        warnings += self.texts.warnings(self.assets)
        return warnings + self._absent_described_sensors()

    def _absent_described_sensors(self) -> list[str]:
        """A limit on a mistyped name would seem to be armed. A tag list names many others, and `inspect` checks it."""
        if self.settings.recording.tag_list:
            return []
        sensors = dict.fromkeys(sensor for track in self.assets.values() for sensor in track.sensors)
        names = dict.fromkeys(name for asset in self.assets for name in self.settings.for_asset(asset).sensors)
        absent = [name for name in names if name not in sensors and not any(is_named(each, [name]) for each in sensors)]
        if not absent:
            return []
        return [f"`sensors` describes {listed(absent)}, which no recording has{did_you_mean(absent[0], sensors)}"]

    def missing_value_codes(self, asset: str) -> dict[float, list[str]]:
        """The likely codes in an asset's rows, with their sensors, but for those that a valid range makes missing."""
        codes: dict[float, list[str]] = {}
        for code, sensors in self.assets[asset].survey.missing_value_codes.items():
            monitor = self.settings.for_asset(asset)
            for sensor in sensors:
                low, high = monitor.sensor(sensor).valid or (code, code)
                if low <= code <= high:
                    codes.setdefault(code, []).append(sensor)
        return codes

    def is_label(self, name: str) -> bool:
        return self.labels is not None and fold_name(name) == fold_name(self.labels)

    def keeping_labels(self, settings: RecordingSettings) -> RecordingSettings:
        """The settings without the labels' column in `ignore`, since that must be read even if it is listed."""
        ignored = tuple(name for name in settings.ignore if not self.is_label(name))
        return settings.model_copy(update={"ignore": ignored})

    def ignores(self, name: str) -> bool:
        """Whether a column, tag or sensor that a source has is left out. The labels never are."""
        is_ignored = fold_name(name) in self._ignored and not self.is_label(name)
        if is_ignored:
            self.names_seen.add(name)
        return is_ignored

    def add(
        self,
        asset: str,
        names: Sequence[str],
        times_ms: NDArray[np.int64],
        values: NDArray[np.float64],
        positions: NDArray[np.int64] | None = None,
        are_blanked: bool = False,
    ) -> None:
        """Take an asset's next rows. `values` is [row, name]. Raises `StreamAdError` beyond `[limits]`.

        Rows that are not added in their source's order need their `positions`. Rows that summarise samples
        `are_blanked`: the codes for missing values were taken out of the samples, and mean nothing in a summary.
        """
        limits = self.settings.limits
        self.names_seen.update(names)
        kept = [column for column, name in enumerate(names) if not self.ignores(name)]
        names = [LABEL if self.is_label(names[column]) else names[column] for column in kept]
        values = values[:, kept]  # a copy, so the caller's array is not changed
        self.texts.sift(asset, names, values)
        if not are_blanked:
            self.blank_missing_values(names, values)

        longest = max([asset, *names], key=len)
        if len(longest) > limits.name_length:
            raise StreamAdError(f"the name {longest[:40]!r}… is longer than limits.name_length, {limits.name_length}")
        if asset not in self.assets:
            if len(self.assets) >= limits.assets:
                raise StreamAdError(f"there are more assets than limits.assets, {limits.assets:,}")
            self.assets[asset] = Track(asset, Spool(self.store), self.settings.recording.spread_repeated_times)
        self.assets[asset].states = self.texts.states[asset]
        spool = self.assets[asset].spool
        spool.add(names, times_ms, values, self._next_positions(len(times_ms)) if positions is None else positions)
        if len(spool.filled - {LABEL}) > limits.sensors:
            raise StreamAdError(f"{asset} has more sensors than limits.sensors, {limits.sensors:,}")

    def add_readings(self, source: Iterable[Readings], within: SpanFilter | None = None) -> None:
        """Take windows of any size. They are gathered by asset first, since each call of `add` writes a page."""
        gathered: _Blocks = defaultdict(list)
        gathered_cells = 0
        units: dict[tuple[str, str, str], None] = {}  # each asset, sensor and unit once, in order
        for readings in source:
            self.texts.learn(readings.texts)
            for window, stated in (readings.units or {}).items():
                units |= {(readings.assets[window], sensor, unit): None for sensor, unit in stated.items()}
            stamps = np.column_stack([readings.times_ms, self._next_positions(len(readings.times_ms))])
            row = cell = 0
            for asset, sensors, count in zip(readings.assets, readings.sensors, readings.counts.tolist(), strict=True):
                values = readings.values[cell : cell + count * len(sensors)].reshape(count, len(sensors))
                gathered[asset, sensors].append(np.column_stack([stamps[row : row + count], values]))
                row += count
                cell += values.size
            gathered_cells += row + cell
            if gathered_cells > 4 * BATCH_CELLS:
                self._add_blocks(gathered, within)
                gathered.clear()
                gathered_cells = 0
        self._add_blocks(gathered, within)
        for asset, sensor, unit in units:
            self.state_units(asset, {sensor: unit})

    def state_units(self, asset: str, units: Mapping[str, str]) -> None:
        """Note the units that a source gives an asset's sensors, once its rows have been added."""
        if track := self.assets.get(asset):
            for sensor, unit in units.items():
                if track.stated_units.setdefault(sensor, unit) != unit:
                    track.other_units[sensor] = unit

    def in_time_order(self) -> Iterator[Readings]:
        """All assets' rows, merged. Each `Readings` has at most one window an asset, and no row later than the next.

        An asset's first window states its units. Where its clock was set back, its next window begins earlier.
        """
        all_sensors = sum(len(track.sensors) for track in self.assets.values())
        cursors = [TrackCursor(track, max(16, BATCH_CELLS // all_sensors)) for track in self.assets.values()]
        while heads := [(cursor, cursor.ahead.times_ms) for cursor in cursors if cursor.ahead]:
            # Every asset's rows are known up to the end of the chunk that ends first.
            until_ms = min(times_ms[-1] for _, times_ms in heads)
            windows = []
            for cursor, times_ms in heads:
                if times_ms[0] <= until_ms:
                    due = cursor.take(int(np.searchsorted(times_ms, until_ms, side="right")))
                    windows.append(cursor.as_window(due))
            yield Readings.join(windows)

    def _add_blocks(self, gathered: _Blocks, within: SpanFilter | None) -> None:
        for (asset, sensors), blocks in gathered.items():
            block = np.concatenate(blocks)
            if within:
                self.names_seen.update(sensors)
                block = block[within.keep(block[:, 0].astype(np.int64), [asset])]
                if not len(block):
                    continue
            times_ms, positions = block[:, :2].T.astype(np.int64)
            self.add(asset, sensors, times_ms, block[:, 2:], positions)

    def _next_positions(self, rows: int) -> NDArray[np.int64]:
        self._positions_given += rows
        return np.arange(self._positions_given - rows, self._positions_given)

    def blank_missing_values(self, names: Sequence[str], values: NDArray[np.float64]) -> None:
        """Set to NaN the sensors' values that are among `recording.missing_values` or beyond `largest_value`."""
        settings = self.settings.recording
        if settings.missing_values or settings.largest_value:
            is_code = np.isin(values, settings.missing_values)
            is_too_large = np.abs(without_codes(values)) > (settings.largest_value or np.inf)
            values[(is_code | is_too_large) & (np.array(names) != LABEL)] = np.nan


def _near_duplicates(names: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Pairs of names that differ only in case, spacing or a final dot."""
    first_spellings: dict[str, str] = {}
    for name in names:
        first = first_spellings.setdefault(fold_name(name).rstrip("."), name)
        if first != name:
            yield first, name
