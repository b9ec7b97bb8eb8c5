import numpy as np
import pytest
from nptdms import ChannelObject, TdmsWriter

from stream_ad import Settings
from stream_ad.errors import StreamAdError
from tests.recordings.waveforms.signals import START, clock, column, steps, tone


def at(seconds):
    return np.datetime64(START, "us") + np.rint(np.asarray(seconds) * 1e6).astype("timedelta64[us]")


def waveform(name, values, rate_hz, start_s=0, group="rig", **more):
    timing = {"wf_start_time": at(start_s), "wf_increment": 1 / rate_hz, "wf_start_offset": 0.0}
    return ChannelObject(group, name, np.asarray(values), timing | more)


@pytest.fixture
def tdms(tmp_path):
    def write(*segments):
        with TdmsWriter(str(tmp_path / "rig.tdms"), index_file=True) as writer:
            for channels in segments:
                writer.write_segment(channels)
        return tmp_path / "rig.tdms"

    return write


def test_channels_of_any_rate_share_the_rows(read, tdms, monkeypatch):
    monkeypatch.setattr("stream_ad.recordings.waveforms.tdms.BATCH_CELLS", 3000)
    segments = [
        [
            waveform("oil", [40.0 + second], 1, unit_string="°C"),
            waveform("x", tone(5120, 1, second), 5120, unit_string="g"),
            waveform("y", tone(500, 1, 2 * second), 500, start_s=0.004),
        ]
        for second in (1, 2, 3)
    ]
    asset = read(tdms(*segments).parent, timezone="Asia/Tokyo").only
    assert clock(asset) == ["08:00:01.004", "08:00:02.004", "08:00:03.004"]
    assert (column(asset, "x.rms"), column(asset, "y.rms")) == ([1, 2, 3], [2, 4, 6])
    assert column(asset, "oil") == [41, 42, 43]
    assert (asset.units["x.rms"], asset.units["oil"]) == ("g", "°C")


def test_raw_counts_are_scaled_and_the_offset_counts(read, tdms):
    scale = {"NI_Scaling_Status": "unscaled", "NI_Number_Of_Scales": 1, "NI_Scale[0]_Scale_Type": "Linear"}
    scale |= {"NI_Scale[0]_Linear_Slope": 0.001, "NI_Scale[0]_Linear_Y_Intercept": 0.0, "wf_start_offset": 10.0}
    asset = read(tdms([waveform("x", np.int16(tone(2048, 1, 3000)), 2048, **scale)])).only
    assert (clock(asset), column(asset, "x.rms")) == (["08:00:11"], [3])


@pytest.mark.parametrize("own_groups", [False, True])
def test_bursts_keep_their_starts_in_one_channel_or_in_a_group_each(read, tdms, own_groups):
    bursts = [[waveform("x", tone(2048, 0.5, n), 2048, 600 * n, group=f"run {n * own_groups}")] for n in (1, 2, 3)]
    asset = read(tdms(*bursts)).only
    assert (clock(asset), column(asset, "x.rms")) == (["08:10:00.500", "08:20:00.500", "08:30:00.500"], [1, 2, 3])


def test_namesakes_at_the_same_time_are_told_apart_by_group(read, tdms):
    asset = read(tdms([waveform("x", tone(2048, 1, n), 2048, group=f"fan {n}") for n in (1, 2)])).only
    assert (column(asset, "fan 1/x.rms"), column(asset, "fan 2/x.rms")) == ([1], [2])


@pytest.mark.parametrize(
    ("name", "times", "start"),
    [
        ("stamp", at, "2026-03-14T08"),
        ("Time", lambda seconds: seconds, "1970-01-01T00"),
        ("Time (ms)", lambda seconds: seconds * 1000, "1970-01-01T00"),
        ("Time", lambda seconds: seconds + 1_773_475_200 + 2_082_844_800, "2026-03-14T08"),
        ("Timestamp", lambda seconds: np.datetime_as_string(at(seconds)).tolist(), "2026-03-14T08"),
    ],
)
def test_a_channel_of_times_stands_for_waveform_properties(read, tdms, name, times, start):
    channels = [ChannelObject("rig", name, times(np.arange(4096) / 2048)), ChannelObject("rig", "x", steps(2048, 1, 2))]
    asset = read(tdms(channels)).only
    assert (asset.times, column(asset, "x.rms")) == ([f"{start}:00:01Z", f"{start}:00:02Z"], [1, 2])


def test_a_slow_log_is_ordinary_rows_and_text_is_named(read, tdms):
    notes = ChannelObject("rig", "notes", ["cold"])
    result = read(tdms([waveform("oil", [40.0, 41, 42, 43], 1), waveform("air", [20.0, 21], 0.5), notes]))
    assert clock(result.only) == ["08:00:00", "08:00:01", "08:00:02", "08:00:03"]
    assert (column(result.only, "oil"), column(result.only, "air")) == ([40, 41, 42, 43], [20, 20, 21, 21])
    assert "left out notes: it holds no numbers" in result.warnings


def test_channels_without_times_need_a_rate(read, tdms):
    path = tdms([ChannelObject("rig", "x", steps(2048, 1, 2))])
    with pytest.raises(StreamAdError, match=r"x: it has no times; set vibration\.rate_hz"):
        read(path)
    assert column(read(path, settings=Settings(vibration={"rate_hz": 2048})).only, "x.rms") == [1, 2]


def test_a_truncated_file_is_read_as_far_as_it_goes_whatever_its_index_says(read, tdms):
    path = tdms(*([waveform("x", tone(2048, 1, n), 2048)] for n in (1, 2, 3)))
    path.write_bytes(path.read_bytes()[:-5003])
    result = read(path)
    assert column(result.only, "x.rms") == [1, 2]
    assert "cut short" in result.warnings


def test_damage_anywhere_gives_a_message_or_rows(read, tdms):
    whole = tdms([waveform("oil", [40.0, 41], 1, unit_string="°C")]).read_bytes()
    refusals = []
    for place in range(0, len(whole), 5):
        try:
            read(whole[:place] + b"\x7f" + whole[place + 1 :], "damaged.tdms")
        except StreamAdError as error:
            refusals.append(str(error))
    assert any("it is damaged" in refusal for refusal in refusals)


def test_the_plain_exception_of_a_damaged_scale_is_a_refusal(read, tdms, monkeypatch):
    def damaged(channel):
        raise Exception("Invalid scaling input source for DAQmx data")

    monkeypatch.setattr("nptdms.TdmsChannel.data_chunks", damaged)
    with pytest.raises(StreamAdError, match="it is damaged: Invalid scaling"):
        read(tdms([waveform("x", steps(2048, 1), 2048)]))
