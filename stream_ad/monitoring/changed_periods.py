"""What follows when an asset's sampling period changes: a notice, and a model for the new period."""

from collections.abc import Iterator

from stream_ad.alarms.findings import Finding
from stream_ad.alarms.records import ClockTrouble, Explanation
from stream_ad.alarms.sentences import worded
from stream_ad.arrays import Integers
from stream_ad.monitoring.cohorts.cohort import Cohort
from stream_ad.monitoring.cohorts.placement import ModelPlace
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.learning.warm_up import WarmUp


def follow(fleet: Fleet, asset_ids: Integers, cohorts: list[tuple[Cohort, Integers]]) -> Iterator[tuple[int, Finding]]:
    """Act on the changes that a pass has ended with. Gives each finding with its asset's place in `asset_ids`."""
    for cohort, members in cohorts:
        if not cohort.pace.has_news.any():
            continue
        for place in members.tolist():
            model = fleet.models.find(asset_ids[place])
            if model and model.cohort is cohort and cohort.pace.has_news[model.slot]:
                cohort.pace.has_news[model.slot] = False
                yield place, _act(fleet, int(asset_ids[place]), model)


def _act(fleet: Fleet, asset_id: int, model: ModelPlace) -> Finding:
    cohort, slot = model
    period_ms = cohort.pace.other_ms[slot]
    refits = not fleet.orders.is_settled(asset_id)
    if not model.member.spec.borrowed:  # whose warm-up is the asset's first, and must end some time
        is_due_at_any_period = cohort.cover.awaits_model[slot] or fleet.outdated(asset_id, model.member.spec)
        is_needed = (period_ms and refits) or is_due_at_any_period
        fleet.warm_ups[asset_id] = WarmUp() if is_needed else None
    if not period_ms:
        return Finding("changed_period", "cleared")
    trouble = ClockTrouble(
        kind="period",
        period_ms=round(period_ms),
        learnt_ms=round(cohort.instruments.period_ms[slot]),
        refits=bool(refits),
    )
    explanation = Explanation(onset_ms=int(cohort.pace.since_ms[slot]), clock=trouble)
    return Finding("changed_period", "raised", "low", worded("changed_period", explanation))
