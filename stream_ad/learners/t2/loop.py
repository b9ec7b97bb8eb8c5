"""`Hotelling.score_tensors` once more, row by row, for the CPU. `Hotelling` describes the arrays."""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Floats, Integers
from stream_ad.compiled import compiled
from stream_ad.learners.batch import LoopRows
from stream_ad.learners.component import LoopVerdict
from stream_ad.learners.maths.evidence import NOISE_SPAN
from stream_ad.learners.maths.loop_steps import add_product, averaged, clipped, solve

SHORT, LONG = 4, 16  # rows in the moving averages of the errors


class HotellingModel(NamedTuple):
    """What the loop reads."""

    mean: Floats
    whitener: Floats
    precision: Floats
    blame: Floats
    regression: Floats


class HotellingMemory(NamedTuple):
    """What the loop changes."""

    past: Floats
    past_imputed_std: Floats
    short: Floats
    long: Floats
    noise: Floats


@compiled
def score_rows(rows: LoopRows, model: HotellingModel, memory: HotellingMemory, verdict: LoopVerdict) -> None:
    """Fill in the verdict, and remember the rows."""
    slots, sensor_counts, scaled, imputed_std = rows
    past, past_imputed_std, short, long, noise = memory
    width = scaled.shape[1]
    lags = past.shape[1]
    whiteners = model.whitener.reshape(-1, width, width)  # one matrix for each slot and lag
    lagged = np.zeros((lags + 1, width), np.float32)
    gaps = np.empty(((lags + 1) * width, 2), np.int64)  # the lag and the sensor of each missing value
    errors = np.empty(width, np.float32)
    conditional_errors = np.empty(width, np.float32)
    implied = np.empty(width, np.float32)
    for row in range(len(slots)):
        slot = slots[row]
        sensors = sensor_counts[slot]
        square = (sensors, sensors)

        # Centre the lagged row, and fill its gaps.
        missing = 0
        for lag in range(lags + 1):
            for sensor in range(sensors):
                value = past[slot, lags - lag, sensor] if lag else scaled[row, sensor]
                lagged[lag, sensor] = value - model.mean[slot, lag, sensor]
                if (past_imputed_std[slot, lags - lag, sensor] if lag else imputed_std[row, sensor]) > 0:
                    lagged[lag, sensor] = 0
                    gaps[missing, 0] = lag
                    gaps[missing, 1] = sensor
                    missing += 1
        if missing:
            _fill(lagged, sensors, gaps[:missing], model.whitener[slot], model.precision[slot])

        # Remember the row.
        for age in range(lags):
            newest = age == lags - 1
            for sensor in range(sensors):
                past[slot, age, sensor] = scaled[row, sensor] if newest else past[slot, age + 1, sensor]
                std = imputed_std[row, sensor] if newest else past_imputed_std[slot, age + 1, sensor]
                past_imputed_std[slot, age, sensor] = std

        # Whiten its prediction errors.
        for sensor in range(sensors):
            errors[sensor] = 0
            conditional_errors[sensor] = 0
            implied[sensor] = model.mean[slot, 0, sensor]
        for lag in range(lags + 1):
            add_product(lagged[lag], whiteners, slot * (lags + 1) + lag, square, errors)

        # Weigh them on three time scales.
        jump = energy = short_energy = long_energy = 0.0
        for sensor in range(sensors):
            error = errors[sensor]
            tame = clipped(error)
            short[slot, sensor] = lately = averaged(short[slot, sensor], tame, SHORT)
            long[slot, sensor] = lasting = averaged(long[slot, sensor], tame, LONG)
            jump += tame * (2 * error - tame) if lags else error * error
            energy += tame * tame
            short_energy += lately * lately
            long_energy += lasting * lasting
            errors[sensor] = error + SHORT**0.5 * lately + LONG**0.5 * lasting
        noise[slot, 0] = averaged(noise[slot, 0], energy, NOISE_SPAN)
        verdict.statistics[row, 0] = jump
        verdict.statistics[row, 1] = SHORT * short_energy
        verdict.statistics[row, 2] = LONG * long_energy
        verdict.statistics[row, 3] = noise[slot, 0]

        # Blame each sensor, and say what the others imply for it.
        add_product(errors, model.blame, slot, square, conditional_errors)
        add_product(lagged[0], model.regression, slot, square, implied)
        for sensor in range(sensors):
            verdict.shares[row, sensor] = conditional_errors[sensor] * conditional_errors[sensor]
            verdict.expected[row, sensor] = implied[sensor]


@compiled
def _fill(lagged: Floats, sensors: int, gaps: Integers, whitener: Floats, precision: Floats) -> None:
    """Give the gaps of a lagged row, which hold 0, their conditional means under `Hotelling._joint_precision`."""
    errors = np.zeros(sensors)
    for lag in range(len(lagged)):
        for source in range(sensors):
            for sensor in range(sensors):
                errors[sensor] += np.float64(lagged[lag, source]) * whitener[lag, source, sensor]

    count = len(gaps)
    system = np.zeros((count, count + 1))
    for line in range(count):
        lag, gap = gaps[line, 0], gaps[line, 1]
        for sensor in range(sensors):
            system[line, count] -= whitener[lag, gap, sensor] * errors[sensor]
            if lag:
                system[line, count] -= np.float64(precision[gap, sensor]) * lagged[lag, sensor]
        for column in range(line, count):
            other_lag, other_gap = gaps[column, 0], gaps[column, 1]
            total = 0.0
            for sensor in range(sensors):
                total += np.float64(whitener[lag, gap, sensor]) * whitener[other_lag, other_gap, sensor]
            if lag and other_lag == lag:
                total += precision[gap, other_gap]
            system[line, column] = total
    solve(system)
    for line in range(count):
        lagged[gaps[line, 0], gaps[line, 1]] = system[line, count]
