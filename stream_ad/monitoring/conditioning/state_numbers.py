"""From the values of an asset's states to their number in its model, as compiled loops on the arrays of `States`."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.compiled import compiled, inlined

STATES = 24  # that a model tells apart. All further ones share the next number, and never get a mode of their own
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # any large odd number


class StateUse(IntEnum):
    """What a model makes of a sensor."""

    measurement = 0
    state = 1
    free_text = 2  # it is named as a state, but has too many values to be one


_STATE = StateUse.state.value


class StateTable(NamedTuple):
    """The arrays of `States`, for its loop."""

    uses: Integers
    carrier: Integers
    known: Floats
    told: Flags


@compiled
def digests_of(values: Floats, sensors: Flags) -> Floats:
    """The state of each of `[row, sensor]`, if these sensors are the states."""
    digests = np.empty(len(values))
    for row in range(len(values)):
        digest = 1.0
        for sensor in range(values.shape[1]):
            if sensors[sensor]:
                digest = _joined(digest, values[row, sensor])
        digests[row] = digest
    return digests


@inlined
def _joined(digest: float, value: float) -> float:
    """A digest with one more sensor's value: a whole number above 0, or NaN if either is."""
    if np.isnan(digest) or np.isnan(value):
        return np.nan
    bits = np.float64(value).view(np.uint64) if value else np.uint64(0)  # there are two zeros
    mixed = (np.uint64(digest) * _MIXER + (bits ^ (bits >> np.uint64(32)))) * _MIXER
    return float(mixed >> np.uint64(12)) + 1


@compiled
def number_states(slots: Integers, values: Floats, numbered: Floats, table: StateTable) -> Integers:
    """Write the states of `values` into `numbered`, and return the rows that are first sights."""
    is_first_sight = np.zeros(len(slots), np.bool_)
    for row, slot in enumerate(slots):
        digest = 1.0
        for sensor in range(values.shape[1]):
            if table.uses[slot, sensor]:
                numbered[row, sensor] = np.nan if np.isnan(values[row, sensor]) else 0
            if table.uses[slot, sensor] == _STATE:
                digest = _joined(digest, values[row, sensor])
        if not table.carrier[slot]:
            continue
        if np.isnan(digest):
            numbered[row, table.carrier[slot] - 1] = np.nan
            continue
        place = 0
        while place < STATES and table.known[slot, place] != digest and table.known[slot, place] != 0:
            place += 1
        if place < STATES:
            table.known[slot, place] = digest
        numbered[row, table.carrier[slot] - 1] = place + 1
        is_first_sight[row] = not table.told[slot, place]
        table.told[slot, place] = True
    return is_first_sight.nonzero()[0]
