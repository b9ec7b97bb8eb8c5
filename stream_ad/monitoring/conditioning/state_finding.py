"""What a warm-up shows of an asset's states: which of them can be learnt, and the modes of each."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.learners.relations.design import column_quantiles
from stream_ad.monitoring.conditioning.mode_finding import ARRIVED, LEAST_SHARE, MODES, FoundModes, find_modes
from stream_ad.monitoring.conditioning.rests import resolutions

FEWEST_ROWS, ENOUGH_ROWS = 3, 30  # of a state that is learnt, however short or long the warm-up is
COVERED = 0.75  # the share of rows that such states must have. With less, the values are ids or free text
MAD = 1.4826  # standard deviations for each median absolute deviation, of a normal law
AVERAGED_ROWS = 64  # by the learners' slowest averages
SLACK_ROWS = 3  # by which a change of state may take longer than twice what is usual for it


class StateChange(NamedTuple):
    """The rows around one change of state whose values are not yet, or no longer, those of their state."""

    first: int
    end: int


def learnable(states: Floats) -> Floats:
    """Those of `[row]` that have enough rows to be learnt, the commonest first. None, unless they are few."""
    reported = states[~np.isnan(states)]
    distinct, counts = np.unique(reported, return_counts=True)
    has_enough = counts >= np.clip(round(LEAST_SHARE * len(reported)), FEWEST_ROWS, ENOUGH_ROWS)
    if has_enough.sum() > MODES or counts[has_enough].sum() < COVERED * len(reported):
        return np.zeros(0)
    commonest_first: Floats = distinct[has_enough][np.argsort(-counts[has_enough], kind="stable")]
    return commonest_first


def held(states: Floats) -> Floats:
    """`[row]`, where a row without a state has the one before it. The first rows have the first."""
    is_reported = ~np.isnan(states)
    latest = np.maximum.accumulate(np.where(is_reported, np.arange(len(states)), is_reported.argmax()))
    filled: Floats = states[latest]
    return filled


def find_modes_of_states(values: Floats, states: Floats) -> FoundModes:
    """Label `[row, sensor]`, given every row's state. Each state is a mode, or several if it has set points."""
    with_values = np.flatnonzero(~np.isnan(values).all(1))
    at_rest = np.isin(np.arange(len(values)), with_values)
    switch_rows = 1  # even if the warm-up had only jumps: a state is another tag, and may come a row early or late
    for first, end in _changes(values[with_values], states[with_values]):
        at_rest[with_values[first:end]] = False
        switch_rows = max(switch_rows, end - first)
    members = [np.flatnonzero(at_rest & (states == state)) for state in dict.fromkeys(states[at_rest].tolist())]

    within = [find_modes(values[rows]) for rows in members]
    if sum(found.labels.max() + 1 for found in within) > MODES:
        within = [FoundModes(np.zeros(len(rows), np.int64), 0) for rows in members]
    labels = np.full(len(values), -1)
    for rows, found in zip(members, within, strict=True):
        labels[rows] = np.where(found.labels < 0, -1, labels.max() + 1 + found.labels)
        switch_rows = max(switch_rows, found.switch_rows)
    return FoundModes(labels, switch_rows)


def doubt_of_levels(labels: Integers) -> Floats:
    """`[mode, 1]`: by how much to widen the noise of a mode that has fewer rows than its share, such as a rare state's.

    The error of its level adds up in the learners' averages. The limits allow for that only as far as is usual.
    """
    rows = np.bincount(labels[labels >= 0])
    doubt: Floats = np.sqrt((1 + AVERAGED_ROWS / rows) / (1 + AVERAGED_ROWS / rows.mean())).clip(min=1)
    return doubt[:, None]


def _changes(values: Floats, states: Floats) -> Iterator[StateChange]:
    """The changes of state that take some rows. One that takes far longer than its like has gone to a set point."""
    away = _away_from_their_state(values, states)
    bounds = [0, *(np.flatnonzero(np.diff(states)) + 1).tolist(), len(states)]
    by_way: dict[tuple[float, float], list[StateChange]] = defaultdict(list)
    for (start, change), (_, end) in pairwise(pairwise(bounds)):
        early, late = _leading(away[start:change][::-1]), _leading(away[change:end])
        by_way[states[change - 1], states[change]].append(StateChange(change - early, change + late))
    for alike in by_way.values():
        lengths: Integers = np.diff(alike).ravel()
        yield from (each for each in alike if each.end - each.first <= 2 * np.median(lengths) + SLACK_ROWS)


def _leading(away: Flags) -> int:
    """How many rows of a stay pass until one is at its state. 0 if none is, since that is no way there."""
    return int(away.argmin())


def _away_from_their_state(values: Floats, states: Floats) -> Flags:
    """`[row]`: some sensor is far from its median in the row's state."""
    away = np.zeros(len(values), bool)
    [resolution] = resolutions(values[None])
    for state in np.unique(states):
        rows = states == state
        distances = np.abs(values[rows] - column_quantiles(values[rows], (0.5,)))
        spread = np.maximum(MAD * column_quantiles(distances, (0.5,)), resolution / 2)
        away[rows] = (distances > ARRIVED * spread).any(1)
    return away
