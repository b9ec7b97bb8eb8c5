"""The plant's alarms as they stood at an earlier time, pieced together from the journal."""

from typing import NamedTuple

from stream_ad.alarms.commands import Kind
from stream_ad.alarms.records import Transition
from stream_ad.console.history.filters import JournalFilter
from stream_ad.console.live.plant import PlantView
from stream_ad.console.state import ConsoleState

MOST_LOOKED_BACK = 20_000  # entries of the journal

_LOOKED_BACK_IN_PART = (
    "The journal could not be read back to its beginning. What stood from long before this shift, and has changed "
    "since, may be missing."
)


class EarlierPlant(NamedTuple):
    """It has the assets' alarms and their ignored and unwatched sensors, but no rows."""

    plant: PlantView
    gap: str | None  # why some may be missing


def plant_at(time_ms: int, branch: str, console: ConsoleState) -> EarlierPlant:
    """Each alarm is as its last entry until then left it.

    The console has that entry at hand for an alarm that stands unchanged, however old. For the rest it looks back.
    """
    looked_back, gap = console.history.read(JournalFilter(end_ms=time_ms, branch=branch), MOST_LOOKED_BACK)
    unchanged = [entry for entry in console.plant.standing_entries(branch) if entry.time_ms <= time_ms]
    latest: dict[tuple[str, Kind], Transition] = {}
    for entry in sorted([*looked_back, *unchanged], key=_sequence):
        latest[entry.alarm.asset, entry.alarm.kind] = entry
    plant = PlantView(console.tree)
    plant.see_transitions((entry, entry.time_ms) for entry in sorted(latest.values(), key=_sequence))
    return EarlierPlant(plant, gap and _LOOKED_BACK_IN_PART)


def _sequence(entry: Transition) -> int:
    return entry.sequence
