"""Which anomalies count against the learners of short memory, and what follows once those are stale."""

import numpy as np
import pytest

from stream_ad.monitoring.scoring.staleness import Staleness
from stream_ad.state import parts
from tests.monitor.lives import SPEED, Life, day, pump, weather
from tests.plants import settings

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


MINUTE_MS = 60_000


@pytest.mark.parametrize(("minutes", "backed", "stale"), [(90, False, True), (20, False, False), (90, True, False)])
def test_only_lasting_anomalies_that_relations_does_not_back(minutes, backed, stale):
    staleness = Staleness()
    parts.resize(staleness, 1)
    staleness.configure(0, settings().monitor)
    for _ in range(10):
        staleness.follow(np.zeros(minutes, int), np.full(minutes, backed))
        staleness.close_stretch(0, MINUTE_MS, has_seasons=True)
    assert staleness.stale[0] == stale


def with_tremors(seasons):
    """Every few days five sensors tremble for some hours, which T² sees and `relations` does not."""
    values = pump(6)
    if seasons:
        values[:, 5] = 10 + weather(len(values))
    for start in np.cumsum(np.random.default_rng(4).uniform(2, 4, 13)):
        rows = np.arange(day(start), day(start + 0.2))
        values[rows, :5] += (-1) ** rows[:, None]
    return Life(values, inputs=["noise"], limits_from_history=False)


def test_stale_learners_stop_calling_and_a_fault_still_calls():
    life = with_tremors(seasons=True)
    life.values[day(34) : day(34.5), SPEED] += 6
    assert len(life.until(day(20)).restart().until(day(34)).calls()) == 3
    assert life.until(day(35)).calls()[3:] == [("anomaly", "raised", "speed")]


def test_no_learner_goes_stale_on_an_asset_without_seasons():
    assert len(with_tremors(seasons=False).until().calls()) == 13


def test_a_confirmed_fault_has_stale_learners_believed_again():
    life = with_tremors(seasons=True).until(day(20))
    last_alarm = life.raised()[-1].alarm.id
    assert len(life.calls()) == 3
    assert len(life.do("confirm", alarm_id=last_alarm).until(day(30)).calls()) > 3
