"""Gathers the samples of one asset, from one file or from many, and summarises its waveforms."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from stream_ad.errors import StreamAdError
from stream_ad.recordings.recordings import Recordings
from stream_ad.recordings.spool import Spool
from stream_ad.recordings.waveforms.kinds import is_level, is_summarised
from stream_ad.recordings.waveforms.rates import FASTEST_ROWS_HZ
from stream_ad.recordings.waveforms.samples import MILLISECOND_NS, SECOND_NS, SampleFacts, Samples, Times
from stream_ad.recordings.waveforms.waveform import recorded_rows
from stream_ad.settings.states import is_state
from stream_ad.vibration.channel import BlockRow, Channel
from stream_ad.wording import counted, listed

STORED_TOGETHER = 2000  # rows of blocks, since each call of `Spool.add` writes a page
LEVELS_HZ = 200  # to which the slow quantities among fast samples are thinned
_ROUNDING_NS = 2000  # of a time that was a float, which must not take it into the millisecond before


class AssetSamples:
    """Keeps the rows of its waveforms' blocks in the spool `blocks`, and its other channels' values in `levels`."""

    def __init__(self, asset: str, recordings: Recordings) -> None:
        self.asset = asset
        self.blocks = Spool(recordings.store)
        self.levels = Spool(recordings.store)
        self.units: dict[str, dict[str, None]] = defaultdict(dict)  # by sensor: each that is stated
        self.waveforms: dict[str, Channel] = {}
        self.rates_hz: dict[str, float | None] = {}  # by channel: its first
        self.counts: Counter[str] = Counter()  # by channel: its samples
        self.block_counts: Counter[str] = Counter()  # by channel
        self.level_sets: set[tuple[str, ...]] = set()  # of channels that share their times
        self._recordings = recordings
        self._rows: dict[str, list[BlockRow]] = defaultdict(list)  # by channel: those not yet in `blocks`

    def add(self, samples: Samples, facts: SampleFacts) -> None:
        """Raises `StreamAdError` beyond `limits.sensors`."""
        recordings = self._recordings
        recordings.names_seen.update(samples.channels)
        kept = {name: index for index, name in enumerate(samples.channels) if not recordings.ignores(name)}
        recordings.blank_missing_values(samples.channels, samples.values)
        columns = {name: samples.values[:, index] for name, index in kept.items()}
        columns = {name: values for name, values in columns.items() if name in self.counts or not _is_empty(values)}
        self._choose_waveforms(columns, samples.rate_hz, facts)

        levels = {name: values for name, values in columns.items() if name not in self.waveforms}
        for name, values in columns.items():
            self.counts[name] += len(values) - int(np.isnan(values).sum())
            if name in levels and name in facts.units:
                self.units[name][facts.units[name]] = None
        if levels:
            self.level_sets.add(samples.channels)
            self._add_levels(levels, samples)
        if len(levels) < len(columns):
            self._add_waveforms({name: columns[name] for name in columns if name not in levels}, samples, facts)

    def finish(self) -> Iterator[str]:
        """Summarise what remains, once all samples are added. Gives the warnings."""
        channels_by_problem: dict[tuple[str, int], list[str]] = defaultdict(list)
        for name, waveform in self.waveforms.items():
            self._rows[name] += waveform.finish()
            for problem, blocks in waveform.take_problems().items():
                channels_by_problem[problem, blocks].append(name)
        self._store_rows()
        for (problem, blocks), names in channels_by_problem.items():
            yield f"in {counted(blocks, 'block')} of {listed(names)}, {problem}"

    def _choose_waveforms(
        self, columns: dict[str, NDArray[np.float64]], rate_hz: float | None, facts: SampleFacts
    ) -> None:
        """A channel's first samples decide, so that its sensors stay the same."""
        settings = self._recordings.settings
        for name in [name for name in columns if name not in self.rates_hz]:
            self.rates_hz[name] = rate_hz
            if len(self.rates_hz) > settings.limits.sensors:
                raise StreamAdError(f"it has more channels than limits.sensors, {settings.limits.sensors:,}")
            if self._recordings.is_label(name) or is_state(name, settings.for_asset(self.asset)):
                continue
            is_fast = is_summarised(rate_hz, self.asset, name, settings, beside_waveforms=bool(self.waveforms))
            if settings.recording.waveforms is None:
                is_fast = is_fast and not is_level(name, facts.units.get(name), columns[name])
            if is_fast or name in facts.waveforms:
                self.waveforms[name] = Channel(settings.vibration, self.asset, name)

    def _add_waveforms(self, columns: dict[str, NDArray[np.float64]], samples: Samples, facts: SampleFacts) -> None:
        for name, values in columns.items():
            waveform = self.waveforms[name]
            waveform.unit = facts.units.get(name)
            rate_hz = samples.rate_hz or self.rates_hz[name]
            assert rate_hz is not None
            self._rows[name] += recorded_rows(waveform, values, samples.times_ns, rate_hz)
        if sum(map(len, self._rows.values())) > STORED_TOGETHER:
            self._store_rows()

    def _store_rows(self) -> None:
        for name, own_rows in self._rows.items():
            self.block_counts[name] += len(own_rows)
            for sensors, group in groupby(own_rows, key=lambda row: row.sensors):
                rows = list(group)
                times_ms = np.array([row.time_ms for row in rows])
                self.blocks.add(sensors, times_ms, np.array([row.values for row in rows]))
                for sensor, unit in {pair: None for row in rows for pair in row.units.items()}:
                    self.units[sensor][unit] = None
        self._rows.clear()

    def _add_levels(self, columns: dict[str, NDArray[np.float64]], samples: Samples) -> None:
        times_ms = (samples.times_ns + _ROUNDING_NS) // MILLISECOND_NS
        if (samples.rate_hz or 0) > FASTEST_ROWS_HZ:
            firsts = _thinned(samples.times_ns)
            times_ms = times_ms[firsts]
            columns = {name: self._reduced(name, values, firsts) for name, values in columns.items()}
        self.levels.add(list(columns), times_ms, np.column_stack(list(columns.values())))

    def _reduced(self, name: str, values: NDArray[np.float64], firsts: NDArray[np.intp]) -> NDArray[np.float64]:
        """One value for the samples from each of `firsts` to the next: their mean, or the highest label or state."""
        if self._recordings.is_label(name) or is_state(name, self._recordings.settings.for_asset(self.asset)):
            return np.fmax.reduceat(values, firsts)
        is_present = ~np.isnan(values)
        with np.errstate(invalid="ignore"):
            sums = np.add.reduceat(np.where(is_present, values, 0), firsts)
            return np.asarray(sums / np.add.reduceat(is_present.astype(np.int64), firsts))


def _thinned(times_ns: Times) -> NDArray[np.intp]:
    """The first sample in each step of `LEVELS_HZ`."""
    steps = (times_ns + _ROUNDING_NS) // (SECOND_NS // LEVELS_HZ)
    return np.flatnonzero(np.diff(steps, prepend=steps[0] - 1))


def _is_empty(values: NDArray[np.float64]) -> bool:
    return bool(np.isnan(values).all())
