"""Episodes that do not call: those that an operator has taught, and routines, which keep a schedule."""

from collections.abc import Mapping, Sequence
from functools import reduce

from pydantic import BaseModel

from stream_ad.alarms.episodes import LARGER, Episode, Footprint
from stream_ad.alarms.records import Exemption
from stream_ad.alarms.schedules import HOUR_MS, Schedule, find_schedule
from stream_ad.alarms.sentences import at_most
from stream_ad.wording import duration

LONGER_TAUGHT = 2.0  # times the duration of the episode that was taught, after which a like one calls
LONGER_ROUTINE = 1.5  # and times that of the longest of a routine's first episodes
BRIEF = 1 / 3  # the most of its period that a routine's episode may fill
LONGEST_ROUTINE_MS = 6 * HOUR_MS
NAMED = 3  # sensors in a description


class ExemptionRule(BaseModel):
    """What an `Exemption` covers."""

    number: int
    since_ms: int
    user: str = ""
    footprint: Footprint
    duration_ms: int  # of the longest episode that it was made from
    schedule: Schedule | None = None  # a routine's
    unfinished: str = ""  # the id of the episode that was taught, for as long as that goes on and does not call again

    @property
    def longest_ms(self) -> int:
        """For how long it keeps an episode quiet."""
        return round(self.duration_ms * (LONGER_ROUTINE if self.schedule else LONGER_TAUGHT))

    @property
    def name(self) -> str:
        """As the journal's notes call it."""
        if self.schedule:
            return f"exemption {self.number} (a routine, every {duration(self.schedule.period_ms)})"
        return f"exemption {self.number} (taught{f' by {self.user}' if self.user else ''})"

    def shown(self, units: Mapping[str, str]) -> Exemption:
        footprint = self.footprint
        limits = [
            at_most(sensor, footprint.main_side(sensor), LARGER * footprint.largest(sensor), units.get(sensor, ""))
            for sensor in footprint.main[:NAMED]
        ]
        if others := [sensor for sensor in footprint.leading if sensor not in footprint.main[:NAMED]][:NAMED]:
            limits.append(f"with {' and '.join(others)}")
        length = f"{LONGER_TAUGHT:g} times as long as this one lasts" if self.unfinished else duration(self.longest_ms)
        return Exemption(
            number=self.number,
            description=f"{', '.join(limits)}, for up to {length}",
            since_ms=self.since_ms,
            user=self.user,
            every_ms=self.schedule.period_ms if self.schedule else None,
        )

    def finish(self, episode: Episode) -> None:
        """The episode that was taught is over. Its length counts, but not that it grew after the operator saw it."""
        seen = {sensor: self.footprint.sizes[sensor] for sensor in self.footprint.main}
        whole = self.footprint.joined(episode.footprint)
        sizes = {sensor: sides | seen.get(sensor, {}) for sensor, sides in whole.sizes.items()}
        self.footprint = whole.model_copy(update={"sizes": sizes})
        self.duration_ms = episode.duration_ms
        self.unfinished = ""


def recognise(episodes: Sequence[Episode], number: int, time_ms: int) -> ExemptionRule | None:
    """The routine that the last of these episodes completes, if any. Those that it is made from get its number."""
    last = episodes[-1]
    like = {each.began_ms: each for each in episodes if each.footprint.resembles(last.footprint)}
    found = find_schedule(sorted(began_ms for began_ms in like if began_ms <= last.began_ms))
    if found is None:
        return None
    schedule, times_ms = found
    kept = [like[began_ms] for began_ms in times_ms]
    durations_ms = [episode.duration_ms for episode in kept]
    is_brief = max(durations_ms) <= min(BRIEF * schedule.period_ms, LONGEST_ROUTINE_MS)
    if not is_brief or not all(episode.footprint.is_about_as_large_as(last.footprint) for episode in kept):
        return None
    for episode in kept:
        episode.exemption = number
    footprint = reduce(Footprint.joined, (episode.footprint for episode in kept))
    return ExemptionRule(
        number=number, since_ms=time_ms, footprint=footprint, duration_ms=max(durations_ms), schedule=schedule
    )
