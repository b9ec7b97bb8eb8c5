"""Where an asset stands, by the outlooks of its sensors, and which of two assets needs attention first."""

from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import BaseModel, Field

from stream_ad.console.degradation.outlook import WINDOW_DAYS, SensorOutlook, sensor_outlook, window_ms
from stream_ad.storage.health import HealthRecords, SensorReviews
from stream_ad.storage.periods import DAY_MS
from stream_ad.storage.store import SensorDescription

SHIFTED = 1.5  # spreads, from which a sensor is listed without a trend
SOON_DAYS = 180  # a limit that is nearer than this ranks above any pace

HealthCondition = Literal["degrading", "shifted", "unjudged", "steady"]
UnjudgedReason = Literal["unread", "no_reviews", "old", "too_new", "changed", "unmeasured", "wandering"]


class NamedOutlook(SensorOutlook):
    """The outlook of one of an asset's sensors."""

    name: str
    described: SensorDescription

    @property
    def is_shifted(self) -> bool:
        return self.course != "wandering" and self.distance >= SHIFTED

    @property
    def order(self) -> tuple[int, float]:
        """Lowest for what is most pressing: a limit that is passed, then a near one, then pace, then distance."""
        if self.course != "degrading":
            return (3 if self.is_shifted else 4), -self.distance
        assert self.forecast and self.weekly_change
        pace = abs(self.weekly_change) / self.spread
        if self.forecast.outcome == "passed":
            return 0, -pace
        if self.forecast.likely_ms is not None and self.forecast.likely_ms - self.time_ms < SOON_DAYS * DAY_MS:
            return 1, self.forecast.likely_ms
        return 2, -pace


class AssetStanding(BaseModel):
    """An asset's line in the ranking."""

    asset: str
    condition: HealthCondition = Field(description="`shifted` is far from its reference, but not moving further.")
    reason: UnjudgedReason | None = Field(None, description="Why it is `unjudged`. `unread` passes by itself.")
    leading: NamedOutlook | None = Field(None, description="The most pressing sensor, if it is degrading or shifted.")
    others: int = Field(0, description="How many more sensors are degrading or shifted.")
    old_from_ms: int | None = Field(None, description="From when its reviews count as old.")

    def at(self, time_ms: int) -> "AssetStanding":
        """As it is to be shown then. Old reviews may still warn, but cannot vouch for an asset."""
        if self.leading or self.old_from_ms is None or time_ms < self.old_from_ms:
            return self
        return self.model_copy(update={"condition": "unjudged", "reason": "old"})


def reviews_until(
    records: HealthRecords, assets: Sequence[str], first_ms: int, last_ms: int
) -> dict[str, dict[str, SensorReviews]]:
    """All that the trends need, of assets whose last reviews lie between two times. Rare reviews need a longer past."""
    found = records.history(assets, first_ms - WINDOW_DAYS * DAY_MS, last_ms)
    windows_ms = {asset: max(map(window_ms, sensors.values())) for asset, sensors in found.items()}
    if seldom_reviewed := [asset for asset in found if windows_ms[asset] > WINDOW_DAYS * DAY_MS]:
        found |= records.history(seldom_reviewed, first_ms - max(windows_ms.values()), last_ms)
    return found


def named_outlooks(
    sensors: Mapping[str, SensorReviews], described: Mapping[str, SensorDescription]
) -> list[NamedOutlook]:
    """Those of an asset's sensors, the most pressing first."""
    outlooks = []
    for name, reviews in sensors.items():
        description = described.get(name, SensorDescription())
        outlook = sensor_outlook(reviews, description)
        outlooks.append(NamedOutlook.model_construct(**vars(outlook), name=name, described=description))
    return sorted(outlooks, key=lambda outlook: (outlook.order, outlook.name))


def asset_standing(asset: str, outlooks: Sequence[NamedOutlook]) -> AssetStanding:
    """From its `named_outlooks`. It is steady only if every sensor has been judged."""
    if not outlooks:
        return AssetStanding(asset=asset, condition="unjudged", reason="no_reviews")
    last_ms = max(outlook.time_ms for outlook in outlooks)
    outlooks = [outlook for outlook in outlooks if outlook.time_ms > last_ms - WINDOW_DAYS * DAY_MS]  # not retired
    old_from_ms = max(outlook.old_from_ms for outlook in outlooks)
    if troubled := [outlook for outlook in outlooks if outlook.course == "degrading" or outlook.is_shifted]:
        return AssetStanding(
            asset=asset,
            condition="degrading" if troubled[0].course == "degrading" else "shifted",
            leading=troubled[0].model_copy(update={"band": None}),
            others=len(troubled) - 1,
            old_from_ms=old_from_ms,
        )
    reason = _why_unjudged(outlooks, last_ms)
    condition: HealthCondition = "unjudged" if reason else "steady"
    return AssetStanding(asset=asset, condition=condition, reason=reason, old_from_ms=old_from_ms)


def _why_unjudged(outlooks: Sequence[NamedOutlook], last_ms: int) -> UnjudgedReason | None:
    if any(outlook.old_from_ms < last_ms for outlook in outlooks):
        return "unmeasured"
    if unknown := [outlook for outlook in outlooks if outlook.course == "unknown"]:
        return "too_new" if all(outlook.beginning == "window" for outlook in unknown) else "changed"
    return "wandering" if all(outlook.course == "wandering" for outlook in outlooks) else None
