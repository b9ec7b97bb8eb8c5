"""Words the reasons to doubt a backtest's figures."""

from collections.abc import Iterator, Sequence

from stream_ad.backtest.metrics.counts import AssetCounts
from stream_ad.backtest.plan import BacktestPlan
from stream_ad.backtest.trial import Trial
from stream_ad.results import Status
from stream_ad.wording import counted, listed


def all_warnings(plan: BacktestPlan, trials: Sequence[Trial]) -> Iterator[str]:
    """Those about the comparison, the recordings, the models, the labels, the failure log and the trials."""
    if assets := scored_differently(trials):
        names = " and ".join(trial.name for trial in trials)
        yield f"{names} scored different rows of {listed(assets)}, so their figures are not comparable"
    yield from plan.recordings.warnings
    yield from plan.models.warnings if plan.models else ()
    yield from plan.labels.warnings
    yield from plan.failures.warnings if plan.failures else ()

    # A warning that does not hold for every trial says for which it does.
    by_trial = [list(_of_trial(plan, trial)) for trial in trials]
    common = set(by_trial[0]).intersection(*by_trial)
    yield from (warning for warning in by_trial[0] if warning in common)
    for trial, warnings in zip(trials, by_trial, strict=True):
        yield from (f"with {trial.name}: {warning}" for warning in warnings if warning not in common)


def scored_differently(trials: Sequence[Trial]) -> list[str]:
    """The assets of which the trials did not score the same rows."""
    return [asset for asset in trials[0].counts if len({trial.counts[asset].watched_digest for trial in trials}) > 1]


def _of_trial(plan: BacktestPlan, trial: Trial) -> Iterator[str]:
    yield from trial.warnings
    assets = trial.counts.items()

    too_short = [asset for asset, counts in assets if counts.statuses["warming_up"] and not counts.running_rows.any()]
    if too_short:
        warmup = trial.settings.for_asset(too_short[0]).warmup_in_words
        yield f"no row was scored of {listed(too_short)}: the warm-up of {warmup} never ended; lower --warmup"

    if trial.raised["failed_learner"]:
        yield "a learner failed, and had no say on some rows; alarms.csv names it, and the log has the cause"

    if trial.raised["missing_sensor"]:
        yield "sensors were missing, so a fault of theirs would have gone unseen; alarms.csv says which and when"

    if empty := [asset for asset, counts in assets if _is_often_empty(counts)]:
        yield f"over a tenth of the rows have no value, and were not watched, on {listed(empty)}"

    if learnt_faults := [asset for asset, counts in assets if counts.faults_in_warmup]:
        yield f"rows labelled as faulty were learnt as normal in the warm-up of {listed(learnt_faults)}"

    if failed_early := [asset for asset, counts in assets if _failed_in_warmup(counts)]:
        yield f"a logged failure, and what led up to it, was learnt as normal in the warm-up of {listed(failed_early)}"

    stuck = [asset for asset, counts in assets if counts.ends_stuck]
    if stuck and plan.accept_after_ms is None:
        yield (
            f"an alarm stands to the end, for much of the recording, on {listed(stuck)}. It is not learnt while it "
            "stands, and can hide later faults; if an operator would have accepted it, give --accept-after"
        )

    if plan.labels.source and not any(counts.events.count for _, counts in assets):
        hint = "" if plan.failures else ", and a log of failures goes to --failures"
        yield f"no scored row is labelled as faulty; a fault's label is a number above 0{hint}"

    for status in Status:
        if status.set_aside and status != Status.duplicate:  # the recordings' own warnings tell of those
            for asset, counts in assets:
                if rows := counts.statuses[status.name]:
                    yield f"{asset}: {counted(rows, 'row')} set aside as {status.name}"


def _is_often_empty(counts: AssetCounts) -> bool:
    return 10 * counts.statuses["no_values"] > counts.statuses.total()


def _failed_in_warmup(counts: AssetCounts) -> bool:
    return counts.failures is not None and any(each.outcome == "warming_up" for each in counts.failures.lead_ups())
