"""A producer leaves out what `[recording]` leaves out of a file."""

import pytest

from stream_ad import Readings, Row, Settings, TagValue
from stream_ad.recordings.reader import read_recordings
from tests.producers.test_runner import T, producer_of
from tests.producers.test_sources import contents

RECORDING = {"ignore": ["Batch No"], "missing_values": [-999], "largest_value": 1e6}
SENSORS = ["flow", "batch_no", "heat"]
ROWS = {T: [1, 7, -999], T + 1000: [-2e6, 8, 1e6]}

FORMS = {
    "rows": [Row("p", dict(zip(SENSORS, row, strict=True)), time) for time, row in ROWS.items()],
    "arrays": [Readings.of_asset("p", SENSORS, list(ROWS), list(ROWS.values()))],
    "tags": [
        TagValue(f"p.{sensor}", value, time)
        for time, row in ROWS.items()
        for sensor, value in zip(SENSORS, row, strict=True)
    ],
}


@pytest.mark.parametrize("form", FORMS)
def test_a_producer_sends_what_a_backtest_reads(feed, form, tmp_path, caplog):
    caplog.set_level("INFO")
    lines = [["time", *SENSORS], *([time, *row] for time, row in ROWS.items())]
    (file := tmp_path / "p.csv").write_text("\n".join(",".join(map(str, line)) for line in lines))
    live = feed(producer_of(lambda: FORMS[form]), recording=RECORDING).ended()

    assert live.rows == [("p", T, {"flow": 1, "heat": None}), ("p", T + 1000, {"flow": None, "heat": 1e6})]
    assert contents([file], Settings(recording=RECORDING)) == {"p": [(0, {"flow": 1}), (1000, {"heat": 1e6})]}
    assert [caplog.text.count(f"recording.{key}") for key in RECORDING] == [1, 1, 1]


def test_an_ignored_tag_makes_no_row_no_warning_and_counts_against_no_limit(feed, caplog):
    items = [
        TagValue("DCS.7.shift", 1, T - 1000).with_unit("h"),  # by its sensor
        TagValue("DCS.7.shift", 1, T + 1000, good=False),
        TagValue("DCS.7.Recipe", "rye", T),  # by its own name
        TagValue("unruled", 1, T),
        TagValue("DCS.7.flow", 2, T),
        Row("fan", {"SHIFT": 1}, T).with_units({"SHIFT": "h"}),
    ]
    live = feed(
        producer_of(lambda: items),
        recording={"ignore": ["Shift", "dcs.7.recipe", "unruled"]},
        aligner={"period_s": 1, "rules": [{"tag": "DCS.{asset}.{sensor}"}]},
        limits={"sensors": 1},
    ).ended()
    assert (live.rows, live.units, live.error) == ([("7", T, {"flow": 2})], [], None)
    assert "WARNING" not in caplog.text


def test_what_a_producer_sent_is_read_back_with_the_same_configuration(feed, tmp_path):
    live = feed(producer_of(lambda: FORMS["rows"]), recording=RECORDING).ended()
    (file := tmp_path / "live.jsonl").write_bytes(b"\n".join(message.value for message in live.messages))
    settings = Settings(recording=RECORDING)
    assert contents([file], settings) == {"p": [(0, {"flow": 1}), (1000, {"heat": 1e6})]}
    with read_recordings([[Readings.of_asset("p", ["flow"], [T], [[1]])]], settings) as from_topic:
        assert from_topic.rows == 1


def test_a_long_table_gives_the_rows_that_its_tags_give_live(feed, tmp_path):
    values = [("DCS.p.flow", 1, T), ("DCS.p.shift", 1, T + 1000), ("DCS.p.x", 1, T + 1000), ("DCS.p.flow", 2, T + 2000)]
    tables = {
        "recording": {"ignore": ["shift", "DCS.p.x"]},
        "aligner": {"period_s": 1, "rules": [{"tag": "DCS.{asset}.{sensor}"}]},
    }
    (file := tmp_path / "long.csv").write_text("tag,value,time\n" + "".join(f"{t},{v},{ms}\n" for t, v, ms in values))
    live = feed(producer_of(lambda: [TagValue(*each) for each in values]), **tables).ended()
    assert live.rows == [("p", T, {"flow": 1}), ("p", T + 2000, {"flow": 2})]
    assert contents([file], Settings(**tables)) == {"p": [(0, {"flow": 1}), (2000, {"flow": 2})]}
