"""Reads JSON Lines of reading messages, as `stream-ad record` saves them."""

from collections.abc import Iterator
from pathlib import Path

from stream_ad.errors import StreamAdError
from stream_ad.messages.envelope import Unreadable
from stream_ad.messages.readings import Window, decode, to_readings
from stream_ad.readings import Readings
from stream_ad.recordings.formats.json_lines import filled_lines, json_objects
from stream_ad.recordings.formats.suffixes import is_json
from stream_ad.recordings.recordings import Recordings, SourceNotes
from stream_ad.recordings.times.numeric import UNIT_RANGES
from stream_ad.settings import Settings
from stream_ad.wording import counted

BATCH_VALUES = 100_000
_WINDOW_OVERHEAD = 4  # in values, so that windows without any fill a batch too


def holds_messages(path: Path, settings: Settings) -> bool:
    """Whether the file's first line is a reading message, and not a row of a table."""
    first = next(json_objects(path, settings.recording), None) if is_json(path) else None
    if first is None:
        return False
    _, message = first
    return isinstance(message.get("values"), dict)


def read_messages(path: Path, recordings: Recordings, notes: SourceNotes) -> None:
    """Add the file's rows to `recordings`. As on the topic, a message that cannot be read does not stop the others."""
    recordings.has_live_source = True
    notes.facts = {"format": "JSON Lines", "layout": "reading messages", "zone": "given by the times"}
    recordings.add_readings(_batched(_windows(path, recordings.settings, notes)), notes.within)


def _windows(path: Path, settings: Settings, notes: SourceNotes) -> Iterator[Window]:
    readable = unreadable = commands_and_ticks = 0
    first_problem = ""
    for line, text in filled_lines(path, settings.recording):
        try:
            message = decode(text.encode(), settings.limits)
        except Unreadable as error:
            unreadable += 1
            first_problem = first_problem or f"line {line}: {error}"
            continue
        if not isinstance(message, Window):
            commands_and_ticks += 1
            continue
        if not readable and _looks_like_seconds(message.times_ms[0]):
            notes.warnings.append("its times fall early in 1970; a message counts milliseconds, not seconds")
        readable += 1
        yield message

    if unreadable > readable:
        total = readable + unreadable
        raise StreamAdError(f"{unreadable:,} of its {total:,} messages cannot be read, as on {first_problem}")
    if unreadable:
        notes.warnings.append(f"left out {counted(unreadable, 'message')} that cannot be read, as on {first_problem}")
    if commands_and_ticks:
        notes.warnings.append(f"left out {counted(commands_and_ticks, 'line')} of commands or ticks")


def _batched(windows: Iterator[Window]) -> Iterator[Readings]:
    batch: list[Window] = []
    size = 0
    for window in windows:
        batch.append(window)
        size += len(window.values) + _WINDOW_OVERHEAD
        if size > BATCH_VALUES:
            yield to_readings(batch)
            batch = []
            size = 0
    if batch:
        yield to_readings(batch)


def _looks_like_seconds(time: int) -> bool:
    low, high = UNIT_RANGES["s"]
    return low < time < high
