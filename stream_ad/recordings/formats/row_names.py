"""Tells whether a table's rows begin with names that have no heading, as R's `write.table` saves them."""

from stream_ad.recordings.formats.head import HINTS_AT_TIME, HeadRow, Run
from stream_ad.recordings.times.numeric import likely_unit
from stream_ad.recordings.times.spellings import is_date, is_time_of_day


def has_row_names(header: HeadRow, body: Run, is_quoted: bool = False) -> bool:
    """Whether each heading belongs to the column after its own. `is_quoted` says that each row starts with a quote.

    Rows are also longer than their header if they end in a stray separator or an unnamed remark, or if a decimal comma
    has split a number. Their times then stand under their own heading.
    """
    if len(header.cells) != header.width or body.width > header.width + 1:
        return False
    if any(row.length <= header.width for row in body.rows[:-1] or body.rows):  # the last may have been cut short
        return False
    names = body.cells(0)
    if len(set(names)) < len(body.rows):
        return False

    named = header.time_names or ([0] if _is_time_hinted(header, body) and not is_quoted else [])
    if named and all(_holds_times(body, column + 1) for column in named):
        return True
    if named:  # times in an unknown spelling have moved too, if the first heading is another and the rows are numbered
        return 0 not in named and body.width > header.width and _counts_from_one(names)
    if header.length > header.width or body.width == header.width:
        return False
    if _counts_from_one(names):
        return True
    if is_quoted:
        return header.width in body.numeric_columns or not _is_time_hinted(header, body)
    # Nothing but the length tells, so the header must not be a line of metadata, nor the last cell a remark.
    return header.index == 0 and header.width in body.numeric_columns


def _is_time_hinted(header: HeadRow, body: Run) -> bool:
    """Whether the first heading, such as `when`, may be that of the times in the first or the second column."""
    return bool(HINTS_AT_TIME.search(header.first)) and body.shape.time_column in (0, 1)


def _holds_times(body: Run, column: int) -> bool:
    cells = body.cells(column)[:5]
    if column and body.shape.time_column == column - 1 and not any(map(is_date, cells)):
        return bool(cells) and all(":" in cell and is_time_of_day(cell) for cell in cells)
    if any(is_date(cell) or (":" in cell and is_time_of_day(cell)) for cell in cells):
        return True
    return likely_unit(cells) is not None and likely_unit(body.cells(column - 1)[:5]) is None


def _counts_from_one(names: list[str]) -> bool:
    return len(names) > 1 and names == [str(number) for number in range(1, len(names) + 1)]
