"""From plant units to the scaled values that components take, around the centre of the nearest known mode."""

from typing import NamedTuple

import numpy as np
import torch

from stream_ad.arrays import Flags, Floats, Integers, read_only
from stream_ad.learners.batch import NO_VALUES
from stream_ad.learners.maths import evidence, gaussian
from stream_ad.monitoring.conditioning.levels import measure
from stream_ad.monitoring.conditioning.mode_finding import APART, MODES, find_modes
from stream_ad.monitoring.conditioning.modes import Modes
from stream_ad.monitoring.conditioning.scaling import ModeCentres, ScaledValues, SensorScales, scale_rows, unscale_rows
from stream_ad.monitoring.conditioning.state_finding import doubt_of_levels, find_modes_of_states, held
from stream_ad.monitoring.conditioning.states import States
from stream_ad.monitoring.conditioning.watched_sensors import WatchedSensors
from stream_ad.state.parts import Part, grouped, saved

REACH = 1e4  # scaled values are clipped here, which keeps every later product finite
CONSTANT_REACH = 12.0  # enough to alarm; how far a constant sensor has moved says nothing, as it has no scale
NEARER = 4.0  # times, in squared distance, at which values are plainly those of another state
LEAST_APART = 1e-3  # between two modes, since following a switch divides by that distance
FILLING_ROUNDS = 8  # of expectation and maximisation, for a warm-up with gaps


class ScaledWarmUps(NamedTuple):
    """Warm-ups as the baseline has understood them."""

    cleaned: Floats  # [asset, row, sensor]: in plant units, without spikes and without the rows between modes
    scaled: Floats  # [asset, row, sensor]
    imputed_std: Floats  # [asset, row, sensor]
    modes: Integers  # [asset, row]


