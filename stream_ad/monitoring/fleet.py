"""Every asset that a Monitor knows, and the cohort that watches it."""

from functools import lru_cache

import numpy as np
import torch

from stream_ad.alarms.asset_alarms import AssetAlarms
from stream_ad.arrays import Integers
from stream_ad.errors import StreamAdError
from stream_ad.learners.catalogue import check_names
from stream_ad.learners.membership_patterns import Patterns
from stream_ad.learners.stacked import Stacked
from stream_ad.monitoring.asset import Asset, SavedModel
from stream_ad.monitoring.cohort import Cohort
from stream_ad.monitoring.model import Design
from stream_ad.monitoring.slots import Slots
from stream_ad.settings import Settings
from stream_ad.settings.monitor import MonitorSettings


class Clocks(Stacked):
    """What each asset's times have been so far."""

    def __init__(self) -> None:
        self.next_ms = np.zeros(0, np.int64)  # the earliest time that a new row may have
        self.rows = np.zeros(0, np.int64)  # those that had a value
        self.first_ms, self.last_ms = np.zeros(0, np.int64), np.zeros(0, np.int64)  # of these
        self.heard_ms = np.zeros(0, np.int64)  # when the last of them arrived, by the log's clock
        self.pause_ms = np.zeros(0)  # between two windows
        self.status = np.zeros(0, np.uint8)
        self.off, self.settled_ms = np.zeros(0, bool), np.zeros(0, np.int64)
        self.blanks_due = np.zeros(0, np.int64)  # above 0 from a stop until the end of its settling
        self.margin, self.margin_ms = np.zeros(0), np.zeros(0, np.int64)  # how far from off it last was, and when
        self.jitter, self.coasting = np.zeros(0), np.zeros(0, bool)  # that margin's usual move; it is falling fast


class Fleet(Slots[Asset]):
    """An asset's slot here is its number. Arrays mirror what is needed to handle most assets without a loop."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._patterns: dict[str | None, Patterns] = {}
        for table in (settings.monitor.model_dump(), *settings.assets.values()):
            check_names(table.get("learners", ()))
            if table.get("patterns"):
                self._patterns[table["patterns"]] = Patterns.load(table["patterns"])
        self.settings, self._device = settings, _device(settings.device)
        self._numbers: dict[str, int] = {}
        self._profiles: dict[MonitorSettings, int] = {}
        self._cohort_keys: dict[Design, int] = {}
        self._cohorts: dict[int, Cohort] = {}
        self.clocks = Clocks()
        self.names, self.sensors = np.zeros(0, object), np.zeros(0, object)
        self.profile, self.width = np.zeros(0, np.int64), np.zeros(0, np.int64)
        self.no_data_ms = np.zeros(0)  # 0 where it is not set
        self.cohort_key, self.seat = np.zeros(0, np.int64), np.zeros(0, np.int64)  # key 0 for no cohort
        self.gathering = np.zeros(0, bool)  # it has a warm-up
        self.eventful = np.zeros(0, bool)  # it has a shelf, a no-data alarm, unannounced findings or ignored sensors
        self.silent = np.zeros(0, bool)
        self.unwatched = np.zeros(0, bool)  # it has a model, and sensors that are not part of it
        self.accepting = np.zeros(0, bool)  # it may have an acceptance to adopt, or a new model to learn after one

    @property
    def numbers(self) -> dict[str, int]:
        return self._numbers

    def admit(self, name: str) -> int:
        settings = self.settings.for_asset(name)
        number = self._numbers[name] = self.take(Asset(name, settings, AssetAlarms(asset=name)))
        self.profile[number] = self._profiles.setdefault(settings, len(self._profiles))
        self.no_data_ms[number] = 1000 * (settings.no_data_s or 0)
        self.mirror(number)
        return number

    def dismiss(self, number: int) -> None:
        self.unseat(number)
        del self._numbers[self.occupant(number).name]
        self.vacate(number)

    def mirror(self, number: int) -> None:
        """To be called after any change to an `Asset`."""
        asset = self.occupant(number)
        shelved = any(alarm.state == "shelved" for alarm in asset.panel.alarms.values())
        silent = "no_data" in asset.panel.alarms and asset.panel.alarms["no_data"].active
        self.width[number], self.gathering[number] = len(asset.sensors), asset.warmup is not None
        self.names[number], self.sensors[number], self.silent[number] = asset.name, asset.sensors, silent
        place = self.place(number)
        self.unwatched[number] = place is not None and place[0].design.sensors < len(asset.sensors)
        self.accepting[number] = place is not None and place[0].accepting(place[1])
        self.eventful[number] = shelved or silent or bool(asset.unannounced or asset.panel.ignored_sensors)

    def cohort(self, key: int) -> Cohort:
        return self._cohorts[key]

    def place(self, number: int) -> tuple[Cohort, int] | None:
        key = int(self.cohort_key[number])
        return (self._cohorts[key], int(self.seat[number])) if key else None

    def patterns(self, settings: MonitorSettings) -> Patterns | None:
        return self._patterns.get(settings.patterns)

    def can_seat(self, saved: SavedModel) -> bool:
        return _example(saved.design, self._device).fits(saved.arrays)

    def reseat(self, number: int, columns: Integers, design: Design) -> tuple[Cohort, int]:
        """Give an asset a cleared slot in which these of its sensors are watched, in place of any that it has."""
        self.unseat(number)
        key = self._cohort_keys.setdefault(design, len(self._cohort_keys) + 1)
        if key not in self._cohorts:
            self._cohorts[key] = Cohort(design, self._device)
        cohort, sensors = self._cohorts[key], self.occupant(number).sensors
        slot = cohort.take(tuple(sensors[column] for column in columns))
        cohort.columns[slot], self.cohort_key[number], self.seat[number] = columns, key, slot
        return cohort, slot

    def unseat(self, number: int) -> None:
        if place := self.place(number):
            cohort, slot = place
            cohort.vacate(slot)
            if not len(cohort):
                del self._cohorts[int(self.cohort_key[number])]
            self.cohort_key[number] = 0

    def save_model(self, number: int) -> SavedModel | None:
        place = self.place(number)
        return SavedModel(place[0].design, place[0].export(place[1])) if place else None

    def load_model(self, number: int, saved: SavedModel) -> tuple[Cohort, int]:
        cohort, slot = self.reseat(number, saved.arrays["columns"], saved.design)
        cohort.load(slot, saved.arrays)
        cohort.model.limits.renew(np.array([slot]))  # the budget may have changed
        return cohort, slot


@lru_cache(maxsize=64)
def _example(design: Design, device: torch.device) -> Cohort:
    """An empty cohort, to hold saved arrays against."""
    return Cohort(design, device)


def _device(choice: str) -> torch.device:
    if choice == "cuda" and not torch.cuda.is_available():
        raise StreamAdError('device = "cuda", but torch finds no CUDA card; use "auto" or "cpu"')
    return torch.device("cuda" if choice != "cpu" and torch.cuda.is_available() else "cpu")
