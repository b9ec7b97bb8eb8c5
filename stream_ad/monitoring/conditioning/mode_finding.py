"""Finds the operating modes in a warm-up: groups of rows with wide, nearly empty stretches between them.

The rows are cut in two where some sensor's values are sparsest, and each part likewise. A cut stands only if every
mode on one side lies far from every mode on the other, so a smooth range of loads stays one mode.
"""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers

MODES = 12
APART = 10.0  # standard deviations within a mode by which some sensor must tell two modes apart
SPARSER = 15.0  # times as sparse as on either side that a stretch of values must be, to be tried as a cut
LEAST_SHARE = 0.02  # of the rows, in a mode
ARRIVED = 4.0  # standard deviations within which a row is at its mode
IN_TRANSIT = 0.25  # the share of rows that may be on the way between modes
_SAMPLE = 4000  # rows in which the cuts are sought
_QUANTILES = 0.16, 0.5, 0.84  # the median, and a standard deviation to either side


class FoundModes(NamedTuple):
    """The modes of some rows."""

    labels: Integers  # [row]: its mode, from 0 in order of appearance; -1 on the way between two
    switch_rows: int  # the most rows that a switch took


class _Cluster(NamedTuple):
    """Rows that may be a mode."""

    centre: Floats  # [sensor]
    spread: Floats  # [sensor]


def find_modes(values: Floats) -> FoundModes:
    """Label `[row, sensor]`, with NaN for missing.

    More than `MODES` groups are not modes but a plant's many switches, and count as one.
    """
    single = FoundModes(np.zeros(len(values), np.int64), 0)
    if len(values) < 2:
        return single
    sample = values[np.random.default_rng(0).permutation(len(values))[:_SAMPLE]]
    steps = np.diff(np.sort(sample, axis=0), axis=0)
    resolution = np.where(steps > 0, steps, np.inf).min(0)
    groups = _split(sample, resolution, max(3, round(LEAST_SHARE * len(sample))), MODES)
    if not 1 < len(groups) <= MODES:
        return single
    centres, spreads = map(np.stack, zip(*groups, strict=True))
    spread = np.nanmedian(spreads, axis=0)
    distances = [np.nansum(np.square((values - centre) / spread).clip(max=1e8), axis=1) for centre in centres]
    labels = np.argmin(distances, axis=0)
    labels[np.isnan(values).all(1)] = -1
    in_transit, switch_rows = _transits(values, labels, centres, spreads)
    labels[in_transit] = -1
    present, firsts = np.unique(labels[labels >= 0], return_index=True)
    if len(present) < len(groups) or (labels < 0).mean() > IN_TRANSIT or _mere_spikes(labels, centres, spread):
        return single
    by_appearance = firsts.argsort().argsort()
    return FoundModes(np.where(labels < 0, -1, by_appearance[labels]), switch_rows)


def _split(rows: Floats, resolution: Floats, least: int, depth: int) -> list[_Cluster]:
    """Cut rows into clusters of at least `least` rows, at most `depth` times over."""
    ordered = np.sort(rows, axis=0)
    if depth and len(rows) >= 2 * least and (cut := _sparsest(ordered, resolution, least)):
        sensor, threshold = cut
        low = _split(rows[rows[:, sensor] <= threshold], resolution, least, depth - 1)
        high = _split(rows[rows[:, sensor] > threshold], resolution, least, depth - 1)
        if all(_apart(one, other).any() for one in low for other in high):
            return low + high
    last = np.maximum((~np.isnan(rows)).sum(0) - 1, 0)
    lower, centre, upper = (np.take_along_axis(ordered, np.round(last[None] * q).astype(int), 0)[0] for q in _QUANTILES)
    return [_Cluster(centre, np.fmax((upper - lower) / 2, resolution / 2))]


def _sparsest(ordered: Floats, resolution: Floats, least: int) -> tuple[int, float] | None:
    """The sensor and value where `least` neighbouring values lie furthest apart, against the densest on each side."""
    reach = least - 1
    widths = np.maximum(ordered[reach:] - ordered[:-reach], resolution)
    if len(widths) <= 2 * reach:
        return None
    left = np.fmin.accumulate(widths)[: -2 * reach]
    right = np.fmin.accumulate(widths[::-1])[::-1][2 * reach :]
    with np.errstate(invalid="ignore"):
        ratios = np.nan_to_num(widths[reach:-reach] / np.maximum(left, right))
    place, sensor = np.unravel_index(ratios.argmax(), ratios.shape)
    middle = (ordered[place + reach, sensor] + ordered[place + 2 * reach, sensor]) / 2
    return (int(sensor), float(middle)) if ratios[place, sensor] >= SPARSER else None


def _apart(one: _Cluster, other: _Cluster) -> Floats:
    """`[sensor]`: the way from one to the other, and 0 where that is not far."""
    way = other.centre - one.centre
    return np.where(np.abs(way) >= APART * (one.spread + other.spread) / 2, way, 0)


def _transits(values: Floats, labels: Integers, centres: Floats, spreads: Floats) -> tuple[Flags, int]:
    """The rows around each switch that are not at their mode, and the most of them that one switch had."""
    clusters = [_Cluster(*each) for each in zip(centres, spreads, strict=True)]
    telling = np.any([_apart(clusters[0], cluster) for cluster in clusters], 0)  # the sensors that tell modes apart
    away = (np.abs(values - centres[labels]) > ARRIVED * spreads[labels])[:, telling].any(1)
    runs = np.where(away, (~away).cumsum(), -1)  # rows of one stretch away share a number
    switches = np.flatnonzero((labels[1:] != labels[:-1]) & (labels[1:] >= 0) & (labels[:-1] >= 0))
    in_transit = away & np.isin(runs, runs[np.r_[switches, switches + 1]])
    _, lengths = np.unique(runs[in_transit], return_counts=True)
    if 2 * len(lengths) < len(np.unique((~away).cumsum()[switches])):
        return np.zeros_like(away), 0  # most switches are jumps, so these rows are noise
    return in_transit, int(lengths.max(initial=0))


def _mere_spikes(labels: Integers, centres: Floats, spread: Floats) -> bool:
    """A group that is never stayed in, and differs in one sensor alone, is that sensor's code for a bad reading."""
    usual = centres[np.bincount(labels[labels >= 0]).argmax()]
    for mode, centre in enumerate(centres):
        stays = (labels[1:] == mode) & (labels[:-1] == mode)
        if 2 * stays.sum() < (labels == mode).sum() and (np.abs(centre - usual) > ARRIVED * spread).sum() == 1:
            return True
    return False
