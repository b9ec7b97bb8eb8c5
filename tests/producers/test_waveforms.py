import json
import math
from threading import Event

import numpy as np
import pytest

from producers.payloads import MessageProducer
from producers.runtime.dating import dated
from producers.runtime.runner import ProducerRunner
from stream_ad import Producer, Row, Settings, TagValue, Waveform
from stream_ad.clock import now_ms
from stream_ad.vibration.channel import Channel
from tests.servers import wait_for

START_MS = 1_772_323_200_000
RATE_HZ = 2000
TONE = np.sin(2 * np.pi * 125 * np.arange(RATE_HZ) / RATE_HZ).round(6).tolist()  # one second
RMS = pytest.approx(math.sqrt(0.5), rel=1e-3)
NOISE = np.random.default_rng(0).standard_normal(3 * RATE_HZ)


def rows_of(*items, **tables):
    """The rows, as (asset, time since the start, values), and the units. A dict is a message from `fan`."""

    class Source(MessageProducer):
        def read(self):
            warnings = self.run_warnings()
            for item in items:
                yield from self.decode("fan", json.dumps(item).encode(), warnings) if isinstance(item, dict) else [item]

    sent = []
    ProducerRunner(Source(), sent.extend, Settings(**tables)).run(Event())
    rows, units = [], {}
    for message in (json.loads(each.value) for each in sent):
        units |= message.get("units", {})
        if "time" in message:
            rows.append((message["asset"], message["time"] - START_MS, message["values"]))
        for row, time in enumerate(message.get("times", ())):
            values = {name: column[row] for name, column in message["values"].items()}
            rows.append((message["asset"], time - START_MS, values))
    return rows, units


def stems(values):
    return {name.removesuffix(".rms") for name in values if name.endswith(".rms") or "." not in name}


@pytest.mark.parametrize("size", [16, 250, 6000])
def test_packets_of_any_size_give_the_rows_of_a_file(size):
    expected = Channel(Settings().vibration, "fan", "x").add(NOISE, RATE_HZ, START_MS)
    messages = [
        {"ts": START_MS + start / 2, "fs": RATE_HZ, "x": NOISE[start : start + size].tolist()}
        for start in range(0, len(NOISE), size)
    ]
    rows, _ = rows_of(*messages)
    assert [time for _, time, _ in rows] == [1000, 2000, 3000]
    assert [values for *_, values in rows] == [dict(zip(row.sensors, row.values, strict=True)) for row in expected]


@pytest.mark.parametrize(
    "beside",
    [
        {"fs": 2000},
        {"sample_rate": "2 kHz"},
        {"samplingRate": 2000.0, "interval": 60},
        {"SamplingFrequencyHz": 2000},
        {"odr": "2000Hz"},
        {"dt": 0.0005},
        {"interval": 0.0005},
        {"sample_interval_us": 500},
        {"dt_ms": 0.5, "n": 2000},
        {"t": [sample / 2000 for sample in range(2000)]},
        {"config": {"sampleRate": 2000}},
    ],
)
def test_the_rate_is_read_under_its_usual_keys_and_is_no_sensor(beside):
    [(asset, time, values)], _ = rows_of({"ts": START_MS, "x": TONE, **beside})
    assert (asset, time, values["x.band_90-180Hz"]) == ("fan", 1000, RMS)
    assert {name for name in values if not name.startswith("x.")} <= {"interval"}


SAMPLE_TIMES = [START_MS + sample / 2 for sample in range(RATE_HZ)]


