"""Made-up reviews, for the tests of what carries, stores and shows them."""

import numpy as np

from stream_ad.results import HealthReview, SensorHealth

DAY_MS = 86_400_000
REVIEW_MS = DAY_MS // 2


def sensor(deviation, expected=60.0, **fields):
    """Its spread is 1, and its readings reach 10 either side of their mean."""
    level = expected + deviation
    usual = {"spread": 1.0, "highest": level + 10, "lowest": level - 10}
    return SensorHealth(max(abs(deviation), 0.67), deviation, expected, **usual | fields)


def reviews(asset, end_ms, reference=1, **deviations):
    """Two a day up to a time, from each sensor's deviations."""
    rows = np.array(list(deviations.values())).T.tolist()
    return [
        HealthReview(asset, end_ms - REVIEW_MS * before, reference, False, _sensors(deviations, row))
        for before, row in zip(range(len(rows) - 1, -1, -1), rows, strict=True)
    ]


def drift(days, a_day=0.0, seed=0):
    """The deviations of a sensor that starts at its reference."""
    return a_day * np.arange(2 * days) / 2 + np.random.default_rng(seed).normal(0, 0.1, 2 * days)


def _sensors(names, deviations):
    return dict(zip(names, map(sensor, deviations), strict=True))
