"""A cohort: the models of assets whose arrays have the same design, side by side."""

from typing import NamedTuple

import numpy as np
import torch

from stream_ad.alarms.records import Deviation
from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.learners.batch import AnyBatch, Batch, TimedRows, with_times
from stream_ad.learners.catalogue import Purpose
from stream_ad.learners.component import Shape, is_self_reliant
from stream_ad.learners.fleet.patterns import Patterns
from stream_ad.learners.rhythm.learner import Rhythm
from stream_ad.monitoring.alarming.debounce import Debounce
from stream_ad.monitoring.alarming.drift import DriftNotice
from stream_ad.monitoring.alarming.expectations import Expectations
from stream_ad.monitoring.alarming.failed_learners import FailureNotice
from stream_ad.monitoring.alarming.incidents import Incidents
from stream_ad.monitoring.alarming.statements import Statements
from stream_ad.monitoring.alarming.timings import timed_deviation
from stream_ad.monitoring.cohorts.design import ModelSpec
from stream_ad.monitoring.conditioning.conditioner import Conditioner
from stream_ad.monitoring.conditioning.pace import Pace
from stream_ad.monitoring.input.plant_clocks import PlantClocks
from stream_ad.monitoring.learning.acceptance import Acceptance
from stream_ad.monitoring.learning.cover import Cover
from stream_ad.monitoring.learning.quarantine import Quarantine
from stream_ad.monitoring.learning.schedule import ReviewSchedule
from stream_ad.monitoring.reference.commissioned import Reference
from stream_ad.monitoring.reference.departures import Departures
from stream_ad.monitoring.scoring.assessment import Assessment, assess
from stream_ad.monitoring.scoring.ensemble import Ensemble
from stream_ad.monitoring.scoring.failures import FailureLog
from stream_ad.monitoring.scoring.least_changes import LeastChanges
from stream_ad.monitoring.scoring.limits import LimitRule, Limits
from stream_ad.monitoring.scoring.members import EnsembleMember, Unbuilt
from stream_ad.monitoring.scoring.new_conditions import NewConditions
from stream_ad.monitoring.scoring.staleness import Staleness
from stream_ad.monitoring.scoring.track_record import TrackRecord
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.state import parts
from stream_ad.state.parts import Part
from stream_ad.state.slots import SlotMap, Slots

HORIZON = 4  # warm-ups over which what was learnt fades
RELAPSE = 8  # times `clear_after`, within which an anomaly that comes back is a relapse

# The least chance of a healthy row being over a limit. A change calls nobody, so it is not held to the budget.
LEAST_CHANCE = {Purpose.anomaly: 1e-15, Purpose.change: 2e-3}

# Values in one fit or lesson: few enough to stay near the cache, or enough to fill a card.
LESSON_VALUES = {"cpu": 500_000, "cuda": 20_000_000}


class CohortTools(NamedTuple):
    """What all of a Monitor's cohorts share."""

    device: torch.device
    failure_log: FailureLog


class CohortMember(NamedTuple):
    """The asset in a slot."""

    spec: ModelSpec
    sensors: tuple[str, ...]  # the names of those that its model watches