@pytest.mark.parametrize(
    ("message", "names"),
    [
        ({"x": TONE, "y": TONE, "rate": 150, "unit": "g"}, {"x", "y", "rate"}),
        ({"acc": [[sample] * 3 for sample in TONE], "unit": "g"}, {"acc_0", "acc_1", "acc_2"}),
        ({"acc": [TONE, TONE], "unit": "g"}, {"acc_0", "acc_1"}),
        ({"acc": [{"x": sample, "z": sample + 1} for sample in TONE], "unit": "g"}, {"acc.x", "acc.z"}),
        ({"acc": {"value": TONE, "unit": "g"}, "temp": 40}, {"acc", "temp"}),
        ({"values": {"x": TONE, "temp": 40}, "units": {"x": "g"}}, {"x", "temp"}),
        ({"x": TONE, "fft": TONE, "units": {"x": "g"}}, {"x"}),
    ],
)
def test_a_burst_is_one_row_with_the_slow_sensors_of_its_message(message, names):
    [(_, time, values)], units = rows_of({"timestamp": START_MS, "sample_rate": RATE_HZ, **message})
    assert (time, stems(values)) == (1000, names)
    for name in names - {"temp", "rate"}:
        assert (values[f"{name}.rms"], units[f"{name}.rms"]) == (RMS, "g")


def test_times_finer_than_a_millisecond_are_a_waveform():
    slow = [40] + [None] * (RATE_HZ - 1)
    message = {"asset": "p7", "times": SAMPLE_TIMES, "values": {"x": TONE, "temp": slow}, "units": {"x": "g"}}
    rows, units = rows_of(message)
    asset, time, values = rows[-1]
    assert (asset, time, values["x.band_90-180Hz"], values["temp"], units["x.peak"]) == ("p7", 1000, RMS, 40, "g")


def test_times_a_millisecond_apart_stay_rows():
    rows, _ = rows_of({"asset": "p7", "times": [START_MS + step for step in range(100)], "values": {"x": TONE[:100]}})
    assert [values["x"] for *_, values in rows] == TONE[:100]


@pytest.mark.parametrize("key", ["axis", "sensor"])
def test_axes_that_share_a_topic_and_a_key_stay_apart(key):
    louder = [2 * sample for sample in TONE]
    messages = [{"ts": START_MS, "fs": RATE_HZ, key: axis, "data": data} for axis, data in (("x", TONE), ("y", louder))]
    [(_, _, values)], _ = rows_of(*messages)
    assert sorted(value for name, value in values.items() if name.endswith(".peak")) == pytest.approx([1, 2])


def test_an_array_without_a_rate_names_the_setting_that_gives_it_one(caplog):
    message = {"ts": START_MS, "x": TONE, "temp": 40, "interval": 10}
    assert rows_of(message)[0] == [("fan", 0, {"temp": 40, "interval": 10})]
    assert "set vibration.rate_hz (1 so far), such as 'fan/x'" in caplog.text
    [(_, time, values)], _ = rows_of(message, vibration={"assets": {"fan": {"rate_hz": RATE_HZ}}})
    assert (time, values["x.rms"], values["temp"]) == (1000, RMS, 40)


def test_phases_beside_a_rate_stay_sensors():
    rows, _ = rows_of({"ts": START_MS, "amps": [1, 2, 3], "fs": 4000}, vibration={"rate_hz": RATE_HZ})
    assert rows == [("fan", 0, {"amps_0": 1, "amps_1": 2, "amps_2": 3, "fs": 4000})]


