"""Which sensors still give values. Each is held against its own habit of gaps, counted in rows of a running machine."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.compiled import compiled, inlined
from stream_ad.monitoring.assets import FleetPart
from stream_ad.monitoring.input.row_batch import RowBatch, RowSelection
from stream_ad.results import Status
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.state.parts import grouped, unsaved

# A sensor is missing once its gap has lasted all three of these. `no_data_s` takes the place of the time.
LEAST_ROWS, TIMES_ITS_HABIT, LEAST_MS = 10, 4, 30_000
WARM_UP_MS = 86_400_000  # that time while the asset has no model, and its sensors' habits are still being seen
KNOWN_VALUES = 10  # that a sensor must have given for its habit to be known
UNKNOWN_ROWS = 200  # for a watched sensor whose habit is not: ten usual gaps of the sparsest that a model takes
FADING_ROWS = 200  # over which a habit loses one row
BACK_ROWS = 10  # for which a missing sensor must report to be back
RELAPSE_ROWS = 300  # one that is missing again so soon must then report for twice as long as it just has

_OFF = Status.off.value

# A sensor's state. An operator has `ACCEPTED` its present gap. Two last only until their row's news is told:
# `OVERDUE` leads to `MISSING`, and `RETURNED` ends an accepted gap.
PRESENT, OVERDUE, MISSING, ACCEPTED, RETURNED = range(5)

# What is known of one sensor. Snapshots hold the fields under these names.
RECORD = np.dtype(
    [
        ("state", np.uint8),
        ("watched", bool),  # by the asset's model
        ("doubted", bool),  # the notice has said that it has left the range of the sensor that it seems to replace
        ("values", np.uint8),  # how many it has given, up to `KNOWN_VALUES`
        ("steady_rows", np.int32),  # since it came back, while that matters
        ("rows_to_be_back", np.int32),
        ("last", float),  # its latest value
        ("first", float),  # its first, if it joined late
        ("joined_ms", np.int64),  # when that came; 0 if it has reported from the start
        ("named_ms", np.int64),  # when a window first named it; 0 if the asset's first did
        ("gap", np.int64),  # rows since its latest value
        ("since_ms", np.int64),  # the time of the first of them, or of the gap for which it is missing
        ("reported_gap", np.int64),  # the latest for which it was missing
        ("longest", float),  # of its other gaps
        ("habit", float),  # the second longest, since one gap is no habit
    ],
    align=True,
)
Records = NDArray[Any]  # [sensor] of `RECORD`


class SavedPresence(BaseModel):
    """One asset's `Presence`, as a snapshot holds it."""

    fields: dict[str, list[int | float]] = {}  # [sensor] of each field of `RECORD` that is not zero throughout
    notice_stands: bool = False
    has_news: bool = False
    crowded_ms: int = 0


class PresenceState(NamedTuple):
    """The arrays of `Presence`, for its loop."""

    starts: Integers
    widths: Integers
    least_ms: Floats
    period_ms: Floats
    has_news: Flags


class PassRows(NamedTuple):
    """The rows that some assets take in one pass, as a stretch of `RowSelection.rows` for each."""

    asset_ids: Integers
    starts: Integers
    counts: Integers


