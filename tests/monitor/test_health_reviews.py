"""Each review's comparison with the reference is among the Monitor's results."""

import numpy as np
import pytest

from tests.monitor.lives import DAY, FLOW, HEAT, NOTICE, Life, day, pump, time_of, wear

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def reviews_of(life):
    return [review for scores in life.blocks for review in scores.reviews]


def test_a_review_gives_each_sensor_in_plant_units_and_tells_when_the_reference_moves():
    values = wear(pump(8), HEAT, 0.3, weeks=6)
    life = Life(values, inputs=["speed"]).until(day(46))
    before = reviews_of(life)
    assert set(np.diff([review.time_ms for review in before])) == {12 * 3_600_000}
    assert {review.reference for review in before} == {before[0].reference}
    last = before[-1]
    assert {"heat", "flow"} <= last.sensors.keys() - {"speed"} == last.sensors.keys()
    heat = last.sensors["heat"]
    assert heat.deviation == pytest.approx(1.8, abs=0.4)
    assert heat.distance == pytest.approx(heat.deviation / heat.spread, rel=0.3)
    rows = values[time_of(np.arange(len(values))) <= last.time_ms, HEAT][-DAY // 2 :]
    assert [heat.lowest, heat.expected + heat.deviation, heat.highest] == pytest.approx(
        [rows.min(), rows.mean(), rows.max()], abs=0.05
    )

    after = reviews_of(life.do("accept", kind=NOTICE).until())[-1]
    assert after.reference != last.reference
    assert abs(after.sensors["heat"].deviation) < 0.5


def test_reviews_do_not_depend_on_batches_or_restarts_and_go_on_in_an_alarm():
    values = pump(1, (3, 5, FLOW, 12))
    whole = reviews_of(Life(values).until())
    in_parts = Life(values).until(day(-3)).restart().until(day(4) + 5).restart().until()
    assert reviews_of(in_parts) == whole
    in_alarm = [review for review in whole if review.alarm]
    assert len(in_alarm) >= 4
    assert in_alarm[2].sensors["flow"].deviation == pytest.approx(12, rel=0.1)


def test_a_frozen_model_is_reviewed_through_an_anomaly_that_is_never_handed_over():
    life = Life(pump(1, (1, None, FLOW, 12))).until(day(0)).restart(frozen=True).until()
    last = reviews_of(life)[-1]
    assert last.alarm
    assert last.time_ms > time_of(day(6))
    assert last.sensors["flow"].deviation == pytest.approx(12, rel=0.1)


def test_an_angle_has_no_extremes():
    values = pump(0)
    values[:, HEAT] = (values[:, HEAT] - 50.5) % 360
    heat = reviews_of(Life(values, angles=["heat"]).until())[-1].sensors["heat"]
    assert (heat.highest, heat.lowest) == (None, None)
    assert abs(heat.deviation) < 1
