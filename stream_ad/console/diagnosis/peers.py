"""One sensor on an asset, and on the other assets of its class."""

from concurrent.futures import ThreadPoolExecutor

from pydantic import BaseModel, Field

from stream_ad.console.diagnosis.roles import mixes_totals_with_increments, sensor_roles
from stream_ad.console.state import ConsoleState
from stream_ad.storage.store import LATEST_MS, SensorDescription, SensorTrend

MOST_PEERS = 8
_POINTS = 200
_THREADS = 4  # each waits for the store


class AssetTrend(BaseModel):
    """The sensor on one asset."""

    asset: str
    unit: str
    totaliser: bool = Field(description="The trend has increments where it was scored, and totals elsewhere.")
    trend: SensorTrend


class PeerTrends(BaseModel):
    """What the chart of a sensor on an asset's peers shows."""

    sensor: str
    start_ms: int
    end_ms: int
    own: AssetTrend
    peers: list[AssetTrend] = Field(description="Those of the 8 nearest in the tree that have values of the sensor.")
    without: list[str] = Field(description="Those of the 8 that have none in this period.")
    further: int = Field(description="How many more peers there are.")


def peer_trends(console: ConsoleState, asset: str, sensor: str, branch: str, period: tuple[int, int]) -> PeerTrends:
    """The sensor's trend on the asset, and on its nearest peers within a branch."""
    start_ms, end_ms = period
    all_peers = console.tree.peers(asset, console.plant.names(branch))
    angles = sensor_roles(console, asset, [sensor]).angles

    def trend_on(name: str) -> AssetTrend:
        trend = console.store.sensor_trends(name, [sensor], start_ms, end_ms, _POINTS, angles)[sensor]
        unit = console.store.descriptions(name, LATEST_MS).get(sensor, SensorDescription()).unit
        return AssetTrend(asset=name, unit=unit, totaliser=mixes_totals_with_increments(trend), trend=trend)

    with ThreadPoolExecutor(_THREADS) as pool:
        own, *nearest = pool.map(trend_on, [asset, *all_peers[:MOST_PEERS]])
    return PeerTrends(
        sensor=sensor,
        start_ms=start_ms,
        end_ms=end_ms,
        own=own,
        peers=[peer for peer in nearest if peer.trend.times_ms],
        without=[peer.asset for peer in nearest if not peer.trend.times_ms],
        further=len(all_peers) - len(nearest),
    )
