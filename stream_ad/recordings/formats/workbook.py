"""Reads one sheet of an Excel or OpenDocument workbook."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import fastexcel
import polars as pl

from stream_ad.errors import StreamAdError
from stream_ad.recordings.formats.footer import TableEnd
from stream_ad.recordings.formats.head import HeadRow
from stream_ad.recordings.formats.header import (
    HEAD_ROWS,
    LONG_HEAD_ROWS,
    HeaderTest,
    NoSuchHeader,
    find_header,
    first_header,
    head_rows,
    is_long_enough,
    outline_under,
    rival_warnings,
)
from stream_ad.recordings.formats.outline import Outline, find_outline
from stream_ad.recordings.formats.row_names import has_row_names
from stream_ad.recordings.table import BATCH_CELLS, Table, as_batch, names_from_header
from stream_ad.settings.recording import RecordingSettings
from stream_ad.wording import did_you_mean


def open_workbook(path: Path, settings: RecordingSettings, keep_footer: bool = False) -> Table:
    """Open the sheet that the settings name, or the largest. It is read whole: sheets stop at about a million rows."""
    book = fastexcel.read_excel(path)
    if settings.sheet and settings.sheet not in book.sheet_names:
        raise StreamAdError(f"there is no sheet {settings.sheet!r}{did_you_mean(settings.sheet, book.sheet_names)}")
    candidates = [settings.sheet] if settings.sheet else book.sheet_names
    sheets = (book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in candidates)
    sheet = max(sheets, key=lambda sheet: sheet.width * sheet.height)

    texts = sheet.to_polars()
    rows, outline = _head(texts, head_rows(settings))
    if not is_long_enough(rows, outline):
        rows, outline = _head(texts, max(len(rows), min(LONG_HEAD_ROWS, BATCH_CELLS // max(1, texts.width))))
    header = find_header(rows, outline, settings)
    outline = outline_under(header, rows, outline)
    headings = texts.row(header.index)
    if outline and has_row_names(header, outline.body):
        headings = (None, *headings[:-1])
    # As text, numbers lose their last digits; as numbers, dates and state texts are lost.
    numbers = book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    exact = [number.cast(pl.String).fill_null(text) for number, text in zip(numbers, texts, strict=True)]
    table = _as_table(book, sheet.name, headings, pl.DataFrame(exact), header.index)
    if outline is None or keep_footer:
        return table
    warnings = rival_warnings(outline)
    end = TableEnd(outline.body, table.names, warnings)
    return replace(table, batches=lambda: end.rows_before(table.batches()), warnings=warnings)


def open_list_sheet(path: Path, is_header: HeaderTest) -> Table:
    """Open the largest sheet that has such a header. Its cells stay text, so that the name 007 is not the number 7."""
    book = fastexcel.read_excel(path)
    sheets = [book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in book.sheet_names]
    for sheet in sorted(sheets, key=lambda sheet: -sheet.width * sheet.height):
        texts = sheet.to_polars()
        with suppress(NoSuchHeader):
            header = first_header(texts.head(HEAD_ROWS).rows(), is_header)
            return _as_table(book, sheet.name, texts.row(header), texts, header)
    raise NoSuchHeader


def _head(texts: pl.DataFrame, count: int) -> tuple[list[HeadRow], Outline | None]:
    rows = [HeadRow.of(index, cells) for index, cells in enumerate(texts.head(count).rows())]
    return rows, find_outline(rows)


def _as_table(
    book: fastexcel.ExcelReader, sheet: str, headings: Sequence[str | None], rows: pl.DataFrame, header: int
) -> Table:
    """The table of a sheet's `rows` that lie below the one at the index `header`."""
    cells = as_batch(rows.slice(header + 1), first_line=header + 2)
    of_several = f" (of {len(book.sheet_names)})" if len(book.sheet_names) > 1 else ""
    return Table(
        description=f"workbook, sheet {sheet!r}{of_several}, header on line {header + 1}",
        names=names_from_header(headings),
        batches=lambda: cells.iter_slices(max(1, BATCH_CELLS // cells.width)),
        preamble=rows.head(header).rows(),
    )
