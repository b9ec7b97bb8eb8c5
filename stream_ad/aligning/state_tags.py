"""The tags whose text is a state, and goes through the aligner as a code. Other text is left out before it."""

from collections import OrderedDict
from dataclasses import replace
from functools import lru_cache

import numpy as np

from stream_ad.aligning.aligner import REMEMBERED_TAGS
from stream_ad.aligning.tags import Tag, TagRules, full_name
from stream_ad.readings import Readings
from stream_ad.settings import Settings
from stream_ad.settings.states import all_state_names, is_state
from stream_ad.texts import are_codes, coded

REMEMBERED_TEXTS = 1 << 16


class StateTags:
    """Tells by the settings which tags are states, and remembers the texts that they have lately had.

    One thread may code values while another spells out rows.
    """

    def __init__(self, settings: Settings, default_asset: str | None = None) -> None:
        self.in_use = bool(all_state_names(settings))
        self._longest_name = 4 * settings.limits.name_length  # on which the aligner tries its rules
        self._rules = TagRules(settings.aligner.rules, default_asset)
        self._settings_of = lru_cache(settings.limits.assets)(settings.for_asset)
        self._texts: OrderedDict[float, str] = OrderedDict()  # by code, the latest last
        self.has_tag = lru_cache(REMEMBERED_TAGS)(self._has_tag)

    def has_sensor(self, asset: str, sensor: str) -> bool:
        return self.in_use and is_state(sensor, self._settings_of(asset))

    def coded(self, text: str) -> float:
        """A state's text as a value."""
        value = coded(text, self._texts)
        if value in self._texts:
            self._texts.move_to_end(value)
        if len(self._texts) > REMEMBERED_TEXTS:
            self._texts.popitem(last=False)
        return value

    def spelt_out(self, readings: Readings) -> Readings:
        """Rows of such values, with what their codes stand for."""
        if readings.texts or not self._texts:
            return readings
        codes = np.unique(readings.values[are_codes(readings.values)]).tolist()
        return replace(readings, texts={code: self._texts.get(code, "") for code in codes} or None)

    def _has_tag(self, tag: Tag) -> bool:
        target = self._rules.target(tag) if self.in_use and len(full_name(tag)) <= self._longest_name else None
        return target is not None and self.has_sensor(target.asset, target.sensor)
