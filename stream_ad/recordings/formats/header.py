"""Finds the row that names the columns, among titles, export details, group names and units."""

from collections.abc import Callable, Sequence

from stream_ad.errors import StreamAdError
from stream_ad.recordings.times.spellings import NUMBER, is_date, is_time_name
from stream_ad.settings.recording import RecordingSettings

HEAD_ROWS = 200

HeaderTest = Callable[[Sequence[str]], bool]  # whether a row, given as its filled cells, is the header


class NoSuchHeader(StreamAdError):
    """None of a file's first rows passes a `HeaderTest`."""


def head_rows(settings: RecordingSettings) -> int:
    """How many of a file's first rows `find_header` needs."""
    return max(HEAD_ROWS, settings.header_line or 0)


def first_header(rows: Sequence[Sequence[str | None]], is_header: HeaderTest) -> int:
    """The index of the first row that passes the test. For a list, whose other rows may be all text too."""
    for index, row in enumerate(rows):
        if is_header([text for cell in row if (text := (cell or "").strip(" \t,;"))]):
            return index
    raise NoSuchHeader


def find_header(rows: Sequence[Sequence[str | None]], settings: RecordingSettings) -> int:
    """The index of the header among a file's first rows.

    Of the rows of text that have data below them, it is the first with the most distinct cells. One that names a time
    column comes before any that does not.
    """
    if settings.header_line:
        if settings.header_line > len(rows):
            raise StreamAdError(f"recording.header_line is {settings.header_line}, but that is past the file's head")
        return settings.header_line - 1
    filled_cells = [[text for cell in row if (text := (cell or "").strip(" \t,;"))] for row in rows]
    if not any(filled_cells):
        raise StreamAdError("it is empty")

    merits: dict[int, tuple[bool, int]] = {}  # by row of text: whether it names a time, and its distinct cells
    best: int | None = None
    for index, cells in enumerate(filled_cells):
        names_a_time = len(cells) > 1 and any(map(is_time_name, cells))
        is_data = any(map(is_date, cells)) or (not names_a_time and any(map(NUMBER.fullmatch, cells)))
        if is_data:
            best = max(merits, key=merits.__getitem__, default=None)
        elif cells:
            merits[index] = (names_a_time, len(set(cells)))
    if best is None and merits:
        best = max(merits, key=merits.__getitem__)
    if best is None:
        raise StreamAdError("no line names the columns; add one, or set recording.header_line if the names are numbers")
    return best
