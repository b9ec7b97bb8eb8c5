"""What engineers have ordered for each asset while it ran, and the settings that follow from that."""

from typing import Any, NamedTuple

from pydantic import BaseModel

from stream_ad.alarms.records import Commissioning
from stream_ad.arrays import Flags, Integers
from stream_ad.learners.catalogue import BUILT_IN
from stream_ad.monitoring.alarming.alarm_book import AlarmBook
from stream_ad.monitoring.assets import FleetPart
from stream_ad.monitoring.cohorts.saved_model import SavedModel
from stream_ad.monitoring.models.cards import ModelCard
from stream_ad.settings.changes import changed
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.settings.plant_facts import with_plant_facts
from stream_ad.settings.sensors import SensorSettings
from stream_ad.state.parts import unsaved
from stream_ad.state.slots import SlotMap


class Orders(BaseModel, frozen=True):
    """One asset's deployed model and live changes. Snapshots hold the fields."""

    model: str = ""  # the id of the deployed one, for as long as it watches
    unchecked: bool = False  # it came before the asset's first reading, which must show whether it suits
    relearnt: str = ""  # the model's id, while an undo can still bring the model back from a relearning
    card: ModelCard | None = None  # that came with it, for its settings and periods
    configured_sensors: dict[str, SensorSettings] = {}  # as they were when it came, of those that its card has too
    changes: dict[str, Any] = {}

    def settings(self, configured: MonitorSettings) -> MonitorSettings:
        """A deployed model's settings replace those of the configuration, and live changes are laid over either."""
        if self.card is None:
            return changed(configured, self.changes)
        own = self.card.own_settings()
        return changed(with_plant_facts(own, configured, self.configured_sensors), self.changes)


NO_ORDERS = Orders()


class BeforeDeployment(NamedTuple):
    """What a rollback brings back."""

    orders: Orders
    model: SavedModel | None  # None if the asset had none yet


class OrderBook(SlotMap[Orders], FleetPart):
    """The orders of each asset that has any, by its id."""

    deployed: Flags = unsaved(bool)
    frozen: Flags = unsaved(bool)

    # Snapshots hold this in the asset's entry.
    undated: Flags = unsaved(bool)  # its model has been put in place, and has not seen a row since

    def __init__(self, alarms: AlarmBook, before_deployment: SlotMap[BeforeDeployment]) -> None:
        super().__init__()
        self.in_use = False  # some asset has been deployed to or frozen. Until then no row need look here
        self._alarms = alarms
        self._before_deployment = before_deployment

    def configure(self, asset_id: int, settings: MonitorSettings) -> None:
        """Also has the asset's journal tell of its orders from now on."""
        self.frozen[asset_id] = settings.frozen
        orders = self.of(asset_id)
        self.in_use |= settings.frozen or orders.card is not None
        self._alarms.of(asset_id).commissioning = Commissioning(
            model=orders.model,
            frozen=settings.frozen,
            can_roll_back=self._before_deployment.get(asset_id) is not None,
            settings=orders.changes,
        )

    def of(self, asset_id: int) -> Orders:
        return self.get(asset_id) or NO_ORDERS

    def put(self, asset_id: int, orders: Orders) -> None:
        self[asset_id] = None if orders == NO_ORDERS else orders
        self.deployed[asset_id] = bool(orders.model)

    def mark_undated(self, asset_id: int, undated: bool) -> None:
        self.undated[asset_id] = undated
        self.in_use |= undated

    def is_settled(self, asset_ids: Integers | int) -> Flags:
        """Whether an asset's model was chosen by an engineer, so that it is not replaced for a new sensor's sake."""
        settled: Flags = self.deployed[asset_ids] | self.frozen[asset_ids]
        return settled


def may_load(card: ModelCard, configured: MonitorSettings) -> bool:
    """Whether the configuration names every plug-in of a model. Nothing that comes through the log may load code."""
    return set(card.own_settings().learners) <= {*BUILT_IN, *configured.learners}
