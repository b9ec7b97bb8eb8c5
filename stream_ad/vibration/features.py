"""Measures one block of samples."""

from collections.abc import Collection
from functools import lru_cache

import numpy as np
from scipy import fft

from stream_ad.arrays import Floats
from stream_ad.vibration.bands import Band, Bands

PEAK_REACH = 0.012  # to either side, as a share of its frequency. Slip and a wandering speed smear a peak so far
FAINTEST_BAND = 1e-7  # of the peak: a band in decibels reads no lower, since rounding alone leaves nearly as much


def measure(samples: Floats, rate_hz: float, bands: Bands) -> Floats:
    """RMS, peak, crest factor and kurtosis, then each band of the spectrum, then each band of the envelope."""
    if samples.min() == samples.max():  # a flat signal has a size, which is 0, but no shape
        levels = [np.nan if name in bands.in_decibels else 0 for name in bands.spectrum]
        return np.array([0, 0, np.nan, np.nan, *levels] + [np.nan] * len(bands.envelope))
    centred = samples - samples.mean()  # the mean is gravity, or an amplifier's bias
    peak = np.abs(centred).max()
    scaled = centred / peak  # so that no power overflows
    squares = scaled * scaled
    mean_square = squares.mean()
    rms = peak * np.sqrt(mean_square)
    kurtosis = (squares * squares).mean() / mean_square**2

    line_hz = rate_hz / len(samples)
    spectrum = PowerSpectrum(scaled, line_hz)
    levels = []
    for name, band in bands.spectrum.items():
        band_rms = peak * float(np.sqrt(spectrum.between(*band)))
        levels.append(20 * np.log10(max(band_rms, FAINTEST_BAND * peak)) if name in bands.in_decibels else band_rms)
    return np.array([rms, peak, peak / rms, kurtosis, *levels, *_envelope_peaks(scaled, line_hz, bands)])


class PowerSpectrum:
    """How the mean square of some samples, under a Hann window, is spread over frequencies."""

    def __init__(self, samples: Floats, line_hz: float) -> None:
        length = len(samples)
        powers = 2 * np.abs(fft.rfft(samples * _hann(length))) ** 2 / length**2
        powers[0] /= 2  # these lines have no twin among the negative frequencies
        if length % 2 == 0:
            powers[-1] /= 2
        self._powers = powers  # [line]
        self._line_hz = line_hz
        self._line_edges_hz = np.maximum(np.arange(len(powers) + 1) - 0.5, 0) * line_hz
        self._power_below = np.concatenate([[0], np.cumsum(powers)])  # each of those edges

    def between(self, low_hz: Floats | float, high_hz: Floats | float) -> Floats:
        """The power in a band. A line that an edge cuts is shared, so adjoining bands add up to the whole."""
        below_low, below_high = np.interp([low_hz, high_hz], self._line_edges_hz, self._power_below)
        return np.asarray(np.maximum(below_high - below_low, 0))

    def strongest_peaks(self, bands: Collection[Band]) -> list[float]:
        """For each band, the most power in any narrow stretch. The rest of the band would add only noise to a defect.

        A stretch belongs to the band that holds its mean frequency, so a peak at an edge counts there in full.
        """
        highest_hz = min(max((high_hz for _, high_hz in bands), default=0), self._line_edges_hz[-1])
        middles_hz = [(low_hz + high_hz) / 2 for low_hz, high_hz in bands]
        centres_hz = np.concatenate([middles_hz, np.arange(0, highest_hz + self._line_hz, self._line_hz)])
        reach_hz = np.maximum(PEAK_REACH * centres_hz, 1.5 * self._line_hz)
        ends_hz = [centres_hz - reach_hz, centres_hz + reach_hz]
        powers = self.between(*ends_hz)
        moments_below = np.concatenate([[0], np.cumsum(self._powers * np.arange(len(self._powers)) * self._line_hz)])
        below_low, below_high = np.interp(ends_hz, self._line_edges_hz, moments_below)
        means_hz = np.divide(below_high - below_low, powers, out=centres_hz.copy(), where=powers > 0)
        return [
            float(powers.max(where=(low_hz <= means_hz) & (means_hz < high_hz), initial=at_middle))
            for (low_hz, high_hz), at_middle in zip(bands, powers, strict=False)
        ]


def _envelope_peaks(samples: Floats, line_hz: float, bands: Bands) -> list[float]:
    """The power of the envelope's strongest peak in each band, in percent of the square of the envelope's mean.

    As a share, it stays put when the load or the noise changes. As a power, it outgrows the amplitudes beside it once
    a defect modulates the signal, so that an alarm names it first.
    """
    low_line, high_line = (round(edge_hz / line_hz) for edge_hz in bands.demodulated)
    lines = fft.rfft(samples * _taper(len(samples)))[low_line : high_line + 1]
    length = fft.next_fast_len(2 * len(lines))  # an envelope has the differences of the band's frequencies
    envelope = np.abs(fft.ifft(lines, length))  # of Hilbert's analytic signal, shifted down to 0 Hz
    mean = np.average(envelope, weights=_hann(length))
    if mean == 0:
        return [np.nan] * len(bands.envelope)
    spectrum = PowerSpectrum(envelope / mean - 1, line_hz)
    return [100 * power for power in spectrum.strongest_peaks(bands.envelope.values())]


@lru_cache(maxsize=8)
def _hann(length: int) -> Floats:
    """The periodic Hann window, scaled to leave a signal's power as it is. `scipy.signal` takes a second to import."""
    return np.asarray(np.hanning(length + 1)[:-1] * np.sqrt(8 / 3))


@lru_cache(maxsize=8)
def _taper(length: int) -> Floats:
    """Fades a twentieth at each end, so that the jump between a block's ends is not taken for an impact."""
    from_end = np.minimum(np.arange(length), np.arange(length)[::-1]) / length
    return np.asarray(np.sin(np.pi / 2 * np.minimum(from_end * 20, 1)) ** 2)
