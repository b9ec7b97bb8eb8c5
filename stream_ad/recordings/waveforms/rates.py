"""Finds the rate of samples from their times, which files round."""

from decimal import Decimal

import numpy as np

from stream_ad.recordings.waveforms.samples import MILLISECOND_NS, SECOND_NS, Times

FASTEST_ROWS_HZ = 1000  # a row's time is kept to the millisecond
SHORTEST_PAUSE_NS = 50 * MILLISECOND_NS  # a shorter one is the jitter of the computer that stamped the samples
FEWEST_BETWEEN_PAUSES = 16  # samples; fewer are readings that came together

# What converters are usually set to, such as 1,024, 12,000, 25,600 and 44,100.
_USUAL_RATES_HZ = sorted(
    float(factor * 2**twos * 5**fives) for factor in (1, 3, 441) for twos in range(21) for fives in range(8)
)


def pause_ns(step_ns: float) -> float:
    """The step beyond which samples that usually come `step_ns` apart have paused."""
    return max(SHORTEST_PAUSE_NS, 5 * step_ns)


def measured_rate(times_ns: Times) -> float | None:
    """The rate between pauses, or `None` if the times show none. Times that repeat are taken to be rounded."""
    steps_ns = np.abs(np.diff(times_ns))
    if not steps_ns.any():
        return None
    usual_ns = float(np.median(steps_ns[steps_ns > 0]))
    is_pause = steps_ns > pause_ns(usual_ns)
    if is_pause.sum() * FEWEST_BETWEEN_PAUSES > len(times_ns):
        return None
    # A few long steps are lost samples. Many are the rhythm in which a buffer is emptied, and count.
    is_long = steps_ns > 1.5 * usual_ns
    is_left_out = is_long if is_long.mean() < 0.001 else is_pause
    kept_ns = steps_ns[~is_left_out]
    rate_hz = len(kept_ns) * SECOND_NS / float(kept_ns.sum())
    doubt = float(np.ptp(kept_ns) + 1) * (is_left_out.sum() + 1) / float(kept_ns.sum())
    return _usual_rate(rate_hz, min(doubt, 0.02))


def rate_of_rounded_step(step: Decimal) -> float:
    """The rate that a step in seconds stands for, such as 1,024 Hz for 0.000977."""
    rate_hz = 1 / float(step)
    if round(rate_hz, 6) in _USUAL_RATES_HZ:
        return round(rate_hz, 6)
    half_last_digit = 0.5 * 10 ** int(step.as_tuple().exponent)
    return _usual_rate(rate_hz, min(half_last_digit / float(step), 0.02)) if rate_hz > 10 else rate_hz


def _usual_rate(rate_hz: float, doubt: float) -> float:
    """The usual rate that differs by no more than the share `doubt`, if any: the roundest, and then the nearest."""
    near_hz = [usual_hz for usual_hz in _USUAL_RATES_HZ if abs(usual_hz / rate_hz - 1) <= doubt]
    return min(near_hz, key=lambda hz: (len(f"{hz:.0f}".rstrip("0")), abs(hz - rate_hz)), default=rate_hz)
