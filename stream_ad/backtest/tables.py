"""scores.csv and alarms.csv, written as results come."""

import csv
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_ad.alarm_tables import JOURNAL_COLUMNS, journal_row
from stream_ad.alarms.records import Transition
from stream_ad.results import Scores, Status
from stream_ad.spreadsheet import as_cell

LEARNERS = ("t2", "rcae", "vmf")
REFUSED = "refused"
PENDING_ROWS = 50_000
_STATUSES = pl.Series([status.name for status in sorted(Status)])


class Tables:
    """A context manager. Learners beyond the usual three get columns between `sensors` and `mode`."""

    def __init__(self, folder: Path, learners: Iterable[str]) -> None:
        others = [name for name in dict.fromkeys(learners) if name not in LEARNERS]
        self._columns = ["asset", "time", "status", *LEARNERS, "score", "alarm", "change", "sensors", *others, "mode"]
        self._pending: list[pl.DataFrame] = []
        self._pending_rows = 0
        with ExitStack() as files:
            self._scores = files.enter_context((folder / "scores.csv").open("wb"))
            self._alarms = csv.writer(
                files.enter_context((folder / "alarms.csv").open("w", encoding="utf-8", newline="")),
                lineterminator="\n",
            )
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

    def write_refused(self, asset: str, times_ms: NDArray[np.int64]) -> None:
        none = np.zeros(len(times_ms), np.int8)
        self._add(asset=as_cell(asset), time=times_ms, status=REFUSED, alarm=none, change=none, mode=none)

    def write_transitions(self, transitions: Sequence[Transition]) -> None:
        self._alarms.writerows(map(journal_row, transitions))

    def _add(self, **columns: object) -> None:
        self._pending.append(rows := pl.DataFrame(columns, nan_to_null=True))
        self._pending_rows += len(rows) + 100
        if self._pending_rows > PENDING_ROWS:
            self._flush()

    def _flush(self) -> None:
        if not self._pending:
            return
        rows = pl.concat(self._pending, how="diagonal")
        self._pending, self._pending_rows = [], 0
        time = pl.col("time").cast(pl.Datetime("ms")).dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")
        rows = rows.with_columns(time, *(pl.lit(None).alias(name) for name in self._columns if name not in rows))
        rows.select(self._columns).write_csv(self._scores, include_header=False)


def _responsible(scores: Scores) -> pl.Series:
    """`Scores.responsible`, without a Python loop over rows."""
    names = [[None, *sensors] for sensors in scores.sensors]
    ranking = np.ascontiguousarray(scores.ranking.T)  # [rank, row]
    places = (scores.owner * len(names[0]) + ranking + 1).astype(np.uint32)
    first = pl.Series([name and as_cell(name) for own in names for name in own], dtype=pl.String)
    later = pl.Series([f"|{name}" if name else "" for own in names for name in own])
    ranks = [(later if rank else first).gather(column) for rank, column in enumerate(places)]
    return pl.select(pl.concat_str(ranks)).to_series()
