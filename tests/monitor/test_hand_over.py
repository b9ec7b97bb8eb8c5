"""An anomaly that stays becomes a lasting notice, which hides no other fault and ends with its trouble."""

import numpy as np
import pytest

from tests.monitor.lives import (
    CURRENT,
    FLOW,
    FLOW_CALLS,
    HEAT,
    NOTICE,
    ONSET,
    SPEED,
    Life,
    day,
    driven,
    pump,
    usual_load,
    wear,
)
from tests.plants import NAMES

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def test_a_steady_anomaly_becomes_a_notice_with_all_that_the_operator_did():
    life = Life(pump(2, (0, None, FLOW, 6))).until(day(1))
    life.do("acknowledge").do("confirm").until(day(2.9))
    [anomaly] = life.monitor.alarms()
    assert (anomaly.kind, anomaly.active) == ("anomaly", True)

    notice = life.until(day(4)).notice()
    assert life.active() == {NOTICE: ["flow"]}
    assert (notice.state, notice.priority, notice.handed_over_from) == ("acknowledged", anomaly.priority, anomaly.id)
    assert notice.verdict == anomaly.verdict is not None
    assert notice.explanation.sensors[0].residual == pytest.approx(6, abs=0.5)

    life.until()
    assert life.calls() == [FLOW_CALLS]
    assert life.active() == {NOTICE: ["flow"]}
    assert not life.alarm[day(4) :].any()


@pytest.mark.parametrize(
    ("start", "event"), [(1.5, "sensor_joined"), (4.2, "raised"), (12, "raised")], ids=["before", "just after", "after"]
)
def test_a_second_fault_calls(start, event):
    life = Life(pump(2, (0, None, FLOW, 6), (start, start + 1, SPEED, 5))).until()
    assert life.calls() == [FLOW_CALLS, ("anomaly", event, "speed")]
    assert day(start) <= life.rows_of_calls()[1] < day(start + 1)
    assert life.active() == {NOTICE: ["flow"]}


def test_an_anomaly_is_not_handed_over_while_it_grows():
    life = Life(wear(pump(2, (0, None, FLOW, 4)), FLOW, 14, weeks=1)).until(day(7.5))
    assert list(life.active()) == ["anomaly"]
    assert life.events(NOTICE) == []
    assert life.until().active() == {NOTICE: ["flow"]}


def test_a_trouble_that_was_handed_over_calls_again_if_it_grows():
    life = Life(pump(3, (0, None, FLOW, 5), (10, None, FLOW, 8))).until(day(10))
    assert life.calls() == [FLOW_CALLS]
    assert [sensor for _, _, sensor in life.until(day(11)).calls()] == ["flow", "flow"]
    assert life.until().active() == {NOTICE: ["flow"]}
    assert life.notice().explanation.sensors[0].residual == pytest.approx(13, abs=1)


@pytest.mark.parametrize("size", [2, 6, 40])
def test_its_end_calls_nobody_and_the_same_fault_later_calls_again(size):
    life = Life(pump(4, (0, 10, FLOW, size), (24, None, FLOW, size)))
    assert life.until(day(10)).active() == {NOTICE: ["flow"]}
    assert life.until(day(13)).active() == {}
    assert life.until(day(24)).calls() == [FLOW_CALLS]
    assert life.until(day(25)).calls() == [FLOW_CALLS, FLOW_CALLS]


def test_an_infinite_time_hands_nothing_over():
    life = Life(pump(3, (0, None, FLOW, 6)), hand_over_s=np.inf).until(day(10)).restart().until()
    assert life.events(NOTICE) == []
    assert life.alarm[day(0.2) :].all()


def test_a_notice_that_is_accepted_stays_away_and_an_undo_brings_it_back():
    life = Life(pump(7, (0, None, FLOW, 6))).until(day(14)).do("accept", kind=NOTICE).until(day(42))
    assert (life.calls(), life.active()) == ([FLOW_CALLS], {})
    assert life.do("undo_accept").until().active() == {NOTICE: ["flow"]}
    assert life.notice().explanation.sensors[0].residual == pytest.approx(6, abs=0.5)


def test_an_anomaly_that_is_accepted_is_no_wear():
    life = Life(pump(6, (0, None, FLOW, 6))).until(day(1)).do("accept").until()
    assert (life.calls(), life.active()) == ([FLOW_CALLS], {})


def test_without_relations_there_is_no_such_column_and_no_hand_over():
    life = Life(pump(2, (0, None, FLOW, 6)), relations=False).until()
    assert "relations" not in life.blocks[0].learner_names
    assert list(life.active()) == ["anomaly"]


# Sensors that come and go while a notice stands


def test_a_notice_outlives_a_new_sensor_and_still_ends_with_its_trouble():
    values = pump(6, (0, 28, FLOW, 6), sensors=7)
    values[: day(14), 6] = np.nan
    life = Life(values).until(day(14))
    before = life.notice()
    assert life.until(day(28)).shares[-1, 6] > 0
    assert (life.active(), life.notice().id) == ({NOTICE: ["flow"]}, before.id)
    assert life.notice().explanation.sensors[0].residual == pytest.approx(6, abs=0.5)
    assert life.until().active() == {}
    assert max(life.rows_of_calls()) < day(28)


def test_a_notice_ends_when_its_sensor_is_ignored_and_the_others_stay_watched():
    life = Life(pump(3, (0, None, FLOW, 6), (10, None, HEAT, 3))).until(day(7))
    assert life.do("ignore_sensor", sensor="flow").active() == {}
    assert life.until().calls() == [FLOW_CALLS, ("anomaly", "raised", "heat")]
    assert life.active() == {NOTICE: ["heat"]}


@pytest.mark.parametrize("how", ["ignored", "gone"])
def test_a_notice_still_ends_when_sensors_that_explained_its_own_are_lost(how):
    values = driven(usual_load(day(28)))
    values[ONSET : day(21), FLOW] += 3
    life = Life(values).until(day(7))
    for sensor in (CURRENT, HEAT):
        if how == "ignored":
            life.do("ignore_sensor", sensor=NAMES[sensor])
        else:
            values[day(7) :, sensor] = np.nan
    missing = {} if how == "ignored" else {"missing_sensor": ["current", "heat"]}
    assert life.until(day(21)).active() == {NOTICE: ["flow"]} | missing
    assert life.until().active() == missing
    assert life.calls() == [FLOW_CALLS, *((kind, "raised", sensors[0]) for kind, sensors in missing.items())]


def test_a_trouble_has_not_grown_when_the_sensors_that_explain_its_own_are_back():
    values = driven(usual_load(day(14)))
    values[ONSET:, FLOW] += 12
    values[day(1) : day(6), 1:] = np.nan
    life = Life(values).until()
    assert life.events(NOTICE) == ["raised"]


@pytest.mark.parametrize("seed", [0, 1, 4, 5])
def test_a_notice_stays_while_its_own_sensor_is_gone(seed):
    values = pump(4, (0, 14, FLOW, 6), seed=seed)
    values[day(7) : day(14), FLOW] = np.nan
    life = Life(values)
    assert life.until(day(14)).active() == {NOTICE: ["flow"], "missing_sensor": ["flow"]}
    assert life.until().active() == {}
    assert life.calls() == [FLOW_CALLS, ("missing_sensor", "raised", "flow")]
