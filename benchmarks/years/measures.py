"""The figures of the long runs, as cells of their tables."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from benchmarks.years.recordings import DAY_MS, HOUR_MS, WEEK_MS, WEEKLY_LOSS, Fault
from benchmarks.years.watching import Watch
from stream_ad.alarms.records import Transition

MONTH_MS = 30 * DAY_MS
LAST_HOURS = 12  # of a bearing's life
NO_FIGURE = "–"


def calls_and_faults(watches: Sequence[Watch], recovery_ms: int) -> dict[str, str]:
    """Only a call during a fault catches it, so an alarm that already stood does not.

    Time is healthy unless it is in a fault or within `recovery_ms` after one. A fault is named if its sensor comes
    first in one of its calls.
    """
    false_calls = 0
    healthy_months = 0.0
    in_alarm: list[bool] = []  # [healthy row]
    caught: list[bool] = []  # [fault]
    named: list[bool] = []  # [caught fault whose sensor is known]
    for watch in watches:
        calls = watch.calls
        faults = [fault for fault in watch.recording.faults if fault.end_ms >= watch.times_ms[0]]
        healthy = _is_healthy(watch.times_ms, faults, recovery_ms)
        healthy_months += healthy.sum() * np.median(np.diff(watch.times_ms)) / MONTH_MS
        in_alarm += watch.alarm[healthy].tolist()
        false_calls += _is_healthy(np.array([call.time_ms for call in calls], np.int64), faults, recovery_ms).sum()
        for fault in faults:
            blamed = [_first_sensor(call) for call in calls if fault.start_ms <= call.time_ms <= fault.end_ms]
            caught.append(bool(blamed))
            if blamed and fault.sensor:
                named.append(fault.sensor in blamed)
    return {
        "calls a month": f"{false_calls / healthy_months:.1f}",
        "in alarm": _share(in_alarm, ".1%"),
        "caught": f"{_share(caught)} of {len(caught)}",
        "named": _share(named),
    }


def wear(worn: Watch, sound: Watch) -> dict[str, str]:
    """When a lasting notice first named the worn sensor, and how often one called on the machine without wear."""
    [fault] = worn.recording.faults
    noticed_ms = [
        entry.time_ms
        for entry in worn.journal
        if _is_lasting(entry) and entry.time_ms >= fault.start_ms and _first_sensor(entry) == fault.sensor
    ]
    weeks = (noticed_ms[0] - fault.start_ms) / WEEK_MS if noticed_ms else None
    sound_notices = [entry for entry in sound.journal if _is_lasting(entry) and entry.event == "raised"]
    return {
        "weeks of wear at first notice": "never" if weeks is None else f"{weeks:.1f}",
        "loss by then": NO_FIGURE if weeks is None else f"{weeks * WEEKLY_LOSS:.0%}",
        "notices without the wear": str(len(sound_notices)),
    }


def run_to_failure(watch: Watch) -> dict[str, str]:
    """A machine that fails at the end of its recording should be quiet early on, and in alarm at last."""
    life_ms = watch.recording.times_ms
    birth_ms, failure_ms = life_ms[[0, -1]]
    is_young = watch.times_ms < life_ms[len(life_ms) // 2]  # by rows, since a rig does not age while it is stopped
    is_failing = watch.times_ms > failure_ms - LAST_HOURS * HOUR_MS
    return {
        "days to failure": f"{(failure_ms - birth_ms) / DAY_MS:.0f}",
        "calls": str(len(watch.calls)),
        "in alarm, first half of life": _share(watch.alarm[is_young].tolist()),
        f"in alarm, last {LAST_HOURS} hours": _share(watch.alarm[is_failing].tolist()),
    }


def _is_healthy(times_ms: NDArray[np.int64], faults: Sequence[Fault], recovery_ms: int) -> NDArray[np.bool_]:
    healthy = np.ones(len(times_ms), bool)
    for fault in faults:
        healthy[(fault.start_ms <= times_ms) & (times_ms <= fault.end_ms + recovery_ms)] = False
    return healthy


def _is_lasting(entry: Transition) -> bool:
    return entry.alarm.kind == "drifted_baseline" and entry.alarm.active


def _first_sensor(entry: Transition) -> str | None:
    return next((deviation.sensor for deviation in entry.alarm.explanation.sensors), None)


def _share(flags: Sequence[bool], format_spec: str = ".0%") -> str:
    return format(sum(flags) / len(flags), format_spec) if flags else NO_FIGURE
