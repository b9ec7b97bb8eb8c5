"""Tells the user what became of an asset's samples."""

from collections import defaultdict

from stream_ad.errors import StreamAdError
from stream_ad.recordings.recordings import SourceNotes
from stream_ad.recordings.waveforms.asset_samples import AssetSamples
from stream_ad.settings.monitor import FEWEST_WARMUP_ROWS
from stream_ad.vibration.blocks import DEFAULT_BLOCK_S, FEWEST_SAMPLES
from stream_ad.wording import counted, duration, listed

NOTABLE_SHARE = 0.25  # of a waveform's samples that are in no block


def describe_samples(samples: AssetSamples, notes: SourceNotes) -> None:
    """Add to the notes of the asset's first file. Raises `StreamAdError` if its waveforms gave no row."""
    notes.facts["samples"] = "; ".join(_channels_by_rate(samples))
    if not samples.waveforms:
        in_rows = "aligned to rows at the pace of the fastest" if len(samples.level_sets) > 1 else "a row for each"
        notes.facts["layout"] = f"slow samples, {in_rows}"
        return
    longest = max(samples.waveforms, key=samples.counts.__getitem__)
    channel, count, blocks = samples.waveforms[longest], samples.counts[longest], samples.block_counts[longest]
    if not samples.blocks.rows:
        raise StreamAdError(
            f"{notes.facts['samples']} are too fast to be rows, and too few to summarise: "
            f"a block needs {FEWEST_SAMPLES} samples without a gap"
        )
    rate_hz = samples.rates_hz[longest] or 1
    left_over = channel.cutter.left_over
    block_ms = 1000 * max(count - left_over, 0) / rate_hz / max(blocks, 1)
    rest = f"; {counted(left_over, 'sample')} filled no block" if left_over else ""
    notes.facts["layout"] = (
        f"waveforms, summarised as a row for each block: {counted(blocks, 'block')} of {duration(block_ms)}{rest}"
    )
    notes.facts["sensors"] = "each waveform's RMS, peak, crest factor, kurtosis, bands and envelope bands"
    if levels := list(samples.levels.columns):
        notes.facts["levels"] = f"{listed(levels)}, by the mean over each block; recording.waveforms can choose others"
    if left_over > NOTABLE_SHARE * count:
        notes.warnings.append(
            f"{left_over:,} of the {count:,} samples of {longest} filled no block; set vibration.block_s to less"
        )
    if blocks < 2 * FEWEST_WARMUP_ROWS:
        notes.warnings.append(_too_short(count / rate_hz, blocks, rate_hz, channel.settings.block_s or DEFAULT_BLOCK_S))


def _too_short(length_s: float, blocks: int, rate_hz: float, block_s: float) -> str:
    """What to do about too few rows for the shortest warm-up and as many after it."""
    rows = 2 * FEWEST_WARMUP_ROWS
    problem = f"{duration(length_s * 1000)} of samples make only {counted(blocks, 'row')}, too few to learn from"
    fitting_s = [
        short_s for short_s in (0.5, 0.25, 0.1, 0.05) if FEWEST_SAMPLES / rate_hz <= short_s <= length_s / rows
    ]
    if fitting_s and fitting_s[0] < block_s:
        return f"{problem}; set vibration.block_s = {fitting_s[0]} and monitor.warmup = {FEWEST_WARMUP_ROWS}"
    return (
        f"{problem}; a warm-up takes {FEWEST_WARMUP_ROWS} rows at least, so record for longer, join one machine's "
        "files with recording.asset, or score it by a trained --model"
    )


def _channels_by_rate(samples: AssetSamples) -> list[str]:
    """Such as `300 samples of 2 channels at 1,024 Hz (axial, radial, in g)`."""
    by_rate: dict[float | None, list[str]] = defaultdict(list)
    for name, rate_hz in samples.rates_hz.items():
        by_rate[rate_hz].append(name)
    phrases = []
    for rate_hz, names in by_rate.items():
        count = max(samples.counts[name] for name in names)
        rate = f" at {float(f'{rate_hz:.6g}'):,.10g} Hz" if rate_hz else ""
        units = [samples.waveforms[name].unit if name in samples.waveforms else None for name in names]
        with_units = listed(f"{name} in {unit}" if unit else name for name, unit in zip(names, units, strict=True))
        phrases.append(f"{counted(count, 'sample')} of {counted(len(names), 'channel')}{rate} ({with_units})")
    return phrases
