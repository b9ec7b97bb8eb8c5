"""An asset's rows, reduced to a fixed number of buckets for the report. Extremes survive the reduction."""

import base64
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_ad.backtest.labels import Truth
from stream_ad.backtest.scored import Scored
from stream_ad.results import Status

CHARTED_SENSORS = 40
_FLAGS = ("alarm", "faulty", "warming")
OFF, SETTLING = -2, -1
_LEARNER = "learner "
_STEPS = 65_534  # the next is "missing"


def numbers_per_bucket(sensors: int) -> int:
    return 13 + 4 * min(sensors, CHARTED_SENSORS)


class Trend:
    """A bucket is a fixed number of rows. Arrays are [bucket, ...]."""

    def __init__(self, rows: int, buckets: int, sensors: tuple[str, ...]) -> None:
        self.rows_per_bucket = -(-rows // buckets)
        buckets = -(-rows // self.rows_per_bucket)
        self._sensors = sensors
        self._seen = 0
        self._times_ms = np.full(buckets, np.nan)
        self._running = np.zeros(buckets, np.int8)  # of the bucket's last row: a mode, `OFF`, `SETTLING` or 0
        self._highest: dict[str, NDArray[np.float32]] = {}
        self._low, self._high = (np.full((buckets, len(sensors)), np.nan) for _ in range(2))
        self._sums = np.zeros((2, buckets, len(sensors)))  # of expected values, and of shares
        self._counts = np.zeros((2, buckets, len(sensors)), np.int32)
        self._blame = np.zeros(len(sensors))

    def see(self, scored: Scored, truth: NDArray[np.int8]) -> None:
        taken = scored.taken
        bucket = ((self._seen + np.arange(len(taken))) // self.rows_per_bucket)[taken]
        self._seen += len(taken)
        if not len(bucket):
            return
        rows = slice(None) if taken.all() else taken
        starts = np.flatnonzero(np.diff(bucket, prepend=-1))
        at = bucket[starts]

        def keep(extreme: np.ufunc, kept: NDArray[Any], values: NDArray[Any]) -> None:
            kept[at] = extreme(kept[at], extreme.reduceat(values[rows], starts))

        keep(np.fmin, self._times_ms, scored.times_ms)
        last = np.append(starts[1:], len(bucket)) - 1
        status, mode = scored.status[rows][last], scored.mode[rows][last]
        self._running[at] = np.select([status == Status.off, status == Status.settling], [OFF, SETTLING], mode)
        series: dict[str, NDArray[Any]] = {
            "score": scored.score,
            "alarm": scored.alarm,
            "faulty": truth == Truth.faulty,
            "warming": scored.status == Status.warming_up,
        } | {_LEARNER + name: values for name, values in zip(scored.learner_names, scored.learners.T, strict=True)}
        for name, values in series.items():
            if name not in self._highest:
                self._highest[name] = np.full(len(self._times_ms), np.nan, np.float32)
            keep(np.fmax, self._highest[name], values)
        if not self._sensors:
            return
        columns = (
            [scored.sensors.index(name) for name in self._sensors] if scored.sensors != self._sensors else slice(None)
        )
        actual = scored.actual[:, columns]
        if np.isinf(actual).any():
            actual = np.where(np.isinf(actual), np.nan, actual)
        keep(np.fmin, self._low, actual)
        keep(np.fmax, self._high, actual)
        averaged: list[NDArray[Any]] = [scored.expected, scored.shares]
        for sums, counts, values in zip(self._sums, self._counts, averaged, strict=True):
            known = np.isfinite(chosen := values[rows][:, columns])
            if known.all():
                counts[at] += np.diff(last, prepend=-1)[:, None]
            else:
                counts[at] += np.add.reduceat(known, starts, dtype=np.int32)
                chosen = np.where(known, chosen, 0)
            sums[at] += np.add.reduceat(chosen, starts)
        self._blame += np.nansum(scored.shares[scored.alarm][:, columns], axis=0)

    def packed(self) -> dict[str, Any] | None:
        """As the report's script reads it: scores as logarithms, and the most responsible sensors."""
        used = ~np.isnan(self._times_ms)
        if not used.any():
            return None
        flags = {name: self._highest[name][used] for name in _FLAGS}
        scores = {name: values[used] for name, values in self._highest.items() if name not in _FLAGS}
        scores = {name: values for name, values in scores.items() if name == "score" or not np.isnan(values).all()}
        score, *learners = _pack(np.log10(np.clip(list(scores.values()), 1e-3, 1e12)))
        # A sensor that leads any one fault is charted. Then rows in alarm decide, and the others break ties.
        columns = np.lexsort((-self._sums[1].sum(axis=0), -self._blame, ~self._leaders()))[:CHARTED_SENSORS]
        with np.errstate(invalid="ignore"):
            expected, shares = self._sums / self._counts
        series = {"low": self._low, "expected": expected, "share": shares}
        series |= {"high": self._high} if self.rows_per_bucket > 1 else {}
        packs = {name: _pack(values[used].T[columns]) for name, values in series.items()}
        return {
            "rowsPerBucket": self.rows_per_bucket,
            "times": _text(self._times_ms[used].astype("<f8")),
            "flags": dict(zip(flags, _pack(np.array(list(flags.values()))), strict=True)),
            "running": _text(self._running[used]),
            "score": score,
            "learners": {n.removeprefix(_LEARNER): pack for n, pack in zip(list(scores)[1:], learners, strict=True)},
            "sensors": [
                {"name": self._sensors[column]} | {name: pack[rank] for name, pack in packs.items()}
                for rank, column in enumerate(columns.tolist())
            ],
        }

    def _leaders(self) -> NDArray[np.bool_]:
        """[sensor]: whether it has the largest share of some alarm, or of some labelled fault."""
        leaders = np.zeros(len(self._sensors), bool)
        for flag in ("alarm", "faulty") if self._sensors else ():
            edges = np.flatnonzero(np.diff(self._highest[flag] > 0, prepend=False, append=False))
            for start, end in edges.reshape(-1, 2).tolist():
                leaders[self._sums[1, start:end].sum(axis=0).argmax()] = True
        return leaders


def _pack(series: NDArray[Any]) -> list[dict[str, Any]]:
    """`series` is [series, bucket]. Two bytes a number, or four where a few wild ones would flatten the rest."""
    series = np.clip(series.astype(np.float64), -1e38, 1e38)
    last = np.maximum((~np.isnan(series)).sum(axis=1, keepdims=True) - 1, 0)
    quartiles = np.take_along_axis(np.sort(series), last * np.array([0, 1, 3, 4]) // 4, axis=1)
    low, first, third, high = np.nan_to_num(quartiles.T)
    wild = (high - low > 300 * (third - first)) & (third > first)
    step = np.where(high > low, (high - low) / _STEPS, 1)
    steps = np.nan_to_num(np.round((series - low[:, None]) / step[:, None]), nan=_STEPS + 1).astype("<u2")
    return [
        {"floats": _text(series[n].astype("<f4"))}
        if wild[n]
        else {"low": low[n], "step": step[n], "steps": _text(steps[n])}
        for n in range(len(series))
    ]


def _text(numbers: NDArray[Any]) -> str:
    return base64.b64encode(numbers.tobytes()).decode()
