"""An anomaly that has stood steady for long goes on as a lasting notice, so that the next fault can call."""

from stream_ad.alarms.findings import Finding
from stream_ad.alarms.lifecycle import PRIORITIES
from stream_ad.alarms.records import Alarm
from stream_ad.alarms.sentences import worded

ANOMALY_NOTE = "handed over: the trouble goes on, and is listed as a lasting change"
NOTICE_NOTE = "handed over from the anomaly, which had stood steady"


def continued(notice: Alarm, anomaly: Alarm, finding: Finding, time_ms: int, new_id: str) -> Alarm:
    """The notice that stands for the anomaly from now on, with all that operators have done about that.

    One that already stands keeps its id and its priority if that is higher, and is not acknowledged by the hand-over.
    """
    onset_ms = anomaly.explanation.onset_ms
    if onset_ms is None or (notice.active and finding.explanation.onset_ms is not None):
        onset_ms = finding.explanation.onset_ms
    explanation = worded(notice.kind, finding.explanation.model_copy(update={"onset_ms": onset_ms}))
    priorities = [anomaly.priority, finding.priority, notice.priority if notice.active else "low"]
    taken_on = {
        "priority": max(priorities, key=PRIORITIES.index),
        "verdict": anomaly.verdict,
        "explanation": explanation,
        "handed_over_from": anomaly.id,
    }
    if not notice.active:
        return anomaly.model_copy(update=taken_on | {"kind": notice.kind, "id": new_id, "raised_ms": time_ms})
    if notice.state != "unacknowledged":
        taken_on |= anomaly.model_dump(include={"state", "shelved_until_ms", "silenced_by", "silence_reason"})
    return notice.model_copy(update=taken_on)
