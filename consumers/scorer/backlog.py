"""The entries of a partition's backlog: records that were polled and decoded, and wait for the Monitor."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stream_ad.broker import Record
from stream_ad.messages.commands import SignedCommand
from stream_ad.messages.envelope import Unreadable
from stream_ad.messages.readings import Tick
from stream_ad.messages.runs import RUN_MESSAGES, decode_run
from stream_ad.readings import Readings
from stream_ad.recordings.exclusions import Exclusions
from stream_ad.settings.limits import LimitSettings
from stream_ad.settings.recording import RecordingSettings

_exclusions_of = lru_cache(1)(Exclusions)  # kept from poll to poll, so that the log tells of each only once


class ReadingsRun(NamedTuple):
    """Readings that follow each other in a partition, with the record that each window came in."""

    partition: int
    records: list[Record]  # [window]
    readings: Readings

    def only(self, chosen: NDArray[np.bool_]) -> "ReadingsRun":
        """The same run with only the windows for which `chosen` is true."""
        whole = self.readings
        flags = chosen.tolist()
        sensor_counts = np.fromiter(map(len, whole.sensors), np.int64)
        chosen_rows = np.repeat(chosen, whole.counts)
        chosen_values = np.repeat(chosen, whole.counts * sensor_counts)
        readings = Readings(
            assets=list(compress(whole.assets, flags)),
            sensors=list(compress(whole.sensors, flags)),
            counts=whole.counts[chosen],
            times_ms=whole.times_ms[chosen_rows],
            values=whole.values[chosen_values],
            arrived_ms=None if whole.arrived_ms is None else whole.arrived_ms[chosen],
            history=None if whole.history is None else whole.history[chosen],
            units=_chosen_units(whole, chosen),
            texts=whole.texts,
        )
        return ReadingsRun(self.partition, list(compress(self.records, flags)), readings)

    def without(self, exclusions: Exclusions) -> "ReadingsRun":
        """The same run without what `[recording]` leaves out. A window that had only ignored sensors is dropped."""
        run = self._replace(readings=exclusions.apply(self.readings))
        has_rows = run.readings.counts > 0
        return run if has_rows.all() else run.only(has_rows)


def _chosen_units(whole: Readings, chosen: NDArray[np.bool_]) -> dict[int, Mapping[str, str]] | None:
    """The units of the chosen windows, by each one's place among those."""
    if whole.units is None:
        return None
    places = chosen.cumsum() - 1
    return {int(places[window]): stated for window, stated in whole.units.items() if chosen[window]} or None


class NonReading(NamedTuple):
    """One record that is not a reading: a command, a tick, or something that cannot be read."""

    record: Record
    message: SignedCommand | Tick | Unreadable

    @property
    def records(self) -> list[Record]:
        return [self.record]


BacklogEntry = ReadingsRun | NonReading


def decode_records(
    partition: int, records: Sequence[Record], limits: LimitSettings, recording: RecordingSettings | None = None
) -> Iterator[BacklogEntry]:
    """One or more polled records of a partition as entries for its backlog, in their order.

    Anyone may write to the topic, so what `recording` leaves out of a file is left out here too.
    """
    exclusions = None
    if recording and (recording.ignore or recording.missing_values or recording.largest_value):
        exclusions = _exclusions_of(recording)
    _, times_ms, _, values = zip(*records, strict=True)
    start = 0
    while start < len(records):
        ahead = slice(start, start + RUN_MESSAGES)
        decoded = decode_run(values[ahead], limits, arrived_ms=times_ms[ahead])
        if isinstance(decoded, Readings):
            stop = start + len(decoded.assets)
            run = ReadingsRun(partition, list(records[start:stop]), decoded)
            if exclusions:
                run = run.without(exclusions)
            if run.records:
                yield run
        else:
            stop = start + 1
            yield NonReading(records[start], decoded)
        start = stop
