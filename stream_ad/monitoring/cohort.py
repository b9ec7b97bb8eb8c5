"""Watched assets of one shape and the same settings, stepped together."""

from collections.abc import Sequence

import numpy as np
import torch

from stream_ad.alarms.findings import Finding
from stream_ad.alarms.records import Deviation, Explanation
from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.learners.membership_patterns import Patterns
from stream_ad.monitoring import explain
from stream_ad.monitoring.incidents import RECENT_ROWS, AlarmRow, Incidents, due_for_a_look
from stream_ad.monitoring.instruments import Conditioned, Instruments, find_totalisers
from stream_ad.monitoring.latch import Latch
from stream_ad.monitoring.model import Assessment, Design, Model
from stream_ad.monitoring.quarantine import Quarantine
from stream_ad.monitoring.sheet import Sheet
from stream_ad.monitoring.slots import Slots
from stream_ad.results import Status

ADOPTED_ROWS = 200  # that an acceptance learns from, if the warm-up is no shorter
DRIFTED, DRIFTED_BACK = 3.0, 2.0  # healthy spreads
RELAPSE = 8  # times `clear_after`
STEP_VALUES = 500_000  # values in one step, which bounds its memory
LEARN_VALUES = {"cpu": 500_000, "cuda": 20_000_000}  # in one fit or lesson: near the cache, or enough to fill a card


