"""The simulator's machines: how their sensors follow the load, and how they fail."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from producers.simulator.randomness import AssetRandom, Rows, Signal


@dataclass(frozen=True)
class FailureMode:
    """One way in which a kind of machine fails."""

    name: str
    sensors: tuple[str, ...]  # those that it moves
    onset_rows: int  # until it is fully developed


@dataclass(frozen=True)
class MachineKind:
    """A kind of machine, such as a pump."""

    name: str
    noise: dict[str, float]  # each sensor's standard deviation, in its unit
    failures: tuple[FailureMode, ...]
    # Gives each sensor's true value, in the order of `noise`, from the severity of each of `failures`.
    physics: Callable[[AssetRandom, Rows, Sequence[Signal]], Sequence[Signal]]

    @property
    def sensors(self) -> tuple[str, ...]:
        return tuple(self.noise)

    def measure(self, random: AssetRandom, rows: Rows, severities: Sequence[Signal]) -> NDArray[np.float64]:
        """[asset, row, sensor]: the values with the instruments' noise."""
        true_values = self.physics(random, rows, severities)
        measured = [
            true_value + deviation * ndtri(random.uniform(sensor, rows))
            for (sensor, deviation), true_value in zip(self.noise.items(), true_values, strict=True)
        ]
        return np.stack(measured, axis=-1).round(4)


def _duty(random: AssetRandom, rows: Rows) -> Signal:
    """What production asks of the machine, from -1 to 1."""
    return 0.6 * np.sin(rows / random.trait("rhythm", 11, 15)) + 0.4 * random.wander("duty", rows, 17)


def _warmth(random: AssetRandom, rows: Rows) -> Signal:
    """The duty as temperatures follow it, late and smoothed."""
    return (_duty(random, rows - 2) + _duty(random, rows - 6) + _duty(random, rows - 12)) / 3


def _pump(random: AssetRandom, rows: Rows, severities: Sequence[Signal]) -> Sequence[Signal]:
    """A centrifugal pump on a variable-speed drive: flow goes with speed, head with its square, power with its cube."""
    blockage, wear, drift = severities
    size = random.trait("size", 0.8, 1.25)
    speed = 0.9 + 0.06 * _duty(random, rows)
    flow = speed * (1 - 0.3 * blockage)
    suction = 1.6 - 0.3 * flow**2
    fluid = random.trait("fluid", 18, 30) + 0.15 * random.wander("fluid path", rows, 13)
    return (
        120 * size * flow,
        suction + 0.25 * drift,
        suction + 6.0 * speed**2 - 1.5 * flow**2,
        size * (9 + 24 * speed**3 * (1 - 0.12 * blockage)),
        2950 * speed,
        (0.6 + 1.8 * speed**2) * (1 + 0.9 * wear),
        fluid + 28 + 1.2 * _warmth(random, rows) + 5 * wear**2,
        fluid,
    )


def _conveyor(random: AssetRandom, rows: Rows, severities: Sequence[Signal]) -> Sequence[Signal]:
    """A belt behind an induction motor. A slack belt slips, and the more so the heavier its load."""
    slack, wear, drift = severities
    size = random.trait("size", 0.8, 1.25)
    load = 0.65 + 0.25 * _duty(random, rows)
    motor = 1500 - 35 * load
    warmth = _warmth(random, rows)
    return (
        2.5 * motor / 1480 * (1 - 0.16 * slack * load**2),
        motor,
        400 * size * load,
        size * (22 + 40 * load),
        (1.4 + 0.9 * load) * (1 + 0.9 * wear),
        random.trait("bearing", 42, 50) + 1.5 * warmth + 5 * wear**2,
        14 + 9 * load - 1.0 * slack,
        random.trait("oil", 55, 63) + 1.0 * warmth + 6 * drift,
    )


_BEARING_WEAR = FailureMode("bearing wear", ("vibration_mm_s", "bearing_temp_c"), onset_rows=60)

PUMP = MachineKind(
    name="pump",
    noise={
        "flow_m3_h": 0.8,
        "suction_bar": 0.01,
        "discharge_bar": 0.03,
        "current_a": 0.2,
        "speed_rpm": 6,
        "vibration_mm_s": 0.06,
        "bearing_temp_c": 0.2,
        "fluid_temp_c": 0.1,
    },
    failures=(
        FailureMode("blocked valve", ("flow_m3_h", "discharge_bar", "suction_bar", "current_a"), onset_rows=5),
        _BEARING_WEAR,
        FailureMode("drifting sensor", ("suction_bar",), onset_rows=90),
    ),
    physics=_pump,
)

CONVEYOR = MachineKind(
    name="conveyor",
    noise={
        "belt_speed_m_s": 0.006,
        "speed_rpm": 1.0,
        "load_t_h": 5,
        "current_a": 0.4,
        "vibration_mm_s": 0.06,
        "bearing_temp_c": 0.2,
        "tension_kn": 0.15,
        "oil_temp_c": 0.2,
    },
    failures=(
        FailureMode("belt slip", ("belt_speed_m_s", "tension_kn"), onset_rows=10),
        _BEARING_WEAR,
        FailureMode("drifting sensor", ("oil_temp_c",), onset_rows=90),
    ),
    physics=_conveyor,
)
