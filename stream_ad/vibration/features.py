"""Measures one block of samples."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from scipy import fft

from stream_ad.arrays import Floats
from stream_ad.vibration.bands import Band, Bands


def measure(samples: Floats, rate_hz: float, bands: Bands) -> Floats:
    """RMS, peak, crest factor and kurtosis, then each band of the spectrum, then each band of the envelope."""
    if samples.min() == samples.max():  # a flat signal has a size, which is 0, but no shape
        return np.array([0, 0, np.nan, np.nan] + [0] * len(bands.spectrum) + [np.nan] * len(bands.envelope))
    centred = samples - samples.mean()  # the mean is gravity, or an amplifier's bias
    peak = np.abs(centred).max()
    scaled = centred / peak  # so that no power overflows
    squares = scaled * scaled
    mean_square = squares.mean()
    rms = peak * np.sqrt(mean_square)
    kurtosis = (squares * squares).mean() / mean_square**2

    line_hz = rate_hz / len(samples)
    spectrum = fft.rfft(scaled * _hann(len(samples)))
    band_rms = peak * np.sqrt(_band_powers(spectrum, len(samples), line_hz, bands.spectrum.values()))
    return np.concatenate([[rms, peak, peak / rms, kurtosis], band_rms, _envelope_powers(scaled, line_hz, bands)])


def _envelope_powers(samples: Floats, line_hz: float, bands: Bands) -> Floats:
    """The power of the squared envelope in each band, in percent of the square of its mean."""
    low_line, high_line = (round(edge_hz / line_hz) for edge_hz in bands.demodulated)
    lines = fft.rfft(samples * _taper(len(samples)))[low_line : high_line + 1]
    length = fft.next_fast_len(2 * len(lines))  # squaring doubles the bandwidth
    analytic = fft.ifft(lines, length)  # Hilbert's analytic signal of the band, shifted down to 0 Hz
    envelope = analytic.real**2 + analytic.imag**2
    window = _hann(length)
    mean = np.average(envelope, weights=window)
    if mean == 0:
        return np.full(len(bands.envelope), np.nan)
    spectrum = fft.rfft((envelope / mean - 1) * window)
    return 100 * _band_powers(spectrum, length, line_hz, bands.envelope.values())


def _band_powers(spectrum: Floats, length: int, line_hz: float, bands: Iterable[Band]) -> Floats:
    """The mean square in each band. A line that an edge cuts is shared, so adjoining bands add up to the whole."""
    powers = 2 * np.abs(spectrum) ** 2 / length**2
    powers[0] /= 2  # these lines have no twin among the negative frequencies
    if length % 2 == 0:
        powers[-1] /= 2
    line_edges_hz = np.maximum(np.arange(len(powers) + 1) - 0.5, 0) * line_hz
    power_below = np.concatenate([[0], np.cumsum(powers)])
    edges_hz = np.array(list(bands), dtype=float).reshape(-1, 2)
    below_low, below_high = np.interp(edges_hz, line_edges_hz, power_below).T
    return np.asarray(np.maximum(below_high - below_low, 0))


@lru_cache(maxsize=8)
def _hann(length: int) -> Floats:
    """The periodic Hann window, scaled to leave a signal's power as it is. `scipy.signal` takes a second to import."""
    return np.asarray(np.hanning(length + 1)[:-1] * np.sqrt(8 / 3))


@lru_cache(maxsize=8)
def _taper(length: int) -> Floats:
    """Fades a twentieth at each end, so that the jump between a block's ends is not taken for an impact."""
    from_end = np.minimum(np.arange(length), np.arange(length)[::-1]) / length
    return np.asarray(np.sin(np.pi / 2 * np.minimum(from_end * 20, 1)) ** 2)
