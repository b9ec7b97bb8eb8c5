"""Guesses what a sensor measures, from the words of its name or description, and from its unit."""

import re
import unicodedata
from typing import NamedTuple, Self

from stream_ad.settings.sensors import SensorSettings

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")  # `HVTrafo_Phase1` has `HV`, `Trafo` and `Phase`


class SensorClues(NamedTuple):
    """What is written of a sensor."""

    words: frozenset[str]  # of its name and description, in lower case; also each two neighbours as one word
    unit: str  # in lower case and without spaces; empty if none is known

    @classmethod
    def of(cls, name: str, described: SensorSettings, stated_unit: str | None) -> Self:
        words = [word.lower() for word in _WORD.findall(f"{name} {described.description or ''}")]
        pairs = map(str.__add__, words, words[1:])
        unit = unicodedata.normalize("NFKC", described.unit or stated_unit or "")
        return cls(frozenset([*words, *pairs]), unit.lower().replace(" ", ""))

    def says(self, *words: str) -> bool:
        return not self.words.isdisjoint(words)

    @property
    def is_celsius(self) -> bool:
        return self.unit in ("°c", "oc", "degc", "celsius")

    @property
    def is_temperature(self) -> bool:
        if self.unit:
            return self.is_celsius or self.unit in ("°f", "degf", "k", "c", "f")
        return self.says("temp", "temperature", "temperatur", "thermocouple")

    @property
    def is_direction(self) -> bool:
        named = self.says("dir", "direction", "winddir", "yaw", "azimuth", "heading")
        return named and not self.is_temperature and not self.says("speed", "current", "pressure", "torque", "power")

    @property
    def is_wind_speed(self) -> bool:
        return self.says("windspeed", "anemometer", "ws") or (self.says("wind") and self.unit == "m/s")

    @property
    def is_humidity(self) -> bool:
        return self.says("humidity", "rh") and self.unit in ("%", "%rh")
