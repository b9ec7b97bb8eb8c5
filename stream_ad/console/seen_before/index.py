"""A short record of each past fault, kept in memory so that a search need not read the journal."""

import threading
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

from stream_ad.alarms.commands import VERDICTS, Action, Kind, OperatorVerdict
from stream_ad.alarms.entries import concerns_an_alarm
from stream_ad.alarms.records import Transition, fault_id, on_an_earlier_fault
from stream_ad.console.seen_before.signatures import COMPARED_KINDS, LEAST_LIKENESS, Signature, likeness, signature_of
from stream_ad.plant_tree import PlantTree

MOST_FAULTS = 100_000
MOST_NOTES = 1000  # of one asset
AFTERMATH_MS = 7 * 86_400_000  # for so long after a fault, what is done to its asset is taken to be about it

_SILENT_UNLESS_EXPLAINED: tuple[Action, ...] = ("acknowledge", "confirm", "dismiss", "unshelve", "export")

EntryOrder = tuple[int, int]  # an entry's time and its sequence number


class Note(NamedTuple):
    """A comment or an action of somebody's."""

    time_ms: int
    action: Action
    user: str
    reason: str
    sensor: str | None
    alarm_id: str | None  # unset if it concerns the whole asset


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


class Resemblance(NamedTuple):
    likeness: float
    fault: PastFault


class FaultIndex:
    """The newest faults of the plant, by class of asset and sensor. It is safe from any thread."""

    def __init__(self, tree: PlantTree) -> None:
        self.is_full = False  # older faults have been dropped
        self._tree = tree
        self._lock = threading.Lock()
        self._count = 0
        self._faults: defaultdict[str, dict[str, PastFault]] = defaultdict(dict)  # by asset and id
        self._by_sensor: defaultdict[tuple[str, str], set[PastFault]] = defaultdict(set)  # by class and sensor
        self._notes: defaultdict[str, dict[str, Note]] = defaultdict(dict)  # by asset and command

    def see(self, entries: Iterable[Transition]) -> None:
        """Take entries of the journal, in any order. One that is known already changes nothing."""
        for entry in entries:
            if entry.alarm.kind in COMPARED_KINDS and entry.event != "refused":
                with self._lock:
                    self._keep_note(entry)
                    self._keep_fault(entry)

    def fault(self, asset: str, alarm_id: str) -> PastFault | None:
        with self._lock:
            return self._faults.get(asset, {}).get(alarm_id)

    def resembling(self, fault: PastFault) -> list[Resemblance]:
        """The like faults before it, on its asset and on the peers. The most alike come first, and then the latest."""
        if not fault.at_last:
            return []
        with self._lock:
            candidates = list(self._by_sensor.get((self._tree.class_of(fault.asset), fault.at_last[0].sensor), ()))
        moves = {move.sensor: move for move in fault.at_last}
        found = [
            Resemblance(max(likeness(moves, other.at_first), likeness(moves, other.at_last)), other)
            for other in candidates
            if _came_before(other, fault)
        ]
        alike = [each for each in found if each.likeness >= LEAST_LIKENESS]
        return sorted(alike, key=lambda each: (-each.likeness, -each.fault.raised_ms, each.fault.asset))

    def notes_on(self, fault: PastFault) -> list[Note]:
        """What names the fault, and what was done to its asset from its raise until a while after it. Oldest first."""
        with self._lock:
            notes = list(self._notes.get(fault.asset, {}).values())
            raises_ms = [other.raised_ms for other in self._faults.get(fault.asset, {}).values()]
        until_ms = float("inf")
        if fault.cleared_ms is not None:
            until_ms = min([fault.cleared_ms + AFTERMATH_MS, *(ms for ms in raises_ms if ms > fault.cleared_ms)])
        on_it = [note for note in notes if note.alarm_id == fault.id]
        on_its_asset = [note for note in notes if not note.alarm_id and fault.raised_ms <= note.time_ms < until_ms]
        return sorted(on_it + on_its_asset, key=attrgetter("time_ms"))

    def _keep_note(self, entry: Transition) -> None:
        command = entry.command
        if command is None or (command.action in _SILENT_UNLESS_EXPLAINED and not command.reason):
            return
        notes = self._notes[entry.alarm.asset]
        notes[command.id] = Note(
            entry.time_ms, command.action, command.user, command.reason, command.sensor, command.alarm_id
        )
        if len(notes) > MOST_NOTES:
            del notes[min(notes, key=lambda key: notes[key].time_ms)]

    def _keep_fault(self, entry: Transition) -> None:
        alarm = entry.alarm
        if alarm.raised_ms is None or not concerns_an_alarm(entry):
            return
        faults = self._faults[alarm.asset]
        its_id = fault_id(entry)
        if its_id not in faults:
            faults[its_id] = PastFault(alarm.asset, its_id, alarm.kind)
            self._count += 1
        faults[its_id].see(entry)
        self._file_by_sensor(faults[its_id])
        if self._count > MOST_FAULTS:
            self._drop_oldest()

    def _file_by_sensor(self, fault: PastFault) -> None:
        its_class = self._tree.class_of(fault.asset)
        for move in (*fault.at_first, *fault.at_last):
            self._by_sensor[its_class, move.sensor].add(fault)

    def _drop_oldest(self) -> None:
        """A tenth goes at once, so that this is seldom done."""
        faults = [fault for of_asset in self._faults.values() for fault in of_asset.values()]
        kept = sorted(faults, key=lambda fault: fault.verdict_entry or (0, 0))[MOST_FAULTS // 10 :]
        self._faults.clear()
        self._by_sensor.clear()
        for fault in kept:
            self._faults[fault.asset][fault.id] = fault
            self._file_by_sensor(fault)
        self._count = len(kept)
        self.is_full = True


def _came_before(other: PastFault, fault: PastFault) -> bool:
    """An alarm of the same asset that stood at the same time, or was handed over to this one, is the same trouble."""
    if other.raised_ms >= fault.raised_ms:
        return False
    if other.asset != fault.asset:
        return True
    return other.id != fault.handed_over_from and other.cleared_ms is not None and other.cleared_ms <= fault.raised_ms
