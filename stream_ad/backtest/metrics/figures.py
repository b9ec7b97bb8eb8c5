"""Pools the counts of one or more assets into the figures of summary.json."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from stream_ad.backtest.labels import Truth
from stream_ad.backtest.metrics.chance import RandomCalls, chance_of_at_least
from stream_ad.backtest.metrics.counts import AssetCounts
from stream_ad.backtest.metrics.forewarning import JUDGED, CallRole, FailureTally
from stream_ad.recordings.times.spellings import DAY_MS

Figures = dict[str, int | float | None]

MONTH_DAYS = 30

# Indices of the axis [truth].
_HEALTHY = Truth.healthy + 1
_FAULTY = Truth.faulty + 1


def figures(assets: Sequence[AssetCounts]) -> Figures:
    """A figure is `None` where it is undefined. Those that need labels or a failure log are absent without."""
    running_rows = np.sum([asset.running_rows for asset in assets], axis=0)  # [truth, alarm]
    watched_rows = np.sum([asset.watched_rows for asset in assets], axis=0)  # [truth, alarm]
    watched_days = np.sum([asset.watched_ms for asset in assets], axis=0) / DAY_MS  # [truth]
    unwatched_days = sum(asset.unwatched_ms.total() for asset in assets) / DAY_MS
    alarms = sum(asset.alarms.count for asset in assets)
    on_call_days = np.sum([asset.on_call_ms for asset in assets], axis=0) / DAY_MS  # [truth]
    calls = sum(asset.calls.by_kind.total() for asset in assets)
    without_labels: Figures = {
        "rows": sum(asset.statuses.total() for asset in assets),
        "rows_scored": sum(int(asset.watched_rows.sum()) for asset in assets),
        "alarms": alarms,
        "alarms_per_day": _ratio(alarms, watched_days.sum()),
        "share_in_alarm": _ratio(watched_rows[:, 1].sum(), watched_rows.sum()),
        "share_not_watched": _ratio(unwatched_days, unwatched_days + watched_days.sum()),
        "stops": sum(asset.stops.count for asset in assets),
        "calls": calls,
        "calls_per_month": _per_month(calls - sum(asset.calls.in_warmup for asset in assets), on_call_days.sum()),
        "budget_per_month": _budget(assets),
        "quiet_episodes": sum(asset.calls.quiet_episodes for asset in assets),
    }
    if tallies := [asset.failures for asset in assets if asset.failures]:
        without_labels |= _of_failures(tallies, on_call_days.sum())
    if not running_rows[[_HEALTHY, _FAULTY]].any():
        return without_labels

    _, false_positives = running_rows[_HEALTHY].tolist()
    false_negatives, true_positives = running_rows[_FAULTY].tolist()
    caught = sum(asset.events.hits for asset in assets)
    false_alarms = alarms - sum(asset.alarms.hits for asset in assets)
    false_calls = sum(asset.calls.on_healthy_rows for asset in assets)
    early_false_calls = sum(asset.calls.healthy_in_warmup for asset in assets)
    return without_labels | {
        "events": sum(asset.events.count for asset in assets),
        "events_caught": caught,
        "mean_delay_s": _ratio(sum(asset.events.total_delay_ms for asset in assets) / 1000, caught),
        "longest_delay_s": max(asset.events.longest_delay_ms for asset in assets) / 1000 if caught else None,
        "false_alarms": false_alarms,
        "false_alarms_per_day": _ratio(false_alarms, watched_days[_HEALTHY]),
        "false_calls": false_calls,
        "false_calls_per_month": _per_month(false_calls - early_false_calls, on_call_days[_HEALTHY]),
        "healthy_share_in_alarm": _ratio(watched_rows[_HEALTHY, 1], watched_rows[_HEALTHY].sum()),
        "precision": _ratio(true_positives, true_positives + false_positives),
        "recall": _ratio(true_positives, true_positives + false_negatives),
        "f1": _ratio(2 * true_positives, 2 * true_positives + false_positives + false_negatives),
    }


def not_watched(assets: Sequence[AssetCounts]) -> dict[str, float | None]:
    """The share of the recordings' time that each cause left unwatched, the largest first."""
    unwatched_ms = sum((asset.unwatched_ms for asset in assets), Counter[str]())
    whole_ms = unwatched_ms.total() + sum(asset.watched_ms.sum() for asset in assets)
    return {cause: _ratio(length_ms, whole_ms) for cause, length_ms in unwatched_ms.most_common()}


def calls_by_kind(assets: Sequence[AssetCounts]) -> dict[str, int]:
    """The calls of each kind of alarm, the most frequent first."""
    return dict(sum((asset.calls.by_kind for asset in assets), Counter[str]()).most_common())


def _of_failures(tallies: Sequence[FailureTally], on_call_days: float) -> Figures:
    """How many failures had a warning, and how many would have had one if each asset's calls had come at random."""
    judged = 0
    leads_ms: list[int] = []
    draws = []  # [asset]
    for tally in tallies:
        lead_ups = [lead_up for lead_up in tally.lead_ups() if lead_up.outcome in JUDGED]
        judged += len(lead_ups)
        leads_ms += [lead_up.time_ms - lead_up.warning.time_ms for lead_up in lead_ups if lead_up.warning]
        calls = tally.roles["warning"] + tally.roles["nothing"]
        draws.append(RandomCalls(calls, shares=[lead_up.watched_ms / tally.open_ms for lead_up in lead_ups]))

    roles = sum((tally.roles for tally in tallies), Counter[CallRole]())
    early_for_nothing = sum(tally.for_nothing_in_warmup for tally in tallies)
    return {
        "failures_judged": judged,
        "failures_warned": len(leads_ms),
        "median_lead_s": float(np.median(leads_ms)) / 1000 if leads_ms else None,
        "warned_at_random": round(sum(draw.expected_warnings() for draw in draws), 6) if judged else None,
        "chance_at_random": chance_of_at_least(len(leads_ms), draws) if judged else None,
        "calls_for_nothing": roles["nothing"],
        "calls_for_nothing_per_month": _per_month(roles["nothing"] - early_for_nothing, on_call_days),
        "calls_before_failures": roles["warning"],
        "calls_after_failures": roles["repair"],
        "calls_without_news": roles["no_news"],
    }


def _per_month(calls: int, days: float) -> float | None:
    """Less than a day says nothing about a month."""
    return _ratio(calls, days / MONTH_DAYS) if days >= 1 else None


def _budget(assets: Sequence[AssetCounts]) -> float | None:
    """The assets' budgets, each weighted by the time in which it could call."""
    allowed = sum(asset.budget_per_month * asset.on_call_ms.sum() for asset in assets)
    return _ratio(allowed, sum(asset.on_call_ms.sum() for asset in assets))


def _ratio(part: float, whole: float) -> float | None:
    return float(f"{part / whole:.6g}") if whole else None
