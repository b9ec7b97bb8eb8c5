"""Gathers what the console knows of one asset's model: its journal, its version, and its settings."""

import json
from functools import cached_property

from stream_ad.alarms.records import Transition
from stream_ad.conditions import Condition
from stream_ad.console.engineering.episodes import AlarmEpisode, judged_episodes
from stream_ad.console.engineering.in_force import SettingsInForce
from stream_ad.console.engineering.topic_rows import WatchedAsset
from stream_ad.console.engineering.versions import lineage
from stream_ad.console.history.filters import JournalFilter
from stream_ad.console.live.asset import AssetSummary
from stream_ad.console.state import ConsoleState
from stream_ad.settings.plant_facts import PLANT_FACTS


class LiveModel:
    """An asset's model at one moment. Making it reads the asset's whole journal."""

    def __init__(self, console: ConsoleState, asset: AssetSummary) -> None:
        self.console = console
        self.asset = asset
        newest_first, self.gap = console.history.read(JournalFilter(asset=asset.name))
        self.journal: list[Transition] = sorted(newest_first, key=lambda entry: (entry.time_ms, entry.sequence))
        self.lineage = lineage(self.journal, asset.commissioning)

    @cached_property
    def in_force(self) -> SettingsInForce:
        asset = self.asset
        return SettingsInForce(self.console.settings, asset.name, asset.commissioning, self.lineage.current.card)

    def episodes(self, start_ms: int, end_ms: int) -> list[AlarmEpisode]:
        """The alarms of the asset's models that stood at some time in a period, oldest first."""
        return [each for each in judged_episodes(self.journal) if each.overlaps(start_ms, end_ms)]

    @property
    def lacks_card(self) -> bool:
        """A model is deployed, but the journal does not say with which settings."""
        return bool(self.lineage.current.model) and self.lineage.current.card is None

    @property
    def watched(self) -> WatchedAsset:
        """A sensor that tells a stop is read even if it is ignored, or the stops would be learnt."""
        off_when = self.in_force.settings.off_when
        telling_stops = Condition.parse(off_when).sensors if off_when else ()
        ignored = {*self.asset.ignored_sensors} - {*telling_stops}
        return WatchedAsset(self.asset.name, ignored, self.asset.renamed_sensors)

    @property
    def tuning(self) -> str:
        """A text that changes with the model, and with those live changes that a deployment would end."""
        return self._as_text({path: value for path, value in self.in_force.live.items() if path[0] not in PLANT_FACTS})

    @property
    def watching(self) -> str:
        """A text that changes with all that bears on what the model detects."""
        words = ("description", "unit")
        return self._as_text({path: value for path, value in self.in_force.live.items() if path[-1] not in words})

    def _as_text(self, changes: dict[tuple[str, ...], object]) -> str:
        version = self.lineage.current
        return json.dumps([version.model, version.since_ms, sorted(changes.items())])
