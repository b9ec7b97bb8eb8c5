"""Text beside numbers, where no setting names it as a state."""

import numpy as np
import pytest

from stream_ad import Monitor, Readings, Status
from tests.plants import NAMES, Watch, plant, settings


def row(time_ms, **values):
    return Readings.of_asset("pump", list(values), [time_ms], [list(values.values())])


def test_text_changes_nothing_but_that_its_value_is_missing():
    values = plant(700)
    values[600:, 1] += 9
    values[5::40, 0] = np.nan
    cells = np.column_stack([values.astype(object), [f"order {number}" for number in range(700)]])
    cells[5::40, 0] = "I/O Timeout"

    with_text, without = Watch().feed(cells, [*NAMES, "order"]), Watch(values)

    assert with_text.events() == ["raised"]
    np.testing.assert_array_equal(with_text.score, without.score)
    np.testing.assert_array_equal(with_text.actual, without.actual)
    assert with_text.monitor.snapshot() == without.monitor.snapshot()


def test_what_is_left_out_is_counted_and_named():
    readings = Readings.of_fleet(["a", "b"], ["flow", "note", "spectrum"], 1, [[1, "x", {}], ["Bad", "y", {}]])

    left_out = Monitor(settings()).process(readings).left_out

    assert {(each.sensor, each.count, each.asset, each.example) for each in left_out} == {
        ("flow", 1, "b", "Bad"),
        ("note", 2, "b", "y"),
        ("spectrum", 2, "b", "an object or a list"),
    }


@pytest.mark.parametrize("together", [True, False])
def test_text_alone_is_a_missing_value_of_a_sensor_and_else_is_refused(together):
    rows = [row(1, flow="Bad"), row(2, flow=1), row(3, flow="Bad"), row(4, event="door open"), row(4, flow=2)]
    monitor = Monitor(settings())

    results = [monitor.process(readings) for readings in ([Readings.join(rows)] if together else rows)]

    statuses = [status for each in results for scores in each.scores for status in scores.status]
    assert statuses == [Status.warming_up, Status.no_values, Status.warming_up]
    assert [refusal.reason for each in results for refusal in each.refusals] == [
        "the reading has text, and no number"
    ] * 2
