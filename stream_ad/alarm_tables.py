"""Alarms and their journal as rows of a CSV file: the same for a backtest's results and the console's exports."""

import json
from collections.abc import Sequence

from stream_ad.alarms.commands import Command
from stream_ad.alarms.entries import concerns_an_alarm
from stream_ad.alarms.records import Alarm, Transition, fault_id, on_an_earlier_fault
from stream_ad.spreadsheet import as_cell
from stream_ad.wording import instant

_CONDITION_COLUMNS = ("alarm_id", "onset", "raised", "cleared", "score", "learners", "sensors", "message")
_COMMAND_COLUMNS = ("action", "sensor", "user", "reason")
_SENSOR_COLUMNS = ("descriptions", "units")
_SETTINGS_COLUMNS = ("settings", "pattern")
ALARM_COLUMNS = ("asset", "kind", "state", "priority", *_CONDITION_COLUMNS, *_SENSOR_COLUMNS)
JOURNAL_COLUMNS = (
    "asset",
    "time",
    "kind",
    "event",
    "state",
    "priority",
    "announced",
    *_CONDITION_COLUMNS,
    *_COMMAND_COLUMNS,
    "note",
    *_SENSOR_COLUMNS,
    "model",
    *_SETTINGS_COLUMNS,
    "new_name",
)


def alarm_row(alarm: Alarm) -> list[str]:
    """The cells under `ALARM_COLUMNS`."""
    return [
        as_cell(alarm.asset),
        alarm.kind,
        alarm.state,
        alarm.priority,
        *_condition_cells(alarm),
        *_sensor_cells(alarm),
    ]


def journal_row(transition: Transition) -> list[str]:
    """The cells under `JOURNAL_COLUMNS`."""
    alarm = transition.alarm
    kind: str = alarm.kind
    state_and_priority: tuple[str, str] = alarm.state, alarm.priority
    if not concerns_an_alarm(transition):
        alarm = Alarm(asset=alarm.asset, kind=alarm.kind)
        kind = ""
        state_and_priority = "", ""
    elif on_an_earlier_fault(transition):
        # The transition carries the present alarm. Of the fault that it is about, it has only the id.
        alarm = Alarm(asset=alarm.asset, kind=alarm.kind, id=fault_id(transition))
        state_and_priority = "", ""
    command_cells = [as_cell(getattr(transition.command, field, None) or "") for field in _COMMAND_COLUMNS]
    return [
        as_cell(alarm.asset),
        instant(transition.time_ms),
        kind,
        transition.event,
        *state_and_priority,
        f"{transition.announced:d}",
        *_condition_cells(alarm),
        *command_cells,
        as_cell(transition.note),
        *_sensor_cells(alarm),
        as_cell(transition.commissioning.model),
        *_settings_cells(transition.command),
        as_cell(getattr(transition.command, "new_name", None) or ""),
    ]


def _condition_cells(alarm: Alarm) -> list[str]:
    explanation = alarm.explanation
    sensors = [deviation.sensor for deviation in explanation.sensors]
    return [
        as_cell(alarm.id),
        _time_cell(explanation.onset_ms),
        _time_cell(alarm.raised_ms),
        _time_cell(alarm.cleared_ms),
        "" if explanation.score is None else f"{explanation.score:.6g}",
        as_cell("|".join(explanation.learners)),
        as_cell("|".join(sensors)),
        as_cell(explanation.message),
    ]


def _sensor_cells(alarm: Alarm) -> list[str]:
    sensors = alarm.explanation.sensors
    return [list_cell([each.description for each in sensors]), list_cell([each.unit for each in sensors])]


def list_cell(texts: Sequence[str]) -> str:
    """Texts in one cell, joined by `|`. A `|` within a text becomes `¦`, so that each keeps its place."""
    return as_cell("|".join(text.replace("|", "¦") for text in texts)) if any(texts) else ""


def _settings_cells(command: Command | None) -> list[str]:
    if command is None:
        return [""] * len(_SETTINGS_COLUMNS)
    settings = json.dumps(command.settings, ensure_ascii=False) if command.settings else ""
    return [settings, as_cell(command.pattern or "")]


def _time_cell(time_ms: int | None) -> str:
    return "" if time_ms is None else instant(time_ms)
