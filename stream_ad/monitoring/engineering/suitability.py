"""Whether a model suits an asset, by what that has lately reported."""

import numpy as np

from stream_ad.errors import StreamAdError
from stream_ad.monitoring.cohorts.replaying import latest_values
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.models.cards import ModelCard
from stream_ad.monitoring.models.deployments import misfit
from stream_ad.wording import listed

LATELY_ROWS = 100
PERIOD_ROWS = 10  # that show how often an asset reports


def check_suits(fleet: Fleet, asset_id: int, card: ModelCard) -> None:
    """Raise `StreamAdError` if the model is for other sensors or another rate. A new asset cannot tell yet."""
    if not fleet.silence.rows[asset_id]:
        return
    if reason := misfit(card, fleet.assets.sensors[asset_id], _period_ms(fleet, asset_id)):
        raise StreamAdError(reason)
    silent = _silent_sensors(fleet, asset_id) - {*fleet.alarms.of(asset_id).ignored_sensors}
    lacking = [sensor for sensor in card.watched if sensor in silent]
    if 2 * len(lacking) > len(card.watched):  # a few that are out of order are no reason
        raise StreamAdError(f"the model is for other sensors: the asset has had no values of {listed(lacking)} lately")


def _period_ms(fleet: Fleet, asset_id: int) -> float | None:
    if place := fleet.models.find(asset_id):
        return float(place.cohort.instruments.period_ms[place.slot])
    warm_up = fleet.warm_ups[asset_id]
    return float(np.median(np.diff(warm_up.times_ms[: warm_up.rows]))) if warm_up.rows >= PERIOD_ROWS else None


def _silent_sensors(fleet: Fleet, asset_id: int) -> set[str]:
    """Those that are known to have had no value in the asset's latest rows, such as the old names of renamed tags."""
    reported = fleet.assets.sensors[asset_id]
    warm_up, place = fleet.warm_ups.get(asset_id), fleet.models.find(asset_id)
    if warm_up and (warm_up.rows >= LATELY_ROWS or (warm_up.rows and place is None)):
        with_values = np.flatnonzero(np.isfinite(warm_up.values[: warm_up.rows][-LATELY_ROWS:]).any(0))
        return {*reported} - {reported[column] for column in with_values}
    if place is None:
        return set()

    # A value of a sensor that the model does not watch would have begun a warm-up, unless the model is settled.
    silent = set() if warm_up or fleet.orders.is_settled(asset_id) else {*reported} - {*place.member.sensors}
    latest = latest_values(*place, LATELY_ROWS)
    if len(latest) == LATELY_ROWS:
        silent |= {
            sensor for sensor, values in zip(place.member.sensors, latest.T, strict=True) if np.isnan(values).all()
        }
    return silent
