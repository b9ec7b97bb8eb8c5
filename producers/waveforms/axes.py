"""Keeps the axes of an accelerometer apart."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from stream_ad.aligning.tags import TagTarget
from stream_ad.arrays import Floats

MOST_AXES = 16  # of an array of arrays


def channel_name(target: TagTarget, source: Sequence[str]) -> str:
    """The sensor's name, with each word of `source` that is not yet in it or in the asset's."""
    name = f"{target.asset}/{target.sensor}"
    new_words = [word for word in source if not re.search(rf"(?:^|[/._]){re.escape(word)}(?:$|[/._])", name)]
    return ".".join([target.sensor, *new_words])


def split_axes(array: Any) -> dict[str, Floats] | None:
    """The samples of each axis by the end of its name, from `[sample]`, `[sample, axis]` or `[axis, sample]`."""
    try:
        samples = np.array(array, dtype=np.float64)
    except (ValueError, TypeError, OverflowError):
        return None
    if samples.ndim == 1:
        return {"": samples}
    if samples.ndim != 2 or not 0 < min(samples.shape) <= MOST_AXES:
        return None
    by_axis = samples if samples.shape[0] < samples.shape[1] else samples.T
    return {f"_{number}": axis for number, axis in enumerate(by_axis)}
