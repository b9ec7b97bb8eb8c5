"""`Autoencoder.score_tensors` once more, row by row, for the CPU. `Autoencoder` describes the arrays."""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Floats, Integers
from stream_ad.compiled import compiled, inlined
from stream_ad.learners.batch import LoopRows
from stream_ad.learners.component import LoopVerdict
from stream_ad.learners.maths.evidence import CLIP, NOISE_SPAN
from stream_ad.learners.maths.loop_steps import add_products, averaged32, clipped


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
    """Fill in the verdict, and remember the rows. Padding has no gain and no weights, so it stays 0 throughout."""
    slots, sensor_counts, scaled, imputed_std = rows
    width = scaled.shape[1]
    inputs, input_std, with_gaps = _network_inputs(rows, model, memory)
    rebuilt = _rebuild(network, slots.copy(), inputs)  # a writable copy, so that one compiled form serves both calls

    # Whatever moves when the imputed values are moved cannot be held against a sensor.
    allowance = np.zeros(scaled.shape, np.float32)
    for side in (-2, 2):
        moved_inputs = np.empty((len(with_gaps), 2 * width), np.float32)
        moved_slots = np.empty(len(with_gaps), np.int64)
        for place, row in enumerate(with_gaps):
            moved_slots[place] = slots[row]
            for column in range(2 * width):
                moved_inputs[place, column] = inputs[row, column] + side * input_std[row, column]
        moved = _rebuild(network, moved_slots, moved_inputs)
        for place, row in enumerate(with_gaps):
            for sensor in range(width):
                allowance[row, sensor] += (moved[place, sensor] - rebuilt[row, sensor]) ** 2

    for row, slot in enumerate(slots):
        energy = np.float32(0)
        for sensor in range(width):
            energy += rebuilt[row, sensor] * rebuilt[row, sensor]
        remoteness = max(energy / np.float32(sensor_counts[slot]), np.float32(1))
        newest = lately = np.float32(0)
        for sensor in range(width):
            residual = inputs[row, width + sensor] - rebuilt[row, sensor]
            variance = model.variance[slot, sensor] * remoteness + allowance[row, sensor]
            standardised = np.float32(0) if imputed_std[row, sensor] else residual / np.sqrt(variance)
            square = clipped(standardised) * (standardised + standardised - clipped(standardised))
            average = averaged32(memory.errors[slot, sensor], min(square, np.float32(CLIP**2)), NOISE_SPAN)
            memory.errors[slot, sensor] = average
            newest += square
            lately += average
            verdict.shares[row, sensor] = square + np.float32(NOISE_SPAN) * average
            verdict.expected[row, sensor] = scaled[row, sensor] - residual / model.gain[slot, sensor]
        verdict.statistics[row, 0] = newest
        verdict.statistics[row, 1] = lately


@compiled
def _network_inputs(
    rows: LoopRows, model: AutoencoderModel, memory: AutoencoderMemory
) -> tuple[Floats, Floats, Integers]:
    """Each row after the one before it, as the network takes them; their `imputed_std`; and the rows that have any."""
    slots, _, scaled, imputed_std = rows
    centre, gain, _ = model
    past, past_imputed_std, _ = memory
    width = scaled.shape[1]
    inputs = np.empty((len(slots), 2 * width), np.float32)
    input_std = np.empty(inputs.shape, np.float32)
    with_gaps = np.empty(len(slots), np.int64)
    count = 0
    for row, slot in enumerate(slots):
        imputed = np.float32(0)
        for sensor in range(width):
            inputs[row, sensor] = (past[slot, 0, sensor] - centre[slot, sensor]) * gain[slot, sensor]
            inputs[row, width + sensor] = (scaled[row, sensor] - centre[slot, sensor]) * gain[slot, sensor]
            input_std[row, sensor] = past_imputed_std[slot, 0, sensor] * gain[slot, sensor]
            input_std[row, width + sensor] = imputed_std[row, sensor] * gain[slot, sensor]
            imputed += past_imputed_std[slot, 0, sensor] + imputed_std[row, sensor]
            past[slot, 0, sensor] = scaled[row, sensor]
            past_imputed_std[slot, 0, sensor] = imputed_std[row, sensor]
        if imputed:
            with_gaps[count] = row
            count += 1
    return inputs, input_std, with_gaps[:count]


@compiled
def _rebuild(network: NetworkWeights, slots: Integers, inputs: Floats) -> Floats:
    """The network's output for each row. It goes a layer at a time, which reads each layer's weights in one sweep."""
    kernel_0 = network.kernel_0.reshape(-1, inputs.shape[1], network.bias_0.shape[1])
    hidden = _activated(_layer(inputs, kernel_0, network.bias_0, slots))
    code = _layer(hidden, network.kernel_1, network.bias_1, slots)
    hidden = _activated(_layer(code, network.kernel_2, network.bias_2, slots))
    return _layer(hidden, network.kernel_3, network.bias_3, slots)


@compiled
def _layer(signal: Floats, kernel: Floats, bias: Floats, slots: Integers) -> Floats:
    units = np.empty((len(slots), bias.shape[1]), np.float32)
    for row, slot in enumerate(slots):
        for unit in range(bias.shape[1]):
            units[row, unit] = bias[slot, unit]
    add_products(signal, kernel, slots, units)
    return units


@compiled
def _activated(units: Floats) -> Floats:
    """SiLU, in place."""
    flat = units.reshape(-1)
    for place in range(len(flat)):
        flat[place] /= np.float32(2) + _expm1(-flat[place])
    return units


@inlined
def _expm1(power: np.float32) -> np.float32:
    """eˣ − 1 to about float32's precision, for |x| cut to 20: a short series for x / 32, and five doublings.

    Unlike a call of the maths library, this can be done for many units at once.
    """
    x = min(max(power, np.float32(-20)), np.float32(20)) * np.float32(1 / 32)
    result = np.float32(0)
    for term in range(7, 0, -1):
        result = (result + np.float32(1)) * x * np.float32(1 / term)
    for _ in range(5):
        result *= result + np.float32(2)
    return result
