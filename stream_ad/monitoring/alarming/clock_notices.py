"""From what screening found of the rows' times to the notice on an asset's clock, and entries for its journal."""

from typing import NamedTuple

from stream_ad.alarms.findings import Finding
from stream_ad.alarms.records import ClockTrouble, Explanation, Priority
from stream_ad.alarms.sentences import moment, worded
from stream_ad.monitoring.alarming.announcing import Remarks
from stream_ad.monitoring.input.screening import Happening, Screened
from stream_ad.monitoring.input.silence import SilentGap
from stream_ad.results import Status


class ClockNews(NamedTuple):
    """Each thing with the row of the batch that it belongs to."""

    gaps: dict[int, SilentGap]
    findings: list[tuple[int, Finding]]
    remarks: Remarks


def clock_news(screened: Screened) -> ClockNews:
    news = ClockNews({}, [], [])
    for row, happening, first, second in screened.events:
        match happening:
            case Happening.gap:
                news.gaps[row] = SilentGap(began_ms=first, due_ms=second)
            case Happening.clock_set | Happening.clock_was_set:
                news.findings.append((row, _raised("low", ClockTrouble(kind="set", shift_ms=first), onset_ms=second)))
            case Happening.blind:
                status = Status(screened.heard.status[row])
                trouble = ClockTrouble.model_validate({"kind": status.name, "shift_ms": second})
                news.findings.append((row, _raised("medium", trouble, onset_ms=first)))
            case Happening.settled:
                news.findings.append((row, Finding("clock", "cleared")))
            case Happening.stray:
                news.remarks.append((row, f"a reading dated {moment(first)} was ahead of those that followed it"))
            case Happening.lost:
                news.remarks.append((row, f"{first:,} readings were not scored, as they came late or wrongly dated"))
    return news


def _raised(priority: Priority, trouble: ClockTrouble, onset_ms: int) -> Finding:
    return Finding("clock", "raised", priority, worded("clock", Explanation(onset_ms=onset_ms, clock=trouble)))
