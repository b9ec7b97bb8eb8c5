"""Answers whether an alarm has been seen before."""

import time
from collections.abc import Sequence
from functools import lru_cache

from stream_ad.alarms.records import Alarm
from stream_ad.cases.records import Case
from stream_ad.console.cases.log import CaseLog
from stream_ad.console.seen_before.answers import EarlierFault, FaultCase, FaultNote, LikeFaults, SeenBefore
from stream_ad.console.seen_before.index import FaultIndex, Resemblance
from stream_ad.console.seen_before.past_fault import PastFault
from stream_ad.console.seen_before.reading import JournalReading
from stream_ad.console.seen_before.signatures import grade, signature_of
from stream_ad.plant_tree import PlantTree
from stream_ad.storage.store import Store

MOST_SHOWN = 10
MOST_NOTES_SHOWN = 5
_PATIENCE_S = 1
_COUNTS_KEPT_S = 60


class FaultSearch:
    """`index` is also to be given the entries that the console reads from the log."""

    def __init__(self, store: Store, tree: PlantTree, cases: CaseLog) -> None:
        self.index = FaultIndex(tree)
        self._reading = JournalReading(store, self.index)
        self._cases = cases
        self._kept_counts = lru_cache(1000)(self._count)

    def seen_before(self, asset: str, alarm_id: str, current: Alarm | None) -> SeenBefore:
        """`current` is that alarm if it still stands, since it may be older than all that has been read."""
        self._reading.ensure(_PATIENCE_S)
        is_complete = self._reading.is_complete
        fault = self._fault(asset, alarm_id, current)
        found = self.index.resembling(fault)
        shown = found[:MOST_SHOWN]
        if not any(self._case_of(each.fault) for each in shown):
            in_cases = (each for each in found[MOST_SHOWN:] if self._case_of(each.fault))
            shown += filter(None, [next(in_cases, None)])
        return SeenBefore(
            **vars(_counted(fault, found)),
            nearest=[self._described(each, fault) for each in shown],
            searching=not is_complete and self._reading.failure is None,
            gap=self._gap(),
        )

    def counts(self, alarms: Sequence[Alarm]) -> list[LikeFaults]:
        """For those of the alarms that have been seen before. A list asks often, so the figures may be a minute old."""
        if alarms:
            self._reading.ensure(_PATIENCE_S)
        period = time.monotonic() // _COUNTS_KEPT_S, self._reading.is_complete
        counts = [self._kept_counts(alarm, period) for alarm in alarms]
        return [each for each in counts if each.count]

    def _count(self, alarm: Alarm, period: object) -> LikeFaults:
        """`period` is only a part of the cache's key."""
        fault = self._fault(alarm.asset, alarm.id, alarm)
        return _counted(fault, self.index.resembling(fault))

    def _fault(self, asset: str, alarm_id: str, current: Alarm | None) -> PastFault:
        known = self.index.fault(asset, alarm_id)
        if current is None:
            return known or PastFault(asset, alarm_id, "anomaly")
        raised_ms = (known and known.raised_ms) or current.raised_ms or 0
        fault = PastFault(asset, alarm_id, current.kind, raised_ms, handed_over_from=current.handed_over_from)
        fault.at_last = signature_of(current)
        return fault

    def _described(self, resemblance: Resemblance, asked: PastFault) -> EarlierFault:
        fault = resemblance.fault
        now = [move.in_words for move in asked.at_last]
        then = [move.in_words for move in fault.at_last]
        ever = {*then, *(move.in_words for move in fault.at_first)}
        notes = self.index.notes_on(fault)[-MOST_NOTES_SHOWN:]
        case = self._case_of(fault)
        entry_ms, entry = fault.last_entry or (fault.raised_ms, 0)
        return EarlierFault(
            asset=fault.asset,
            alarm_id=fault.id,
            kind=fault.kind,
            raised_ms=fault.raised_ms,
            cleared_ms=fault.cleared_ms,
            message=fault.message,
            entry_ms=entry_ms,
            entry=entry,
            likeness=round(resemblance.likeness, 3),
            grade=grade(resemblance.likeness),
            shared=[move for move in now if move in ever],
            only_now=[move for move in now if move not in ever],
            only_then=[move for move in then if move not in now],
            verdict=fault.verdict,
            notes=[FaultNote.model_validate(note, from_attributes=True) for note in notes],
            case=FaultCase.model_validate(case, from_attributes=True) if case else None,
        )

    def _case_of(self, fault: PastFault) -> Case | None:
        book = self._cases.book
        return book.case_of(fault.asset, fault.id) or book.case_of(fault.asset, fault.handed_over_from)

    def _gap(self) -> str | None:
        if self._reading.failure and not self._reading.is_complete:
            return f"Earlier faults may be missing: {self._reading.failure}"
        if self.index.is_full:
            return "The journal has more faults than can be searched, so the oldest are left out."
        return self._cases.gap


def _counted(fault: PastFault, found: Sequence[Resemblance]) -> LikeFaults:
    verdicts = [each.fault.verdict for each in found]
    return LikeFaults(
        asset=fault.asset,
        alarm_id=fault.id,
        count=len(found),
        confirmed=verdicts.count("fault"),
        false_alarms=verdicts.count("false_alarm"),
    )
