"""Which transitions of the journal are one event to an operator. The history and the load both count by these rules."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from stream_ad.alarms.outages import FEWEST_ASSETS, LONGEST_GAP_MS, gather
from stream_ad.alarms.records import Transition

JournalKey = tuple[int, str, int]


def journal_order(transition: Transition) -> JournalKey:
    """A key that sorts the oldest first, and that no two transitions share."""
    return transition.time_ms, transition.alarm.asset, transition.sequence


def group_into_events(journal: Sequence[Transition]) -> list[list[Transition]]:
    """The events of a journal, newest first, each as a list of its transitions, newest first.

    Most events have one transition. The same thing happening to all the assets of an outage is one event.
    """
    alike: dict[object, list[Transition]] = defaultdict(list)
    for transition in _once_for_each_command(journal):
        command = transition.command
        operators_action = (command.action, command.user, command.reason) if command else None
        alike[transition.event, transition.announced, operators_action].append(transition)
    events = [
        sorted(event, key=journal_order, reverse=True)
        for transitions in alike.values()
        for event in _group_by_outage(transitions)
    ]
    return sorted(events, key=lambda event: journal_order(event[0]), reverse=True)


def _once_for_each_command(journal: Sequence[Transition]) -> Iterator[Transition]:
    """The journal, oldest first, without the repeats of a command that touched several of an asset's alarms.

    Such a command is shown by each of its transitions that called an operator, or by its first if none did. A change
    of settings for a class of assets is shown for each of them.
    """
    shown_commands = {(each.alarm.asset, each.command.id) for each in journal if each.command and each.announced}
    for transition in sorted(journal, key=journal_order):
        if transition.command is None or transition.announced:
            yield transition
        elif (command_on_asset := (transition.alarm.asset, transition.command.id)) not in shown_commands:
            shown_commands.add(command_on_asset)
            yield transition


def _group_by_outage(transitions: list[Transition]) -> Iterator[list[Transition]]:
    """Split into events transitions that all record the same thing, such as a raise or one user's acknowledgement."""
    transition_of = {id(transition.alarm): transition for transition in transitions}
    outages, alone = gather(transition.alarm for transition in transitions)
    for alarm in alone:
        yield [transition_of[id(alarm)]]
    for outage in outages:
        members = sorted((transition_of[id(alarm)] for alarm in outage.members), key=journal_order)
        # An outage is raised once, even if its slower assets take longer to notice it.
        runs = [members] if members[0].event == "raised" else _split_at_pauses(members)
        for run in runs:
            if len({transition.alarm.asset for transition in run}) >= FEWEST_ASSETS:
                yield run
            else:
                yield from ([transition] for transition in run)


def _split_at_pauses(transitions: list[Transition]) -> list[list[Transition]]:
    """Split transitions, given oldest first, into runs in which each follows the one before it closely."""
    runs: list[list[Transition]] = []
    for transition in transitions:
        if not runs or transition.time_ms - runs[-1][-1].time_ms > LONGEST_GAP_MS:
            runs.append([])
        runs[-1].append(transition)
    return runs
