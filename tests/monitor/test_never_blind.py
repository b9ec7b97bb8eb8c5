"""The rule itself: whatever befalls an asset's readings, a gross fault is called, or it says that it is not watched."""

from dataclasses import dataclass, field

import numpy as np
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from stream_ad import Readings
from stream_ad.results import Status
from tests.monitor.timelines import HOUR_MS, Timeline
from tests.plants import NAMES, START_MS, WARMUP, plant

FAULT_ROWS = 150  # by the last of which the rule must hold
GROSS = 12  # standard deviations

sensors = st.integers(0, len(NAMES) - 1)
shifts_ms = st.sampled_from([-20_000, -HOUR_MS // 6, -2 * HOUR_MS, -26 * 365 * 24 * HOUR_MS, 2 * HOUR_MS, 50 * HOUR_MS])
troubles = st.one_of(
    st.tuples(st.just("stray"), shifts_ms),
    st.tuples(st.just("set_clock"), shifts_ms),
    st.tuples(st.just("stop_clock"), st.none()),
    st.tuples(st.just("change_period"), st.sampled_from([100, 1000, 10_000, 60_000])),
    st.tuples(st.just("jitter"), st.sampled_from([0, 3000, 100_000])),
    st.tuples(st.just("outage"), st.sampled_from([60_000, 7 * 24 * HOUR_MS])),
    st.tuples(st.just("backfill"), st.sampled_from([30, 500])),
    st.tuples(st.just("resend"), st.sampled_from([5, 300])),
    st.tuples(st.just("kill"), st.sets(sensors, min_size=1)),
    st.tuples(st.just("rename"), st.sets(sensors, min_size=1)),
    st.tuples(st.just("freeze"), sensors),
    st.tuples(st.just("repair"), st.none()),
    st.tuples(st.just("restart"), st.none()),
)
histories = st.lists(st.tuples(troubles, st.sampled_from([1, 10, 60, 300, 450])), min_size=1, max_size=4)


@dataclass
class Source:
    """A plant's gateway. Each trouble is a method, and all but the brief ones last until `repair`."""

    line: Timeline
    live: bool
    truth: np.ndarray = field(default_factory=lambda: plant(6000))
    row: int = 0
    now_ms: int = START_MS
    period_ms: int = 1000
    offset_ms: int = 0
    jitter_ms: int = 0
    stopped_at_ms: int | None = None
    names: list = field(default_factory=lambda: list(NAMES))
    held: dict = field(default_factory=dict)  # what a dead or frozen sensor gives, by its column
    sent: list = field(default_factory=list)

    def run(self, rows):
        self._send(self._measure(rows))

    def stray(self, shift_ms):
        self.offset_ms += shift_ms
        self.run(1)
        self.offset_ms -= shift_ms

    def set_clock(self, shift_ms):
        self.offset_ms += shift_ms

    def stop_clock(self, _):
        self.stopped_at_ms = self.now_ms + self.offset_ms

    def change_period(self, period_ms):
        self.period_ms = period_ms

    def jitter(self, jitter_ms):
        self.jitter_ms = jitter_ms

    def outage(self, length_ms):
        self.now_ms += length_ms
        if self.live:
            self.line.tick(self.now_ms)

    def backfill(self, rows):
        kept = self._measure(rows)
        self.outage(0)
        self.run(5)
        self._send([(self.now_ms, *rest) for _, *rest in kept])

    def resend(self, rows):
        self._send([(self.now_ms, *rest) for _, *rest in self.sent[-rows:]])

    def kill(self, columns):
        self.held |= dict.fromkeys(columns, np.nan)

    def rename(self, columns):
        self.names = [name + "_2" * (column in columns) for column, name in enumerate(self.names)]

    def freeze(self, column):
        self.held[column] = self.truth[self.row, column]

    def repair(self, _):
        self.held = {}
        self.stopped_at_ms = None
        self.offset_ms = self.jitter_ms = 0

    def restart(self, _):
        self.line.restart()

    def _measure(self, rows):
        """Each row's arrival, time, names and values."""
        made = []
        for error_ms in np.random.default_rng(self.row).integers(-self.jitter_ms, self.jitter_ms + 1, rows):
            self.now_ms += self.period_ms
            time_ms = self.stopped_at_ms or self.now_ms + self.offset_ms + error_ms
            values = [self.held.get(column, value) for column, value in enumerate(self.truth[self.row])]
            made.append((self.now_ms, time_ms, tuple(self.names), values))
            self.row += 1
        return made

    def _send(self, rows):
        self.sent += rows
        for first in range(0, len(rows), 50):
            arrived_ms, times_ms, names, values = zip(*rows[first : first + 50], strict=True)
            counts, clock = np.ones(len(names), np.int64), np.array(arrived_ms) if self.live else None
            self.line.take(Readings(["pump"] * len(names), names, counts, np.array(times_ms), np.ravel(values), clock))


def says_it_is_not_watched(line, sensor):
    """Of the whole asset, or of this very sensor. That a clock was followed is no such statement."""
    for alarm in line.monitor.alarms():
        is_blind = alarm.kind == "no_data" or (alarm.explanation.clock and alarm.explanation.clock.kind != "set")
        named = [deviation.sensor for deviation in alarm.explanation.sensors]
        if alarm.active and (is_blind or (alarm.kind in ("missing_sensor", "stuck_sensor") and sensor in named)):
            return True
    is_listed = bool(line.transitions) and sensor in line.transitions[-1].unwatched_sensors
    return is_listed or line.monitor.statuses()["pump"] != Status.watching


@examples(max_examples=60, derandomize=True, deadline=None)
@given(histories, st.booleans(), sensors)
def test_a_gross_fault_is_called_or_the_asset_says_that_it_is_not_fully_watched(history, live, faulty):
    line = Timeline(reorder=True)
    source = Source(line, live)
    source.run(WARMUP + 50)
    for (trouble, how), rows in history:
        getattr(source, trouble)(how)
        source.run(rows)

    before = len(line.transitions)
    source.truth[source.row :, faulty] += GROSS
    source.run(FAULT_ROWS)
    calls = [t.alarm for t in line.transitions[before:] if t.announced and t.alarm.kind == "anomaly"]
    named = {deviation.sensor for alarm in calls for deviation in alarm.explanation.sensors}
    its_names = {name[faulty] for _, _, name, _ in source.sent}
    is_called = source.names[faulty] in named
    assert is_called or any(says_it_is_not_watched(line, name) for name in its_names)
