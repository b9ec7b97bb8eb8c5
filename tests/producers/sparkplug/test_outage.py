"""What the Monitor makes of the rows of a node that rests, dies, and comes back with what it stored."""

from dataclasses import replace

import numpy as np

from stream_ad import Monitor, Producer, Readings, Settings, Status
from tests.producers.sparkplug.messages import PUMP, Listener, T, bd_seq, metric, payload


def rows_of(heard, feed):
    class Heard(Producer):
        def read(self):
            return heard.values

    return feed(Heard(), aligner={}).ended().rows


def process(monitor, time_ms, values):
    readings = Readings.of_asset(PUMP, list(values), [time_ms], [list(values.values())])
    return monitor.process(replace(readings, arrived_ms=np.array([time_ms])))


def test_rest_raises_no_alarm_and_death_the_no_data_alarm(feed):
    heard = Listener().born().wait(605).hear("NDEATH", payload(None, None, bd_seq(7))).wait(300)
    *at_rest, (_, died_ms, last_values) = rows_of(heard, feed)
    monitor = Monitor(Settings())
    for _, time_ms, values in at_rest:
        assert values == {"flow": 1, "level": 50}
        assert monitor.tick(time_ms) + process(monitor, time_ms, values).transitions == []
    assert (died_ms, last_values) == (T + 605_000, {"flow": None, "level": None})
    process(monitor, died_ms, last_values)
    assert [each.alarm.kind for each in monitor.tick(died_ms + 300_000)] == ["no_data"]


def test_values_that_are_flushed_after_a_birth_are_not_late(feed):
    stored = [metric("flow", second, second, is_historical=True) for second in range(-30, 0)]
    rows = rows_of(Listener().born().hear("DDATA", payload(2, 0.5, *stored)).flow(3, 1, 2), feed)
    monitor = Monitor(Settings())
    statuses = [process(monitor, time_ms, values).scores[0].status[0] for _, time_ms, values in rows]
    assert len(statuses) == 32
    assert not {Status.late, Status.duplicate} & set(statuses)
