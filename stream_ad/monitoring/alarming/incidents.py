"""Follows a standing anomaly: when it began, whether it worsens, and which sensors join it."""

from collections.abc import Sequence

import numpy as np

from stream_ad.alarms.findings import CHATTER_MS, WORSE, Finding
from stream_ad.alarms.records import Explanation
from stream_ad.alarms.sentences import worded
from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.learners.catalogue import column_of
from stream_ad.monitoring.alarming.debounce import Debounced
from stream_ad.monitoring.alarming.expectations import RECENT_ROWS
from stream_ad.monitoring.alarming.explanations import priority
from stream_ad.monitoring.alarming.statements import NAMED, AlarmRow, Statements
from stream_ad.monitoring.conditioning.baseline import Baseline
from stream_ad.monitoring.learning.quarantine import Quarantine
from stream_ad.state.parts import Part, saved

REVIEW_ROWS = 32  # between two reviews of a standing alarm
FILLED_ROWS = 64  # until which the score of a steady fault rises, as the learners' averages fill
GRAVER = 1.5  # times the score last announced, which is enough in place of WORSE if the priority rises
BELONGS = 2.0  # healthy spreads by which a sensor's median must be off, to be involved at the first review
JOINS = 3.2  # and to join later
AGREES = 0.8  # the score from which a learner counts as agreeing

ONLY_INPUTS = "unusual readings, with only inputs to judge by"  # in place of a sentence that names a sensor

SHIFT_MS = 8 * 3_600_000  # a calm that is longer parts two faults, however few rows it has
LONGEST_PAUSE = 10  # times the longest calm, that an alarm may be off within one fault


