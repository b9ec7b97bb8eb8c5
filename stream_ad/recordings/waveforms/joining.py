"""Makes an asset's rows of its waveforms' blocks and its slow channels."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from stream_ad.aligning.aligner import Aligner
from stream_ad.aligning.tags import Tag
from stream_ad.readings import Readings
from stream_ad.recordings.recordings import Recordings
from stream_ad.recordings.spans import SpanFilter
from stream_ad.recordings.spool import Chunk, Spool
from stream_ad.recordings.table import BATCH_CELLS
from stream_ad.recordings.waveforms.asset_samples import AssetSamples
from stream_ad.settings.states import is_state
from stream_ad.vibration.blocks import DEFAULT_BLOCK_S

BATCH_ROWS = 1000
HELD_S = 300  # or ten of its own periods: how long a slow channel's value stands, as in the aligner


def add_rows(samples: AssetSamples, recordings: Recordings, within: SpanFilter | None) -> None:
    """Add the asset's rows to `recordings`: one for each block, or without waveforms one for each sample."""
    asset, levels = samples.asset, samples.levels
    if samples.blocks.rows:
        names = [*samples.blocks.columns, *levels.columns]
        chunks = _block_rows(samples, recordings)
    elif len(samples.level_sets) > 1:
        recordings.add_readings(_aligned_rows(samples, recordings), within)
        names, chunks = [], iter(())
    else:
        names = list(levels.columns)
        as_logged = levels.read_as_logged(names, BATCH_CELLS // len(names)) if names else ()
        chunks = (Chunk(rows.times_ms, rows.values) for rows in as_logged)
    for times_ms, values, _ in chunks:
        is_kept = within.keep(times_ms, [asset]) if within else np.ones(len(times_ms), bool)
        if is_kept.any():
            recordings.add(asset, names, times_ms[is_kept], values[is_kept], are_blanked=True)
    for sensor, units in samples.units.items():
        for unit in units:
            recordings.state_units(asset, {sensor: unit})


def _block_rows(samples: AssetSamples, recordings: Recordings) -> Iterator[Chunk]:
    block_s = min(each.settings.block_s or DEFAULT_BLOCK_S for each in samples.waveforms.values())
    levels = _Levels(samples, recordings, block_s * 1000)
    times_ms: list[int] = []
    rows: list[NDArray[np.float64]] = []
    for first_ms, last_ms, summaries in _joined_blocks(samples.blocks, block_s * 1000):
        times_ms.append(last_ms)
        rows.append(np.concatenate([summaries, levels.before(first_ms)]))
        if len(rows) == BATCH_ROWS:
            yield Chunk(np.array(times_ms), np.array(rows))
            times_ms, rows = [], []
    if rows:
        yield Chunk(np.array(times_ms), np.array(rows))


def _joined_blocks(blocks: Spool, block_ms: float) -> Iterator[tuple[int, int, NDArray[np.float64]]]:
    """Channels' blocks share a row if they end less than a block apart. Gives the first and the last end too."""
    names = list(blocks.columns)
    row: NDArray[np.float64] | None = None
    first_ms = last_ms = 0
    for chunk in blocks.read(names, max(1, BATCH_CELLS // len(names))):
        for time_ms, values in zip(chunk.times_ms.tolist(), chunk.values, strict=True):
            is_filled = ~np.isnan(values)
            if row is not None and time_ms - first_ms < 0.9 * block_ms and np.isnan(row[is_filled]).all():
                row[is_filled] = values[is_filled]
            else:
                if row is not None:
                    yield first_ms, last_ms, row
                row, first_ms = values.copy(), time_ms
            last_ms = time_ms
    if row is not None:
        yield first_ms, last_ms, row


class _Levels:
    """Reads the slow channels forward in time. Arrays are [channel]."""

    def __init__(self, samples: AssetSamples, recordings: Recordings, block_ms: float) -> None:
        names = list(samples.levels.columns)
        settings = recordings.settings
        self._block_ms = block_ms
        self._chunks = samples.levels.read(names, BATCH_CELLS // len(names)) if names else iter(())
        self._ahead = next(self._chunks, None)
        self._is_label = np.array([recordings.is_label(name) for name in names], bool)
        self._is_state = np.array([is_state(name, settings.for_asset(samples.asset)) for name in names], bool)
        own_ages_s = [max(HELD_S, 10 / (samples.rates_hz[name] or 1)) for name in names]
        self._max_age_ms = 1000 * np.array([settings.aligner.max_age_s or age_s for age_s in own_ages_s])
        self._last = np.full(len(names), np.nan)
        self._last_ms = np.full(len(names), -np.inf)

    def before(self, end_ms: int) -> NDArray[np.float64]:
        """Each channel's mean over the block that ends then, or else its last value.

        A state has its last value, and the labels their highest since the row before.
        """
        sums, counts = np.zeros(len(self._last)), np.zeros(len(self._last))
        highest = np.full(len(self._last), np.nan)
        for times_ms, values, _ in self._take_before(end_ms):
            is_present = ~np.isnan(values)
            is_in_block = is_present & (times_ms >= end_ms - self._block_ms)[:, None]
            sums += values.sum(axis=0, where=is_in_block)
            counts += is_in_block.sum(axis=0)
            highest = np.fmax(highest, np.fmax.reduce(values, axis=0))
            channels = np.flatnonzero(is_present.any(axis=0))
            last_rows = len(values) - 1 - is_present[::-1, channels].argmax(axis=0)
            self._last[channels] = values[last_rows, channels]
            self._last_ms[channels] = times_ms[last_rows]
        held = np.where(end_ms - self._last_ms <= self._max_age_ms, self._last, np.nan)
        levels = np.divide(sums, counts, out=held.copy(), where=(counts > 0) & ~self._is_state)
        return np.where(self._is_label, np.where(np.isnan(highest), held, highest), levels)

    def _take_before(self, end_ms: int) -> Iterator[Chunk]:
        while self._ahead is not None and (count := int(np.searchsorted(self._ahead.times_ms, end_ms))):
            yield self._ahead.select(slice(count))
            is_used_up = count == len(self._ahead.times_ms)
            self._ahead = next(self._chunks, None) if is_used_up else self._ahead.select(slice(count, None))


def _aligned_rows(samples: AssetSamples, recordings: Recordings) -> Iterator[Readings]:
    """Slow channels that have times of their own are aligned as a long table's tags are, at the fastest's period."""
    settings = recordings.settings
    names = list(samples.levels.columns)
    tags: list[Tag] = list(names)
    periods_s = [1 / rate_hz for rate_hz in samples.rates_hz.values() if rate_hz] or [1.0]
    period_s = settings.aligner.period_s or max(0.001, float(f"{min(periods_s):.2g}"))
    max_age_s = settings.aligner.max_age_s or max(HELD_S, 10 * min(periods_s), 2 * max(periods_s))
    aligning = settings.aligner.model_copy(update={"rules": (), "max_age_s": max_age_s})
    aligner = Aligner(aligning, settings.limits, samples.asset, period_s, recordings.ignores)
    for times_ms, values, _ in samples.levels.read(names, BATCH_CELLS // len(names)):
        rows, codes = np.nonzero(~np.isnan(values))
        aligner.add(tags, codes, times_ms[rows], values[rows, codes])
        yield from aligner.rows()
    yield from aligner.finish()
