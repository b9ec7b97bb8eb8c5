"""The sentences of the notices on an asset's clock and sampling period."""

from stream_ad.alarms.records import ClockTrouble
from stream_ad.wording import duration


def clock_sentence(trouble: ClockTrouble, onset: str | None, when: str, standing: bool) -> str:
    """`onset` is the spelt time at which it began, and `when` the words for how long it lasts or lasted."""
    if trouble.kind == "set":
        shift_ms = trouble.shift_ms or 0
        way = "ahead" if shift_ms > 0 else "back"
        return f"the clock was set {way} by {duration(abs(shift_ms))}, to {onset}; readings are watched at the new time"
    if trouble.kind == "period":
        return _changed_period(trouble, when, standing)
    unwatched = "has been watched" if standing else "was watched"
    return f"no reading {unwatched}{when}: they {'are' if standing else 'were'} {_wrongly_dated(trouble)}"


def _changed_period(trouble: ClockTrouble, when: str, standing: bool) -> str:
    period, learnt = duration(trouble.period_ms or 0), duration(trouble.learnt_ms or 0)
    change = f"readings {'come' if standing else 'came'} every {period} instead of every {learnt}{when}"
    if not standing:
        return change
    remedy = "a new model is learnt" if trouble.refits else "a model for that period is deployed"
    return f"{change}; only gross faults are seen until {remedy}"


def _wrongly_dated(trouble: ClockTrouble) -> str:
    by = duration(abs(trouble.shift_ms or 0))
    match trouble.kind:
        case "late":
            return f"dated {by} before the newest"
        case "duplicate":
            return "all dated alike, as if the clock had stopped"
        case "ahead":
            return f"dated {by} ahead"
        case "far_future":
            return "dated further ahead than limits.future_s allows"
    return "dated before 1970"
