"""Drives one component as the Monitor does, with batches from the Monitor's own `Conditioner`."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.conformance import plant
from stream_ad.conformance.breaches import calling
from stream_ad.conformance.candidates import HORIZON_ROWS, Candidate
from stream_ad.conformance.judgements import Judgements, require_valid_fit, require_valid_verdict
from stream_ad.conformance.plant import PlantRows
from stream_ad.learners.batch import Batch
from stream_ad.monitoring.conditioning.conditioner import Conditioner
from stream_ad.monitoring.conditioning.mode_changes import add_accepted_modes
from stream_ad.state import parts
from stream_ad.state.parts import Arrays, Part


class SavedSlot(NamedTuple):
    """All that a snapshot would hold of one asset in a rig."""

    sensors: int
    arrays: list[Arrays]  # by part


class ComponentRig:
    """A new component with its conditioner. Whatever the component returns is inspected on every call."""

    def __init__(self, candidate: Candidate, sensors: int, assets: int = plant.ASSETS) -> None:
        self.component = candidate.build(sensors)
        self.slots: Integers = np.arange(assets)  # [asset]
        self._sensors = sensors
        self._conditioner = conditioner = Conditioner(sensors, HORIZON_ROWS)
        self._parts: list[Part] = [
            conditioner.watched,
            conditioner.instruments,
            conditioner.modes,
            conditioner.states,
            conditioner.baseline,
            conditioner.continuity,
            self.component,
        ]
        with calling("giving its arrays slots"):
            for part in self._parts:
                parts.resize(part, assets)

    def fit(self, warm_up: PlantRows) -> None:
        """Make a model for every asset."""
        assets, _, sensors = warm_up.values.shape
        times_ms = np.tile(warm_up.times_ms, (assets, 1))
        self._conditioner.watched.counts[:] = sensors
        no_totalisers = np.zeros((assets, sensors), bool)
        values = self._conditioner.instruments.fit(self.slots, warm_up.values.copy(), times_ms, no_totalisers)
        batch = self._conditioner.fit(times_ms, values, [plant.sensor_names(sensors)] * assets)
        with calling("`fit`"):
            statistics = self.component.fit(batch)
        require_valid_fit(statistics, batch, self.component)

    def score(self, rows: PlantRows, at_a_time: int | None = None) -> Judgements:
        """Score the next rows of every asset, in one call or so many rows to a call."""
        size = at_a_time or len(rows)
        pieces = []
        for start in range(0, len(rows), size):
            batch = self.next_batch(rows.between(start, start + size))
            pieces.append(self.score_batch(batch))
        return Judgements.joined(pieces)

    def next_batch(self, rows: PlantRows) -> Batch:
        """Condition the next rows of every asset."""
        return self._conditioner.next_batch(*self._by_row(rows))

    def score_batch(self, batch: Batch, calls: Sequence[Flags] = ()) -> Judgements:
        """Score a batch of `next_batch`. If `calls` are given, each says which `[row]` go into one call."""
        statistics = np.full((len(batch), self.component.statistics), np.nan)
        shares = np.full(batch.scaled.shape, np.nan)
        expected = np.full(batch.scaled.shape, np.nan)
        shown = batch.rows_without_values <= self.component.looks_back
        for chosen in calls or [shown]:
            rows = np.flatnonzero(chosen & shown)
            if not len(rows):
                continue
            piece = batch.only(rows)
            with calling("`score`"):
                verdict = self.component.score(piece)
            counted = require_valid_verdict(verdict, piece, self.component)
            for results, given in zip((statistics, shares, expected), verdict[:3], strict=True):
                results[rows[counted]] = np.asarray(given)[counted]
        return Judgements(batch.by_asset(statistics), batch.by_asset(shares), batch.by_asset(expected))

    def learn(self, rows: PlantRows, trusted: Flags | bool = True) -> None:
        """Teach rows that were scored earlier. `trusted` is by row; one without values is never trusted."""
        batch = self._conditioner.past_batch(*self._by_row(rows))
        by_asset = np.broadcast_to(trusted, rows.values.shape[:2])
        with calling("`learn`"):
            self.component.learn(batch, by_asset.ravel() & (batch.modes >= 0))

    def watch(self, rows: PlantRows, lessons: int = 1) -> Judgements:
        """Score rows, and then learn them. Several `lessons` of the same rows stand in for a longer life."""
        judgements = self.score(rows)
        for _ in range(lessons):
            self.learn(rows)
        return judgements

    def accept(self, asset: int, rows: PlantRows) -> None:
        """Take one asset's rows as normal, as when an operator accepts them."""
        slot = int(self.slots[asset])
        values = rows.values[asset].copy()
        add_accepted_modes(self._conditioner.baseline, slot, values, self._sensors)
        batch = self._conditioner.past_batch(np.full(len(rows), slot), rows.times_ms.copy(), values)
        with calling("`adopt`"):
            self.component.adopt(batch)

    def save(self) -> list[SavedSlot]:
        """The saved arrays of each asset."""
        with calling("saving its arrays"):
            return [
                SavedSlot(self._sensors, [parts.export_one(part, slot) for part in self._parts])
                for slot in self.slots.tolist()
            ]

    def load(self, saved: Sequence[SavedSlot]) -> None:
        """Put saved assets into the slots, in place of whatever was there. A wider one widens the arrays."""
        with calling("loading its saved arrays"):
            for slot, asset in zip(self.slots.tolist(), saved, strict=True):
                if asset.sensors > self._sensors:
                    self._sensors = asset.sensors
                    for part in self._parts:
                        parts.widen(part, asset.sensors)
                for part, arrays in zip(self._parts, asset.arrays, strict=True):
                    parts.clear(part, slot)
                    parts.load(part, slot, arrays, asset.sensors)
                self._conditioner.watched.counts[slot] = asset.sensors

    def _by_row(self, rows: PlantRows) -> tuple[Integers, Integers, Floats]:
        """The slots, times and values of one asset's rows after another's."""
        slots = self.slots.repeat(len(rows))
        times_ms = np.tile(rows.times_ms, len(self.slots))
        return slots, times_ms, rows.values.reshape(len(slots), -1).copy()


class FittedCandidate:
    """A candidate at one number of sensors. It is fitted on the healthy plant once, for all checks."""

    def __init__(self, candidate: Candidate, sensors: int) -> None:
        self.candidate = candidate
        self.sensors = sensors

    @cached_property
    def saved(self) -> list[SavedSlot]:
        """Each asset's model, just after the warm-up."""
        return self.fitted_on(plant.warm_up(self.sensors)).save()

    def fitted_on(self, warm_up: PlantRows) -> ComponentRig:
        """A new rig, whose component has itself fitted these assets."""
        rig = ComponentRig(self.candidate, self.sensors, assets=len(warm_up.values))
        rig.fit(warm_up)
        return rig

    def rig(self) -> ComponentRig:
        """A new rig, just after the warm-up. As in the Monitor, the models were fitted elsewhere and then loaded."""
        rig = ComponentRig(self.candidate, self.sensors)
        rig.load(self.saved)
        return rig

    def days(self, first: int, count: int = 1) -> PlantRows:
        """Some healthy days. Day 0 follows the warm-up."""
        return plant.days(self.sensors, first, count)
