"""The units that a reading's message may state."""

from collections.abc import Iterable, Mapping

from stream_ad.settings.sensors import LONGEST_UNIT


def usable_units(stated: object, sensors: Iterable[str]) -> dict[str, str]:
    """Of whatever a source states, the units of these sensors that are short, printable text.

    Anything else is passed over, since a bad unit must not cost a reading.
    """
    if not isinstance(stated, Mapping):
        return {}
    units = {}
    for sensor in sensors:
        if isinstance(given := stated.get(sensor), str):
            unit = " ".join(given.split())
            if 0 < len(unit) <= LONGEST_UNIT and unit.isprintable():
                units[sensor] = unit
    return units
