"""Words summary.json as the few lines that `stream-ad backtest` prints."""

from collections.abc import Iterator
from typing import Any

from stream_ad.alarms.commands import kind_in_words
from stream_ad.backtest.metrics.forewarning import JUDGED
from stream_ad.backtest.summary.failure_wording import (
    call_sentences,
    circumstances,
    rule_in_words,
    score_sentences,
    verdict,
)
from stream_ad.results import Status
from stream_ad.wording import counted, duration, listed

LISTED_CHANGES = 5
LISTED_FAILURES = 20
_BY_ROW = {"precision": "precision", "recall": "recall", "f1": "F1", "auprc": "AUPRC", "auroc": "AUROC"}


def headlines(summary: dict[str, Any]) -> Iterator[str]:
    rows = counted(summary["metrics"]["rows"], "row")
    assets = counted(len(summary["assets"]), "asset")
    yield f"{rows} of {assets}; {summary['metrics']['rows_scored']:,} were scored."
    if zone := summary["assumed_timezone"]:
        yield f"Times without a zone were read as {zone}" + (" (--timezone changes that)." if zone == "UTC" else ".")
    if models := summary["models"]:
        named = listed(f"{asset} by {model['id']}" for asset, model in models.items())
        yield f"Watched by models of {summary['model_file']}: {named}."
    if log := summary["failure_log"]:
        yield rule_in_words(log)
    for trial in filter(None, (summary, summary["compared"])):
        if summary["compared"]:
            yield f"With {trial['configuration']}:"
        yield from _calls(trial)
        yield from _alarms_and_cover(trial)
        yield from _standing_changes(trial)
        if "events" in trial["metrics"]:
            yield from _accuracy(trial["metrics"])
        if log:
            yield from _failures(trial, log)


def causes(shares: dict[str, float]) -> str:
    """Why time was not watched, as in `adopting 40.1%, warming up 5.9%`."""
    percentages = {cause: f"{share:.1%}" if share >= 0.001 else "under 0.1%" for cause, share in shares.items()}
    return ", ".join(f"{cause.replace('_', ' ')} {percentage}" for cause, percentage in percentages.items())


def kinds(counts: dict[str, int]) -> str:
    """Counts by kind of alarm, as in `anomaly 12, lasting change 1`."""
    return ", ".join(f"{kind_in_words(kind)} {count:,}" for kind, count in counts.items())


def rate(per_month: float) -> str:
    """A number of calls a month, with no exponent and no needless decimals."""
    return f"{per_month:,.0f}" if per_month >= 100 else f"{round(per_month, 1 if per_month >= 1 else 3):g}"


def _calls(trial: dict[str, Any]) -> Iterator[str]:
    metrics = trial["metrics"]
    line = f"  Calls: {metrics['calls']:,}" + (f" ({kinds(trial['calls'])})" if trial["calls"] else "")
    if metrics["calls_per_month"] is not None:
        each = " for each asset" if len(trial["assets"]) > 1 else ""
        line += f"; {rate(metrics['calls_per_month'])} a month{each}"
        if metrics.get("false_calls_per_month") is not None:
            line += f", and {rate(metrics['false_calls_per_month'])} away from the labelled faults"
        line += f", against a budget of {metrics['budget_per_month']:g}"
    yield f"{line}."
    if metrics["quiet_episodes"]:
        yield f"  Episodes that did not call, being taught or routine: {metrics['quiet_episodes']:,}."


def _standing_changes(trial: dict[str, Any]) -> Iterator[str]:
    standing = [
        f"  Lasting change on {asset}, from {change['start'][:10]} to the end: {change['last_message']}."
        for asset, results in trial["assets"].items()
        for change in results["lasting_changes"]
        if change["end"] is None
    ]
    yield from standing[:LISTED_CHANGES]
    if len(standing) > LISTED_CHANGES:
        yield f"  The report has {counted(len(standing) - LISTED_CHANGES, 'more lasting change')} like these."


def _alarms_and_cover(trial: dict[str, Any]) -> Iterator[str]:
    metrics = trial["metrics"]
    share = f", for {metrics['share_in_alarm']:.1%} of the watched time" if metrics["share_in_alarm"] else ""
    others = {kind: count for kind, count in trial["raised"].items() if kind != "anomaly"}
    other_kinds = f". Other alarms: {kinds(others)}" if others else ""
    yield f"  Anomaly alarms: {metrics['alarms']:,}{share}{other_kinds}."
    if metrics["share_not_watched"]:
        yield f"  Not watched: {metrics['share_not_watched']:.1%} of the time ({causes(trial['not_watched'])})."
    mode_counts = {asset: len(results["modes"]) for asset, results in trial["assets"].items()}
    if with_modes := [f"{asset} ({modes})" for asset, modes in mode_counts.items() if modes > 1]:
        yield f"  Operating modes: {listed(with_modes)}."
    if metrics["stops"]:
        yield f"  Stops: {metrics['stops']:,}, with {counted(trial['statuses'][Status.off.name], 'row')} off."


def _failures(trial: dict[str, Any], log: dict[str, Any]) -> Iterator[str]:
    yield from (f"  {sentence}" for sentence in (*call_sentences(trial), *score_sentences(trial)))
    told = [failure for failure in trial["failures"] if failure["outcome"] in JUDGED or failure["warning"]]
    if told:
        yield "  Failure by failure:"
    for failure in told[:LISTED_FAILURES]:
        time = failure["time"][:16].replace("T", " ")
        what = ", ".join(filter(None, (failure["asset"], f"{time} UTC", failure["description"])))
        found = "; ".join(filter(None, (verdict(failure), circumstances(failure, log))))
        sensors = f" ({listed(failure['sensors'])})" if failure["sensors"] else ""
        yield f"    {what}: {found}{sensors}."
    if len(told) > LISTED_FAILURES:
        yield f"    The report has {counted(len(told) - LISTED_FAILURES, 'more failure')}."


def _accuracy(metrics: dict[str, Any]) -> Iterator[str]:
    delay_s = metrics["mean_delay_s"]
    delay = "" if delay_s is None else f", after {duration(delay_s * 1000)} on average"
    yield f"  Events caught: {metrics['events_caught']:,} of {metrics['events']:,}{delay}."
    caveat = ", by the labels alone, to which an early warning is false" if metrics.get("calls_before_failures") else ""
    yield f"  False alarms: {metrics['false_alarms']:,}{caveat}."
    if known := [f"{title} {metrics[key]:.3f}" for key, title in _BY_ROW.items() if metrics.get(key) is not None]:
        yield f"  By row: {', '.join(known)}."
