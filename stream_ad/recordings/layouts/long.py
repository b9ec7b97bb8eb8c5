"""Reads long tables, which have a line for each value of each tag.

The values are sorted by time in a spool, and then go through the aligner as a live source's values do.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from stream_ad.aligning.aligner import Aligner
from stream_ad.aligning.tags import Tag, TagRules
from stream_ad.errors import StreamAdError
from stream_ad.readings import Readings
from stream_ad.recordings.clocks.findings import stray_warning
from stream_ad.recordings.clocks.of_tags import TAG_COLUMNS, TagClocks, part_by_clocks
from stream_ad.recordings.layouts.numbers import NumberReader, count_text
from stream_ad.recordings.layouts.roles import ColumnRoles
from stream_ad.recordings.layouts.tag_texts import TagTexts
from stream_ad.recordings.layouts.timed_rows import timed_rows
from stream_ad.recordings.names import fold_name
from stream_ad.recordings.quantities.cells import Owners, QuantityReader
from stream_ad.recordings.quantities.ledger import Sensor, UnitLedger
from stream_ad.recordings.recordings import Recordings, SourceNotes
from stream_ad.recordings.spool import Spool
from stream_ad.recordings.table import BATCH_CELLS, Table
from stream_ad.recordings.units import tidy_unit
from stream_ad.wording import counted, duration, listed

MOST_TAGS = 1 << 18
ROUND_PERIODS_S = (0.01, 0.02, 0.05, 0.1, 0.2, 0.25, 0.5, 1, 2, 5, 10, 15, 20, 30, 60, 120, 300, 600, 900, 1800, 3600)
# Besides OPC's 192, the number that means "good" to the systems that give their quality column this name.
_GOOD_NUMBERS = {"validity": "1", "status": "0", "statuscode": "0"}


def read_long(
    table: Table, roles: ColumnRoles, default_asset: str, recordings: Recordings, notes: SourceNotes, ledger: UnitLedger
) -> NumberReader:
    """Add the table's rows to `recordings`, and return the number reader, which knows what it could not read."""
    settings = recordings.settings
    reader = NumberReader(table, roles.values, settings.recording.decimal_mark)
    spool = Spool(recordings.store)
    tag_codes: dict[Tag, int] = {}
    tag_texts = TagTexts(recordings, default_asset)
    quantities = QuantityReader(ledger, reader, notes.name)
    rules = TagRules(settings.aligner.rules, default_asset)
    bad_qualities: Counter[str] = Counter()
    units: dict[int, list[str]] = defaultdict(list)  # by tag code
    for batch in timed_rows(table, roles, settings.recording, notes):
        codes = _encode_tags(batch.select(roles.series_columns), tag_codes)
        tags = list(tag_codes)
        owners = Owners(codes.cast(pl.Int64), partial(_sensor_of, tags, rules))
        read_plain = partial(tag_texts.read, reader, columns=roles.values, codes=codes, tags=tags)
        values = quantities.read(batch, roles.values[0], roles.unit, owners, read_plain)
        if roles.quality is not None:
            qualities = batch[str(roles.quality)].cast(pl.String).str.strip_chars().fill_null("")
            is_bad = ~is_good(qualities, table.names[roles.quality], settings.recording.good_quality)
            for quality, count in qualities.filter(is_bad).value_counts().iter_rows():
                count_text(bad_qualities, quality, count)
            values = values.set(is_bad, None)
        if roles.unit is not None:
            _gather_units(codes, batch[str(roles.unit)], units)
        spool.add(TAG_COLUMNS, batch["time_ms"].to_numpy(), np.column_stack([codes, values.to_numpy()]))

    if bad_qualities:
        problem = f"{counted(bad_qualities.total(), 'value')} of bad quality ({listed(sorted(bad_qualities))})"
        if bad_qualities.total() == spool.rows:
            raise StreamAdError(f"it has only {problem}; list the good codes in recording.good_quality")
        notes.warnings.append(f"{problem} count as missing; recording.good_quality lists the good codes")

    tags = list(tag_codes)
    period_s = settings.aligner.period_s or _usual_period_s(spool)
    aligner = Aligner(settings.aligner, settings.limits, default_asset, period_s, recordings.ignores)
    clocks = part_by_clocks(spool, recordings.store, len(tags), lambda code: aligner.asset_of(tags[code]))
    if clocks.strays:
        notes.warnings.append(stray_warning(clocks.strays, "value"))
    # Rows are chosen only once aligned, since a tag that seldom changes may have its last value before the span.
    recordings.add_readings(_aligned_rows(spool, tags, aligner, clocks), notes.within)
    for tag, code in tag_codes.items():
        if code in units and (target := rules.target(tag)):
            for unit in units[code]:
                recordings.state_units(target.asset, {target.sensor: unit})
    notes.facts["layout"] = (
        f"long: {counted(spool.rows, 'value')} of {counted(len(tag_codes), 'tag')} in {table.title(roles.tag or 0)!r}, "
        f"aligned to rows every {duration(period_s * 1000)}"
    )
    for reason, count in aligner.left_out.items():
        notes.warnings.append(f"left out {counted(count, 'value')} {reason}, such as {aligner.examples[reason]!r}")
    return reader


