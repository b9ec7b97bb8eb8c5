"""Finds the columns of a wide table that are named as a status, and the sensors that each may speak of."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from stream_ad.recordings.names import fold_heading
from stream_ad.recordings.survey import LABEL_NAME

# `quality` can only be the data's, or a product's. `status` may be a machine's. `valid` says that 1 is good.
Sense = Literal["quality", "status", "valid"]

LONGEST_HEADING = 300  # characters. The time that the patterns take grows with its square
_WORDS: dict[Sense, str] = {
    "quality": r"(?:data|opc|signal)?[ _]?(?:quality|qualität|qual)(?:[ _]?(?:code|flag))?|q[cfa]?|qc?[ _]?flag|dq",
    "status": r"(?:sensor[ _]?)?(?:status|sts|stat)(?:[ _]?(?:code|flag))?|flag",
    "valid": r"(?:is[ _]?)?(?:valid|good)|validity",
}
_WORD = "(?i:" + "|".join(f"(?P<{sense}>{words})" for sense, words in _WORDS.items()) + ")"
_GAP = r"[\s_.:/\\,-]"
_BARE = re.compile(rf"{_WORD}(?:{_GAP}*\d+| \(\d+\))?")
_AFTER = re.compile(rf"(?P<stem>.+?)(?:{_GAP}*[(\[]|{_GAP}+|(?<=[a-z0-9])(?=[A-Z])){_WORD}[)\]]?")
_BEFORE = re.compile(rf"{_WORD}(?:{_GAP}*[(\[](?P<bracketed>.+)[)\]]|{_GAP}+(?:of )?(?P<stem>.+))")
_VALUE_WORD = re.compile(r"(?:value|val|pv|cv|wert|v|avg|mean)$")
_OF_THE_ROW = re.compile(r"row|record|sample|data|logger|measurement|reading|comms?|communication|opc(ua)?|sensor")
# Also a PLC's output, a breaker, a reactive power, or a count of good parts.
_OTHER_MEANING = re.compile(r"(?:d?q|qf|qa|good)[\W_]*\d*", re.IGNORECASE)
_SAID_OF_THINGS = re.compile(r"(?:status(?:[ _]?code)?|sts|stat|quality|qualität|flag|qc)[\W_]*\d*", re.IGNORECASE)
_MACHINE = re.compile(
    r"(?:pump|motor|fan|blower|compressor|valve|drive|vfd|machine|engine|turbine|generator|inverter|boiler|chiller|"
    r"heater|burner|conveyor|mixer|agitator|spindle|oven|furnace|robot|breaker|door|line|unit|plant|run)"
    r"[a-z]?\d*$"
)


@dataclass(frozen=True)
class StatusHeading:
    """A column that is named as a status."""

    column: int
    sense: Sense
    sensors: tuple[int, ...]  # the columns that it speaks of
    is_paired: bool  # with one sensor, and not for the whole row
    may_be_of_a_thing: bool  # whether the name is also that of a machine's status or a product's quality


def find_status_headings(names: Sequence[str], columns: Sequence[int]) -> list[StatusHeading]:
    """Among the `columns` of a table that has these `names`."""
    columns = [column for column in columns if len(names[column]) <= LONGEST_HEADING]
    bare = {column: _sense(match) for column in columns if (match := _BARE.fullmatch(names[column]))}
    paired, of_rows = _named_after_something(names, [column for column in columns if column not in bare])
    values = [column for column in columns if column not in bare and column not in paired and column not in of_rows]
    row_sensors = tuple(column for column in values if not LABEL_NAME.search(names[column]))

    headings = list(paired.values())
    headings += [StatusHeading(column, sense, row_sensors, False, False) for column, sense in of_rows.items()]
    own_sensors = _sensors_by_place(names, list(bare), values)
    numbered = {column for column in bare if re.search(r"\d", names[column])}
    for column, sense in bare.items():
        has_other_meaning = bool(_OTHER_MEANING.fullmatch(names[column]))
        if column in own_sensors:
            headings.append(StatusHeading(column, sense, (own_sensors[column],), True, has_other_meaning))
        elif column not in numbered or (len(numbered) == 1 and not has_other_meaning):
            may_be_of_a_thing = has_other_meaning or bool(_SAID_OF_THINGS.fullmatch(names[column]))
            headings.append(StatusHeading(column, sense, row_sensors, False, may_be_of_a_thing))
    return [heading for heading in headings if heading.sensors]


def _named_after_something(
    names: Sequence[str], columns: Sequence[int]
) -> tuple[dict[int, StatusHeading], dict[int, Sense]]:
    """By column: the statuses that name their sensor, as `Flow Status` does, and those such as `Row status`."""
    by_name = {fold_heading(names[column]): column for column in reversed(columns)}
    by_name = {_VALUE_WORD.sub("", name).rstrip("/\\"): column for name, column in by_name.items()} | by_name
    paired: dict[int, StatusHeading] = {}
    of_rows: dict[int, Sense] = {}
    for column in columns:
        for match in filter(None, (pattern.fullmatch(names[column]) for pattern in (_AFTER, _BEFORE))):
            stem = fold_heading(match["stem"] or match["bracketed"])
            sensor = by_name.get(stem)
            if sensor is not None and sensor != column:
                is_of_machine = bool(match["status"] and _MACHINE.fullmatch(stem))
                paired[column] = StatusHeading(column, _sense(match), (sensor,), True, is_of_machine)
            elif _OF_THE_ROW.fullmatch(stem):
                of_rows[column] = _sense(match)
    return paired, {column: sense for column, sense in of_rows.items() if column not in paired}


def _sensors_by_place(names: Sequence[str], bare: Sequence[int], values: Sequence[int]) -> dict[int, int]:
    """By status: its sensor, where like statuses stand beside their sensors, or follow them all in the same order."""
    words = {re.sub(r"[\W\d_]", "", names[column].lower()) for column in bare}
    if len(bare) < 2 or len(words) > 1:
        return {}
    for side in (-1, 1):
        if {column + side for column in bare} <= set(values):
            return {column: column + side for column in bare}
    if len(bare) == len(values) and max(values) < min(bare):
        return dict(zip(bare, values, strict=True))
    return {}


def _sense(match: re.Match[str]) -> Sense:
    return next(sense for sense in _WORDS if match[sense])
