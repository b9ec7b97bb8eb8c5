"""Asks the console's index about each known fault, as the journal stood when it was raised and when it was over."""

from collections.abc import Iterator
from statistics import fmean
from typing import Literal, NamedTuple

from benchmarks.seen_before.faults import KnownFault, LabelledJournal
from stream_ad import Settings
from stream_ad.alarms.records import Transition
from stream_ad.console.seen_before.index import FaultIndex
from stream_ad.console.seen_before.past_fault import PastFault
from stream_ad.plant_tree import PlantTree

Moment = Literal["raised", "cleared"]


class Search(NamedTuple):
    """What was found for one fault."""

    chance: float  # the share of the earlier alarms of its class that were of its kind
    shown: list[bool]  # for each one that was found, nearest first, whether it was


def searches(journal: LabelledJournal, moment: Moment) -> Iterator[Search]:
    """One for each fault that raised an anomaly. An alarm outside any fault can be found, and is then of no kind."""
    tree = PlantTree(Settings().plant)
    index = FaultIndex(tree)
    truth: dict[PastFault, KnownFault | None] = {}
    asked = set()
    for entry in sorted(journal.entries, key=lambda each: (each.time_ms, each.sequence)):
        index.see([entry])
        fault = index.fault(entry.alarm.asset, entry.alarm.id)
        if fault is None:
            continue
        truth[fault] = known = truth.get(fault) or _known_at(entry, journal)
        if known is None or known in asked or entry.event != moment or fault.kind != "anomaly":
            continue
        asked.add(known)
        # An earlier alarm of this very fault would be too easy an answer.
        is_same_kind = {
            other: its_truth is not None and its_truth.kind == known.kind
            for other, its_truth in truth.items()
            if its_truth != known
            and other.raised_ms < fault.raised_ms
            and tree.class_of(other.asset) == tree.class_of(fault.asset)
        }
        shown = [is_same_kind[each.fault] for each in index.resembling(fault) if each.fault in is_same_kind]
        yield Search(sum(is_same_kind.values()) / max(len(is_same_kind), 1), shown)


def share_right(found: list[Search]) -> float:
    """Of the faults of a kind that had raised an alarm before. To show nothing for one counts as a miss."""
    return fmean(search.shown[:1] == [True] for search in found if search.chance)


def figures(found: list[Search]) -> dict[str, str]:
    repeats = [search for search in found if search.chance]
    firsts = [search for search in found if not search.chance]
    first_three = [is_same for search in repeats for is_same in search.shown[:3]]
    return {
        "nearest is of the same kind": f"{share_right(found):.1%} of {len(repeats)}",
        "by chance": f"{fmean(search.chance for search in repeats):.0%}",
        "nothing shown": str(sum(not search.shown for search in repeats)),
        "of the first three": f"{fmean(first_three):.1%}",
        "first of a kind, nothing shown": f"{sum(not search.shown for search in firsts)} of {len(firsts)}",
    }


def _known_at(entry: Transition, journal: LabelledJournal) -> KnownFault | None:
    during = (fault for fault in journal.faults if fault.start_ms <= entry.time_ms <= fault.end_ms)
    return next((fault for fault in during if fault.asset == entry.alarm.asset), None)
