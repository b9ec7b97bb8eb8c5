"""One sensor against another: the recent readings, and behind them a cloud of healthy ones."""

from collections.abc import Iterable
from dataclasses import dataclass

from pydantic import BaseModel, Field

from stream_ad.console.diagnosis.alarm_spans import alarm_spans
from stream_ad.console.state import ConsoleState
from stream_ad.storage.store import PairedSamples

MOST_HEALTHY = 2000
MOST_RECENT = 600
SHORTEST_HEALTHY_MS = 30 * 86_400_000
_FEWEST_HEALTHY = 50  # fewer make no cloud


class Cloud(BaseModel):
    """Readings of the two sensors from the same rows, spread over a period, oldest first."""

    start_ms: int
    end_ms: int
    times_ms: list[int]
    x: list[float]
    y: list[float]
    alarm: list[bool]


class Scatter(BaseModel):
    """What the chart of one sensor against another shows."""

    x: str
    y: str
    healthy: Cloud = Field(description="Only rows that were watched, and between no alarm's onset and its end.")
    recent: Cloud
    gap: str | None = Field(description="Why the healthy cloud may have readings of an alarm.")


@dataclass(frozen=True)
class SensorPair:
    """Two sensors of one asset."""

    console: ConsoleState
    asset: str
    x: str
    y: str

    def scatter(self, shown: tuple[int, int], onset_ms: int | None, healthy: tuple[int, int] | None) -> Scatter:
        """The shown period's readings, from the onset if it holds one, against those of the period `healthy`.

        Without that, the healthy period is the month before both, or as long as the shown one if that is longer.
        """
        start_ms, end_ms = shown
        if onset_ms is not None and start_ms < onset_ms <= end_ms:
            start_ms = onset_ms
        recent = self._recent(start_ms, end_ms)
        if healthy:
            return self._against(recent, *healthy)
        length_ms = max(SHORTEST_HEALTHY_MS, shown[1] - shown[0])
        healthy_end_ms = min(start_ms, onset_ms or start_ms)
        scatter = self._against(recent, healthy_end_ms - length_ms, healthy_end_ms - 1)
        is_all_fault = onset_ms is not None and onset_ms <= start_ms
        if len(scatter.healthy.times_ms) >= _FEWEST_HEALTHY or is_all_fault or not recent.times_ms:
            return scatter
        # The shown period holds about all that there is, so its last quarter is held against the rest.
        last_quarter_ms = recent.times_ms[-1] - (recent.times_ms[-1] - recent.times_ms[0]) // 4
        return self._against(self._recent(last_quarter_ms, end_ms), start_ms - length_ms, last_quarter_ms - 1)

    def _recent(self, start_ms: int, end_ms: int) -> Cloud:
        samples = self.console.store.paired_samples(self.asset, self.x, self.y, start_ms, end_ms, MOST_RECENT)
        return _cloud(samples, range(len(samples.times_ms)), start_ms, end_ms)

    def _against(self, recent: Cloud, start_ms: int, end_ms: int) -> Scatter:
        start_ms, end_ms = max(start_ms, 0), max(end_ms, 0)
        samples = self._dense_samples(start_ms, end_ms)
        # An alarm is raised after its onset, so the journal is read beyond the healthy period.
        alarms = alarm_spans(self.console, self.asset, start_ms, max(end_ms, recent.end_ms))
        healthy_rows = [
            row
            for row, time_ms in enumerate(samples.times_ms)
            if samples.healthy[row] and not any(span.holds(time_ms) for span in alarms.spans)
        ]
        healthy = _cloud(samples, healthy_rows, start_ms, end_ms)
        return Scatter(x=self.x, y=self.y, healthy=healthy, recent=recent, gap=alarms.gap)

    def _dense_samples(self, start_ms: int, end_ms: int) -> PairedSamples:
        """Samples are spread over the period, so one that is mostly empty is asked for again from its first reading."""
        store = self.console.store
        samples = store.paired_samples(self.asset, self.x, self.y, start_ms, end_ms, MOST_HEALTHY)
        if samples.times_ms and samples.times_ms[0] > (start_ms + end_ms) / 2:
            return store.paired_samples(self.asset, self.x, self.y, samples.times_ms[0], end_ms, MOST_HEALTHY)
        return samples


def _cloud(samples: PairedSamples, rows: Iterable[int], start_ms: int, end_ms: int) -> Cloud:
    kept = list(rows)
    return Cloud(
        start_ms=start_ms,
        end_ms=end_ms,
        times_ms=[samples.times_ms[row] for row in kept],
        x=[samples.x[row] for row in kept],
        y=[samples.y[row] for row in kept],
        alarm=[samples.alarm[row] for row in kept],
    )
