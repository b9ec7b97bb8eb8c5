"""A cohort: the models of assets whose arrays have the same design, side by side."""

from typing import NamedTuple

import torch

from stream_ad.learners.batch import Batch
from stream_ad.learners.catalogue import Purpose
from stream_ad.learners.component import Shape
from stream_ad.learners.fleet.patterns import Patterns
from stream_ad.monitoring.alarming.debounce import Debounce
from stream_ad.monitoring.alarming.drift import DriftNotice
from stream_ad.monitoring.alarming.expectations import Expectations
from stream_ad.monitoring.alarming.failed_learners import FailureNotice
from stream_ad.monitoring.alarming.incidents import Incidents
from stream_ad.monitoring.alarming.statements import Statements
from stream_ad.monitoring.cohorts.design import ModelSpec
from stream_ad.monitoring.conditioning.conditioner import Conditioner
from stream_ad.monitoring.learning.acceptance import Acceptance
from stream_ad.monitoring.learning.quarantine import Quarantine
from stream_ad.monitoring.scoring.assessment import Assessment, assess
from stream_ad.monitoring.scoring.ensemble import Ensemble
from stream_ad.monitoring.scoring.failures import FailureLog
from stream_ad.monitoring.scoring.limits import Limits
from stream_ad.monitoring.scoring.members import Unbuilt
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
        warmup = spec.settings.warmup
        shape = Shape(sensors, HORIZON * warmup, spec.settings.seed, tools.device)
        self.lesson_values = LESSON_VALUES[tools.device.type]
        self.members = SlotMap[CohortMember]()

        self.conditioner = Conditioner(sensors, shape.horizon)
        self.baseline = self.conditioner.baseline
        self.instruments = self.conditioner.instruments

        self.ensemble = Ensemble(spec.recipes(patterns), shape, tools.failure_log)
        by_statistic = [self.ensemble.members[owner] for owner in self.ensemble.owners]
        margins = [member.component.margin for member in by_statistic]
        self.limits = Limits(margins, [LEAST_CHANCE[member.purpose] for member in by_statistic], shape.horizon)

        self.quarantine = Quarantine(sensors, len(by_statistic), warmup)
        self.acceptance = Acceptance(warmup)

        self.anomaly = Debounce()
        self.change = Debounce()
        self.expectations = Expectations(sensors, len(self.ensemble.learner_names), self.baseline)
        statements = Statements(self.quarantine, self.expectations, self.baseline, self.instruments)
        self.incidents = Incidents(sensors, self.ensemble.learner_names, self.quarantine, self.baseline, statements)
        self.drift_notice = DriftNotice(self.baseline, self.sensor_names)
        self.failure_notice = FailureNotice(self.ensemble)

        # These names are those under which snapshots hold the parts, so they must not change.
        self.parts: dict[str, Part] = {
            "watched": self.conditioner.watched,
            "instruments": self.instruments,
            "modes": self.conditioner.modes,
            "baseline": self.baseline,
            "continuity": self.conditioner.continuity,
            "failures": self.ensemble.failures,
            "limits": self.limits,
            "quarantine": self.quarantine,
            "acceptance": self.acceptance,
            "anomaly": self.anomaly,
            "change": self.change,
            "expectations": self.expectations,
            "statements": statements,
            "incidents": self.incidents,
            "drift_notice": self.drift_notice,
            "failure_notice": self.failure_notice,
        }
        for member in self.ensemble.members:
            if not isinstance(member.component, Unbuilt):
                self.parts[component_part(member.name)] = member.component
        self.slots = Slots([self.members, *self.parts.values()])

    def admit(self, member: CohortMember, settings: MonitorSettings) -> int:
        """Give an asset a slot that holds nothing but its present settings."""
        if member.spec.sensors > self.width:
            self.width = member.spec.sensors
            for part in self.parts.values():
                parts.widen(part, self.width)
        slot = self.slots.take()
        self.members[slot] = member
        self.conditioner.configure(slot, settings, member.sensors)
        self.limits.configure(slot, settings)
        self.anomaly.configure(
            slot,
            raise_after=settings.raise_after,
            clear_after=settings.clear_after,
            clear_below=settings.clear_below,
            relapse_rows=RELAPSE * settings.clear_after,
        )
        self.change.configure(slot, raise_after=1, clear_after=1, clear_below=0.5, relapse_rows=0)
        return slot

    def sensor_names(self, slot: int) -> tuple[str, ...]:
        return self.members[slot].sensors

    def assess(self, batch: Batch) -> Assessment:
        """Score a batch with this cohort's components and limits."""
        return assess(batch, self.ensemble, self.limits, self.baseline)


def component_part(name: str) -> str:
    """The name of the part that holds a component's arrays."""
    return f"component.{name}"
