"""The settings with which an asset is watched, as the scorer lays them over one another, and where each comes from."""

from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any, Literal

from stream_ad.alarms.records import Commissioning
from stream_ad.monitoring.models.cards import ModelCard
from stream_ad.settings import Settings
from stream_ad.settings.changes import Changes, as_json, changed, check_changes, spelt_out_for, with_changes
from stream_ad.settings.key_paths import KeyPath, flattened
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.settings.plant_facts import PLANT_FACTS, with_plant_facts

SettingSource = Literal["default", "configuration", "model", "live", "producer"]

DEFAULTS = flattened(as_json(MonitorSettings()))


class SettingsInForce:
    """One asset's layers: the configuration, then a deployed model's own settings, then the live changes.

    The configuration is the console's, so all this is true only if the scorers have the same.
    """

    def __init__(self, configuration: Settings, asset: str, now: Commissioning, card: ModelCard | None) -> None:
        self.commissioning = now
        self.configured = configuration.for_asset(asset)
        self.without_changes = self.configured
        if card:
            self.without_changes = with_plant_facts(card.own_settings(), self.configured, self.configured.sensors)
        self.settings = changed(self.without_changes, now.settings)
        self.live = flattened(now.settings)
        self._has_card = card is not None
        self._configuration = configuration
        self._asset = asset

    def value(self, path: KeyPath) -> Any:
        """As JSON holds it, and `None` if it is unset."""
        return _value_at(self.settings, path)

    def value_without_changes(self, path: KeyPath) -> Any:
        return _value_at(self.without_changes, path)

    def source(self, path: KeyPath) -> SettingSource:
        """The topmost layer that gives a key its value. A sensor's key may have it from a pattern's table."""
        value = self.value(path)
        if path in self.live or value != self.value_without_changes(path):
            return "live"
        if self._has_card and (path[0] not in PLANT_FACTS or value != _value_at(self.configured, path)):
            return "model"
        return "configuration" if path in self._spelt_out or value != DEFAULTS.get(path) else "default"

    def table(self, path: KeyPath) -> str:
        """The table of the configuration that has the last word on a key. It is empty if none spells it out."""
        for pattern, override in reversed(self._configuration.assets.items()):
            if fnmatchcase(self._asset, pattern) and path in flattened(override):
                return f'[assets."{pattern}"]'
        return "[monitor]" if path in self._spelt_out else ""

    def check(self, asked: Changes) -> None:
        """Raise `StreamAdError` for changes that a scorer would refuse, as far as that does not depend on the model."""
        check_changes(asked)
        together = with_changes(self.commissioning.settings, asked)
        check_changes(together)
        changed(self.without_changes, together)

    @cached_property
    def _spelt_out(self) -> dict[KeyPath, Any]:
        return flattened(spelt_out_for(self._configuration, self._asset))


def _value_at(settings: MonitorSettings, path: KeyPath) -> Any:
    if path[0] == "sensors" and len(path) == 3:
        _, sensor, key = path
        return settings.sensor(sensor).model_dump(mode="json").get(key)
    table = MonitorSettings.model_construct(**{path[0]: getattr(settings, path[0])})
    return flattened(as_json(table)).get(path)
