"""Warnings of settings that name a sensor which an asset does not have. A slip of the pen would else go unseen."""

import logging

from stream_ad.conditions import Condition
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.settings.sensor_names import is_named
from stream_ad.wording import did_you_mean, listed

log = logging.getLogger(__name__)


def warn_of_absent_sensors(asset: str, sensors: tuple[str, ...], settings: MonitorSettings) -> None:
    """Warn of each name or pattern in the settings that matches nothing that an asset reported in its whole warm-up."""
    in_condition = Condition.parse(settings.off_when).sensors if settings.off_when else ()
    absent = [("off_when", name) for name in in_condition if name not in sensors]
    for setting, patterns in (("inputs", settings.inputs), ("angles", settings.angles), ("states", settings.states)):
        absent += [(setting, each) for each in patterns if not any(is_named(sensor, [each]) for sensor in sensors)]
    for setting, name in dict.fromkeys(absent):
        log.warning("%s names %r, which %r does not report%s", setting, name, asset, advice_on_absent(name, sensors))


def advice_on_absent(name: str, sensors: tuple[str, ...]) -> str:
    """The end of a message about a name that an asset lacks: the closest of its sensors, or else a list of them."""
    return did_you_mean(name, sensors) or f"; it has {listed(sensors, 20)}"
