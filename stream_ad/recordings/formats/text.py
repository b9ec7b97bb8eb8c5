"""Reads a text file, which may be compressed, in whichever of the usual encodings it has."""

import bz2
import gzip
import io
import lzma
import math
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import charset_normalizer

from stream_ad.errors import StreamAdError

LONGEST_LINE = 1 << 22
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # the first that fits, since nearly any bytes fit the last
ENCODING_BYTES = 1 << 16  # from which the encoding is judged


def _open_only_member(path: Path, mode: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        members = [member for member in archive.namelist() if not member.endswith("/") and "__MACOSX" not in member]
        if len(members) != 1:
            raise StreamAdError(f"the archive holds {len(members)} files; unpack it, and give the folder")
        return archive.open(members[0])


COMPRESSIONS: dict[str, Callable[[Path, str], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_only_member,
}


def open_text(path: Path, encoding: str | None) -> io.TextIOWrapper:
    """Open a file as text. Without an `encoding`, its first bytes decide."""
    opener = COMPRESSIONS.get(path.suffix.lower(), open)
    if encoding is None:
        with opener(path, "rb") as file:
            head = file.read(ENCODING_BYTES).rstrip(bytes(range(128, 256)))  # without half a character
        fits = charset_normalizer.from_bytes(head, cp_isolation=ENCODINGS, threshold=math.inf)
        encoding = min((fit.encoding for fit in fits), key=ENCODINGS.index, default="utf_8")
    return io.TextIOWrapper(opener(path, "rb"), encoding, errors="replace")


def read_lines(text: IO[str]) -> Iterator[str]:
    """The remaining lines, without byte-order marks. A line too long to be a row raises, and is never held whole."""
    while line := text.readline(LONGEST_LINE):
        if len(line) == LONGEST_LINE:
            raise StreamAdError(f"a line is longer than {LONGEST_LINE:,} characters")
        yield line.removeprefix("\ufeff")
