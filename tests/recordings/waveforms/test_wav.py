import os
import struct

import numpy as np
import pytest
import soundfile

from stream_ad import Settings
from stream_ad.errors import StreamAdError
from stream_ad.recordings.reader import read_recordings
from stream_ad.recordings.spans import FileSpan
from stream_ad.time_span import TimeSpan
from tests.recordings.waveforms.signals import clock, column, steps, tone

TABLE = "time,flow\n2026-03-14 08:00:00,1\n2026-03-14 08:00:01,2\n"


@pytest.fixture
def wav(tmp_path):
    def write(name, samples, **options):
        (path := tmp_path / "site" / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, samples, 2048, **options)
        return path

    return write


@pytest.mark.parametrize(
    ("container", "subtype"),
    [("WAV", "PCM_U8"), ("WAV", "PCM_16"), ("WAVEX", "PCM_24"), ("RF64", "PCM_32"), ("WAV", "FLOAT")],
)
def test_every_depth_is_scaled_to_each_channels_unit(read, wav, monkeypatch, container, subtype):
    monkeypatch.setattr("stream_ad.recordings.waveforms.wav.BATCH_CELLS", 3000)
    samples = np.column_stack([steps(2048, 0.2, 0.4), steps(2048, 0.5, 0.6)])
    path = wav("fan.wav", samples, format=container, subtype=subtype)
    asset = read(path, full_scale=[10, 5], full_scale_unit=["g", "mm/s"]).only
    assert (column(asset, "ch1.rms", 1), column(asset, "ch2.rms", 1)) == ([2, 4], [2.5, 3])
    assert (asset.units["ch1.rms"], asset.units["ch2.rms"]) == ("g", "mm/s")


@pytest.mark.parametrize(
    ("name", "asset", "hour"),
    [
        ("fan-2_20260314_080000.wav", "fan-2", "07"),
        ("2026-03-14T08-00-00Z fan.WAV", "fan", "08"),
        ("fan 2026-03-14 08h00m00s.wav", "fan", "07"),
        ("fan_14.03.2026_08.00.00.wav", "fan", "07"),
        ("fan_1773475200000.wav", "fan", "08"),
        ("fan/202603140800.wav", "fan", "07"),
        ("fan/2026-03-14/080000.wav", "fan", "07"),
        ("2026/03/14/fan_080000.wav", "fan", "07"),
        ("20260314_080000/fan.wav", "fan", "07"),
    ],
)
def test_the_path_gives_the_asset_and_the_start(read, wav, name, asset, hour):
    result = read(wav(name, tone(2048, 1, 0.1)), timezone="Europe/Berlin")
    assert result.assets[asset].times == [f"2026-03-14T{hour}:00:01Z"]


def test_a_name_that_is_several_dates_needs_the_order(read, wav):
    path = wav("fan_03-04-2026_080000.wav", tone(2048, 1, 0.1))
    with pytest.raises(StreamAdError, match=r"recording\.date_order"):
        read(path)
    assert read(path, date_order="mdy").only.times == ["2026-03-04T08:00:01Z"]


def test_a_broadcast_wave_states_its_start(read, wav):
    plain = wav("fan.wav", tone(2048, 1, 0.1)).read_bytes()
    bext = b"bext" + struct.pack("<I", 602) + (bytes(320) + b"2026:03:1408:00:00").ljust(602, b"\0")
    content = b"RIFF" + struct.pack("<I", len(plain) + len(bext) - 8) + b"WAVE" + bext + plain[12:]
    assert read(content, "fan.wav").only.times == ["2026-03-14T08:00:01Z"]


@pytest.mark.parametrize(
    "tag", [("date", "2026-03-14T08:00:00"), ("comment", "Recorded at 03:00:00 14/03/2026 (UTC-5) by AudioMoth")]
)
def test_a_tag_states_its_start(read, tmp_path, tag):
    with soundfile.SoundFile(tmp_path / "fan.wav", "w", 2048, 1) as sound:
        setattr(sound, *tag)
        sound.write(tone(2048, 1, 0.1))
    assert read(tmp_path / "fan.wav").only.times == ["2026-03-14T08:00:01Z"]


def test_an_undated_file_starts_in_1970_or_as_set_but_never_when_it_was_copied(read, wav):
    path = wav("fan.wav", tone(2048, 1, 0.1))
    os.utime(path, (1_773_475_200, 1_773_475_200))
    assert read(path).only.times == ["1970-01-01T00:00:01Z"]
    result = read(path, start="2026-03-14T08:00", timezone="+02:00")
    assert result.only.times == ["2026-03-14T06:00:01Z"]
    assert 'start = "2026-03-14T08:00:00"' in result.inspected


