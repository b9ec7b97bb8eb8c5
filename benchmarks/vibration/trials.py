"""Runs one generated machine through the vibration stage and the Monitor, healthy and then with each fault."""

from typing import NamedTuple

import numpy as np

from stream_ad import Readings
from stream_ad.settings.vibration import ChannelSettings, VibrationSettings
from stream_ad.vibration.bands import bands_for
from tests.vibration.bearings import Accelerometer, Machine, calls, readings_of, rows_of

RATES_HZ = (2000, 5000, 8000, 12_000, 20_000, 25_600)
FAULTS = (
    ("outer_race", 0.01),
    ("outer_race", 0.03),
    ("outer_race", 0.09),
    ("inner_race", 0.03),
    ("inner_race", 0.09),
    ("unbalance", 0.09),
)  # each with the share that it adds to the RMS
HEALTHY_S = 500  # after the warm-up
FAULTY_S = 30


class Outcome(NamedTuple):
    settings: str
    fault: tuple[str, float]
    named: list[str]  # the sensors of the first call after the onset; empty if there was none
    right: set[str]  # the bands that hold the fault's frequency
    resonance: set[str]  # the band of the spectrum that holds the resonance
    false_calls: int  # before the onset


def random_machine(seed: int) -> Machine:
    random = np.random.default_rng(seed)
    rate_hz = RATES_HZ[seed % len(RATES_HZ)]
    shaft_hz = random.uniform(10, min(50, rate_hz / 80))
    return Machine(
        rate_hz=rate_hz,
        shaft_hz=shaft_hz,
        resonance_hz=random.uniform(0.15, 0.4) * rate_hz,
        damping=random.uniform(0.02, 0.08),
        elements=int(random.integers(7, 15)),
        diameter_ratio=random.uniform(0.15, 0.25),
        teeth=int(random.integers(17, 38)),
        gear_mesh=float(random.choice([0, 0.3])),
        noise=float(np.exp(random.uniform(np.log(0.15), np.log(1.5)))),
        speed_wander=float(random.choice([0, 0.003, 0.01])),
        load_wander=float(random.choice([0, 0.01, 0.03])),
        slip=random.uniform(0.005, 0.02),
    )


def trial(seed: int, warmup: int) -> list[Outcome]:
    machine = random_machine(seed)
    settings = {"default": VibrationSettings(), "geometry": machine.settings}
    accelerometer = Accelerometer(machine, seed)
    healthy = rows_of(accelerometer, settings, warmup + HEALTHY_S)
    onset_ms = accelerometer.time_ms
    cases = {}
    for fault in FAULTS:
        for name, rows in rows_of(accelerometer.fork(), settings, FAULTY_S, *fault).items():
            cases[name, fault] = readings_of(f"{name} {fault}", healthy[name] + rows)
    called = calls(Readings.join(list(cases.values())), warmup=warmup)

    outcomes = []
    for (name, fault), readings in cases.items():
        own = [(time_ms, alarm) for time_ms, alarm in called if alarm.asset == readings.assets[0]]
        after_onset = [alarm for time_ms, alarm in own if time_ms > onset_ms]
        named = [deviation.sensor for deviation in after_onset[0].explanation.sensors] if after_onset else []
        right = _holding(machine.frequency_hz(fault[0]), fault[0] != "unbalance", settings[name], machine)
        resonance = _holding(machine.resonance_hz, False, settings[name], machine)
        outcomes.append(Outcome(name, fault, named, right, resonance, len(own) - len(after_onset)))
    return outcomes


def _holding(frequency_hz: float, in_envelope: bool, settings: ChannelSettings, machine: Machine) -> set[str]:
    bands = bands_for(settings, machine.rate_hz, block_s=1)
    candidates = bands.envelope if in_envelope else bands.spectrum
    return {name for name, (low_hz, high_hz) in candidates.items() if low_hz <= frequency_hz <= high_hz}
