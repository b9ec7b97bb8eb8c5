"""Notices a waveform that is sent one sample at a time, of which rows can keep one a millisecond at most."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from producers.log import RecurringWarnings
from stream_ad.aligning.tag_values import TagValueColumns
from stream_ad.aligning.tags import full_name
from stream_ad.readings import Readings

TOO_FAST = (
    "single values come faster than one a millisecond, and most are lost; "
    "send a waveform as arrays with their rate, which [vibration] turns into rows"
)
FEWEST_VALUES = 50


def warn_of_fast_samples(values: TagValueColumns, readings: Sequence[Readings], warnings: RecurringWarnings) -> None:
    """Look at the busiest tag of a batch, and at the asset with the most single rows."""
    if len(values.codes) >= FEWEST_VALUES:
        [(code, count)] = Counter(values.codes).most_common(1)
        if count >= FEWEST_VALUES and _is_too_fast(np.compress(np.equal(values.codes, code), values.times_ms)):
            warnings.warn(TOO_FAST, full_name(list(values.tags)[code]), count)
    rows = [row for row in readings if len(row.times_ms) == 1]
    if len(rows) >= FEWEST_VALUES:
        [(asset, count)] = Counter(row.assets[0] for row in rows).most_common(1)
        if count >= FEWEST_VALUES and _is_too_fast(np.array([r.times_ms[0] for r in rows if r.assets[0] == asset])):
            warnings.warn(TOO_FAST, asset, count)


def _is_too_fast(times_ms: np.ndarray) -> bool:
    """Values that all have one time are copies, or a queue that has arrived at once."""
    span_ms = int(np.ptp(times_ms))
    return span_ms > 1 and len(times_ms) > 1.1 * (span_ms + 1)
