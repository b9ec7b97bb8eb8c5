"""Finds the table among a file's first rows: the run of rows that holds its readings, and the row that heads them.

Above the table there may be titles, comments, keys with their values, and other tables, such as one of channels.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from stream_ad.recordings.formats.head import HINTS_AT_TIME, STARTS_AS_NUMBER, HeadRow, RowShape, Run, find_runs
from stream_ad.recordings.names import fold_name
from stream_ad.recordings.units import is_clearly_unit, tidy_unit

MOST_RUNS = 10  # that are weighed as the table
REACH_ROWS = 300  # above a run, within which its header is sought
FEW_ROWS = 3  # below which a run may be metadata that happens to look like readings
# How much a run looks like readings. One row of times and values outweighs any list, but not a table of numbers.
TIMES_AND_VALUES, NUMBERS_OR_TIMES, LIST = 8, 3, 1
_CHANNEL_HEADINGS = {"channel", "ch", "tag", "name", "signal", "sensor", "description", "unit", "units", "type"}
_SECTION = re.compile(r"^\W|dat(a|en)|values|readings|header", re.IGNORECASE)  # as in `[Log]` and `Sampling Data`


@dataclass(frozen=True)
class Outline:
    """A run of data, and the row above it that best names its columns."""

    body: Run
    header: HeadRow | None
    is_adjacent: bool = True  # whether the header is in the block of text that is directly above the body
    rival: Run | None = None  # another table of readings, which lies above this one

    @cached_property
    def fits(self) -> bool:
        """Whether the header names the body's time, or most of its other columns."""
        return self.header is not None and (_covers(self.header, self.body) or _names_time(self.header, self.body))

    @cached_property
    def kind(self) -> int:
        body = self.body
        is_timed = _starts_with_time(body) or (self.header is not None and _names_time(self.header, body))
        if is_timed and len(body.numeric_columns) > 1 and not _lists_things(body):
            return TIMES_AND_VALUES
        return NUMBERS_OR_TIMES if is_timed or body.numeric_share > 0.7 or _has_time_and_value(body) else LIST

    @property
    def weight(self) -> int:
        """How sure it is that this is the file's table."""
        rows = len(self.body.rows)
        return self.kind * min(rows, FEW_ROWS) if self.fits or rows >= FEW_ROWS else 0

    @property
    def size(self) -> float:
        """Decides between equal weights. Rows that are partly text, as those of channels are, count for less."""
        return len(self.body.rows) * self.body.numeric_share**2


def find_outline(rows: Sequence[HeadRow]) -> Outline | None:
    """The likeliest table, or `None` if no row holds data."""
    runs = find_runs(rows)
    promising = sorted(runs, key=lambda run: (_has_time_and_value(run) and _starts_with_time(run), len(run.rows)))
    weighed = {run.start: run for run in [*promising[-MOST_RUNS:], *runs[-MOST_RUNS:]]}
    outlines = [_with_header(run, rows) for _, run in sorted(weighed.items())]
    best = max(outlines, key=lambda outline: (outline.weight, outline.size), default=None)
    if best is None:
        return None
    best = next(outline for outline in outlines if outline.header is best.header and outline.weight == best.weight)

    for run in reversed(runs):
        if best.header and run.start < best.header.index and run.shape == best.body.shape:
            earlier = _with_header(run, rows)
            if not _continues(best, earlier, rows):
                break
            best = replace(best, header=earlier.header, is_adjacent=earlier.is_adjacent)
    above = [outline for outline in outlines if best.header and outline.body.start < best.header.index]
    rivals = [outline.body for outline in above if outline.weight == TIMES_AND_VALUES * FEW_ROWS]
    return replace(best, rival=next(filter(_starts_with_time, rivals), None))


def _with_header(body: Run, rows: Sequence[HeadRow]) -> Outline:
    candidates = list(_text_above(body, rows))
    if not any(_covers(row, body) and (row.width >= body.width or row.time_names) for row, _ in candidates):
        candidates = _numbered_header(body, rows) or candidates
    if not candidates:
        return Outline(body, None)
    # Keys with values are as wide as a table of one sensor, and come before its header. So does a list of channels.
    follows_list = len(body.columns) == 2 or any(_heads_channels(row) for row, breaks in candidates if not breaks)
    header, breaks = max(candidates, key=lambda candidate: _merit(candidate[0], candidate[1], body, follows_list))
    return Outline(body, header, is_adjacent=not breaks)


