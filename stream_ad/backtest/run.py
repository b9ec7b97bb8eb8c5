"""Runs a whole backtest: one or two trials, and then the summary and the report."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from stream_ad.backtest.charts.selection import ReportCharts
from stream_ad.backtest.folder import COMPARED, DESCRIPTIONS, publishing
from stream_ad.backtest.plan import BacktestPlan
from stream_ad.backtest.report import render
from stream_ad.backtest.summary.record import summarise
from stream_ad.backtest.tables import ResultTables, write_descriptions
from stream_ad.backtest.trial import Trial
from stream_ad.errors import StreamAdError
from stream_ad.learners.catalogue import column_names
from stream_ad.settings import Settings


def backtest(
    plan: BacktestPlan,
    configurations: Sequence[tuple[str, Settings]],
    out: Path,
    advance: Callable[[int], None] = lambda _: None,
) -> dict[str, Any]:
    """Run one named configuration, or two side by side, and return what went into summary.json.

    The results appear in the folder `out`. `advance` is told of each number of rows that is done.
    """
    trials: list[Trial] = []
    for name, settings in configurations:
        charts = ReportCharts(plan.recordings, beside=trials[0].charts if trials else None)
        trials.append(Trial(name, settings, plan, charts))
    try:
        with publishing(out, comparing=len(trials) > 1) as draft:
            return _write_results(plan, trials, draft, advance)
    except OSError as error:
        raise StreamAdError(f"cannot write to {out}: {error.strerror or error}") from error


def _write_results(
    plan: BacktestPlan, trials: Sequence[Trial], draft: Path, advance: Callable[[int], None]
) -> dict[str, Any]:
    for trial, folder in zip(trials, (draft, draft / COMPARED), strict=False):
        folder.mkdir(exist_ok=True)
        learners = (name for settings in trial.asset_settings.values() for name in column_names(settings))
        with ResultTables(folder, learners) as tables:
            trial.run(tables, advance)
        if trial.described:
            write_descriptions(folder / DESCRIPTIONS, trial.described)
    summary = summarise(plan, trials)
    (draft / "summary.json").write_text(json.dumps(summary, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")
    with (draft / "report.html").open("w", encoding="utf-8") as report:
        report.writelines(render(summary, trials, plan.models))
    return summary