class Presence(FleetPart):
    """A record for each sensor of each asset. They lie end to end in one array, since assets differ much in width."""

    starts: Integers = unsaved(np.int64)  # where the asset's records begin
    widths: Integers = unsaved(np.int64)  # and how many they are
    least_ms: Floats = unsaved(float)
    period_ms: Floats = unsaved(float)  # of its model. A sensor that keeps to it is not missing when others speed up

    # Snapshots hold these in the asset's entry.
    notice_stands: Flags = unsaved(bool)
    has_news: Flags = unsaved(bool)  # its notice is to be restated with its next row
    crowded_ms: Integers = unsaved(np.int64)  # when `limits.sensors` last left no room for new names; 0 if it has

    def __init__(self) -> None:
        super().__init__()
        self._records = np.zeros(0, RECORD)
        self._used = 0

    def configure(self, asset_id: int, settings: MonitorSettings) -> None:
        self.least_ms[asset_id] = 1000 * settings.no_data_s if settings.no_data_s else LEAST_MS

    def set_width(self, asset_id: int, sensors: int, named_ms: int) -> None:
        kept = self.of(asset_id)[:sensors].copy()
        if self._used + sensors > len(self._records):
            self._make_room(sensors)
        self.starts[asset_id] = self._used
        self.widths[asset_id] = sensors
        self._used += sensors
        self.of(asset_id)[: len(kept)] = kept
        self.of(asset_id)["named_ms"][len(kept) :] = named_ms

    def of(self, asset_id: int) -> Records:
        """An asset's records by column, to be read or changed at once."""
        start = self.starts[asset_id]
        return self._records[start : start + self.widths[asset_id]]

    def shift_times(self, asset_id: int, shift_ms: int) -> None:
        """Follow a clock that has been set."""
        records = self.of(asset_id)
        for field in ("joined_ms", "named_ms", "since_ms"):
            records[field][records[field] != 0] += shift_ms

    def watch(self, asset_id: int, columns: Integers | Sequence[int], period_ms: float) -> None:
        """Note which sensors an asset's model watches, and the sampling period that it has learnt."""
        self.period_ms[asset_id] = period_ms
        watched = self.of(asset_id)["watched"]
        watched[:] = False
        watched[columns] = True

    def follow(
        self, batch: RowBatch, selection: RowSelection, rows: PassRows, watched_counts: Integers
    ) -> tuple[Integers, Integers]:
        """Follow each asset's rows up to the first with news: a sensor is missing, is back, or gives its first value.

        Returns how many rows each has taken, and the places of those whose last row has news.
        """
        state = grouped(self, PresenceState)
        return _follow(batch.times_ms, batch.owner, selection, rows, watched_counts, state, self._records)

    def save(self, asset_id: int) -> SavedPresence:
        records = self.of(asset_id)
        by_field = zip(RECORD.names or (), zip(*records.tolist(), strict=True), strict=False)
        return SavedPresence(
            fields={name: list(column) for name, column in by_field if name != "watched" and any(column)},
            notice_stands=bool(self.notice_stands[asset_id]),
            has_news=bool(self.has_news[asset_id]),
            crowded_ms=int(self.crowded_ms[asset_id]),
        )

    def load(self, asset_id: int, saved: SavedPresence) -> None:
        """Fill the fresh records of an asset that has its sensors."""
        _fill(self.of(asset_id), saved.fields)
        self.notice_stands[asset_id] = saved.notice_stands
        self.has_news[asset_id] = saved.has_news
        self.crowded_ms[asset_id] = saved.crowded_ms

    def _make_room(self, sensors: int) -> None:
        """Move all records that are in use to the start of an array that is twice as long as is needed."""
        ends = self.widths.cumsum()
        new_starts = ends - self.widths
        self._used = int(ends[-1])
        in_use = np.arange(self._used) + np.repeat(self.starts - new_starts, self.widths)
        records = np.zeros(2 * (self._used + sensors), RECORD)
        records[: self._used] = self._records[in_use]
        self._records = records
        self.starts[:] = new_starts


def is_missing(records: Records) -> Flags:
    """The sensors that the notice names."""
    missing: Flags = records["state"] == MISSING
    return missing


def has_outstayed_its_habit(records: Records) -> Flags:
    """The sensors whose present gap has enough rows for a notice, whatever its time."""
    outstayed: Flags = records["gap"] >= np.maximum(TIMES_ITS_HABIT * (records["habit"] + 1), LEAST_ROWS)
    return outstayed


def _fill(records: Records, fields: Mapping[str, Sequence[float]]) -> None:
    for name in fields.keys() & set(RECORD.names or ()):
        records[name] = fields[name]


