"""Applies a wide table's status columns to its values, and says what they made missing."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import polars as pl

from stream_ad.errors import StreamAdError
from stream_ad.recordings.statuses.codes import Meaning, meaning_of, tidy_codes
from stream_ad.recordings.statuses.evidence import MOST_CODES, gather_evidence
from stream_ad.recordings.statuses.headings import StatusHeading, find_status_headings
from stream_ad.recordings.statuses.verdict import judge
from stream_ad.recordings.table import Table
from stream_ad.settings.recording import RecordingSettings
from stream_ad.wording import counted, listed


class StatusColumns:
    """Those among a wide table's `columns` that speak of the quality of the others' values."""

    def __init__(self, table: Table, columns: Sequence[int], settings: RecordingSettings, is_timed: bool) -> None:
        self._table = table
        self._bad_codes: dict[StatusHeading, set[str]] = {}
        self._doubted: dict[int, set[str]] = {}  # by column: the codes that may be bad
        self._blanked: Counter[int] = Counter()  # by sensor's column
        self._codes_used: set[str] = set()

        headings = _headings_among(table, columns, settings.ignore)
        headings = [heading for heading in headings if settings.good_quality or _may_be_of_data(heading, table)]
        others = sorted(set(range(len(table.names))) - set(columns)) if is_timed else []
        for evidence in gather_evidence(table, headings, time_among=others):
            column = evidence.heading.column
            verdict = judge(table.names[column], evidence, settings.good_quality)
            if verdict and verdict.is_sure:
                self._bad_codes[evidence.heading] = verdict.bad
            elif verdict:
                self._doubted[column] = verdict.bad

    @property
    def columns(self) -> list[int]:
        """Those that are used as a status, and so are no sensors."""
        return sorted(heading.column for heading in self._bad_codes)

    @property
    def blanked_columns(self) -> Collection[int]:
        """The sensors that have lost a value."""
        return self._blanked.keys()

    def blank(self, batch: pl.DataFrame) -> pl.DataFrame:
        """The batch without the values that have a bad status."""
        for heading, bad_codes in self._bad_codes.items():
            if not bad_codes:
                continue
            cells = batch[str(heading.column)]
            distinct = cells.drop_nulls().unique()
            written = distinct.filter(tidy_codes(distinct).is_in(list(bad_codes)))
            is_bad = cells.is_in(written.implode()).fill_null(False)
            sensors = [batch[str(sensor)] for sensor in heading.sensors]
            self._blanked += {int(values.name): values.filter(is_bad).count() for values in sensors}
            self._codes_used.update(written.cast(pl.String).str.strip_chars())
            batch = batch.with_columns(pl.when(~is_bad).then(values).alias(values.name) for values in sensors)
        return batch

    def only_bad_values(self) -> StreamAdError:
        return StreamAdError(f"it has only {self._losses()}; list the good codes in recording.good_quality")

    def warnings(self) -> Iterator[str]:
        if self._blanked:
            yield (
                f"{self._losses()} count as missing; recording.good_quality lists the good codes, "
                "and monitor.states names a column that is a machine's own status"
            )
        if self._doubted:
            names = listed(repr(self._table.title(column)) for column in self._doubted)
            codes = listed(sorted(set().union(*self._doubted.values())))
            yield (
                f"values are kept where {names} says {codes}, which may be said of the machine or its product; "
                "if it is said of the data, list the good codes in recording.good_quality, "
                "and otherwise name the column in monitor.states"
            )

    def _losses(self) -> str:
        by_sensor = listed(f"{self._table.title(column)} ({count:,})" for column, count in self._blanked.most_common())
        values = counted(self._blanked.total(), "value")
        return f"{values} of bad quality ({listed(sorted(self._codes_used))}) in {by_sensor}"


def _headings_among(table: Table, columns: Sequence[int], ignore: Sequence[str]) -> list[StatusHeading]:
    """The status of an ignored sensor is still that sensor's, and must not pass to its neighbours."""
    ignored = {column for column in map(table.find, ignore) if column is not None} - set(columns)
    headings = []
    for heading in find_status_headings(table.names, sorted({*columns, *ignored})):
        sensors = tuple(sensor for sensor in heading.sensors if sensor not in ignored)
        if sensors and heading.column not in ignored:
            headings.append(replace(heading, sensors=sensors))
    return headings


def _may_be_of_data(heading: StatusHeading, table: Table) -> bool:
    """Saves a reading of the table where its first rows show measurements, or a machine's states."""
    codes = {cell.lower() for cell in table.sample[heading.column]}
    is_machines = heading.may_be_of_a_thing and any(meaning_of(code) is Meaning.OPERATING for code in codes)
    return len(codes) <= MOST_CODES and not is_machines