class Baseline(Part):
    """Each sensor's scale, how the sensors vary together, and how far their learnt level has moved."""

    scale: Floats = saved("scale", float, "sensor", padding=1)  # the standard deviation within a mode
    reach: Floats = saved("reach", float, "sensor")  # where scaled values are clipped
    precision: Floats = saved("precision", np.float32, "sensor", "sensor")  # of the scaled values
    spread: Floats = saved("spread", np.float32, "sensor", padding=1)  # of a healthy scaled value, wander included
    weight: Floats = saved("weight", float)  # of `mean`, in rows
    mean: Floats = saved("mean", np.float32, "sensor")  # of the scaled rows learnt lately
    commissioned: Floats = saved("commissioned", np.float32, "sensor")  # what that mean was when it was known good

    def __init__(self, sensors: int, horizon: int, modes: Modes, watched: WatchedSensors, states: States) -> None:
        super().__init__(sensors)
        self.modes = modes
        self.states = states
        self._watched = watched
        self._horizon = horizon

    def fit(self, slots: Integers, values: Floats) -> ScaledWarmUps:
        """Find the modes, scales and correlations of warm-ups, `[asset, row, sensor]`."""
        measured = [self._measure(slot, rows) for slot, rows in zip(slots.tolist(), values, strict=True)]
        cleaned, with_gaps, modes = (np.stack(each) for each in zip(*measured, strict=True))
        missing = torch.from_numpy(np.isnan(with_gaps))
        constant = torch.from_numpy(self.reach[slots] < REACH)
        filled = torch.from_numpy(with_gaps).float().masked_fill(missing | constant[:, None], 0)
        gap_rate = missing.float().mean(1)
        unfilled = gap_rate  # the variance that the filling leaves out
        for _ in range(FILLING_ROUNDS if missing.any() else 1):
            _, covariance = gaussian.moments(filled, torch.ones_like(filled[..., 0]))
            precision = gaussian.invert(covariance + torch.diag_embed(unfilled + constant)).float()
            filled = gaussian.fill(precision, filled, missing)
            unfilled = gap_rate / precision.diagonal(dim1=1, dim2=2)

        self.precision[slots] = precision.numpy()
        self.spread[slots] = (1 + evidence.wander(filled)).sqrt().numpy()
        for slot in slots.tolist():
            self.measure_modes_apart(slot)
        imputed_std = missing * precision.diagonal(dim1=1, dim2=2).rsqrt()[:, None]
        return ScaledWarmUps(cleaned, filled.numpy(), imputed_std.numpy(), modes)

    def borrow(self, slot: int, centres: Floats, covariance: Floats) -> None:
        """Take the modes and scales from a fleet's patterns, for an asset that has too few rows of its own."""
        scale = np.sqrt(covariance.diagonal()) + 1e-12
        self.scale[slot] = scale
        self.reach[slot] = REACH
        self.spread[slot] = 1
        self.precision[slot] = gaussian.invert(torch.from_numpy(covariance / scale / scale[:, None])).numpy()
        for centre in centres:  # patterns that overlap are one mode
            is_new = (np.abs(self.modes.of(slot) - centre) > APART * scale).any(1).all()
            if is_new and self.modes.added[slot] < MODES:
                self.modes.add(slot, centre)

    def learn(self, slots: Integers, scaled: Floats, trusted: Flags) -> None:
        """Let the mean follow the trusted rows of `[asset, row, sensor]`."""
        added = trusted.sum(1)
        weight = np.minimum(self.weight[slots] + added, self._horizon)
        sums = (trusted[:, None].astype(np.float32) @ scaled)[:, 0]
        self.weight[slots] = weight
        self.mean[slots] += (sums - added[:, None] * self.mean[slots]) / np.maximum(weight, 1)[:, None]

    def scale_rows(self, slots: Integers, values: Floats) -> ScaledValues:
        """Find the mode of each of `[row, sensor]`, scale it, and fill its gaps. Changes nothing."""
        modes, scales = grouped(self.modes, ModeCentres), grouped(self, SensorScales)
        return scale_rows(slots, values, self._watched.counts, self.states.carrier, modes, scales)

    def of_another_state(self, slots: Integers, values: Floats) -> Flags:
        """Which of `[row, sensor]` lie far nearer to a mode of another state than to any of their own."""
        rows = self.scale_rows(slots, values)
        is_a_mode = np.arange(MODES) < self.modes.added[slots, None]
        is_a_mode &= ((rows.modes >= 0) & (self.modes.added[slots] > 1))[:, None]
        distances = np.where(is_a_mode, rows.distances, np.inf)
        found: Flags = NEARER * distances.min(1) < distances[np.arange(len(slots)), rows.modes]
        return found

    def to_plant_units(self, slots: Integers, modes: Integers, scaled: Floats) -> Floats:
        """Undo the scaling of `[row, sensor]`, given each row's mode."""
        return unscale_rows(read_only(slots), read_only(modes), scaled, grouped(self.modes, ModeCentres), self.scale)

    def to_scaled(self, slots: Integers, modes: Integers, values: Floats) -> Floats:
        """Scale `[row, sensor]` around the given modes, with no clipping and no filling."""
        own_mode = slots, np.maximum(modes, 0)
        return (values - self.modes.centres[own_mode]) / (self.scale[slots] * self.modes.noise_ratio[own_mode])

    def origin(self) -> Floats:
        """`[slot, sensor]`: what to add to scaled values to undo their centring."""
        origin: Floats = self.modes.centres[:, 0] / self.scale
        return origin

    def drift(self, slots: Integers) -> Floats:
        """`[asset, sensor]`: how far what is learnt has moved from what was commissioned, in healthy spreads."""
        return (self.mean[slots] - self.commissioned[slots]) / self.spread[slots]

    def levels(self, slot: int, sensor: int) -> tuple[float, float]:
        """A sensor's learnt level and its commissioned level, in the first mode and in plant units."""
        centre = self.modes.centres[slot, 0, sensor]
        scale = self.scale[slot, sensor]
        return float(centre + scale * self.mean[slot, sensor]), float(centre + scale * self.commissioned[slot, sensor])

    def noise(self, slot: int) -> Floats:
        """The standard deviation of each of an asset's own sensors, given the others, in plant units."""
        own = slice(self._watched.counts[slot])
        noise: Floats = self.scale[slot, own] / np.sqrt(self.precision[slot].diagonal()[own])
        return noise

    def deviations(self, slot: int, values: Floats, blamed: Flags) -> tuple[Floats, Floats]:
        """How far `[row, sensor]` are from the learnt mean, and from what the sensors that are not `blamed` imply.

        Both are in healthy spreads, for the asset's own sensors, and 0 where a value is missing.
        """
        own = slice(self._watched.counts[slot])
        rows = self.scale_rows(np.full(len(values), slot), values)
        centred = (rows.scaled - self.mean[slot])[:, own]
        missing = rows.imputed_std[:, own] > 0
        unknown = missing | blamed
        precision = torch.from_numpy(self.precision[slot, None, own, own])
        filled = gaussian.fill(precision, torch.from_numpy(centred[None]), torch.from_numpy(unknown[None]))
        surprise = gaussian.surprise(precision, filled)[0].numpy()
        spread = self.spread[slot, own]
        spread_of_surprise = np.sqrt(1 / self.precision[slot].diagonal()[own] + spread**2 - 1)
        return centred * ~missing / spread, surprise * ~unknown / spread_of_surprise

    def measure_modes_apart(self, slot: int) -> None:
        """Work out the distances between an asset's modes, after a change to them."""
        centres = self.modes.of(slot) / self.scale[slot]
        ways = (centres[:, None] - centres).clip(-self.reach[slot], self.reach[slot])
        distances = (ways @ self.precision[slot] * ways).sum(-1)
        self.modes.apart[slot, : len(centres), : len(centres)] = np.maximum(distances, LEAST_APART)
        self.states.note_modes(slot, self.modes.of(slot), self.scale[slot])

    def _measure(self, slot: int, values: Floats) -> tuple[Floats, Floats, Integers]:
        """Find one asset's modes and scales. Returns its rows cleaned, those scaled, and each row's mode."""
        if carrier := self.states.carrier[slot]:
            states = held(values[:, carrier - 1])
            labels, switch_rows = find_modes_of_states(values[:, ~self.states.are_states(slot)], states)
            values = values.copy()
            values[:, carrier - 1] = states
        else:
            labels, switch_rows = find_modes(values)
        levels = measure(values, labels)
        if carrier:
            levels = levels._replace(noise_ratio=levels.noise_ratio * doubt_of_levels(labels))
        self.scale[slot] = levels.scale
        self.reach[slot] = np.where(levels.constant, CONSTANT_REACH, REACH)
        self.reach[slot, self.states.are_states(slot)] = 0
        self.weight[slot] = len(values)
        self.modes.switch_rows[slot] = switch_rows * 3 // 2 + 2 if switch_rows else 0
        self.modes.home[slot] = labels[labels >= 0][-1]
        for centre, noise_ratio in zip(levels.centres, levels.noise_ratio, strict=True):
            self.modes.add(slot, centre, noise_ratio)
        scaled = (levels.cleaned - levels.centres[labels]) / (levels.scale * levels.noise_ratio[labels])
        return levels.cleaned, scaled, np.where(np.isnan(levels.cleaned).all(1), NO_VALUES, labels)
