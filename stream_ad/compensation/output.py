"""What `stream-ad explain` prints and saves."""

import json
from collections.abc import Iterator
from pathlib import Path

from stream_ad.compensation.result import Compensation
from stream_ad.errors import StreamAdError

VERSION = 1


def table_lines(result: Compensation) -> Iterator[str]:
    """A line for each input, most responsible first, below a header."""
    width = max(map(len, ["input", *result.responsibility]))
    alone = result.explained_alone
    yield f"{'input':{width}}  responsibility  in spreads  alone"
    for name, shift in result.responsibility.items():
        yield f"{name:{width}}  {shift:+z14.4g}  {shift / result.spread[name]:+z10.2f}  {alone[name]:z5.0%}"


def save(result: Compensation, out: Path) -> Path:
    """Write the numbers and the plot, and return the plot's path."""
    alone = result.explained_alone
    record = {
        "version": VERSION,
        "rows": len(result.actual),
        "sigma": result.sigma[0],
        "explained": result.explained,
        "inputs": [
            {"name": name, "responsibility": shift, "spread": result.spread[name], "explained_alone": alone[name]}
            for name, shift in result.responsibility.items()
        ],
        "findings": list(result.findings()),
        "assumptions": result.assumptions,
    }
    page = out / "explanation.html"
    try:
        out.mkdir(parents=True, exist_ok=True)
        (out / "explanation.json").write_text(json.dumps(record, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
        result.plot().write_html(page, config={"displayModeBar": False})
    except OSError as error:
        raise StreamAdError(f"cannot write to {out}: {error.strerror or error}") from error
    return page
