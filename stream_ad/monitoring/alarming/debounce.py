"""Delays and a deadband: from a score to a condition that does not chatter."""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.compiled import compiled
from stream_ad.state.parts import Part, grouped, saved, unsaved

AT_ONCE = 4.0  # times the limit that need no delay


class Debounced(NamedTuple):
    """A condition, row by row."""

    on: Flags
    flipped: Flags  # it differs from what it was before the row


class DebounceRules(NamedTuple):
    """The settings of `Debounce`, for its loop."""

    raise_after: Integers
    clear_after: Integers
    clear_below: Floats
    relapse_rows: Integers


class DebounceState(NamedTuple):
    """The state of `Debounce`, for its loop."""

    on: Flags
    plainly_on: Flags
    over: Integers
    under: Integers
    relapses: Integers
    wary: Integers


class Debounce(Part):
    """A condition comes on after some rows over the limit, and goes off after some rows well under it.

    One that twice comes back within `relapse_rows` of going off then needs that many calm rows more.
    """

    raise_after: Integers = unsaved(np.int64)
    clear_after: Integers = unsaved(np.int64)
    clear_below: Floats = unsaved(float)
    relapse_rows: Integers = unsaved(np.int64)

    on: Flags = saved("on", bool)
    plainly_on: Flags = saved("plain", bool)  # what it would be without the rule for relapses
    over: Integers = saved("over", np.int64)  # rows on end at or over the limit
    under: Integers = saved("under", np.int64)  # rows on end under `clear_below`
    relapses: Integers = saved("relapses", np.int64)  # on end
    wary: Integers = saved("wary", np.int64)  # for how many more rows a return would be a relapse

    def configure(
        self, slot: int, *, raise_after: int, clear_after: int, clear_below: float, relapse_rows: int
    ) -> None:
        self.raise_after[slot] = raise_after
        self.clear_after[slot] = clear_after
        self.clear_below[slot] = clear_below
        self.relapse_rows[slot] = relapse_rows

    def follow(self, slots: Integers, scores: Floats) -> Debounced:
        """A row that scores NaN changes nothing."""
        return _follow(slots, scores, grouped(self, DebounceRules), grouped(self, DebounceState))

    def reset(self, slot: int) -> None:
        """Switch the condition off, and forget its past."""
        for array in grouped(self, DebounceState):
            array[slot] = 0


@compiled
def _follow(slots: Integers, scores: Floats, rules: DebounceRules, state: DebounceState) -> Debounced:
    on, plainly_on, over, under, relapses, wary = state
    result = Debounced(np.empty(len(slots), np.bool_), np.empty(len(slots), np.bool_))
    for row in range(len(slots)):
        slot = slots[row]
        score = scores[row]
        before = on[slot]
        if not np.isnan(score):
            over[slot] = over[slot] + 1 if score >= 1 else 0
            under[slot] = under[slot] + 1 if score < rules.clear_below[slot] else 0
            if not plainly_on[slot] and (over[slot] >= rules.raise_after[slot] or score >= AT_ONCE):
                plainly_on[slot] = True
                relapses[slot] = relapses[slot] + 1 if wary[slot] else 0
            elif under[slot] >= rules.clear_after[slot]:
                plainly_on[slot] = False
            wary[slot] = rules.relapse_rows[slot] if plainly_on[slot] else max(wary[slot] - 1, 0)
            on[slot] = plainly_on[slot] or (relapses[slot] >= 2 and wary[slot] > 0)
        result.on[row] = on[slot]
        result.flipped[row] = on[slot] != before
    return result