class Cohort(Slots[tuple[str, ...]]):
    """A slot's occupant is the names of the sensors that are watched in it."""

    def __init__(self, design: Design, device: torch.device) -> None:
        super().__init__()
        self.design, (sensors, settings, *_) = design, design
        self._adopted_rows, self._learn_values = min(settings.warmup, ADOPTED_ROWS), LEARN_VALUES[device.type]
        self.fitted_at_once = max(1, self._learn_values // (settings.warmup * sensors))
        self.columns = np.zeros((0, sensors), np.int64)  # of the watched sensors, among all that the asset reports
        self.instruments = Instruments(sensors)
        self.model = Model(design, device)
        self._relapse_rows = RELAPSE * settings.clear_after
        self.latch = Latch(settings.raise_after, settings.clear_after, settings.clear_below, self._relapse_rows)
        self.changing = Latch(1, 1, 0.5)
        self.quarantine = Quarantine(sensors, self.model.limits.limit.shape[1], settings.warmup)
        self.incidents = Incidents(sensors, self.model, self.quarantine)
        self.drifted = np.zeros(0, bool)
        self.adopt_at = np.zeros(0, np.int64)  # the row count at which an acceptance takes effect; 0 for none
        self.makeshift = np.zeros(0, bool)  # limits were widened to cover an acceptance; a new fit is wanted

    def fit(self, slots: Integers, values: Floats, times_ms: Integers, patterns: Patterns | None) -> None:
        """Learn a warm-up, `[asset, row, sensor]`."""
        names, totalisers = [self.occupant(slot) for slot in slots.tolist()], find_totalisers(values)
        if patterns:
            totalisers = np.where(np.isin(names, patterns.sensors), np.isin(names, patterns.totalisers), totalisers)
        increments = self.instruments.fit(slots, values, times_ms, totalisers)
        cleaned = self.model.fit(slots, increments, self.instruments.period_ms[slots], patterns, names)
        self.instruments.know_range(slots, cleaned)
        for slot, rows in zip(slots.tolist(), cleaned, strict=True):
            self.instruments.allow_rest(slot, self.model.baseline.set_points(slot, rows))
        self.quarantine.start(slots, cleaned)

    def borrow(self, slot: int, values: Floats, times_ms: Integers, patterns: Patterns) -> None:
        """Make do with a few `[row, sensor]`. They cannot show how long a sensor may rest."""
        slots, names = np.array([slot]), self.occupant(slot)
        [increments] = self.instruments.fit(slots, values[None], times_ms[None], np.isin([names], patterns.totalisers))
        self.instruments.allow_rest(slot, np.ones(len(names), bool))
        self.model.borrow(slot, increments, self.instruments.period_ms[slot], patterns, names)
        self.quarantine.start(slots, increments[None])

    def watch(self, slots: Integers, sheet: Sheet, starts: Integers, counts: Integers) -> None:
        """Score, for each slot, `counts` rows of the sheet's queue from `starts`, and learn what becomes due.

        `counts` must not go past an adoption. Both are used up.
        """
        room, more = max(STEP_VALUES // self.design.sensors, 1), True
        while more:
            rows, seats, lasts, more = self.quarantine.next_rows(slots, sheet.queue, starts, counts, room)
            self._step(seats, sheet, rows)
            if len(lasts):
                self._learn(seats[lasts], sheet, rows[lasts])

    def accept(self, slot: int) -> None:
        """End the standing anomaly, and adopt its rows as soon as there are enough of them."""
        self._end_anomaly(slot)
        self.adopt_at[slot] = self.incidents.raised[slot] + self._adopted_rows
        if self.adopt_at[slot] <= self.quarantine.rows[slot]:
            self._adopt(slot)

    def accepting(self, slot: int) -> bool:
        return bool(self.adopt_at[slot] or self.makeshift[slot])

    def peek(self, slot: int, time_ms: int, values: Floats) -> Assessment:
        """How one more row would be judged. Changes nothing."""
        seats = np.array([slot])
        with self.instruments.undoing([slot], always=True), self.model.undoing([slot], always=True):
            return self.model.assess(seats, self.instruments.step(seats, values[None], np.array([time_ms])).values)

    def reopen(self, slot: int) -> None:
        """Forget the conditions, so that any that still holds is raised anew."""
        self._end_anomaly(slot)
        self.instruments.stuck[slot], self.drifted[slot] = False, False

    def ignore(self, slot: int, sensor: int) -> None:
        """Forget what a sensor has shown."""
        self.instruments.equal[slot, sensor], self.instruments.stuck[slot, sensor] = 0, False
        self.quarantine.forget_sensor(slot, sensor)

    def reconsider(self, slot: int) -> Explanation | None:
        """What explains a standing anomaly once its leading sensor is ignored. If nothing does, it ends."""
        if not self.latch.on[slot]:
            return None
        newest = int(self.quarantine.rows[slot]) - 1
        values = self.quarantine.recent(slot, newest, self._adopted_rows)
        found = self.model.reassess(slot, values)
        scored = np.flatnonzero(found.mode >= 0)[-RECENT_ROWS:]
        if not len(scored) or found.score[scored].max() < 1:
            self._end_anomaly(slot)
            return None
        last = scored[-1]
        number = max(newest - int(len(values) - 1 - last), int(self.incidents.raised[slot]))
        return self.incidents.explain(self._alarm_row(slot, number, values, found, last))

    def recommission(self, slot: int) -> None:
        self.model.baseline.commissioned[slot], self.drifted[slot] = self.model.baseline.mean[slot], False

    def _step(self, seats: Integers, sheet: Sheet, rows: Integers) -> None:
        times_ms = sheet.times_ms[rows]
        read = self.instruments.step(seats, sheet.read(rows, seats, self.columns), times_ms)
        found = self.model.assess(seats, read.values)
        adopt_at = self.adopt_at[seats]
        [adopting] = adopt_at.nonzero()
        alarm, flipped = self.latch.step(seats, found.score * (adopt_at == 0) if len(adopting) else found.score)
        changing, change_flipped = self.changing.step(seats, found.change)
        suspect = alarm | (adopt_at > 0) if len(adopting) else alarm
        numbers = self.quarantine.enter(seats, times_ms, read.values, found.statistics, found.score, suspect)

        change = flipped | (changing & change_flipped)
        sheet.write(rows, seats, self.columns, self.model.names, read.actual, found, alarm, change)
        if len(eventful := (alarm | flipped).nonzero()[0]):
            for place in self._due_for_a_look(eventful, seats, numbers, found, flipped).tolist():
                row = self._alarm_row(int(seats[place]), int(numbers[place]), read.values, found, place)
                if finding := self._follow_anomaly(row, alarm[place], flipped[place]):
                    sheet.findings.append((int(rows[place]), finding))
        if read.news:
            self._follow_stuck(seats, sheet, rows, read)
        if len(adopting):
            left = (adopt_at - numbers - 1)[adopting]
            sheet.withdraw(rows[adopting], Status.adopting, 1 - left / self._adopted_rows)
            for slot in seats[adopting[left == 0]].tolist():
                self._adopt(slot)

    def _due_for_a_look(
        self, places: Integers, seats: Integers, numbers: Integers, found: Assessment, flipped: Flags
    ) -> Integers:
        """Of the places in a step that are in alarm or have just left it, those at which there may be news."""
        latest = np.maximum.accumulate(np.where(flipped[places], places, -1))  # the flip that each row follows
        own = (latest >= 0) & (seats[latest] == seats[places])
        age = numbers[places] - np.where(own, numbers[latest], self.incidents.raised[seats[places]])
        return places[due_for_a_look(age) & (found.mode[places] >= 0)]

    def _alarm_row(self, slot: int, number: int, values: Floats, found: Assessment, place: int) -> AlarmRow:
        gaps = values[place] - found.expected[place]
        return AlarmRow(slot, number, self.occupant(slot), found.learners[place], found.shares[place], gaps)

    def _follow_anomaly(self, row: AlarmRow, alarm: bool, flipped: bool) -> Finding | None:
        if not alarm:
            return self.incidents.close(row.slot, row.number)
        if flipped:
            return self.incidents.open(row, chatter_ms=self._relapse_rows * self.instruments.period_ms[row.slot])
        return self.incidents.look(row)

    def _end_anomaly(self, slot: int) -> None:
        self.latch.clear(slot)
        self.incidents.end(slot)

    def _follow_stuck(self, seats: Integers, sheet: Sheet, rows: Integers, read: Conditioned) -> None:
        for place in np.flatnonzero((read.stuck != read.was_stuck).any(1)).tolist():
            before, now, slot = read.was_stuck[place], read.stuck[place], seats[place]
            finding = Finding("stuck_sensor", "cleared")
            if now.any():
                order = [*np.flatnonzero(now & ~before).tolist(), *np.flatnonzero(now & before).tolist()]
                sensors = _held(self.occupant(slot), order, read.actual[place])
                onset_ms = self.instruments.frozen_since(slot, order[0], sheet.times_ms[rows[place]])
                finding = Finding("stuck_sensor", "raised", "low", explain.stuck(sensors, onset_ms))
                if before.any():
                    finding = finding._replace(event="sensor_joined" if (now & ~before).any() else "updated")
            sheet.findings.append((int(rows[place]), finding))

    def _learn(self, slots: Integers, sheet: Sheet, last_rows: Integers) -> None:
        for block in self.quarantine.release(slots, self._learn_values):
            self.model.learn(*block)
        ignored = np.take_along_axis(sheet.ignored[sheet.owner[last_rows]], self.columns[slots], axis=1)
        drift = np.where(ignored, 0, np.abs(self.model.baseline.drift(slots)))
        drifted = drift.max(1) > np.where(self.drifted[slots], DRIFTED_BACK, DRIFTED)
        for asset in np.flatnonzero(drifted != self.drifted[slots]):
            slot, sensor, finding = slots[asset], drift[asset].argmax(), Finding("drifted_baseline", "cleared")
            if drifted[asset]:
                learnt, commissioned = self.model.baseline.levels(slot, sensor)
                deviation = Deviation(sensor=self.occupant(slot)[sensor], actual=learnt, expected=commissioned)
                finding = Finding("drifted_baseline", "raised", "low", explain.drifted(deviation))
            sheet.findings.append((int(last_rows[asset]), finding))
        self.drifted[slots] = drifted

    def _adopt(self, slot: int) -> None:
        values = self.quarantine.recent(slot, int(self.quarantine.rows[slot]) - 1, self._adopted_rows)
        self.makeshift[slot] = self.model.adopt(slot, values, self.design.settings.clear_below)
        self.adopt_at[slot] = 0


def _held(names: Sequence[str], sensors: Sequence[int], values: Floats) -> list[Deviation]:
    return [
        Deviation(sensor=names[s], actual=values[s], expected=values[s]) for s in sensors if not np.isnan(values[s])
    ]
