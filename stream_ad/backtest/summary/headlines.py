"""Words summary.json as the few lines that `stream-ad backtest` prints."""

from collections.abc import Iterator
from typing import Any

from stream_ad.alarms.commands import kind_in_words
from stream_ad.results import Status
from stream_ad.wording import counted, duration, listed

_BY_ROW = {"precision": "precision", "recall": "recall", "f1": "F1", "auprc": "AUPRC", "auroc": "AUROC"}


def headlines(summary: dict[str, Any]) -> Iterator[str]:
    rows = counted(summary["metrics"]["rows"], "row")
    assets = counted(len(summary["assets"]), "asset")
    yield f"{rows} of {assets}; {summary['metrics']['rows_scored']:,} were scored."
    if zone := summary["assumed_timezone"]:
        yield f"Times without a zone were read as {zone}" + (" (--timezone changes that)." if zone == "UTC" else ".")
    for trial in filter(None, (summary, summary["compared"])):
        if summary["compared"]:
            yield f"With {trial['configuration']}:"
        yield from _alarms_and_cover(trial)
        if "events" in trial["metrics"]:
            yield from _accuracy(trial["metrics"])


def causes(shares: dict[str, float]) -> str:
    """Why time was not watched, as in `adopting 40.1%, warming up 5.9%`."""
    percentages = {cause: f"{share:.1%}" if share >= 0.001 else "under 0.1%" for cause, share in shares.items()}
    return ", ".join(f"{cause.replace('_', ' ')} {percentage}" for cause, percentage in percentages.items())


def _alarms_and_cover(trial: dict[str, Any]) -> Iterator[str]:
    metrics = trial["metrics"]
    share = f", on {metrics['share_in_alarm']:.1%} of the watched rows" if metrics["share_in_alarm"] else ""
    other_kinds = "".join(
        f"; {kind_in_words(kind)}: {count:,}" for kind, count in trial["raised"].items() if kind != "anomaly"
    )
    yield f"  Anomaly alarms: {metrics['alarms']:,}{share}{other_kinds}."
    if metrics["share_not_watched"]:
        yield f"  Not watched: {metrics['share_not_watched']:.1%} of the time ({causes(trial['not_watched'])})."
    mode_counts = {asset: len(results["modes"]) for asset, results in trial["assets"].items()}
    if with_modes := [f"{asset} ({modes})" for asset, modes in mode_counts.items() if modes > 1]:
        yield f"  Operating modes: {listed(with_modes)}."
    if metrics["stops"]:
        yield f"  Stops: {metrics['stops']:,}, with {counted(trial['statuses'][Status.off.name], 'row')} off."


def _accuracy(metrics: dict[str, Any]) -> Iterator[str]:
    delay_s = metrics["mean_delay_s"]
    delay = "" if delay_s is None else f", after {duration(delay_s * 1000)} on average"
    yield f"  Events caught: {metrics['events_caught']:,} of {metrics['events']:,}{delay}."
    yield f"  False alarms: {metrics['false_alarms']:,}."
    if known := [f"{title} {metrics[key]:.3f}" for key, title in _BY_ROW.items() if metrics.get(key) is not None]:
        yield f"  By row: {', '.join(known)}."
