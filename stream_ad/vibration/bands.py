"""Which bands are measured in a block, and what they are called."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from stream_ad.settings.vibration import SHAFT_BANDS, BearingSettings, ChannelSettings

Band = tuple[float, float]  # in Hz

# The usual edges of octaves and their thirds. They avoid 25, 30, 50, 60, 100 and 120 Hz, where machines have tones.
OCTAVE_EDGES_HZ = (0, 11, 22, 45, 90, 180, 355, 710, 1400, 2800, 5600, 11_200, 22_400, 45_000, 90_000)
ENVELOPE_EDGES_HZ = (5, 11, 18, 28, 36, 45, 56, 71, 90, 112, 140, 180, 224, 280, 355, 450, 560, 710)
DEMODULATED_HZ = (1000, 20_000)  # above a shaft's harmonics, where impacts ring a housing
# Impacts can raise a quiet octave tenfold. In the channel's unit, an alarm would then name it before the defect's band.
DECIBELS_FROM_HZ = 710
FEWEST_LINES = 4  # of the spectrum in a band: the Hann window spreads one tone over as many


@dataclass(frozen=True)
class Bands:
    spectrum: Mapping[str, Band]
    in_decibels: Collection[str]  # of those
    envelope: Mapping[str, Band]
    demodulated: Band
    problems: Sequence[str]  # what the settings ask for and the samples cannot give


def bands_for(settings: ChannelSettings, rate_hz: float, block_s: float) -> Bands:
    """The bands of blocks of this rate and length. Those that the rate cannot show are left out."""
    nyquist_hz = rate_hz / 2
    narrowest_hz = FEWEST_LINES / block_s
    problems = []

    demodulated = (min(DEMODULATED_HZ[0], rate_hz / 8), min(DEMODULATED_HZ[1], nyquist_hz))
    if settings.demodulate_hz and settings.demodulate_hz[0] + narrowest_hz < nyquist_hz:
        demodulated = (settings.demodulate_hz[0], min(settings.demodulate_hz[1], nyquist_hz))
    elif settings.demodulate_hz:
        problems.append(
            f"demodulate_hz is beyond the samples, so the default band is used: they end at {nyquist_hz:g} Hz"
        )
    highest_envelope_hz = demodulated[1] - demodulated[0]  # an envelope is made of the differences of frequencies

    orders = (defect_orders(settings.bearing) if settings.bearing else {}) | settings.defect_orders
    if orders and settings.shaft_rpm is None:
        problems.append("no shaft_rpm is set for it, so the bands of its bearing are left out")
    spectrum = dict(settings.bands) or _octaves(nyquist_hz, narrowest_hz)
    in_decibels = {name for name, band in spectrum.items() if band[0] >= DECIBELS_FROM_HZ} - settings.bands.keys()
    spectrum |= _around_orders(SHAFT_BANDS, settings, narrowest_hz)
    envelope = _around_orders(orders, settings, narrowest_hz) | settings.envelope_bands
    if not envelope:
        edges = [edge for edge in ENVELOPE_EDGES_HZ if narrowest_hz / 2 <= edge <= highest_envelope_hz * 0.75]
        envelope = _named("envelope", _spaced(edges, narrowest_hz))

    for bands, highest_hz in ((spectrum, nyquist_hz), (envelope, highest_envelope_hz)):
        for name in [name for name, (low_hz, _) in bands.items() if low_hz >= highest_hz]:
            problems.append(f"bands that the samples cannot show are left out: {name} lies above {highest_hz:g} Hz")
            del bands[name]
    return Bands(spectrum, in_decibels, envelope, demodulated, problems)


def defect_orders(bearing: BearingSettings) -> dict[str, float]:
    """How often a defect of each part is struck in one turn of the shaft: BPFO, BPFI, twice BSF, and FTF."""
    diameters = bearing.element_diameter / bearing.pitch_diameter
    ratio = diameters * math.cos(math.radians(bearing.contact_angle_deg))
    return {
        "outer_race": bearing.elements * (1 - ratio) / 2,
        "inner_race": bearing.elements * (1 + ratio) / 2,
        "rolling_element": (1 - ratio**2) / diameters,
        "cage": (1 - ratio) / 2,
    }


def _around_orders(orders: Mapping[str, float], settings: ChannelSettings, narrowest_hz: float) -> dict[str, Band]:
    if settings.shaft_rpm is None:
        return {}
    bands = {}
    for name, order in orders.items():
        centre_hz = order * settings.shaft_rpm / 60
        reach_hz = max(centre_hz * settings.speed_tolerance, narrowest_hz / 2)
        bands[name] = (max(centre_hz - reach_hz, 0), centre_hz + reach_hz)
    return bands


def _octaves(nyquist_hz: float, narrowest_hz: float) -> dict[str, Band]:
    """They cover the whole spectrum. The last is named to three digits, which a measured rate leaves the same."""
    edges = _spaced([edge for edge in OCTAVE_EDGES_HZ if edge * 1.2 < nyquist_hz], narrowest_hz)
    last_name = f"band_{edges[-1]}-{float(f'{nyquist_hz:.3g}'):.10g}Hz"
    return _named("band", edges) | {last_name: (edges[-1], math.inf)}


def _spaced(edges: Sequence[int], narrowest_hz: float) -> list[int]:
    """Join bands that a short block cannot tell apart."""
    kept = list(edges[:1])
    for edge in edges[1:]:
        if edge - kept[-1] >= narrowest_hz:
            kept.append(edge)
    return kept


def _named(kind: str, edges: Sequence[int]) -> dict[str, Band]:
    return {f"{kind}_{low}-{high}Hz": (low, high) for low, high in pairwise(edges)}
