"""Likelihood compensation of a stretch of a recording, with the rest of it as the reference."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from stream_ad.arrays import Floats
from stream_ad.compensation.black_box import input_names
from stream_ad.compensation.method import MOST_ROWS, likelihood_compensation
from stream_ad.compensation.result import Compensation
from stream_ad.errors import StreamAdError
from stream_ad.recordings.names import fold_name
from stream_ad.recordings.track import Track
from stream_ad.texts import without_codes
from stream_ad.wording import instant, listed


def explain_recording(
    model: Any, track: Track, target: str, inputs: Sequence[str], span_ms: range, hold: Sequence[str], **options: Any
) -> Compensation:
    """Explain the errors in predicting the column `target` during `span_ms`. `options` go to `likelihood_compensation`.

    `inputs` are columns in the model's order. Without them, they are those that the model names, or else all others.
    """
    stated = input_names(model)
    output = _column(target, track)
    if chosen := inputs or stated:
        columns = [_column(name, track) for name in chosen]
    else:
        columns = [name for name in track.sensors if name != output and name not in track.states]
    if output in columns or len(set(columns)) < len(columns):
        raise StreamAdError(f"the target and each input must be different columns, unlike {listed([output, *columns])}")
    if stated and len(stated) != len(columns):
        raise StreamAdError(f"the model takes {len(stated)} inputs, so give an --input for each of {', '.join(stated)}")
    names = stated or columns

    def observations(rows: Floats) -> tuple[Any, Floats]:
        """Split rows, whose first column is the target, into `x` and `y`."""
        x = pl.DataFrame(rows[:, 1:], names, orient="row") if stated else rows[:, 1:]
        return x, rows[:, 0]

    inside, outside = _split(track, [track.sensors.index(name) for name in (output, *columns)], span_ms)
    # An input to hold may be called as its column is, or as the model calls it.
    by_folded_name = dict(zip(map(fold_name, [*columns, *names]), names * 2, strict=True))
    result = likelihood_compensation(
        model,
        *observations(inside),
        names=names,
        reference=observations(outside) if len(outside) else None,
        hold=[by_folded_name.get(fold_name(name), name) for name in hold],
        **options,
    )
    order = [] if stated or inputs else [f"The model was given these inputs, in this order: {', '.join(columns)}."]
    return replace(result, assumptions=[*order, *result.assumptions])


def _column(name: str, track: Track) -> str:
    """The sensor that `name` means, however it is spelt."""
    if name in track.sensors:
        return name
    for sensor in track.sensors:
        if fold_name(sensor) == fold_name(name):
            return sensor
    raise StreamAdError(f"there is no column of numbers called {name!r}, only {listed(track.sensors, 20)}")


def _split(track: Track, columns: list[int], span_ms: range) -> tuple[Floats, Floats]:
    """[row, column]: the rows in the span, and an even sample of the complete ones outside it."""
    inside = []
    outside = []
    sampled_share = MOST_ROWS / track.spool.rows
    random = np.random.default_rng(0)
    for times_ms, values, _ in track.chunks(MOST_ROWS):
        rows = without_codes(values[:, columns])
        within = (times_ms >= span_ms.start) & (times_ms < span_ms.stop)
        inside.append(rows[within])
        outside.append(rows[~within & np.isfinite(rows).all(1) & (random.random(len(rows)) < sampled_share)])
        if sum(map(len, inside)) > MOST_ROWS:
            raise StreamAdError(f"at most {MOST_ROWS:,} rows are explained together; choose them with --from and --to")
    if not sum(map(len, inside)):
        span = f"{instant(track.spool.start_ms)} to {instant(track.spool.end_ms)}"
        raise StreamAdError(f"no row lies between --from and --to; the recording is from {span}")
    return np.concatenate(inside), np.concatenate(outside)
