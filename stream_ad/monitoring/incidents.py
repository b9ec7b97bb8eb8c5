"""Follows a standing anomaly: when it began, what explains it, whether it worsens, and which sensors join it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stream_ad.alarms.findings import CHATTER_MS, WORSE, Finding
from stream_ad.alarms.records import Deviation, Explanation
from stream_ad.alarms.sentences import worded
from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.learners.stacked import Stacked
from stream_ad.monitoring import explain
from stream_ad.monitoring.model import Model
from stream_ad.monitoring.quarantine import Quarantine

REVIEW_ROWS = 32  # between two reviews of a standing alarm
FILLED_ROWS = 64  # until which the score of a steady fault rises, as the learners' averages fill
RECENT_ROWS = 16  # that a look takes in
GRAVER = 1.5  # times the score last announced, which is enough in place of WORSE if the priority rises
JOINS, BELONGS = 3.2, 2.0  # a sensor's median deviation, in healthy spreads
AGREES = 0.8  # the score from which a learner counts as agreeing
NAMED, MINOR = 3, 0.2  # sensors in an explanation at most, and the least share of one beside the first
NOISE = 3.0  # standard deviations of a sensor, given the others, within which two of its gaps are the same
OUTDATED = 0.15  # the share by which the figure in a sentence may be off before it is restated
AGEING = 4 / 3  # growth of an alarm's age that earns a restatement, so that a restless fault cannot fill the journal

SHIFT_MS = 8 * 3_600_000  # a calm that is longer parts two faults, however few rows it has
LONGEST_PAUSE = 10  # times the longest calm, that an alarm may be off within one fault


class AlarmRow(NamedTuple):
    """One scored row of an asset that is in alarm."""

    slot: int
    number: int  # in the quarantine
    names: Sequence[str]  # [sensor]
    learners: Floats  # [learner]: their scores
    shares: Floats  # [sensor]
    gaps: Floats  # [sensor]: actual less expected


def due_for_a_look(age: Integers) -> Flags:
    """Of rows that come `age` rows after a flip: the flip itself, rows 1, 2, 4, 8 and 16, and each review."""
    power_of_two = age & (age - 1) == 0
    due: Flags = power_of_two | (age % REVIEW_ROWS == 0)
    return due


class Incidents(Stacked):
    def __init__(self, sensors: int, model: Model, quarantine: Quarantine) -> None:
        self._model, self._quarantine = model, quarantine
        self.raised, self.onset = np.zeros(0, np.int64), np.zeros(0, np.int64)  # row numbers
        self.onset_ms = np.zeros(0, np.int64)
        self.level = np.zeros(0)  # the score last announced, or the one at which it settled
        self.involved = np.zeros((0, sensors), bool)
        self.ended = np.zeros(0, np.int64)  # the first row after the last alarm
        self.cleared_ms = np.zeros(0, np.int64)  # when that alarm cleared; 0 if an operator ended it
        self.restatements = np.zeros(0, np.int64)  # of the sentence, since the raise
        self.stated_sensor = np.zeros(0, np.int64)  # the one that it names
        self.stated_gap = np.zeros(0)  # and how far from the expected it puts that one
        self.stated_slack = np.zeros(0)  # by how much a row may differ from that without belying it

    def open(self, row: AlarmRow, chatter_ms: float) -> Finding:
        """The alarm is raised. `chatter_ms` is the time of the rows within which the latch calls a return a relapse."""
        slot = row.slot
        self._quarantine.distrust_lead_up(slot, row.number)
        onset = self._quarantine.onset(slot, row.number, earliest=int(self.ended[slot]))
        self.raised[slot], self.onset[slot] = row.number, onset
        self.onset_ms[slot] = self._quarantine.time_ms(slot, onset)
        self.level[slot] = row.learners.max()
        self.involved[slot] = False
        self.restatements[slot] = 0
        relapse = self._is_relapse(row, chatter_ms)
        return Finding("anomaly", "raised", explain.priority(self.level[slot]), self.explain(row), relapse)

    def close(self, slot: int, number: int) -> Finding:
        """The row of this number is the first that is no longer in alarm."""
        self.ended[slot] = number
        self.cleared_ms[slot] = self._quarantine.time_ms(slot, number)
        return Finding("anomaly", "cleared")

    def end(self, slot: int) -> None:
        """An operator has ended the alarm, so whatever comes next is another fault."""
        self.ended[slot] = self._quarantine.rows[slot]
        self.cleared_ms[slot] = 0

    def look(self, row: AlarmRow) -> Finding | None:
        """Any news of the standing alarm. Between reviews only its figures can change, not its priority."""
        reviewed = (row.number - self.raised[row.slot]) % REVIEW_ROWS == 0
        return (self._review(row) if reviewed else None) or self._restate(row)

    def explain(self, row: AlarmRow) -> Explanation:
        """The sensors that this row blames, measured over the latest rows since the onset."""
        slot = row.slot
        recent = self._quarantine.recent(slot, row.number, RECENT_ROWS + 4)
        actual = recent[-min(row.number - self.onset[slot] + 1, RECENT_ROWS) :]
        expected = self._model.expected(slot, recent, row.learners)[-len(actual) :]
        tolerances = self._tolerances(slot)
        deviations = []
        for sensor in np.argsort(-row.shares, kind="stable")[:NAMED]:
            seen = ~np.isnan(actual[:, sensor] - expected[:, sensor])
            if seen.any() and row.shares[sensor] >= MINOR * row.shares.max():
                values = actual[seen, sensor], expected[seen, sensor]
                deviations.append(explain.deviation(row.names[sensor], *values, tolerances[sensor]))
        if deviations:
            self._note_stated(row, deviations[0])
        scores = zip(self._model.names, row.learners, strict=True)
        explanation = Explanation(
            onset_ms=int(self.onset_ms[slot]),
            score=self.level[slot],
            learners=tuple(name for name, score in scores if score >= AGREES),
            sensors=tuple(deviations),
        )
        return worded("anomaly", explanation)

    def _is_relapse(self, row: AlarmRow, chatter_ms: float) -> bool:
        """A weak fault sinks under the limit without the score ever calming, so the calm is counted up to the onset."""
        cleared_ms = self.cleared_ms[row.slot]
        longest_calm_ms = np.clip(chatter_ms, CHATTER_MS, SHIFT_MS)
        calm_ms = self.onset_ms[row.slot] - cleared_ms
        pause_ms = self._quarantine.time_ms(row.slot, row.number) - cleared_ms
        return bool(cleared_ms and calm_ms <= longest_calm_ms and pause_ms <= LONGEST_PAUSE * longest_calm_ms)

    def _review(self, row: AlarmRow) -> Finding | None:
        slot = row.slot
        level = float(np.median(self._quarantine.score[slot, self._quarantine.places(row.number, RECENT_ROWS)]))
        if level < 1:
            return None
        first = not self.involved[slot].any()
        self.involved[slot] |= first & (row.shares == row.shares.max())
        recent = self._quarantine.recent(slot, row.number, RECENT_ROWS)
        joined = self._involve(slot, recent, BELONGS if first else JOINS)
        graver = explain.priority(level) != explain.priority(self.level[slot])
        filling = row.number - self.raised[slot] <= FILLED_ROWS
        if first:
            finding = Finding("anomaly", "updated")
        elif joined.any():
            finding, row = Finding("anomaly", "sensor_joined"), row._replace(shares=row.shares + joined)
        elif level >= (GRAVER if graver and not filling else WORSE) * self.level[slot]:
            finding = Finding("anomaly", "worsened")
        elif filling and graver and level > self.level[slot]:
            finding = Finding("anomaly", "updated")
        else:
            if filling:
                self.level[slot] = max(level, self.level[slot])
            return None
        self.level[slot] = max(level, self.level[slot])
        return finding._replace(priority=explain.priority(level), explanation=self.explain(row))

    def _restate(self, row: AlarmRow) -> Finding | None:
        """A new sentence, if this row belies the figure in the last one. A fault that is ending keeps its own."""
        slot = row.slot
        if row.number - self.raised[slot] < AGEING ** self.restatements[slot]:
            return None
        sensor = self.stated_sensor[slot]
        if not abs(row.gaps[sensor] - self.stated_gap[slot]) > self.stated_slack[slot]:
            return None
        shares = row.shares.copy()
        if shares[sensor] >= MINOR * shares.max():  # sensors that share the blame do not take turns at the front
            shares[sensor] = 1.01 * shares.max()
        leading = shares.argmax()
        if row.learners.max() < 1 or not abs(row.gaps[leading]) > self._tolerances(slot)[leading]:
            return None
        self.restatements[slot] += 1
        explanation = self.explain(row._replace(shares=shares))
        return Finding("anomaly", "updated", explain.priority(self.level[slot]), explanation)

    def _note_stated(self, row: AlarmRow, leading: Deviation) -> None:
        slot, sensor = row.slot, row.names.index(leading.sensor)
        self.stated_sensor[slot] = sensor
        self.stated_gap[slot] = leading.actual - leading.expected
        allowed = OUTDATED if leading.swing is None else NOISE
        self.stated_slack[slot] = max(allowed * leading.size, self._tolerances(slot)[sensor])

    def _tolerances(self, slot: int) -> Floats:
        return NOISE * self._model.baseline.noise(slot)

    def _involve(self, slot: int, values: Floats, beyond: float) -> Flags:
        """Add the sensors that are out of their range, then one by one those that the rest do not account for."""
        before = self.involved[slot].copy()
        for _ in range(NAMED):
            deviations = self._model.baseline.deviations(slot, values, self.involved[slot])
            alone, implied = np.median(np.abs(deviations), axis=1)
            new = (alone > beyond) & ~self.involved[slot]
            if not new.any():
                new = (implied > beyond) & (implied == implied.max())
            if not new.any():
                break
            self.involved[slot] |= new
        joined: Flags = self.involved[slot] & ~before
        return joined
