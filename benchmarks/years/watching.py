"""Runs a recording through a Monitor that nobody attends to."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.years.recordings import Recording
from stream_ad import Monitor, Readings, Settings
from stream_ad.alarms.records import Transition
from stream_ad.results import Status


class Watch(NamedTuple):
    """What the Monitor made of a recording."""

    recording: Recording
    times_ms: NDArray[np.int64]  # [row]: of the rows after the warm-up
    alarm: NDArray[np.bool_]  # [row]: likewise
    journal: list[Transition]

    @property
    def calls(self) -> list[Transition]:
        """The transitions that are announced to an operator, of every kind of alarm."""
        return [transition for transition in self.journal if transition.announced]

    @property
    def handed_over(self) -> bool:
        """Whether some anomaly became a lasting notice."""
        return any(transition.alarm.handed_over_to for transition in self.journal)


def watch(recording: Recording, settings: Mapping[str, object]) -> Watch:
    """`settings` are keys of the table `[monitor]`."""
    readings = Readings.of_asset(recording.name, recording.sensors, recording.times_ms, recording.values)
    results = Monitor(Settings(monitor=dict(settings))).process(readings)
    [scores] = results.scores
    warmed_up_ms = scores.times_ms[scores.status == Status.warming_up].max()
    after = scores.times_ms > warmed_up_ms
    return Watch(recording, scores.times_ms[after], scores.alarm[after], results.transitions)
