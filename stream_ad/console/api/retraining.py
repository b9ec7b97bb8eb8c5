"""Training a new model for an asset, seeing what it would have done, and deploying it. All of it is for engineers."""

import time
from functools import partial
from typing import Annotated, Any, Literal, Self

from fastapi import APIRouter, HTTPException, Query
from pydantic import BaseModel, Field, model_validator

from stream_ad.console.api.dependencies import Engineer, InjectedState
from stream_ad.console.api.model import AssetRequest, ReasonedRequest, check_settings, live_model
from stream_ad.console.engineering import work
from stream_ad.console.engineering.episodes import AlarmEpisode
from stream_ad.console.engineering.job_rows import longest_ms, supply_of
from stream_ad.console.engineering.jobs import Busy, Job, JobStatus, Work
from stream_ad.console.engineering.live_model import LiveModel
from stream_ad.console.engineering.preview import MOST_LISTED, ModelPreview, preview_of
from stream_ad.console.engineering.sending import send_model
from stream_ad.console.engineering.supply import RowSupply
from stream_ad.console.live.commands import SentAction
from stream_ad.console.state import ConsoleState
from stream_ad.errors import StreamAdError
from stream_ad.settings.plant_facts import PLANT_FACTS
from stream_ad.storage.store import LATEST_MS

router = APIRouter()

SEARCH_S = 5  # for an asset's oldest rows, when the page asks. A job takes as long as it needs
MOST_LEFT_OUT = 200

Moment = Annotated[int, Field(ge=0, le=LATEST_MS)]


class TrainingRequest(AssetRequest):
    """What a new model is to learn."""

    start_ms: Moment
    end_ms: Moment
    leave_out: list[tuple[Moment, Moment]] = Field([], max_length=MOST_LEFT_OUT, description="Starts and ends.")
    try_from_ms: Moment | None = Field(None, description="The model is tried from here, or from `start_ms`, until now.")
    settings: dict[str, Any] = Field({}, description="Keys in which the new model differs from the settings in force.")
    keep_unhealthy: bool = Field(False, description="Learn the stretches that look unhealthy too.")
    measure: bool = Field(True, description="Measure the smallest faults that it calls, which takes most of the time.")

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if any(start_ms >= end_ms for start_ms, end_ms in [(self.start_ms, self.end_ms), *self.leave_out]):
            raise ValueError("a period must end after it begins")
        return self


class JobRequest(AssetRequest):
    """Names the job that was seen, so that another that has replaced it is left alone."""

    job: str


class DeploymentRequest(JobRequest, ReasonedRequest):
    """Names the training whose model was previewed."""


class JobOverview(BaseModel):
    """What the console is working on."""

    job: JobStatus | None = Field(description="This asset's, until it is discarded, measured or deployed.")
    running: JobStatus | None = Field(description="Of any asset.")


class TrainingMaterial(BaseModel):
    """What an engineer should know while choosing a period."""

    supply: RowSupply | None
    longest_ms: int | None = Field(description="Of a period that can be learnt.")
    problem: str = Field(description="Why `supply` is not known.")


class PastAlarms(BaseModel):
    """The anomalies, lasting changes and stuck sensors of a period."""

    episodes: list[AlarmEpisode] = Field(description="The newest 500, oldest first.")
    gap: str | None = Field(description="Why some may be missing.")


@router.get("/model/rows")
def material(console: InjectedState, _: Engineer, asset: str) -> TrainingMaterial:
    """From when on an asset's rows can be learnt; engineers only."""
    model = live_model(console, asset)
    deadline_s = time.monotonic() + SEARCH_S

    def keep_to_deadline() -> None:
        if time.monotonic() > deadline_s:
            raise StreamAdError("the asset's oldest rows were not found in time; a training searches for longer")

    try:
        supply = supply_of(model, keep_to_deadline)
    except StreamAdError as error:
        return TrainingMaterial(supply=None, longest_ms=None, problem=str(error))
    return TrainingMaterial(supply=supply, longest_ms=longest_ms(supply), problem="")


