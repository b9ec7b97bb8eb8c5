"""The offsets of `relations` when its curves are fitted again."""

import numpy as np
import pytest

from stream_ad.learners.relations.carrying import carried_offsets
from stream_ad.learners.relations.curves import Prediction

ROWS, SPANS = 200, 5


def prediction(level, spread):
    noise = np.random.default_rng(0).normal(size=(ROWS, 1))
    return Prediction(level + spread * noise, np.full((ROWS, 1), float(spread)), np.zeros((ROWS, 1)))


def carried(offset, before, after):
    return carried_offsets(np.full((1, SPANS), float(offset)), before, after, typical_spread=np.ones(1))


def test_what_the_new_curves_have_learnt_leaves_the_offsets():
    assert carried(3, prediction(3, 1), prediction(1, 1)) == pytest.approx(np.ones((1, SPANS)), abs=0.05)


def test_a_surprise_stays_one():
    assert carried(0, prediction(4, 1), prediction(4, 1)) == pytest.approx(np.zeros((1, SPANS)), abs=0.05)


def test_the_errors_of_a_stop_do_not_reach_the_running_machine():
    assert np.abs(carried(0, prediction(0, 100), prediction(150, 100))).max() < 0.5
