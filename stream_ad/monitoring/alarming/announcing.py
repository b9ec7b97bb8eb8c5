"""From what was found on a batch's rows to alarm transitions, in the order of each asset's rows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from stream_ad.alarms import quieting
from stream_ad.alarms.asset_alarms import AssetAlarms
from stream_ad.alarms.findings import Finding, SensorRemark
from stream_ad.alarms.records import Transition
from stream_ad.arrays import Integers
from stream_ad.monitoring.alarming.alarm_book import AlarmBook
from stream_ad.monitoring.alarming.explanations import no_data
from stream_ad.monitoring.input.row_batch import RowBatch, RowSelection
from stream_ad.monitoring.input.silence import SilentGap

HEARD = Finding("no_data", "cleared")

Remark = str | SensorRemark
Remarks = list[tuple[int, Remark]]  # for the journal, on an asset's model; each with its row


class RowNews(NamedTuple):
    """What the stages have found, each thing with the row of the batch that it belongs to."""

    gaps: dict[int, SilentGap]  # the row ends one
    switches: dict[int, bool]  # a stop begins (true), or the settling after one ends
    findings: Sequence[tuple[int, Finding]]
    remarks: Remarks  # they are entered in a history too, since they call nobody


def announce(book: AlarmBook, batch: RowBatch, heard: RowSelection, news: RowNews) -> list[Transition]:
    """Bring the news to each asset's alarms, and return the transitions that follow."""
    [waiting] = book.waiting[batch.asset_ids].nonzero()
    overdue = book.overdue(batch, heard)
    if not (any(news) or len(waiting) or overdue):
        return []
    findings: dict[int, list[Finding]] = defaultdict(list)
    for row, finding in news.findings:
        findings[row].append(finding)
    remarks: dict[int, list[Remark]] = defaultdict(list)
    for row, remark in news.remarks:
        remarks[row].append(remark)
    news_rows: dict[int, list[int]] = {owner: [] for owner in overdue}
    for row in sorted({*findings, *remarks, *news.switches, *news.gaps, *_first_live_rows(batch, heard, waiting)}):
        news_rows.setdefault(int(batch.owner[row]), []).append(row)

    transitions: list[Transition] = []
    for owner in sorted(news_rows):
        heard_rows = heard.rows[heard.bounds[owner] : heard.bounds[owner + 1]]
        with book.editing(int(batch.asset_ids[owner])) as alarms:
            for row in _rows_to_announce(alarms, batch, heard_rows, news_rows[owner]):
                if heard.status[row]:
                    transitions += _announce_unheard(alarms, batch, row, news.gaps.get(row), findings[row])
                else:
                    transitions += _announce_row(alarms, batch, row, news, findings[row], remarks[row])
            if len(heard_rows):
                transitions += alarms.expire_shelves(int(batch.arrived_ms[heard_rows[-1]]))
    return transitions


def _rows_to_announce(alarms: AssetAlarms, batch: RowBatch, heard: Integers, news_rows: list[int]) -> Iterator[int]:
    """An asset's rows with news, and between them those at which an exemption ends. Each can move the next such end."""
    done = -1
    for news_row in (*news_rows, len(batch.times_ms)):
        while (due_ms := quieting.due_ms(alarms)) is not None:
            between = heard[np.searchsorted(heard, done, "right") : np.searchsorted(heard, news_row)]
            due = between[(batch.times_ms[between] > due_ms) & ~batch.history[between]]
            if not len(due):
                break
            done = int(due[0])
            yield done
        if news_row < len(batch.times_ms):
            done = news_row
            yield done


def _first_live_rows(batch: RowBatch, heard: RowSelection, waiting: Integers) -> list[int]:
    """The rows at which an alarm can change without news: a waiting asset's first, and the first after a history."""
    starts = heard.bounds[waiting]
    firsts = heard.rows[starts[starts < heard.bounds[waiting + 1]]]
    history = batch.history[heard.rows]
    after_history = heard.rows[1:][history[:-1] & ~history[1:]]
    rows: list[int] = np.concatenate([firsts, after_history]).tolist()
    return rows


def _announce_gap(alarms: AssetAlarms, gap: SilentGap | None) -> list[Transition]:
    return [*alarms.expire_shelves(gap.due_ms), *alarms.note(no_data(gap.began_ms), gap.due_ms)] if gap else []


def _announce_unheard(
    alarms: AssetAlarms, batch: RowBatch, row: int, gap: SilentGap | None, findings: list[Finding]
) -> list[Transition]:
    """For a row that is empty or wrongly dated. News of its clock is entered on arrival, or at the last good row."""
    transitions = _announce_gap(alarms, gap)
    for finding in findings:
        time_ms = int(batch.arrived_ms[row]) if batch.live else finding.explanation.onset_ms or 0
        transitions += alarms.expire_shelves(time_ms)
        transitions += alarms.note(finding, time_ms)
    return transitions


def _announce_row(
    alarms: AssetAlarms, batch: RowBatch, row: int, news: RowNews, findings: list[Finding], remarks: list[Remark]
) -> list[Transition]:
    time_ms = int(batch.times_ms[row])
    arrived_ms = int(batch.arrived_ms[row])
    transitions: list[Transition] = []
    if row in news.switches:
        transitions += alarms.expire_shelves(arrived_ms)
        transitions += alarms.switch(news.switches[row], time_ms, arrived_ms)
    transitions += [alarms.remark(remark, time_ms, arrived_ms) for remark in remarks]
    if batch.history[row]:
        alarms.hold_back(findings)
        return transitions
    transitions += _announce_gap(alarms, news.gaps.get(row))
    transitions += alarms.expire_shelves(arrived_ms)
    transitions += alarms.note(HEARD, arrived_ms)  # silence is a matter of the log's clock, at both its ends
    for finding in (*alarms.unannounced.values(), *findings):
        transitions += alarms.note(finding, arrived_ms if finding.kind == "clock" else time_ms, arrived_ms)
    alarms.unannounced.clear()
    return transitions + quieting.expire(alarms, time_ms, arrived_ms)
