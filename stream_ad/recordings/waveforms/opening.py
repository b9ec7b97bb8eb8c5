"""Opens a file of samples of any format."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from stream_ad.errors import StreamAdError
from stream_ad.recordings.formats.opening import open_table
from stream_ad.recordings.formats.parquet import array_lengths, open_parquet
from stream_ad.recordings.formats.suffixes import (
    LABVIEW_TEXT,
    PARQUET,
    TDMS,
    WAV,
    format_suffix,
    without_compression,
)
from stream_ad.recordings.recordings import Recordings
from stream_ad.recordings.table import Table
from stream_ad.recordings.units import with_row_of_units
from stream_ad.recordings.waveforms.arrays import ArrayTable, find_array_table
from stream_ad.recordings.waveforms.bare_samples import open_bare_samples
from stream_ad.recordings.waveforms.file_names import burst_assets
from stream_ad.recordings.waveforms.labview import read_labview
from stream_ad.recordings.waveforms.labview_segments import is_labview_text
from stream_ad.recordings.waveforms.samples import SampleFacts, Samples
from stream_ad.recordings.waveforms.tables import SampleTable, find_sample_table
from stream_ad.recordings.waveforms.tdms import read_tdms
from stream_ad.recordings.waveforms.wav import read_wav
from stream_ad.vibration.blocks import FEWEST_SAMPLES


def holds_samples(path: Path, table: Table, recordings: Recordings) -> bool:
    """Whether a file's table is to be read as samples, and not as rows."""
    settings = recordings.settings
    asset = settings.recording.asset or burst_assets([path])[0]
    return _as_samples(path, table, asset, recordings) is not None


def holds_bare_samples(path: Path, recordings: Recordings) -> bool:
    """Whether a file is only numbers, without a header, and the settings give them a rate."""
    table = _bare_table(path, recordings)
    return table is not None and holds_samples(path, table, recordings)


def open_samples(path: Path, recordings: Recordings, facts: SampleFacts) -> Iterator[Samples]:
    """The file's samples. Each `Samples` has at least one."""
    settings = recordings.settings
    suffix = format_suffix(path)
    if suffix in (*WAV, *TDMS) and without_compression(path) != path:
        raise StreamAdError("WAV and TDMS files cannot be read while they are compressed; unpack it")
    try:
        if suffix in WAV:
            yield from read_wav(path, settings.recording, facts)
        elif suffix in TDMS:
            yield from read_tdms(path, settings, facts)
        elif suffix in LABVIEW_TEXT or is_labview_text(path):
            yield from read_labview(path, settings.recording, facts)
        else:
            table = _bare_table(path, recordings) or with_row_of_units(open_table(path, settings.recording))
            if sample_table := _as_samples(path, table, facts.asset, recordings):
                yield from sample_table.read(facts)
    except OverflowError as error:
        raise StreamAdError("a time in it lies outside the years 1685 to 2255, or is no number") from error


def _bare_table(path: Path, recordings: Recordings) -> Table | None:
    vibration = recordings.settings.vibration
    has_rate = any(table.rate_hz for table in (vibration, *vibration.assets.values()))
    return open_bare_samples(path, recordings.settings.recording) if has_rate else None


def _as_samples(path: Path, table: Table, asset: str, recordings: Recordings) -> ArrayTable | SampleTable | None:
    with_arrays = table
    if format_suffix(path) in PARQUET and array_lengths(path, FEWEST_SAMPLES):
        with_arrays = replace(open_parquet(path, FEWEST_SAMPLES), warnings=table.warnings)
    return find_array_table(with_arrays, asset, recordings) or find_sample_table(table, asset, recordings)
