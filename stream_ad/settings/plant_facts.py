"""What a configuration knows of the plant holds whichever model watches, so it joins a deployed one's settings."""

from collections.abc import Iterator, Mapping

from stream_ad.settings.monitor import MonitorSettings
from stream_ad.settings.sensors import UNDESCRIBED, SensorSettings

PLANT_FACTS = ("sensors", "holidays", "shutdowns", "no_data_s")
_ALARMING_KEYS = ("high", "low", "valid", "least_change")  # of a sensor


def with_plant_facts(
    own: MonitorSettings, configured: MonitorSettings, configured_before: Mapping[str, SensorSettings]
) -> MonitorSettings:
    """A deployed model's settings, with the configuration's facts. `configured_before` is as at the deployment.

    Where both describe a sensor the later word holds: the model's, unless the configuration has been edited since.
    """
    sensors = dict(configured.sensors)
    for name, table in own.sensors.items():
        sensors[name] = _joined(table, sensors.get(name, UNDESCRIBED), configured_before.get(name, UNDESCRIBED))
    facts = {
        "sensors": sensors,
        "holidays": tuple(dict.fromkeys(own.holidays + configured.holidays)),
        "shutdowns": tuple(dict.fromkeys(own.shutdowns + configured.shutdowns)),
        "no_data_s": configured.no_data_s or own.no_data_s,
    }
    return own.model_copy(update=facts)


def differing_keys(one: MonitorSettings, other: MonitorSettings, sensors: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """Each sensor and key that bears on alarms, and in which two tables of settings differ."""
    for name in sensors:
        first, second = one.sensor(name), other.sensor(name)
        yield from ((name, key) for key in _ALARMING_KEYS if getattr(first, key) != getattr(second, key))


def _joined(own: SensorSettings, configured: SensorSettings, before: SensorSettings) -> SensorSettings:
    edited = {key: value for key, value in configured if value != getattr(before, key)}
    joined = configured.model_copy(update=own.model_dump(exclude_none=True) | edited)
    if joined.low is None or joined.high is None or joined.low < joined.high:
        return joined
    later = configured if edited.keys() & {"high", "low"} else own
    return joined.model_copy(update={"high": later.high, "low": later.low})
