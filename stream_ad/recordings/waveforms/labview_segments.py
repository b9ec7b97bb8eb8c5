"""Splits a LabVIEW measurement file into its segments' headers and their lines of values.

The file has a header of tagged lines, and then segments. A segment has a header of its own, with a value for each
channel, a line of headings that begins with `X_Value`, and its samples. Later segments may have no header.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple

from stream_ad.errors import StreamAdError
from stream_ad.recordings.formats.text import COMPRESSIONS, read_lines

BATCH_CHARACTERS = 1 << 22
MOST_TAGS = 1000  # of one header
END_OF_HEADER = "***end_of_header***"
X_HEADING = "x_value"
_FIRST_LINES = re.compile(rb"labview measurement\W+(?:\w+_version|separator)", re.IGNORECASE)
_TAGGED_LINE = re.compile(r'\n[ "]*((?:[^\W\d]|\*)[^\n]*)')
_BLANK_LINE = re.compile(r'\n[\t,;| "]*(?=\n|\Z)')
_SEPARATOR = re.compile(r"(?:writer_version|reader_version|separator)\"? *([\t,;|])", re.IGNORECASE)
_ESCAPED = re.compile(r"\\(09|0A|0D|2C|5C)", re.IGNORECASE)

Tags = dict[str, list[str]]  # by tag in lower case: all the cells of its line, so that the first is the tag


@dataclass(eq=False)
class Segment:
    """What stands above some lines of values."""

    separator: str
    file_tags: Tags
    tags: Tags
    headings: list[str]
    line: int  # of the headings

    def of_file(self, tag: str) -> str:
        return _cell(self.file_tags, tag, 1)

    def of_channel(self, tag: str, column: int) -> str:
        """With an X column for each channel, the header's values stand above the X or above the channel."""
        follows_own_x = column > 1 and self.headings[column - 1].lower() == X_HEADING
        return _cell(self.tags, tag, column) or (_cell(self.tags, tag, column - 1) if follows_own_x else "")


class ValueLines(NamedTuple):
    """Consecutive lines of one segment's values, none of them blank."""

    segment: Segment
    text: str  # with a line break before each
    lines: int


def is_labview_text(path: Path) -> bool:
    """Whether a file of any name and encoding begins as a LabVIEW measurement file does."""
    with COMPRESSIONS.get(path.suffix.lower(), open)(path, "rb") as file:
        return bool(_FIRST_LINES.search(file.read(2048).replace(b"\0", b"")))


def value_lines(text: IO[str], warnings: list[str]) -> Iterator[ValueLines]:
    """All the file's values. Special blocks, which hold notes and the results of analyses, are passed over."""
    separator = ""
    file_tags: Tags | None = None
    tags: Tags = {}
    segment: Segment | None = None
    is_special = False
    for line, part, is_tagged in _parts(text):
        if not is_tagged:
            values = _BLANK_LINE.sub("", part)
            if values and not is_special:
                if segment is None and file_tags is None and not tags:
                    segment = _headerless(values, line)
                if segment is None and file_tags is not None:
                    raise StreamAdError(f"line {line}: no line of headings that begins with X_Value is above it")
                if segment:
                    yield ValueLines(segment, values, values.count("\n"))
            continue
        if not separator and (found := _SEPARATOR.match(part)):
            separator = found[1]
        cells = [_unescaped(cell.strip(' "')) for cell in part.split(separator or "\t")]
        tag = cells[0].lower()
        if is_special or tag == "***start_special***":
            is_special = tag != "***end_special***"
        elif tag == END_OF_HEADER:
            if file_tags is None:
                file_tags, tags = tags, {}
        elif tag.startswith("labview measurement"):  # again where files were joined
            file_tags, tags, segment = None, {}, None
        elif tag == X_HEADING:
            same_header = segment.tags if segment and "channels" not in tags else tags
            segment = Segment(separator or "\t", file_tags or {}, same_header, cells, line)
            tags = {}
        elif len(tags) < MOST_TAGS:
            tags[tag] = cells
    if segment is None:
        raise StreamAdError("it has no line of headings that begins with X_Value, as LabVIEW writes above the samples")
    if tags:
        warnings.append(f"left out what follows the last samples, such as {next(iter(tags.values()))[0][:40]!r}")


def _headerless(values: str, line: int) -> Segment:
    """LabVIEW can leave out all headers. The first column is then the time, and the channels have no names."""
    channels = values.split("\n", 2)[1].rstrip().count("\t")
    return Segment("\t", {}, {}, [X_HEADING, *(f"ch{number + 1}" for number in range(channels))], line)


def _parts(text: IO[str]) -> Iterator[tuple[int, str, bool]]:
    """Each tagged line, and each run of other lines: its first line's number, its text, and whether it is tagged."""
    line = 1
    while block := text.read(BATCH_CHARACTERS):
        block = "\n" + (block.removeprefix("\ufeff") + next(read_lines(text), "")).removesuffix("\n")
        for index, part in enumerate(_TAGGED_LINE.split(block)):
            is_tagged = index % 2 == 1
            if part:
                yield line, part, is_tagged
                line += 1 if is_tagged else part.count("\n")


def _cell(tags: Tags, tag: str, column: int) -> str:
    cells = tags.get(tag, [])
    return cells[column] if column < len(cells) else ""


def _unescaped(cell: str) -> str:
    """LabVIEW writes a separator or a line break within a text as its code, such as `\\2C`."""
    return _ESCAPED.sub(lambda code: chr(int(code[1], 16)), cell) if "\\" in cell else cell
