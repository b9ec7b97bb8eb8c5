"""The baseline's work on every row, as compiled loops. `Baseline` and `Modes` describe the arrays."""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Floats, Integers
from stream_ad.compiled import compiled, inlined
from stream_ad.learners.batch import NO_VALUES
from stream_ad.learners.maths.loop_steps import add_product, solve
from stream_ad.monitoring.conditioning.mode_finding import MODES


class ModeCentres(NamedTuple):
    """What scaling reads of `Modes`."""

    added: Integers
    centres: Floats
    noise_ratio: Floats


class SensorScales(NamedTuple):
    """What scaling reads of `Baseline`."""

    scale: Floats
    reach: Floats
    precision: Floats
    mean: Floats


class ScaledValues(NamedTuple):
    """Rows around the centre of their nearest mode."""

    scaled: Floats  # [row, sensor]; a missing value is imputed from the other sensors
    imputed_std: Floats  # [row, sensor]: the standard deviation of an imputed value; 0 where the value was read
    modes: Integers  # [row]: from 0, or `NO_VALUES`
    distances: Floats  # [row, mode]; only for assets that have several modes
    several_modes: bool  # some asset has


@compiled
def scale_rows(
    slots: Integers,
    values: Floats,
    sensor_counts: Integers,
    carriers: Integers,
    modes: ModeCentres,
    scales: SensorScales,
) -> ScaledValues:
    """Scale `[row, sensor]` in plant units. `carriers` is by slot, as `States` has it."""
    added, centres, noise_ratio = modes
    scale, reach, precision, mean = scales
    scaled = np.zeros(values.shape, np.float32)
    imputed_std = np.zeros(values.shape, np.float32)
    nearest = np.empty(len(slots), np.int64)
    distances = np.empty((len(slots), MODES), np.float32)
    several_modes = False

    centred = np.empty(values.shape[1], np.float32)
    pull = np.empty(values.shape[1], np.float32)
    gaps = np.empty(values.shape[1], np.int64)
    for row in range(len(slots)):
        slot = slots[row]
        sensors = sensor_counts[slot]

        # The usual row has every value and only one mode to choose from, and is done after this loop.
        if added[slot] == 1:
            missing = 0
            for sensor in range(sensors):
                unit = scale[slot, sensor] * noise_ratio[slot, 0, sensor]
                value = (values[row, sensor] - centres[slot, 0, sensor]) / unit
                scaled[row, sensor] = min(max(value, -reach[slot, sensor]), reach[slot, sensor])
                missing += np.isnan(values[row, sensor])
            if not missing:
                nearest[row] = 0
                continue

        missing = 0
        for sensor in range(sensors):
            if np.isnan(values[row, sensor]):
                imputed_std[row, sensor] = 1 / np.sqrt(precision[slot, sensor, sensor])
                gaps[missing] = sensor
                missing += 1

        # Each candidate is measured in turn, and in a last turn the nearest is taken with its own noise.
        candidates = min(added[slot], MODES) if added[slot] > 1 and missing < sensors else 0
        best = 0
        for turn in range(candidates + 1):
            last_turn = turn == candidates
            if last_turn and carriers[slot]:
                sensor = carriers[slot] - 1
                best = _nearest_of_state(values[row, sensor], centres[slot, :candidates, sensor], distances[row], best)
            mode = best if last_turn else turn
            for sensor in range(sensors):
                unit = scale[slot, sensor] * (noise_ratio[slot, mode, sensor] if last_turn else 1)
                value = (values[row, sensor] - centres[slot, mode, sensor]) / unit
                centred[sensor] = min(max(value, -reach[slot, sensor]), reach[slot, sensor]) - mean[slot, sensor]
            if missing:
                _fill(centred[:sensors], gaps[:missing], precision[slot])
            if not last_turn:
                several_modes = True
                pull[:] = 0
                add_product(centred, precision, slot, (sensors, sensors), pull)
                distance = 0.0
                for sensor in range(sensors):
                    distance += pull[sensor] * centred[sensor]
                distances[row, mode] = distance
                best = mode if distances[row, mode] < distances[row, best] else best

        nearest[row] = best if missing < sensors else NO_VALUES
        for sensor in range(sensors):
            scaled[row, sensor] = centred[sensor] + mean[slot, sensor]
    return ScaledValues(scaled, imputed_std, nearest, distances, several_modes)


@inlined
def _nearest_of_state(state: float, states_of_modes: Floats, distances: Floats, nearest_of_all: int) -> int:
    """The nearest of a state's own modes. A state that has none, or is missing, may have any."""
    best = -1
    for mode in range(len(states_of_modes)):
        if abs(states_of_modes[mode] - state) < 0.5 and (best < 0 or distances[mode] < distances[best]):
            best = mode
    return nearest_of_all if best < 0 else best


@compiled
def unscale_rows(slots: Integers, row_modes: Integers, scaled: Floats, modes: ModeCentres, scale: Floats) -> Floats:
    """Take scaled `[row, sensor]` back to plant units."""
    values = np.empty(scaled.shape)
    for row in range(len(slots)):
        slot = slots[row]
        mode = max(row_modes[row], 0)
        for sensor in range(scaled.shape[1]):
            unit = scale[slot, sensor] * modes.noise_ratio[slot, mode, sensor]
            values[row, sensor] = modes.centres[slot, mode, sensor] + unit * scaled[row, sensor]
    return values


@compiled
def _fill(centred: Floats, gaps: Integers, precision: Floats) -> None:
    """Give the gaps of a centred row their conditional means."""
    count = len(gaps)
    for line in range(count):
        centred[gaps[line]] = 0
    if count == len(centred):
        return
    system = np.zeros((count, count + 1))
    for line in range(count):
        for sensor in range(len(centred)):
            system[line, count] -= np.float64(precision[gaps[line], sensor]) * centred[sensor]
        for column in range(line, count):
            system[line, column] = precision[gaps[line], gaps[column]]
    solve(system)
    for line in range(count):
        centred[gaps[line]] = system[line, count]
