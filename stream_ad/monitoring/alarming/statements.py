"""What a standing anomaly says: the sensors to blame with their figures, and when those must be said anew."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stream_ad.alarms.records import Deviation
from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.learners.timing import ACTUAL, EXPECTED, FIGURE, KIND, SUSPECT, TimingKind
from stream_ad.monitoring.alarming import explanations
from stream_ad.monitoring.alarming.expectations import RECENT_ROWS, Expectations
from stream_ad.monitoring.alarming.increments import as_stated
from stream_ad.monitoring.alarming.timings import CALENDAR_KINDS, timed_deviation
from stream_ad.monitoring.conditioning.angles import within_half_a_turn
from stream_ad.monitoring.conditioning.conditioner import Conditioner
from stream_ad.monitoring.input.plant_clocks import PlantClocks
from stream_ad.monitoring.learning.quarantine import Quarantine
from stream_ad.monitoring.scoring.assessment import Assessment
from stream_ad.monitoring.scoring.least_changes import LeastChanges
from stream_ad.state.parts import Arrays, Part, saved

NAMED = 3  # sensors in an explanation at most
MINOR = 0.2  # the least share of a sensor that is named, against the largest
NOISE = 3.0  # standard deviations of a sensor, given the others, within which two of its residuals are the same
OUTDATED = 0.15  # the share by which the figure in a sentence may be off before it is restated
AGEING = 4 / 3  # growth of an alarm's age that earns a restatement, so that a restless fault cannot fill the journal
LENGTHENING = (TimingKind.stays, TimingKind.runs_on, TimingKind.stays_off)


class AlarmRow(NamedTuple):
    """One scored row of an asset that is in alarm, without padding."""

    slot: int
    number: int  # in the quarantine
    sensors: Sequence[str]  # their names
    learners: Floats  # [learner]: their scores
    score: float
    speaker: int  # the learner whose expected values count
    shares: Floats  # [sensor]
    residuals: Floats  # [sensor]: actual less expected
    blameless: Flags  # [sensor]: an input, or within its least change
    accounts: dict[int, Floats]  # by sensor, if the speaker is a learner of time and shape

    @classmethod
    def of(cls, assessment: Assessment, place: int, number: int, sensors: Sequence[str]) -> "AlarmRow":
        """The row at this place of an assessment."""
        own = place, slice(len(sensors))
        slot = int(assessment.batch.slots[place])
        speaker = int(assessment.scores.speaker[place])
        accounts = {}
        if speaker in assessment.verdicts.timing:
            suspects = np.flatnonzero(assessment.verdicts.shares[speaker][own] >= SUSPECT).tolist()
            accounts = {sensor: assessment.verdicts.timing[speaker].accounts[place, sensor] for sensor in suspects}
        blameless = assessment.batch.inputs[slot, : len(sensors)]
        if assessment.negligible is not None:
            blameless = blameless | assessment.negligible[own]
        return cls(
            slot=slot,
            number=number,
            sensors=sensors,
            learners=assessment.scores.learners[place],
            score=float(assessment.scores.score[place]),
            speaker=speaker,
            shares=assessment.shares[own],
            residuals=assessment.batch.values[own] - assessment.expected[own],
            blameless=blameless,
            accounts={sensor: account for sensor, account in accounts.items() if account[KIND] != TimingKind.none},
        )


class Statements(Part):
    """Works out an anomaly's figures, and keeps the one in its sentence to hold later rows against."""

    version = 2

    restatements: Integers = saved("restatements", np.int64)  # since the raise
    sensor: Integers = saved("sensor", np.int64)  # the one that the sentence names
    residual: Floats = saved("residual", float)  # how far from the expected it puts that one
    slack: Floats = saved("slack", float)  # by how much a row may differ from that without belying it
    timing: Floats = saved("timing", float, 2)  # the kind and the figure of the account behind it; 0 without one

    def __init__(
        self,
        quarantine: Quarantine,
        expectations: Expectations,
        conditioner: Conditioner,
        clocks: PlantClocks,
        least_changes: LeastChanges,
    ) -> None:
        super().__init__()
        self._quarantine = quarantine
        self._expectations = expectations
        self._baseline = conditioner.baseline
        self._instruments = conditioner.instruments
        self._clocks = clocks
        self._least_changes = least_changes

    def migrate(self, version: int, arrays: Arrays) -> Arrays:
        """Version 1 knew no faults of time and shape."""
        return arrays | {"timing": np.zeros(2)}

    def begin(self, slot: int) -> None:
        """A new alarm is raised."""
        self.restatements[slot] = 0

    def is_of_timing(self, slot: int) -> bool:
        """Whether the sentence tells of a fault of time or shape."""
        return bool(self.timing[slot, 0])

    def state(self, row: AlarmRow, onset: int) -> tuple[Deviation, ...]:
        """The sensors that a row blames, measured over the latest rows since the row number `onset`."""
        actual = self._quarantine.recent_as_read(row.slot, row.number, min(row.number - onset + 1, RECENT_ROWS))
        expected = self._expectations.recall(row.slot, row.speaker, row.number, len(actual))
        tolerances = self._tolerances(row.slot)
        deviations = []
        for sensor in np.argsort(-row.shares, kind="stable")[:NAMED]:
            seen = np.isfinite(actual[:, sensor] - expected[:, sensor])
            if not row.shares[sensor] >= MINOR * row.shares.max() > 0:
                continue
            if sensor in row.accounts:
                zone = self._clocks.of(row.slot).zone
                deviations.append(timed_deviation(row.sensors[sensor], row.accounts[sensor], zone))
            elif seen.any():
                values = actual[seen, sensor], expected[seen, sensor]
                deviations.append(self._deviation(row, sensor, *values, tolerances[sensor]))
        deviations[1:] = [each for each in deviations[1:] if self._matters(row, each)]
        if deviations:
            self._note_stated(row, deviations[0])
        from_ms = self._quarantine.time_ms(row.slot, row.number - len(actual) + 1)
        return tuple(
            as_stated(self._instruments, row.slot, row.sensors.index(d.sensor), from_ms, d) for d in deviations
        )

    def within_least_change(self, row: AlarmRow) -> Flags:
        """`[sensor]`: those that have been so on most of the latest rows, of the expected value and of their level."""
        own = row.slot, slice(len(row.sensors))
        least = self._least_changes.size[own]
        if not self._least_changes.applies[row.slot]:
            return np.zeros(len(least), bool)
        actual = self._quarantine.recent_as_read(row.slot, row.number, RECENT_ROWS)
        residuals = actual - self._expectations.recall(row.slot, row.speaker, row.number, len(actual))
        from_level, _ = self._baseline.deviations(row.slot, actual, np.zeros(len(least), bool))
        from_level = from_level * self._baseline.spread[own] * self._baseline.scale[own]
        sizes = np.fmax(np.abs(residuals[:, : len(least)]), np.abs(from_level))
        within: Flags = np.median(sizes, axis=0) < least
        return within

    def row_to_restate(self, row: AlarmRow, age: int) -> AlarmRow | None:
        """The row to make a new sentence from, if this one belies the last. A fault that is ending keeps its own."""
        slot = row.slot
        if age < AGEING ** self.restatements[slot] or not row.shares.any():
            return None
        stated = self.sensor[slot]
        departure = row.residuals[stated] - self.residual[slot]
        if self._instruments.is_angle(slot)[stated]:
            departure = within_half_a_turn(departure, 0)
        is_timed = self.is_of_timing(slot) or row.accounts
        belied = self._belies_timing(row, departure) if is_timed else abs(departure) > self.slack[slot]
        if not belied and not row.blameless[stated]:  # it may have been named as an input since, or have receded
            return None
        shares = row.shares.copy()
        if shares[stated] >= MINOR * shares.max():  # sensors that share the blame do not take turns at the front
            shares[stated] = 1.01 * shares.max()
        leading = shares.argmax()
        least = max(self._tolerances(slot)[leading], self._least_changes.size[slot, leading])
        is_off = leading in row.accounts or abs(row.residuals[leading]) > least
        if row.score < 1 or not is_off:
            return None
        self.restatements[slot] += 1
        return row._replace(shares=shares)

    def _belies_timing(self, row: AlarmRow, departure: float) -> bool:
        """Where the sentence or the row has an account of time or shape. Only a stay's figure is steady."""
        kind, figure = self.timing[row.slot]
        account = row.accounts.get(int(self.sensor[row.slot]))
        if account is None or account[KIND] != kind:
            return True
        if kind in CALENDAR_KINDS:
            return bool(abs(departure) > self.slack[row.slot])
        if kind == TimingKind.extreme:
            return bool(abs(account[ACTUAL] - account[EXPECTED] - self.residual[row.slot]) > self.slack[row.slot])
        allowed = OUTDATED if kind in LENGTHENING else 3 * OUTDATED
        return bool(abs(account[FIGURE] - figure) > allowed * figure)

    def _deviation(self, row: AlarmRow, sensor: int, actual: Floats, expected: Floats, tolerance: float) -> Deviation:
        """One sensor's figures from its latest rows. Those of an angle are in the sensor's own convention."""
        name = row.sensors[sensor]
        if not self._instruments.is_angle(row.slot)[sensor]:
            return explanations.deviation(name, actual, expected, tolerance)
        residuals = actual - expected
        newest = within_half_a_turn(residuals[-1], 0)
        found = explanations.deviation(name, expected + within_half_a_turn(residuals, newest), expected, tolerance)
        time_ms = self._quarantine.time_ms(row.slot, row.number)
        figures = np.array([[found.actual], [found.expected]])
        as_read = self._instruments.as_read(row.slot, time_ms, figures)[:, sensor]
        return Deviation(sensor=name, actual=as_read[0], expected=as_read[1], swing=found.swing, angle=True)

    def _matters(self, row: AlarmRow, deviation: Deviation) -> bool:
        least = self._least_changes.size[row.slot, row.sensors.index(deviation.sensor)]
        return bool(deviation.timing or deviation.size >= least)

    def _note_stated(self, row: AlarmRow, leading: Deviation) -> None:
        sensor = row.sensors.index(leading.sensor)
        allowed = OUTDATED if leading.swing is None else NOISE
        self.sensor[row.slot] = sensor
        self.timing[row.slot] = row.accounts[sensor][[KIND, FIGURE]] if sensor in row.accounts else 0
        self.residual[row.slot] = leading.residual
        self.slack[row.slot] = max(allowed * leading.size, self._tolerances(row.slot)[sensor])

    def _tolerances(self, slot: int) -> Floats:
        return NOISE * self._baseline.noise(slot)