class Cohort:
    """The parts of a model, each with a slot for every member. The other files of this package work on them."""

    def __init__(self, spec: ModelSpec, tools: CohortTools, patterns: Patterns | None = None) -> None:
        """An empty cohort for models of this spec's design, at first just as wide as the spec."""
        self.width = sensors = spec.sensors
        warmup = spec.rows
        shape = Shape(sensors, HORIZON * warmup, spec.settings.seed, tools.device)
        self.lesson_values = LESSON_VALUES[tools.device.type]
        self.members = SlotMap[CohortMember]()

        self.conditioner = Conditioner(sensors, shape.horizon)
        self.states = self.conditioner.states
        self.baseline = self.conditioner.baseline
        self.instruments = self.conditioner.instruments
        self.pace = Pace(self.instruments)
        self.clocks = PlantClocks()

        self.ensemble = Ensemble(spec.recipes(patterns), shape, tools.failure_log)
        by_statistic = [self.ensemble.members[owner] for owner in self.ensemble.owners]
        rules = [_limit_rule(member) for member in by_statistic]
        has_floor = [
            member.purpose is Purpose.anomaly and not is_self_reliant(member.component) for member in by_statistic
        ]
        self.track_record = TrackRecord(has_floor)
        self.limits = Limits(rules, shape.horizon, self.track_record)
        self.staleness = Staleness()
        self.new_conditions = NewConditions(self.ensemble, self.baseline, self.staleness)
        self.relations = self.new_conditions.relations
        self.least_changes = LeastChanges(sensors, self.conditioner, self.new_conditions)
        self.rhythm = next((each for each in self.ensemble.timing.values() if isinstance(each, Rhythm)), None)

        self.schedule = ReviewSchedule()
        self.reference = Reference(sensors)
        self.departures = Departures(sensors, self.instruments, self.least_changes, self._timed_deviation)

        self.cover = Cover(sensors)
        self.quarantine = Quarantine(sensors, ~self.ensemble.self_reliant[self.ensemble.owners], warmup, self.cover)
        self.acceptance = Acceptance(warmup)

        self.anomaly = Debounce()
        self.change = Debounce()
        self.expectations = Expectations(sensors, len(self.ensemble.learner_names), self.baseline)
        self.statements = Statements(
            self.quarantine, self.expectations, self.conditioner, self.clocks, self.least_changes
        )
        self.incidents = Incidents(
            sensors, self.ensemble.learner_names, self.quarantine, self.baseline, self.statements
        )
        self.drift_notice = DriftNotice(self.conditioner, self.least_changes, self.sensor_names)
        self.failure_notice = FailureNotice(self.ensemble)

        # These names are those under which snapshots hold the parts, so they must not change.
        self.parts: dict[str, Part] = {
            "watched": self.conditioner.watched,
            "instruments": self.instruments,
            "modes": self.conditioner.modes,
            "states": self.states,
            "baseline": self.baseline,
            "continuity": self.conditioner.continuity,
            "pace": self.pace,
            "failures": self.ensemble.failures,
            "limits": self.limits,
            "track_record": self.track_record,
            "staleness": self.staleness,
            "new_conditions": self.new_conditions,
            "least_changes": self.least_changes,
            "schedule": self.schedule,
            "departures": self.departures,
            "quarantine": self.quarantine,
            "acceptance": self.acceptance,
            "cover": self.cover,
            "anomaly": self.anomaly,
            "change": self.change,
            "expectations": self.expectations,
            "statements": self.statements,
            "incidents": self.incidents,
            "drift_notice": self.drift_notice,
            "failure_notice": self.failure_notice,
        }
        if self.relations:
            self.parts["reference"] = self.reference
        for member in self.ensemble.members:
            if not isinstance(member.component, Unbuilt):
                self.parts[component_part(member.name)] = member.component
        self.slots = Slots([self.members, self.clocks, *self.parts.values()])

    def admit(self, member: CohortMember, settings: MonitorSettings) -> int:
        """Give an asset a slot that holds nothing but its present settings."""
        if member.spec.sensors > self.width:
            self.width = member.spec.sensors
            for part in self.parts.values():
                parts.widen(part, self.width)
        slot = self.slots.take()
        self.members[slot] = member
        self.conditioner.configure(slot, settings, member.sensors)
        self.least_changes.configure(slot, settings, member.sensors)
        for part in (self.limits, self.track_record, self.staleness, self.new_conditions, self.schedule, self.clocks):
            part.configure(slot, settings)
        for learner in self.ensemble.timing.values():
            learner.configure(slot, settings)
        self.keep_zone(slot)
        if self.relations:
            judged = len(member.sensors) - self.conditioner.watched.inputs[slot].sum()
            self.relations.evidence.configure(
                slot, settings.false_alarms_per_month, judged, settings.limits_from_history
            )
            self.relations.evidence.frozen[slot] = settings.frozen
        self.anomaly.configure(
            slot,
            raise_after=settings.raise_after,
            clear_after=settings.clear_after,
            clear_below=settings.clear_below,
            relapse_rows=RELAPSE * settings.clear_after,
        )
        self.change.configure(slot, raise_after=1, clear_after=1, clear_below=0.5, relapse_rows=0)
        return slot

    def keep_zone(self, slot: int) -> None:
        """Have an asset's calendar start again if it was kept in another time zone than the present one."""
        if self.rhythm:
            self.rhythm.calendar.keep_zone(slot, self.clocks.of(slot).zone_digest)

    def sensor_names(self, slot: int) -> tuple[str, ...]:
        return self.members[slot].sensors

    def is_taking_on(self, slot: int) -> bool:
        """Whether an acceptance, a hand-over or a relearning is still to change an asset's model."""
        return bool(self.cover.lowered[slot] or self.cover.awaits_model[slot] or self.acceptance.adopt_at[slot])

    def reports_wear(self, slots: Integers | int) -> Flags:
        """Whether the reference tells of these assets' slow changes. Until it can, the drift notice does."""
        reports: Flags = self.schedule.reports_wear[slots] & self.new_conditions.seasoned[slots]
        return reports

    def timed(self, batch: AnyBatch, measured: Floats) -> AnyBatch:
        """A batch of rows that are seen for the first time, with what the learners of time and shape need of them."""
        local_ms, holiday = self.clocks.read(batch.slots, batch.times_ms)
        measured = self.states.without_followers(batch.slots, measured)
        return with_times(batch, TimedRows(local_ms, holiday, measured, self.instruments.period_ms))

    def assess(self, batch: Batch, leeway: Floats | None = None) -> Assessment:
        """Score a batch with this cohort's components and limits. `leeway` is as `Pace` gives it."""
        if self.states.in_use and self.relations:
            batch = self.states.for_curves(batch, self.relations.curves.knots)
        return assess(batch, self.ensemble, self.limits, self.baseline, self.new_conditions, leeway)

    def tolerate(self, assessment: Assessment) -> Assessment:
        """Divide the scores of assets whose cover is lowered by their tolerance."""
        slots, scores = assessment.batch.slots, assessment.scores
        # A release that set no sensors aside did not watch while it gathered, and its acceptances end as they began.
        otherwise = np.where(self.acceptance.adopt_at[slots], np.nan, 1)
        tolerance = np.where(self.cover.lowered[slots], self.cover.tolerance[slots], otherwise).astype(np.float32)
        tolerated = scores._replace(learners=scores.learners / tolerance[:, None], score=scores.score / tolerance)
        return assessment._replace(scores=tolerated)

    def _timed_deviation(self, slot: int, sensor: int) -> Deviation | None:
        """The fault of time or shape that a sensor is on the lasting notice for, unless a new model has lost it."""
        holders = (learner for learner in self.ensemble.timing.values() if learner.handed_over(slot)[sensor])
        learner = next(holders, self.rhythm)
        if learner is None or not (account := learner.account(slot, sensor)).any():
            return None
        return timed_deviation(self.sensor_names(slot)[sensor], account, self.clocks.of(slot).zone)


def _limit_rule(member: EnsembleMember) -> LimitRule:
    return LimitRule(member.component.margin, LEAST_CHANCE[member.purpose], is_self_reliant(member.component))


def component_part(name: str) -> str:
    """The name of the part that holds a component's arrays."""
    return f"component.{name}"
