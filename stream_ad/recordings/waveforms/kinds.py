"""Tells the channels that are waveforms from those whose level matters, such as a temperature or a speed."""

import re

import numpy as np
from numpy.typing import NDArray

from stream_ad.recordings.survey import LABEL_NAME
from stream_ad.recordings.waveforms.rates import FASTEST_ROWS_HZ
from stream_ad.settings import Settings
from stream_ad.settings.sensor_names import is_named
from stream_ad.vibration.blocks import DEFAULT_BLOCK_S, FEWEST_SAMPLES

SLOWEST_WAVEFORM_HZ = 100  # beside a faster one, or with settings under [vibration]
RATE_MARGIN = 1.01  # a table at 1 kHz in which a few rows repeat is no faster
HELD_SHARE = 0.02  # of its samples, at most, change in a slow value that is repeated on every line
_VIBRATION_NAME = re.compile(r"acc|vib", re.IGNORECASE)
_VIBRATION_UNIT = re.compile(r"m?g|m/s\^?[2²]|mm/s", re.IGNORECASE)
_LEVEL_NAME = re.compile(r"temp|humid|rpm|speed|drehzahl|press|flow|load|torque", re.IGNORECASE)
_LEVEL_UNIT = re.compile(r"(?:°|deg\.? ?)[cf]|rpm|1/min", re.IGNORECASE)


def is_summarised(rate_hz: float | None, asset: str, channel: str, settings: Settings, beside_waveforms: bool) -> bool:
    """Whether samples at this rate are too fast to be rows, or the settings ask for them to be summarised."""
    if rate_hz is None:
        return False
    vibration = settings.vibration.for_channel(asset, channel)
    if settings.recording.waveforms is not None:
        fills_blocks = rate_hz * (vibration.block_s or DEFAULT_BLOCK_S) >= FEWEST_SAMPLES
        return fills_blocks and is_named(channel, settings.recording.waveforms)
    is_wanted = beside_waveforms or bool(vibration.model_dump(exclude_defaults=True))
    return rate_hz > FASTEST_ROWS_HZ * RATE_MARGIN or (is_wanted and rate_hz >= SLOWEST_WAVEFORM_HZ)


def is_level(channel: str, unit: str | None, values: NDArray[np.float64]) -> bool:
    """Whether a channel among fast ones is a slow quantity, by its name, its unit, or its first `values`.

    One that is zero throughout may be an accelerometer at rest.
    """
    is_present = np.isfinite(values)
    present = values[is_present]
    if np.count_nonzero(np.diff(is_present)) > len(present):  # it is written on some lines only
        return True
    if not len(present) or _VIBRATION_NAME.search(channel) or _VIBRATION_UNIT.fullmatch(unit or ""):
        return False
    with np.errstate(over="ignore", invalid="ignore"):  # a damaged file may hold any number
        is_steady = abs(present.mean()) >= 3 * present.std()
    if _LEVEL_UNIT.fullmatch(unit or "") or (_LEVEL_NAME.search(channel) and is_steady):
        return True
    if not present.any():
        return bool(LABEL_NAME.search(channel))
    return int(np.count_nonzero(np.diff(present))) <= HELD_SHARE * len(present) and _rests_off_zero(present)


def _rests_off_zero(values: NDArray[np.float64]) -> bool:
    """A waveform that is silent at first, unlike a switch or a held value, has many values once it begins."""
    return int(np.count_nonzero(values)) > len(values) / 2 or len(np.unique(values)) <= 8
