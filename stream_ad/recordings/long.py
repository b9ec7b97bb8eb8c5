"""Tables with a row for each value of each tag. They go through the aligner, as a live source's values do."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import polars as pl

from stream_ad.aligning.aligner import Aligner
from stream_ad.aligning.tags import Tag
from stream_ad.errors import StreamAdError
from stream_ad.readings import Readings
from stream_ad.recordings.layout import Layout
from stream_ad.recordings.numbers import KEPT_TEXTS, Numbers
from stream_ad.recordings.recordings import Account, Recordings
from stream_ad.recordings.rows import timed_rows
from stream_ad.recordings.spool import Spool
from stream_ad.recordings.table import BATCH_CELLS, Table, plain
from stream_ad.wording import counted, duration, listed

COLUMNS = ("tag", "value")
MOST_TAGS = 1 << 18
ROUND_PERIODS_S = (0.01, 0.02, 0.05, 0.1, 0.2, 0.25, 0.5, 1, 2, 5, 10, 15, 20, 30, 60, 120, 300, 600, 900, 1800, 3600)


def read_long(table: Table, layout: Layout, asset: str, recordings: Recordings, account: Account) -> Numbers:
    settings = recordings.settings
    numbers = Numbers(table, layout.values, settings.recording.decimal_mark)
    spool = Spool(recordings.store)
    tags: dict[Tag, int] = {}
    bad: Counter[str] = Counter()
    for batch in timed_rows(table, layout, settings.recording, account):
        values = batch.select(pl.coalesce(numbers.read(batch, column) for column in layout.values)).to_series()
        if layout.quality is not None:
            codes = batch[str(layout.quality)].cast(pl.String).str.strip_chars().fill_null("")
            good = _good(codes, table.names[layout.quality], settings.recording.good_quality)
            for code, count in codes.filter(~good).value_counts().iter_rows():
                bad[code if code in bad or len(bad) < KEPT_TEXTS else "…"] += count
            values = values.set(~good, None)
        block = np.column_stack([_number_tags(batch, layout, tags), values.to_numpy()])
        spool.add(COLUMNS, batch["time_ms"].to_numpy(), block)
    if bad:
        problem = f"{counted(bad.total(), 'value')} of bad quality ({listed(sorted(bad))})"
        if bad.total() == spool.rows:
            raise StreamAdError(f"it has only {problem}; list the good codes in recording.good_quality")
        account.warnings.append(f"{problem} count as missing; recording.good_quality lists the good codes")

    period_s = settings.aligner.period_s or _period_s(spool)
    aligner = Aligner(settings.aligner, settings.limits, asset, period_s)
    recordings.add_readings(_aligned(spool, list(tags), aligner))
    account.facts["layout"] = (
        f"long: {counted(spool.rows, 'value')} of {counted(len(tags), 'tag')} in {table.title(layout.tag or 0)!r}, "
        f"aligned to rows every {duration(period_s * 1000)}"
    )
    for reason, count in aligner.left_out.items():
        account.warnings.append(f"left out {counted(count, 'value')} {reason}, such as {aligner.examples[reason]!r}")
    return numbers


def _good(codes: pl.Series, column: str, given: tuple[str | int, ...] | None) -> pl.Series:
    """An empty cell is good. A number means what it does to the systems that give a column this name."""
    text = codes.str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".0")
    if given is not None:
        return text.is_in(["", *(str(code).lower() for code in given)])
    number = {"validity": "1", "status": "0", "statuscode": "0"}.get(plain(column), "192")
    return text.is_in(["", "ok", "true", "192", number]) | text.str.starts_with("good")


def _number_tags(batch: pl.DataFrame, layout: Layout, tags: dict[Tag, int]) -> pl.Series:
    """Each row's place in `tags`, which gains the new ones."""
    keys = [str(column) for column in (layout.asset, layout.tag) if column is not None]
    met = batch.select(keys).unique(maintain_order=True)
    places = [tags.setdefault(key if len(key) == 2 else key[0], len(tags)) for key in met.iter_rows()]
    if len(tags) > MOST_TAGS:
        raise StreamAdError(f"it has more than {MOST_TAGS:,} tags")
    met = met.with_columns(place=pl.Series(places, dtype=pl.Float64))
    return batch.select(keys).join(met, on=keys, how="left", maintain_order="left")["place"]


def _period_s(spool: Spool) -> float:
    """The median step between a tag's values early on, or the round period that is within a tenth of it."""
    times_ms, values = next(spool.read(COLUMNS, BATCH_CELLS))
    tags, times_ms = values[:BATCH_CELLS, 0], times_ms[:BATCH_CELLS]
    order = np.argsort(tags, kind="stable")
    steps = np.diff(times_ms[order])[np.diff(tags[order]) == 0]
    period_s = float(np.quantile(steps[steps > 0], 0.5, method="lower")) / 1000 if steps.any() else 1.0
    return next((round_s for round_s in ROUND_PERIODS_S if abs(period_s / round_s - 1) < 0.1), period_s)


def _aligned(spool: Spool, tags: list[Tag], aligner: Aligner) -> Iterator[Readings]:
    for times_ms, values in spool.read(COLUMNS, BATCH_CELLS):
        aligner.add(tags, values[:, 0].astype(np.intp), times_ms, values[:, 1])
        yield from aligner.rows()
    yield from aligner.finish()
