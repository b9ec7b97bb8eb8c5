"""What an entry of the journal is about. Each carries an alarm, also one that tells only of the asset's model."""

from stream_ad.alarms.commands import ENGINEERS_ACTIONS, NO_SUCH_ASSET, Command
from stream_ad.alarms.records import Event, Transition


def is_commissioning(event: Event, command: Command | None) -> bool:
    """Whether an entry is an engineer's command, applied or refused, or a note on the model."""
    return event == "noted" or (command is not None and command.action in ENGINEERS_ACTIONS)


def concerns_an_alarm(entry: Transition) -> bool:
    """Of the entries of commissioning, only a change of model can: it ends the alarms of the former model.

    Its entry does not say whether the alarm was over already, so one that is over counts as ended by it.
    """
    if entry.announced or not is_commissioning(entry.event, entry.command):
        return True
    applied = entry.command.action if entry.command and entry.event == "applied" else None
    return applied in ("deploy", "rollback") and entry.alarm.cleared_ms is not None


def ends_its_asset(entry: Transition) -> bool:
    """Whether there is no such asset after an entry: it has been retired, or has never reported."""
    retired = entry.event == "applied" and entry.command is not None and entry.command.action == "retire"
    return retired or entry.note == NO_SUCH_ASSET
