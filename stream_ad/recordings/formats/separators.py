"""Finds what stands between a text file's columns: a mark such as a comma, or spaces."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import polars as pl

from stream_ad.errors import StreamAdError
from stream_ad.recordings.formats.head import HeadRow
from stream_ad.recordings.formats.outline import TIMES_AND_VALUES, Outline, find_outline

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}  # commas last: they may mark decimals
_WORD = r'"[^"]*"|\S+'
_WORD_OR_TIME = rf"[0-9]{{1,4}}[-/.][0-9A-Za-z]{{1,3}}[-/.][0-9]{{1,4}} +[0-9]{{1,2}}:[0-9]\S*(?: [AP]M)?|{_WORD}"


@dataclass(frozen=True)
class SplitHead:
    """A file's first lines, split in one way. Where spaces part the cells, they are first replaced by tabs."""

    lines: Sequence[str]
    separator: str
    cell_pattern: str | None = None  # of what stands between spaces

    @property
    def in_words(self) -> str:
        return "spaces" if self.cell_pattern else SEPARATORS.get(self.separator, repr(self.separator))

    def separated(self, text: str) -> str:
        """Whole lines of the file, with `separator` between their cells."""
        if self.cell_pattern is None:
            return text
        cells = pl.Series(text.split("\n")).str.extract_all(self.cell_pattern)
        return "\n".join(cells.list.join("\t"))

    @cached_property
    def rows(self) -> list[tuple[list[str], int]]:
        """Each row's cells and its last line, since a quoted cell can span several."""
        lines = self.lines
        if self.cell_pattern:
            text = re.sub(r"(?m)^# +", "#", "".join(lines))  # so that a comment's sign is no cell of its own
            lines = self.separated(text).split("\n")[: len(lines)]
        reader = csv.reader(_without_open_quotes(lines), delimiter=self.separator, skipinitialspace=True)
        return [(cells, reader.line_num) for cells in reader]

    @cached_property
    def head_rows(self) -> list[HeadRow]:
        return [HeadRow.of(index, cells) for index, (cells, _) in enumerate(self.rows)]

    @cached_property
    def outline(self) -> Outline | None:
        return find_outline(self.head_rows)


def split_head(lines: Sequence[str], separator: str | None) -> SplitHead:
    """Split the lines at the given separator, or else at the one that makes the best table of them."""
    if separator == " ":
        spaced = _split_at_spaces(lines)
        return spaced if _is_even(spaced) else SplitHead(lines, separator)
    if separator:
        return SplitHead(lines, separator)
    splits = [SplitHead(lines, mark) for mark in SEPARATORS if any(mark in line for line in lines)]
    if not any(map(_is_plainly_a_table, splits)):
        splits += filter(_is_even, [_split_at_spaces(lines)])
    best = max(map(_merit, splits), default=(False, 0))
    if not best[0]:
        return SplitHead(lines, _commonest_separator(lines))
    equals = [(split, split.outline) for split in splits if split.outline and _merit(split) == best]
    # At a decimal comma, the rows have one cell more than the header, as they would with row names.
    equals = [(split, outline) for split, outline in equals if outline.fits] or equals
    largest = max(outline.size for _, outline in equals)
    return next(split for split, outline in equals if 3 * outline.size >= largest)


