"""Holds what came of a trouble against its script. No Monitor is asked, so a mistake that every Monitor makes shows."""

from collections import Counter
from typing import NamedTuple

from benchmarks.faults.scripts import GROSS_RISE
from stream_ad.alarms.records import Transition
from stream_ad.broker import Record
from stream_ad.messages.readings import Tick

NOTICES = ("clock", "changed_period", "missing_sensor")
LEAST_SILENCE_MS = 30_000
LATE_INTERVAL_MS = 30_000  # of which one late row is stored


class Evidence(NamedTuple):
    """What a trial has left of a victim. It may have other assets' too."""

    log: list[Record]  # its partition of the readings
    journal: list[Transition]
    points: dict[tuple[str, int], tuple]  # by asset and time, each with its status first
    late: set[tuple[str, int]]  # the assets and times of the late rows that are stored


def unreported(script, evidence):
    """In words, each way in which a trouble was not reported as it should be."""
    journal = [entry for entry in evidence.journal if entry.alarm.asset == script.asset]
    journal.sort(key=lambda entry: entry.sequence)
    arrivals_ms = _arrivals_ms(script, evidence.log)
    if len(arrivals_ms) < len(script.rows):
        return [f"{script.asset}: only {len(arrivals_ms)} of its {len(script.rows)} rows are in the log"]
    held_up_s = _held_up_s(script, arrivals_ms) if script.waits_on_the_log else 0
    problems = [
        *_wrong_notices(script, journal, held_up_s),
        *_wrong_silences(script, journal, evidence.log),
        *_lost_rows(script, evidence.points, held_up_s),
        *_unstored_backfill(script, evidence.late),
        *_unanswered_orders(script, journal),
        *(problem for fault in script.faults for problem in _missed(script, fault, journal)),
    ]
    return [f"{script.asset}: {problem}" for problem in problems]


def _arrivals_ms(script, log):
    """When each of the script's rows first reached the log, if it did."""
    first_ms = {record.value: record.time_ms for record in reversed(log)}
    return [first_ms[value] for value in map(script.encoded, script.rows) if value in first_ms]


def _held_up_s(script, arrivals_ms):
    """The longest that an outage has kept one of its rows from the log.

    It keeps its fraction, since a notice on a clock is dated when its row arrived, which is never just on the second.
    """
    due_ms = [script.victim.start_ms + 1000 * row.second for row in script.rows]
    return max(arrived - due for arrived, due in zip(arrivals_ms, due_ms, strict=True)) / 1000


def _second_of(script, time_ms):
    """When in the script a row of this time was sent. Any other time is of the log's clock, which is right."""
    sent = (row.second for row in script.rows if row.time_ms == time_ms)
    return next(sent, (time_ms - script.victim.start_ms) / 1000)


def _raised(journal, kind):
    return [entry.alarm for entry in journal if entry.event == "raised" and entry.alarm.kind == kind]


def _wrong_notices(script, journal, held_up_s):
    for kind in NOTICES:
        raised_s = [_second_of(script, alarm.raised_ms) - script.victim.onset_s for alarm in _raised(journal, kind)]
        due = script.notice is not None and script.notice.kind == kind
        if len(raised_s) != due:
            yield f"{len(raised_s)} notices of kind {kind}, at {raised_s} s from the onset, where {due:d} is due"
        elif due and not 0 <= raised_s[0] <= script.notice.within_s + held_up_s:
            yield f"the notice came {raised_s[0]:.2f} s after the onset, not within {script.notice.within_s} s"
    if script.remark and not any(script.remark in entry.note for entry in journal):
        yield f"no entry says {script.remark!r}"


def _wrong_silences(script, journal, log):
    """That no readings come must be reported once the script has ended, and never while they do."""
    key, tick = script.asset.encode(), Tick().encode()
    readings_ms = [record.time_ms for record in log if record.key == key and b'"values"' in record.value]
    raised_ms = [alarm.raised_ms for alarm in _raised(journal, "no_data")]
    for time_ms in raised_ms:
        if any(0 < time_ms - heard_ms < LEAST_SILENCE_MS for heard_ms in readings_ms):
            yield f"a no-data alarm at {_second_of(script, time_ms):.0f} s, while readings came"

    overdue_ms = readings_ms[-1] + 1000 * script.silence_s
    due_ms = next((record.time_ms for record in log if record.value == tick and record.time_ms > overdue_ms), None)
    if due_ms is not None and not any(readings_ms[-1] < time_ms <= due_ms for time_ms in raised_ms):
        since_last_s = [(time_ms - readings_ms[-1]) / 1000 for time_ms in (due_ms, *raised_ms)]
        yield (
            f"no no-data alarm within {script.silence_s} s of its last reading: it was due {since_last_s[0]} s after "
            f"that, and came at {since_last_s[1:]} s. Its messages arrived at {len(set(readings_ms))} different times"
        )


def _lost_rows(script, points, held_up_s):
    times_ms = [row.time_ms for row in script.rows if row.second < script.faults[-1].seconds.stop]
    statuses = Counter(points.get((script.asset, time_ms), ("absent",))[0] for time_ms in times_ms)
    lost = {status: count for status, count in statuses.items() if status != "watching"}
    if sum(lost.values()) > script.rows_lost + int(held_up_s):
        yield f"rows that were not scored: {lost}, where at most {script.rows_lost + int(held_up_s)} may be lost"


def _unstored_backfill(script, late):
    sent = {time_ms // LATE_INTERVAL_MS for readings in script.backfill.values() for time_ms in readings.times_ms}
    stored = {time_ms // LATE_INTERVAL_MS for asset, time_ms in late if asset == script.asset}
    if sent - stored:
        yield f"the trends lack {len(sent - stored)} of the {len(sent)} half minutes of its backfill"


def _unanswered_orders(script, journal):
    for _, command, _ in script.orders:
        answers = [entry for entry in journal if entry.command and entry.command.id == command.id]
        if {entry.event for entry in answers} != {"applied"}:
            yield f"{command.action} was not applied: {[entry.note for entry in answers]}"


def _missed(script, fault, journal):
    if fault.excused_by and _stands_throughout(script, fault, journal):
        return
    calls = [entry for entry in journal if _calls(fault, entry)]
    if not calls:
        yield f"the fault on {fault.sensor} at {fault.seconds.start} s was not called, and no notice excuses that"
    elif calls[0].commissioning.model != fault.model:
        yield f"the fault on {fault.sensor} was called by model {calls[0].commissioning.model!r}, not {fault.model!r}"


def _calls(fault, entry):
    """Whether an entry calls for this very fault, and not for a false alarm beside it."""
    blamed = [each.sensor for each in entry.alarm.explanation.sensors if each.residual > GROSS_RISE / 2]
    return entry.announced and entry.alarm.kind == "anomaly" and fault.sensor in blamed


def _stands_throughout(script, fault, journal):
    """Whether the notice that excuses a fault was raised before it, and not cleared before its end."""
    latest = {entry.alarm.raised_ms: entry.alarm for entry in journal if entry.alarm.kind == fault.excused_by}
    return any(
        _second_of(script, raised_ms) <= fault.seconds.start
        and (alarm.active or _second_of(script, alarm.cleared_ms) >= fault.seconds.stop)
        for raised_ms, alarm in latest.items()
        if raised_ms is not None
    )
