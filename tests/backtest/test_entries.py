"""Files of label ranges and of commands."""

import numpy as np
import pytest

from stream_ad import Readings, Settings, StreamAdError
from stream_ad.backtest.labels import Labels
from stream_ad.backtest.operator import read_commands
from stream_ad.recordings.reader import read_recordings

START_MS, HALF_DAY_MS = 1_710_201_600_000, 43_200_000  # 2024-03-12


@pytest.fixture
def recordings():
    times_ms = START_MS + HALF_DAY_MS * np.arange(6)
    source = [Readings.of_asset(asset, ["x"], times_ms, np.ones((6, 1))) for asset in ("pump-1", "=fan")]
    with read_recordings([source], Settings()) as recordings:
        yield recordings


@pytest.fixture
def write(tmp_path):
    def write(text, name="entries.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("text", "pump", "fan", "warning"),
    [
        (
            "\ufeffasset,start,end,label\r\n"
            "pump-1,2024-03-12T12:00:00.000Z,2024-03-13T00:00:00.000Z,1\r\n"
            "pump-1,2024-03-14T00:00:00.000Z,2024-03-14T12:00:00.000Z,0\r\n"
            "'=fan,2024-03-14T00:00:00.000Z,,1\r\n",
            ".##...",
            "....##",
            "",
        ),
        ("Faults\n\nMachine;From;To\nPUMP 1;12/03/2024 12:00;13/03/2024 00:00\n;;\n", ".##...", "......", ""),
        ("start,end\n2024-03-13,2024-03-13\n", "..##..", "..##..", "every asset"),
        ("asset,start,end\npump-1,2024-03-12,2024-03-14\npump-1,2024-03-13,2024-03-13\n", "######", "......", ""),
        ("asset,start,end\npump-2,2024-03-13,2024-03-14\n", "......", "......", "no recording is of pump-2"),
        ("asset,start,end\npump-1,2024-03-13 10:00,2024-03-13 10:00\n", "......", "......", "give it to --failures"),
        ("asset,start,end\npump-1,2023-03-13,2023-03-14\n", "......", "......", "outside the recordings"),
    ],
)
def test_ranges(recordings, write, text, pump, fan, warning):
    labels = Labels(recordings, write(text))
    truths = [labels.of(asset, next(track.chunks(9))) for asset, track in recordings.assets.items()]
    assert ["".join(".#"[row] for row in truth) for truth in truths] == [pump, fan]
    assert [warning in each for each in labels.warnings] == [True] * bool(warning)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("start,length\n2024-03-13,5\n", "needs a column 'end'"),
        ("start,end\n2024-03-13 10:00,2024-03-13 09:00\n", "line 2: the range ends before it starts"),
        ("start,end\n2024-03-13,soon\n", "line 2: 'soon' under 'end' is no time"),
        ("start,end,label\n2024-03-13,2024-03-14,maybe\n", "line 2: the label is 'maybe'"),
        ("start,end\n01/03/2024,02/03/2024\n", "recording.date_order"),
    ],
)
def test_bad_ranges(recordings, write, text, message):
    with pytest.raises(StreamAdError, match=message):
        Labels(recordings, write(text))


def test_commands_are_sorted_and_read_as_typed(recordings, write):
    table = write("Time;Asset;Action;Duration_s\n2024-03-14;pump-1;Undo accept;\n2024-03-12;pump-1;shelve;90,5\n")
    found = [(c.issued_ms, c.action, c.duration_s) for c in read_commands(table, recordings)["pump-1"]]
    assert found == [(START_MS, "shelve", 90.5), (START_MS + 4 * HALF_DAY_MS, "undo_accept", None)]
    lines = write(f'{{"time": {START_MS}, "asset": "=fan", "action": "ignore_sensor", "sensor": "x"}}', "log.jsonl")
    assert [(c.issued_ms, c.sensor) for c in read_commands(lines, recordings)["=fan"]] == [(START_MS, "x")]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("pump-1,shelve", "shelve needs duration_s"),
        ("pump-1,mute", "action"),
        (",accept", "the command names no asset"),
    ],
)
def test_bad_commands(recordings, write, row, message):
    with pytest.raises(StreamAdError, match=f"line 2: {message}"):
        read_commands(write(f"time,asset,action\n2024-03-13,{row}\n"), recordings)
