"""Cuts an asset's month into stretches, within each of which it had one budget and was silenced in one way or not."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

from stream_ad.alarms.entries import ends_its_asset
from stream_ad.alarms.records import Transition

Service = Literal["in_service", "shelved", "out_of_service", "retired"]


class ServiceStretch(NamedTuple):
    """A part of an asset's month."""

    start_ms: int
    end_ms: int  # the first millisecond after it
    service: Service
    budget: float  # false alarms in 30 days


def stretches_of(entries: Sequence[Transition], budget: float, start_ms: int, end_ms: int) -> list[ServiceStretch]:
    """Cut up a period by one asset's entries, which are oldest first and may begin before it.

    `budget` is the configuration's, which holds unless the entries say that it was changed live.
    """
    shelf_ends_ms = [entry.alarm.shelved_until_ms for entry in entries if entry.alarm.shelved_until_ms]
    changes_ms = [entry.time_ms for entry in entries] + shelf_ends_ms
    cuts_ms = sorted({start_ms, end_ms, *(time_ms for time_ms in changes_ms if start_ms < time_ms < end_ms)})
    unread = list(reversed(entries))
    last: Transition | None = None
    shelved_until_ms = 0
    stretches: list[ServiceStretch] = []
    for from_ms, until_ms in pairwise(cuts_ms):
        while unread and unread[-1].time_ms <= from_ms:
            last = unread.pop()
            if last.alarm.kind == "anomaly":
                shelved_until_ms = last.alarm.shelved_until_ms or 0
        changed_live = last.commissioning.settings if last else {}
        in_force = float(changed_live.get("false_alarms_per_month") or budget)
        service = _service(last, is_shelved=from_ms < shelved_until_ms)
        if stretches and (stretches[-1].service, stretches[-1].budget) == (service, in_force):
            from_ms = stretches.pop().start_ms
        stretches.append(ServiceStretch(from_ms, until_ms, service, in_force))
    return stretches


def _service(last: Transition | None, is_shelved: bool) -> Service:
    if last and ends_its_asset(last):
        return "retired"
    if last and last.alarm.state == "out_of_service":  # which an asset's alarms of every kind are at once
        return "out_of_service"
    return "shelved" if is_shelved else "in_service"