def require_columns(split: SplitHead) -> None:
    """Raise with the cause if the header or the rows were not split, though they seem to hold several cells."""
    _require_one_separator(split)
    lines = [line.strip() for line in split.lines if line.strip() and not line.startswith("#")]
    last_rows = [row for row in split.head_rows if row.cells][-9:]
    if len(lines) < 2 or any(len(row.cells) > 1 for row in last_rows):
        return
    if split.outline and not any(re.search(r"\d[ :]+\S+ +[-\d]", row.first) for row in last_rows):
        return  # a single column
    counts = [Counter(re.sub(r"[\w.+-]", "", line)) for line in lines[-9:]]
    marks = [mark for mark in counts[-1] if all(count[mark] for count in counts) and mark not in '"']
    headed = [mark for mark in marks if any(mark in line for line in lines if not line[0].isdigit())]
    if split.separator in headed:
        raise StreamAdError(f"each line is one cell in quotes, with its {split.in_words} inside; remove the quotes")
    as_in_header = [mark for mark in headed if mark not in ":/" or lines[0].count(mark) == counts[-1][mark]]
    if mark := next((mark for mark in as_in_header if mark != " "), None):
        cure = "set recording.separator to that" if mark.isascii() else "replace that with commas"
        raise StreamAdError(f"its columns seem to be separated by {mark!r}, not by {split.in_words}; {cure}")
    if " " in marks and all(len(re.findall(r"(?<!\S)[-+]?\d", line)) > 1 for line in lines[-3:]):
        raise StreamAdError(
            "its columns seem to be separated by spaces, but its lines have different numbers of cells; "
            "put names that hold spaces in quotes and NA in empty cells, or save it with commas"
        )


def _require_one_separator(split: SplitHead) -> None:
    outline = split.outline
    if outline is None or outline.header is None or len(outline.header.cells) > 1 or outline.body.length < 3:
        return
    for mark, in_words in SEPARATORS.items():
        if mark != split.separator and outline.header.first.count(mark) + 1 == outline.body.length:
            raise StreamAdError(
                f"its header on line {outline.header.index + 1} has {in_words} between the names, "
                f"but its rows have {split.in_words}; make them the same"
            )


def _merit(split: SplitHead) -> tuple[bool, int]:
    """Whether the split gives a table with a header, and how sure that is."""
    outline = split.outline
    if outline is None or len(outline.body.columns) < 2:
        return False, 0
    return outline.fits or _is_short_of_one_name(outline), outline.weight or outline.kind


def _is_plainly_a_table(split: SplitHead) -> bool:
    """Whether a mark parts the header as it does the rows, so that the spaces in cells such as `pump 2` are text."""
    if _merit(split) >= (True, TIMES_AND_VALUES):
        return True
    outline = split.outline
    if outline is None or outline.header is None or outline.header.is_comment:
        return False
    return outline.fits and len(outline.header.cells) > 1 and outline.header.index + 1 == outline.body.start


def _split_at_spaces(lines: Sequence[str]) -> SplitHead:
    """A date and the time after it are one cell, unless the header has a name for each."""
    joined = SplitHead(lines, "\t", _WORD_OR_TIME)
    time_names = joined.outline.header.time_names if joined.outline and joined.outline.header else []
    are_apart = any(later == earlier + 1 for earlier, later in pairwise(time_names))
    return SplitHead(lines, "\t", _WORD) if are_apart else joined


def _is_even(spaced: SplitHead) -> bool:
    """Whether each row has a cell for each name. Spaces cannot show an empty cell, or which name has two words."""
    outline = spaced.outline
    if outline is None or outline.header is None:
        return False
    widths = {row.length for row in outline.body.rows[:-1] or outline.body.rows}
    return widths in ({outline.header.length}, {outline.header.length + 1})


def _is_short_of_one_name(outline: Outline) -> bool:
    return outline.header is not None and outline.is_adjacent and outline.header.length + 1 == outline.body.length


def _commonest_separator(lines: Sequence[str]) -> str:
    """The first of `SEPARATORS` that most of the last lines hold outside quotes."""
    data_lines = [line for line in lines if line.strip() and line[0] not in "#`"]
    unquoted = [re.sub(r'"[^"]*"', "", line).strip() for line in data_lines[-9:]]
    for separator in SEPARATORS:
        if 2 * sum(separator in line for line in unquoted) > len(unquoted):
            return separator
    return ","


def _without_open_quotes(lines: Sequence[str]) -> list[str]:
    """A quote that a comment or a title leaves open would swallow the lines after it."""
    odd = [index for index, line in enumerate(lines) if line.count('"') % 2]
    last_closing = max((index for index in odd if re.search(r'^[^"]*"\s*([,;|\t]|$)', lines[index])), default=0)
    left_open = {index for index in odd if index > last_closing or not last_closing or lines[index].startswith("#")}
    return [line.replace('"', "") if index in left_open else line for index, line in enumerate(lines)]
