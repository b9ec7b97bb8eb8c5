"""`Autoencoder.score_tensors` once more, row by row, for the CPU. `Autoencoder` describes the arrays."""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Floats
from stream_ad.compiled import compiled, inlined
from stream_ad.learners.batch import LoopRows
from stream_ad.learners.component import LoopVerdict
from stream_ad.learners.maths.evidence import CLIP, NOISE_SPAN
from stream_ad.learners.maths.loop_steps import add_product, averaged, clipped


class NetworkWeights(NamedTuple):
    """The layers, in order."""

    kernel_0: Floats
    bias_0: Floats
    kernel_1: Floats
    bias_1: Floats
    kernel_2: Floats
    bias_2: Floats
    kernel_3: Floats
    bias_3: Floats


class AutoencoderModel(NamedTuple):
    """What else the loop reads."""

    centre: Floats
    gain: Floats
    variance: Floats


class AutoencoderMemory(NamedTuple):
    """What the loop changes."""

    past: Floats
    past_imputed_std: Floats
    errors: Floats


@compiled
def score_rows(
    rows: LoopRows, network: NetworkWeights, model: AutoencoderModel, memory: AutoencoderMemory, verdict: LoopVerdict
) -> None:
    """Fill in the verdict, and remember the rows."""
    slots, sensor_counts, scaled, imputed_std = rows
    centre, gain, variance = model
    past, past_imputed_std, errors = memory
    width = scaled.shape[1]
    kernel_0, bias_0, kernel_1, bias_1, kernel_2, bias_2, kernel_3, bias_3 = network
    _, hidden, code = kernel_1.shape
    both_rows_kernel = kernel_0.reshape(-1, 2 * width, hidden)
    inputs = np.empty(2 * width, np.float32)  # the row before, and then the row
    wide = np.empty(hidden, np.float32)
    narrow = np.empty(code, np.float32)
    output = np.empty(width, np.float32)
    rebuilt = np.empty(width, np.float32)
    allowed = np.empty(width, np.float32)  # the variance of each residual
    for row in range(len(slots)):
        slot = slots[row]
        sensors = sensor_counts[slot]
        imputed = 0.0
        for sensor in range(sensors):
            imputed += imputed_std[row, sensor] + past_imputed_std[slot, 0, sensor]

        # Rebuild the row. If it has gaps, do so twice more, with the imputed values moved down and up.
        for side in (0, -2, 2):
            for sensor in range(width):
                earlier = past[slot, 0, sensor] + side * past_imputed_std[slot, 0, sensor]
                later = scaled[row, sensor] + side * imputed_std[row, sensor]
                inputs[sensor] = (earlier - centre[slot, sensor]) * gain[slot, sensor]
                inputs[width + sensor] = (later - centre[slot, sensor]) * gain[slot, sensor]
            _layer(inputs, both_rows_kernel, bias_0, slot, wide)
            _activate(wide)
            _layer(wide, kernel_1, bias_1, slot, narrow)
            _layer(narrow, kernel_2, bias_2, slot, wide)
            _activate(wide)
            _layer(wide, kernel_3, bias_3, slot, output)
            if side:
                for sensor in range(sensors):
                    allowed[sensor] += (output[sensor] - rebuilt[sensor]) ** 2
                continue
            remoteness = 0.0
            for sensor in range(sensors):
                rebuilt[sensor] = output[sensor]
                remoteness += output[sensor] * output[sensor]
            for sensor in range(sensors):
                allowed[sensor] = variance[slot, sensor] * max(remoteness / sensors, 1)
            if not imputed:
                break

        # Weigh the residuals, and remember the row.
        newest = lately = 0.0
        for sensor in range(sensors):
            residual = (scaled[row, sensor] - centre[slot, sensor]) * gain[slot, sensor] - rebuilt[sensor]
            standardised = 0.0 if imputed_std[row, sensor] else residual / np.sqrt(allowed[sensor])
            square = clipped(standardised) * (2 * standardised - clipped(standardised))
            errors[slot, sensor] = average = averaged(errors[slot, sensor], min(square, CLIP**2), NOISE_SPAN)
            newest += square
            lately += average
            verdict.shares[row, sensor] = square + NOISE_SPAN * average
            verdict.expected[row, sensor] = scaled[row, sensor] - residual / gain[slot, sensor]
            past[slot, 0, sensor] = scaled[row, sensor]
            past_imputed_std[slot, 0, sensor] = imputed_std[row, sensor]
        verdict.statistics[row, 0] = newest
        verdict.statistics[row, 1] = lately


@inlined
def _layer(signal: Floats, kernel: Floats, bias: Floats, slot: int, units: Floats) -> None:
    """Set `units` to one layer's output, before its activation. Padding has zero weights, and adds nothing."""
    for unit in range(len(units)):
        units[unit] = bias[slot, unit]
    add_product(signal, kernel, slot, (len(signal), len(units)), units)


@inlined
def _activate(units: Floats) -> None:
    """SiLU, in place."""
    for unit in range(len(units)):
        units[unit] /= 1 + _exp(-units[unit])


@inlined
def _exp(power: float) -> float:
    """eˣ to float32's precision, for |x| cut to 20, as the 64th power of a short series.

    Unlike a call of the maths library this is done for several units at once, which saves a third of the loop's time.
    """
    x = min(max(power, -20.0), 20.0) / 64
    result = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720 + x * (1 / 5040)))))))
    for _ in range(6):
        result *= result
    return result
