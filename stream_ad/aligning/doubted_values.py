"""Values of a live asset whose times do not fit its clock, kept until what follows them decides.

If the asset's other values go on as before, these were strays. If not, the clock itself has changed, and is followed.
"""

import numpy as np
from numpy.typing import NDArray

MOST_VALUES = 100_000  # of one asset; with more, the doubt is over


class DoubtedValues:
    """Values of the type `TIMED_VALUE`, in the order of their arrival."""

    def __init__(self) -> None:
        self.count = 0
        self.since_ms = 0  # the arrival of the first
        self._parts: list[NDArray[np.void]] = []

    @property
    def values(self) -> NDArray[np.void]:
        """All of them, if there are any."""
        if len(self._parts) > 1:
            self._parts = [np.concatenate(self._parts)]
        return self._parts[0]

    def add(self, values: NDArray[np.void]) -> None:
        if not len(values):
            return
        if not self.count:
            self.since_ms = int(values["arrived_ms"][0])
        self.count += len(values)
        self._parts.append(values)

    def have_stood(self, length_ms: int, clock_ms: int) -> bool:
        """Whether nothing has spoken against them for so long, or they are too many to wait."""
        return self.count > MOST_VALUES or (self.count > 0 and clock_ms - self.since_ms >= length_ms)

    def show_a_running_clock(self) -> bool:
        """Whether some sensor has come twice, the second time with a later stamp. Stragglers of one scan have not."""
        by_sensor = self.values[np.argsort(self.values["column"], kind="stable")]
        is_same_sensor = np.diff(by_sensor["column"]) == 0
        return bool((is_same_sensor & (np.diff(by_sensor["time_ms"]) > 0)).any())

    def clear(self) -> None:
        self.count = 0
        self._parts = []