def _numbered_header(body: Run, rows: Sequence[HeadRow]) -> list[tuple[HeadRow, int]]:
    """The row directly above the body, if it is such as `when,101,102`, whose numbers name channels."""
    if not body.start or body.shape.time_column is None:
        return []
    row = rows[body.start - 1]
    is_header = row.width == body.width and HINTS_AT_TIME.search(row.cells.get(body.shape.time_column, ""))
    return [(row, 0)] if is_header and row.shape and row.shape.time_column is None else []


def _text_above(body: Run, rows: Sequence[HeadRow]) -> Iterator[tuple[HeadRow, int]]:
    """The rows of text, from the nearest, each with the number of breaks between it and the body.

    Blank lines, the names of sections and the rows of other tables are breaks.
    """
    breaks = 0
    for row in reversed(rows[max(0, body.start - REACH_ROWS) : body.start]):
        if not row.cells:
            breaks += not body.is_double_spaced
        elif row.shape is None:
            yield row, breaks
            breaks += len(row.cells) == 1 and (row.length == 1 or bool(_SECTION.search(row.first)))
        else:  # a caption with a number for each column, such as `Max,10,250`, belongs to the header
            has_only_numbers = all(map(STARTS_AS_NUMBER.match, list(row.cells.values())[1:]))
            breaks += not (row.shape == RowShape(starts_with_text=True, time_column=None) and has_only_numbers)


def _merit(row: HeadRow, breaks: int, body: Run, follows_list: bool) -> tuple[int, ...]:
    """How well a row heads the body. Each term decides only where those before it are equal."""
    names = {cell for column, cell in row.cells.items() if column in body.columns}
    position = row.index if follows_list else -row.index  # descriptions come after the names
    is_within = row.width <= body.length
    is_prose = row.is_comment and bool(breaks or not is_within)  # a comment directly above the rows may name them
    return (
        _covers(row, body),
        _names_time(row, body) and not is_prose,
        not row.is_comment,
        is_within,
        not _holds_only_units(row),
        -breaks,
        len(names),
        row.width == body.width,
        position,
    )


def _covers(row: HeadRow, body: Run) -> bool:
    """Whether a row has a cell above most of the body's values."""
    values = body.columns - {body.shape.time_column} or body.columns
    return 2 * len(values & row.cells.keys()) > len(values)


def _names_time(row: HeadRow, body: Run) -> bool:
    """Whether a row has the name of a time above what may be times, or one column short of it, as R writes."""
    times = body.numeric_columns if body.shape.time_column is None else {body.shape.time_column}
    return any(times & {column, column + 1} for column in row.time_names)


def _heads_channels(row: HeadRow) -> bool:
    return len(_CHANNEL_HEADINGS & set(map(fold_name, row.cells.values()))) > 1


def _holds_only_units(row: HeadRow) -> bool:
    """But for its first cell, which may be a caption."""
    units = [unit for column, cell in row.cells.items() if column and (unit := tidy_unit(cell))]
    return bool(units) and all(map(is_clearly_unit, units))


def _lists_things(run: Run) -> bool:
    """Whether each row is of another channel or statistic, and not of another time."""
    if _starts_with_time(run) or not (run.shape.starts_with_text or run.shape.time_column):
        return False
    return len({row.first for row in run.rows}) == len(run.rows) > 1


def _has_time_and_value(run: Run) -> bool:
    return run.shape.time_column is not None and len(run.numeric_columns) > 1


def _starts_with_time(run: Run) -> bool:
    """Whether the rows start with a time, or with their number and a time."""
    return run.shape.time_column in sorted(run.columns)[:2] and not run.shape.starts_with_text


def _continues(later: Outline, earlier: Outline, rows: Sequence[HeadRow]) -> bool:
    """Whether the later header is only the earlier one again, or a row of text amid the earlier one's data."""
    if later.header is None or earlier.header is None or not earlier.fits:
        return False
    names = {fold_name(cell) for cell in later.header.cells.values()}
    shared = names & {fold_name(cell) for cell in earlier.header.cells.values()}
    if fold_name(later.header.first) == fold_name(earlier.header.first) and 2 * len(shared) > len(names):
        return True
    is_amid = earlier.body.is_double_spaced or rows[later.header.index - 1].shape == earlier.body.shape
    is_amid |= earlier.weight == TIMES_AND_VALUES * FEW_ROWS
    is_like_a_header = _names_time(later.header, later.body) and not later.header.has_number
    is_as_wide = earlier.body.width == later.body.width
    return not later.fits or (is_amid and is_as_wide and not is_like_a_header and earlier.kind >= later.kind)
