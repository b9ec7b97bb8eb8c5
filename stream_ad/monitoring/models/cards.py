"""What a model says of itself. The names of these fields are part of the model file's format."""

from typing import Any, Literal

from stream_ad.alarms.records import FrozenModel
from stream_ad.settings.changes import changed
from stream_ad.settings.monitor import MonitorSettings

SensorRole = Literal["watched", "input", "constant", "counter", "sparse", "state", "text"]


class HistoryStretch(FrozenModel):
    """A stretch of the asset's history, from its first row to its last."""

    start_ms: int
    end_ms: int
    rows: int
    why: str = ""  # it was left out, or looks unhealthy


class SmallestFault(FrozenModel):
    """The smallest planted fault of one kind that was called, and blamed on its sensor."""

    size: float | None  # in plant units; a drift's is how far it had come by then. None if even the largest was missed
    delay_ms: int | None  # from its start to the call, counting only the time in which the machine ran
    largest_tried: float


class SensorCard(FrozenModel):
    """What the model knows of one sensor."""

    name: str
    role: SensorRole = "watched"  # a `sparse` one had too few values to be in the model
    unit: str = ""
    description: str = ""
    spread: float | None = None  # its own standard deviation, without outliers
    unexplained: float | None = None  # the same of what the others leave of it
    explained_by: tuple[str, ...] = ()
    step: SmallestFault | None = None  # None if it was not measured
    drift: SmallestFault | None = None

    @property
    def explained(self) -> float | None:
        """The share of its variance that the others explain, from 0 to 1."""
        if not self.spread or self.unexplained is None:
            return None
        return max(1 - (self.unexplained / self.spread) ** 2, 0) if self.explained_by else 0


class PlantingMethod(FrozenModel):
    """How the smallest faults were measured."""

    starts_ms: tuple[int, ...]  # the places in the history at which each fault was planted
    frozen: bool  # the model learnt nothing meanwhile
    step_ms: int  # how long a step was given to be called
    drift_ms: int  # and a drift


class ModelCard(FrozenModel):
    """One asset's model, for an engineer to review."""

    asset: str
    origin: Literal["trained", "exported"]
    watched: tuple[str, ...]  # the sensors of its arrays, in their order
    period_ms: float
    settings: dict[str, Any]  # the whole table `[monitor]` that it watches with
    periods: tuple[HistoryStretch, ...] = ()  # that it has learnt
    left_out: tuple[HistoryStretch, ...] = ()
    unhealthy: tuple[HistoryStretch, ...] = ()  # those that look so and were learnt all the same
    sensors: tuple[SensorCard, ...] = ()
    planting: PlantingMethod | None = None
    notes: tuple[str, ...] = ()

    def own_settings(self) -> MonitorSettings:
        """`settings` as a checked table, or a `StreamAdError` that names the faulty key."""
        return changed(MonitorSettings(), self.settings)
