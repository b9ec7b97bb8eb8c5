"""What the Monitor finds of a condition, and the rules by which findings belong to one fault or to the next."""

from typing import Literal, NamedTuple

from stream_ad.alarms.commands import Kind
from stream_ad.alarms.lifecycle import outranks
from stream_ad.alarms.records import Alarm, Explanation, Priority
from stream_ad.alarms.sentences import worded

CHATTER_MS = 60_000  # a calm that is no longer than this does not part two faults, at any sampling period
WORSE = 2.5  # times an alarm's score, from which the trouble is no longer the one that it told of

FindingEvent = Literal["raised", "updated", "worsened", "sensor_joined", "cleared", "handed_over"]


class Finding(NamedTuple):
    """What has become of a condition. `handed_over` ends the anomaly, whose trouble goes on under this kind."""

    kind: Kind
    event: FindingEvent
    priority: Priority = "low"
    explanation: Explanation = Explanation()
    relapse: bool = False  # it is raised with no lasting calm since it last cleared


class SensorRemark(NamedTuple):
    """A note for the journal, with the sensors that the asset's model does not watch from then on."""

    note: str
    unwatched: tuple[str, ...]


def not_before(finding: Finding, ended_ms: int | None) -> Finding:
    """An onset is an estimate, and never reaches back through an alarm that has ended."""
    onset_ms = finding.explanation.onset_ms
    if onset_ms is None or ended_ms is None or onset_ms >= ended_ms:
        return finding
    later = finding.explanation.model_copy(update={"onset_ms": ended_ms})
    return finding._replace(explanation=worded(finding.kind, later))


def with_onset(finding: Finding, onset_ms: int | None) -> Finding:
    """News that does not say since when leaves the onset that the alarm has."""
    if finding.explanation.onset_ms is not None or onset_ms is None:
        return finding
    dated = finding.explanation.model_copy(update={"onset_ms": onset_ms})
    return finding._replace(explanation=worded(finding.kind, dated))


def same_fault(alarm: Alarm, raising: Finding, time_ms: int) -> bool:
    """Whether the condition merely chatters: it is back soon, on a sensor that it had named, and no far graver."""
    return _back_soon(alarm, raising, time_ms) and _named_again(alarm, raising) and not _far_graver(alarm, raising)


def milder(explanation: Explanation, other: Explanation | None) -> bool:
    """Whether one anomaly's explanation tells of less trouble than another. Two sensors compare only by the score."""
    if not (other and other.sensors and other.score and explanation.sensors and explanation.score):
        return False
    new, old = explanation.sensors[0], other.sensors[0]
    return new.size < old.size if new.sensor == old.sensor else explanation.score <= other.score


def _back_soon(alarm: Alarm, raising: Finding, time_ms: int) -> bool:
    if alarm.cleared_ms is None or alarm.handed_over_to:
        return False
    # Silence and a stuck sensor are raised long after they are back. An anomaly's onset is in `relapse`.
    back_ms = time_ms if alarm.kind == "anomaly" else raising.explanation.onset_ms or time_ms
    back_while_listed = alarm.state != "normal" and back_ms - alarm.cleared_ms <= CHATTER_MS
    return raising.relapse or back_while_listed


def _named_again(alarm: Alarm, raising: Finding) -> bool:
    named = {deviation.sensor for deviation in alarm.explanation.sensors}
    return not named or any(deviation.sensor in named for deviation in raising.explanation.sensors)


def _far_graver(alarm: Alarm, raising: Finding) -> bool:
    """Such as a trip soon after a small deviation. A score that only straddles two priorities is not."""
    old, new = alarm.explanation.score or 0, raising.explanation.score or 0
    return outranks(raising.priority, alarm.priority) and new > WORSE * old
