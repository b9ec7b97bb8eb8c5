"""The ways in which T² fills many gaps give what the plain ways give."""

import numpy as np
import pytest

from stream_ad import Monitor, Readings, Settings
from stream_ad.learners.maths import gaussian
from stream_ad.learners.t2 import hotelling

SENSORS, ROWS = 12, 900


def t2_results(lags):
    """Of rows with scattered gaps, and then with dead sensors through several lessons."""
    random = np.random.default_rng(0)
    values = random.normal(size=(ROWS, 3)) @ random.normal(size=(3, SENSORS)) + random.normal(size=(ROWS, SENSORS))
    values[:300][random.random((300, SENSORS)) < 0.3] = np.nan
    values[300:, :4] = np.nan
    values[500:505] = np.nan
    chosen = {"warmup": 100, "learners": ["t2"], "relations": False, "t2": {"lags": lags}}
    readings = Readings.of_asset("a", [f"s{n}" for n in range(SENSORS)], 1000 * np.arange(ROWS), values)
    [scores] = Monitor(Settings(device="cpu", monitor=chosen)).process(readings).scores
    return np.c_[scores.learners[:, 0], scores.expected]


@pytest.mark.parametrize("lags", [0, 1, 2])
def test_a_wide_assets_gaps_are_filled_as_a_narrow_ones_are(monkeypatch, lags):
    narrow = t2_results(lags)
    monkeypatch.setattr(hotelling, "WIDE", 0)
    monkeypatch.setattr(gaussian, "_MANY_GAPS", 3)
    assert np.isfinite(narrow[:, 0]).sum() > 700
    np.testing.assert_allclose(t2_results(lags), narrow, rtol=1e-3, atol=1e-4)
