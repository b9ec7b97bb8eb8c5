"""Reduces an asset's rows to a fixed number of buckets for the report. Extremes survive the reduction."""

import math
from collections import defaultdict
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_ad.backtest.asset_scores import taken_rows
from stream_ad.backtest.charts.packing import as_base64, pack_series
from stream_ad.backtest.labels import Truth
from stream_ad.backtest.metrics.stretches import stretch_bounds
from stream_ad.results import Scores, Status

CHARTED_SENSORS = 40

# In place of an operating mode, as the report's script knows them.
OFF = -2
SETTLING = -1


def numbers_per_bucket(sensors: int) -> int:
    """About how many two-byte numbers a bucket takes in the page."""
    return 13 + 4 * min(sensors, CHARTED_SENSORS)


class _BucketedRows:
    """How the rows of one call fall into buckets. Rows that were set aside fall into none."""

    def __init__(self, bucket_of_row: NDArray[np.int64], taken: NDArray[np.bool_]) -> None:
        bucket_of_row = bucket_of_row[taken]
        self.taken = slice(None) if taken.all() else taken  # a slice spares a copy of each array
        self.starts = np.flatnonzero(np.diff(bucket_of_row, prepend=-1))  # [bucket]: its first among the taken rows
        self.ends = np.append(self.starts[1:], len(bucket_of_row))  # [bucket]: the row after its last
        self.buckets = bucket_of_row[self.starts]  # [bucket]: its index in the whole trend

    def keep_extreme(self, extreme: np.ufunc, kept: NDArray[Any], values: NDArray[Any]) -> None:
        """Merge `values`, [row, ...], into `kept`, [bucket, ...], by `np.fmin` or `np.fmax`."""
        kept[self.buckets] = extreme(kept[self.buckets], extreme.reduceat(values[self.taken], self.starts))

    def last(self, values: NDArray[Any]) -> NDArray[Any]:
        """[bucket]: the value of its last row."""
        last_values: NDArray[Any] = values[self.taken][self.ends - 1]
        return last_values


class _BucketMeans:
    """The mean of each sensor's finite values in each bucket. Arrays are [bucket, sensor]."""

    def __init__(self, buckets: int, sensors: int) -> None:
        self.sums = np.zeros((buckets, sensors))
        self._counts = np.zeros((buckets, sensors), np.int32)

    def add(self, rows: _BucketedRows, values: NDArray[Any]) -> None:
        values = values[rows.taken]
        is_finite = np.isfinite(values)
        if is_finite.all():
            self._counts[rows.buckets] += (rows.ends - rows.starts)[:, None]
        else:
            self._counts[rows.buckets] += np.add.reduceat(is_finite, rows.starts, dtype=np.int32)
            values = np.where(is_finite, values, 0)
        self.sums[rows.buckets] += np.add.reduceat(values, rows.starts)

    def means(self) -> NDArray[np.float64]:
        with np.errstate(invalid="ignore"):
            return self.sums / self._counts


