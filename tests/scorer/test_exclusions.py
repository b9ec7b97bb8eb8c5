"""The scorer leaves out of anyone's readings what `[recording]` leaves out of a file."""

import json
import logging

import numpy as np

from benchmarks.faults import verdict
from consumers.scorer.backlog import decode_records
from stream_ad import Settings
from stream_ad.broker import Record, Topic
from stream_ad.messages import scores
from stream_ad.results import Status
from tests.scorer.rig import FAULT

RECORDING = {"ignore": ["Batch No"], "missing_values": [-999], "largest_value": 1e6}


def runs_of(messages, **recording):
    settings = Settings(recording=recording)
    records = [Record(offset, 0, b"", json.dumps(message).encode()) for offset, message in enumerate(messages)]
    return list(decode_records(0, records, settings.limits, settings.recording))


def test_ignored_sensors_and_codes_are_left_out_of_rows_and_windows():
    [run] = runs_of(
        [
            {"asset": "pump", "time": 1, "values": {"flow": 1, "batch_no": 7, "heat": -999}},
            {"asset": "pump", "time": 2, "values": {"BATCH-NO": 7}},
            {"asset": "fan", "times": [1, 2], "values": {"batchno": [7, 8], "speed": [-2e6, 1e6]}},
            {"asset": "fan", "time": 3, "values": {}},
        ],
        **RECORDING,
    )
    assert [record.offset for record in run.records] == [0, 2, 3]
    assert run.readings.sensors == [("flow", "heat"), ("speed",), ()]
    np.testing.assert_array_equal(run.readings.values, [1, np.nan, np.nan, 1e6])


def test_a_third_partys_ignored_sensor_is_never_scored_and_the_log_says_so_once(rig, caplog):
    caplog.set_level(logging.INFO)
    rig.configure(recording=RECORDING | {"ignore": ["batch no", "shift"]})
    scorer = rig.start()
    for time in (1, 3):
        rig.row("pump", time, heat=2, flow=-999, batch_no=time)
        rig.row("pump", time + 1, shift=1)
        scorer.catch_up()

    published = [scores.decode(value) for value in verdict.values(rig.broker, Topic.scores)]
    assert {tuple(sensors) for batch in published for sensors in batch.sensors} == {("heat", "flow")}
    assert not rig.dead_letters()
    assert [message for message in caplog.messages if "recording." in message] == [
        "Leaving out 'batch_no', which is under recording.ignore.",
        "Leaving out 'shift', which is under recording.ignore.",
        "Values such as -999 of 'flow' at 'pump' count as missing, by recording.missing_values.",
    ]


def test_ignoring_a_running_assets_sensor_clears_its_anomaly_and_the_others_stay_watched(rig):
    asset = rig.plant.assets[0]
    rig.feed(0, FAULT + 20, assets=[0], faulty=[0])
    rig.start().catch_up().stop()
    assert rig.events(asset) == ["raised"]

    rig.configure(recording={"ignore": [rig.plant.sensors[0][0]]})
    rig.feed(FAULT + 20, FAULT + 200, assets=[0], faulty=[0])
    rig.start().catch_up()
    assert rig.events(asset) == ["raised", "cleared"]
    last = scores.decode(verdict.values(rig.broker, Topic.scores)[-1])
    assert last.status[-1] == Status.watching and np.isnan(last.actual[-1, 0])
