"""The notice that what is learnt has drifted away from what was commissioned."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from stream_ad.alarms.findings import Finding
from stream_ad.alarms.records import Deviation, Explanation
from stream_ad.alarms.sentences import worded
from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.learners.batch import Role
from stream_ad.monitoring.alarming.increments import per_period
from stream_ad.monitoring.conditioning.conditioner import Conditioner
from stream_ad.monitoring.scoring.least_changes import RECEDED, LeastChanges
from stream_ad.state.parts import Part, saved

DRIFTED, DRIFTED_BACK = 3.0, 2.0  # healthy spreads, at which the notice is raised and cleared


class DriftNotice(Part):
    """Looks at an asset's baseline after each lesson."""

    drifted: Flags = saved("drifted", bool)

    def __init__(
        self, conditioner: Conditioner, least_changes: LeastChanges, sensor_names: Callable[[int], Sequence[str]]
    ) -> None:
        """`sensor_names` gives those of a slot."""
        super().__init__()
        self._baseline = conditioner.baseline
        self._instruments = conditioner.instruments
        self._least_changes = least_changes
        self._sensor_names = sensor_names

    def follow(self, slots: Integers, ignored: Flags, may_raise: Flags) -> Iterator[tuple[int, Finding]]:
        """The findings on these assets, each with its place in `slots`. `ignored` is `[asset, sensor]`."""
        drift = np.where(ignored, 0, np.abs(self._baseline.drift(slots)))
        before = self.drifted[slots]
        if self._least_changes.applies[slots].any():
            least, recent = self._least_changes.size[slots], self._distances(slots)
            learnt = drift * self._baseline.spread[slots] * self._baseline.scale[slots]
            has_receded = np.maximum(recent, learnt) < RECEDED * least
            drift[np.where(before[:, None], has_receded, recent < least)] = 0
        self.drifted[slots] = now = (drift.max(1) > np.where(before, DRIFTED_BACK, DRIFTED)) & (before | may_raise)
        for place in np.flatnonzero(now != before).tolist():
            if now[place]:
                yield place, self._raised(int(slots[place]), int(drift[place].argmax()))
            else:
                yield place, Finding("drifted_baseline", "cleared")

    def recommission(self, slot: int) -> None:
        """Take what has been learnt as the new commissioned state."""
        self._baseline.commissioned[slot] = self._baseline.mean[slot]
        self.drifted[slot] = False

    def _distances(self, slots: Integers) -> Floats:
        """`[asset, sensor]`: how far the latest rows are from the commissioned level, in plant units.

        What is learnt lags a drift by warm-ups, and would pass a least change long after the sensor has.
        """
        moved = self._least_changes.recent_levels(slots) - self._baseline.commissioned[slots]
        distances: Floats = np.abs(moved) * self._baseline.scale[slots]
        return distances

    def _raised(self, slot: int, sensor: int) -> Finding:
        learnt, commissioned = self._baseline.levels(slot, sensor)
        if abs(learnt - commissioned) < self._least_changes.size[slot, sensor]:
            learnt = commissioned + np.copysign(self._distances(np.array([slot]))[0, sensor], learnt - commissioned)
        deviation = Deviation(sensor=self._sensor_names(slot)[sensor], actual=learnt, expected=commissioned)
        if self._instruments.roles[slot, sensor] == Role.increment:
            deviation = per_period(deviation, self._instruments.period_ms[slot])
        return Finding(
            "drifted_baseline", "raised", "low", worded("drifted_baseline", Explanation(sensors=(deviation,)))
        )
