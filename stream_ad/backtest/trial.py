"""One configuration's pass over the recordings."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from stream_ad.alarms.records import Transition
from stream_ad.backtest.charts import Charts
from stream_ad.backtest.labels import Labels, Truth
from stream_ad.backtest.metrics import Tally
from stream_ad.backtest.operator import Operator, Timed
from stream_ad.backtest.scored import by_asset
from stream_ad.backtest.tables import REFUSED, Tables
from stream_ad.backtest.thresholds import Thresholds
from stream_ad.monitoring.monitor import Monitor
from stream_ad.readings import Readings
from stream_ad.recordings.recordings import Recordings
from stream_ad.recordings.spool import Chunk
from stream_ad.recordings.track import Track, TrackCursor
from stream_ad.settings import Settings
from stream_ad.wording import instant

CALL_CELLS = 500_000  # in one call of the Monitor
GROUP_SENSORS = 2048  # of the assets that the Monitor holds at one time
KEPT_WARNINGS = 100


@dataclass(frozen=True)
class Plan:
    """What the trials of one backtest have in common."""

    recordings: Recordings
    labels: Labels
    commands: Mapping[str, Sequence[Timed]] = field(default_factory=dict)
    accept_after_ms: int | None = None
    call_cells: int = CALL_CELLS


class _Feed:
    """One asset's rows that are still to be scored, and its operator."""

    def __init__(self, track: Track, rows: int, plan: Plan) -> None:
        self.asset, self.sensors = track.asset, track.sensors
        self.operator = Operator(track.asset, plan.commands.get(track.asset, ()), plan.accept_after_ms)
        self._cursor = TrackCursor(track, rows)

    @property
    def ahead(self) -> Chunk | None:
        return self._cursor.ahead

    def take(self) -> Chunk:
        assert self.ahead is not None
        return self._cursor.take(self.operator.quiet_rows(self.ahead.times_ms))


class Trial:
    """Assets are scored in groups, since the Monitor's cost is mostly for each call, not for each asset."""

    def __init__(self, name: str, settings: Settings, plan: Plan, charts: Charts) -> None:
        self.name, self.settings, self.charts = name, settings, charts
        self.tallies = {asset: Tally(track.survey.period_ms or 1000) for asset, track in plan.recordings.assets.items()}
        self.thresholds = Thresholds()
        self.raised: Counter[str] = Counter()  # by kind
        self.warnings: list[str] = []
        self._plan = plan
        self._monitor = Monitor(settings)

    def run(self, tables: Tables, advance: Callable[[int], None]) -> None:
        """`advance` is told of each number of rows that is done."""
        for tracks in _groups(self._plan.recordings.assets.values()):
            rows = max(1, self._plan.call_cells // sum(len(track.sensors) for track in tracks))
            feeds = [_Feed(track, rows, self._plan) for track in tracks]
            while feeds:
                for feed in feeds:
                    self._apply(feed.operator.before(int(feed.ahead.times_ms[0]) if feed.ahead else None), tables)
                if feeds := [feed for feed in feeds if feed.ahead]:
                    advance(self._score(feeds, tables))
            self._monitor.forget(track.asset for track in tracks)
            for track in tracks:
                self.charts.finish(track.asset, self.tallies[track.asset])

    def _score(self, feeds: list[_Feed], tables: Tables) -> int:
        chunks = {feed.asset: feed.take() for feed in feeds}
        operators = {feed.asset: feed.operator for feed in feeds}
        readings = Readings.join([Readings.of_asset(f.asset, f.sensors, *chunks[f.asset][:2]) for f in feeds])
        truths = np.concatenate([self._plan.labels.of(asset, chunk) for asset, chunk in chunks.items()])
        results = self._monitor.process(readings)
        self._record(results.transitions, tables)
        for scores in results.scores:
            tables.write_scores(scores)
            for scored, places in by_asset(scores):
                self.tallies[scored.asset].see(scored, truth := truths[places])
                self.charts.see(scored, truth)
                taken = scored.taken
                self._apply(operators[scored.asset].after(scored.times_ms[taken], scored.alarm[taken]), tables)
                self._rank(scored.asset, scored.score[scored.watched], truth[scored.watched])
        for refusal in results.refusals:
            asset = readings.assets[refusal.window]
            tables.write_refused(asset, times_ms := chunks[asset].times_ms)
            if not self.tallies[asset].statuses[REFUSED]:
                self._warn(f"{asset}: rows from {instant(times_ms[0])} were refused: {refusal.reason}")
            self.tallies[asset].see_refused(REFUSED, len(times_ms))
        return len(readings.times_ms)

    def _rank(self, asset: str, scores: NDArray[np.float32], truth: NDArray[np.int8]) -> None:
        if (known := truth != Truth.unknown).any():
            factor = np.float32(self.settings.for_asset(asset).limit_factor)
            self.thresholds.see(scores[known] * factor, truth[known] == Truth.faulty)

    def _apply(self, commands: Iterable[Timed], tables: Tables) -> None:
        for time_ms, command in commands:
            transitions = self._monitor.apply(command, time_ms)
            self._record(transitions, tables)
            for refused in (transition for transition in transitions if transition.event == "refused"):
                self._warn(f"{command.asset}: {command.action} at {instant(time_ms)} was refused: {refused.note}")

    def _record(self, transitions: Sequence[Transition], tables: Tables) -> None:
        tables.write_transitions(transitions)
        self.raised.update(transition.alarm.kind for transition in transitions if transition.event == "raised")
        self.charts.note(transitions)

    def _warn(self, warning: str) -> None:
        if len(self.warnings) < KEPT_WARNINGS:
            self.warnings.append(warning)


def _groups(tracks: Iterable[Track]) -> Iterator[list[Track]]:
    group: list[Track] = []
    sensors = 0
    for track in tracks:
        if group and sensors + max(8, len(track.sensors)) > GROUP_SENSORS:
            yield group
            group, sensors = [], 0
        group.append(track)
        sensors += max(8, len(track.sensors))
    yield group
