"""Wear that is slow enough to be learnt still stands out against the reference."""

import re

import pytest

from tests.monitor.lives import (
    FLOW,
    FLOW_CALLS,
    HEAT,
    NOTICE,
    WEAR_CALLS,
    Life,
    day,
    pump,
    wear,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def test_wear_is_told_in_plant_units_with_its_trend():
    life = Life(wear(pump(16), HEAT, -0.06)).until()
    assert life.calls() == [WEAR_CALLS]
    explanation = life.notice().explanation
    [heat] = explanation.sensors
    assert heat.against_reference
    assert heat.expected == pytest.approx(50, abs=0.3)
    assert heat.residual == pytest.approx(-0.06 * 16, rel=0.3)
    assert heat.weekly_change == pytest.approx(-0.06, rel=0.4)
    assert re.search(r"^heat is .* below .* falling .* a week", explanation.message)


def test_a_call_for_wear_leads_with_the_worn_sensor_though_another_is_further_off():
    life = Life(wear(pump(16, (0, None, FLOW, 12)), HEAT, -0.06)).until()
    assert life.calls() == [FLOW_CALLS, (NOTICE, "sensor_joined", "heat")]


def test_accepting_wear_moves_the_reference_and_an_undo_moves_it_back():
    life = Life(wear(pump(15), HEAT, 0.2, weeks=7)).until(day(56))
    assert life.active() == {NOTICE: ["heat"]}
    calls = life.calls()
    life.do("accept", kind=NOTICE).until(day(91))
    assert (life.calls(), life.active()) == (calls, {})
    assert life.do("undo_accept").until().active() == {NOTICE: ["heat"]}
    assert life.notice().explanation.sensors[0].residual == pytest.approx(1.4, rel=0.25)


def test_wear_of_an_angle_is_told_the_short_way_round():
    values = wear(pump(9), HEAT, 0.25)
    values[:, HEAT] = (values[:, HEAT] - 50.5) % 360
    [heat] = Life(values, angles=["heat"]).until().notice().explanation.sensors
    assert (heat.sensor, heat.angle) == ("heat", True)
    assert 0 <= heat.actual < 3 < 358 < heat.expected < 360
    assert heat.residual == pytest.approx(2, rel=0.3)


def test_without_reports_of_wear_nothing_is_held_against_the_reference():
    life = Life(wear(pump(16), HEAT, -0.06), report_wear=False).until()
    assert not any(each.against_reference for t in life.transitions for each in t.alarm.explanation.sensors)
