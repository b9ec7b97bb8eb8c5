"""Says what of a table was not read."""

from collections import Counter
from collections.abc import Iterator

from stream_ad.recordings.layouts.numbers import NumberReader
from stream_ad.recordings.layouts.roles import ColumnRoles
from stream_ad.recordings.table import Table
from stream_ad.wording import counted, listed


def unread_cells(table: Table, roles: ColumnRoles, number_reader: NumberReader) -> Iterator[str]:
    """Warnings about the cells that held text, and about the columns that were left out."""
    if texts := sum(number_reader.texts.values(), Counter()):
        columns = listed(table.title(column) for column, own_texts in number_reader.texts.items() if own_texts)
        commonest = listed(f"{text!r} ({count:,})" for text, count in texts.most_common())
        yield f"text counts as missing in {counted(texts.total(), 'cell')} of {columns}: {commonest}"
    for reason in dict.fromkeys(roles.left_out.values()):
        columns = listed(table.title(column) for column in sorted(roles.left_out) if roles.left_out[column] == reason)
        yield f"left out {columns}: {reason}"
