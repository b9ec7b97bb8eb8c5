"""Opens a file of any supported format as a table, and explains why one cannot be read."""

import csv
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import fastexcel
import polars as pl

from stream_ad.errors import StreamAdError
from stream_ad.recordings.formats.contents import other_contents
from stream_ad.recordings.formats.delimited import open_csv, open_csv_list
from stream_ad.recordings.formats.header import HeaderTest, NoSuchHeader
from stream_ad.recordings.formats.influx_csv import open_influx_csv
from stream_ad.recordings.formats.json_lines import open_json_lines
from stream_ad.recordings.formats.parquet import open_parquet
from stream_ad.recordings.formats.suffixes import PARQUET, WORKBOOKS, format_suffix, is_json
from stream_ad.recordings.formats.workbook import open_list_sheet, open_workbook
from stream_ad.recordings.table import Table
from stream_ad.settings.recording import RecordingSettings

_READ_ERRORS = (
    OSError,
    EOFError,
    UnicodeError,
    csv.Error,
    lzma.LZMAError,
    zlib.error,
    zipfile.BadZipFile,
    fastexcel.FastExcelError,
    pl.exceptions.PolarsError,
)


def open_table(path: Path, settings: RecordingSettings, keep_footer: bool = False) -> Table:
    """The file's name decides its format. One with an unknown suffix is taken as CSV.

    `keep_footer` is for tables that people type, whose last line may be a mistyped row.
    """
    if format_suffix(path) in WORKBOOKS:
        return open_workbook(path, settings, keep_footer)
    if format_suffix(path) in PARQUET:
        return open_parquet(path)
    if is_json(path):
        return open_json_lines(path, settings)
    return open_influx_csv(path, settings) or open_csv(path, settings, keep_footer)


def open_list(path: Path, is_header: HeaderTest, wanted: str) -> Table:
    """Open a workbook or CSV file that people keep by hand. `wanted` says in words which header passes the test."""
    try:
        if format_suffix(path) in WORKBOOKS:
            return open_list_sheet(path, is_header)
        return open_csv_list(path, is_header)
    except NoSuchHeader as error:
        raise StreamAdError(f"no line names the columns; it needs {wanted}") from error


@contextmanager
def errors_naming(path: Path) -> Iterator[None]:
    """Turn every failure to read a file, within the block, into a `StreamAdError` that names the file."""
    try:
        yield
    except StreamAdError as error:
        if cause := other_contents(path):
            raise StreamAdError(f"{path}: {cause}") from error
        hint = " (such settings go under [recording] in a --config file)" if " recording." in str(error) else ""
        raise StreamAdError(f"{path}: {error}{hint}") from error
    except _READ_ERRORS as error:
        if cause := other_contents(path):
            raise StreamAdError(f"{path}: {cause}") from error
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise StreamAdError(f"{path}: cannot be read: {cause}") from error
