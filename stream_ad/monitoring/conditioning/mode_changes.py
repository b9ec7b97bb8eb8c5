"""How an asset's modes change after its warm-up: by an operator's acceptance, and when a new model takes over."""

import numpy as np

from stream_ad.arrays import Floats
from stream_ad.monitoring.conditioning.baseline import Baseline
from stream_ad.monitoring.conditioning.mode_finding import APART, MODES, find_modes
from stream_ad.monitoring.conditioning.state_finding import held

FAIR_SHARE = 0.1  # of the commonest state's rows, from which another gets an accepted mode too


def add_accepted_modes(baseline: Baseline, slot: int, values: Floats, sensors: int) -> None:
    """Know each mode of `[row, sensor]` as one more. The columns beyond the asset's `sensors` are padding."""
    for of_a_state in by_state(baseline, slot, values):
        labels = find_modes(of_a_state[:, :sensors]).labels
        for mode in range(labels.max() + 1):
            add_mode(baseline, slot, of_a_state[labels == mode])


def add_mode(baseline: Baseline, slot: int, rows: Floats) -> None:
    """Know the level of `[row, sensor]`, which are of one state, as one more mode."""
    seen = ~np.isnan(rows)
    level = np.where(seen, rows, 0).sum(0) / np.maximum(seen.sum(0), 1)
    centre = level - baseline.mean[slot] * baseline.scale[slot]
    baseline.modes.add(slot, np.where(seen.any(0), centre, _of_no_state(baseline, slot, baseline.modes.of(slot)[-1])))
    baseline.measure_modes_apart(slot)


def by_state(baseline: Baseline, slot: int, values: Floats) -> list[Floats]:
    """The `[row, sensor]` of each state that has a fair share of some rows. That of the latest comes last."""
    states = held(baseline.states.of_rows(slot, values))
    if np.isnan(states).all():
        return [values]
    latest_first = dict.fromkeys(states[::-1].tolist())
    groups = [values[states == state] for state in reversed(latest_first)]
    return [rows for rows in groups if len(rows) >= FAIR_SHARE * max(map(len, groups))]


def learnt_modes(baseline: Baseline, slot: int) -> Floats:
    """`[mode, sensor]`: the level of each mode as it has been learnt by now, in plant units."""
    levels: Floats = baseline.modes.of(slot) + baseline.mean[slot] * baseline.scale[slot]
    return levels


def inherit_modes(baseline: Baseline, slot: int, former: Floats) -> None:
    """Give a new model the `[mode, sensor]` of the model before it, under the numbers that they had.

    A mode that the new warm-up has shown again replaces its former self. A sensor that the former model lacked is NaN.
    """
    modes = baseline.modes
    centres = modes.of(slot).copy()
    noise_ratios = modes.noise_ratio[slot].copy()
    successors = _successors(former, centres, baseline.scale[slot])
    not_seen_again = [old for old in range(len(former)) if old not in successors]
    still_room_for = not_seen_again[: MODES - len(centres)]

    numbers: dict[int, int] = {}  # what each of the new model's modes is called from now on
    modes.added[slot] = 0

    def keep_new(mode: int) -> None:
        numbers[mode] = int(modes.added[slot])
        modes.add(slot, centres[mode], noise_ratios[mode])

    for old in range(len(former)):
        if old in successors:
            keep_new(successors[old])
        elif old in still_room_for:
            modes.add(slot, np.where(np.isnan(former[old]), _of_no_state(baseline, slot, centres[0]), former[old]))
    for mode in range(len(centres)):
        if mode not in numbers:
            keep_new(mode)
    modes.home[slot] = numbers[int(modes.home[slot])]
    baseline.measure_modes_apart(slot)


def _of_no_state(baseline: Baseline, slot: int, centre: Floats) -> Floats:
    """A mode that only a row without a known state can be in."""
    return np.where(baseline.states.are_states(slot), 0, centre)


def _successors(former: Floats, centres: Floats, scale: Floats) -> dict[int, int]:
    """For each former mode that has been seen again, the new mode that it is. The nearest pair always counts."""
    distances = np.fmax.reduce(np.abs(former[:, None] - centres) / scale, axis=2, initial=0)  # [former, new]
    successors: dict[int, int] = {}
    for mode in distances.min(0).argsort().tolist():
        if not successors or distances[:, mode].min() < APART:
            successors.setdefault(int(distances[:, mode].argmin()), mode)
    return successors
