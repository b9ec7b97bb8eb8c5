"""Renders a monthly report as one HTML file, which needs no script and nothing from elsewhere."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from importlib.resources import files
from statistics import median
from typing import NamedTuple, get_args

import jinja2

from stream_ad.alarms.commands import kind_in_words
from stream_ad.alarms.records import Priority
from stream_ad.branches import levels_of
from stream_ad.console.live.asset import natural_order
from stream_ad.console.report.calls import Call
from stream_ad.console.report.cover import MonthCover, Spent
from stream_ad.console.report.figures import Figures, MonthReport
from stream_ad.wording import UNITS_MS, counted, duration, listed, two_digits

WORST_ASSETS = 10
MOST_BRANCHES = 50
MOST_CASES = 200

# How an asset's time is spent: a title, and what that means.
SPENT: dict[Spent, tuple[str, str]] = {
    "watched": ("Watched", "Scored, and able to call"),
    "off": ("Off", "The machine was stopped"),
    "settling": ("Settling", "After a start, before a stop, or between two modes"),
    "warming_up": ("Warming up", "Its model was still being learnt"),
    "adopting": ("Learning a change", "Only partly watched, after an acceptance or a hand-over"),
    "shelved": ("Shelved", "Scored, but an anomaly would have called nobody"),
    "out_of_service": ("Out of service", "Taken out by an operator"),
    "not_scored": ("Not scored", "Readings came, but could not be judged"),
    "no_data": ("No data", "The asset was silent or not yet connected, or no scorer ran"),
}


class AnswerTimes(NamedTuple):
    """How soon some calls were answered. The times are `None` if none was."""

    calls: int
    unanswered: int
    median_ms: float | None = None
    nine_in_ten_ms: int | None = None
    longest_ms: int | None = None


def answer_times(calls: Sequence[Call]) -> AnswerTimes:
    times_ms = sorted(call.answered_after_ms for call in calls if call.answered_after_ms is not None)
    if not times_ms:
        return AnswerTimes(len(calls), len(calls))
    nine_in_ten_ms = times_ms[math.ceil(len(times_ms) * 9 / 10) - 1]
    return AnswerTimes(len(calls), len(calls) - len(times_ms), median(times_ms), nine_in_ten_ms, times_ms[-1])


def file_name(report: MonthReport) -> str:
    """Such as `report-2026-11-north.html`."""
    return "-".join(["report", report.month.name, *re.findall(r"\w+", report.branch)])[:120] + ".html"


def render(report: MonthReport) -> str:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters |= {
        "when": lambda time_ms: f"{report.month.wall_clock(time_ms):%Y-%m-%d %H:%M %Z}",
        "duration": lambda length_ms: "–" if length_ms is None else duration(length_ms),
        "hours": lambda length_ms: f"{length_ms / UNITS_MS['h']:,.1f}",
        "count": "{:,}".format,
        "budget": _budget,
        "percent": _percent,
        "kind": lambda kind: kind_in_words(kind).capitalize(),
    }
    calls = report.whole.calls
    by_day = Counter(report.month.wall_clock(call.time_ms).day for call in calls)
    by_priority = {each: [call for call in calls if call.priority == each] for each in reversed(get_args(Priority))}
    assets = sorted(report.by_asset.items(), key=lambda item: natural_order(item[0]))
    branches = sorted(report.by_branch.items(), key=lambda item: (-len(item[1].calls), natural_order(item[0])))
    return environment.from_string(_page_file("report.html")).render(
        report=report,
        whole=report.whole,
        style=_page_file("report.css"),
        file_name=file_name(report),
        levels=levels_of(report.branch),
        spent=SPENT,
        days=[by_day[day] for day in range(1, report.month.days + 1)],
        kinds=Counter(call.kind for call in calls).most_common(),
        answers=answer_times(calls),
        answers_by_priority={priority: answer_times(its_calls) for priority, its_calls in by_priority.items()},
        worst=_worst(assets),
        least_watched=_least_watched(assets),
        branches=branches if len(branches) > 1 else [],
        most_branches=MOST_BRANCHES,
        most_cases=MOST_CASES,
        main_reason=_main_reason,
        counted=counted,
        listed=listed,
    )


def _worst(assets: list[tuple[str, Figures]]) -> list[tuple[str, int, Figures]]:
    """Those with the most calls of their own, and then the longest in alarm. An outage is no one asset's doing."""
    rows = [(name, sum(len(call.assets) == 1 for call in figures.calls), figures) for name, figures in assets]
    troubled = [(name, calls, figures) for name, calls, figures in rows if calls or figures.cover.alarm_ms]
    return sorted(troubled, key=lambda row: (-row[1], -row[2].cover.alarm_ms))[:WORST_ASSETS]


def _least_watched(assets: list[tuple[str, Figures]]) -> list[tuple[str, MonthCover]]:
    covers = [(name, figures.cover) for name, figures in assets if figures.cover.total_ms]
    lacking = [(name, cover) for name, cover in covers if cover.watched_share < 0.99]
    return sorted(lacking, key=lambda row: row[1].watched_share)[:WORST_ASSETS]


def _main_reason(cover: MonthCover) -> Spent:
    """Why it was not watched, for the longest."""
    return next(spent for spent, _ in cover.spent_ms.most_common() if spent != "watched")


def _budget(calls: float) -> str:
    """With a decimal at least, since whole calls are compared with it."""
    return two_digits(calls) if calls < 10 else f"{calls:,.1f}"


def _percent(share: float) -> str:
    """Only all is 100 %, and only nothing is 0 %."""
    shown = min(max(share, 0.001), 0.999) if 0 < share < 1 else share
    return f"{100 * shown:.1f}\N{NO-BREAK SPACE}%"


def _page_file(name: str) -> str:
    return (files(__package__) / name).read_text(encoding="utf-8")
