"""The console's side of the two kinds of job: it gathers what the child process needs, and waits for its result."""

from typing import NamedTuple

from stream_ad.clock import now_ms
from stream_ad.console.engineering import process
from stream_ad.console.engineering.detection import Measurement, ShownCard
from stream_ad.console.engineering.job_rows import rows_between, supply_of, tried_range
from stream_ad.console.engineering.jobs import Job
from stream_ad.console.engineering.live_model import LiveModel
from stream_ad.console.engineering.sending import Signer, new_command, send_command
from stream_ad.console.engineering.tasks import MeasuringTask, Progress, TimeRange, TrainedModel, TrainingTask
from stream_ad.errors import StreamAdError
from stream_ad.live.requests import CommandOutcome, CommandWatch
from stream_ad.live.snapshots import snapshot_with
from stream_ad.monitoring.models.cards import ModelCard
from stream_ad.settings import Settings
from stream_ad.settings.changes import NEED_A_RESTART, Changes, as_json, changed
from stream_ad.settings.plant_facts import PLANT_FACTS

MEASURED_ROWS = 6000  # the latest. Twice the longest drift that is planted, with its lead-in
EXPORT_S = 120  # for the scorer to save the asset

_LOOKING = Progress("Looking for the asset's rows")


class TrainingPlan(NamedTuple):
    """What an engineer has chosen."""

    learn: TimeRange
    leave_out: tuple[TimeRange, ...]
    try_from_ms: int
    changes: Changes  # to the settings in force, for the new model alone
    keep_unhealthy: bool
    measure: bool


def retrain(model: LiveModel, plan: TrainingPlan, job: Job) -> TrainedModel:
    in_force = model.in_force
    supply = supply_of(model, lambda: job.tell(_LOOKING))
    tried = tried_range(supply, plan.learn, plan.try_from_ms, _newest_ms(model))

    # The journal is not signed, so it has no say in which code and files are loaded.
    as_configured = {key: getattr(in_force.configured, key) for key in NEED_A_RESTART}
    own = changed(in_force.settings, plan.changes).model_copy(update=as_configured)
    task = TrainingTask(
        settings=Settings(device="cpu", monitor=own, limits=model.console.settings.limits),
        changes=plan.changes,
        learn=plan.learn,
        leave_out=plan.leave_out,
        keep_unhealthy=plan.keep_unhealthy,
        measure=plan.measure,
        plant_facts={key: value for key, value in as_json(in_force.without_changes).items() if key in PLANT_FACTS},
    )
    trained = process.run_in_child(task, rows_between(model, supply, tried, job), job.tell, job.cancelled)
    assert isinstance(trained, TrainedModel)
    return trained


def measure(model: LiveModel, job: Job) -> Measurement:
    """Plant faults in the asset's latest rows, for a copy of the model that watches it."""
    supply = supply_of(model, lambda: job.tell(_LOOKING))
    newest_ms = _newest_ms(model)
    latest = max(newest_ms - round(MEASURED_ROWS * supply.period_ms), supply.from_ms), newest_ms

    configuration = model.console.settings
    as_scorers = {key: getattr(configuration, key) for key in ("monitor", "assets", "limits")}
    settings = Settings(device="cpu", recording={"timezone": configuration.recording.timezone}, **as_scorers)
    anomalies = [each for each in model.episodes(*latest) if each.kind == "anomaly"]
    in_alarm = tuple((each.start_ms, each.end_ms or newest_ms) for each in anomalies)
    task = MeasuringTask(settings, _fresh_snapshot(model, job), in_alarm)
    card = process.run_in_child(task, rows_between(model, supply, latest, job), job.tell, job.cancelled)
    assert isinstance(card, ModelCard)
    return Measurement(time_ms=now_ms(), user=job.status.user, card=ShownCard.of(card), watching=model.watching)


def _fresh_snapshot(model: LiveModel, job: Job) -> bytes:
    """Have the scorer save the asset, as `stream-ad model export` does, and read that."""
    asking = Progress("Waiting for the scorer to copy the model")
    broker, asset = model.console.broker, model.asset.name
    export = new_command(asset, "export", Signer(job.status.user, "to measure what the model can detect"))
    watch = CommandWatch(broker, [export])
    send_command(model.console, export)

    def is_complete(outcome: CommandOutcome) -> bool:
        job.tell(asking)
        return outcome.answered and (bool(outcome.manifests) or not outcome.applied)

    watch.wait(is_complete, EXPORT_S)
    outcome = watch.outcomes[export.id]
    if outcome.answered and not outcome.applied:
        raise StreamAdError(outcome.letter.reason if outcome.letter else outcome.entries[asset].note)
    if not outcome.manifests:
        raise StreamAdError(f"no scorer has saved the asset within {EXPORT_S} s")
    (manifest,) = outcome.manifests.values()
    return snapshot_with(broker, manifest, asset)


def _newest_ms(model: LiveModel) -> int:
    asset = model.asset
    if asset.time_ms is not None:
        return asset.time_ms
    stored = model.console.store.latest_scores(asset.name)
    return stored[asset.name].time_ms if stored else now_ms()
