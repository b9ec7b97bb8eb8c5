"""Builds what summary.json says of each logged failure, and of the calls that led to nothing."""

from typing import Any

from stream_ad.backtest.failures import LoggedFailures
from stream_ad.backtest.metrics.forewarning import LeadUp, OperatorCall
from stream_ad.backtest.trial import Trial
from stream_ad.recordings.failure_log import Failure
from stream_ad.wording import instant


def of_log(log: LoggedFailures) -> dict[str, Any]:
    """Where the failures come from, and by which rule they were judged."""
    return {
        "source": str(log.path),
        "warning_window_s": log.rule.window_ms / 1000,
        "repair_time_s": log.rule.repair_ms / 1000,
    }


def of_failures(log: LoggedFailures, trial: Trial) -> dict[str, list[dict[str, Any]]]:
    """The lists `failures` and `calls_for_nothing`, each by asset and then by time."""
    tallies = {asset: counts.failures for asset, counts in trial.counts.items() if counts.failures}
    failures = []
    for asset, logged in log.by_asset.items():
        if asset in tallies:
            lead_ups = tallies[asset].lead_ups()
        else:
            lead_ups = [LeadUp(failure.time_ms, "unknown_asset") for failure in logged]
        failures += [_of_failure(failure, lead_up) for failure, lead_up in zip(logged, lead_ups, strict=True)]
    for_nothing = [
        {"asset": asset, **_of_call(call), "may_yet_warn": tally.may_yet_warn(call)}
        for asset, tally in tallies.items()
        for call in sorted(tally.for_nothing)
    ]
    return {"failures": failures, "calls_for_nothing": for_nothing}


def _of_failure(failure: Failure, lead_up: LeadUp) -> dict[str, Any]:
    warning = lead_up.warning
    standing = lead_up.standing
    return {
        "asset": failure.asset,
        "time": instant(failure.time_ms),
        "description": failure.description,
        "lead_s": (failure.time_ms - warning.time_ms) / 1000 if warning else None,
        "sensors": warning.sensors if warning else [],
        "outcome": lead_up.outcome,
        "watched_s": lead_up.watched_ms / 1000,
        "calls": lead_up.calls,
        "warning": _of_call(warning) if warning else None,
        "standing": {"kind": standing.kind, "stood_s": (failure.time_ms - standing.since_ms) / 1000}
        if standing
        else None,
    }


def _of_call(call: OperatorCall) -> dict[str, Any]:
    return {
        "time": instant(call.time_ms),
        "kind": call.kind,
        "event": call.event,
        "sensors": call.sensors,
        "message": call.message,
        "stood_s": call.stood_ms / 1000,
    }
