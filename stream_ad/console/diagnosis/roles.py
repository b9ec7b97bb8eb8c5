"""Which of an asset's sensors are no plain measurements, and so are charted in another way."""

from collections.abc import Sequence
from itertools import pairwise

from pydantic import BaseModel, Field

from stream_ad.console.state import ConsoleState
from stream_ad.settings.sensor_names import is_named
from stream_ad.storage.store import SensorTrend

_TOTAL_OVER_INCREMENT = 10  # a total is at least this many times the largest increment that was expected
_RISING_SHARE = 0.9  # of a total's steps. The rest may be resets


class SensorRoles(BaseModel):
    """The sensors that the console's settings, and the asset's live changes, give a role."""

    inputs: list[str] = Field(description="They explain the others, and are never blamed.")
    angles: list[str] = Field(description="Directions in degrees.")
    states: list[str] = Field(description="Those that are numbers. A state that is text has no stored value.")


def sensor_roles(console: ConsoleState, asset: str, sensors: Sequence[str]) -> SensorRoles:
    """The roles among `sensors`."""
    settings = console.settings.for_asset(asset)
    summary = console.plant.asset(asset)
    live_changes = summary.commissioning.settings if summary else {}

    def named_in(setting: str) -> list[str]:
        patterns = live_changes.get(setting, getattr(settings, setting))
        return [sensor for sensor in sensors if is_named(sensor, patterns)]

    return SensorRoles(inputs=named_in("inputs"), angles=named_in("angles"), states=named_in("states"))


def mixes_totals_with_increments(trend: SensorTrend) -> bool:
    """Whether a trend is a totaliser's, which is stored as its increment where it was scored and else as its total.

    The store does not say which sensors are totalisers. Totals give themselves away: they tower over all that is
    expected, and keep rising.
    """
    increments = [abs(expected) for expected in trend.expected if expected is not None]
    if not increments:
        return False
    totals = [highest for highest in trend.highest if highest > _TOTAL_OVER_INCREMENT * max(increments)]
    has_unscored_total = any(
        expected is None and highest >= min(totals, default=float("inf"))
        for expected, highest in zip(trend.expected, trend.highest, strict=True)
    )
    if not has_unscored_total or len(set(totals)) < 2:
        return False
    steps_up = sum(later >= earlier for earlier, later in pairwise(totals))
    return steps_up >= _RISING_SHARE * (len(totals) - 1)
