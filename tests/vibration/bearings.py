"""A generated machine with a rolling bearing, as an accelerometer on its housing would measure it."""

import copy
from dataclasses import dataclass

import numpy as np
from scipy import signal

from stream_ad import Monitor, Readings, Settings
from stream_ad.settings.vibration import BearingSettings, VibrationSettings
from stream_ad.vibration.bands import defect_orders
from stream_ad.vibration.channel import Channel

START_MS = 1_772_323_200_000
HARMONICS = (1.0, 0.5, 0.25, 0.1)  # the amplitudes of the shaft's, relative to the first


@dataclass(frozen=True)
class Machine:
    rate_hz: int = 8000
    shaft_hz: float = 29.5
    resonance_hz: float = 2600
    damping: float = 0.04
    elements: int = 9
    diameter_ratio: float = 0.2  # of an element to the pitch circle
    teeth: int = 23
    gear_mesh: float = 0.0  # the amplitude of their tone
    noise: float = 0.6  # its RMS, beside a first harmonic of amplitude 1
    speed_wander: float = 0.003  # standard deviations, as shares
    load_wander: float = 0.02  # of the whole signal, and again of each of its parts
    slip: float = 0.01  # of the time between impacts

    @property
    def settings(self):
        """What an engineer would write who knows the bearing and the shaft's usual speed."""
        bearing = BearingSettings(elements=self.elements, element_diameter=self.diameter_ratio, pitch_diameter=1)
        return VibrationSettings(shaft_rpm=60 * self.shaft_hz, bearing=bearing)

    @property
    def healthy_power(self):
        return self.noise**2 + sum(amplitude**2 / 2 for amplitude in (*HARMONICS, self.gear_mesh))

    def frequency_hz(self, fault):
        orders = defect_orders(self.settings.bearing) | {"unbalance": 1}
        return orders[fault] * self.shaft_hz


class Accelerometer:
    """Gives a machine's samples second by second: gravity, shaft harmonics, noise, and perhaps a fault."""

    def __init__(self, machine, seed):
        self.machine = machine
        self.time_ms = START_MS
        self._random = np.random.default_rng(seed)
        self._wander = np.zeros(3 + len(HARMONICS))  # of speed, load, noise and each harmonic, in standard deviations
        self._turns = 0.0
        self._next_impact_s = 0.0
        seconds = np.arange(int(min(8 / (machine.damping * 2 * np.pi * machine.resonance_hz), 1) * machine.rate_hz))
        angles = 2 * np.pi * machine.resonance_hz * seconds / machine.rate_hz
        ringing = np.exp(-machine.damping * angles) * np.sin(angles)
        self._ringing = ringing / np.linalg.norm(ringing)

    def fork(self):
        return copy.deepcopy(self)

    def second(self, fault=None, added_rms=0.0):
        """The next second. The fault is `outer_race`, `inner_race` or `unbalance`, and adds that share to the RMS."""
        machine = self.machine
        self._wander = 0.97 * self._wander + np.sqrt(1 - 0.97**2) * self._random.standard_normal(len(self._wander))
        load, noise_gain, *gains = (1 + machine.load_wander * self._wander[1:]).tolist()
        speed = 1 + machine.speed_wander * self._wander[0]
        turns = self._turns + machine.shaft_hz * speed * np.arange(machine.rate_hz + 1) / machine.rate_hz
        self._turns = turns[-1] % 1
        angles = (2 * np.pi * turns[:-1]).astype(np.float32)

        added_power = machine.healthy_power * ((1 + added_rms) ** 2 - 1)
        amplitudes = list(HARMONICS)
        if fault == "unbalance":
            amplitudes[0] = float(np.sqrt(amplitudes[0] ** 2 + 2 * added_power))
        samples = noise_gain * machine.noise * self._random.standard_normal(machine.rate_hz, dtype=np.float32)
        for order, (gain, amplitude) in enumerate(zip(gains, amplitudes, strict=True), 1):
            samples += gain * amplitude * np.sin(order * angles + order)
        samples += machine.gear_mesh * np.sin(machine.teeth * angles)
        if fault in ("outer_race", "inner_race"):
            samples += np.sqrt(added_power) * self._impacts(fault, speed, angles)
        self.time_ms += 1000
        return 1 + 0.2 * load * samples

    def _impacts(self, fault, speed, angles):
        """Impacts of unit power that ring the resonance. An inner race's pass in and out of the loaded zone."""
        machine = self.machine
        frequency_hz = machine.frequency_hz(fault) * speed
        intervals_s = (1 + machine.slip * self._random.standard_normal(int(1.2 * frequency_hz) + 2)) / frequency_hz
        times_s = self._next_impact_s + np.cumsum([0, *intervals_s])
        self._next_impact_s = times_s[times_s >= 1][0] - 1
        positions = (times_s[times_s < 1] * machine.rate_hz).astype(int)
        forces = np.zeros(machine.rate_hz)
        forces[positions] = 1 + 0.1 * self._random.standard_normal(len(positions))
        if fault == "inner_race":
            forces *= (1 + 0.7 * np.cos(angles)) / np.sqrt(1 + 0.7**2 / 2)
        return signal.oaconvolve(forces, self._ringing)[: machine.rate_hz] * np.sqrt(machine.rate_hz / frequency_hz)


def rows_of(accelerometer, settings, seconds, fault=None, added_rms=0.0):
    """The rows of the next seconds under each of several settings, by their name."""
    channels = {name: Channel(table, name, "") for name, table in settings.items()}
    rows = {name: [] for name in settings}
    for _ in range(seconds):
        start_ms = accelerometer.time_ms
        samples = accelerometer.second(fault, added_rms)
        for name, channel in channels.items():
            rows[name] += channel.add(samples, accelerometer.machine.rate_hz, start_ms)
    return rows


def readings_of(asset, rows):
    return Readings.of_asset(asset, rows[0].sensors, [row.time_ms for row in rows], [row.values for row in rows])


def calls(readings, **monitor):
    """Each announcement of the Monitor, as its time and its alarm."""
    results = Monitor(Settings(monitor=monitor)).process(readings)
    return [(each.time_ms, each.alarm) for each in results.transitions if each.announced]
