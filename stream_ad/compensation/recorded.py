"""Likelihood compensation of a stretch of a recording, with the rest of it as the reference."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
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
from stream_ad.wording import instant, listed

VERSION = 1


def explain_recording(
    model: Any, track: Track, target: str, inputs: Sequence[str], span_ms: range, hold: Sequence[str], **options: Any
) -> Compensation:
    """`inputs` are columns in the model's order. Without them, they are those that it names, or else all others."""
    stated, output = input_names(model), _column(target, track)
    columns = [_column(name, track) for name in inputs or stated or track.sensors if inputs or stated or name != output]
    if output in columns or len(set(columns)) < len(columns):
        raise StreamAdError(f"the target and each input must be different columns, unlike {listed([output, *columns])}")
    if stated and len(stated) != len(columns):
        raise StreamAdError(f"the model takes {len(stated)} inputs, so give an --input for each of {', '.join(stated)}")
    names = stated or columns

    def observations(rows: Floats) -> tuple[Any, Floats]:
        return pl.DataFrame(rows[:, 1:], names, orient="row") if stated else rows[:, 1:], rows[:, 0]

    inside, outside = _split(track, [track.sensors.index(name) for name in (output, *columns)], span_ms)
    spelt = dict(zip(map(fold_name, [*columns, *names]), names * 2, strict=True))
    found = likelihood_compensation(
        model,
        *observations(inside),
        names=names,
        reference=observations(outside) if len(outside) else None,
        hold=[spelt.get(fold_name(name), name) for name in hold],
        **options,
    )
    order = [] if stated or inputs else [f"The model was given these inputs, in this order: {', '.join(columns)}."]
    return replace(found, assumptions=[*order, *found.assumptions])


def table(found: Compensation) -> Iterator[str]:
    width, alone = max(map(len, ["input", *found.responsibility])), found.explained_alone
    yield f"{'input':{width}}  responsibility  in spreads  alone"
    for name, shift in found.responsibility.items():
        yield f"{name:{width}}  {shift:+z14.4g}  {shift / found.spread[name]:+z10.2f}  {alone[name]:z5.0%}"


def save(found: Compensation, out: Path) -> Path:
    """Write the numbers and the plot, and return the plot's path."""
    alone = found.explained_alone
    record = {
        "version": VERSION,
        "rows": len(found.actual),
        "sigma": found.sigma[0],
        "explained": found.explained,
        "inputs": [
            {"name": name, "responsibility": shift, "spread": found.spread[name], "explained_alone": alone[name]}
            for name, shift in found.responsibility.items()
        ],
        "findings": list(found.findings()),
        "assumptions": found.assumptions,
    }
    try:
        out.mkdir(parents=True, exist_ok=True)
        (out / "explanation.json").write_text(json.dumps(record, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
        found.plot().write_html(page := out / "explanation.html", config={"displayModeBar": False})
    except OSError as error:
        raise StreamAdError(f"cannot write to {out}: {error.strerror or error}") from error
    return page


def _column(name: str, track: Track) -> str:
    found = name if name in track.sensors else next((c for c in track.sensors if fold_name(c) == fold_name(name)), None)
    if found is None:
        raise StreamAdError(f"there is no column of numbers called {name!r}, only {listed(track.sensors, 20)}")
    return found


def _split(track: Track, columns: list[int], span_ms: range) -> tuple[Floats, Floats]:
    """[row, column]: the rows in the span, and an even sample of the complete ones outside it."""
    inside, outside = [], []
    share, random = MOST_ROWS / track.spool.rows, np.random.default_rng(0)
    for times_ms, values, _ in track.chunks(MOST_ROWS):
        rows, within = values[:, columns], (times_ms >= span_ms.start) & (times_ms < span_ms.stop)
        inside.append(rows[within])
        outside.append(rows[~within & np.isfinite(rows).all(1) & (random.random(len(rows)) < share)])
        if sum(map(len, inside)) > MOST_ROWS:
            raise StreamAdError(f"at most {MOST_ROWS:,} rows are explained together; choose them with --from and --to")
    if not sum(map(len, inside)):
        span = f"{instant(track.spool.start_ms)} to {instant(track.spool.end_ms)}"
        raise StreamAdError(f"no row lies between --from and --to; the recording is from {span}")
    return np.concatenate(inside), np.concatenate(outside)
