"""Which sampling periods one model can serve."""

PERIODS_APART = 1.9  # times the sampling period, from which a model's dynamics and spans no longer hold


def is_same_period(one_ms: float, other_ms: float) -> bool:
    return one_ms < PERIODS_APART * other_ms and other_ms < PERIODS_APART * one_ms
