import numpy as np
import pytest

from stream_ad import Readings
from stream_ad.settings.vibration import VibrationSettings
from tests.vibration.bearings import Accelerometer, Machine, calls, readings_of, rows_of


@pytest.mark.parametrize(
    "machine", [Machine(), Machine(noise=0.02, damping=0.02, load_wander=0)], ids=["noisy", "quiet"]
)
def test_a_small_outer_race_defect_is_named_by_its_band(machine):
    assert 90 < machine.frequency_hz("outer_race") < 112
    settings = {"default": VibrationSettings(), "geometry": machine.settings}
    accelerometer = Accelerometer(machine, seed=0)
    healthy = rows_of(accelerometer, settings, seconds=200)
    onset_ms = accelerometer.time_ms
    faulty = rows_of(accelerometer, settings, seconds=20, fault="outer_race", added_rms=0.05)

    rms_before, rms_after = (np.mean([row.values[0] for row in rows["default"]]) for rows in (healthy, faulty))
    assert rms_after / rms_before == pytest.approx(1.05, abs=0.045)
    called = calls(Readings.join([readings_of(name, healthy[name] + faulty[name]) for name in settings]), warmup=120)
    assert all(time_ms > onset_ms for time_ms, _ in called)
    named = {alarm.asset: alarm.explanation.sensors[0].sensor for _, alarm in called}
    assert named == {"default": "envelope_90-112Hz", "geometry": "outer_race"}
