"""Reads cells as numbers, however a country or a spreadsheet spells them. Any other cell is missing, and is counted."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

import polars as pl

from stream_ad.errors import StreamAdError
from stream_ad.recordings.table import Table
from stream_ad.texts import SWITCH_WORDS

BLANK_WORDS = ["", "null", "none", "na", "n/a", "-"]
BLANK_STATES = [word for word in BLANK_WORDS if word != "none"]
KEPT_TEXTS = 100
_EITHER_MARK = r"^[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}$"  # a decimal mark to some, a thousands mark to others
_CLEARLY_DECIMAL_POINT = re.compile(r"^-?(0\.\d+|\d+\.(\d\d?|\d{4,}))$", re.MULTILINE)
_OTHER_MARK = {".": ",", ",": "."}
_SPELLINGS = {  # by decimal mark: a number, whose thousands may be set off by the other mark, a space or a quote
    mark: rf"^[-+]?(?:[0-9]*|[1-9][0-9]{{0,2}}(?:[{other} '][0-9]{{3}})+)(?:[{mark}][0-9]*)?(?:e[-+]?[0-9]+)?$"
    for mark, other in _OTHER_MARK.items()
}


class NumberReader:
    """Reads some of a table's columns as numbers. Without a `decimal_mark`, the columns' own cells decide it."""

    def __init__(self, table: Table, columns: Sequence[int], decimal_mark: str | None) -> None:
        self.stated_mark = decimal_mark or _find_decimal_mark(table, columns)  # `None` if no number shows it
        self.decimal_mark = self.stated_mark or "."
        # By column and text: the cells that held neither a number nor a blank.
        self.texts: dict[int, Counter[str]] = {column: Counter() for column in columns}

    def read(self, batch: pl.DataFrame, column: int, words: dict[str, float] = SWITCH_WORDS) -> pl.Series:
        """One column of a batch, with null for what is missing. `words` are the texts that stand for a number."""
        cells = batch[str(column)]
        if cells.dtype != pl.String:
            return cells.cast(pl.Float64)

        # A plain cast reads nearly every cell, and only the rest take the slow way.
        decimal_commas = self.decimal_mark == ","
        with_points = cells.str.replace(",", ".", literal=True) if decimal_commas else cells
        numbers = with_points.cast(pl.Float64, strict=False)
        if not decimal_commas and numbers.null_count() == cells.null_count():
            return numbers
        is_unusual = numbers.is_null() & cells.is_not_null()
        if decimal_commas:  # a point may then mark thousands
            is_unusual |= cells.str.contains(".", literal=True).fill_null(False)
        if not is_unusual.any():
            return numbers
        rows = is_unusual.arg_true()
        return numbers.scatter(rows, self._read_unusual(cells.gather(rows), column, words))

    def read_states(self, batch: pl.DataFrame, column: int, coded: Callable[[str], float]) -> pl.Series:
        """Likewise, where text is a state. `coded` gives its code."""
        cells = batch[str(column)]
        if cells.dtype != pl.String:
            return self.read(batch, column)
        distinct = cells.drop_nulls().unique(maintain_order=True)
        tidied = _tidy(distinct)
        numbers = parse_numbers(distinct, self.decimal_mark)
        values = [
            None if is_blank else coded(text) if number is None else number
            for text, number, is_blank in zip(distinct, numbers, tidied.is_in(BLANK_STATES), strict=True)
        ]
        return cells.replace_strict(distinct, values, default=None, return_dtype=pl.Float64).fill_nan(None)

    def _read_unusual(self, cells: pl.Series, column: int, words: dict[str, float]) -> pl.Series:
        counts = cells.value_counts(name="count").sort(cells.name)  # texts mostly repeat, and each is read once
        distinct = counts[cells.name]
        text = _tidy(distinct)
        numbers = (
            _parse(text, self.decimal_mark)
            .fill_null(_parse(text, _OTHER_MARK[self.decimal_mark]))
            .fill_null(text.cast(pl.Float64, strict=False))
            .fill_null(text.replace_strict(words, default=None, return_dtype=pl.Float64))
        )
        unread = counts.filter(numbers.is_null() & ~text.is_in(BLANK_WORDS))
        for written, count in unread.with_columns(pl.col(cells.name).str.strip_chars().str.head(40)).iter_rows():
            count_text(self.texts[column], written, count)
        return cells.replace_strict(distinct, numbers, return_dtype=pl.Float64)


def count_text(counts: Counter[str], text: str, count: int) -> None:
    """Add to the count of `text`. New texts beyond `KEPT_TEXTS` are counted together, which bounds the memory."""
    has_room = text in counts or len(counts) < KEPT_TEXTS
    counts[text if has_room else "…"] += count


def parse_numbers(cells: pl.Series, decimal_mark: str) -> pl.Series:
    """The cells as numbers. One that cannot be read with this decimal mark is read with the other."""
    text = _tidy(cells)
    return _parse(text, decimal_mark).fill_null(_parse(text, _OTHER_MARK[decimal_mark]))


def shown_marks(cells: pl.Series) -> Counter[str]:
    """By decimal mark: the cells that are numbers with that mark only."""
    text = _tidy(cells.filter(cells.str.contains("[.,]")))
    fits_point = text.str.contains(_SPELLINGS["."])
    fits_comma = text.str.contains(_SPELLINGS[","])
    return +Counter({".": int((fits_point & ~fits_comma).sum()), ",": int((fits_comma & ~fits_point).sum())})


def require_clear_marks(cells: pl.Series) -> None:
    """Raise if a comma in these cells may mark either decimals or thousands."""
    if example := _doubtful_example(cells):
        raise StreamAdError(
            f"the comma in numbers such as {example!r} may mark decimals or thousands; "
            'set recording.decimal_mark to "," or "."'
        )


def _doubtful_example(cells: pl.Series) -> str | None:
    text = _tidy(cells.filter(cells.str.contains(",", literal=True)))
    return next(iter(text.filter(text.str.contains(_EITHER_MARK))), None)


def _tidy(cells: pl.Series) -> pl.Series:
    """The cells stripped and in lower case, with the negative numbers `(5)`, `5-`, `- 5` and `−5` as `-5`."""
    text = cells.str.normalize("NFKC").str.strip_chars().str.to_lowercase().str.replace("−", "-", literal=True)
    text = text.str.replace(r"^([-+]) +([0-9])", "${1}${2}")
    return text.str.replace(r"^(?:\(([0-9][0-9., ]*)\)|([0-9][0-9., ]*)-)$", "-${1}${2}")


def _parse(text: pl.Series, decimal_mark: str) -> pl.Series:
    """The numbers that are spelt with this decimal mark, and null for any other cell."""
    bare = text.str.replace_many([decimal_mark, _OTHER_MARK[decimal_mark], " ", "'"], [".", "", "", ""])
    return bare.cast(pl.Float64, strict=False).set(~text.str.contains(_SPELLINGS[decimal_mark]), None)


def _find_decimal_mark(table: Table, columns: Sequence[int]) -> str | None:
    """Read on until some number can be read in one way only."""
    sample = "\n".join(cell for column in columns for cell in table.sample[column])
    if "," not in sample and _CLEARLY_DECIMAL_POINT.search(sample):
        return "."
    doubtful_example = None
    for cells in table.text_cells(columns):
        if marks := shown_marks(cells):
            return "." if marks["."] >= marks[","] else ","
        doubtful_example = doubtful_example or _doubtful_example(cells)
    require_clear_marks(pl.Series([doubtful_example], dtype=pl.String))
    return None
