"""The demo site's settings, over which the user's are laid."""

from pathlib import Path
from typing import Any

from producers.simulator.descriptions import SENSORS
from stream_ad.settings import Settings, merged

SITE: dict[str, Any] = {
    "device": "cpu",
    "plant": {"table": Path(__file__).with_name("assets.csv")},
    "monitor": {"sensors": SENSORS},
    "assets": {
        "fan-*": {
            "warmup": "21d",
            "inputs": ["air_temp_c", "speed_rpm"],
            "sensors": {"vibration_mm_s": {"least_change": 0.3}, "bearing_temp_c": {"least_change": 2}},
        }
    },
    "writer": {"sensor_interval_s": 0},
    "console": {"role_without_login": "engineer"},
}
# A configuration may be that of a real plant, whose machines have no place among the simulated ones.
NO_PRODUCERS = {"standalone": {"producers": ()}}


def demo_settings(given: Settings) -> Settings:
    """The site's settings, but for those that the user has set."""
    return Settings.model_validate(merged(SITE, given.model_dump(exclude_unset=True), NO_PRODUCERS))
