"""What the Monitor makes of producers' rows."""

import numpy as np
import pytest

from producers.simulator import Plant
from stream_ad import Monitor, Readings, Settings
from stream_ad.aligning.aligner import Aligner
from stream_ad.broker import Topic
from stream_ad.broker.kafka import KafkaBroker
from stream_ad.messages import alarms, scores
from stream_ad.results import Status
from tests.servers import wait_for


def test_the_simulated_faults_raise_one_alarm_each_which_names_a_sensor_that_they_move():
    plant = Plant(healthy_rows=300)
    transitions = Monitor(Settings(monitor={"warmup": 300})).process(plant.readings(0, 1100)).transitions
    raised = {t.alarm.asset: t for t in transitions if t.event == "raised"}
    assert len(raised) == sum(t.event == "raised" for t in transitions) == 6
    for fault in plant.faults(1100):
        assert fault.start <= (raised[fault.asset].time_ms - plant.start_ms) // 1000 < fault.start + 60
        assert raised[fault.asset].alarm.explanation.sensors[0].sensor in fault.sensors


@pytest.mark.parametrize("max_age_s", [None, 4000])
def test_an_asset_with_an_hourly_tag_gets_ready_and_stays_quiet(max_age_s):
    settings = Settings(aligner={"period_s": 10, "max_age_s": max_age_s})
    plant, aligner = Plant(size=1, healthy_rows=None, period_ms=10_000), Aligner(settings.aligner, settings.limits, "p")
    times_ms, hours = plant.times_ms(0, 1800), slice(None, None, 360)
    aligner.add(plant.sensors[0], np.tile(range(8), 1800), times_ms.repeat(8), plant.values(0, 1800).ravel())
    aligner.add(["lab"], [0] * 5, times_ms[hours], [7.1, 6.9, 7.0, 7.05, 6.95])
    results = Monitor(settings).process(Readings.join(list(aligner.finish())))
    assert (np.concatenate([part.status for part in results.scores])[1000:] == Status.watching).all()
    assert [t.alarm.explanation.message for t in results.transitions if t.alarm.kind == "anomaly"] == []


STALLING = """
import time
from producers.simulator import Plant
from stream_ad import TagValue

def tags():
    plant = Plant(size=1, healthy_rows=None)
    for row in range(600, 603):
        for sensor, value in zip(plant.sensors[0], plant.values(row, row + 1)[0, 0]):
            good = (row, sensor) != (601, "flow_m3_h")
            yield TagValue(("pump-1", sensor), value, plant.start_ms + 1000 * row - 400, good)
    while True:
        time.sleep(0.1)
        yield None
"""


def test_a_primed_asset_is_watched_at_once_and_a_stalled_producer_ends_in_a_no_data_alarm(cli, kafka_table, tmp_path):
    cli.use(kafka=kafka_table, monitor={"warmup": 300, "no_data_s": 3}, scorer={"tick_s": 0.5})
    plant = Plant(size=1, healthy_rows=350)  # a fault comes and goes within the history
    table = np.column_stack([plant.times_ms(0, 600), plant.values(0, 600)[0]])
    np.savetxt(tmp_path / "pump-1.csv", table, "%.13g", ",", header=",".join(["time", *plant.sensors[0]]), comments="")
    (tmp_path / "stalling.py").write_text(STALLING)
    parts, journal = [], []

    def silence_is_announced():
        for partition, records in reader.poll(0.2).items():
            decode, found = (scores.decode, parts) if partition.topic == Topic.scores else (alarms.decode, journal)
            found += [decode(record.value) for record in records]
        return journal and sum(len(part.times_ms) for part in parts) == 603

    cli("replay", tmp_path / "pump-1.csv", "--history")
    with (
        KafkaBroker(Settings(kafka=kafka_table)) as broker,
        broker.read(broker.starts(Topic.scores) | broker.starts(Topic.alarms)) as reader,
        cli.running("run", "--only", "scorer"),
        cli.running("produce", tmp_path / "stalling.py"),
    ):
        wait_for(silence_is_announced, 300)

    def column(name):
        return np.concatenate([getattr(part, name) for part in parts])

    assert column("alarm")[:600].any()
    assert column("times_ms")[600:].tolist() == plant.times_ms(600, 603).tolist()
    assert (column("status")[600:] == Status.watching).all()
    assert np.isnan(column("actual")[600:, 0]).tolist() == [False, True, False]
    assert [(t.alarm.kind, t.event) for t in journal] == [("no_data", "raised")]
