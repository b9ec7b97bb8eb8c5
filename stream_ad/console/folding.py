"""Which entries of the journal are one event to an operator. The history and the load both count by these rules."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from stream_ad.alarms.outages import FEWEST_ASSETS, LONGEST_GAP_MS, gather
from stream_ad.alarms.records import Transition


def fold(journal: Sequence[Transition]) -> list[list[Transition]]:
    """Each entry alone, but for the same event on the assets of one outage. Events and entries are newest first."""
    alike: dict[object, list[Transition]] = defaultdict(list)
    for entry in _once_for_each_command(journal):
        deed = (entry.command.action, entry.command.user, entry.command.reason) if entry.command else None
        alike[entry.event, entry.announced, deed].append(entry)
    events = [sorted(event, key=order, reverse=True) for entries in alike.values() for event in _by_outage(entries)]
    return sorted(events, key=lambda event: order(event[0]), reverse=True)


def order(entry: Transition) -> tuple[int, str, int]:
    """Sorts the oldest first, and tells each entry from every other."""
    return entry.time_ms, entry.alarm.asset, entry.sequence


def _once_for_each_command(journal: Sequence[Transition]) -> Iterator[Transition]:
    """A command that touched several alarms is told by its first entry, or else by each that called an operator."""
    told = {entry.command.id for entry in journal if entry.command and entry.announced}
    for entry in sorted(journal, key=order):
        if entry.command is None or entry.announced:
            yield entry
        elif entry.command.id not in told:
            told.add(entry.command.id)
            yield entry


def _by_outage(entries: list[Transition]) -> Iterator[list[Transition]]:
    """`entries` are of one sort. An outage is raised once, even if its slower assets take longer to notice it."""
    entry_of = {id(entry.alarm): entry for entry in entries}
    outages, alone = gather(entry.alarm for entry in entries)
    yield from ([entry_of[id(alarm)]] for alarm in alone)
    for outage in outages:
        members = sorted((entry_of[id(alarm)] for alarm in outage.members), key=order)
        for run in [members] if members[0].event == "raised" else _in_quick_succession(members):
            if len({entry.alarm.asset for entry in run}) >= FEWEST_ASSETS:
                yield run
            else:
                yield from ([entry] for entry in run)


def _in_quick_succession(entries: list[Transition]) -> list[list[Transition]]:
    runs: list[list[Transition]] = []
    for entry in entries:
        if not runs or entry.time_ms - runs[-1][-1].time_ms > LONGEST_GAP_MS:
            runs.append([])
        runs[-1].append(entry)
    return runs
