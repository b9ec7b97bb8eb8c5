"""Finds the columns of a wide table that are named as a status, and the sensors that each may speak of."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from stream_ad.recordings.names import fold_heading

# `quality` can only be the data's, or a product's. `status` may be a machine's. `valid` says that 1 is good.
Sense = Literal["quality", "status", "valid"]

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
_MACHINE = re.compile(
    r"(?:pump|motor|fan|blower|compressor|valve|drive|vfd|machine|engine|turbine|generator|inverter|boiler|chiller|"
    r"heater|burner|conveyor|mixer|breaker|door|line|unit|plant|run)[a-z]?\d*$"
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
    bare = {column: match for column in columns if (match := _BARE.fullmatch(names[column]))}
    by_name = {fold_heading(names[column]): column for column in reversed(columns) if column not in bare}
    by_name = {_VALUE_WORD.sub("", name).rstrip("/\\"): column for name, column in by_name.items()} | by_name

    paired: dict[int, StatusHeading] = {}
    of_rows: dict[int, tuple[Sense, bool]] = {}
    for column in columns:
        matches = [match for pattern in (_AFTER, _BEFORE) if (match := pattern.fullmatch(names[column]))]
        for match in matches if column not in bare else ():
            stem = fold_heading(match["stem"] or match["bracketed"])
            sensor = by_name.get(stem)
            if sensor is not None and sensor != column:
                is_of_machine = bool(match["status"] and _MACHINE.fullmatch(stem))
                paired[column] = StatusHeading(column, _sense(match), (sensor,), True, is_of_machine)
            elif _OF_THE_ROW.fullmatch(stem):
                of_rows[column] = (_sense(match), False)

    values = set(columns) - bare.keys() - paired.keys() - of_rows.keys()
    are_repeated = len(bare) > 1 and all(column + 1 not in bare for column in bare)
    side = next((side for side in (-1, 1) if all(column + side in values for column in bare)), None)
    for column, match in bare.items():
        if are_repeated and side and len({_sense(match) for match in bare.values()}) == 1:
            paired[column] = StatusHeading(column, _sense(match), (column + side,), True, False)
        else:
            of_rows[column] = (_sense(match), names[column].lower() in ("status", "quality", "flag", "q", "qc", "qa"))

    return [
        *paired.values(),
        *(
            StatusHeading(column, sense, tuple(sorted(values)), False, may_be_of_a_thing)
            for column, (sense, may_be_of_a_thing) in of_rows.items()
            if values and column not in paired
        ),
    ]


def _sense(match: re.Match[str]) -> Sense:
    return next(sense for sense in _WORDS if match[sense])
