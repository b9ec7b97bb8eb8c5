"""A long life is a function of the log, whatever the batches, restarts, old snapshots or odd input."""

import re
from functools import cache

import numpy as np
import pytest

from stream_ad import Monitor, Readings, Settings
from tests.monitor.lives import (
    FLOW,
    FLOW_CALLS,
    HEAT,
    NOTICE,
    ONSET,
    PRESSURE,
    QUICK,
    SPEED,
    WEAR_CALLS,
    Life,
    day,
    pump,
    readings,
    wear,
)
from tests.plants import WARMUP, settings
from tests.promises.stories import Story, read
from tests.promises.stories import time_of as time_in_samples

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def eventful():
    """Holes, wear, a fault that is handed over, a second one, and the end of the first."""
    values = wear(pump(7, (0, 14, FLOW, 6), (9, 9.5, SPEED, 6), sensors=5), HEAT, 0.15)
    values[np.random.default_rng(1).random(values.shape) < 0.01] = np.nan
    return values


def journal(transitions):
    return [(t.sequence, t.time_ms, t.event, t.announced, t.alarm.id, t.alarm.explanation.message) for t in transitions]


def assert_same(life, other):
    assert journal(life.transitions) == journal(other.transitions)
    for column in ("status", "alarm"):
        np.testing.assert_array_equal(getattr(life, column), getattr(other, column))
    for column in ("score", "learners", "shares", "expected"):
        np.testing.assert_allclose(getattr(life, column), getattr(other, column), rtol=1e-3, atol=1e-3, err_msg=column)


@cache
def whole():
    return Life(eventful()).until()


def test_the_eventful_life_has_wear_a_hand_over_and_refits():
    life = whole()
    assert {FLOW_CALLS, ("anomaly", "raised", "speed"), WEAR_CALLS} <= set(life.calls())
    assert any(t.alarm.handed_over_to for t in life.transitions)
    assert life.active() == {NOTICE: ["heat"]}
    cohort, slot = life.monitor._fleet.models.find(0)
    assert cohort.relations.fitted_to[slot] > 2 * WARMUP


def test_batches_do_not_matter():
    """The rows come singly from before the hand-over until after it."""
    life = Life(eventful())
    while life.rows < len(life.values):
        life.until(life.rows + (1 if day(0) <= life.rows < day(6) else 37))
    assert_same(life, whole())


def test_restarts_do_not_matter():
    life, random = Life(eventful()), np.random.default_rng(0)
    while life.rows < len(life.values):
        life.until(life.rows + random.integers(1, 250)).restart()
    assert_same(life, whole())


def test_neighbours_of_other_widths_do_not_matter():
    monitor, random = Monitor(settings(**QUICK)), np.random.default_rng(0)
    fleet = {"narrow": pump(7, (3, 20, PRESSURE, 8), sensors=3), "pump": eventful(), "wide": pump(7, sensors=8)}
    done, scores, transitions = dict.fromkeys(fleet, 0), [], []
    while done["pump"] < len(fleet["pump"]):
        windows = []
        for name in list(fleet)[: 2 if done["pump"] < ONSET else 3]:  # the cohort is widened in mid-life
            values = fleet[name][done[name] : done[name] + random.integers(1, 200)]
            windows.append(readings(values, done[name], name))
            done[name] += len(values)
        results = monitor.process(Readings.join(windows))
        transitions += [t for t in results.transitions if t.alarm.asset == "pump"]
        scores += [s.learners[s.owner == s.assets.index("pump")] for s in results.scores if "pump" in s.assets]
    assert [cohort.width for cohort in monitor._fleet.models.cohorts.values()] == [8]
    assert journal(transitions) == journal(whole().transitions)
    np.testing.assert_allclose(np.concatenate(scores), whole().learners, rtol=1e-3, atol=1e-3)


# Old snapshots and odd input


def test_an_asset_of_format_1_is_watched_at_once_and_gets_its_relations_later():
    """The sample has a row a second, so its first review is up to 18 hours away."""
    name, asset = "format-1-learner-settings", "lags-0"
    sample = read(f"{name}.json")
    monitor = Monitor(Settings(**sample["settings"]))
    assert monitor.restore(read(f"{name}.snapshot")) == []
    [story] = [Story(**fields) for fields in sample["stories"] if fields["asset"] == asset]
    values = np.resize(story.values, (66_000, len(story.sensors)))
    values[-20:, 1] += 10
    times_ms = time_in_samples(story.first_row + np.arange(len(values)))
    [scores] = monitor.process(Readings.of_asset(asset, story.sensors, times_ms, values)).scores
    assert np.isfinite(scores.score).all()
    relations = scores.learners[:, scores.learner_names.index("relations")]
    assert np.isnan(relations[0])
    assert relations[-100] < 1 < relations[-1]


def odd(kind):
    values = pump(2, (0, 7, FLOW, 6))
    match kind:
        case "holes":
            values[np.random.default_rng(0).random(values.shape) < 0.4] = np.nan
        case "outage":
            values[day(1) : day(6), 2:] = np.nan
        case "constant sensor":
            values[:, SPEED] = 0
        case "all constant":
            values[:] = 7
            values[ONSET:, FLOW] = 8
        case "huge spikes":
            values[[100, 500, day(2), day(9)], [0, 1, 2, 3]] = 1e29
        case "huge step":
            values[day(0) : day(7), FLOW] *= 1e27
        case "huge unit":
            values[:, FLOW] *= 1e27
        case "tiny unit":
            values[:, FLOW] *= 1e-29
        case "one sensor":
            values = values[:, :1]
    return values


ODD = "holes", "outage", "constant sensor", "all constant", "huge spikes", "huge step", "huge unit", "tiny unit"


@pytest.mark.parametrize("kind", [*ODD, "one sensor"])
def test_odd_input_gives_scores_and_no_warning(kind):
    values = odd(kind)
    life = Life(values).until(day(5)).restart().until()
    watched = np.isin(life.statuses(), ["watching", "adopting"]) & ~np.isnan(values).all(1)
    assert watched.sum() > 0.95 * (len(values) - WARMUP)
    assert np.isfinite(life.score[watched]).all()
    assert life.events("failed_learner") == []
    assert not any(re.search(r"\b(nan|inf)\b", t.alarm.explanation.message) for t in life.transitions)
