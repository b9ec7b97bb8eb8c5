"""When an asset had trouble with its sensors, from each onset until the alarm cleared."""

from pydantic import BaseModel, Field

from stream_ad.alarms.commands import Kind
from stream_ad.alarms.entries import concerns_an_alarm
from stream_ad.alarms.records import Alarm
from stream_ad.console.history.filters import JournalFilter
from stream_ad.console.state import ConsoleState

MOST_ENTRIES = 2000  # of the journal that one request reads
_ABOUT_VALUES: tuple[Kind, ...] = ("anomaly", "drifted_baseline", "limit", "stuck_sensor")


class AlarmSpan(BaseModel):
    """One alarm, from the start of its trouble to the end of its condition."""

    kind: Kind
    onset_ms: int
    cleared_ms: int | None = Field(description="Unset if it had not cleared by the period's end.")
    sensors: list[str] = Field(description="The responsible ones.")

    def holds(self, time_ms: int) -> bool:
        return self.onset_ms <= time_ms and (self.cleared_ms is None or time_ms <= self.cleared_ms)


class AlarmSpans(BaseModel):
    """The alarms of a period that are about sensors' values, oldest first."""

    spans: list[AlarmSpan]
    gap: str | None = Field(description="Why some may be missing.")


def alarm_spans(console: ConsoleState, asset: str, start_ms: int, end_ms: int) -> AlarmSpans:
    """The alarms that have an entry in a period's journal, and those that have stood from before its end until now."""
    excerpt = console.history.read(JournalFilter(asset=asset, start_ms=start_ms, end_ms=end_ms), MOST_ENTRIES)
    entries = [each for each in reversed(excerpt.transitions) if concerns_an_alarm(each)]
    last_seen: dict[tuple[Kind, int], AlarmSpan] = {}  # by kind, and by when it was raised
    for entry in entries:
        if span := _span(entry.alarm, ended_by_ms=entry.time_ms):
            last_seen[span.kind, entry.alarm.raised_ms or 0] = span
    summary = console.plant.asset(asset)
    for alarm in summary.alarms if summary else ():
        if alarm.active and (span := _span(alarm, ended_by_ms=end_ms)) and span.onset_ms <= end_ms:
            last_seen[span.kind, alarm.raised_ms or 0] = span
    spans = [span for span in last_seen.values() if span.cleared_ms is None or span.cleared_ms >= start_ms]
    return AlarmSpans(spans=sorted(spans, key=lambda span: span.onset_ms), gap=excerpt.gap)


def _span(alarm: Alarm, ended_by_ms: int) -> AlarmSpan | None:
    """`ended_by_ms` serves for an alarm that is over without having cleared, as one that was accepted is."""
    if alarm.kind not in _ABOUT_VALUES or alarm.raised_ms is None:
        return None
    return AlarmSpan(
        kind=alarm.kind,
        onset_ms=alarm.explanation.onset_ms or alarm.raised_ms,
        cleared_ms=None if alarm.active else alarm.cleared_ms or ended_by_ms,
        sensors=[each.sensor for each in alarm.explanation.sensors],
    )
