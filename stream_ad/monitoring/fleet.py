"""All that a Monitor keeps: a few parts that span every asset, and the cohorts that hold their models."""

from collections.abc import Mapping

import numpy as np
import torch

from stream_ad.arrays import Integers
from stream_ad.errors import StreamAdError
from stream_ad.learners.catalogue import check_names
from stream_ad.learners.fleet.patterns import Patterns
from stream_ad.monitoring.alarming.alarm_book import AlarmBook
from stream_ad.monitoring.alarming.plain_limits import PlainLimits
from stream_ad.monitoring.assets import AssetRegistry
from stream_ad.monitoring.cohorts.cohort import CohortTools
from stream_ad.monitoring.cohorts.design import ModelSpec
from stream_ad.monitoring.cohorts.placement import ModelPlace, Placement
from stream_ad.monitoring.cohorts.saved_model import SavedModel
from stream_ad.monitoring.input.described_sensors import DescribedSensors
from stream_ad.monitoring.input.named_states import NamedStates
from stream_ad.monitoring.input.presence import Presence
from stream_ad.monitoring.input.reordering import Reordering, WaitingRows
from stream_ad.monitoring.input.row_batch import RowBatch, RowSelection
from stream_ad.monitoring.input.screening import Screening
from stream_ad.monitoring.input.silence import Silence
from stream_ad.monitoring.input.stops import Stops
from stream_ad.monitoring.learning.warm_up import WarmUps
from stream_ad.monitoring.orders import BeforeDeployment, OrderBook, Orders
from stream_ad.monitoring.scoring.failures import FailureLog
from stream_ad.settings import Settings
from stream_ad.settings.former_names import under_old_names
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.state.parts import Part, saved
from stream_ad.state.slots import SlotMap


class Statuses(Part):
    """What each asset is doing with its rows."""

    latest: Integers = saved("latest", np.uint8)  # the `Status` of the last row heard

    def note(self, batch: RowBatch, heard: RowSelection, row_statuses: Integers) -> None:
        owners, last_rows = heard.last_rows()
        self.latest[batch.asset_ids[owners]] = row_statuses[last_rows]


class Fleet:
    """Each part here has a slot for every asset, at the id that `assets` gives it."""

    def __init__(self, settings: Settings, loaded_patterns: Mapping[str | None, Patterns] | None = None) -> None:
        self.patterns_by_file = dict(loaded_patterns or {})
        for table in (settings.monitor.model_dump(), *settings.assets.values()):
            check_names(table.get("learners", ()))
            if (file := table.get("patterns")) and file not in self.patterns_by_file:
                self.patterns_by_file[file] = Patterns.load(file)

        self.reordering = Reordering()
        self.waiting_rows = SlotMap[WaitingRows]()
        self.silence = Silence()
        self.screening = Screening(settings.limits.future_s, self.silence)
        self.stops = Stops()
        self.statuses = Statuses()
        # These names are those under which snapshots hold the parts, so they must not change.
        self.saved_parts: dict[str, Part] = {
            "screening": self.screening,
            "silence": self.silence,
            "clocks": self.screening.clocks,
            "repeats": self.screening.repeats,
            "losses": self.screening.losses,
            "reordering": self.reordering,
            "stops": self.stops,
            "undecided_stops": self.stops.undecided,
            "statuses": self.statuses,
        }
        self.described = DescribedSensors()
        self.named_states = NamedStates()
        self.plain_limits = PlainLimits(self.described)
        self.alarms = AlarmBook()
        self.warm_ups = WarmUps()
        self.models = Placement(CohortTools(_device(settings.device), FailureLog()))
        self.before_accept = SlotMap[SavedModel]()  # the model that an undo would bring back
        self.before_deployment = SlotMap[BeforeDeployment]()
        self.presence = Presence()
        self.stuck_left_out = SlotMap[dict[str, float]]()  # by sensor, the value at which a new model found it stuck
        self.before_loss = SlotMap[SavedModel]()  # the last model that watched a missing sensor, in case it is renamed
        self.orders = OrderBook(self.alarms, self.before_deployment)
        watching = self.waiting_rows, self.described, self.plain_limits, self.alarms, self.warm_ups, self.models
        commanded = self.before_accept, self.before_deployment, self.orders
        of_sensors = self.presence, self.stuck_left_out, self.before_loss
        self.assets = AssetRegistry(
            settings, [*self.saved_parts.values(), self.named_states, *watching, *commanded, *of_sensors]
        )

    def patterns(self, settings: MonitorSettings) -> Patterns | None:
        """The fleet's patterns that an asset's settings name."""
        return self.patterns_by_file.get(settings.patterns)

    def install(self, asset_id: int, model: SavedModel) -> ModelPlace:
        """Have a model watch an asset, in place of any that did."""
        self.presence.watch(asset_id, model.columns, float(model.parts["instruments"].arrays["period_ms"]))
        return self.models.install(asset_id, model, self.assets.sensors[asset_id], self.assets.settings[asset_id])

    def uninstall(self, asset_id: int) -> None:
        """Leave an asset without a model."""
        self.presence.watch(asset_id, [], period_ms=0)
        self.models.remove(asset_id)

    def follow_orders(self, asset_id: int, orders: Orders) -> None:
        """Give an asset these orders, and the settings that follow from them. Its model takes those when installed."""
        settings = orders.settings(self.assets.configuration.for_asset(self.assets.names[asset_id]))
        self.orders.put(asset_id, orders)
        renamed = self.alarms.of(asset_id).renamed_sensors
        self.assets.set_renamed(asset_id, renamed)
        self.assets.configure(asset_id, under_old_names(settings, renamed))

    def outdated(self, asset_id: int, spec: ModelSpec) -> list[str]:
        """The asset's settings that have changed since a model of it was fitted."""
        settings = self.assets.settings[asset_id]
        if self.orders.deployed[asset_id]:  # it has brought its own, though perhaps not their file of patterns
            return []
        return spec.outdated(settings, self.patterns(settings))

    def remove(self, asset_id: int) -> None:
        """Forget an asset altogether."""
        self.models.remove(asset_id)
        self.assets.remove(asset_id)


def _device(choice: str) -> torch.device:
    if choice == "cuda" and not torch.cuda.is_available():
        raise StreamAdError('device = "cuda", but torch finds no CUDA card; use "auto" or "cpu"')
    return torch.device("cuda" if choice != "cpu" and torch.cuda.is_available() else "cpu")
