"""Tries a new model on recorded rows. It is deployed before the first, as a backtest does it."""

from collections.abc import Callable, Iterator

import numpy as np

from stream_ad.alarms.records import Transition
from stream_ad.console.engineering.episodes import AlarmEpisode, episodes_in
from stream_ad.console.engineering.tasks import ModelTrial
from stream_ad.errors import StreamAdError
from stream_ad.monitoring.models.deployments import plan_deployments
from stream_ad.monitoring.models.model_file import AssetModel, ModelFile
from stream_ad.monitoring.monitor import Monitor
from stream_ad.recordings.track import Track, TrackCursor
from stream_ad.results import Scores
from stream_ad.settings import Settings
from stream_ad.storage.store import interval_ms

POINTS = 400
CALL_VALUES = 50_000


class _Peaks:
    """The highest score of each interval, and how many rows were scored and in alarm."""

    def __init__(self, start_ms: int, end_ms: int) -> None:
        self.width_ms = interval_ms(start_ms, end_ms, POINTS)
        self.first = start_ms // self.width_ms
        self.score = np.full(POINTS + 1, np.nan)  # [interval]
        self.has_rows = np.zeros(POINTS + 1, bool)
        self.scored_rows = self.alarm_rows = 0

    def add(self, scores: Scores) -> None:
        intervals = np.clip(scores.times_ms // self.width_ms - self.first, 0, POINTS)
        scored = np.isfinite(scores.score)
        self.has_rows[intervals] = True
        np.fmax.at(self.score, intervals[scored], scores.score[scored])
        self.scored_rows += int(scored.sum())
        self.alarm_rows += int(scores.alarm[scored].sum())


def replay(
    model: AssetModel, track: Track, settings: Settings, advance: Callable[[float], None]
) -> tuple[ModelTrial, list[AlarmEpisode]]:
    """`advance` is told the share of the rows that is done."""
    spool = track.spool
    monitor = Monitor(settings)
    [deployment] = plan_deployments(ModelFile({track.asset: model}), Settings(limits=settings.limits))
    answer = monitor.apply(deployment.command, spool.start_ms, deployment.model_bytes)[-1]
    if answer.event == "refused":
        raise StreamAdError(answer.note)
    peaks = _Peaks(spool.start_ms, spool.end_ms)

    def journal() -> Iterator[Transition]:
        cursor = TrackCursor(track, max(CALL_VALUES // len(track.sensors), 1))
        done_rows = 0
        while cursor.ahead is not None:
            if cursor.set_back_ms:
                monitor.expect_earlier_clock(track.asset)
            chunk = cursor.take(len(cursor.ahead.times_ms))
            results = monitor.process(cursor.as_window(chunk))
            for scores in results.scores:
                peaks.add(scores)
            done_rows += len(chunk.times_ms)
            advance(done_rows / spool.rows)
            yield from results.transitions

    episodes = episodes_in(journal())
    intervals = np.flatnonzero(peaks.has_rows)
    tried = ModelTrial(
        start_ms=spool.start_ms,
        end_ms=spool.end_ms,
        rows=spool.rows,
        alarm_share=peaks.alarm_rows / max(peaks.scored_rows, 1),
        times_ms=((peaks.first + intervals) * peaks.width_ms).tolist(),
        score=[None if np.isnan(peak) else peak for peak in peaks.score[intervals].tolist()],
    )
    return tried, episodes
