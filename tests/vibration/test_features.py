"""Each feature against its value in theory."""

import numpy as np
import pytest

from stream_ad import Settings, StreamAdError
from stream_ad.settings.vibration import BearingSettings, VibrationSettings
from stream_ad.vibration.bands import defect_orders
from stream_ad.vibration.channel import Channel

RATE_HZ = 12_800
SECONDS = np.arange(RATE_HZ) / RATE_HZ
NOISE = np.random.default_rng(0).standard_normal(RATE_HZ)
SKF_6205 = {"elements": 9, "element_diameter": 7.94, "pitch_diameter": 39.04}


def tone(frequency_hz):
    return np.sin(2 * np.pi * frequency_hz * SECONDS)


def measured(samples, rate_hz=RATE_HZ, **settings):
    """The features of one block by name, and its problems as one text."""
    channel = Channel(VibrationSettings(**settings), "fan", "")
    [row] = channel.add(samples, rate_hz, 0) + channel.finish()
    return dict(zip(row.sensors, row.values, strict=True)), " ".join(channel.take_problems())


def starting(prefix, features):
    return np.array([value for name, value in features.items() if name.startswith(prefix)])


@pytest.mark.parametrize("scale", [1, 1e-150, 1e150])
def test_a_sine_on_top_of_gravity(scale):
    features, problems = measured(scale * (9.81 + 2 * tone(50)))
    assert [features[name] / scale for name in ("rms", "peak", "band_45-90Hz")] == pytest.approx([2**0.5, 2, 2**0.5])
    assert (features["crest_factor"], features["kurtosis"]) == pytest.approx((2**0.5, 1.5))
    assert features["band_0-11Hz"] / scale < 1e-6
    assert not problems


@pytest.mark.parametrize("rate_hz", [200, 1000, 11_025, 25_600, 200_000])
def test_white_noise_at_any_rate_fills_bands_that_add_up(rate_hz):
    features, problems = measured(np.random.default_rng(1).standard_normal(rate_hz), rate_hz)
    error = 5 / rate_hz**0.5
    assert features["kurtosis"] == pytest.approx(3, abs=5 * error)
    octaves = starting("band_", features)
    octaves[7:] = 10 ** (octaves[7:] / 20)  # from 710 Hz
    assert np.linalg.norm(octaves) == pytest.approx(features["rms"], rel=error / 2)
    assert len(starting("envelope_", features)) >= 5
    assert len(features) <= 36
    assert np.isfinite(list(features.values())).all()
    assert not problems


def test_modulation_of_a_resonance_shows_in_the_envelope_band_of_its_frequency():
    features, _ = measured((1 + 0.2 * tone(107)) * tone(3000) + 20 * tone(29.5))
    assert features.pop("envelope_90-112Hz") == pytest.approx(100 * 0.2**2 / 2, rel=0.01)
    assert starting("envelope_", features).max() < 0.01


@pytest.mark.parametrize(("frequency_hz", "band"), [(111.7, "envelope_90-112Hz"), (112.3, "envelope_112-140Hz")])
def test_a_peak_at_an_edge_belongs_whole_to_its_own_band(frequency_hz, band):
    features, _ = measured((1 + 0.2 * tone(frequency_hz)) * tone(3000))
    assert features.pop(band) == pytest.approx(2, rel=0.02)
    assert starting("envelope_", features).max() < 1.6  # the next band has its flank


def test_high_octaves_are_in_decibels_and_named_bands_never():
    [row] = Channel(VibrationSettings(), "fan", "", "g").add(0.1 * 2**0.5 * tone(3000), RATE_HZ, 0)
    assert row.values[row.sensors.index("band_2800-6400Hz")] == pytest.approx(-20)
    assert (row.units["band_355-710Hz"], row.units["band_710-1400Hz"]) == ("g", "dB")
    assert np.isfinite(row.values).all()
    assert measured(tone(3000), bands={"ringing": (2000, 4000)})[0]["ringing"] == pytest.approx(0.5**0.5)


