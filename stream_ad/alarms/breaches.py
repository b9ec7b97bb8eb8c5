"""The alarm `limit`: which of an asset's sensors are beyond their plain limits, and when each is back inside."""

import math
from collections.abc import Mapping

from pydantic import BaseModel

from stream_ad.alarms.findings import Finding, FindingEvent
from stream_ad.alarms.records import Deviation, Explanation, Priority
from stream_ad.alarms.sentences import worded
from stream_ad.settings.sensors import UNDESCRIBED, SensorSettings

PRIORITY: Priority = "high"  # the plant has said that this must not happen
DEADBAND = 0.01  # of the limit, for a sensor without a least change
HOVERING = 8  # times `clear_after`: the rows after which a sensor is back, even if it has not left the deadband
OUTDATED = 0.25  # the share of its excess by which the reading in a sentence may be off before it is restated
AGEING = 4 / 3  # growth of a breach's age that earns a restatement, so that a restless sensor cannot fill the journal


class Breach(BaseModel):
    """One sensor's time beyond one limit. Snapshots hold the fields."""

    high: bool  # which limit
    limit: float
    onset_ms: int
    latest: float  # of its readings beyond the limit
    furthest: float
    stated: float  # the one that the alarm gives
    rows: int = 0  # read since the onset
    restated_at: int = 0  # and by the last restatement
    inside_rows: int = 0  # on end
    calm_rows: int = 0  # on end, inside by the deadband
    over: bool = False

    @classmethod
    def of(cls, sensor: SensorSettings, value: float, time_ms: int) -> "Breach | None":
        """The breach that begins with this reading, if it is beyond a limit."""
        for high, limit in ((True, sensor.high), (False, sensor.low)):
            if limit is not None and (value > limit if high else value < limit):
                return cls(high=high, limit=limit, onset_ms=time_ms, latest=value, furthest=value, stated=value)
        return None

    def follow(self, sensor: SensorSettings, value: float, clear_after: int) -> bool:
        """Take the next reading, which may be missing. Returns whether the alarm must say something else."""
        limit = sensor.high if self.high else sensor.low
        if limit != self.limit:
            self._move_limit(limit, self.latest if math.isnan(value) else value)
            return True
        if math.isnan(value):
            return False
        self.rows += 1
        deadband = sensor.least_change or DEADBAND * abs(self.limit)
        excess = self._excess(value)
        if excess > 0:
            self._note_beyond(value)
            return self._restate(slack=max(deadband, OUTDATED * self._excess(self.stated)))
        self.inside_rows += 1
        self.calm_rows = self.calm_rows + 1 if -excess >= deadband > 0 else 0
        self.over = self.calm_rows >= clear_after or self.inside_rows >= HOVERING * clear_after
        return self.over

    def _excess(self, value: float) -> float:
        return value - self.limit if self.high else self.limit - value

    def _note_beyond(self, value: float) -> None:
        self.inside_rows = self.calm_rows = 0
        self.latest = value
        self.furthest = max(self.furthest, value, key=self._excess)

    def _restate(self, slack: float) -> bool:
        has_doubled = self._excess(self.latest) > 2 * self._excess(self.stated) and self.latest == self.furthest
        if abs(self.latest - self.stated) <= slack or not (has_doubled or self.rows >= AGEING * self.restated_at):
            return False
        self.stated = self.latest
        self.restated_at = self.rows
        return True

    def _move_limit(self, limit: float | None, value: float) -> None:
        """The settings have changed. A reading that they allow ends the breach at once."""
        if limit is None or (value <= limit if self.high else value >= limit):
            self.over = True
            return
        self.limit = limit
        self.stated = value
        self._note_beyond(value)


class Breaches(BaseModel):
    """All that belong to one alarm, the oldest first. Those that are over are kept for what it says at its end."""

    by_sensor: dict[str, Breach] = {}

    def standing(self) -> list[str]:
        """The sensors that are not back inside, the latest to break its limit first."""
        return [name for name, breach in reversed(self.by_sensor.items()) if not breach.over]

    def follow(
        self, readings: Mapping[str, float], time_ms: int, sensors: Mapping[str, SensorSettings], clear_after: int
    ) -> Finding | None:
        """Take a row's readings of the sensors that are in a breach or beyond a limit, and return any news."""
        stood = self.standing()
        changed = False
        for name in stood:
            changed |= self.by_sensor[name].follow(sensors.get(name, UNDESCRIBED), readings[name], clear_after)
        event: FindingEvent | None = "updated" if changed else None

        for name, value in reversed(list(readings.items())):
            former = self.by_sensor.get(name)
            goes_on = former and not former.over and not former.inside_rows
            if goes_on or not (breach := Breach.of(sensors.get(name, UNDESCRIBED), value, time_ms)):
                continue
            self.by_sensor.pop(name, None)
            self.by_sensor[name] = breach
            event = "worsened" if name in stood else "sensor_joined" if stood else "raised"
        return self._finding(event) if event else None

    def drop(self, sensor: str) -> Finding | None:
        """An operator ignores a sensor from now on. Returns the news, if it was beyond its limit."""
        breach = self.by_sensor.pop(sensor, None)
        return self._finding("updated") if breach and not breach.over else None

    def _finding(self, event: FindingEvent) -> Finding:
        """Once no breach stands the alarm clears, and tells how far each sensor went."""
        standing = self.standing()
        named = {name: self.by_sensor[name] for name in standing or self.by_sensor}
        deviations = tuple(
            Deviation(sensor=name, actual=breach.stated if standing else breach.furthest, expected=breach.limit)
            for name, breach in named.items()
        )
        onset_ms = next((breach.onset_ms for breach in named.values()), None)
        explanation = worded("limit", Explanation(onset_ms=onset_ms, sensors=deviations))
        if not standing:
            self.by_sensor.clear()
        return Finding("limit", event if standing else "cleared", PRIORITY, explanation)
