import gzip

import numpy as np
import pytest

from stream_ad.errors import StreamAdError
from tests.recordings.waveforms.signals import clock, column, steps, tone

LABVIEW_SECONDS = 1_773_475_200 + 2_082_844_800  # 2026-03-14T08:00:00Z


def header(x_columns="One", date="2026/03/14"):
    tags = ["LabVIEW Measurement\t", "Writer_Version\t2", "Separator\tTab", f"X_Columns\t{x_columns}"]
    return "\n".join([*tags, f"Date\t{date}", "Time\t07:59:00", "***End_of_Header***\t", "\t", ""])


def segment(channels, rate_hz, x_columns="One", time="08:00:00", date="2026/03/14", x0=0.0, headed=True):
    """`rate_hz` may be a list, with one for each channel."""
    rates_hz = np.broadcast_to(rate_hz, len(channels))
    gap = "\t\t" if x_columns == "Multi" else "\t"
    lines = []
    if headed:
        tags = {
            "Samples": [len(values) for values in channels.values()],
            "Date": [date] * len(channels),
            "Time": [time] * len(channels),
            "Y_Unit_Label": ["g"] * len(channels),
            "X0": [f"{x0:.16E}"] * len(channels),
            "Delta_X": [f"{1 / rate:.6f}" for rate in rates_hz],
        }
        lines = [f"Channels\t{len(channels)}", *(f"{tag}\t{gap.join(map(str, cells))}" for tag, cells in tags.items())]
        between = "\tX_Value\t" if x_columns == "Multi" else "\t"
        lines += ["***End_of_Header***", f"X_Value\t{between.join(channels)}\tComment"]
    for row in range(max(map(len, channels.values()))):
        cells = []
        for index, (values, rate) in enumerate(zip(channels.values(), rates_hz, strict=True)):
            has_value = row < len(values)
            if index == 0 or x_columns == "Multi":
                cells.append(f"{x0 + row / rate:.6f}" if has_value and x_columns != "No" else "")
            cells.append(f"{values[row]:.6f}" if has_value else "")
        lines.append("\t".join(cells))
    return "\n".join(lines) + "\n"


def rig(x_columns="One"):
    return header(x_columns) + segment({"axial": steps(1024, 1, 2), "radial": steps(1024, 3, 4)}, 1024, x_columns)


