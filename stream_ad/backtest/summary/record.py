"""Builds the contents of summary.json."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from stream_ad.backtest.metrics.calls import LastingChange
from stream_ad.backtest.metrics.counts import AssetCounts
from stream_ad.backtest.metrics.figures import calls_by_kind, figures, not_watched
from stream_ad.backtest.plan import BacktestPlan
from stream_ad.backtest.summary.failure_records import of_failures, of_log
from stream_ad.backtest.summary.warnings import all_warnings, scored_differently
from stream_ad.backtest.trial import Trial
from stream_ad.settings.sensors import SensorSettings
from stream_ad.wording import instant

VERSION = 1


def summarise(plan: BacktestPlan, trials: Sequence[Trial]) -> dict[str, Any]:
    """The first trial's results are at the top level, and those of a second under `compared`."""
    recordings = plan.recordings
    main = _of_trial(plan, trials[0])
    for asset, track in recordings.assets.items():
        main["assets"][asset] |= {
            "start": instant(track.spool.start_ms),
            "end": instant(track.spool.end_ms),
            "sensors": track.sensors,
        }
    compared = _of_trial(plan, trials[1]) | {"same_rows": not scored_differently(trials)} if len(trials) > 1 else None
    return {
        "version": VERSION,
        "sources": {source.name: source.facts for source in recordings.sources if source.facts},
        "assumed_timezone": recordings.settings.recording.timezone if recordings.assumed_zone else None,
        "labels": plan.labels.source,
        "failure_log": of_log(plan.failures) if plan.failures else None,
        "model_file": str(plan.models.path) if plan.models else None,
        "accept_after_s": None if plan.accept_after_ms is None else plan.accept_after_ms / 1000,
        "warnings": list(all_warnings(plan, trials)),
        **main,
        "compared": compared,
    }


def _of_trial(plan: BacktestPlan, trial: Trial) -> dict[str, Any]:
    all_counts = list(trial.counts.values())
    metrics = figures(all_counts) | trial.histogram.figures()
    limit_factor = metrics.get("break_even_limit_factor")
    return {
        "configuration": trial.name,
        "settings": trial.settings.model_dump(mode="json", include={"monitor", "assets"}),
        "metrics": metrics,
        "suggested_setting": None if limit_factor is None else f"[monitor]\nlimit_factor = {limit_factor}",
        "statuses": dict(sum((counts.statuses for counts in all_counts), Counter())),
        "not_watched": not_watched(all_counts),
        "raised": dict(sorted(trial.raised.items())),
        "calls": calls_by_kind(all_counts),
        "models": _of_models(plan, trial),
        **(of_failures(plan.failures, trial) if plan.failures else {}),
        "assets": {asset: _of_asset(counts, trial.described.get(asset, {})) for asset, counts in trial.counts.items()},
    }


def _of_models(plan: BacktestPlan, trial: Trial) -> dict[str, Any]:
    """By asset: its model's id and card."""
    models = plan.models.by_asset if plan.models else {}
    return {
        asset: {"id": model.id} | trial.deployments[asset].card.model_dump(mode="json")
        for asset, model in models.items()
    }


def _of_asset(counts: AssetCounts, described: Mapping[str, SensorSettings]) -> dict[str, Any]:
    return {
        "metrics": figures([counts]),
        "highest_score": float(f"{min(counts.highest_score, 1e38):.4g}"),  # JSON has no infinity
        "statuses": dict(counts.statuses),
        "not_watched": not_watched([counts]),
        "modes": {str(mode): rows for mode, rows in sorted(counts.modes.items())},
        "off": [{"start": instant(stop.start_ms), "end": instant(stop.end_ms)} for stop in counts.stops.earliest],
        "calls": calls_by_kind([counts]),
        "lasting_changes": [_of_lasting_change(change) for change in counts.lasting_changes.earliest],
        "described": {name: sensor.model_dump(mode="json", exclude_none=True) for name, sensor in described.items()},
    }


def _of_lasting_change(change: LastingChange) -> dict[str, Any]:
    return {
        "start": instant(change.start_ms),
        "end": None if change.end_ms is None else instant(change.end_ms),
        "handed_over": change.handed_over,
        "sensors": change.sensors,
        "first_message": change.first_message,
        "last_message": change.last_message,
    }
