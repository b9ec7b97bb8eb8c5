"""Scores the recordings with one configuration, and hands the results to the tables, the metrics and the charts."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from stream_ad.alarms.commands import Command
from stream_ad.alarms.records import Transition
from stream_ad.backtest.asset_scores import split_by_asset, taken_rows, watched_rows
from stream_ad.backtest.charts.selection import ReportCharts
from stream_ad.backtest.failures import LoggedFailures
from stream_ad.backtest.labels import Truth
from stream_ad.backtest.metrics.counts import REFUSED, AssetCounts
from stream_ad.backtest.metrics.forewarning import FailureTally
from stream_ad.backtest.metrics.thresholds import ScoreHistogram
from stream_ad.backtest.operator import ScriptedOperator
from stream_ad.backtest.plan import BacktestPlan
from stream_ad.backtest.tables import ResultTables
from stream_ad.errors import StreamAdError
from stream_ad.monitoring.models.deployments import Deployment
from stream_ad.monitoring.monitor import Monitor
from stream_ad.monitoring.orders import Orders
from stream_ad.readings import Readings
from stream_ad.recordings.spool import Chunk
from stream_ad.recordings.states import with_own_states
from stream_ad.recordings.track import Track, TrackCursor
from stream_ad.results import Scores, Status
from stream_ad.settings import Settings
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.settings.sensors import SensorSettings
from stream_ad.wording import instant

GROUP_SENSORS = 2048  # of the assets that the Monitor holds at one time
LEAST_SENSORS = 8  # that an asset counts for in a group, however few it has
KEPT_WARNINGS = 100


class Trial:
    """One configuration's pass over the recordings. After `run`, its public attributes hold what was found."""

    def __init__(self, name: str, settings: Settings, plan: BacktestPlan, charts: ReportCharts) -> None:
        tracks = plan.recordings.assets
        self.name = name
        self.settings = settings
        self.charts = charts
        models = plan.models
        self.deployments = {asset: models.deployment(asset, settings) for asset in models.by_asset} if models else {}
        self.asset_settings = {asset: self._settings_of(asset) for asset in tracks}
        self.counts = {
            asset: _new_counts(track, self.asset_settings[asset], plan.failures) for asset, track in tracks.items()
        }
        self.histogram = ScoreHistogram()
        self.raised: Counter[str] = Counter()  # alarms by kind
        self.described: dict[str, Mapping[str, SensorSettings]] = {}  # by asset, of those that have described sensors
        self.warnings = [warning for each in self.deployments.values() for warning in each.warnings][:KEPT_WARNINGS]
        self._plan = plan
        self._monitor = Monitor(settings)
        self._operators: dict[str, ScriptedOperator] = {}  # of the group that is being scored

    def run(self, tables: ResultTables, advance: Callable[[int], None]) -> None:
        """Score every asset. `advance` is told of each number of rows that is done.

        Assets are scored in groups, since the Monitor's cost is mostly for each call, not for each asset.
        """
        for tracks in _groups(self._plan.recordings.assets.values()):
            self._run_group(tracks, tables, advance)
            self._monitor.forget(track.asset for track in tracks)
            for track in tracks:
                self.charts.finish(track.asset, self.counts[track.asset])

    def _settings_of(self, asset: str) -> MonitorSettings:
        deployment = self.deployments.get(asset)
        return Orders(card=deployment.card if deployment else None).settings(self.settings.for_asset(asset))

    def _deploy(self, deployment: Deployment, tables: ResultTables) -> None:
        command = deployment.command
        transitions = self._monitor.apply(command, command.issued_ms, deployment.model_bytes)
        if transitions[-1].event == "refused":
            raise StreamAdError(f"{command.asset}: {transitions[-1].note}")
        self._record_transitions(transitions, tables)

    def _run_group(self, tracks: list[Track], tables: ResultTables, advance: Callable[[int], None]) -> None:
        """Take turns between the operators' commands and the rows up to the next command."""
        plan = self._plan
        for track in tracks:
            self._record_strays(track, tables)
            if deployment := self.deployments.get(track.asset):
                self._deploy(deployment, tables)
        self._operators = {
            track.asset: ScriptedOperator(track.asset, plan.commands.get(track.asset, ()), plan.accept_after_ms)
            for track in tracks
        }
        chunk_rows = max(1, plan.call_cells // sum(len(track.sensors) for track in tracks))
        cursors = [TrackCursor(track, chunk_rows) for track in tracks]
        while cursors:
            chunks = {}
            windows = []
            for cursor in cursors:
                operator = self._operators[cursor.asset]
                if cursor.ahead is None:
                    self._apply(operator.remaining_commands(), tables)
                    continue
                if cursor.set_back_ms:
                    self._monitor.expect_earlier_clock(cursor.asset)
                    operator.set_clock_back(cursor.set_back_ms)
                self._apply(operator.commands_before(int(cursor.ahead.times_ms[0])), tables)
                chunk = cursor.take(operator.rows_until_action(cursor.ahead.times_ms))
                chunks[cursor.asset] = chunk
                windows.append(with_own_states(cursor.as_window(chunk), self.asset_settings[cursor.asset]))
            cursors = [cursor for cursor in cursors if cursor.asset in chunks]
            if windows:
                readings = Readings.join(windows)
                self._score(readings, chunks, tables)
                advance(len(readings.times_ms))

    def _score(self, readings: Readings, chunks: dict[str, Chunk], tables: ResultTables) -> None:
        """Make one call of the Monitor. `chunks` are the readings' windows by asset, which also hold their labels."""
        truth = np.concatenate([self._plan.labels.of(asset, chunk) for asset, chunk in chunks.items()])
        results = self._monitor.process(readings)
        self._record_transitions(results.transitions, tables)
        for scores in results.scores:
            tables.write_scores(scores)
            self.described.update(scores.described)
            for own_scores in split_by_asset(scores):
                self._measure(own_scores, truth[own_scores.source])
                self._accept_if_due(own_scores, tables)
        for refusal in results.refusals:
            asset = readings.assets[refusal.window]
            self._record_refusal(asset, chunks[asset].times_ms, refusal.reason, tables)

    def _measure(self, scores: Scores, truth: NDArray[np.int8]) -> None:
        """Add one asset's rows to the metrics and the charts."""
        (asset,) = scores.assets
        self.counts[asset].add(scores, truth)
        self.charts.add_scores(scores, truth)
        labelled = watched_rows(scores) & (truth != Truth.unknown)
        if labelled.any():
            limit_factor = np.float32(self.asset_settings[asset].limit_factor)
            self.histogram.add(scores.score[labelled] * limit_factor, faulty=truth[labelled] == Truth.faulty)

    def _accept_if_due(self, scores: Scores, tables: ResultTables) -> None:
        (asset,) = scores.assets
        taken = taken_rows(scores)
        if acceptance := self._operators[asset].react(scores.times_ms[taken], scores.alarm[taken]):
            self._apply([acceptance], tables)

    def _apply(self, commands: Iterable[Command], tables: ResultTables) -> None:
        for command in commands:
            transitions = self._monitor.apply(command, command.issued_ms)
            self._record_transitions(transitions, tables)
            for transition in transitions:
                if transition.event == "refused":
                    issued = instant(command.issued_ms)
                    self._warn(f"{command.asset}: {command.action} at {issued} was refused: {transition.note}")

    def _record_transitions(self, transitions: Sequence[Transition], tables: ResultTables) -> None:
        tables.write_transitions(transitions)
        self.raised.update(transition.alarm.kind for transition in transitions if transition.event == "raised")
        for transition in transitions:
            counts = self.counts[transition.alarm.asset]
            counts.add_transition(transition)
            self.charts.add_transition(transition, counts)

    def _record_refusal(self, asset: str, times_ms: NDArray[np.int64], reason: str, tables: ResultTables) -> None:
        tables.write_unscored(asset, times_ms, REFUSED)
        if not self.counts[asset].statuses[REFUSED]:
            self._warn(f"{asset}: rows from {instant(times_ms[0])} were refused: {reason}")
        self.counts[asset].add_refused(len(times_ms))

    def _record_strays(self, track: Track, tables: ResultTables) -> None:
        """Rows that were left out for their times still get a line each, with the status that they have live."""
        for stray in track.wrong_clocks.strays:
            status = Status.ahead if stray.time_ms > stray.beside_ms else Status.late
            name = (Status.far_past if stray.time_ms < 0 else status).name
            tables.write_unscored(track.asset, np.array([stray.time_ms]), name)
            self.counts[track.asset].statuses[name] += 1

    def _warn(self, warning: str) -> None:
        if len(self.warnings) < KEPT_WARNINGS:
            self.warnings.append(warning)


def _new_counts(track: Track, settings: MonitorSettings, log: LoggedFailures | None) -> AssetCounts:
    period_ms = track.survey.period_ms or 1000
    failures = FailureTally(log.times_ms(track.asset), log.rule, period_ms) if log else None
    return AssetCounts(period_ms, settings.false_alarms_per_month, failures)


def _groups(tracks: Iterable[Track]) -> Iterator[list[Track]]:
    """Consecutive assets with at most `GROUP_SENSORS` sensors between them, or a single one that has more."""
    group: list[Track] = []
    group_sensors = 0
    for track in tracks:
        sensors = max(LEAST_SENSORS, len(track.sensors))
        if group and group_sensors + sensors > GROUP_SENSORS:
            yield group
            group = []
            group_sensors = 0
        group.append(track)
        group_sensors += sensors
    yield group
