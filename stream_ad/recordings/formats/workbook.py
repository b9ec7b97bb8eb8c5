"""Reads one sheet of an Excel or OpenDocument workbook."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import fastexcel
import polars as pl

from stream_ad.errors import StreamAdError
from stream_ad.recordings.formats.header import (
    HEAD_ROWS,
    HeaderTest,
    NoSuchHeader,
    find_header,
    first_header,
    head_rows,
)
from stream_ad.recordings.table import BATCH_CELLS, Table, as_batch, names_from_header
from stream_ad.settings.recording import RecordingSettings
from stream_ad.wording import did_you_mean


def open_workbook(path: Path, settings: RecordingSettings) -> Table:
    """Open the sheet that the settings name, or the largest. It is read whole: sheets stop at about a million rows."""
    book = fastexcel.read_excel(path)
    if settings.sheet and settings.sheet not in book.sheet_names:
        raise StreamAdError(f"there is no sheet {settings.sheet!r}{did_you_mean(settings.sheet, book.sheet_names)}")
    candidates = [settings.sheet] if settings.sheet else book.sheet_names
    sheets = (book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in candidates)
    sheet = max(sheets, key=lambda sheet: sheet.width * sheet.height)

    texts = sheet.to_polars()
    header = find_header(texts.head(head_rows(settings)).rows(), settings)
    # As text, numbers lose their last digits; as numbers, dates and state texts are lost.
    numbers = book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    exact = [number.cast(pl.String).fill_null(text) for number, text in zip(numbers, texts, strict=True)]
    return _as_table(book, sheet.name, texts.row(header), pl.DataFrame(exact), header)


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
