"""Which new sensor may be a missing one under another name. It is only ever a suggestion to an operator."""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.learners.batch import Role
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.input.presence import PRESENT, Records, is_missing
from stream_ad.state.parts import Arrays
from stream_ad.texts import HIGHEST_CODE, LOWEST_CODE, is_code

MOST_NAMED = 50  # missing sensors that the notice names, and that get a suggestion
OVERLAP_MS = 60_000  # for which both names may have had values, once a model watches the new one
MARGIN = 0.25  # of a sensor's range, by which a value may lie outside it and still be like it
UNKNOWN_RANGE = 0.4  # of its last value: the range of a sensor that no model has learnt
ROWS_OF_SLACK = 10  # in what a totaliser may have counted between its two names


class UsualValues(NamedTuple):
    """Where a sensor's next value is to be expected."""

    low: float
    high: float
    is_totaliser: bool = False

    def hold(self, values: Floats) -> Flags:
        within: Flags = (values >= self.low) & (values <= self.high)
        return within


def newcomers(records: Records, since_ms: int) -> Flags:
    """The sensors that have joined late and report, and that are not known to differ from one missing since then."""
    joined = (records["joined_ms"] != 0) & (records["state"] == PRESENT)
    new: Flags = joined & (~records["watched"] | (records["joined_ms"] >= since_ms - OVERLAP_MS))
    return new


def likely_renames(fleet: Fleet, asset_id: int) -> dict[int, int]:
    """By the column of a missing sensor, that of a new one whose first value fits it.

    Of several that fit, the most alike name wins, then the same place among the missing and the new sensors.
    """
    records, names = fleet.presence.of(asset_id), fleet.assets.sensors[asset_id]
    missing = np.flatnonzero(is_missing(records))
    if not records["joined_ms"].any():
        return {}
    letter_pairs = {column: _letter_pairs(names[column]) for column in records["joined_ms"].nonzero()[0].tolist()}
    ranked = []
    for place, old in enumerate(missing[:MOST_NAMED].tolist()):
        candidates = np.flatnonzero(newcomers(records, records["since_ms"][old]))
        fitting = usual_values(fleet, asset_id, old, candidates).hold(records["first"][candidates])
        own_pairs = _letter_pairs(names[old])
        for new_place in np.flatnonzero(fitting).tolist():
            new = int(candidates[new_place])
            likeness = len(own_pairs & letter_pairs[new]) / len(own_pairs | letter_pairs[new])
            ranked.append((-likeness if likeness > 1 / 3 else 0, abs(new_place - place), old, new))

    found: dict[int, int] = {}
    taken = set()
    for *_, old, new in sorted(ranked):
        if old not in found and new not in taken:
            found[old] = new
            taken.add(new)
    return found


def usual_values(fleet: Fleet, asset_id: int, column: int, successors: Integers) -> UsualValues:
    """By the range that a model has learnt and the last value. A totaliser counts on until its `successors` begin."""
    records = fleet.presence.of(asset_id)
    last = float(records["last"][column])
    if is_code(last):  # a state, which any other text may follow
        return UsualValues(LOWEST_CODE, HIGHEST_CODE)
    learnt = _learnt_instrument(fleet, asset_id, column)
    if learnt is None or np.isnan(learnt["low"]):
        margin = MARGIN * UNKNOWN_RANGE * abs(last)
        return UsualValues(last - margin, last + margin)
    low, high = float(learnt["low"]), float(learnt["high"])
    if learnt["roles"] == Role.increment:
        pause_ms = records["joined_ms"][successors].max(initial=0) - records["since_ms"][column]
        rows = abs(pause_ms) / learnt["period_ms"] + ROWS_OF_SLACK
        return UsualValues(last - rows * high, last + rows * high, is_totaliser=True)
    margin = MARGIN * (high - low)
    if records["values"][column]:
        low, high = min(low, last), max(high, last)
    return UsualValues(low - margin, high + margin)


def _learnt_instrument(fleet: Fleet, asset_id: int, column: int) -> Arrays | None:
    """What the asset's model knows of a sensor's instrument, or else the model that last watched it."""
    keys = ("low", "high", "roles")
    place = fleet.models.find(asset_id)
    if place and column in (columns := place.cohort.conditioner.watched.of(place.slot)):
        arrays = {key: getattr(place.cohort.instruments, key)[place.slot] for key in (*keys, "period_ms")}
    elif (kept := fleet.before_loss.get(asset_id)) and column in (columns := kept.columns):
        arrays = kept.parts["instruments"].arrays
    else:
        return None
    sensor = columns.tolist().index(column)
    return {key: arrays[key][sensor] for key in keys} | {"period_ms": arrays["period_ms"]}


def _letter_pairs(name: str) -> set[str]:
    """Those of its letters and digits, and of its two ends."""
    plain = "".join(["^", *filter(str.isalnum, name.casefold()), "$"])
    return {plain[start : start + 2] for start in range(len(plain) - 1)}
