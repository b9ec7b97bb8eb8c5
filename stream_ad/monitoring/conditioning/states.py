"""The states that a model knows, such as `RUNNING` and `CLEANING`. Each of its modes belongs to one.

A model numbers its states from 1. Where an asset has several sensors of states, each combination is a state. The
first of those sensors carries the number through the model, so that whatever keeps rows also keeps their states.
It is an input, has no scale, and so only chooses the modes and predicts in `relations`.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.learners.batch import Batch, values_as_read
from stream_ad.monitoring.conditioning.state_finding import FEWEST_ROWS, learnable
from stream_ad.monitoring.conditioning.state_numbers import STATES, StateTable, StateUse, digests_of, number_states
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.settings.sensor_names import is_named
from stream_ad.settings.states import is_state
from stream_ad.state.parts import Arrays, Part, grouped, saved, unsaved
from stream_ad.texts import are_codes, without_codes


class FormerStates(NamedTuple):
    """Those of a model that is being replaced. Its successor keeps their numbers, and so its modes and curves."""

    sensors: tuple[str, ...]
    known: Floats  # [state]


class StateNews(NamedTuple):
    """What the journal is to say of a row's states."""

    place: int  # among the rows
    sensors: Integers
    is_a_state: bool  # one that the model has not learnt; otherwise these sensors have too many values to be states


