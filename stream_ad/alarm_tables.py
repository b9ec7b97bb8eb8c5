"""Alarms and their journal as rows of a CSV file: the same for a backtest's results and the console's exports."""

from stream_ad.alarms.records import Alarm, Transition, fault_id, on_an_earlier_fault
from stream_ad.spreadsheet import as_cell
from stream_ad.wording import instant

_OF_THE_CONDITION = ("alarm_id", "onset", "raised", "cleared", "score", "learners", "sensors", "message")
_OF_THE_COMMAND = ("action", "sensor", "user", "reason")
ALARM_COLUMNS = ("asset", "kind", "state", "priority", *_OF_THE_CONDITION)
JOURNAL_COLUMNS = (
    *("asset", "time", "kind", "event", "state", "priority", "announced"),
    *(*_OF_THE_CONDITION, *_OF_THE_COMMAND, "note"),
)


def alarm_row(alarm: Alarm) -> list[str]:
    return [as_cell(alarm.asset), alarm.kind, alarm.state, alarm.priority, *_condition(alarm)]


def journal_row(entry: Transition) -> list[str]:
    alarm = entry.alarm
    standing: tuple[str, str] = alarm.state, alarm.priority
    if on_an_earlier_fault(entry):  # of which the entry has only the id
        alarm, standing = Alarm(asset=alarm.asset, kind=alarm.kind, id=fault_id(entry)), ("", "")
    return [
        *(as_cell(alarm.asset), instant(entry.time_ms), alarm.kind, entry.event, *standing),
        f"{entry.announced:d}",
        *_condition(alarm),
        *(as_cell(getattr(entry.command, field, None) or "") for field in _OF_THE_COMMAND),
        as_cell(entry.note),
    ]


def _condition(alarm: Alarm) -> list[str]:
    why = alarm.explanation
    return [
        as_cell(alarm.id),
        *("" if time_ms is None else instant(time_ms) for time_ms in (why.onset_ms, alarm.raised_ms, alarm.cleared_ms)),
        "" if why.score is None else f"{why.score:.6g}",
        *(as_cell("|".join(names)) for names in (why.learners, [deviation.sensor for deviation in why.sensors])),
        as_cell(why.message),
    ]
