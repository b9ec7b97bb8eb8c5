"""Seasons, new loads and ordinary upsets are learnt without a call, and faults still call."""

import numpy as np
import pytest

from tests.monitor.lives import CURRENT, FLOW, ONSET, SPEED, WEEK, Life, day, driven, pump, usual_load, weather
from tests.plants import WARMUP

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize("inputs", [[], ["noise"]])
def test_the_seasons_of_a_sensor_that_has_always_wandered_call_nobody(inputs):
    values = pump(10)
    values[:, 5] = 10 + weather(len(values)) + 10 * (1 - np.cos(2 * np.pi * np.arange(len(values)) / (52 * WEEK)))
    assert Life(values, inputs=inputs).until().calls() == []


def with_a_new_load():
    rows = np.arange(day(28))
    return driven(usual_load(len(rows)) + np.interp(rows, [day(0), day(2)], [0, 6]))


@pytest.mark.parametrize("inputs", [[], ["flow"]])
def test_a_new_load_under_which_the_relations_hold_calls_nobody_and_hides_nothing(inputs):
    values = with_a_new_load()
    values[day(26) :, SPEED] += 2
    life = Life(values, inputs=inputs)
    assert life.until(day(26)).calls() == []
    assert life.until().calls()[0] == ("anomaly", "raised", "speed")


def test_an_angle_may_go_all_round_the_circle_while_another_follows_it():
    values, random = pump(6), np.random.default_rng(3)
    rows = np.arange(len(values))
    wind = 100 + np.cumsum(random.normal(0, 3, len(values))) + np.interp(rows, [ONSET, day(28)], [0, 720])
    values[:, 4] = wind % 360
    values[:, 5] = (wind + random.normal(0, 2, len(values)) + 40 * (rows >= day(40))) % 360
    life = Life(values, angles=["heat", "noise"], inputs=["heat"])
    assert life.until(day(40)).calls() == []
    assert life.until().calls()[0] == ("anomaly", "raised", "noise")


def test_a_straight_line_is_not_believed_beyond_what_a_machine_has_ever_given():
    """The current saturates at 52, and the warm-up has a few rows of that."""
    load = usual_load(day(7))
    gale = slice(day(6), day(6.2))
    load[:WARMUP:50] = load[gale] = 3.5
    values = driven(load)
    values[:, CURRENT] = np.minimum(values[:, CURRENT], 52) + np.random.default_rng(1).normal(0, 0.05, len(load))
    values[gale, CURRENT] -= 0.1
    life = Life(values, learn_new_conditions=False, limits_from_history=False).until()
    over = life.score[gale] >= 1
    assert over.any()
    assert life.expected[gale][over, CURRENT] == pytest.approx(52, abs=0.5)  # the line is at 54.5


def test_repeated_faults_do_not_make_it_deaf():
    starts = np.cumsum(np.random.default_rng(4).uniform(2, 6, 20))
    life = Life(pump(13, *[(start, start + 0.25, FLOW, 5) for start in starts])).until()
    calls = np.array(life.rows_of_calls())
    assert [start for start in starts if not ((calls >= day(start)) & (calls < day(start + 0.25))).any()] == []


def test_without_learning_new_conditions_a_new_load_calls():
    assert Life(with_a_new_load(), learn_new_conditions=False).until(day(3)).events()[0] == "raised"


def test_without_limits_from_history_ordinary_upsets_go_on_calling():
    values, random = pump(8), np.random.default_rng(5)
    for start in np.cumsum(random.integers(15, 45, len(values) // 45 * 2)):
        values[start : start + 4, FLOW] += (start > WARMUP) * random.lognormal(0.7, 0.5)
    with_history, without = (Life(values, limits_from_history=on).until().rows_of_calls() for on in (True, False))
    assert 3 * sum(row > day(28) for row in with_history) < sum(row > day(28) for row in without)
