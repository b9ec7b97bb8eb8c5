import json
from datetime import UTC, datetime
from math import isnan
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from producers.log import RecurringWarnings
from producers.payloads import MessageProducer
from producers.runtime.batch import ProducedBatch
from producers.runtime.collecting import ItemCollector
from producers.values import epoch_ms
from stream_ad.aligning.tags import TagRules

T = 1_772_352_000_000  # 2026-03-01T08:00:00Z
NOW = T + 5000


class Messages(MessageProducer):
    def read(self):
        return ()


def batch_of(origin, *payloads, **options):
    batch, collector = ProducedBatch(), ItemCollector(UTC, use_arrival_time=False, is_ignored=lambda tag: False)
    for payload in payloads:
        data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        for item in Messages(**options).decode(origin, data, RecurringWarnings()):
            collector.put(item, batch, NOW)
    return batch


def read(origin, *payloads, **options):
    """[(asset, sensor, time, value)], with None for a missing value."""
    columns = batch_of(origin, *payloads, **options).tag_values
    places = [TagRules(()).target(tag)[:2] for tag in columns.tags]
    values = zip(columns.codes, columns.times_ms, columns.values, strict=True)
    return [(*places[code], time, None if isnan(value) else value) for code, time, value in values]


TELEGRAF = {"name": "pump", "tags": {"site": "a", "host": "h"}, "fields": {"flow": 1.5}, "timestamp": T // 1000}
KEPWARE = {
    "timestamp": T + 9,
    "values": [
        {"id": "Line.Pump7.Flow", "v": "1.5", "q": True, "t": T},
        {"id": "Line.Pump7.Running", "v": True, "q": True},
        {"id": "Line.Pump7.Flow", "v": 1.5, "q": False, "t": T + 1},
    ],
}
KEPWARE_VALUES = [
    ("Line.Pump7", "Flow", T, 1.5),
    ("Line.Pump7", "Running", T + 9, 1),
    ("Line.Pump7", "Flow", T + 1, None),
]

CASES = {
    "bare number": ("plant/p7/flow", b" 1.5\n", [("plant/p7", "flow", NOW, 1.5)]),
    "bare word": ("p7/running", b"ON", [("p7", "running", NOW, 1)]),
    "cleared retained message": ("p7/flow", b"", []),
    "value": (
        "p7/flow",
        {"Value": 1.5, "Timestamp": "2026-03-01T09:00:00+01:00", "unit": "m3"},
        [("p7", "flow", T, 1.5)],
    ),
    "bad value": ("p7/flow", {"value": 1.5, "ts": T, "quality": 0}, [("p7", "flow", T, None)]),
    "named value": ("tags", [{"tag": "p7.flow", "value": 1.5, "quality": "GOOD"}], [("p7", "flow", NOW, 1.5)]),
    "keyed value": ("p7", {"name": "flow", "value": 1.5, "quality": 192}, [("p7", "flow", NOW, 1.5)]),
    "object": (
        "plant/p7",
        {"time": "2026-03-01 08:00:00", "flow": 1.5, "q": None, "motor": {"amps": {"value": 2}}, "state": "idle"},
        [("plant/p7", "flow", T, 1.5), ("plant/p7", "q", T, None), ("plant/p7", "motor.amps", T, 2)],
    ),
    "object with a mark": ("x", b'\xef\xbb\xbf{"Asset": 7, "flow": 1.5}', [("7", "flow", NOW, 1.5)]),
    "telegraf": ("x", TELEGRAF, [("pump/h/a", "flow", T, 1.5)]),
    "telegraf batch": ("x", {"metrics": [TELEGRAF | {"timestamp": T * 10**6}]}, [("pump/h/a", "flow", T, 1.5)]),
    "telegraf lines": ("x", f"{json.dumps(TELEGRAF)}\n".encode() * 2, [("pump/h/a", "flow", T, 1.5)] * 2),
    "telegraf asset": ("x", TELEGRAF | {"tags": {"asset": "p7"}}, [("p7", "pump/flow", T, 1.5)]),
    "telegraf quality": (
        "x",
        b'opcua flow=1.5,Quality="OK (0x0)"\nopcua flow=1.5,Quality="StatusBadNoCommunication (0x80310000)"',
        [("opcua", "flow", NOW, 1.5), ("opcua", "flow", NOW, None)],
    ),
    "line protocol": (
        "x",
        b'# note\r\npump\\ 7,site=a\\,b flow=-1.5e1,n\\=x=2i,on=F,say="a \\" b=1,c",big=3u %d\r\n' % (T * 10**6),
        [("pump 7/a,b", sensor, T, value) for sensor, value in {"flow": -15, "n=x": 2, "on": 0, "big": 3}.items()],
    ),
    "kepware": ("x", KEPWARE, KEPWARE_VALUES),
    "kepware list": ("x", [KEPWARE], KEPWARE_VALUES),
    "hub": ("umh.v1.acme.p7._historian.motor.amps", {"value": 2, "timestamp_ms": T}, [("acme.p7", "motor.amps", T, 2)]),
    "hub group": ("umh/v1/acme/p7/_historian/motor", {"amps": 2, "timestamp_ms": T}, [("acme.p7", "motor.amps", T, 2)]),
    "opc ua": (
        "x",
        {
            "PublisherId": "plc",
            "Messages": [
                {
                    "DataSetWriterId": 4,
                    "Timestamp": "2026-03-01T08:00:01Z",
                    "Payload": {
                        "flow": {"Value": 1.5, "SourceTimestamp": "2026-03-01T08:00:00.1234567Z"},
                        "nan": {"Value": "NaN", "StatusCode": 0},
                        "bad": {"Value": 1, "StatusCode": {"Code": 0x8031_0000, "Symbol": "BadNoCommunication"}},
                        "unsure": {"Value": 1, "Status": 0x4090_0000},
                        "variant": {"Value": {"Type": 8, "Body": "12"}},
                        "raw": True,
                    },
                },
                {"DataSetWriterId": 4, "MessageType": "ua-keepalive"},
                {"DataSetWriterName": "p7", "Status": 0x8000_0000, "Payload": {"flow": 1}},
            ],
        },
        [("plc/4", "flow", T + 123, 1.5)]
        + [("plc/4", sensor, T + 1000, None) for sensor in ("nan", "bad", "unsure")]
        + [("plc/4", "variant", T + 1000, 12), ("plc/4", "raw", T + 1000, 1), ("p7", "flow", NOW, None)],
    ),
    "opc ua metadata": ("x", {"MessageType": "ua-metadata", "DataSetWriterId": 4, "MetaData": {}}, []),
}


@pytest.mark.parametrize(("origin", "payload", "expected"), CASES.values(), ids=CASES)
def test_each_format_gives_its_values(origin, payload, expected):
    assert read(origin, payload) == expected


def test_our_own_readings_pass_as_rows_without_the_aligner():
    row = {"asset": "p7", "time": "2026-03-01T08:00:00.25Z", "values": {"flow": 1.5, "on": True}}
    window = {"asset": "p8", "times": [T, T + 100], "values": {"flow": [2, 3]}}
    found = [(*w.assets, *w.times_ms, *w.values) for w in batch_of("x", row, window).readings]
    assert found == [("p7", T + 250, 1.5, 1), ("p8", T, 2), ("p8", T + 100, 3)]


def test_a_state_text_makes_a_numeric_tag_missing():
    assert [value for *_, value in read("p/flow", b"1", b"Bad Input", b"2")] == [1, None, 2]


def test_the_plants_own_asset_key_and_quality_codes():
    payload = {"device": "p7", "name": "flow", "value": 1.5, "quality": 1}
    assert read("x", payload, asset_key="device", good_quality=("1",)) == [("p7", "flow", NOW, 1.5)]


@pytest.mark.parametrize(("quality", "value"), [(1.0, 1.5), ("1.0", 1.5), ("", None)])
def test_only_a_listed_quality_code_is_good(quality, value):
    payload = {"name": "flow", "value": 1.5, "quality": quality}
    assert read("p7", payload, good_quality=("1.0",)) == [("p7", "flow", NOW, value)]


@pytest.mark.parametrize(
    ("payload", "warning"),
    [
        (b"\x08\xff\x01", "cannot be read"),
        (b'{"flow": ', "cannot be read"),
        (b"[" * 100_000, "cannot be read"),
        (b'[1, {"flow": 2}]', "must hold objects"),
        (b'{"times": 5, "values": {}}', "lists of one length"),
        (b"1,5", "not numbers"),
        (b"pump flow=", "line protocol"),
        (b'{"flow": 1, "time": "01/02/2026"}', "use_arrival_time"),
        (b'{"flow": 1, "time": 1e30}', "use_arrival_time"),
    ],
    ids=lambda case: repr(case[:20]),
)
def test_what_cannot_be_read_is_reported_with_its_topic_and_the_stream_goes_on(payload, warning, caplog):
    assert read("p/flow", payload, b"7") == [("p", "flow", NOW, 7)]
    assert warning in caplog.text and "p/flow" in caplog.text


def test_one_bad_line_does_not_cost_the_others():
    assert [value for *_, value in read("x", b'p a=1\np a="2\np a=3')] == [1, 3]


def test_a_local_time_in_the_repeated_autumn_hour_is_the_one_nearer_to_now():
    first = round(datetime(2026, 10, 25, 0, 30, tzinfo=UTC).timestamp() * 1000)
    for instant in (first, first + 3_600_000):
        assert epoch_ms("2026-10-25 02:30:00", ZoneInfo("Europe/Berlin"), instant + 2000) == instant


KEYS = st.sampled_from(
    ["values", "value", "Value", "times", "time", "id", "v", "t", "name", "fields", "tags", "metrics", "asset",
     "Messages", "Payload", "Status", "Body", "devices", "device", "data", "ts", "n", "bn"]
)  # fmt: skip
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3)
DOCUMENTS = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=4))


@settings(derandomize=True, deadline=None, max_examples=300)
@given(DOCUMENTS)
def test_no_document_stops_the_stream(document):
    assert read("p/flow", document, b"7")[-1] == ("p", "flow", NOW, 7)
