"""summary.json, and the few lines that the command prints."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from stream_ad.backtest.metrics import Tally, figures, not_watched
from stream_ad.backtest.trial import Plan, Trial
from stream_ad.results import Status
from stream_ad.wording import counted, duration, instant, listed

VERSION = 1


def summarise(plan: Plan, trials: Sequence[Trial]) -> dict[str, Any]:
    recordings = plan.recordings
    main, *others = [_of_trial(trial) for trial in trials]
    for asset, track in recordings.assets.items():
        span = {"start": instant(track.spool.start_ms), "end": instant(track.spool.end_ms)}
        main["assets"][asset] |= span | {"sensors": track.sensors}
    assumed = recordings.assumed_zone
    return {
        "version": VERSION,
        "sources": {source.name: source.facts for source in recordings.sources if source.facts},
        "assumed_timezone": recordings.settings.recording.timezone if assumed else None,
        "labels": plan.labels.source,
        "accept_after_s": None if plan.accept_after_ms is None else plan.accept_after_ms / 1000,
        "warnings": [*_unlike_rows(trials), *recordings.warnings, *plan.labels.warnings, *_of_each(plan, trials)],
        **main,
        "compared": others[0] | {"same_rows": not _scored_unlike(trials)} if others else None,
    }


def _of_trial(trial: Trial) -> dict[str, Any]:
    metrics = figures(list(trial.tallies.values())) | trial.thresholds.figures()
    factor = metrics.get("break_even_limit_factor")
    return {
        "configuration": trial.name,
        "settings": trial.settings.model_dump(mode="json", include={"monitor", "assets"}),
        "metrics": metrics,
        "suggested_setting": None if factor is None else f"[monitor]\nlimit_factor = {factor}",
        "statuses": dict(sum((tally.statuses for tally in trial.tallies.values()), Counter())),
        "not_watched": not_watched(list(trial.tallies.values())),
        "raised": dict(sorted(trial.raised.items())),
        "assets": {asset: _of_asset(tally) for asset, tally in trial.tallies.items()},
    }


def _of_asset(tally: Tally) -> dict[str, Any]:
    return {
        "metrics": figures([tally]),
        "highest_score": float(f"{min(tally.highest_score, 1e38):.4g}"),
        "statuses": dict(tally.statuses),
        "not_watched": not_watched([tally]),
        "modes": {str(mode): rows for mode, rows in sorted(tally.modes.items())},
        "off": [{"start": instant(stop.start_ms), "end": instant(stop.end_ms)} for stop in tally.stops.first],
    }


def _scored_unlike(trials: Sequence[Trial]) -> list[str]:
    """The assets of which the trials did not score the same rows."""
    return [asset for asset in trials[0].tallies if len({trial.tallies[asset].watched_digest for trial in trials}) > 1]


def _unlike_rows(trials: Sequence[Trial]) -> Iterator[str]:
    if assets := _scored_unlike(trials):
        names = " and ".join(trial.name for trial in trials)
        yield f"{names} scored different rows of {listed(assets)}, so their figures are not comparable"


def _of_each(plan: Plan, trials: Sequence[Trial]) -> Iterator[str]:
    """The trials' own warnings. One that does not hold for all says for which it does."""
    each = [list(_warnings(plan, trial)) for trial in trials]
    common = set(each[0]).intersection(*each)
    yield from (warning for warning in each[0] if warning in common)
    for trial, warnings in zip(trials, each, strict=True):
        yield from (f"with {trial.name}: {warning}" for warning in warnings if warning not in common)


def _warnings(plan: Plan, trial: Trial) -> Iterator[str]:
    yield from trial.warnings
    tallies = trial.tallies
    if short := [asset for asset, tally in tallies.items() if tally.statuses["warming_up"] and not tally.rows.any()]:
        warmup = trial.settings.for_asset(short[0]).warmup
        yield f"no row was scored of {listed(short)}: the warm-up of {warmup:,} rows never ended; lower --warmup"
    if learnt := [asset for asset, tally in tallies.items() if tally.faults_in_warmup]:
        yield f"rows labelled as faulty were learnt as normal in the warm-up of {listed(learnt)}"
    if plan.accept_after_ms is None and (standing := [asset for asset, tally in tallies.items() if tally.ends_stuck]):
        yield (
            f"an alarm stands to the end, for much of the recording, on {listed(standing)}. A change that has alarmed "
            "is never learnt, and hides later faults; if an operator would have accepted it, give --accept-after"
        )
    if plan.labels.source and not any(tally.events.count for tally in tallies.values()):
        yield "no scored row is labelled as faulty; a fault's label is a number above 0"
    for status in Status:
        if status.set_aside and status != Status.duplicate:  # the recordings' own warnings tell of those
            for asset, tally in tallies.items():
                if rows := tally.statuses[status.name]:
                    yield f"{asset}: {counted(rows, 'row')} set aside as {status.name}"


def causes(shares: dict[str, float]) -> str:
    """Why time was not watched, as in `adopting 40.1%, warming up 5.9%`."""
    spelt = {cause: f"{share:.1%}" if share >= 0.001 else "under 0.1%" for cause, share in shares.items()}
    return ", ".join(f"{cause.replace('_', ' ')} {share}" for cause, share in spelt.items())


def headlines(summary: dict[str, Any]) -> Iterator[str]:
    rows, scored = summary["metrics"]["rows"], summary["metrics"]["rows_scored"]
    yield f"{counted(rows, 'row')} of {counted(len(summary['assets']), 'asset')}; {scored:,} were scored."
    if zone := summary["assumed_timezone"]:
        yield f"Times without a zone were read as {zone}" + (" (--timezone changes that)." if zone == "UTC" else ".")
    for trial in filter(None, (summary, summary["compared"])):
        metrics = trial["metrics"]
        if summary["compared"]:
            yield f"With {trial['configuration']}:"
        others = "".join(
            f"; {kind.replace('_', ' ')}: {n:,}" for kind, n in trial["raised"].items() if kind != "anomaly"
        )
        share = f", on {metrics['share_in_alarm']:.1%} of the watched rows" if metrics["share_in_alarm"] else ""
        yield f"  Anomaly alarms: {metrics['alarms']:,}{share}{others}."
        if metrics["share_not_watched"]:
            yield f"  Not watched: {metrics['share_not_watched']:.1%} of the time ({causes(trial['not_watched'])})."
        if modes := [f"{asset} ({n})" for asset, found in trial["assets"].items() if (n := len(found["modes"])) > 1]:
            yield f"  Operating modes: {listed(modes)}."
        if metrics["stops"]:
            yield f"  Stops: {metrics['stops']:,}, with {counted(trial['statuses'][Status.off.name], 'row')} off."
        if "events" in metrics:
            delay = (
                ""
                if metrics["mean_delay_s"] is None
                else f", after {duration(metrics['mean_delay_s'] * 1000)} on average"
            )
            yield f"  Events caught: {metrics['events_caught']:,} of {metrics['events']:,}{delay}."
            yield f"  False alarms: {metrics['false_alarms']:,}."
            names = {"precision": "precision", "recall": "recall", "f1": "F1", "auprc": "AUPRC", "auroc": "AUROC"}
            if known := [f"{name} {metrics[key]:.3f}" for key, name in names.items() if metrics.get(key) is not None]:
                yield f"  By row: {', '.join(known)}."