class States(Part):
    """Each model's table of states. One without any skips all of it."""

    uses: Integers = saved("uses", np.int8, "sensor")  # a `StateUse`
    carrier: Integers = saved("carrier", np.int64)  # the sensor that carries the number, from 1; 0 without states
    known: Floats = saved("known", float, STATES)  # the digest of each state, in the order of their numbers; then 0
    learnt: Flags = saved("learnt", bool, STATES + 1)  # the state has a mode
    told: Flags = saved("told", bool, STATES + 1)  # it is learnt, or the journal has said that it is not
    untold: Flags = saved("untold", bool, "sensor")  # it is named as a state, is none, and the journal has not said so
    lingering_rows: Integers = saved("lingering_rows", np.int64)  # see `scoring/state_excuses.py`
    followers: Flags = saved("followers", bool, "sensor")  # their level differs between states

    _in_states: Flags = unsaved(bool, "sensor")  # the setting `states` names it
    _in_either: Flags = unsaved(bool, "sensor")  # that does, or `off_when` compares it with a text

    def __init__(self, sensors: int) -> None:
        super().__init__(sensors)
        self.in_use = False  # some model has had states, or settings that name any

    def configure(self, slot: int, settings: MonitorSettings, names: Sequence[str]) -> None:
        if settings.states or settings.off_when:
            self._in_states[slot, : len(names)] = [is_named(name, settings.states) for name in names]
            self._in_either[slot, : len(names)] = [is_state(name, settings) for name in names]
            self.in_use |= bool(self._in_either[slot].any())

    def are_states(self, slots: Integers | int) -> Flags:
        """The sensors of these slots that are no measurements."""
        found: Flags = self.uses[slots] != StateUse.measurement
        return found

    def sensors_of(self, slot: int) -> Integers:
        """Those whose values make up an asset's state."""
        return np.flatnonzero(self.uses[slot] == StateUse.state)

    def of_rows(self, slot: int, values: Floats) -> Floats:
        """The number of the state of each of one asset's `[row, sensor]`; NaN where it has none."""
        return values[:, self.carrier[slot] - 1] if self.carrier[slot] else np.full(len(values), np.nan)

    def fit(self, slot: int, values: Floats, names: Sequence[str], former: FormerStates | None) -> Floats:
        """Find the states of a warm-up, `[row, sensor]`, and return it numbered. Rows of too rare a state are blank."""
        self._choose_sensors(slot, values)
        slots = np.full(len(values), slot)
        if not self.carrier[slot]:
            return self._numbered(slots, values)[0]
        digests = digests_of(values, self.uses[slot] == StateUse.state)
        found = learnable(digests).tolist()
        known = found
        if former and former.sensors == self._sensors_of_states(slot, names):
            continued = list(dict.fromkeys([*former.known[former.known > 0].tolist(), *found]))
            known = continued if len(continued) <= STATES else found
        self.known[slot, : len(known)] = known
        is_rare = ~np.isin(digests, found) & ~np.isnan(digests)
        numbered, _ = self._numbered(slots, np.where(is_rare[:, None], np.nan, values))
        return self.put_back(slots, numbered, numbered)

    def as_former(self, slot: int, names: Sequence[str]) -> FormerStates:
        return FormerStates(self._sensors_of_states(slot, names), self.known[slot].copy())

    def renumbered(self, slot: int, levels: Floats, names: Sequence[str], former: FormerStates | None) -> Floats:
        """A former model's `[mode, sensor]`, with NaN for the states unless this model numbers them alike."""
        former = former or FormerStates((), np.zeros(STATES))
        if former.sensors == self._sensors_of_states(slot, names) and _continues(self.known[slot], former.known):
            return levels
        return np.where(self.are_states(slot) | np.isin(names, former.sensors), np.nan, levels)

    def number(self, slots: Integers, values: Floats) -> tuple[Floats, list[StateNews]]:
        """The next `[row, sensor]`, with each state as its number and other text as missing, and any news."""
        numbered, first_sights = self._numbered(slots, values)
        news = [StateNews(place, self.sensors_of(slots[place]), True) for place in first_sights.tolist()]
        if np.count_nonzero(self.untold):
            for slot in set(slots[self.untold[slots].any(1)].tolist()):
                news.append(StateNews(int((slots == slot).argmax()), np.flatnonzero(self.untold[slot]), False))
                self.untold[slot] = False
        return numbered, news

    def are_unlearnt(self, slots: Integers, numbered: Floats) -> Flags:
        """Which of `[row, sensor]` are in a state that has no mode."""
        carriers = self.carrier[slots]
        numbers = np.nan_to_num(numbered[np.arange(len(slots)), carriers - 1]) * (carriers > 0)
        found: Flags = (numbers > 0) & ~self.learnt[slots, numbers.astype(np.int64) - 1]
        return found

    def at_rest(self, slots: Integers, numbered: Floats) -> Floats:
        """Numbered rows with their states as a constant, so that none is taken for a counter, a burst or a cycle."""
        return np.where(self.are_states(slots), 0 * numbered, numbered)

    def put_back(self, slots: Integers, values: Floats, numbered: Floats) -> Floats:
        """Undo `at_rest`. A row that has nothing but its state is blank, since it would else count as watched."""
        are_states = self.are_states(slots)
        has_no_reading = (np.isnan(values) | are_states).all(-1, keepdims=True)
        return np.where(has_no_reading, np.nan, np.where(are_states, numbered, values))

    def without_followers(self, slots: Integers, measured: Floats) -> Floats:
        """For the learners of time and shape. When the state changes is the plant's decision, and no sensor's habit."""
        return np.where(self.followers[slots], np.nan, measured) if self.in_use else measured

    def note_modes(self, slot: int, centres: Floats, scale: Floats) -> None:
        """Note which states have a mode, and which sensors are not alike in all, given the `[mode, sensor]`."""
        if self.carrier[slot]:
            states = self.of_rows(slot, centres).round()
            self.learnt[slot, :STATES] = np.isin(np.arange(1, STATES + 1), states)
            self.told[slot] |= self.learnt[slot]
            differs = np.abs(centres[:, None] - centres) > scale  # [mode, mode, sensor]
            lacks_its_like = [differs[:, states == state].all(1).any(0) for state in np.unique(states)]
            self.followers[slot] = np.any(lacks_its_like, axis=0) & ~self.are_states(slot)

    def with_states_as(self, others: Floats | float, slots: Integers, values: Floats) -> Floats:
        """`[row, sensor]` with other values for the states, whose numbers mean nothing outside their model."""
        return np.where(self.are_states(slots), others, values) if self.in_use else values

    def for_curves(self, batch: Batch, knots: Floats) -> Batch:
        """The batch, where `relations` gets a state as missing unless its `[slot, sensor, knot]` have one for it.

        Between its knots a curve would take the state for a blend of two others.
        """
        [rows] = self.carrier[batch.slots].nonzero()
        slots = batch.slots[rows]
        sensors = self.carrier[slots] - 1
        values = values_as_read(batch).copy()
        has_no_knot = np.abs(knots[slots, sensors] - values[rows, sensors, None]).min(1) > 0.1
        values[rows[has_no_knot], sensors[has_no_knot]] = np.nan
        return replace(batch, _as_read=values)

    def forget_telling(self, slot: int) -> None:
        """Have a model tell anew of the states that it has not learnt, as it must on another asset."""
        self.told[slot] = self.learnt[slot]
        self.lingering_rows[slot] = 0

    def _numbered(self, slots: Integers, values: Floats) -> tuple[Floats, Integers]:
        numbered = without_codes(values)
        return numbered, number_states(slots, values, numbered, grouped(self, StateTable))

    def _choose_sensors(self, slot: int, values: Floats) -> None:
        """Take the named sensors in turn, for as long as they leave a few states in which something is measured."""
        has_number = ~np.isnan(without_codes(values))
        is_text = are_codes(values).sum(0) > has_number.sum(0)
        self.uses[slot, self._in_either[slot] & is_text] = StateUse.free_text
        for sensor in np.flatnonzero(self._in_either[slot]).tolist():
            numbers = values[has_number[:, sensor], sensor]
            if not (self._in_states[slot, sensor] or np.isin(numbers, (0, 1)).all()):
                self.untold[slot, sensor] = is_text[sensor]
                continue
            with_this_one = self.uses[slot] == StateUse.state
            with_this_one[sensor] = True
            digests = digests_of(values, with_this_one)
            measured = has_number[np.isin(digests, learnable(digests))][:, ~(with_this_one | self.are_states(slot))]
            if measured.any(1).sum() >= FEWEST_ROWS:
                self.uses[slot, sensor] = StateUse.state
                self.carrier[slot] = self.carrier[slot] or sensor + 1
            else:
                self.untold[slot, sensor] = True

    def _sensors_of_states(self, slot: int, names: Sequence[str]) -> tuple[str, ...]:
        return tuple(names[sensor] for sensor in self.sensors_of(slot))


def numbers_alike(new: Arrays, old: Arrays) -> bool:
    """Whether a model's saved states mean by each number what those of the model before it did."""
    return np.array_equal(new["uses"], old["uses"]) and _continues(new["known"], old["known"])


def _continues(known: Floats, former: Floats) -> bool:
    return bool(((known == former) | (former == 0)).all())
