"""Checks that a learner gives usable results, on healthy rows and on odd ones. The rig inspects each result."""

import numpy as np

from stream_ad.conformance import plant
from stream_ad.conformance.breaches import ContractBreach
from stream_ad.conformance.judgements import Judgements
from stream_ad.conformance.rig import FittedCandidate

HUGE = 1e9
SILENCE_MS = 7 * 86_400_000


def results_are_well_formed(fitted: FittedCandidate) -> None:
    rig = fitted.fitted_on(plant.warm_up(fitted.sensors))
    fitted.saved = rig.save()  # spares the later checks a second fit
    rig.watch(fitted.days(0))
    rig.score(fitted.days(1))


def odd_rows_leave_results_finite(fitted: FittedCandidate) -> None:
    odd = plant.with_gaps(fitted.days(0))
    odd.values[:, 5] = 0
    odd.values[:, 20] = HUGE
    odd.values[:, 25, -1] = -HUGE
    odd.values[:, 70:, 0] = np.nan
    rig = fitted.rig()
    rig.watch(odd)
    rig.score(fitted.days(1))

    warm_up = plant.warm_up(fitted.sensors).copy()
    warm_up.values[0, :, 0] = plant.LEVEL  # a constant sensor
    warm_up.values[1, :, 0] = warm_up.values[1, :, -1]  # a sensor that is sent twice
    warm_up.values[2] = plant.LEVEL  # nothing moves at all
    for odd_warm_up in (warm_up, plant.with_gaps(plant.warm_up(fitted.sensors))):
        rig = fitted.fitted_on(odd_warm_up)
        rig.watch(odd)
        rig.score(fitted.days(1))


def declining_is_for_a_while(fitted: FittedCandidate) -> None:
    rig = fitted.rig()
    _require_a_say(rig.score(fitted.days(0)), "on the day after the warm-up")
    rig.score(plant.with_gaps(fitted.days(1)))
    after_silence = fitted.days(2).copy()
    after_silence.times_ms[:] += SILENCE_MS
    _require_a_say(rig.score(after_silence), "on a healthy day after some gaps and a week of silence")


def _require_a_say(judgements: Judgements, when: str) -> None:
    for asset, judged in enumerate(judgements.judged):
        if not judged.any():
            raise ContractBreach(f"it declined every row of asset {asset} {when}")
