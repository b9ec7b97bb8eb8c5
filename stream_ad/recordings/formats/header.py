"""Finds the row that names the columns, among titles, export details, group names and units."""

from collections.abc import Callable, Sequence

from stream_ad.errors import StreamAdError
from stream_ad.recordings.formats.head import HeadRow, find_runs
from stream_ad.recordings.formats.outline import TIMES_AND_VALUES, Outline
from stream_ad.settings.recording import RecordingSettings

HEAD_ROWS = 200
LONG_HEAD_ROWS = 5000  # that are searched where the first `HEAD_ROWS` may all be metadata

HeaderTest = Callable[[Sequence[str]], bool]  # whether a row, given as its filled cells, is the header


class NoSuchHeader(StreamAdError):
    """None of a file's first rows passes a `HeaderTest`."""


def head_rows(settings: RecordingSettings) -> int:
    """How many of a file's first rows `find_header` needs at least."""
    return HEAD_ROWS + (settings.header_line or 0)


def is_long_enough(rows: Sequence[HeadRow], outline: Outline | None) -> bool:
    """Whether a head ends amid a table of readings, so that further rows would not change the header."""
    if outline is None or not outline.fits:
        return False
    body = outline.body
    is_timed = outline.kind == TIMES_AND_VALUES and (body.shape.time_column is not None or body.numeric_share > 0.6)
    return (is_timed or body.numeric_share > 0.9) and any(row.shape == body.shape for row in rows[-3:])


def first_header(rows: Sequence[Sequence[str | None]], is_header: HeaderTest) -> int:
    """The index of the first row that passes the test. For a list, whose other rows may be all text too."""
    for index, row in enumerate(rows):
        if is_header([text for cell in row if (text := (cell or "").strip(" \t,;"))]):
            return index
    raise NoSuchHeader


def find_header(rows: Sequence[HeadRow], outline: Outline | None, settings: RecordingSettings) -> HeadRow:
    """The row that the settings name, or else the outline's header. Raises `StreamAdError` if there is none."""
    if not any(row.cells for row in rows):
        raise StreamAdError("it is empty")
    if settings.header_line:
        return _row_from_settings(rows, outline, settings.header_line)
    if outline is None:  # no row holds a number or a date
        return max(rows, key=lambda row: (bool(row.time_names), len(set(row.cells.values()))))
    if outline.header and (outline.fits or outline.is_adjacent):
        return outline.header
    raise no_header(outline.body.start + 1)


def no_header(first_line: int) -> StreamAdError:
    return StreamAdError(
        f"no line names the columns of the values that begin on line {first_line}; "
        "add one, or set recording.header_line if the names are numbers"
        + (", or vibration.rate_hz if the file is a waveform's samples" if first_line == 1 else "")
    )


def outline_under(header: HeadRow, rows: Sequence[HeadRow], outline: Outline | None) -> Outline | None:
    """The outline of the table that this header heads, which the settings may have chosen."""
    if outline is None or outline.header is header:
        return outline
    runs = find_runs(rows[header.index + 1 :])
    body = next((run for run in runs if not run.shape.starts_with_text or len(run.rows) > 2), None)
    return Outline(body, header) if body else None


def rival_warnings(outline: Outline | None) -> set[str]:
    if outline is None or outline.rival is None:
        return set()
    line = outline.rival.start + 1
    return {f"left out another table, whose values begin on line {line}; recording.header_line can choose it"}


def _row_from_settings(rows: Sequence[HeadRow], outline: Outline | None, line: int) -> HeadRow:
    if line > len(rows):
        raise StreamAdError(f"recording.header_line is {line}, but the file ends after {len(rows)} lines")
    row = rows[line - 1]
    problem = "" if row.cells else "is empty"
    hint = ""
    if outline and outline.header and outline.fits and outline.header is not row:
        hint = f"; the columns seem to be named on line {outline.header.index + 1}"
        if row.shape and row.shape.time_column is not None:
            problem = "holds values"
        elif len(row.cells) == 1 < len(outline.header.cells):
            problem = f"holds only {row.first[:40]!r}"
    if problem:
        raise StreamAdError(f"recording.header_line is {line}, but that line {problem}{hint}")
    return row