SPECIAL = "***Start_Special***\nWfm_Sclr_Meas\n1\t2\t3\n\t4\n***End_Special***\n"
SAVED_AS = {
    "tabs": rig,
    "no X values": lambda: rig("No"),
    "X values for each channel": lambda: rig("Multi"),
    "commas": lambda: rig().replace("\t", ","),
    "decimal commas": lambda: rig("No").replace(".", ","),
    "Windows": lambda: rig().replace("\n", "\r\n").encode("utf-16"),
    "comments": lambda: rig().replace("\n0.000977", '\t6" pump\\2C cold\n0.000977'),
    "special blocks": lambda: rig().replace("Channels", SPECIAL + "Channels").replace("\n1.000000", f"\n{SPECIAL}1.0"),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_every_way_of_saving_gives_the_same_rows(read, way):
    result = read(SAVED_AS[way](), "rig.lvm")
    assert clock(result.only) == ["08:00:01", "08:00:02"]
    assert (column(result.only, "axial.rms"), column(result.only, "radial.rms")) == ([1, 2], [3, 4])
    assert result.only.units["axial.rms"] == "g"
    assert "2,048 samples of 2 channels at 1,024 Hz (axial in g, radial in g)" in result.inspected


@pytest.mark.parametrize("name", ["rig.txt", "rig.csv", "rig.lvm.gz"])
def test_it_is_known_by_its_header_whatever_its_name(read, name):
    content = gzip.compress(rig().encode()) if name.endswith(".gz") else rig()
    assert column(read(content, name).assets["rig"], "axial.rms") == [1, 2]


def test_a_file_shorter_than_a_block_is_one_row_with_advice(read):
    result = read(header() + segment({"axial": tone(1024, 0.3125)}, 1024), "rig.lvm", timezone="Europe/Berlin")
    assert (clock(result.only), column(result.only, "axial.rms")) == (["07:00:00.313"], [1])
    assert "make only 1 row, too few to learn from" in result.warnings


@pytest.mark.parametrize(
    "second",
    [
        {"time": "08:00:01"},
        {"x0": 1.0},
        {"time": "08:00:01", "x0": 1.0},  # which tell of the same second
        {"headed": False, "x0": 1.0},
        {"headed": False},
        {},
    ],
)
@pytest.mark.parametrize("x_columns", ["One", "No"])
def test_a_second_segment_follows_the_first(read, monkeypatch, x_columns, second):
    monkeypatch.setattr("stream_ad.recordings.waveforms.labview_segments.BATCH_CHARACTERS", 9000)
    first = segment({"x": tone(1024, 1)}, 1024, x_columns)
    asset = read(header() + first + "\t\n" + segment({"x": tone(1024, 1, 2)}, 1024, x_columns, **second), "a.lvm").only
    assert (clock(asset), column(asset, "x.rms")) == (["08:00:01", "08:00:02"], [1, 2])


def test_bursts_keep_their_own_dates(read):
    bursts = [segment({"x": tone(2048, 0.25, day)}, 2048, date=f"2026/03/0{day}") for day in (1, 2, 3)]
    asset = read(header() + "".join(bursts), "a.lvm").only
    assert asset.times == [f"2026-03-0{day}T08:00:00.250Z" for day in (1, 2, 3)]
    assert column(asset, "x.rms") == [1, 2, 3]


def test_absolute_times_are_in_utc(read):
    text = header() + segment({"x": steps(1024, 1, 2)}, 1024, time="17:00:00", x0=LABVIEW_SECONDS)
    assert clock(read(text, "a.lvm", timezone="Asia/Tokyo").only) == ["08:00:01", "08:00:02"]


def test_a_signal_without_a_clock_starts_with_the_file(read):
    text = header() + segment({"x": tone(1024, 1)}, 1024, date="1904/01/01", time="01:00:00")
    assert read(text, "a.lvm").only.times == ["2026-03-14T07:59:01Z"]


@pytest.mark.parametrize("x_columns", ["One", "No", "Multi"])
def test_channels_of_other_rates_and_lengths_share_the_rows(read, x_columns):
    channels = {"x": steps(2048, 1, 2, 3), "y": steps(2048, 4), "z": steps(512, 5, 6, 7), "oil": [40, 41, 42]}
    asset = read(header(x_columns) + segment(channels, [2048, 2048, 512, 1], x_columns), "a.lvm").only
    assert clock(asset) == ["08:00:01", "08:00:02", "08:00:03"]
    assert [column(asset, name) for name in ("y.rms", "z.rms", "oil")] == [[4, None, None], [5, 6, 7], [40, 41, 42]]


def test_a_slow_log_is_ordinary_rows_at_its_x_values(read):
    text = header() + segment({"oil": [40.5], "air": [20]}, 1) + "0.328878\t41\tOpen\tdoor\n2.5\t42\tNaN\n"
    result = read(text, "a.lvm")
    assert (result.only.sensors, clock(result.only)) == (("oil", "air"), ["08:00:00", "08:00:00.328", "08:00:02.500"])
    assert column(result.only, "air") == [20, None, None]
    assert "'Open' (1)" in result.warnings


def test_a_slow_log_with_a_header_for_each_line_crosses_the_autumn_change(read):
    times = ["02:00:00", "02:40:00", "02:20:00", "03:00:00"]
    text = header("No") + "".join(segment({"oil": [40]}, 10_000, "No", time, "2026/10/25") for time in times)
    assert clock(read(text, "a.lvm", timezone="Europe/Berlin").only) == ["00:00:00", "00:40:00", "01:20:00", "02:00:00"]


def test_a_file_without_headers_has_numbered_channels(read):
    asset = read(segment({"x": steps(2048, 1, 2)}, 2048, headed=False), "a.lvm").only
    assert column(asset, "ch1.rms") == [1, 2]


def test_a_file_that_is_cut_short_says_so(read):
    assert "cut short" in read(rig()[:40_000], "a.lvm").warnings


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (header(), "no line of headings"),
        (header() + segment({"x": []}, 1024), "no samples"),
        (header() + segment({"x": tone(1024, 0.01)}, 2048), "too few to summarise"),
        (header() + segment({"x": [1, 2]}, 1, date="2026/14/03"), "is no date and time"),
        (header() + segment({"x": [1, 2]}, 1, x0=1e30), "outside the years"),
        (header() + segment({"x": [1, 2]}, 1).replace("X0", "X_Dimension\tFrequency\nX0"), "of Frequency, not of time"),
    ],
    ids=range(6),
)
def test_what_cannot_be_read_is_refused_with_the_cause(read, text, message):
    with pytest.raises(StreamAdError, match=message):
        read(text, "a.lvm")