@compiled
def _follow(
    times_ms: Integers,
    owners: Integers,
    selection: RowSelection,
    rows: PassRows,
    watched_counts: Integers,
    state: PresenceState,
    records: Records,
) -> tuple[Integers, Integers]:
    counts = rows.counts.copy()
    with_news = np.empty(len(counts), np.int64)
    found = 0
    for place, asset_id in enumerate(rows.asset_ids):
        start, width = state.starts[asset_id], state.widths[asset_id]
        has_model = watched_counts[asset_id] > 0
        least_ms = max(
            state.least_ms[asset_id], TIMES_ITS_HABIT * state.period_ms[asset_id] if has_model else WARM_UP_MS
        )
        for taken in range(rows.counts[place]):
            row = selection.rows[rows.starts[place] + taken]
            is_stopped = selection.status[row] == _OFF  # such a row is only selected for its news
            if selection.status[row] and not is_stopped:  # it is blank, around a stop
                continue
            news = state.has_news[asset_id] or is_stopped
            for sensor in range(0 if is_stopped else width):
                record = records[start + sensor]
                value = selection.values[row, sensor]
                if not np.isnan(value):
                    if not (record["values"] or record["watched"]):
                        _note_first(record, value, times_ms[row], records, start, width)
                        news |= has_model or record["joined_ms"] != 0
                    news |= _take_value(record, value, has_model)
                elif (record["values"] or record["watched"]) and not selection.ignored[owners[row], sensor]:
                    news |= _take_gap(record, times_ms[row], least_ms)
            if news:
                state.has_news[asset_id] = False
                counts[place] = taken + 1
                with_news[found] = place
                found += 1
                break
    return counts, with_news[:found]


@inlined
def _note_first(record: Any, value: float, time_ms: int, records: Records, start: int, width: int) -> None:
    """A sensor joins late if another's habit is known by its first value."""
    for other in range(start, start + width):
        if records[other]["values"] >= KNOWN_VALUES:
            record["joined_ms"] = time_ms
            record["first"] = value
            break


@inlined
def _is_overdue(record: Any) -> bool:
    """Whether its gap has enough rows for a notice."""
    if record["gap"] < LEAST_ROWS or record["gap"] < TIMES_ITS_HABIT * (record["habit"] + 1):
        return False
    return bool(record["values"] >= KNOWN_VALUES or (record["watched"] and record["gap"] >= UNKNOWN_ROWS))


@inlined
def _take_gap(record: Any, time_ms: int, least_ms: float) -> bool:
    """Returns whether the sensor is missing from this row on."""
    record["gap"] += 1
    if record["state"] != PRESENT:
        return False
    if record["gap"] == 1:
        record["since_ms"] = time_ms
    if (
        not _is_overdue(record) or abs(time_ms - record["since_ms"]) < least_ms
    ):  # the gap may have begun at a stray time
        return False
    record["state"] = OVERDUE
    record["rows_to_be_back"] = max(2 * record["steady_rows"], BACK_ROWS)
    record["steady_rows"] = 0
    return True


@inlined
def _take_value(record: Any, value: float, has_model: bool) -> bool:
    """Returns whether the sensor is back. A gap that was reported is no habit, or a second failure would go unseen."""
    gap = record["gap"]
    was_reported = record["state"] == MISSING and _is_overdue(record)
    if was_reported:
        record["reported_gap"] = gap
        record["steady_rows"] = 0
    if record["state"] == ACCEPTED:
        record["state"] = RETURNED
        record["habit"] = max(record["habit"], min(gap, record["reported_gap"]))  # or a long repair would be one
        record["longest"] = max(record["longest"], record["habit"])
        record["reported_gap"] = gap
    elif record["values"] and (gap or record["longest"]):
        _learn_gap(record, 0 if was_reported and has_model else gap)
    record["gap"] = 0
    record["last"] = value
    record["values"] = min(record["values"] + 1, KNOWN_VALUES)

    is_back = False
    if record["state"] == MISSING or record["steady_rows"]:
        record["steady_rows"] += 1 + int(min(gap, record["habit"], RELAPSE_ROWS))
        is_back = record["state"] == MISSING and record["steady_rows"] >= record["rows_to_be_back"]
        if is_back:
            record["state"] = PRESENT
    if record["state"] == PRESENT:
        record["since_ms"] = record["rows_to_be_back"] = 0
        if record["steady_rows"] >= RELAPSE_ROWS:
            record["steady_rows"] = 0
    return bool(is_back or record["state"] == RETURNED)


@inlined
def _learn_gap(record: Any, gap: int) -> None:
    faded = (gap + 1) / FADING_ROWS
    longest = max(record["longest"] - faded, 0.0)
    record["habit"] = max(record["habit"] - faded, min(longest, gap))
    record["longest"] = max(longest, gap)
