"""Reads the samples of a WAV file."""

import re
import struct
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO, TypeVar

from stream_ad.errors import StreamAdError
from stream_ad.extras import require_extra
from stream_ad.recordings.table import BATCH_CELLS
from stream_ad.recordings.waveforms.samples import SampleFacts, Samples, evenly_spaced
from stream_ad.recordings.waveforms.starts import find_time, instant_ns
from stream_ad.settings.recording import RecordingSettings

MOST_CHUNKS = 100  # that are looked through for a time
_UNKNOWN_SIZE = 0x7FFF_0000  # and above: what RF64 and a recorder that writes to a pipe put for the data's size
_BEXT_ORIGINATION = slice(320, 338)  # of a broadcast wave's `bext` chunk: the date and the time of day
_RECORDED_AT = re.compile(r"Recorded at ([\d:]{8}) (\d\d)/(\d\d)/(\d{4}) \(UTC(?:([-+])(\d\d?)(?::(\d\d))?)?\)")

Value = TypeVar("Value")


def read_wav(path: Path, settings: RecordingSettings, facts: SampleFacts) -> Iterator[Samples]:
    """The file's samples, a batch at a time, as the channels `ch1`, `ch2` and so on."""
    require_extra("vibration", "soundfile", purpose="reading WAV")
    import soundfile

    with path.open("rb") as file:
        origination = _read_chunks(file, path.stat().st_size, facts)
    try:
        with soundfile.SoundFile(path) as sound:
            channels = tuple(f"ch{number}" for number in range(1, sound.channels + 1))
            facts.waveforms = channels
            scales = _scales(channels, settings, facts)
            facts.notes.facts["format"] = f"{sound.format.removesuffix('EX')}, {sound.subtype_info.lower()}"
            start_ns = _start_ns([origination, sound.date, _recorded_at(sound.comment)], settings, facts)
            first = 0
            while len(values := sound.read(BATCH_CELLS // len(channels), always_2d=True)):
                times_ns = evenly_spaced(start_ns, first, len(values), sound.samplerate)
                yield Samples(channels, times_ns, values * scales, float(sound.samplerate))
                first += len(values)
    except soundfile.LibsndfileError as error:
        raise StreamAdError(f"it is damaged, or is no WAV file: {error.error_string.strip()}") from error


def _scales(channels: tuple[str, ...], settings: RecordingSettings, facts: SampleFacts) -> list[float]:
    """[channel]: what a sample of 1, the most that whole-number samples reach, stands for."""
    scales = _for_each(channels, "full_scale", settings.full_scale or 1.0)
    if settings.full_scale_unit:
        units = _for_each(channels, "full_scale_unit", settings.full_scale_unit)
        facts.units |= zip(channels, units, strict=True)
    if settings.full_scale:
        facts.notes.facts["scale"] = f"full scale is {', '.join(dict.fromkeys(f'{scale:g}' for scale in scales))}"
    else:
        facts.notes.facts["scale"] = "full scale is 1; for a sensor's own, set recording.full_scale and full_scale_unit"
    return scales


def _for_each(channels: tuple[str, ...], key: str, given: Value | tuple[Value, ...]) -> list[Value]:
    if not isinstance(given, tuple):
        return [given] * len(channels)
    if len(given) != len(channels):
        raise StreamAdError(f"it has {len(channels)} channels, but recording.{key} lists {len(given)}")
    return list(given)


def _start_ns(texts: list[str], settings: RecordingSettings, facts: SampleFacts) -> int:
    """The first time among the texts of the file's metadata. A bare date is often only the day of an edit."""
    for written in filter(None, map(find_time, texts)):
        if written.has_time_of_day:
            facts.notes.facts["time"] = f"from its metadata, {written.text!r}"
            return instant_ns(written.moment(settings.date_order), settings.timezone, facts.notes)
    facts.is_dated = False
    return 0


def _recorded_at(comment: str) -> str:
    """The time in a comment as AudioMoth's recorders write it, spelt as ISO 8601 does."""
    if not (found := _RECORDED_AT.search(comment)):
        return ""
    time_of_day, day, month, year, sign, hours, minutes = found.groups("")
    return f"{year}-{month}-{day}T{time_of_day}{sign or '+'}{hours:0>2}:{minutes:0>2}"


def _read_chunks(file: IO[bytes], file_bytes: int, facts: SampleFacts) -> str:
    """A broadcast wave's time, or nothing; and a warning if the file is cut short. `soundfile` tells neither."""
    origination = ""
    for name, size in islice(_chunks(file), MOST_CHUNKS):
        if name == b"bext":
            stamp = file.read(_BEXT_ORIGINATION.stop)[_BEXT_ORIGINATION].decode("latin-1")
            origination = f"{stamp[:4]}-{stamp[5:7]}-{stamp[8:10]} {stamp[10:]}"  # any separators are allowed
        elif name == b"data" and (present := file_bytes - file.tell()) < size < _UNKNOWN_SIZE:
            facts.notes.warnings.append(f"it is cut short, and has {100 * present // size}% of its samples")
    return origination


def _chunks(file: IO[bytes]) -> Iterator[tuple[bytes, int]]:
    """Each chunk's name and size, with the file at its content."""
    if file.read(12)[:4] not in (b"RIFF", b"RF64", b"BW64"):
        return
    while len(head := file.read(8)) == 8:
        name, size = struct.unpack("<4sI", head)
        end = file.tell() + size + size % 2
        yield name, size
        file.seek(end)
