"""What an anomaly looked like over its whole course, and whether another one stays within that.

Findings are samples: they name the sensors that had the most blame at a few moments. So a sensor that set the alarm
off is measured well, since the alarm follows it, while the others come and go with whatever size they had just then.
"""

from typing import Literal, Self

from pydantic import BaseModel, Field

from stream_ad.alarms.findings import WORSE, Finding
from stream_ad.alarms.records import Deviation, Explanation, FrozenModel

Side = Literal["above", "below", "swing"]

LARGER = 1.5  # times the known size, from which a main sensor has outgrown it
LARGER_MINOR = 2.0  # likewise for another sensor
REBOUND = 0.25  # share of its largest size by which a sensor may be off on a side where it has not been seen
SWING_PEAK = 3.0  # standard deviations that a swinging sensor reaches on either side
HIGHER = 1.25  # times the known score, from which a sensor that is newly named is not just noise
RAISING_SCORE = 4.0  # a brief episode's score says little below this, since the learners' averages had not filled
MOST_SENSORS = 12


class Footprint(FrozenModel):
    """The sensors, sides and sizes of an episode, or of several together."""

    sizes: dict[str, dict[Side, float]] = Field(default_factory=dict)  # each sensor's largest, in plant units
    main: tuple[str, ...] = ()  # the sensors that led when the alarm was raised or grew
    leading: tuple[str, ...] = ()  # those that led at any time
    first_score: float = 0  # at the raise
    score: float = 0  # the highest

    @classmethod
    def of(cls, finding: Finding) -> Self:
        sensors = finding.explanation.sensors
        leader = tuple(deviation.sensor for deviation in sensors[:1])
        score = finding.explanation.score or 0
        return cls(
            sizes={deviation.sensor: {_side(deviation): deviation.size} for deviation in sensors},
            main=() if finding.event == "updated" else leader,
            leading=leader,
            first_score=score if finding.event == "raised" else 0,
            score=score,
        )

    def joined(self, other: "Footprint") -> "Footprint":
        """The footprint that holds both."""
        sizes = {}
        for sensor in list(self.sizes | other.sizes)[:MOST_SENSORS]:
            own, others = self.sizes.get(sensor, {}), other.sizes.get(sensor, {})
            sizes[sensor] = {side: max(own.get(side, 0), others.get(side, 0)) for side in own | others}
        return Footprint(
            sizes=sizes,
            main=tuple(sensor for sensor in sizes if sensor in (*self.main, *other.main)),
            leading=tuple(sensor for sensor in sizes if sensor in (*self.leading, *other.leading)),
            first_score=max(self.first_score, other.first_score),
            score=max(self.score, other.score),
        )

    def main_side(self, sensor: str) -> Side:
        return max(self.sizes[sensor], key=self.sizes[sensor].__getitem__)

    def largest(self, sensor: str) -> float:
        return max(self.sizes[sensor].values())

    def begins_like(self, explanation: Explanation) -> bool:
        """Whether a raise names one of the leading sensors, on that sensor's side."""
        return any(self._leads_on(deviation.sensor, _side(deviation)) for deviation in explanation.sensors)

    def resembles(self, other: "Footprint") -> bool:
        """Whether the two are the same kind of trouble, whatever their sizes."""
        return self._is_named_in(other) and other._is_named_in(self)

    def is_about_as_large_as(self, other: "Footprint") -> bool:
        """By the main sensors that they share, or else by the score."""
        pairs = [(self.largest(sensor), other.largest(sensor)) for sensor in self.main if sensor in other.main]
        if not pairs:
            return max(self.score, other.score) <= WORSE * min(self.score, other.score)
        return all(max(pair) <= LARGER * min(pair) for pair in pairs)

    def excess(self, finding: Finding, before: Explanation) -> str:
        """How a finding goes beyond this footprint, in words, or nothing. `before` is what the alarm said until now."""
        named, score = finding.explanation.sensors, finding.explanation.score or 0
        known_score = self.first_score if finding.event == "raised" else self.score
        main_is_named = any(deviation.sensor in self.main for deviation in named)
        beyond_before = {deviation.sensor for deviation in before.sensors if self._is_beyond(deviation)}
        for deviation in filter(self._is_beyond, named):
            sensor = deviation.sensor
            if sensor in self.leading:  # how large it seems depends on the moment, unless it is what the alarm follows
                counts = sensor in self.main or not main_is_named
            else:  # noise gets named too, but not first and not twice running
                counts = deviation is named[0] or sensor in beyond_before
            if counts or finding.event == "sensor_joined" or score > HIGHER * known_score:
                return f"{sensor} is further off" if sensor in self.leading else f"{sensor} is off too"
        return "the score is far higher" if score > WORSE * max(self.score, RAISING_SCORE) else ""

    def _is_beyond(self, deviation: Deviation) -> bool:
        sizes = self.sizes.get(deviation.sensor)
        if sizes is None:
            return True
        side = _side(deviation)
        allowance = LARGER if deviation.sensor in self.main else LARGER_MINOR
        peak = 0 if side == "swing" else SWING_PEAK * sizes.get("swing", 0)
        return deviation.size > max(allowance * sizes.get(side, 0), REBOUND * max(sizes.values()), peak)

    def _leads_on(self, sensor: str, side: Side) -> bool:
        return sensor in self.leading and ("swing" in self.sizes[sensor] or side == self.main_side(sensor))

    def _is_named_in(self, other: "Footprint") -> bool:
        shared = [sensor for sensor in self.main if sensor in other.sizes]
        return any(self._leads_on(sensor, other.main_side(sensor)) for sensor in shared)


class Episode(BaseModel):
    """One fault of the anomaly alarm, however often it chattered."""

    id: str  # the alarm's
    began_ms: int  # its first raise
    footprint: Footprint = Footprint()
    stopped_ms: int = 0  # for how long the machine has been off since
    duration_ms: int = 0  # until it last cleared or had news, without the stops
    exemption: int | None = None  # the one that kept it quiet, or that was made from it

    def age_ms(self, time_ms: int) -> int:
        return max(time_ms - self.began_ms - self.stopped_ms, 0)


def _side(deviation: Deviation) -> Side:
    if deviation.swing is not None:
        return "swing"
    return "above" if deviation.actual > deviation.expected else "below"
