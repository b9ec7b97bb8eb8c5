"""Samples whose summaries are known, and a way to look at the rows that they give."""

import numpy as np

START = "2026-03-14T08:00:00"


def tone(rate_hz, seconds, rms=1.0, hz=64):
    return rms * np.sqrt(2) * np.sin(2 * np.pi * hz * np.arange(round(rate_hz * seconds)) / rate_hz)


def steps(rate_hz, *rms_by_second):
    """A second of a tone for each RMS, so that a row tells which samples it was made of."""
    return np.concatenate([tone(rate_hz, 1, rms) for rms in rms_by_second])


def column(asset, sensor, digits=2):
    """A sensor's values, rounded, with `None` for missing."""
    return [None if np.isnan(value) else round(value, digits) for value in asset.values[:, asset.sensors.index(sensor)]]


def clock(asset):
    """The rows' times of day."""
    return [time[11:-1] for time in asset.times]
