"""A short record of each past fault, kept in memory so that a search need not read the journal."""

import threading
from collections import defaultdict
from collections.abc import Iterable
from operator import attrgetter
from typing import NamedTuple

from stream_ad.alarms.commands import Action
from stream_ad.alarms.entries import concerns_an_alarm
from stream_ad.alarms.records import Transition, fault_id, on_an_earlier_fault
from stream_ad.console.seen_before.past_fault import PastFault
from stream_ad.console.seen_before.signatures import COMPARED_KINDS, LEAST_LIKENESS, likeness
from stream_ad.plant_tree import PlantTree

MOST_FAULTS = 100_000
MOST_NOTES = 1000  # of one asset
AFTERMATH_MS = 7 * 86_400_000  # for so long after a fault, what is done to its asset is taken to be about it

_SILENT_UNLESS_EXPLAINED: tuple[Action, ...] = ("acknowledge", "confirm", "dismiss", "unshelve", "export")


class Note(NamedTuple):
    """A comment or an action of somebody's."""

    time_ms: int
    action: Action
    user: str
    reason: str
    sensor: str | None
    alarm_id: str | None  # unset if it concerns the whole asset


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
        self._faults: defaultdict[str, dict[str, PastFault]] = defaultdict(dict)  # by asset and key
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
            with_id = [fault for fault in self._faults.get(asset, {}).values() if fault.id == alarm_id]
        return max(with_id, key=attrgetter("raised_ms"), default=None)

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
        key = _key(entry)
        if key not in faults:
            faults[key] = PastFault(alarm.asset, fault_id(entry), alarm.kind)
            self._count += 1
        faults[key].see(entry)
        self._file_by_sensor(faults[key])
        if self._count > MOST_FAULTS:
            self._drop_oldest()

    def _file_by_sensor(self, fault: PastFault) -> None:
        its_class = self._tree.class_of(fault.asset)
        for move in (*fault.at_first, *fault.at_last):
            self._by_sensor[its_class, move.sensor].add(fault)

    def _drop_oldest(self) -> None:
        """A tenth goes at once, so that this is seldom done."""
        keyed = [each for of_asset in self._faults.values() for each in of_asset.items()]
        kept = sorted(keyed, key=lambda each: each[1].verdict_entry or (0, 0))[MOST_FAULTS // 10 :]
        self._faults.clear()
        self._by_sensor.clear()
        for key, fault in kept:
            self._faults[fault.asset][key] = fault
            self._file_by_sensor(fault)
        self._count = len(kept)
        self.is_full = True


def _key(entry: Transition) -> str:
    """The first release, which wrote no `began_ms`, gave many faults one id. Each of its raises is a fault."""
    is_first_release = entry.alarm.began_ms is None and not on_an_earlier_fault(entry)
    return f"{entry.alarm.id} {entry.alarm.raised_ms}" if is_first_release else fault_id(entry)


def _came_before(other: PastFault, fault: PastFault) -> bool:
    """An alarm of the same asset that stood at the same time, or was handed over to this one, is the same trouble."""
    if other.raised_ms >= fault.raised_ms:
        return False
    if other.asset != fault.asset:
        return True
    return other.id != fault.handed_over_from and other.cleared_ms is not None and other.cleared_ms <= fault.raised_ms
