"""What the Monitor finds of a condition, and the rules by which findings belong to one fault or to the next."""

from typing import Literal, NamedTuple

from stream_ad.alarms.commands import Kind
from stream_ad.alarms.records import Alarm, Explanation, Priority
from stream_ad.alarms.sentences import worded

CHATTER_MS = 60_000  # a calm that is no longer than this does not part two faults, at any sampling period


class Finding(NamedTuple):
    """What has become of a condition."""

    kind: Kind
    event: Literal["raised", "updated", "worsened", "sensor_joined", "cleared"]
    priority: Priority = "low"
    explanation: Explanation = Explanation()
    relapse: bool = False  # it is raised with no lasting calm since it last cleared


def not_before(finding: Finding, ended_ms: int | None) -> Finding:
    """An onset is an estimate, and never reaches back through an alarm that has ended."""
    onset_ms = finding.explanation.onset_ms
    if onset_ms is None or ended_ms is None or onset_ms >= ended_ms:
        return finding
    later = finding.explanation.model_copy(update={"onset_ms": ended_ms})
    return finding._replace(explanation=worded(finding.kind, later))


def same_fault(alarm: Alarm, raising: Finding, time_ms: int) -> bool:
    """Whether the condition merely chatters: it is back without a lasting calm, and on a sensor that it had named."""
    if alarm.cleared_ms is None:
        return False
    onset_ms = raising.explanation.onset_ms or time_ms
    back_while_listed = alarm.state != "normal" and onset_ms - alarm.cleared_ms <= CHATTER_MS
    named = {deviation.sensor for deviation in alarm.explanation.sensors}
    named_again = not named or any(deviation.sensor in named for deviation in raising.explanation.sensors)
    return (raising.relapse or back_while_listed) and named_again


def milder(explanation: Explanation, other: Explanation | None) -> bool:
    """Whether one anomaly's explanation tells of less trouble than another. Two sensors compare only by the score."""
    if not (other and other.sensors and other.score and explanation.sensors and explanation.score):
        return False
    new, old = explanation.sensors[0], other.sensors[0]
    return new.size < old.size if new.sensor == old.sensor else explanation.score <= other.score
