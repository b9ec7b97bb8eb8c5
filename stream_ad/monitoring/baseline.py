"""From plant units to the scaled rows that learners take, around the centre of the nearest known mode."""

from typing import NamedTuple

import numpy as np
import torch

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.learners import evidence, gaussian
from stream_ad.learners.stacked import Stacked
from stream_ad.monitoring import scaling
from stream_ad.monitoring.levels import measure
from stream_ad.monitoring.mode_finding import APART, MODES, find_modes
from stream_ad.monitoring.modes import Modes

REACH = 1e4  # scaled values are clipped here, which keeps every later product finite
CONSTANT_REACH = 12.0  # enough to alarm; how far a constant sensor has moved says nothing, as it has no scale


class Scaled(NamedTuple):
    values: Floats  # [row, sensor]; a missing value holds an estimate from the other sensors
    doubt: Floats  # [row, sensor]: the standard deviation of that estimate; 0 where the value was read
    mode: Integers  # [row]: from 0; -1 for a row with no value, and -2 for one between two modes


class Baseline(Stacked):
    def __init__(self, sensors: int, horizon: int) -> None:
        self._horizon = horizon
        self.modes = Modes(sensors)
        self.scale, self.reach = np.zeros((0, sensors)), np.zeros((0, sensors))
        self.precision = np.zeros((0, sensors, sensors), np.float32)
        self.spread = np.zeros((0, sensors), np.float32)  # of a healthy scaled value, wander included
        self.weight = np.zeros(0)
        self.mean = np.zeros((0, sensors), np.float32)  # of the scaled rows learnt lately
        self.commissioned = np.zeros((0, sensors), np.float32)

    def fit(self, slots: Integers, values: Floats) -> tuple[Floats, Floats, Floats]:
        """Take the measure of a warm-up, `[asset, row, sensor]`.

        Returns it without spikes and the rows between modes; that scaled; and the doubt of each scaled value.
        """
        parts = [self._measure(slot, rows) for slot, rows in zip(slots.tolist(), values, strict=True)]
        cleaned, scaled = (np.stack(part) for part in zip(*parts, strict=True))
        missing, constant = torch.from_numpy(np.isnan(scaled)), torch.from_numpy(self.reach[slots] < REACH)
        filled = torch.from_numpy(scaled).float().masked_fill(missing | constant[:, None], 0)
        doubt = missing.float().mean(1)
        for _ in range(8 if missing.any() else 1):
            covariance = gaussian.moments(filled, torch.ones_like(filled[..., 0]))[1]
            precision = gaussian.invert(covariance + torch.diag_embed(doubt + constant)).float()
            filled = gaussian.fill(precision, filled, missing)
            doubt = missing.float().mean(1) / precision.diagonal(dim1=1, dim2=2)
        self.precision[slots], self.spread[slots] = precision.numpy(), (1 + evidence.wander(filled)).sqrt().numpy()
        for slot in slots.tolist():
            self._measure_ways(slot)
        return cleaned, filled.numpy(), (missing * precision.diagonal(dim1=1, dim2=2).rsqrt()[:, None]).numpy()

    def borrow(self, slot: int, centres: Floats, covariance: Floats) -> None:
        """Take the measure from a fleet's patterns instead."""
        self.scale[slot] = scale = np.sqrt(covariance.diagonal()) + 1e-12
        self.reach[slot], self.spread[slot] = REACH, 1
        self.precision[slot] = gaussian.invert(torch.from_numpy(covariance / scale / scale[:, None])).numpy()
        for centre in centres:  # patterns that overlap are one mode
            if self.modes.known[slot] < MODES and (np.abs(self.modes.of(slot) - centre) > APART * scale).any(1).all():
                self.modes.add(slot, centre)

    def origin(self, slots: Integers) -> Floats:
        """What to add to scaled values to undo their centring."""
        origin: Floats = self.modes.centres[slots, 0] / self.scale[slots]
        return origin

    def scaled(self, seats: Integers, values: Floats, *, follow: bool = False) -> Scaled:
        """With `follow`, the rows come after those last followed, and any between two modes are blanked in `values`."""
        scaled = Scaled(np.empty(values.shape, np.float32), np.empty(values.shape, np.float32), np.empty_like(seats))
        modes, distances = self.modes, np.empty((len(seats), MODES), np.float32)
        learnt = modes.known, modes.centres, modes.stretch, self.scale, self.reach, self.precision, self.mean
        several = scaling.scale(seats, values, *learnt, scaled.values, scaled.doubt, scaled.mode, distances)
        if follow and several and (moving := modes.follow(seats, scaled.mode, distances)).any():
            values[moving] = np.nan
            scaled.values[moving], scaled.doubt[moving], _ = self.scaled(seats[moving], values[moving])
            scaled.mode[moving] = -2
        return scaled

    def unscaled(self, seats: Integers, mode: Integers, scaled: Floats, layers: Integers) -> Floats:
        """In plant units, each row from its own layer of `[layer, row, sensor]`."""
        values = np.empty(scaled.shape[1:])
        scaling.unscale(seats, mode, scaled, layers, self.modes.centres, self.modes.stretch, self.scale, values)
        return values

    def rescaled(self, seats: Integers, mode: Integers, values: Floats) -> Floats:
        """The reverse."""
        own = seats, np.maximum(mode, 0)
        return (values - self.modes.centres[own]) / (self.scale[seats] * self.modes.stretch[own])

    def learn(self, slots: Integers, scaled: Floats, trusted: Flags) -> None:
        """From `[asset, row, sensor]`."""
        added = trusted.sum(1, keepdims=True)
        self.weight[slots] = weight = np.minimum(self.weight[slots] + added[:, 0], self._horizon)
        sums = (trusted[:, None].astype(np.float32) @ scaled)[:, 0]
        self.mean[slots] += (sums - added * self.mean[slots]) / np.maximum(weight, 1)[:, None]

    def drift(self, slots: Integers) -> Floats:
        """`[asset, sensor]`: how far what is learnt has moved from what was commissioned, in healthy spreads."""
        return (self.mean[slots] - self.commissioned[slots]) / self.spread[slots]

    def deviations(self, slot: int, values: Floats, blamed: Flags) -> tuple[Floats, Floats]:
        """`[row, sensor]` in healthy spreads: from the learnt mean, and from what the sensors not `blamed` imply."""
        rows = self.scaled(np.full(len(values), slot), values)
        centred, missing = rows.values - self.mean[slot], rows.doubt > 0
        precision, *others = (torch.from_numpy(a[None]) for a in (self.precision[slot], centred, missing | blamed))
        surprise = gaussian.surprise(precision, gaussian.fill(precision, *others))[0].numpy()
        spread = np.sqrt(1 / self.precision[slot].diagonal() + self.spread[slot] ** 2 - 1)
        return centred * ~missing / self.spread[slot], surprise * ~(missing | blamed) / spread

    def noise(self, slot: int) -> Floats:
        """`[sensor]`: the standard deviation of each, given the others, in plant units."""
        noise: Floats = self.scale[slot] / np.sqrt(self.precision[slot].diagonal())
        return noise

    def levels(self, slot: int, sensor: int) -> tuple[float, float]:
        """The learnt and the commissioned level in the first mode, in plant units."""
        centre, scale = self.modes.centres[slot, 0, sensor], self.scale[slot, sensor]
        return float(centre + scale * self.mean[slot, sensor]), float(centre + scale * self.commissioned[slot, sensor])

    def set_points(self, slot: int, values: Floats) -> Flags:
        """The sensors that stand still throughout some mode of `[row, sensor]`."""
        if self.modes.known[slot] < 2:
            return np.zeros(values.shape[1], bool)
        mode = self.scaled(np.full(len(values), slot), values).mode
        parts = [values[mode == each] for each in np.unique(mode[mode >= 0])]
        still: Flags = np.logical_or.reduce([np.fmin.reduce(part) == np.fmax.reduce(part) for part in parts])
        return still

    def adopt(self, slot: int, values: Floats) -> None:
        """Know each mode of `[row, sensor]` as one more."""
        labels = find_modes(values).labels
        for mode in range(labels.max() + 1):
            self.add_mode(slot, values[labels == mode])

    def add_mode(self, slot: int, values: Floats) -> None:
        seen = ~np.isnan(values)
        centre = np.where(seen, values, 0).sum(0) / np.maximum(seen.sum(0), 1) - self.mean[slot] * self.scale[slot]
        self.modes.add(slot, np.where(seen.any(0), centre, self.modes.of(slot)[-1]))
        self._measure_ways(slot)

    def known_modes(self, slot: int) -> Floats:
        """`[mode, sensor]`: the learnt level of each."""
        levels: Floats = self.modes.of(slot) + self.mean[slot] * self.scale[slot]
        return levels

    def inherit_modes(self, slot: int, former: Floats) -> None:
        """Keep a former model's modes under their numbers. Those that were just learnt anew take their places."""
        modes = self.modes
        own, stretches, origin = modes.of(slot).copy(), modes.stretch[slot].copy(), int(modes.origin[slot])
        distances = np.fmax.reduce(np.abs(former[:, None] - own) / self.scale[slot], axis=2, initial=0)
        heirs: dict[int, int] = {}  # by former mode
        for mode in distances.min(0).argsort().tolist():
            if not heirs or distances[:, mode].min() < APART:
                heirs.setdefault(int(distances[:, mode].argmin()), mode)
        others = [mode for mode in range(len(own)) if mode not in heirs.values()]
        spare = [old for old in range(len(former)) if old not in heirs][: MODES - len(own)]
        order = [heirs.get(old, -1 - old) for old in range(len(former)) if old in heirs or old in spare] + others
        modes.known[slot], modes.origin[slot] = 0, order.index(origin)
        for mode in order:
            if mode >= 0:
                modes.add(slot, own[mode], stretches[mode])
            else:
                modes.add(slot, np.where(np.isnan(former[-1 - mode]), own[0], former[-1 - mode]))
        self._measure_ways(slot)

    def _measure(self, slot: int, values: Floats) -> tuple[Floats, Floats]:
        """Find one asset's modes and scales, and return its rows cleaned, and scaled."""
        labels, transit_rows = find_modes(values)
        cleaned, centres, scale, stretch, constant = measure(values, labels)
        self.scale[slot], self.reach[slot] = scale, np.where(constant, CONSTANT_REACH, REACH)
        self.weight[slot], self.modes.transit_rows[slot] = len(values), transit_rows and transit_rows * 3 // 2 + 2
        self.modes.origin[slot] = labels[labels >= 0][-1]
        for centre, own in zip(centres, stretch, strict=True):
            self.modes.add(slot, centre, own)
        return cleaned, (cleaned - centres[labels]) / (scale * stretch[labels])

    def _measure_ways(self, slot: int) -> None:
        centres = self.modes.of(slot) / self.scale[slot]
        ways = (centres[:, None] - centres).clip(-self.reach[slot], self.reach[slot])
        self.modes.apart[slot, : len(centres), : len(centres)] = (ways @ self.precision[slot] * ways).sum(-1)
