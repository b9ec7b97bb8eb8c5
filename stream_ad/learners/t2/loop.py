"""`Hotelling.score_tensors` once more, row by row, for the CPU. `Hotelling` describes the arrays."""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Floats, Integers
from stream_ad.compiled import compiled
from stream_ad.learners.batch import LoopRows
from stream_ad.learners.component import LoopVerdict
from stream_ad.learners.maths.evidence import NOISE_SPAN
from stream_ad.learners.maths.loop_steps import add_products, averaged32, clipped, solve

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
    """Fill in a verdict of zeros, and remember the rows. Padding is 0 in the rows, and stays 0 throughout."""
    lagged = centred_lagged_rows(rows, model, memory, True)
    score_lagged_rows(rows, lagged, model, memory, verdict)


@compiled
def score_lagged_rows(
    rows: LoopRows, lagged: Floats, model: HotellingModel, memory: HotellingMemory, verdict: LoopVerdict
) -> None:
    """Fill in a verdict of zeros, given the rows' centred lagged rows without gaps."""
    slots, _, scaled, _ = rows
    sensors = scaled.shape[1]
    errors = np.zeros(scaled.shape, np.float32)
    add_products(lagged, model.whitener.reshape(-1, lagged.shape[1], sensors), slots, errors)
    _weigh(slots, errors, memory, verdict.statistics)

    add_products(errors, model.blame, slots, verdict.shares)
    add_products(lagged, model.regression, slots, verdict.expected)
    for row, slot in enumerate(slots):
        for sensor in range(sensors):
            verdict.shares[row, sensor] *= verdict.shares[row, sensor]
            verdict.expected[row, sensor] += model.mean[slot, 0, sensor]


@compiled
def centred_lagged_rows(rows: LoopRows, model: HotellingModel, memory: HotellingMemory, fills: bool) -> Floats:
    """`[row, lag × sensor]`: each lagged row less the mean, with its gaps filled or NaN. Remembers the rows."""
    slots, _, scaled, imputed_std = rows
    past, past_imputed_std = memory.past, memory.past_imputed_std
    _, lags, sensors = past.shape
    lagged = np.empty((len(slots), lags + 1, sensors), np.float32)
    lagged_std = np.empty((lags + 1, sensors), np.float32)
    for row, slot in enumerate(slots):
        imputed = np.float32(0)
        for sensor in range(sensors):
            lagged[row, 0, sensor] = scaled[row, sensor] - model.mean[slot, 0, sensor]
            lagged_std[0, sensor] = imputed_std[row, sensor]
            imputed += imputed_std[row, sensor]
        for age in range(lags):  # from the oldest, which is replaced by the next
            lag = lags - age
            for sensor in range(sensors):
                lagged[row, lag, sensor] = past[slot, age, sensor] - model.mean[slot, lag, sensor]
                lagged_std[lag, sensor] = past_imputed_std[slot, age, sensor]
                imputed += past_imputed_std[slot, age, sensor]
                past[slot, age, sensor] = past[slot, age + 1, sensor] if lag > 1 else scaled[row, sensor]
                next_std = past_imputed_std[slot, age + 1, sensor] if lag > 1 else imputed_std[row, sensor]
                past_imputed_std[slot, age, sensor] = next_std
        if imputed and fills:
            _fill(lagged[row], lagged_std, model.whitener[slot], model.precision[slot])
        elif imputed:
            for lag in range(lags + 1):
                for sensor in range(sensors):
                    if lagged_std[lag, sensor] > 0:
                        lagged[row, lag, sensor] = np.nan
    return lagged.reshape(len(slots), -1)


@compiled
def _weigh(slots: Integers, errors: Floats, memory: HotellingMemory, statistics: Floats) -> None:
    """Fill in the statistics of whitened errors, and add to each error its two moving averages."""
    past, _, short, long, noise = memory
    has_lags = past.shape[1] > 0
    for row, slot in enumerate(slots):
        jump = energy = short_energy = long_energy = np.float32(0)
        for sensor in range(errors.shape[1]):
            error = errors[row, sensor]
            tame = clipped(error)
            short[slot, sensor] = lately = averaged32(short[slot, sensor], tame, SHORT)
            long[slot, sensor] = lasting = averaged32(long[slot, sensor], tame, LONG)
            jump += tame * (error + error - tame) if has_lags else error * error
            energy += tame * tame
            short_energy += lately * lately
            long_energy += lasting * lasting
            errors[row, sensor] = error + np.float32(SHORT**0.5) * lately + np.float32(LONG**0.5) * lasting
        noise[slot, 0] = averaged32(noise[slot, 0], energy, NOISE_SPAN)
        statistics[row, 0] = jump
        statistics[row, 1] = SHORT * short_energy
        statistics[row, 2] = LONG * long_energy
        statistics[row, 3] = noise[slot, 0]


@compiled
def _fill(lagged: Floats, imputed_std: Floats, whitener: Floats, precision: Floats) -> None:
    """Give the gaps of a lagged row their conditional means under `Hotelling._joint_precision`."""
    sensors = lagged.shape[1]
    gaps = np.empty((lagged.size, 2), np.int64)  # the lag and the sensor of each
    count = 0
    errors = np.zeros(sensors)  # whitened, with the gaps at 0
    for lag in range(len(lagged)):
        for source in range(sensors):
            if imputed_std[lag, source] > 0:
                lagged[lag, source] = 0
                gaps[count, 0] = lag
                gaps[count, 1] = source
                count += 1
            for sensor in range(sensors):
                errors[sensor] += np.float64(lagged[lag, source]) * whitener[lag, source, sensor]
    if count == lagged.size:
        return  # with nothing to go by, each is its mean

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