@pytest.mark.parametrize("seconds", [0.5, 3])
def test_a_folder_of_bursts_is_an_asset_for_each_machine_with_a_row_for_each_burst(read, wav, tmp_path, seconds):
    for machine in ("fan", "pump"):
        for number, day in enumerate(["28-02", "13-03", "14-04"], start=1):  # not in the order of their names
            wav(f"{machine}_{day}-2026_080000.wav", tone(2048, seconds, number / 10))
    result = read(tmp_path / "site")
    assert list(result.assets) == ["fan", "pump"]
    assert column(result.assets["fan"], "ch1.rms") == [0.1, 0.2, 0.3]
    assert "this and 2 more of fan" in result.inspected


def test_undated_bursts_of_one_asset_follow_each_other(read, wav, tmp_path):
    for number in (1, 2, 10):
        wav(f"{number}.wav", tone(2048, 0.5, number / 100))
    apart = read(tmp_path / "site")
    assert list(apart.assets) == ["1", "10", "2"]
    assert "recording.asset" in apart.warnings
    joined = read(tmp_path / "site", asset="fan")
    assert column(joined.only, "ch1.rms") == [0.01, 0.02, 0.1]
    assert "no time of their own" in joined.warnings
    spaced = read(tmp_path / "site", asset="fan", period_s=600).only
    assert clock(spaced) == ["00:00:00.500", "00:10:00.500", "00:20:00.500"]


def test_files_that_overlap_are_named(read, wav, tmp_path):
    for second in (0, 1):
        wav(f"fan_20260314_08000{second}.wav", tone(2048, 3, 0.1))
    assert "before an earlier file of fan ends" in read(tmp_path / "site").warnings


def test_a_span_keeps_the_rows_that_the_whole_file_gives(wav):
    path = wav("fan_20260314_080000.wav", steps(2048, 0.1, 0.2, 0.3))
    span = TimeSpan.parse("2026-03-14T08:00:01.5", "2026-03-14T08:00:03", "UTC")
    with read_recordings([FileSpan(path, span)], Settings()) as recordings:
        (chunk,) = recordings.assets["fan"].chunks(10)
        assert chunk.values[:, 0] == pytest.approx([0.2], abs=0.001)


def test_sound_files_beside_a_table_leave_it_as_it_was(read, wav, tmp_path):
    wav("chime.wav", tone(2048, 1, 0.1))
    wav("pump_20260314_080000.wav", tone(2048, 1, 0.1))
    wav("fan_20260314_080000.wav", tone(2048, 1, 0.1))
    (tmp_path / "site/pump.csv").write_text(TABLE)
    for name in ("rig.tdms", "broken.wav", "empty.lvm"):
        (tmp_path / "site" / name).write_bytes(b"")
    result = read(tmp_path / "site")
    assert (list(result.assets), result.assets["pump"].sensors) == (["pump", "fan"], ("flow",))
    assert result.warnings.count("left out") == 5


@pytest.mark.parametrize("name", ["fan.wav", "fan.tdms"])
def test_an_absent_extra_names_the_install_command_but_spares_a_folder(read, tmp_path, monkeypatch, name):
    monkeypatch.setattr("stream_ad.extras._is_installed", lambda module: False)
    with pytest.raises(StreamAdError, match=r"pip install '\.\[vibration\]'"):
        read(b"RIFF", name)
    (tmp_path / "pump.csv").write_text(TABLE)
    assert "pip install" in read(tmp_path).warnings


def test_damage_is_named(read, wav):
    whole = wav("fan.wav", steps(2048, 0.1, 0.2)).read_bytes()
    assert "cut short, and has 75%" in read(whole[:-2048], "cut.wav").warnings
    with pytest.raises(StreamAdError, match="damaged, or is no WAV file"):
        read(whole[:20], "cut.wav")
    with pytest.raises(StreamAdError, match=r"recording\.full_scale lists 2"):
        read(whole, "fan.wav", full_scale=[1, 2])


def test_inspect_suggests_a_warm_up_that_is_long_enough_for_the_bands(read, wav):
    noise = np.random.default_rng(0).uniform(-1, 1, 120 * 2048)
    assert "warmup = 60 " in read(wav("fan.wav", noise)).inspected
