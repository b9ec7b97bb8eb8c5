"""A whole backtest: one or two trials, and the files that tell of them."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from stream_ad.backtest.charts import Charts
from stream_ad.backtest.folder import COMPARED, publishing
from stream_ad.backtest.report import render
from stream_ad.backtest.summary import summarise
from stream_ad.backtest.tables import Tables
from stream_ad.backtest.trial import Plan, Trial
from stream_ad.errors import StreamAdError
from stream_ad.learners.catalogue import column_names
from stream_ad.settings import Settings


def backtest(
    plan: Plan,
    configurations: Sequence[tuple[str, Settings]],
    out: Path,
    advance: Callable[[int], None] = lambda _: None,
) -> dict[str, Any]:
    """Run one named configuration, or two side by side, and return what went into summary.json."""
    trials: list[Trial] = []
    for name, settings in configurations:
        trials.append(Trial(name, settings, plan, Charts(plan.recordings, trials[0].charts if trials else None)))
    try:
        with publishing(out, comparing=len(trials) > 1) as draft:
            return _run(plan, trials, draft, advance)
    except OSError as error:
        raise StreamAdError(f"cannot write to {out}: {error.strerror or error}") from error


def _run(plan: Plan, trials: Sequence[Trial], draft: Path, advance: Callable[[int], None]) -> dict[str, Any]:
    for trial, folder in zip(trials, (draft, draft / COMPARED), strict=False):
        folder.mkdir(exist_ok=True)
        learners = (name for asset in plan.recordings.assets for name in column_names(trial.settings.for_asset(asset)))
        with Tables(folder, learners) as tables:
            trial.run(tables, advance)
    summary = summarise(plan, trials)
    (draft / "summary.json").write_text(json.dumps(summary, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
    with (draft / "report.html").open("w", encoding="utf-8") as report:
        report.writelines(render(summary, trials))
    return summary
