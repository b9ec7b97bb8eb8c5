"""Counts a status column's codes, and how often the values beside each are only placeholders."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from stream_ad.recordings.statuses.codes import tidy_codes
from stream_ad.recordings.statuses.headings import StatusHeading
from stream_ad.recordings.table import Table

MOST_CODES = 40  # of one column. With more, it holds measurements or remarks
NEARLY_ALWAYS = 0.8
CLEAR_RISE = 0.4  # in the share of placeholders. A slow, rounded sensor often repeats its value under any code


class StatusEvidence:
    """A placeholder is what a logger writes when it has no value: nothing, 0, a code such as −9999, or the last one."""

    def __init__(self, heading: StatusHeading) -> None:
        self.heading = heading
        self.rows: Counter[str] = Counter()  # by code
        # By code and [sensor]: the placeholders.
        self._placeholders: dict[str, NDArray[np.int64]] = defaultdict(lambda: np.zeros(len(heading.sensors), np.int64))

    @property
    def has_few_codes(self) -> bool:
        return len(self.rows) <= MOST_CODES

    def add(self, batch: pl.DataFrame) -> None:
        marks = [_is_placeholder(batch[str(sensor)]) for sensor in self.heading.sensors]
        rows = pl.DataFrame([batch[str(self.heading.column)].alias("code"), *marks])
        counts = rows.group_by("code").agg(pl.len(), pl.all().sum()).head(MOST_CODES + 1)
        for code, (count, *placeholders) in zip(
            tidy_codes(counts["code"]), counts.drop("code").iter_rows(), strict=True
        ):
            self.rows[code] += count
            self._placeholders[code] += placeholders

    def share_of(self, codes: Collection[str]) -> float:
        """Of all rows: those that have one of these codes."""
        return sum(self.rows[code] for code in codes) / self.rows.total()

    def has_placeholders(self, code: str) -> bool:
        """Whether some sensor mostly has placeholders under this code."""
        return bool((self._placeholder_shares([code]) >= 0.5).any())

    def silences(self, codes: Collection[str], every_sensor: bool) -> bool:
        """Whether under these codes some sensor, or every one, has placeholders where it otherwise has readings."""
        others = self.rows.keys() - set(codes)
        if not codes or not others:
            return False
        shares = self._placeholder_shares(codes)
        is_silent = shares >= NEARLY_ALWAYS
        least_rise = CLEAR_RISE if self.heading.may_be_of_a_thing else 1 - NEARLY_ALWAYS
        falls_silent = is_silent & (shares - self._placeholder_shares(others) > least_rise)
        return bool(falls_silent.any() and (is_silent.all() or not every_sensor))

    def _placeholder_shares(self, codes: Collection[str]) -> NDArray[np.float64]:
        placeholders = np.sum([self._placeholders[code] for code in codes], axis=0)
        return np.asarray(placeholders / sum(self.rows[code] for code in codes))


def gather_evidence(table: Table, headings: Sequence[StatusHeading], time_among: Sequence[int]) -> list[StatusEvidence]:
    """Read the whole table, since a fault may be rare. Rows with no time in `time_among` are captions."""
    gathering = [StatusEvidence(heading) for heading in headings]
    for batch in table.batches() if gathering else ():
        if time_among:
            cells = pl.col([str(column) for column in time_among]).cast(pl.String)
            batch = batch.filter(pl.any_horizontal(cells.str.contains("[0-9]")))
        for evidence in gathering:
            evidence.add(batch)
        if not (gathering := [evidence for evidence in gathering if evidence.has_few_codes]):
            break
    return gathering


def _is_placeholder(cells: pl.Series) -> pl.Series:
    text = cells.cast(pl.String)
    is_reading = text.str.contains(r"^[^0-9]{0,3}[0.,]*[1-9]") & ~text.str.contains(r"^\s*-?(9{3,}|3276[78]|65535)\b")
    return ~is_reading.fill_null(False) | (text == text.shift()).fill_null(False)