class BucketedTrend:
    """One asset's chart, with the same number of rows in each bucket. Without `sensors`, it has scores only."""

    def __init__(self, rows: int, most_buckets: int, sensors: tuple[str, ...]) -> None:
        self._rows_per_bucket = math.ceil(rows / most_buckets)
        buckets = math.ceil(rows / self._rows_per_bucket)
        self._sensors = sensors
        self._rows_seen = 0

        def no_values() -> NDArray[np.float32]:
            return np.full(buckets, np.nan, np.float32)

        # These are [bucket]. A score or a flag is the highest of the bucket's rows.
        self._times_ms = np.full(buckets, np.nan)  # of its first row
        self._running = np.zeros(buckets, np.int8)  # of its last row: a mode, `OFF`, `SETTLING` or 0
        self._score = no_values()
        self._learners: dict[str, NDArray[np.float32]] = defaultdict(no_values)
        self._flags: dict[str, NDArray[np.float32]] = defaultdict(no_values)

        self._low = np.full((buckets, len(sensors)), np.nan)
        self._high = np.full((buckets, len(sensors)), np.nan)
        self._expected = _BucketMeans(buckets, len(sensors))
        self._shares = _BucketMeans(buckets, len(sensors))
        self._shares_in_alarm = np.zeros(len(sensors))  # [sensor]: the sum over all rows in alarm

    def add(self, scores: Scores, truth: NDArray[np.int8]) -> None:
        """Take the asset's next rows. `truth` is [row]."""
        taken = taken_rows(scores)
        bucket_of_row = (self._rows_seen + np.arange(len(taken))) // self._rows_per_bucket
        self._rows_seen += len(taken)
        if not taken.any():
            return
        rows = _BucketedRows(bucket_of_row, taken)

        rows.keep_extreme(np.fmin, self._times_ms, scores.times_ms)
        status = rows.last(scores.status)
        not_running = [status == Status.off, status == Status.settling]
        self._running[rows.buckets] = np.select(not_running, [OFF, SETTLING], default=rows.last(scores.mode))

        rows.keep_extreme(np.fmax, self._score, scores.score)
        for name, learner_scores in zip(scores.learner_names, scores.learners.T, strict=True):
            rows.keep_extreme(np.fmax, self._learners[name], learner_scores)
        rows.keep_extreme(np.fmax, self._flags["alarm"], scores.alarm)
        rows.keep_extreme(np.fmax, self._flags["faulty"], truth == Truth.faulty)
        rows.keep_extreme(np.fmax, self._flags["warming"], scores.status == Status.warming_up)

        if self._sensors:
            self._add_sensors(rows, scores)

    def packed(self, called: Collection[str] = ()) -> dict[str, Any] | None:
        """The chart as the report's script reads it, with scores as logarithms. `None` if no row was taken.

        The sensors that have `called` are among the first to be charted.
        """
        used = np.flatnonzero(~np.isnan(self._times_ms))
        if not len(used):
            return None
        # Where a clock was set back, the buckets of both passes share those hours of the chart.
        used = used[np.argsort(self._times_ms[used], kind="stable")]
        flags = pack_series(np.array([values[used] for values in self._flags.values()]))
        learners = {name: values[used] for name, values in self._learners.items() if not np.isnan(values).all()}
        logarithms = np.log10(np.clip([self._score[used], *learners.values()], 1e-3, 1e12))
        score, *learner_scores = pack_series(logarithms)
        return {
            "rowsPerBucket": self._rows_per_bucket,
            "times": as_base64(_kept_apart(self._times_ms[used]).astype("<f8")),
            "flags": dict(zip(self._flags, flags, strict=True)),
            "running": as_base64(self._running[used]),
            "score": score,
            "learners": dict(zip(learners, learner_scores, strict=True)),
            "sensors": self._packed_sensors(used, called),
        }

    def _add_sensors(self, rows: _BucketedRows, scores: Scores) -> None:
        (scored_sensors,) = scores.sensors
        actual, expected, shares = (
            self._in_own_order(scored_sensors, values) for values in (scores.actual, scores.expected, scores.shares)
        )
        if np.isinf(actual).any():
            actual = np.where(np.isinf(actual), np.nan, actual)
        rows.keep_extreme(np.fmin, self._low, actual)
        rows.keep_extreme(np.fmax, self._high, actual)
        self._expected.add(rows, expected)
        self._shares.add(rows, shares)
        self._shares_in_alarm += np.nansum(shares[scores.alarm], axis=0)

    def _in_own_order(self, scored_sensors: tuple[str, ...], values: NDArray[Any]) -> NDArray[Any]:
        """`[row, sensor]` for the chart's sensors. A name that has been mapped to an older one has no more values."""
        if scored_sensors == self._sensors:
            return values
        columns = {name: column for column, name in enumerate(scored_sensors)}
        ending_in_nan = np.pad(values, ((0, 0), (0, 1)), constant_values=np.nan)
        return ending_in_nan[:, [columns.get(name, -1) for name in self._sensors]]

    def _packed_sensors(self, used: NDArray[np.intp], called: Collection[str]) -> list[dict[str, Any]]:
        """The series of the most responsible sensors, in the buckets that are `used`."""
        # A sensor that leads any one fault is charted. Then rows in alarm decide, and the others break ties.
        leads = self._leading_sensors() | np.array([name in called for name in self._sensors], bool)
        ranking = np.lexsort((-self._shares.sums.sum(axis=0), -self._shares_in_alarm, ~leads))
        columns = ranking[:CHARTED_SENSORS]
        series = {"low": self._low, "expected": self._expected.means(), "share": self._shares.means()}
        if self._rows_per_bucket > 1:
            series["high"] = self._high
        packed = {name: pack_series(values[used].T[columns]) for name, values in series.items()}
        return [
            {"name": self._sensors[column]} | {name: by_rank[rank] for name, by_rank in packed.items()}
            for rank, column in enumerate(columns.tolist())
        ]

    def _leading_sensors(self) -> NDArray[np.bool_]:
        """[sensor]: whether it has the largest share of some alarm, or of some labelled fault."""
        leads = np.zeros(len(self._sensors), bool)
        if self._sensors:
            for flag in ("alarm", "faulty"):
                for start, end in stretch_bounds(self._flags[flag] > 0):
                    leads[self._shares.sums[start:end].sum(axis=0).argmax()] = True
        return leads


def _kept_apart(times_ms: NDArray[np.float64]) -> NDArray[np.float64]:
    """Ascending times, of which each that repeats the one before is moved on, part of the way to the next."""
    is_first = np.diff(times_ms, prepend=-np.inf) > 0
    places = np.arange(len(times_ms))
    spread_ms: NDArray[np.float64] = np.interp(places, places[is_first], times_ms[is_first])
    return spread_ms
