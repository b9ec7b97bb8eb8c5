"""An anomaly that has stood steady for long goes on as a lasting notice, so that the next fault can call."""

from stream_ad.alarms import lifecycle
from stream_ad.alarms.findings import Finding
from stream_ad.alarms.journal import AlarmJournal
from stream_ad.alarms.records import Alarm, Event, Transition
from stream_ad.alarms.sentences import worded

ANOMALY_NOTE = "handed over: the trouble goes on, and is listed as a lasting change"
NOTICE_NOTE = "handed over from the anomaly, which had stood steady"


def carry_out(journal: AlarmJournal, finding: Finding, time_ms: int, arrived_ms: int | None) -> list[Transition]:
    """The notice is entered before the anomaly ends, so that no reader of the journal sees the trouble as over."""
    anomaly = journal.unsuppressed(journal.alarm("anomaly"))
    notice = journal.unsuppressed(journal.alarm(finding.kind))
    known = not anomaly.exemption
    if not known:  # it has been kept quiet as something that would pass
        anomaly = lifecycle.unexempted(anomaly)
    journal.teaching.end(anomaly, time_ms, by_itself=False)
    journal.displaced = None

    called = all(alarm.kind in journal.called_before_stop for alarm in (anomaly, notice) if alarm.active)
    others = tuple(kind for kind in journal.called_before_stop if kind not in (anomaly.kind, notice.kind))
    journal.called_before_stop = (*others, notice.kind) if called else others

    event: Event = "updated" if notice.active else "raised"
    notice = _continued(notice, anomaly, finding, time_ms, journal.new_id(notice.kind, time_ms))
    journal.gravest[notice.kind] = notice.explanation
    gravest = journal.gravest.pop("anomaly", anomaly.explanation)
    anomaly = lifecycle.handed_over(lifecycle.updated(anomaly, anomaly.priority, gravest), time_ms, notice.id)
    entered_ms = max(journal.journal_time(alarm.kind, time_ms, arrived_ms) for alarm in (anomaly, notice))
    return [
        journal.record(notice, event, entered_ms, note=NOTICE_NOTE, known=known),
        journal.record(anomaly, "cleared", entered_ms, note=ANOMALY_NOTE),
    ]


def _continued(notice: Alarm, anomaly: Alarm, finding: Finding, time_ms: int, new_id: str) -> Alarm:
    """The notice that stands for the anomaly from now on, with all that operators have done about that.

    One that already stands keeps its id and its priority if that is higher, and is not acknowledged by the hand-over.
    """
    onset_ms = anomaly.explanation.onset_ms
    if onset_ms is None or (notice.active and finding.explanation.onset_ms is not None):
        onset_ms = finding.explanation.onset_ms
    explanation = worded(notice.kind, finding.explanation.model_copy(update={"onset_ms": onset_ms}))
    priorities = [anomaly.priority, finding.priority, notice.priority if notice.active else "low"]
    taken_on = {
        "priority": max(priorities, key=lifecycle.PRIORITIES.index),
        "verdict": anomaly.verdict,
        "explanation": explanation,
        "handed_over_from": anomaly.id,
    }
    if not notice.active:
        return anomaly.model_copy(update=taken_on | {"kind": notice.kind, "id": new_id, "raised_ms": time_ms})
    if notice.state != "unacknowledged":
        taken_on |= anomaly.model_dump(include={"state", "shelved_until_ms", "silenced_by", "silence_reason"})
    return notice.model_copy(update=taken_on)
