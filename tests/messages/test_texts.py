import io
import json

import numpy as np
import pytest

from producers.history.topic import write_lines
from stream_ad import Readings, Settings
from stream_ad.messages.envelope import Unreadable
from stream_ad.messages.readings import decode, encode, to_readings
from stream_ad.messages.runs import decode_run
from stream_ad.recordings.exclusions import Exclusions
from stream_ad.recordings.reader import read_recordings
from stream_ad.texts import UNUSABLE, are_codes, as_value

LIMITS = Settings().limits
RUN, IDLE = as_value("RUN"), as_value("IDLE")


def message(**fields):
    return json.dumps({"asset": "pump", **fields}).encode()


@pytest.mark.parametrize(
    ("given", "value"),
    [
        ("RUN", RUN),
        ("  run ", RUN),
        ("RUN\0\0", RUN),
        ("Off", 0),
        ("TRUE", 1),
        (" 2.5 ", 2.5),
        ("", np.nan),
        ({"x": 1}, UNUSABLE),
        ([1, 2], UNUSABLE),
        (["a", {}], UNUSABLE),
    ],
)
def test_the_numbers_beside_any_value_are_read(given, value):
    row = decode(message(time=1, values={"flow": 3, "other": given}), LIMITS)
    window = decode(message(times=[1, 2], values={"flow": [3, 4], "other": [given, "5"]}), LIMITS)

    np.testing.assert_array_equal(row.values, [3, value])
    np.testing.assert_array_equal(window.values, [3, value, 4, 5])


def test_a_code_never_changes_since_models_hold_it():
    assert RUN.hex() == "-0x1.b0d4947c68395p+110"
    assert are_codes(np.array([RUN, IDLE, UNUSABLE, -1e30, -9.9e37, np.nan])).tolist() == [True] * 3 + [False] * 3


def test_a_lone_text_holds_for_its_whole_window_but_a_short_list_is_refused():
    assert decode(message(times=[1, 2], values={"flow": [3, 4], "state": "RUN"}), LIMITS).values == [3, RUN, 4, RUN]
    with pytest.raises(Unreadable, match="'state' needs a list of 2"):
        decode(message(times=[1, 2], values={"flow": [3, 4], "state": ["RUN"]}), LIMITS)


def test_text_amid_a_run_of_usual_messages_costs_no_row():
    flows = [*range(20), "I/O Timeout", *range(20)]
    waiting = [message(time=row, values={"flow": flow}) for row, flow in enumerate(flows)]
    runs = []
    while waiting:
        runs.append(decode_run(waiting, LIMITS))
        waiting = waiting[len(runs[-1].assets) :]

    readings = Readings.join(runs)
    assert [readings.texts.get(value, value) for value in readings.values] == flows


def test_text_survives_sending_and_recording():
    rows = [[1.5, "Run"], ["Bad", "IDLE"], [None, {"x": 1}]]
    sent = Readings.of_asset("pump", ["flow", "state"], [1, 2, 3], rows)
    sent = Exclusions(Settings(recording={"largest_value": 100}).recording).apply(sent)
    [(_, value)] = encode(sent, LIMITS)
    assert json.loads(value)["values"] == {"flow": [1.5, "Bad", None], "state": ["Run", "IDLE", {}]}

    write_lines(decode(value, LIMITS), recorded := io.StringIO())
    again = to_readings([decode(line.encode(), LIMITS) for line in recorded.getvalue().splitlines()])
    np.testing.assert_array_equal(again.values, sent.values)
    assert again.texts == sent.texts


def test_a_recording_of_messages_keeps_its_numbers_and_names_its_text(tmp_path):
    lines = [message(time=1000 * row, values={"flow": row or "Bad", "id": f"no. {row}"}) for row in range(4)]
    (tmp_path / "pump.jsonl").write_bytes(b"\n".join(lines))

    with read_recordings([tmp_path / "pump.jsonl"], Settings()) as recordings:
        track = recordings.assets["pump"]
        assert track.sensors == ("flow",)
        np.testing.assert_array_equal(next(track.chunks(9)).values.ravel(), [np.nan, 1, 2, 3])
        assert "text counts as missing in 5 values of flow, id, such as 'Bad'" in recordings.warnings[0]
