"""A bounded sample of an endless stream, drawn without a random state: a choice follows from the item's number."""

import numpy as np

from stream_ad.arrays import Integers

NOT_KEPT = -1


def places_in_sample(numbers: Integers, size: int, horizon: Integers | int) -> Integers:
    """Where items go in a sample of this size, given their numbers from 0; or `NOT_KEPT`.

    The first ones fill it. After that it is an even sample of all, until the stream is longer than `horizon`. From
    then on, what is older than that fades.
    """
    drawn = _scrambled(numbers) % np.clip(numbers + 1, 1, horizon)
    return np.where(numbers < size, numbers, np.where(drawn < size, drawn, NOT_KEPT))


def _scrambled(numbers: Integers) -> Integers:
    """Numbers that look random, by two rounds of multiplying and folding."""
    mixed = numbers.astype(np.uint64) + np.uint64(1)
    for _ in range(2):
        mixed *= np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(29)
    return (mixed >> np.uint64(1)).astype(np.int64)
