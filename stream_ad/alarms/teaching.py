"""One asset's exemptions: how they are made and undone, and whether one covers the present anomaly."""

from pydantic import BaseModel, Field

from stream_ad.alarms.commands import Command
from stream_ad.alarms.episodes import Episode, Footprint
from stream_ad.alarms.exemptions import ExemptionRule, recognise
from stream_ad.alarms.findings import Finding
from stream_ad.alarms.lifecycle import NotApplicable
from stream_ad.alarms.records import Alarm, Exemption, Explanation

MOST_TAUGHT = 16
MOST_ROUTINES = 8
REMEMBERED_EPISODES = 24
REMEMBERED_BARS = 16


class Teaching(BaseModel):
    """It follows the anomaly alarm, and changes no alarm itself. Its methods return the notes for the journal."""

    learns_routines: bool = Field(True, exclude=True)  # the setting
    rules: dict[int, ExemptionRule] = {}  # by number
    numbered: int = 0
    episodes: dict[str, Episode] = {}  # the latest, by id, oldest first
    barred: dict[str, Footprint] = {}  # confirmed faults and undone routines, whose like never become a routine
    covering: dict[int, int] = {}  # the rules that cover the latest episode, each with the age at which it stops to
    off_since_ms: int | None = None
    units: dict[str, str] = {}  # of the sensors that anomalies have named, where they have one

    def shown(self) -> tuple[Exemption, ...]:
        return tuple(rule.shown(self.units) for rule in self.rules.values())

    def cover(self) -> ExemptionRule | None:
        """The rule that keeps the latest episode quiet for longest, if any does."""
        return self.rules[max(self.covering, key=self.covering.__getitem__)] if self.covering else None

    def quiet_until_ms(self, alarm: Alarm) -> int | None:
        """When a standing quiet episode must call. Its time does not run while the machine is off."""
        episode = self.episodes.get(alarm.id)
        if not (episode and alarm.active and alarm.exemption and self.covering) or self.off_since_ms is not None:
            return None
        return episode.began_ms + episode.stopped_ms + max(self.covering.values())

    def lapses_ms(self) -> dict[int, int]:
        """By when each routine must have come again."""
        schedules = {number: rule.schedule for number, rule in self.rules.items() if rule.schedule}
        return {number: each.lapses_ms if self.learns_routines else 0 for number, each in schedules.items()}

    def begin(self, before: Alarm, alarm: Alarm, finding: Finding, time_ms: int) -> None:
        """The alarm has been raised, for a new fault or for the same again."""
        is_new = alarm.id != before.id
        episode = self._see(alarm, finding, time_ms)
        age_ms = episode.age_ms(time_ms)
        covered, self.covering = self.covering, {}
        if alarm.verdict == "fault" or (not is_new and before.state == "returned"):
            return
        for number, rule in self.rules.items():
            if rule.footprint.excess(finding, Explanation()):
                continue
            begins_alike = rule.footprint.begins_like(finding.explanation)
            if rule.schedule is None:
                if begins_alike:
                    self.covering[number] = age_ms + rule.longest_ms
            elif not is_new:
                if age_ms <= covered.get(number, -1):
                    self.covering[number] = rule.longest_ms
            elif begins_alike and (schedule := rule.schedule.after(time_ms)):
                rule.schedule = schedule
                self.covering[number] = rule.longest_ms

    def follow(self, before: Alarm, finding: Finding, time_ms: int) -> str:
        """Take news of the standing alarm. If that ends its quiet, say why."""
        self._see(before, finding, time_ms)
        if finding.event != "updated":  # it would call, were it not shelved
            self._stop_teaching()
        cover = self.cover()
        excesses = {
            number: self.rules[number].footprint.excess(finding, before.explanation) for number in self.covering
        }
        self.covering = {number: age_ms for number, age_ms in self.covering.items() if not excesses[number]}
        return f"beyond {cover.name}: {excesses[cover.number]}" if cover and not self.covering else ""

    def called(self) -> None:
        """The alarm has called. What it does from now on is neither exempt nor part of what was taught."""
        self.covering = {}
        self._stop_teaching()

    def end(self, alarm: Alarm, time_ms: int, *, by_itself: bool) -> str:
        """The alarm is over. Only one that has cleared `by_itself` shows how long such an episode lasts."""
        episode = self.episodes.get(alarm.id)
        if episode is None:
            return ""
        episode.duration_ms = episode.age_ms(time_ms if self.off_since_ms is None else self.off_since_ms)
        if not by_itself:
            self.called()
            return ""
        for rule in self.rules.values():
            if rule.unfinished == episode.id:
                rule.finish(episode)
        episode.exemption = alarm.exemption or episode.exemption
        return self._recognise_routine(episode, time_ms)

    def switch(self, alarm: Alarm, off: bool, time_ms: int) -> None:
        """The machine has stopped, or runs again."""
        episode = self.episodes.get(alarm.id)
        if episode and alarm.active and not off and self.off_since_ms is not None:
            episode.stopped_ms += time_ms - max(self.off_since_ms, episode.began_ms)
        self.off_since_ms = time_ms if off else None

    def lapse(self, number: int) -> str:
        """Drop a routine that has not come again in time."""
        why = "it has stopped recurring" if self.learns_routines else "monitor.learn_routines is off"
        return f"{self._drop(number).name} has lapsed, since {why}"

    def check(self, command: Command, fault: str) -> None:
        """Raise `NotApplicable` if a command to teach this fault, or to unteach, cannot be carried out."""
        if command.action in ("teach", "unteach") and command.kind != "anomaly":
            raise NotApplicable("only an anomaly can be taught")
        if command.action == "unteach" and not self.undone_by(command):
            raise NotApplicable("there is no such exemption" if command.exemption else "nothing has been taught")
        if command.action != "teach":
            return
        if fault not in self.episodes or not self.episodes[fault].footprint.main:
            raise NotApplicable("too little is known of that anomaly to teach it; mark it as a false alarm instead")
        if sum(rule.schedule is None for rule in self.rules.values()) >= MOST_TAUGHT:
            raise NotApplicable(f"{MOST_TAUGHT} episodes have been taught on this asset; undo one first")

    def undone_by(self, command: Command) -> list[int]:
        """The rules that an `unteach` names."""
        return [number for number in self.rules if command.exemption in (None, number)]

    def obey(self, command: Command, alarm: Alarm, fault: str, clock_ms: int) -> str:
        """Carry out what a command that has been applied to this fault means for the exemptions."""
        episode = self.episodes.get(fault)
        match command.action:
            case "teach" if episode:
                return self._teach(episode, alarm, command.user, clock_ms)
            case "unteach":
                return self._undo(self.undone_by(command))
            case "confirm" if episode:
                return self._confirm(episode)
            case "dismiss":
                self.barred.pop(fault, None)
        return ""

    def forget(self) -> None:
        """The asset is retired, so its last entries must list no exemption."""
        self.rules.clear()
        self.covering.clear()

    def explains(self, fault: str, number: int) -> bool:
        """Whether a rule was made from this fault."""
        return fault in self.episodes and self.episodes[fault].exemption == number

    def rename(self, fault: str, new_id: str) -> None:
        """An episode is known by another id from now on."""
        if episode := self.episodes.pop(fault, None):
            self.episodes[new_id] = episode.model_copy(update={"id": new_id})

    def _stop_teaching(self) -> None:
        for rule in self.rules.values():
            if episode := self.episodes.get(rule.unfinished):
                rule.duration_ms = episode.duration_ms
            rule.unfinished = ""

    def _see(self, alarm: Alarm, finding: Finding, time_ms: int) -> Episode:
        episode = self.episodes.setdefault(alarm.id, Episode(id=alarm.id, began_ms=alarm.raised_ms or time_ms))
        episode.footprint = episode.footprint.joined(Footprint.of(finding))
        self.units |= {deviation.sensor: deviation.unit for deviation in finding.explanation.sensors if deviation.unit}
        episode.duration_ms = episode.age_ms(time_ms)
        if len(self.episodes) > REMEMBERED_EPISODES:
            del self.episodes[next(iter(self.episodes))]
        return episode

    def _recognise_routine(self, episode: Episode, time_ms: int) -> str:
        has_room = sum(rule.schedule is not None for rule in self.rules.values()) < MOST_ROUTINES
        is_barred = any(footprint.resembles(episode.footprint) for footprint in self.barred.values())
        if not (self.learns_routines and has_room) or is_barred or episode.exemption in self.rules:
            return ""
        earlier = [each for each in self.episodes.values() if each.exemption not in self.rules and each is not episode]
        rule = recognise([*earlier, episode], self.numbered + 1, time_ms)
        return self._add(rule) if rule else ""

    def _teach(self, episode: Episode, alarm: Alarm, user: str, clock_ms: int) -> str:
        goes_on = alarm.active and alarm.id == episode.id
        rule = ExemptionRule(
            number=self.numbered + 1,
            since_ms=clock_ms,
            user=user,
            footprint=episode.footprint,
            duration_ms=episode.duration_ms,
            unfinished=episode.id if goes_on else "",
        )
        episode.exemption = rule.number
        self.barred.pop(episode.id, None)
        return self._add(rule)

    def _confirm(self, episode: Episode) -> str:
        """A real fault ends the rule that it was taught as or kept quiet by, and every routine that is like it."""
        self._bar(episode.id, episode.footprint)
        is_latest = episode.id == next(reversed(self.episodes))
        wrong = {episode.exemption, *(self.covering if is_latest else ())}
        wrong |= {
            each.number for each in self.rules.values() if each.schedule and each.footprint.resembles(episode.footprint)
        }
        return "; ".join(f"{self._drop(number).name} is undone" for number in list(self.rules) if number in wrong)

    def _undo(self, numbers: list[int]) -> str:
        rules = [self._drop(number) for number in numbers]
        for rule in rules:
            if rule.schedule:
                self._bar(f"routine-{rule.number}", rule.footprint)
        return "; ".join(f"{rule.name} is undone" for rule in rules)

    def _add(self, rule: ExemptionRule) -> str:
        self.numbered = rule.number
        self.rules[rule.number] = rule
        return f"{rule.name} is new: {rule.shown(self.units).description}"

    def _drop(self, number: int) -> ExemptionRule:
        self.covering.pop(number, None)
        return self.rules.pop(number)

    def _bar(self, key: str, footprint: Footprint) -> None:
        self.barred[key] = footprint
        if len(self.barred) > REMEMBERED_BARS:
            del self.barred[next(iter(self.barred))]
