"""Rules out, in one quick pass over a table, the columns whose values never run side by side.

Most text in a table is a mode, a batch or a constant, and needs no closer look.
"""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import polars as pl

from stream_ad.recordings.series.candidates import Kind

MOST_SERIES = 1 << 18  # a column with more values is free text
SHORT_RUN_ROWS = 4
FEW_RUNS = 4
# By kind: how many values must be alive at a time, on average. Batches overlap a little if a clock is set back.
ALIVE_AT_ONCE = {Kind.TEXT: 1.5, Kind.NUMBERED: 1.1, Kind.NUMBER: 1.5, Kind.LABEL: 1.8}
WHOLE_SPAN = 0.9
KNOWN = "known"  # the column of codes for the series that the table's asset and tag already tell apart


def coded(batch: pl.DataFrame, known: Sequence[str], columns: Iterable[int]) -> pl.DataFrame:
    """A batch's `time_ms`, `KNOWN` and `columns`, with a code for each cell. A float holds the codes exactly."""
    known_codes = batch.select(known).hash_rows() if known else pl.zeros(len(batch), pl.UInt64, eager=True)
    codes = [known_codes.alias(KNOWN), *(_stripped(batch[str(column)]).hash() for column in columns)]
    return pl.DataFrame([batch["time_ms"], *(each // (1 << 12) for each in codes)])


def _stripped(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars().fill_null("") if cells.dtype == pl.String else cells


class Overview:
    """When each value of some columns first and last came, and how the rows are ordered. Give it every batch."""

    def __init__(self, candidates: Mapping[int, Kind], has_known_series: bool) -> None:
        self._kinds = candidates
        self._has_known_series = has_known_series
        self._spans: dict[int, pl.DataFrame] = {}  # by column: a row for each known series and value
        self._short_runs = dict.fromkeys(candidates, 0)  # by column; without the columns of free text
        self._directions: set[int] = set()  # the signs of the steps in time within the known series
        self._last_rows: pl.DataFrame | None = None  # of each known series

    def add(self, rows: pl.DataFrame) -> None:
        """Take the next batch, as `coded` gives it."""
        if rows.is_empty():
            return
        for column in list(self._short_runs):
            self._add_spans(column, rows)

        if self._last_rows is not None:
            rows = pl.concat([self._last_rows, rows])
        if self._has_known_series:
            rows = rows.sort(KNOWN, maintain_order=True)
        goes_on = np.diff(rows[KNOWN].to_numpy()) == 0
        self._last_rows = rows.filter(np.append(~goes_on, True)).tail(MOST_SERIES)
        signs = np.sign(np.diff(rows["time_ms"].to_numpy()))[goes_on]
        self._directions.update(sign for sign in (-1, 0, 1) if (signs == sign).any())
        for column in self._short_runs:
            changes = np.flatnonzero((np.diff(rows[str(column)].to_numpy()) != 0) & goes_on)
            self._short_runs[column] += int((np.diff(changes) <= SHORT_RUN_ROWS).sum())

    @property
    def is_in_order(self) -> bool:
        """Whether, in each known series, the times have only risen or only fallen."""
        return 0 not in self._directions and len(self._directions) < 2

    def recurring(self, column: int) -> bool:
        """Whether some known series has several of the column's values, and they come again and again."""
        spans = self._spans.get(column)
        if spans is None:
            return False
        return spans[KNOWN].n_unique() < len(spans) <= int(spans["rows"].sum()) / 2

    def suspects(self) -> dict[int, Kind]:
        """The candidates that may separate series."""
        overlapping = {column: self._kinds[column] for column in self._spans if self._overlaps(column)}
        if not self.is_in_order:
            return overlapping
        # With no time repeated, only series that take turns can share the table.
        unlike_labels: dict[int, Kind] = {column: kind for column, kind in overlapping.items() if kind != Kind.LABEL}
        return unlike_labels if any(self._short_runs[column] >= FEW_RUNS for column in unlike_labels) else {}

    def _add_spans(self, column: int, rows: pl.DataFrame) -> None:
        keys = [KNOWN, str(column)]
        time = pl.col("time_ms")
        grouped = rows.group_by(keys if self._has_known_series else str(column))
        spans = grouped.agg(series=pl.first(KNOWN), start=time.min(), end=time.max(), rows=pl.len().cast(pl.Int64))
        spans = spans.select(pl.col("series").alias(KNOWN), str(column), "start", "end", "rows")
        if column in self._spans:
            both = pl.concat([self._spans[column], spans])
            spans = both.group_by(keys).agg(pl.min("start"), pl.max("end"), pl.sum("rows"))
        self._spans[column] = spans
        if len(spans) > MOST_SERIES:
            del self._spans[column], self._short_runs[column]

    def _overlaps(self, column: int) -> bool:
        """Whether, within some known series, the column's values are alive together for as long as its kind asks."""
        start, end = pl.col("start"), pl.col("end")
        spans = self._spans[column].filter(pl.len().over(KNOWN) > 1).sort("start")
        by_series = spans.group_by(KNOWN).agg(
            overlaps=(start <= end.cum_max().shift()).any(),
            alive=(end - start).sum() / (end.max() - start.min()),
            longest=(end - start).max() / (end.max() - start.min()),
        )
        overlapping = by_series.filter("overlaps")
        kind = self._kinds[column]
        if overlapping.is_empty() or kind == Kind.NAME:
            return not overlapping.is_empty()
        if (overlapping["alive"] >= ALIVE_AT_ONCE[kind]).any():
            return True
        take_turns = self._short_runs[column] >= max(FEW_RUNS, 2 * len(spans))
        return kind != Kind.LABEL and (take_turns or (overlapping["longest"] >= WHOLE_SPAN).any())
