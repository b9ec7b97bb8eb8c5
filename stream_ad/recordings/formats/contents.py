"""Says what a file really holds, when that is not what its name says."""

import re
from pathlib import Path

from stream_ad.recordings.formats.suffixes import PARQUET, WORKBOOKS, format_suffix, is_json
from stream_ad.recordings.formats.text import COMPRESSIONS

_SAVE_AS_CSV = "export the readings as CSV"
# How a file begins, what it then is, and the suffixes under which that is read. The first that fits counts.
_BINARY: list[tuple[bytes, str, tuple[str, ...]]] = [
    (rb"PK\x03\x04.*(\[Content_Types\]|xl/|_rels/|docProps/)", "an Excel workbook", (".xlsx", *WORKBOOKS)),
    (rb"PK\x03\x04.*opendocument", "an OpenDocument workbook", (".ods", *WORKBOOKS)),
    (rb"PK\x03\x04", "a zip archive", (".zip", *WORKBOOKS)),
    (rb"\xd0\xcf\x11\xe0", "an old or a password-protected Excel workbook", (".xls", *WORKBOOKS)),
    (rb"PAR1\x15", "a Parquet file", PARQUET),
    (rb"\x1f\x8b", "compressed with gzip", (".gz",)),
    (rb"BZh\d1AY", "compressed with bzip2", (".bz2",)),
    (rb"\xfd7zXZ", "compressed with xz", (".xz",)),
    (rb"TDSm.\0", "a TDMS file", (".tdms",)),
    (rb"RIFF....WAVE", "a WAV file", (".wav",)),
    (rb"%PDF-", "a PDF document", ()),
    (rb"SQLite format 3", "an SQLite database", ()),
    (rb"\x89HDF", "an HDF5 file", ()),
    (rb"MATLAB \d\.\d MAT", "a MATLAB file", ()),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a", "a picture", ()),
    (rb'"TOB[123]"', "a Campbell logger's binary table", ()),
]
_NO_TABLE = [
    (
        rb"<(!doctype html|html|head|body|table|meta)\b",
        f"it is a web page (HTML), as a failed download is; {_SAVE_AS_CSV}",
    ),
    (rb"<\?xml", f"it is XML; {_SAVE_AS_CSV}"),
    (rb"version https://git-lfs", "it is only Git LFS's pointer to the file; fetch the file with git lfs pull"),
]


def other_contents(path: Path) -> str | None:
    """Why the file cannot be read under its name, or `None` if its first bytes give no reason."""
    try:
        with path.open("rb") as file:
            start = file.read(2048)
    except OSError:
        return None
    suffix = path.suffix.lower()
    is_meant_as_text = suffix not in (*COMPRESSIONS, *WORKBOOKS, *PARQUET)
    for pattern, kind, suffixes in _BINARY:
        if re.match(pattern, start, re.DOTALL):
            if suffix in suffixes:
                return None
            cure = f"end its name in {suffixes[0]}" if suffixes else _SAVE_AS_CSV
            return f"it is {'not text, but ' if is_meant_as_text else ''}{kind}; {cure}"

    text = start.lstrip(b"\xef\xbb\xbf\xff\xfe").replace(b"\0", b"").lstrip()
    for pattern, cause in _NO_TABLE:
        if re.match(pattern, text, re.IGNORECASE):
            return cause
    if not is_json(path) and re.match(rb'(\[\s*)?\{\s*"', text):
        return f"it is JSON; if each line is an object, end its name in .jsonl, and otherwise {_SAVE_AS_CSV}"
    if is_meant_as_text:
        return None
    if not start:
        return "it is empty"
    if re.search(rb"[\x01-\x08\x0e-\x1a]", text):
        return None
    return f"cannot be read as {suffix}, since it is plain text; end its name in {_text_suffix(path)}"


def _text_suffix(path: Path) -> str:
    return format_suffix(path) if path.suffix.lower() in COMPRESSIONS and format_suffix(path) else ".csv"
