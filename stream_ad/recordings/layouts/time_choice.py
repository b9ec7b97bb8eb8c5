"""Among several time columns of one table, chooses the one that orders its rows."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from stream_ad.recordings.table import SAMPLE_ROWS, Table
from stream_ad.recordings.times.metadata_zone import zone_in_heading
from stream_ad.recordings.times.row_times import RowTimes
from stream_ad.recordings.times.spellings import is_time_name

JUDGED_ROWS = 2000
# Words for the time of something within a row's interval, and for when a row was handled rather than measured.
_EXTREME = r"t?max(imum)?|t?min(imum)?|tmx|tmn|peak|high(est)?|low(est)?|gust|sunrise|sunset"
_HANDLING = (
    r"(creat|updat|modifi|receiv|ingest|insert|export|import|upload|download|sync|stor|sav|process|generat|publish)"
    r"(e|ed|ion|ation)?|arriv(al|ed)|server|written|printed|calibrat(ed|ion)|maintenance|serviced?|due|next|expir\w+"
)
_INTERVAL = r"start|begin(ning)?|from|end(ing)?|stop|to|until|von|bis|beginn|ende|local|utc|gmt"


class _Merits(NamedTuple):
    """How well one candidate dates the first rows. All are shares, from 0 to 1."""

    time: RowTimes
    filled: float
    distinct: float  # of the rows, those that differ from all others in their time or their series
    in_order: float  # of the steps within a series, those that go the way that most do
    regular: float  # of the steps, those that are as long as the usual one
    is_aside: bool  # by its name, a time of something else than the row
    is_plain: bool  # by its name, just the time
    has_zone: bool


def names_an_extreme(name: str) -> bool:
    """Whether a name is such as `AirTC_TMx` or `Time of max`. That of `Time (hh:min)` is not."""
    return _has_word(re.sub(r"\(.*:.*\)|\[.*:.*\]|:min", "", name), _EXTREME)


def names_a_part_of_a_row(name: str) -> bool:
    """Whether a time column's name says how it belongs to the same rows as another, as `End` and `Updated` do."""
    return names_an_extreme(name) or _has_word(name, f"{_HANDLING}|{_INTERVAL}")


def has_zone(table: Table, time: RowTimes, rows: pl.DataFrame) -> bool:
    """Whether a column's heading names a zone, or its cells in these rows do."""
    clock = time.read_clock(rows.head(SAMPLE_ROWS))
    return bool(clock["offset_ms"].count() or clock["zone_text"].count() or zone_in_heading(table, time.columns))


def ordering_time(table: Table, candidates: Sequence[RowTimes], text_columns: Sequence[int]) -> RowTimes:
    """The best of the candidates, and the first of equals. `text_columns` may tell interleaved series apart."""
    rows = _first_rows(table, JUDGED_ROWS)
    series = [name for name in map(str, text_columns) if 2 * rows[name].n_unique() <= len(rows)]
    merits = [_merits(table, time, rows, series) for time in candidates]

    most_filled = max(each.filled for each in merits)
    merits = [each for each in merits if each.filled >= 0.8 * most_filled]
    # Rows may repeat a plain time because they are of several assets that have numbers for names.
    most_distinct = max(each.distinct for each in merits)
    is_fine = [2 * each.distinct > most_distinct for each in merits]
    has_fine_rival = any(fine and not each.is_aside for fine, each in zip(is_fine, merits, strict=True))
    merits = [
        each
        for fine, each in zip(is_fine, merits, strict=True)
        if fine or (each.is_plain and each.regular and not has_fine_rival)
    ]
    if any(each.is_plain for each in merits):
        merits = [each for each in merits if not each.is_aside]
    most_in_order = max(each.in_order for each in merits)
    merits = [each for each in merits if each.in_order >= most_in_order - 0.2]
    return max(merits, key=lambda each: _rank(each, table)).time


def _first_rows(table: Table, count: int) -> pl.DataFrame:
    """The table's first rows, however small its batches are."""
    heads = []
    for batch in table.batches():
        heads.append(batch.head(count))
        count -= len(batch)
        if count <= 0:
            break
    return pl.concat(heads)


def _rank(merits: _Merits, table: Table) -> tuple[float, ...]:
    """Text comes before a count since 1970, which loggers often make of local time, unless the text is called local."""
    is_local = _has_word(table.names[merits.time.columns[0]], "local(ized)?") and not merits.has_zone
    is_text = merits.time.unit is None
    order = round(merits.in_order * 5), round(merits.regular * 5)
    return not merits.is_aside, not is_local, is_text, merits.has_zone, *order, merits.is_plain


def _merits(table: Table, time: RowTimes, rows: pl.DataFrame, series: list[str]) -> _Merits:
    clock = time.read_clock(rows)
    timed = rows.select(series).hstack(clock) if series else clock
    timed = timed.drop_nulls("wall_ms").with_columns(pl.col("wall_ms") - pl.col("offset_ms").fill_null(0))
    step_ms = pl.col("wall_ms").diff()
    steps_ms = timed.select(step_ms.over(series) if series else step_ms).to_series().drop_nulls()
    moves_ms = steps_ms.filter(steps_ms != 0)
    against = int(min((moves_ms > 0).sum(), (moves_ms < 0).sum()))
    usual_ms = moves_ms.abs().median()
    as_usual = int(((moves_ms.abs() / usual_ms - 1).abs() < 0.02).sum()) if len(moves_ms) else 0

    name = table.names[time.columns[0]]
    is_aside = names_an_extreme(name) or _has_word(name, _HANDLING)
    return _Merits(
        time,
        filled=len(timed) / len(rows),
        distinct=timed.select("wall_ms", *series).n_unique() / len(rows),
        in_order=1 - against / max(1, len(moves_ms)),
        regular=as_usual / max(1, len(moves_ms)),
        is_aside=is_aside,
        is_plain=is_time_name(name) and not is_aside,
        has_zone=has_zone(table, time, rows),
    )


def _has_word(name: str, pattern: str) -> bool:
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name) + re.findall("[A-Za-z]+", name)
    return any(re.fullmatch(pattern, word, re.IGNORECASE) for word in words)
