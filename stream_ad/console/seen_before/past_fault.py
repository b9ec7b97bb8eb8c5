"""The little that is kept of each fault of the journal."""

from dataclasses import dataclass

from stream_ad.alarms.commands import VERDICTS, Kind, OperatorVerdict
from stream_ad.alarms.records import Transition, on_an_earlier_fault
from stream_ad.console.seen_before.signatures import Signature, signature_of

EntryOrder = tuple[int, int]  # an entry's time and its sequence number


@dataclass(slots=True, eq=False)
class PastFault:
    """A fault as its entries tell it, in whatever order they come."""

    asset: str
    id: str
    kind: Kind
    raised_ms: int = 0  # first
    cleared_ms: int | None = None
    verdict: OperatorVerdict | None = None
    handed_over_from: str = ""
    message: str = ""
    at_first: Signature = ()  # a new alarm is often most like what an earlier one was at its raise
    at_last: Signature = ()
    # Where each part was last taken from, so that an entry that comes out of order does not replace it.
    first_entry: EntryOrder | None = None
    last_entry: EntryOrder | None = None  # the last in which the Monitor explained it
    state_entry: EntryOrder | None = None
    verdict_entry: EntryOrder | None = None

    def see(self, entry: Transition) -> None:
        alarm = entry.alarm
        order = entry.time_ms, entry.sequence
        is_late_verdict = on_an_earlier_fault(entry)
        if self.verdict_entry is None or order > self.verdict_entry:
            self.verdict = VERDICTS.get(entry.command.action) if entry.command and is_late_verdict else alarm.verdict
            self.verdict_entry = order
        if is_late_verdict:
            return
        if self.state_entry is None or order > self.state_entry:
            self.cleared_ms = alarm.cleared_ms
            self.handed_over_from = alarm.handed_over_from
            self.state_entry = order
        if entry.command:
            return
        if self.first_entry is None or order < self.first_entry:
            self.raised_ms = alarm.raised_ms or entry.time_ms
            self.at_first = signature_of(alarm)
            self.first_entry = order
        if self.last_entry is None or order > self.last_entry:
            self.message = alarm.explanation.message
            self.at_last = signature_of(alarm)
            self.last_entry = order
