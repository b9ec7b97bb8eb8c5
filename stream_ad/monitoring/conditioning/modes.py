"""An asset's operating modes, and whether it is on its way from one to another."""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.compiled import compiled, inlined
from stream_ad.monitoring.conditioning.mode_finding import MODES
from stream_ad.state.parts import Part, grouped, saved

# In standard deviations along the way to another mode: a row beyond the first has set out, one within the second not.
DEPARTED, STAYED = 5.0, 2.0


class TransitState(NamedTuple):
    """The arrays of `Modes` that the loop for switches needs."""

    added: Integers
    apart: Floats
    switch_rows: Integers
    home: Integers
    rows_away: Integers


class Modes(Part):
    """The centre and the noise of each mode. Distances are squared Mahalanobis distances."""

    added: Integers = saved("added", np.int64)  # how many modes it has ever had; at most `MODES` are kept
    centres: Floats = saved("centres", float, MODES, "sensor")
    noise_ratio: Floats = saved("stretch", np.float32, MODES, "sensor", padding=1)  # a mode's noise against that of all
    apart: Floats = saved("apart", np.float32, MODES, MODES)  # the distances between them
    switch_rows: Integers = saved("switch_rows", np.int64)  # how many rows a switch is given, which are not scored

    home: Integers = saved("home", np.int64)  # the mode that it was last at rest in
    rows_away: Integers = saved("rows_away", np.int64)  # since it left that one; 0 at rest

    def add(self, slot: int, centre: Floats, noise_ratio: Floats | float = 1.0) -> None:
        """Add a mode. Past `MODES`, it replaces the oldest but the first, and the others keep their numbers."""
        added = int(self.added[slot])
        mode = added if added < MODES else 1 + (added - 1) % (MODES - 1)
        self.centres[slot, mode] = centre
        self.noise_ratio[slot, mode] = noise_ratio
        self.added[slot] = added + 1

    def of(self, slot: int) -> Floats:
        """`[mode, sensor]`: the centres of an asset's modes."""
        return self.centres[slot, : self.added[slot]]

    def follow(self, slots: Integers, nearest: Integers, distances: Floats) -> Flags:
        """Which rows are in transit, given each one's nearest mode and its `[row, mode]` distances."""
        return _follow(slots, nearest, distances, grouped(self, TransitState))


@compiled
def _follow(slots: Integers, nearest: Integers, distances: Floats, state: TransitState) -> Flags:
    """A row that sets out for another mode is given the time that switches take. If it stops short, it is scored."""
    in_transit = np.zeros(len(slots), np.bool_)
    for row in range(len(slots)):
        slot = slots[row]
        allowed = state.switch_rows[slot]
        if not allowed or nearest[row] < 0:
            continue
        at_home = nearest[row] == state.home[slot]
        gone = _way_gone(state, slot, distances[row])
        away = state.rows_away[slot]
        if at_home and gone < STAYED:
            away = 0
        elif away > allowed:  # it stopped short, and gets more time only once it is nearer to another mode
            away = away if at_home else 1
        elif away or gone > DEPARTED or not at_home:
            away += 1
        in_transit[row] = 0 < away <= allowed
        if away > allowed and not at_home:
            away = 0
            state.home[slot] = nearest[row]
        state.rows_away[slot] = away
    return in_transit


@inlined
def _way_gone(state: TransitState, slot: int, distances: Floats) -> float:
    """How far a row has come toward another mode, in standard deviations. A move mostly sideways does not count."""
    home = state.home[slot]
    gone = 0.0
    for mode in range(min(state.added[slot], MODES)):
        if mode != home:
            whole_way = state.apart[slot, home, mode]
            along = (distances[home] - distances[mode] + whole_way) / (2 * np.sqrt(whole_way))
            if along > gone and 2 * along * along > distances[home]:
                gone = along
    return gone
