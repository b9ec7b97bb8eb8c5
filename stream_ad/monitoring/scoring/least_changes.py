"""A sensor that is closer than its least change to what is expected of it calls nobody."""

from collections.abc import Sequence

from stream_ad.arrays import Floats
from stream_ad.monitoring.conditioning.conditioner import Conditioner
from stream_ad.monitoring.scoring.new_conditions import NewConditions
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.state.parts import Part, unsaved


class LeastChanges(Part):
    """The least change that matters of each watched sensor."""

    size: Floats = unsaved(float, "sensor")  # in plant units; 0 where none is set

    def __init__(self, sensors: int, conditioner: Conditioner, new_conditions: NewConditions) -> None:
        super().__init__(sensors)
        self._conditioner = conditioner
        self._new_conditions = new_conditions

    def configure(self, slot: int, settings: MonitorSettings, names: Sequence[str]) -> None:
        self.size[slot, : len(names)] = [settings.sensor(name).least_change or 0 for name in names]
