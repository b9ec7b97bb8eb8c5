"""Generated machines with an hourly row, a load that follows the week and the weather, and one sensor that may wear."""

from collections.abc import Callable

import numpy as np
from scipy.signal import lfilter

from benchmarks.years.recordings import HOUR_MS, Recording

DAYS = 420
WARMUP = 336  # rows, which is two weeks
ONSET_DAY = 60
WORN = "heat"
WEAR = 12.0  # in noise's standard deviations, that each kind has reached at the end of its life
START_MS = 1_700_000_000_000

# The wear by the share of the life that has passed since the onset, and by the load against its usual one.
KINDS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "linear": lambda age, load: WEAR * age,
    "linear, growing with the load": lambda age, load: WEAR * age * load,
    "accelerating": lambda age, load: WEAR * np.expm1(3 * age) / np.expm1(3),
    "none": lambda age, load: 0 * age,
    "none, but a step": lambda age, load: 3.0 * (age > 0.3),
}


def machine(kind: str, seed: int) -> tuple[Recording, float]:
    """A machine, and the high limit of its `WORN` sensor, which wear takes it past late in its life."""
    random = np.random.default_rng(seed)
    hours = np.arange(24 * DAYS)

    def wandering(memory_hours: float) -> np.ndarray:
        kept = np.exp(-1 / memory_hours)
        return lfilter([np.sqrt(1 - kept**2)], [1, -kept], random.normal(size=len(hours)))

    shifts = np.sin(2 * np.pi * hours / 24) - (hours // 24 % 7 >= 5)
    load = 1 + 0.1 * shifts + 0.1 * wandering(6) + 0.1 * wandering(72)
    life_days = random.uniform(120, 300)
    age = np.maximum(hours / 24 - ONSET_DAY, 0) / life_days
    unexplained = 0.3 * wandering(24 * random.uniform(1, 10))  # what no other sensor shows, over days
    heat = 50 + 20 * load + random.normal(size=len(hours)) + unexplained
    limit = float(np.quantile(heat, 0.999)) + 0.8 * WEAR
    others = load[:, None] * [100, 40, 8] + random.normal(size=(len(hours), 3)) * [1, 0.6, 0.2]
    values = np.column_stack([heat + KINDS[kind](age, load), others])
    sensors = (WORN, "flow", "current", "pressure")
    return Recording(f"{kind} {seed}", sensors, START_MS + HOUR_MS * hours, values), limit
