"""The fleet, one asset, and its trends."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel, Field

from stream_ad.console.api.given import TheRoom
from stream_ad.console.assets import AssetSummary, Condition
from stream_ad.console.board import Overview
from stream_ad.console.feed import now_ms
from stream_ad.console.room import Room
from stream_ad.storage.store import LATEST_MS, LastValues, ScoreTrend, SensorTrend

router = APIRouter()

POINTS = 400
MOST_SENSORS = 12


class TrendQuestion(BaseModel):
    asset: str
    span_ms: int = Field(900_000, ge=1000, le=366 * 86_400_000)
    end_ms: int | None = Field(None, ge=0, le=LATEST_MS, description="The asset's newest reading if unset.")
    sensor: list[str] = Field([], max_length=MOST_SENSORS, description="These come first; others follow, up to 12.")


class NamedTrend(BaseModel):
    name: str
    trend: SensorTrend


class Trends(BaseModel):
    start_ms: int
    end_ms: int
    scores: ScoreTrend
    sensors: list[NamedTrend]
    sensor_names: list[str] = Field(description="All that the asset has.")


@router.get("/assets")
def overview(
    room: TheRoom,
    search: str = "",
    condition: Condition | None = None,
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
) -> Overview:
    """The assets whose names hold `search`, worst first. `offset` and `limit` apply within each condition."""
    return room.board.overview(search, condition, offset, limit)


@router.get("/asset")
def asset(room: TheRoom, asset: str) -> AssetSummary:
    """One asset as it stands now."""
    if summary := room.board.asset(asset):
        return summary
    raise HTTPException(404, "No asset of this name is known.")


@router.get("/trends")
def trends(room: TheRoom, question: Annotated[TrendQuestion, Query()]) -> Trends:
    """An asset's scores and sensors from the store, in 400 intervals at most."""
    end_ms = _newest_ms(room, question.asset) if question.end_ms is None else question.end_ms
    period = max(end_ms - question.span_ms, 0), end_ms
    names = room.store.sensor_names(question.asset)
    shown = list(dict.fromkeys([*(name for name in question.sensor if name in names), *names]))[:MOST_SENSORS]
    found = room.store.sensor_trends(question.asset, shown, *period, POINTS)
    return Trends(
        start_ms=period[0],
        end_ms=end_ms,
        scores=room.store.score_trend(question.asset, *period, POINTS),
        sensors=[NamedTrend(name=name, trend=found[name]) for name in shown],
        sensor_names=names,
    )


@router.get("/values")
def values(room: TheRoom, asset: str, end_ms: Annotated[int, Query(ge=0, le=LATEST_MS)] = LATEST_MS) -> LastValues:
    """An asset's last stored readings up to a time, as they were read. A trend has only each interval's mean."""
    return room.store.last_values(asset, end_ms)


def _newest_ms(room: Room, name: str) -> int:
    if (summary := room.board.asset(name)) and summary.time_ms is not None:
        return summary.time_ms
    stored = room.store.latest_scores(name)
    return stored[name].time_ms if name in stored else now_ms()
