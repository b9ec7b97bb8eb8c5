"""The level and the noise of each sensor in each mode of a warm-up, with its spikes left out."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from stream_ad.arrays import Flags, Floats, Integers

PRIOR_ROWS = 30  # in which a mode is taken to be as noisy as the others


class ModeLevels(NamedTuple):
    """What `measure` finds in one asset's warm-up."""

    cleaned: Floats  # [row, sensor]: without spikes, and without the rows between modes
    centres: Floats  # [mode, sensor]
    scale: Floats  # [sensor]: the standard deviation within a mode
    noise_ratio: Floats  # [mode, sensor]: a mode's own against that
    constant: Flags  # [sensor]: within every mode


def measure(values: Floats, labels: Integers) -> ModeLevels:
    """Measure `[row, sensor]`, given each row's mode, which is -1 between two."""
    members = [labels == mode for mode in range(labels.max() + 1)]
    cleaned = np.where(labels[:, None] < 0, np.nan, values)
    medians = np.stack([_median(cleaned[rows]) for rows in members])
    medians = np.nan_to_num(np.where(np.isnan(medians), _median(medians), medians))
    cleaned[spikes(cleaned - medians[labels] + medians[0])] = np.nan

    def sum_by_mode(terms: Floats | Flags) -> Floats:
        return np.stack([np.nansum(terms[rows], 0) for rows in members])

    counts = sum_by_mode(~np.isnan(cleaned))
    centres = medians + sum_by_mode(cleaned - medians[labels]) / np.maximum(counts, 1)
    squares = sum_by_mode(np.square(cleaned - centres[labels]))
    deviation = np.sqrt(squares.sum(0) / np.maximum(counts.sum(0), 1))
    size = np.abs(centres).max(0)
    constant = deviation <= 1e-14 * size
    scale = np.where(constant, np.maximum(1e-5 * size, 1e-9), deviation)
    noise_ratio = np.sqrt((squares / scale**2 + PRIOR_ROWS) / (counts + PRIOR_ROWS)).clip(min=0.5)
    return ModeLevels(cleaned, centres, scale, np.where(constant, 1, noise_ratio), constant)


def spikes(values: Floats) -> Flags:
    """Which of `[row, sensor]` lie far outside the range that a sensor holds for more than two rows."""
    middle = _median(values)
    held = median_filter(np.where(np.isnan(values), middle, values), size=(5, 1), mode="mirror")
    low, high = np.quantile(held, [0.002, 0.998], axis=0)
    # A coarse instrument flips between neighbouring steps, which look far apart beside a range of one step.
    coarse = (np.diff(values, axis=0) == 0).mean(0) > 0.05
    margin = np.maximum(np.where(high > low, 3 * (high - low), np.inf), coarse * np.abs(middle) / 2)
    far: Flags = (values < low - margin) | (values > high + margin)
    return far


def _median(rows: Floats) -> Floats:
    """Each sensor's lower median; NaN for one that has no value."""
    middle = ((~np.isnan(rows)).sum(0) - 1) // 2
    median: Floats = np.sort(rows, axis=0)[middle, np.arange(rows.shape[1])]
    return median
