"""What a snapshot's JSON says of each asset. The names of these fields are part of the format."""

from collections.abc import Mapping
from typing import NamedTuple

from pydantic import BaseModel

from stream_ad.alarms.asset_alarms import AssetAlarms
from stream_ad.alarms.breaches import Breaches
from stream_ad.monitoring.cohorts.design import ModelSpec
from stream_ad.monitoring.input.presence import SavedPresence
from stream_ad.monitoring.orders import Orders
from stream_ad.settings.monitor import FITTING_SETTINGS

WARM_UP_PART, WAITING_PART = "warm_up", "waiting_rows"


class StackPlace(NamedTuple):
    """Where some of an asset's arrays are."""

    stack: int
    place: int  # along the first axis of that stack's arrays


class ModelEntry(BaseModel):
    """A model's `ModelSpec`, and where its arrays are."""

    at: StackPlace
    settings: str  # those that it was fitted with, as JSON
    rows: int | None = None  # of its warm-up, where those settings do not say
    pattern_count: int
    pattern_digest: int
    borrowed: bool
    statistics: dict[str, int | None]  # how many each component has, in order; None where format 1 did not record it

    @classmethod
    def of(cls, spec: ModelSpec, statistics: Mapping[str, int], at: StackPlace) -> "ModelEntry":
        return cls(
            at=at,
            settings=spec.settings.model_dump_json(include={*FITTING_SETTINGS}),
            rows=None if spec.rows == spec.settings.warmup else spec.rows,
            pattern_count=spec.pattern_count,
            pattern_digest=spec.pattern_digest,
            borrowed=spec.borrowed,
            statistics=dict(statistics),
        )


class AssetEntry(BaseModel):
    """One asset of a snapshot."""

    alarms: AssetAlarms
    sensors: tuple[str, ...]
    at: StackPlace  # its slot of the parts that span the fleet
    units: dict[str, str] = {}  # that its readings have stated, by sensor
    states: dict[str, list[str]] = {}  # the texts that its states have had, by sensor
    breaches: Breaches | None = None  # of its sensors' plain limits
    waiting_at: StackPlace | None = None  # the rows that wait for their turn
    warm_up_at: StackPlace | None = None
    warm_up_wanted: bool = False
    warm_up_left_out: int = 0
    warm_up_calm_rows: int = 0
    model: ModelEntry | None = None
    before_accept: ModelEntry | None = None  # the model that an undo would bring back
    orders: Orders | None = None
    undated: bool = False  # as in `OrderBook`
    presence: SavedPresence = SavedPresence()
    stuck_left_out: dict[str, float] | None = None  # these two as in `Fleet`
    before_loss: ModelEntry | None = None
    orders_before_deployment: Orders | None = None  # these two are what a rollback would bring back
    model_before_deployment: ModelEntry | None = None