class Incidents(Part):
    """The latest anomaly of each asset. Rows are known by their numbers in the quarantine."""

    raised: Integers = saved("raised", np.int64)  # the row that raised it
    onset: Integers = saved("onset", np.int64)  # the row at which the trouble began
    onset_ms: Integers = saved("onset_ms", np.int64)
    level: Floats = saved("level", float)  # the score last announced, or the one at which it settled
    involved: Flags = saved("involved", bool, "sensor")
    ended: Integers = saved("ended", np.int64)  # the first row after the last alarm
    cleared_ms: Integers = saved("cleared_ms", np.int64)  # when that alarm cleared; 0 if an operator ended it

    def __init__(
        self, sensors: int, learners: Sequence[str], quarantine: Quarantine, baseline: Baseline, statements: Statements
    ) -> None:
        super().__init__(sensors)
        self._learner_names = learners
        self._quarantine = quarantine
        self._baseline = baseline
        self._statements = statements

    def places_to_look_at(self, slots: Integers, row_numbers: Integers, anomaly: Debounced) -> Integers:
        """The places in a step where there may be news: at a flip, 1, 2, 4, 8 and 16 rows after it, and at reviews."""
        [places] = (anomaly.on | anomaly.flipped).nonzero()
        if not len(places):
            return places
        last_flip = np.maximum.accumulate(np.where(anomaly.flipped[places], places, -1))
        flipped_in_this_step = (last_flip >= 0) & (slots[last_flip] == slots[places])
        age = row_numbers[places] - np.where(flipped_in_this_step, row_numbers[last_flip], self.raised[slots[places]])
        zero_or_power_of_two = age & (age - 1) == 0
        due: Integers = places[zero_or_power_of_two | (age % REVIEW_ROWS == 0)]
        return due

    def open(self, row: AlarmRow, chatter_ms: float) -> Finding:
        """The alarm is raised. `chatter_ms` is the time within which the debouncing calls a return a relapse."""
        slot = row.slot
        onset = self._quarantine.onset(slot, row.number, earliest=int(self.ended[slot]))
        self.raised[slot] = row.number
        self.onset[slot] = onset
        self.onset_ms[slot] = self._quarantine.time_ms(slot, onset)
        self.level[slot] = row.score
        self.involved[slot] = False
        self._statements.begin(slot)
        relapse = self._is_relapse(row, chatter_ms)
        return Finding("anomaly", "raised", priority(row.score), self.explain(row), relapse)

    def look(self, row: AlarmRow, astray: Flags | None) -> Finding | None:
        """Any news of the standing alarm. Between reviews only its figures can change, not its priority.

        If it is known which sensors are `astray` of their relations, only those can join it.
        """
        age = int(row.number - self.raised[row.slot])
        if age % REVIEW_ROWS == 0 and (news := self._review(row, age, astray)):
            return news
        if restated := self._statements.row_to_restate(row, age):
            return Finding("anomaly", "updated", priority(self.level[row.slot]), self.explain(restated))
        return None

    def close(self, row: AlarmRow) -> Finding:
        """This row is the first that is no longer in alarm."""
        self.ended[row.slot] = row.number
        self.cleared_ms[row.slot] = self._quarantine.time_ms(row.slot, row.number)
        return Finding("anomaly", "cleared")

    def end(self, slot: int) -> None:
        """An operator has ended the alarm, so whatever comes next is another fault."""
        self.ended[slot] = self._quarantine.rows[slot]
        self.cleared_ms[slot] = 0

    def explain(self, row: AlarmRow) -> Explanation:
        """The standing alarm, as this row shows it."""
        scores = zip(self._learner_names, row.learners, strict=True)
        explanation = Explanation(
            message="" if row.shares.any() else ONLY_INPUTS,
            onset_ms=int(self.onset_ms[row.slot]),
            score=self.level[row.slot],
            learners=tuple(dict.fromkeys(column_of(name) for name, score in scores if score >= AGREES)),
            sensors=self._statements.state(row, int(self.onset[row.slot])),
        )
        return worded("anomaly", explanation)

    def _is_relapse(self, row: AlarmRow, chatter_ms: float) -> bool:
        """Whether an alarm that is raised now is the last one coming back, after too short a calm to be a new fault.

        A weak fault can sink under the limit while its score stays elevated, so the calm counts only up to the onset.
        """
        cleared_ms = self.cleared_ms[row.slot]
        longest_calm_ms = np.clip(chatter_ms, CHATTER_MS, SHIFT_MS)
        calm_ms = self.onset_ms[row.slot] - cleared_ms
        pause_ms = self._quarantine.time_ms(row.slot, row.number) - cleared_ms
        return bool(cleared_ms and calm_ms <= longest_calm_ms and pause_ms <= LONGEST_PAUSE * longest_calm_ms)

    def _review(self, row: AlarmRow, age: int, astray: Flags | None) -> Finding | None:
        """Whether the latest rows show more sensors, or a higher score, than operators have been told of."""
        slot = row.slot
        level = float(np.median(self._quarantine.recent_scores(slot, row.number, RECENT_ROWS)))
        if level < 1 or (row.score < 1 and self._statements.is_of_timing(slot)):  # such a fault can end within one row
            return None
        row = row._replace(blameless=row.blameless | self._statements.within_least_change(row))
        first = bool(row.shares.any() and not self.involved[slot].any())
        joined = self._involve_sensors(row, first) if first or astray is None else np.zeros(len(row.sensors), bool)
        if astray is not None:
            astray = astray.copy()
            astray[: len(joined)] &= ~row.blameless
            joined |= (astray & ~self.involved[slot])[: len(joined)]
            self.involved[slot] |= astray
        told_level = self.level[slot]
        graver = priority(level) != priority(told_level)
        filling = age <= FILLED_ROWS

        finding = None
        if first:
            finding = Finding("anomaly", "updated")
        elif joined.any():
            finding = Finding("anomaly", "sensor_joined")
            row = row._replace(shares=row.shares + joined)  # shares are under 1, so the new sensors are named first
        elif level >= (GRAVER if graver and not filling else WORSE) * told_level:
            finding = Finding("anomaly", "worsened")
        elif filling and graver and level > told_level:
            finding = Finding("anomaly", "updated")
        if finding or filling:
            self.level[slot] = max(level, told_level)
        return finding._replace(priority=priority(level), explanation=self.explain(row)) if finding else None

    def _involve_sensors(self, row: AlarmRow, first_review: bool) -> Flags:
        """Add the sensors that are out of their range, then one by one those that the rest do not account for.

        Returns those that were added, which are never blameless. The first review starts from the largest share.
        """
        involved = self.involved[row.slot, : len(row.sensors)]
        if first_review:
            involved |= row.shares == row.shares.max()
        astray = involved.copy()  # inputs too, so that no sensor joins for failing to follow one that has gone wrong
        threshold = BELONGS if first_review else JOINS
        values = self._quarantine.recent(row.slot, row.number, RECENT_ROWS)
        for _ in range(NAMED):
            deviations = self._baseline.deviations(row.slot, values, astray)
            from_usual, from_implied = np.median(np.abs(deviations), axis=1)
            new = (from_usual > threshold) & ~astray
            if not new.any():
                new = (from_implied > threshold) & (from_implied == from_implied.max())
            if not new.any():
                break
            astray |= new
        joined: Flags = astray & ~involved & ~row.blameless
        involved |= joined
        return joined
