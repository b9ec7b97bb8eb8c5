"""Over how many sampling periods a totaliser has counted, when its rows' stamps are uneven.

Either it was read at uneven times, and the stamps are right. Or it was polled evenly and stamped late, as by a busy
gateway, and dividing by the stamps' steps would make a steady rate swing. The count tells which: the right times give
the smoother rate.
"""

from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Floats
from stream_ad.compiled import inlined
from stream_ad.state.parts import Arrays, Part, saved

# Errors of stamps do not add up. So a counter that is sent at each tick, ever faster, is soon believed.
MOST_OFFSET = 3.0  # periods, by which a stamp may be off its poll
OFFSET_KEPT = 0.99  # with each reading, since the polls' period is not known exactly
EVIDENCE_KEPT = 0.9
LARGEST_RATE = 1e38  # that a float32 holds

FIGURES = 3  # what is noted of each totaliser:
(
    RATE,  # its latest, per sampling period; 0 until it has risen
    OFFSET,  # the periods by which its stamps have got ahead of its polls
    EVIDENCE,  # positive while even polls have given the smoother rate
) = range(FIGURES)


class PollState(NamedTuple):
    """The array of `PollTimes`, for the loop that follows totalisers."""

    polls: Floats


class PollTimes(Part):
    """What each totaliser's count has shown of the times at which it is read."""

    polls: Floats = saved("polls", np.float32, "sensor", FIGURES)


def unknown_poll_times(sensors: int) -> Arrays:
    """The saved arrays for a model that has gone by the stamps alone."""
    return {"polls": np.zeros((sensors, FIGURES), np.float32)}


@inlined
def periods_counted(state: PollState, slot: int, sensor: int, rise: float, stamped: float) -> float:
    """The sampling periods over which a `rise` was counted, where the stamps are `stamped` periods apart."""
    figures = state.polls[slot, sensor]
    figures[OFFSET] *= OFFSET_KEPT
    is_in_doubt = stamped != np.rint(stamped) and figures[RATE] > 0 and rise >= 0
    periods = _by_polls_or_stamps(figures, rise, stamped) if is_in_doubt else stamped
    if rise > 0:
        figures[RATE] = min(rise / periods, LARGEST_RATE)
    return periods


@inlined
def _by_polls_or_stamps(figures: Floats, rise: float, stamped: float) -> float:
    rate = float(figures[RATE])
    most_polls = np.rint(stamped + max(figures[OFFSET], 0))  # more than one if rows were lost
    polls = max(min(np.rint(rise / rate), most_polls), 1.0) if rise else max(np.rint(stamped), 1.0)
    offset = figures[OFFSET] + stamped - polls
    if abs(offset) > MOST_OFFSET:
        return stamped
    figures[OFFSET] = offset

    by_stamps = rise / stamped
    by_polls = rise / polls
    smoother_by = abs(by_stamps - rate) - abs(by_polls - rate)
    figures[EVIDENCE] = EVIDENCE_KEPT * figures[EVIDENCE] + smoother_by / max(by_stamps, by_polls, rate)
    return float(polls) if figures[EVIDENCE] > 0 else stamped
