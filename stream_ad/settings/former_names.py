"""A renamed sensor keeps its old name, so what the settings say of the new name is passed on to that."""

from collections.abc import Mapping

from stream_ad.conditions import with_names
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.settings.sensor_names import is_named
from stream_ad.settings.sensors import UNDESCRIBED, SensorSettings


def under_old_names(settings: MonitorSettings, renamed: Mapping[str, str]) -> MonitorSettings:
    """For an asset whose sensors have these new names, by old name. Where the two differ, the old name's holds."""
    if not renamed:
        return settings
    sensors = dict(settings.sensors)
    for old, new in renamed.items():
        if (of_the_new := settings.sensor(new)) != UNDESCRIBED:
            sensors[old] = _joined(settings.sensor(old), of_the_new)
    old_names = {new: old for old, new in renamed.items()}
    passed_on = {
        "sensors": sensors,
        "inputs": _with_old_names(settings.inputs, old_names),
        "angles": _with_old_names(settings.angles, old_names),
        "states": _with_old_names(settings.states, old_names),
        "off_when": settings.off_when and with_names(settings.off_when, old_names),
    }
    return settings.model_copy(update=passed_on)


def _joined(of_the_old: SensorSettings, of_the_new: SensorSettings) -> SensorSettings:
    joined = of_the_new.model_copy(update=of_the_old.model_dump(exclude_none=True))
    if joined.low is None or joined.high is None or joined.low < joined.high:
        return joined
    return joined.model_copy(update={"low": of_the_old.low, "high": of_the_old.high})


def _with_old_names(patterns: tuple[str, ...], old_names: Mapping[str, str]) -> tuple[str, ...]:
    return (*patterns, *(old for new, old in old_names.items() if is_named(new, patterns)))
