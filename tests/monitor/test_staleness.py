"""Which anomalies count against the learners of short memory."""

import numpy as np
import pytest

from stream_ad.monitoring.scoring.staleness import Staleness
from stream_ad.state import parts
from tests.plants import settings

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
