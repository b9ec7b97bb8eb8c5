"""An angle is an ordinary sensor, wherever its scale happens to begin."""

import numpy as np
import pytest

from stream_ad import Monitor
from tests.plants import WARMUP, Watch, plant, settings

T2_ONLY = {"learners": ["t2"]}
ANGLE = {"angles": ["flow"], **T2_ONLY}


def around(direction, lowest=0, fault=0, rows=800):
    """A plant whose first sensor is an angle from `lowest` on, with a fault from row 600."""
    values = plant(rows)
    values[600:, 0] += fault
    values[:, 0] = (values[:, 0] - 50 + direction - lowest) % 360 + lowest
    return values


def restarted(watch, **monitor):
    snapshot = watch.monitor.snapshot()
    watch.monitor = Monitor(settings(**monitor))
    watch.monitor.restore(snapshot)
    return watch


@pytest.mark.parametrize(("direction", "lowest"), [(0, 0), (180, -180), (0, -180)])
def test_it_scores_as_it_would_far_from_the_seam_and_is_reported_as_read(direction, lowest):
    values = around(direction, lowest, fault=5)
    watch = Watch(values, relations=False, **ANGLE)
    plain = Watch(around(50, fault=5), relations=False, **T2_ONLY)
    np.testing.assert_allclose(watch.score, plain.score, rtol=1e-3)
    np.testing.assert_array_equal(watch.actual, values)
    expected = (plain.expected[WARMUP:, 0] - 50 + direction - lowest) % 360 + lowest
    np.testing.assert_allclose(watch.expected[WARMUP:, 0], expected, atol=1e-3)


@pytest.mark.parametrize(("direction", "lowest"), [(0, 0), (180, -180), (0, -180)])
def test_with_relations_a_fault_at_the_seam_is_raised_as_it_is_far_from_it(direction, lowest):
    """Its lines around the circle have fixed knots, so the scores themselves depend on the direction."""
    watch, far = (Watch(values, **ANGLE) for values in (around(direction, lowest, fault=5), around(50, fault=5)))
    np.testing.assert_array_equal(watch.alarm, far.alarm)
    assert watch.alarm[605:].all()


@pytest.mark.parametrize(
    ("direction", "lowest", "fault", "actual"),
    [(5, 0, -15, 350), (355, 0, 15, 10), (175, -180, 15, -170), (5, -180, -15, -10), (10, 0, 180, 190)],
)
def test_a_sentence_takes_the_shorter_way_round(direction, lowest, fault, actual):
    [alarm] = Watch(around(direction, lowest, fault), **ANGLE).monitor.alarms()
    figures = alarm.explanation.sensors[0]
    assert (figures.actual, figures.expected, figures.size) == pytest.approx((actual, direction, abs(fault)), abs=3)
    assert figures.swing is None
    if abs(fault) < 180:
        assert alarm.explanation.message.split()[3] == ("above" if fault > 0 else "below")


def test_an_angle_that_keeps_turning_is_no_totaliser():
    values = plant(500)
    values[:, 0] = 7.0 * np.arange(500) % 360
    np.testing.assert_array_equal(Watch(values, **ANGLE).actual, values)


def test_a_model_from_before_the_setting_takes_it_up():
    values = around(355, fault=15)
    watch = restarted(Watch(values[:500], **T2_ONLY), **ANGLE).feed(values[500:])
    np.testing.assert_allclose(watch.score, Watch(values, **ANGLE).score, rtol=1e-3)


def test_a_model_keeps_its_angles_when_the_setting_goes():
    values = around(0)
    watch = restarted(Watch(values[:500], **ANGLE), **T2_ONLY).feed(values[500:])
    np.testing.assert_allclose(watch.score, Watch(values, **ANGLE).score, rtol=1e-3)


def test_a_convention_that_shows_late_does_not_depend_on_batches():
    values = around(5, -180, fault=-15)
    whole = Watch(values, **ANGLE)
    pieces = Watch(**ANGLE)
    for first in range(0, len(values), 7):
        pieces.feed(values[first : first + 7])
    np.testing.assert_allclose(pieces.expected, whole.expected, atol=1e-3)
    assert [t.alarm.explanation.message for t in pieces.transitions] == [
        t.alarm.explanation.message for t in whole.transitions
    ]
