"""What an asset's view "Diagnose" shows. Its parts are separate routes, so that a page can ask for all at once."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from pydantic import Field

from stream_ad.console.api.assets import MOST_SENSORS, AssetTrends, PeriodQuery, asset_trends, newest_ms
from stream_ad.console.api.dependencies import Branch, InjectedState
from stream_ad.console.diagnosis.alarm_spans import AlarmSpans, alarm_spans
from stream_ad.console.diagnosis.axes import Axes, suggested_axes
from stream_ad.console.diagnosis.peers import PeerTrends, peer_trends
from stream_ad.console.diagnosis.roles import SensorRoles
from stream_ad.console.diagnosis.scatter import Scatter, SensorPair
from stream_ad.storage.store import LATEST_MS

router = APIRouter(prefix="/diagnosis")

SUGGESTED_SENSORS = 4


class SensorsQuery(PeriodQuery):
    """Which asset, period and sensors to chart."""

    sensor: list[str] = Field([], max_length=MOST_SENSORS, description="The first four measurements if none is named.")


class ScatterQuery(PeriodQuery):
    """Which two sensors to plot, and which readings count as healthy."""

    x: str
    y: str
    onset_ms: int | None = Field(None, ge=0, le=LATEST_MS, description="Of the fault that is being looked into.")
    healthy_start_ms: int | None = Field(None, ge=0, le=LATEST_MS)
    healthy_end_ms: int | None = Field(None, ge=0, le=LATEST_MS, description="Both unset: before the period and onset.")

    def healthy_period(self) -> tuple[int, int] | None:
        start_ms, end_ms = self.healthy_start_ms, self.healthy_end_ms
        if start_ms is None and end_ms is None:
            return None
        if start_ms is None or end_ms is None or start_ms > end_ms:
            raise HTTPException(422, "healthy_start_ms: The healthy period needs a start, and an end after it.")
        return start_ms, end_ms


class PeersQuery(PeriodQuery):
    """Which sensor to compare, and with the peers of which branch."""

    sensor: str
    branch: Branch = ""


class Diagnosis(AssetTrends):
    """An asset's trends, and the alarms to mark on them."""

    alarms: AlarmSpans


@router.get("")
def diagnosis(console: InjectedState, query: Annotated[SensorsQuery, Query()]) -> Diagnosis:
    """An asset's scores, just the named sensors, and its alarms over a period."""

    def choose(names: list[str], roles: SensorRoles) -> list[str]:
        explaining = {*roles.inputs, *roles.states}
        measurements_first = sorted(names, key=lambda name: (name in explaining, name in roles.angles))
        return list(dict.fromkeys(query.sensor)) or measurements_first[:SUGGESTED_SENSORS]

    start_ms, end_ms = query.ends(console)
    trends = asset_trends(console, query.asset, start_ms, end_ms, choose)
    return Diagnosis(**vars(trends), alarms=alarm_spans(console, query.asset, start_ms, end_ms))


@router.get("/axes")
def axes(console: InjectedState, asset: str, y: str | None = None) -> Axes:
    """The sensor that `y` has lately followed most closely. Without `y`, the two that are closest."""
    return suggested_axes(console, asset, y, newest_ms(console, asset))


@router.get("/scatter")
def scatter(console: InjectedState, query: Annotated[ScatterQuery, Query()]) -> Scatter:
    """Up to 600 recent readings of one sensor against another, and up to 2,000 healthy ones."""
    pair = SensorPair(console, query.asset, query.x, query.y)
    return pair.scatter(query.ends(console), query.onset_ms, query.healthy_period())


@router.get("/peers")
def peers(console: InjectedState, query: Annotated[PeersQuery, Query()]) -> PeerTrends:
    """One sensor's trend on an asset, and on the nearest assets of its class."""
    return peer_trends(console, query.asset, query.sensor, query.branch, query.ends(console))
