"""From a sheet's findings to alarm transitions, in the order of the rows."""

from collections import defaultdict

import numpy as np

from stream_ad.alarms.findings import Finding
from stream_ad.alarms.records import Transition
from stream_ad.monitoring import explain
from stream_ad.monitoring.asset import Asset
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.sheet import Sheet

HEARD = Finding("no_data", "cleared")


def announce(fleet: Fleet, sheet: Sheet, gaps: dict[int, tuple[int, int]]) -> list[Transition]:
    if not (sheet.findings or sheet.switches or gaps or fleet.eventful[sheet.numbers].any()):
        return []
    findings: dict[int, list[Finding]] = defaultdict(list)
    for row, finding in sheet.findings:
        findings[row].append(finding)
    # Besides the rows with news, an alarm can change at an asset's first row, and at the first after a history.
    queue, queue_bounds = sheet.heard, sheet.heard_bounds
    eventful = np.flatnonzero(fleet.eventful[sheet.numbers])
    firsts = queue[queue_bounds[eventful][queue_bounds[eventful] < queue_bounds[eventful + 1]]]
    live = queue[1:][sheet.history[queue[:-1]] & ~sheet.history[queue[1:]]]
    news = {*findings, *sheet.switches, *gaps, *firsts.tolist(), *live.tolist()}

    transitions: list[Transition] = []
    for row in sorted(news):
        asset, time_ms = fleet.occupant(int(sheet.numbers[sheet.owner[row]])), int(sheet.times_ms[row])
        arrived_ms = int(sheet.clock_ms[row])
        if row in sheet.switches:
            transitions += asset.panel.expire_shelves(arrived_ms)
            transitions += asset.panel.switch(sheet.switches[row], time_ms, arrived_ms)
        if sheet.history[row]:
            _hold_back(asset, findings[row])
            continue
        if row in gaps:
            heard_ms, due_ms = gaps[row]
            transitions += asset.panel.expire_shelves(due_ms) + asset.panel.note(explain.no_data(heard_ms), due_ms)
        transitions += asset.panel.expire_shelves(arrived_ms)
        transitions += asset.panel.note(HEARD, arrived_ms)  # silence is a matter of the log's clock, at both its ends
        for finding in (*asset.unannounced.values(), *findings[row]):
            transitions += asset.panel.note(finding, time_ms, arrived_ms)
        asset.unannounced.clear()
    for owner in {*eventful.tolist(), *sheet.owner[list(news)].tolist()}:
        number = int(sheet.numbers[owner])
        if len(rows := queue[queue_bounds[owner] : queue_bounds[owner + 1]]):
            transitions += fleet.occupant(number).panel.expire_shelves(int(sheet.clock_ms[rows[-1]]))
        fleet.mirror(number)
    return transitions


def _hold_back(asset: Asset, findings: list[Finding]) -> None:
    """A history announces nothing. What still holds at its end is raised with the first live row."""
    for finding in findings:
        asset.unannounced[finding.kind] = finding if finding.event == "cleared" else finding._replace(event="raised")