def test_packets_stamped_in_whole_seconds_are_joined_and_copies_left_out(caplog):
    messages = [
        {"ts": START_MS // 1000 + start // RATE_HZ, "fs": RATE_HZ, "x": NOISE[start : start + 200].tolist()}
        for start in range(0, len(NOISE), 200)
    ]
    rows, _ = rows_of(*messages[:5], messages[3], *messages[5:])
    assert [values["x.rms"] for *_, values in rows] == pytest.approx(NOISE.reshape(3, -1).std(axis=1))
    assert "came twice (1 so far)" in caplog.text


def test_a_waveform_follows_the_rules_and_joins_other_tags_and_rows():
    rules = [
        {"tag": "DCS.VT1.PV", "asset": "fan", "sensor": "de"},
        {"tag": "DCS.TT1.PV", "asset": "fan", "sensor": "t"},
    ]
    [(asset, time, values)], units = rows_of(
        Waveform("DCS.VT1.PV", np.array(TONE), RATE_HZ, START_MS, "m/s²"),
        TagValue("DCS.TT1.PV", 40, START_MS + 300),
        Row("fan", {"speed": 1480}, START_MS + 600),
        aligner={"rules": rules},
    )
    assert (asset, time, values["de.rms"], values["t"], values["speed"]) == ("fan", 1000, RMS, 40, 1480)
    assert (units["de.rms"], units["de.envelope_90-112Hz"]) == ("m/s²", "%")


def test_an_array_that_is_a_variables_value_is_dated_by_its_end():
    [(_, time, values)], _ = rows_of(TagValue("fan/x", TONE, START_MS), vibration={"rate_hz": RATE_HZ})
    assert (time, values["x.rms"]) == (0, RMS)


def test_a_long_burst_stamped_as_it_is_sent_is_not_dated_in_the_future():
    rows, _ = rows_of(Waveform("fan/x", np.tile(TONE, 10), RATE_HZ, now_ms()))
    assert len(rows) == 10
    assert START_MS + rows[-1][1] <= now_ms() + 1000


@pytest.mark.parametrize(
    ("waveform", "reason"),
    [
        (Waveform("fan/x", TONE), "set vibration.rate_hz"),
        (Waveform("fan/x", TONE, -1), "not lists of numbers"),
        (Waveform("fan/x", ["a"] * 100, RATE_HZ), "not lists of numbers"),
        (Waveform("fan/x", TONE, RATE_HZ, "noon"), "neither ISO 8601"),
        (Waveform("x", TONE, RATE_HZ), "see aligner.rules"),
        (Waveform("fan/x", TONE[:20], RATE_HZ), "filled no block"),
    ],
)
def test_what_gives_no_row_is_named(waveform, reason, caplog):
    assert rows_of(waveform)[0] == []
    assert reason in caplog.text


def test_a_number_that_stands_for_a_missing_sample_is_no_peak(caplog):
    message = {"time": START_MS, "sample_rate": RATE_HZ, "values": {"x": [*TONE[:-1], -999]}}
    [(_, _, values)], _ = rows_of(message, recording={"missing_values": [-999]})
    assert values["x.peak"] == pytest.approx(1, abs=0.01)
    assert "left out" not in caplog.text


def test_an_ignored_channel_or_band_is_left_out():
    message = {"ts": START_MS, "fs": RATE_HZ, "x": TONE, "y": TONE}
    [(_, _, values)], _ = rows_of(message, recording={"ignore": ["y", "x.peak"]})
    assert (stems(values), "x.peak" in values) == ({"x"}, False)


@pytest.mark.parametrize("item", [lambda time: TagValue("fan/x", 1, time), lambda time: Row("fan", {"x": 1}, time)])
def test_single_samples_faster_than_a_millisecond_point_to_the_stage(item, caplog):
    rows_of(*(item(START_MS + step) for step in range(200)))
    assert "[vibration]" not in caplog.text
    rows_of(*map(item, SAMPLE_TIMES[:400]))
    assert "[vibration]" in caplog.text


def test_a_short_burst_gives_its_row_without_waiting_for_the_next(feed):
    class Bursts(Producer):
        def read(self):
            yield Waveform("fan/x", TONE[:256], RATE_HZ)
            while not Event().wait(0.02):
                yield None

    producer = feed(Bursts())
    wait_for(lambda: producer.rows)
    assert producer.values("fan", "x.rms") == [RMS]


@pytest.mark.parametrize("key", ["ts", "t0"])
def test_with_arrival_times_a_producer_that_dates_its_values_ends_a_waveform_whatever_its_message_says(key):
    class Source(MessageProducer):
        def with_aligner(self, settings):
            return self

        def read(self):
            message = json.dumps({key: START_MS - 86_400_000, "fs": RATE_HZ, "x": TONE}).encode()
            return [dated(item, START_MS) for item in self.decode("fan", message, self.run_warnings())]

    sent = []
    ProducerRunner(Source(), sent.extend, Settings(aligner={"use_arrival_time": True})).run(Event())
    assert [json.loads(each.value)["time"] for each in sent] == [START_MS]
