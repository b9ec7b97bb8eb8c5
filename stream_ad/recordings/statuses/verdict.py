"""Decides whether a status column speaks of the data, and which of its codes are bad.

A machine's fault is what the monitor is there to see, so values are only made missing on good grounds.
"""

from typing import NamedTuple

from stream_ad.recordings.statuses.codes import (
    Meaning,
    are_factory_talk_flags,
    as_number,
    good_opc_numbers,
    listed_codes,
    meaning_of,
)
from stream_ad.recordings.statuses.evidence import StatusEvidence

MOST_FLAGS = 10  # different numbers, beyond which they are a score
OFTEN = 0.25  # of the rows. A status that is 0 in more of them is likelier a machine at rest than a broken sensor
SELDOM = 0.1  # of the rows. Several codes that together have more, beside readings, are likelier grades than faults


class StatusVerdict(NamedTuple):
    bad: set[str]  # the codes
    is_sure: bool = True  # if not, the column may be a machine's status or a product's quality, and is not used


def judge(name: str, evidence: StatusEvidence, good_quality: tuple[str | int, ...] | None) -> StatusVerdict | None:
    """`None` for a column that says nothing about the data."""
    codes = set(evidence.rows)
    if good_quality is not None:
        good = listed_codes(good_quality)
        if codes & good - {""}:
            return StatusVerdict(codes - good)
    if are_factory_talk_flags(name, codes):
        return StatusVerdict(codes - {""})
    numbers = {code: number for code in codes if (number := as_number(code)) is not None}
    if numbers and numbers.keys() >= codes - {""}:
        return _judge_numbers(numbers, evidence)
    return _judge_words(codes, evidence)


def _judge_words(codes: set[str], evidence: StatusEvidence) -> StatusVerdict | None:
    heading = evidence.heading
    meanings = {code: Meaning.GOOD if _is_good_number(code) else meaning_of(code) for code in codes}
    said = {meaning for code, meaning in meanings.items() if code}
    if not said & {Meaning.GOOD, Meaning.BAD_DATA, Meaning.BAD, Meaning.FAULT}:
        return None
    if Meaning.OPERATING in said and (heading.may_be_of_a_thing or Meaning.GOOD not in said):
        return None
    bad = {code for code in codes if meanings[code] not in (Meaning.GOOD, Meaning.ALARM, Meaning.OPERATING)}
    if Meaning.GOOD not in said and "" not in codes and Meaning.UNKNOWN in said:
        return StatusVerdict(bad, is_sure=False) if heading.is_paired else None  # which of its words is the good one?
    if not heading.may_be_of_a_thing:
        return _judge_unknown_words(bad, meanings, evidence) if heading.sense == "status" else StatusVerdict(bad)
    if not bad or (heading.sense == "quality" and codes & {"pass", "passed"}):  # which only a product does
        return None

    of_data = {Meaning.BAD_DATA} if heading.sense == "quality" else {Meaning.BAD_DATA, Meaning.BAD}
    if heading.sense == "quality":  # a bad product has readings, and bad data has placeholders
        return StatusVerdict(bad, is_sure=bool(said & of_data) or evidence.silences(bad, every_sensor=False))
    if not heading.is_paired and evidence.silences(bad, every_sensor=True):  # a tripped machine still has a temperature
        return StatusVerdict(bad)
    surely_bad = {code for code in bad if meanings[code] in of_data}
    return StatusVerdict(surely_bad) if surely_bad else StatusVerdict(bad, is_sure=False)


def _judge_unknown_words(bad: set[str], meanings: dict[str, Meaning], evidence: StatusEvidence) -> StatusVerdict:
    """A sensor's status such as `Leak` may say what it has measured, so it is bad only beside placeholders."""
    unknown = {code for code in bad if meanings[code] is Meaning.UNKNOWN}
    beside_readings = {code for code in unknown if not evidence.has_placeholders(code)}
    if beside_readings and beside_readings == bad:
        return StatusVerdict(bad, is_sure=False)
    return StatusVerdict(bad - beside_readings)


def _judge_numbers(numbers: dict[str, int], evidence: StatusEvidence) -> StatusVerdict | None:
    heading = evidence.heading
    if (good_numbers := good_opc_numbers(set(numbers.values()))) is not None:
        return StatusVerdict({code for code, number in numbers.items() if number not in good_numbers})
    if len(numbers) > MOST_FLAGS or not {0, 1} & set(numbers.values()):
        return None
    every_sensor = heading.may_be_of_a_thing
    # Some systems write 0 for good, and others 1.
    bad_beside = {good: {code for code, number in numbers.items() if number != good} for good in (0, 1)}
    if heading.sense == "valid":
        is_sensors_own = heading.is_paired and not heading.may_be_of_a_thing
        return (
            StatusVerdict(bad_beside[1]) if is_sensors_own or evidence.silences(bad_beside[1], every_sensor) else None
        )

    shown = next((good for good in (0, 1) if evidence.silences(bad_beside[good], every_sensor)), None)
    if heading.sense == "status":
        if shown is None:
            return _doubt(numbers, evidence) if heading.is_paired and not heading.may_be_of_a_thing else None
        if shown == 1 and heading.may_be_of_a_thing:
            return None  # 1 while it runs, and 0 while it rests
        is_often_off = shown == 1 and evidence.share_of(bad_beside[1]) > OFTEN
        is_of_machine = heading.is_paired and heading.may_be_of_a_thing
        return StatusVerdict(bad_beside[shown], is_sure=not (is_often_off or is_of_machine))
    if shown is not None:
        return StatusVerdict(bad_beside[shown])
    if heading.may_be_of_a_thing:
        return _doubt(numbers, evidence) if any(evidence.silences(bad, False) for bad in bad_beside.values()) else None
    usual = _commonest(numbers, evidence)
    most_bad = 0.5 if len(numbers) <= 2 else SELDOM
    if usual in (0, 1) and evidence.share_of(bad_beside[usual]) < most_bad:
        return StatusVerdict(bad_beside[usual])
    # Grades such as 0, 1 and 2 for best, fair and poor do not say where the usable ones end.
    silent = {code for code, number in numbers.items() if number != usual and evidence.silences({code}, False)}
    return StatusVerdict(silent) if silent else _doubt(numbers, evidence)


def _doubt(numbers: dict[str, int], evidence: StatusEvidence) -> StatusVerdict | None:
    usual = _commonest(numbers, evidence)
    rare = {code for code, number in numbers.items() if number != usual}
    return StatusVerdict(rare, is_sure=False) if rare else None


def _commonest(numbers: dict[str, int], evidence: StatusEvidence) -> int:
    return numbers[max(sorted(numbers), key=evidence.rows.__getitem__)]


def _is_good_number(code: str) -> bool:
    """Among words, as where a logger writes 0 or the name of an error."""
    return code in ("0", "192")
