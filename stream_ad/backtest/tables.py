"""Writes scores.csv and alarms.csv as the results come, and at the end what is known of the sensors."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_ad.alarm_tables import JOURNAL_COLUMNS, journal_row
from stream_ad.alarms.records import Transition
from stream_ad.learners.catalogue import RELATIONS, RHYTHM
from stream_ad.results import Scores, Status
from stream_ad.settings.sensors import SensorSettings
from stream_ad.spreadsheet import as_cell

LEARNERS = ("t2", "rcae", "vmf")
DESCRIPTION_COLUMNS = (
    "asset",
    "sensor",
    "description",
    "unit",
    "low",
    "high",
    "valid_min",
    "valid_max",
    "least_change",
)
PENDING_ROWS = 50_000  # that are gathered for one write
_FRAME_OVERHEAD_ROWS = 100  # so that many tiny frames are written out too
_STATUSES = pl.Series([status.name for status in sorted(Status)])


class ResultTables:
    """The two tables of one trial, which are complete at the end of a `with` block.

    Those of `learners` that are beyond the usual three get columns between `sensors` and `mode`, but for
    `relations` and `rhythm`, which come last.
    """

    def __init__(self, folder: Path, learners: Iterable[str]) -> None:
        others = [name for name in dict.fromkeys(learners) if name not in LEARNERS]
        self._columns = ["asset", "time", "status", *LEARNERS, "score", "alarm", "change", "sensors", *others, "mode"]
        self._columns.sort(key=lambda name: (name == RHYTHM, name == RELATIONS))
        self._pending: list[pl.DataFrame] = []
        self._pending_rows = 0
        with ExitStack() as files:
            self._scores = files.enter_context((folder / "scores.csv").open("wb"))
            alarms_file = files.enter_context((folder / "alarms.csv").open("w", encoding="utf-8", newline=""))
            self._alarms = csv.writer(alarms_file, lineterminator="\n")
            self._files = files.pop_all()
        pl.DataFrame(schema=list(map(as_cell, self._columns))).write_csv(self._scores)
        self._alarms.writerow(JOURNAL_COLUMNS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._files:
            self._flush()

    def write_scores(self, scores: Scores) -> None:
        self._add(
            asset=pl.Series([as_cell(asset) for asset in scores.assets]).gather(scores.owner),
            time=scores.times_ms,
            status=_STATUSES.gather(scores.status),
            score=scores.score,
            alarm=scores.alarm.astype(np.int8),
            change=scores.change.astype(np.int8),
            mode=scores.mode,
            sensors=_responsible(scores),
            **dict(zip(scores.learner_names, scores.learners.T, strict=True)),
        )

    def write_unscored(self, asset: str, times_ms: NDArray[np.int64], status: str) -> None:
        """Write rows that the Monitor refused, or was never given."""
        zeros = np.zeros(len(times_ms), np.int8)
        self._add(asset=as_cell(asset), time=times_ms, status=status, alarm=zeros, change=zeros, mode=zeros)

    def write_transitions(self, transitions: Sequence[Transition]) -> None:
        self._alarms.writerows(map(journal_row, transitions))

    def _add(self, **columns: object) -> None:
        rows = pl.DataFrame(columns, nan_to_null=True)
        self._pending.append(rows)
        self._pending_rows += len(rows) + _FRAME_OVERHEAD_ROWS
        if self._pending_rows > PENDING_ROWS:
            self._flush()

    def _flush(self) -> None:
        if not self._pending:
            return
        rows = pl.concat(self._pending, how="diagonal")
        self._pending = []
        self._pending_rows = 0
        time = pl.col("time").cast(pl.Datetime("ms")).dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")
        empty_columns = [pl.lit(None).alias(name) for name in self._columns if name not in rows]
        rows = rows.with_columns(time, *empty_columns)
        rows.select(self._columns).write_csv(self._scores, include_header=False)


def write_descriptions(path: Path, described: Mapping[str, Mapping[str, SensorSettings]]) -> None:
    """Write a row for each described sensor of each asset."""
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(DESCRIPTION_COLUMNS)
        for asset, sensors in described.items():
            for name, sensor in sensors.items():
                texts = [as_cell(text or "") for text in (asset, name, sensor.description, sensor.unit)]
                table.writerow([*texts, sensor.low, sensor.high, *(sensor.valid or (None, None)), sensor.least_change])


def _responsible(scores: Scores) -> pl.Series:
    """The same texts as `Scores.responsible` gives, but without a Python loop over rows."""
    # All assets' names in one list. Each asset's begin with `None`, for the -1 that pads a ranking.
    names = [name for sensors in scores.sensors for name in (None, *sensors)]
    names_per_asset = len(scores.sensors[0]) + 1
    ranking = np.ascontiguousarray(scores.ranking.T)  # [rank, row]
    indices = (scores.owner * names_per_asset + ranking + 1).astype(np.uint32)  # [rank, row]: into `names`
    as_first = pl.Series([name and as_cell(name) for name in names], dtype=pl.String)
    as_later = pl.Series([f"|{name}" if name else "" for name in names])
    by_rank = [(as_later if rank else as_first).gather(own_indices) for rank, own_indices in enumerate(indices)]
    return pl.select(pl.concat_str(by_rank)).to_series()
