"""Words what summary.json says of a failure log, for the terminal and for the report."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from stream_ad.backtest.metrics.forewarning import JUDGED
from stream_ad.wording import counted, duration

_NOT_JUDGED = {
    "warming_up": "in the warm-up",
    "in_repair": "in the repair time of the one before",
    "not_watched": "after a window that was not watched",
    "outside_recording": "outside the recordings' times",
    "unknown_asset": "of an asset without a recording",
}
_ALARMS = {
    "anomaly": "an anomaly",
    "drifted_baseline": "a lasting change",
    "stuck_sensor": "a stuck sensor",
    "limit": "a limit alarm",
}
_NEWS = {"sensor_joined": "spread", "worsened": "worsened", "updated": "rose in priority"}
MAY_BE_LUCK = 0.05  # the chance that random calls do as well
MOSTLY_WATCHED = 0.5  # of a missed failure's window; less than that is pointed out


def rule_in_words(log: dict[str, Any]) -> str:
    window = _length(log["warning_window_s"])
    repair = _length(log["repair_time_s"])
    return f"A warning is a call up to {window} before a failure; calls up to {repair} after one are set aside."


def verdict(failure: dict[str, Any]) -> str:
    """What became of a failure, in a few words."""
    if failure["outcome"] == "warned":
        return f"warned {_length(failure['lead_s'])} ahead"
    return "no warning" if failure["outcome"] == "missed" else "not judged"


def circumstances(failure: dict[str, Any], log: dict[str, Any]) -> str:
    """What there is to add to the `verdict`, which may be nothing."""
    parts = []
    if failure["outcome"] not in JUDGED:
        parts.append(_NOT_JUDGED[failure["outcome"]])
        if failure["warning"]:
            parts.append(f"yet {_length(failure['lead_s'])} ahead {_what_called(failure['warning'])}")
    elif failure["warning"]:
        parts.append(_what_called(failure["warning"]))
    else:
        if standing := failure["standing"]:
            parts.append(f"{_ALARMS[standing['kind']]} had merely been standing, for {_length(standing['stood_s'])}")
        if failure["watched_s"] < MOSTLY_WATCHED * log["warning_window_s"]:
            parts.append(f"there were only {_length(failure['watched_s'])} to warn in")
    return "; ".join(parts)


def score_sentences(trial: dict[str, Any]) -> Iterator[str]:
    """How many failures had a warning, what chance would have done, and which were left out."""
    metrics = trial["metrics"]
    warned = metrics["failures_warned"]
    if metrics["failures_judged"]:
        lead = "" if not warned else f", {_length(metrics['median_lead_s'])} ahead"
        median = " at the median" if warned > 1 else ""
        yield f"Failures warned of: {warned:,} of {metrics['failures_judged']:,}{lead}{median}."
    else:
        yield "No logged failure could be judged."
    if metrics["warned_at_random"]:
        yield _against_chance(metrics)
    left_out = Counter(failure["outcome"] for failure in trial["failures"] if failure["outcome"] not in JUDGED)
    if left_out:
        yield f"Not judged: {', '.join(f'{count:,} {_NOT_JUDGED[outcome]}' for outcome, count in left_out.items())}."


def call_sentences(trial: dict[str, Any]) -> Iterator[str]:
    """What became of the calls."""
    metrics = trial["metrics"]
    others = {
        "before a failure": metrics["calls_before_failures"],
        "just after one": metrics["calls_after_failures"],
        "with no news of the machine": metrics["calls_without_news"],
    }
    rest = ", ".join(f"{count:,} {what}" for what, count in others.items() if count)
    rest = f" The others: {rest}." if rest else ""
    yield f"Calls that led to nothing: {metrics['calls_for_nothing']:,} of {metrics['calls']:,}.{rest}"
    if recent := sum(call["may_yet_warn"] for call in trial["calls_for_nothing"]):
        yield f"Of those that led to nothing, {recent:,} came so near the end that a failure may yet follow."


def _against_chance(metrics: dict[str, Any]) -> str:
    calls = counted(metrics["calls_before_failures"] + metrics["calls_for_nothing"], "call")
    sentence = f"{calls} at random times would have warned of {metrics['warned_at_random']:.1f} on average"
    chance = metrics["chance_at_random"]
    if chance is None or not metrics["failures_warned"]:
        return f"{sentence}."
    percentage = "under 0.1%" if chance < 0.001 else f"{chance:.1%}"
    doubt = ", so this may be luck" if chance >= MAY_BE_LUCK else ""
    return f"{sentence}, and of {metrics['failures_warned']:,} or more in {percentage} of tries{doubt}."


def _what_called(warning: dict[str, Any]) -> str:
    alarm = _ALARMS[warning["kind"]]
    if warning["stood_s"] and (news := _NEWS.get(warning["event"])):
        return f"{alarm} {news} after standing for {_length(warning['stood_s'])}"
    return f"{alarm} called"


def _length(seconds: float) -> str:
    return duration(seconds * 1000)