@router.get("/model/alarms")
def past_alarms(
    console: InjectedState,
    _: Engineer,
    asset: str,
    start_ms: Annotated[Moment, Query()],
    end_ms: Annotated[Moment, Query()],
) -> PastAlarms:
    """The alarms that a model trained on this period would learn as normal; engineers only."""
    model = live_model(console, asset)
    episodes = model.episodes(start_ms, end_ms)
    too_many = f"Only the newest {MOST_LISTED} alarms are listed." if len(episodes) > MOST_LISTED else None
    return PastAlarms(episodes=episodes[-MOST_LISTED:], gap=model.gap or too_many)


@router.post("/model/train", status_code=202)
def train(asked: TrainingRequest, console: InjectedState, user: Engineer) -> JobStatus:
    """Starts to train a model, and to try it on the past; engineers only. Nothing is deployed by this."""
    model = live_model(console, asked.asset)
    if facts := [key for key in PLANT_FACTS if key in asked.settings]:
        raise HTTPException(422, f"{facts[0]} holds whichever model watches, so change it in the asset's settings")
    check_settings(model, asked.settings)
    plan = work.TrainingPlan(
        learn=(asked.start_ms, asked.end_ms),
        leave_out=tuple(asked.leave_out),
        try_from_ms=asked.start_ms if asked.try_from_ms is None else asked.try_from_ms,
        changes=asked.settings,
        keep_unhealthy=asked.keep_unhealthy,
        measure=asked.measure,
    )
    return _start(model, "train", user.journal_name(asked.user), partial(work.retrain, model, plan))


@router.post("/model/measure", status_code=202)
def measure(asked: AssetRequest, console: InjectedState, user: Engineer) -> JobStatus:
    """Starts to measure the smallest faults that the present model calls; engineers only. It leaves that as it is."""
    model = live_model(console, asked.asset)
    if (job := console.model_jobs.of(asked.asset)) and job.trained:
        raise HTTPException(409, "A new model of this asset awaits a decision. Deploy or discard it first.")
    return _start(model, "measure", user.journal_name(asked.user), partial(work.measure, model))


@router.get("/model/job")
def job_overview(console: InjectedState, _: Engineer, asset: str) -> JobOverview:
    """How far an asset's training or measurement has come; engineers only."""
    job = console.model_jobs.of(asset)
    return JobOverview(job=job.status if job else None, running=console.model_jobs.running)


@router.get("/model/preview")
def preview(console: InjectedState, _: Engineer, asset: str, job: str) -> ModelPreview:
    """What a newly trained model would have alarmed for, beside what did alarm; engineers only."""
    return preview_of(_finished_training(console, asset, job), live_model(console, asset))


@router.post("/model/deploy", status_code=202)
def deploy(asked: DeploymentRequest, console: InjectedState, user: Engineer) -> SentAction:
    """Sends the previewed model to the scorer; engineers only. The `tickets` of `/api/live` show what becomes of it."""
    job = _finished_training(console, asked.asset, asked.job)
    tuning = live_model(console, asked.asset).tuning
    assert job.trained
    with job.deploying:
        if job.deployment and job.deployment.state != "refused":
            raise HTTPException(409, "This model has been sent already.")
        if tuning != job.tuning:
            raise HTTPException(409, "The asset's model or settings have changed since this training. Train again.")
        job.deployment = send_model(console, job.trained.model, asked.signer(user))
        return job.deployment


@router.post("/model/discard", status_code=204)
def discard(asked: JobRequest, console: InjectedState, _: Engineer) -> None:
    """Cancels a job that runs, or forgets the model or the failure of one that is over; engineers only."""
    console.model_jobs.discard(_job(console, asked.asset, asked.job))


def _start(model: LiveModel, purpose: Literal["train", "measure"], user: str, to_do: Work) -> JobStatus:
    job = Job(JobStatus(asset=model.asset.name, purpose=purpose, user=user), model.tuning)
    try:
        model.console.model_jobs.start(job, to_do)
    except Busy as error:
        raise HTTPException(409, str(error)) from error
    return job.status


def _job(console: ConsoleState, asset: str, job_id: str) -> Job:
    job = console.model_jobs.of(asset)
    if job is None or job.status.id != job_id:
        raise HTTPException(404, "That job is gone: it was deployed, discarded or replaced, or the console restarted.")
    return job


def _finished_training(console: ConsoleState, asset: str, job_id: str) -> Job:
    job = _job(console, asset, job_id)
    if job.trained is None:
        raise HTTPException(409, "That job has no model.")
    return job