def _sensor_of(tags: list[Tag], rules: TagRules, code: int) -> Sensor | None:
    target = rules.target(tags[code])
    return (target.asset, target.sensor) if target else None


def is_good(qualities: pl.Series, column_name: str, good_codes: tuple[str | int, ...] | None) -> pl.Series:
    """Which cells of a quality column are good, by `good_codes` or else by the usual ones. An empty cell always is."""
    text = qualities.str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".0")
    if good_codes is not None:
        return text.is_in(["", *(str(code).lower() for code in good_codes)])
    good_number = _GOOD_NUMBERS.get(fold_name(column_name), "192")
    return text.is_in(["", "ok", "true", "192", good_number]) | text.str.starts_with("good")


def _encode_tags(tags: pl.DataFrame, tag_codes: dict[Tag, int]) -> pl.Series:
    """Each row's code in `tag_codes`, which gains the new tags. The columns are the asset, if any, and the tag."""
    distinct = tags.unique(maintain_order=True)
    codes = []
    for names in distinct.iter_rows():
        tag = names if len(names) == 2 else names[0]
        codes.append(tag_codes.setdefault(tag, len(tag_codes)))
    if len(tag_codes) > MOST_TAGS:
        raise StreamAdError(f"it has more than {MOST_TAGS:,} tags")
    coded = distinct.with_columns(code=pl.Series(codes, dtype=pl.Float64))
    return tags.join(coded, on=tags.columns, how="left", maintain_order="left")["code"]


def _gather_units(codes: pl.Series, cells: pl.Series, units: dict[int, list[str]]) -> None:
    """Add to each tag's `units`. Two are enough to show that it has more than one."""
    pairs = pl.DataFrame([codes.cast(pl.Int64), cells.cast(pl.String)]).unique(maintain_order=True)
    for code, cell in pairs.iter_rows():
        if (unit := tidy_unit(cell)) and unit not in units[code] and len(units[code]) < 2:
            units[code].append(unit)


def _usual_period_s(spool: Spool) -> float:
    """The median step between a tag's values early on, or the round period that is within a tenth of it."""
    first = next(spool.read(TAG_COLUMNS, BATCH_CELLS))
    codes = first.values[:BATCH_CELLS, 0]
    by_tag = np.argsort(codes, kind="stable")
    within_one_tag = np.diff(codes[by_tag]) == 0
    steps_ms = np.diff(first.times_ms[by_tag])[within_one_tag]
    period_s = float(np.quantile(steps_ms[steps_ms > 0], 0.5, method="lower")) / 1000 if steps_ms.any() else 1.0
    return next((round_s for round_s in ROUND_PERIODS_S if abs(period_s / round_s - 1) < 0.1), period_s)


def _aligned_rows(spool: Spool, tags: list[Tag], aligner: Aligner, clocks: TagClocks) -> Iterator[Readings]:
    """Each asset's rows in the order in which they were logged, so with both passes if its clock was set back."""
    for number in range(spool.passes):
        for chunk in spool.read_pass(number, TAG_COLUMNS, BATCH_CELLS):
            codes, values = chunk.values.T
            aligner.add(tags, codes.astype(np.intp), chunk.times_ms, values)
            yield from aligner.rows()
        for asset, set_backs in clocks.set_backs.items():
            if number < len(set_backs):
                yield from aligner.set_back(asset, set_backs[number].to_ms)
    yield from aligner.finish()