def test_only_the_demodulated_band_counts():
    samples = (1 + 0.2 * tone(107)) * tone(300) + (1 + 0.4 * tone(65)) * tone(3000)
    features, _ = measured(samples, demodulate_hz=(100, 500), envelope_bands={"slow": (60, 70), "fast": (100, 110)})
    assert (features["slow"], features["fast"]) == pytest.approx((0, 2), abs=0.02)


def test_a_bearings_orders_are_those_that_its_maker_lists():
    expected = {"outer_race": 3.585, "inner_race": 5.415, "rolling_element": 4.714, "cage": 0.398}
    assert defect_orders(BearingSettings(**SKF_6205)) == pytest.approx(expected, abs=0.001)


@pytest.mark.parametrize("given", [{"bearing": SKF_6205}, {"defect_orders": {"outer_race": 3.585}}])
def test_the_shafts_speed_places_named_bands(given):
    features, _ = measured((1 + 0.2 * tone(106)) * tone(3000) + tone(30), shaft_rpm=1800, **given)
    assert (features["outer_race"], features["shaft_1x"]) == pytest.approx((2, 0.5**0.5), rel=0.01)
    assert not len(starting("envelope_", features))


def test_bands_beyond_half_the_rate_are_left_out_and_named():
    bands = {"mesh": (580, 620), "ultrasound": (20_000, 40_000)}
    features, problems = measured(tone(600), bands=bands, demodulate_hz=(20_000, 40_000))
    assert features["mesh"] == pytest.approx(0.5**0.5)
    assert "ultrasound" not in features
    assert "ultrasound lies above 6400 Hz" in problems
    assert "the default band is used" in problems


def test_a_short_burst_has_only_the_bands_that_it_can_tell_apart():
    features, _ = measured(NOISE[:1024])
    assert "envelope_90-112Hz" not in features
    assert features.keys() == measured(NOISE[:1000])[0].keys()


def test_a_flat_signal_has_a_size_and_no_shape():
    features, problems = measured(np.full(RATE_HZ, 0.1))
    assert (features["rms"], features["band_45-90Hz"]) == (0, 0)
    assert np.isnan([features["kurtosis"], features["envelope_90-112Hz"]]).all()
    assert "flat" in problems


def test_clipping_is_told_apart_from_a_coarse_converter():
    assert "clipped" in measured(NOISE.clip(-2, 2))[1]
    assert not measured(NOISE.round())[1]


def test_a_few_missing_samples_are_filled_in_and_many_make_the_row_missing():
    samples = tone(50)
    samples[::500] = np.nan
    assert measured(samples)[0]["rms"] == pytest.approx(0.5**0.5, rel=1e-4)
    samples[:200] = np.inf
    features, problems = measured(samples)
    assert np.isnan(list(features.values())).all()
    assert "missing" in problems


def test_settings_differ_by_asset_and_channel():
    overrides = {"fan-*": {"shaft_rpm": 1480}, "fan-2/nde": {"shaft_rpm": 740}}
    settings = VibrationSettings(bearing=SKF_6205, assets=overrides)
    speeds = [settings.for_channel(*name).shaft_rpm for name in (("fan-2", "de"), ("fan-2", "nde"), ("pump", "de"))]
    assert speeds == [1480, 740, None]
    assert settings.for_channel("fan-2", "nde").bearing.elements == 9


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"bearing": SKF_6205}, "need shaft_rpm"),
        ({"bands": {"mesh": [620, 580]}}, "lowest frequency"),
        ({"bands": {"rms": [1, 2]}}, "would name two sensors"),
        ({"bands": {"cage": [1, 2]}, "bearing": SKF_6205, "shaft_rpm": 1800}, "would name two sensors"),
        ({"bands": {"a": [1, 2]}, "assets": {"fan": {"envelope_bands": {"a": [1, 2]}}}}, "would name two sensors"),
        ({"assets": {"fan": {"block": 2}}}, "did you mean 'block_s'"),
    ],
)
def test_settings_that_cannot_work_are_refused(table, cause):
    with pytest.raises(StreamAdError, match=cause):
        Settings.load(vibration=table)
