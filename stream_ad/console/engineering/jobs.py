"""Runs one training or measurement at a time, and keeps what came of the latest ones until the console stops."""

import logging
import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal, TypeVar
from uuid import uuid4

from pydantic import BaseModel, Field

from stream_ad.clock import now_ms
from stream_ad.console.engineering.detection import Measurement
from stream_ad.console.engineering.tasks import Progress, TrainedModel
from stream_ad.console.live.commands import SentAction
from stream_ad.errors import StreamAdError
from stream_ad.wording import duration

log = logging.getLogger(__name__)

LONGEST_S = 3600
KEPT_JOBS = 8  # that are over. Each may hold a model
KEPT_MEASUREMENTS = 1000
ENDING_S = 5  # how long a cancelled job is waited for

Kept = TypeVar("Kept")


class Busy(Exception):
    """Another job is running."""


class Cancelled(Exception):
    """Ends the work of a job that is no longer wanted."""


class JobStatus(BaseModel):
    """A training or a measurement, and how far it has come."""

    id: str = Field(default_factory=lambda: uuid4().hex)
    asset: str
    purpose: Literal["train", "measure"]
    user: str
    started_ms: int = Field(default_factory=now_ms)
    state: Literal["running", "ready", "failed"] = "running"
    step: str = "Starting"
    progress: float | None = Field(None, description="Of the step, from 0 to 1, if that can be told.")
    problem: str = Field("", description="Why it failed.")


@dataclass
class Job:
    """A job, with all that the page does not get."""

    status: JobStatus
    tuning: str  # stands for the asset's model and settings at the start
    cancelled: threading.Event = field(default_factory=threading.Event)
    trained: TrainedModel | None = None
    deployment: SentAction | None = None  # the latest attempt
    deploying: threading.Lock = field(default_factory=threading.Lock)  # sent twice, it would be its own rollback

    def tell(self, progress: Progress) -> None:
        """Show the progress. Raises `Cancelled` once the job is."""
        if self.cancelled.is_set():
            raise Cancelled
        self.status.step, self.status.progress = progress


Work = Callable[[Job], TrainedModel | Measurement]


class ModelJobs:
    """Each asset has one job at most, and a new one replaces it. It is safe from any thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._jobs: OrderedDict[str, Job] = OrderedDict()  # by asset, oldest first
        self._measurements: OrderedDict[str, Measurement] = OrderedDict()  # likewise
        self._running: tuple[Job, threading.Thread] | None = None

    def start(self, job: Job, work: Work) -> None:
        """Do the work in the background, or raise `Busy`."""
        with self._lock:
            if self._running:
                other = self._running[0].status
                raise Busy(f"{other.user} has a job running for {other.asset}, and only one runs at a time.")
            thread = threading.Thread(target=self._run, args=(job, work), daemon=True)
            self._running = job, thread
            _put(self._jobs, job.status.asset, job, KEPT_JOBS)
            thread.start()

    @property
    def running(self) -> JobStatus | None:
        with self._lock:
            return self._running[0].status if self._running else None

    def of(self, asset: str) -> Job | None:
        """An asset's job, unless that is done with: discarded, measured, or deployed."""
        with self._lock:
            job = self._jobs.get(asset)
            if job and job.deployment and job.deployment.state == "applied":
                del self._jobs[asset]
                return None
            return job

    def measurement(self, asset: str) -> Measurement | None:
        with self._lock:
            return self._measurements.get(asset)

    def discard(self, job: Job) -> None:
        """Forget a job, and end it if it runs."""
        with self._lock:
            if self._jobs.get(job.status.asset) is job:
                del self._jobs[job.status.asset]
            running = self._running
        job.cancelled.set()
        if running and running[0] is job:
            running[1].join(ENDING_S)

    def close(self) -> None:
        """End the job that runs, if one does."""
        if running := self._running:
            self.discard(running[0])

    def _run(self, job: Job, work: Work) -> None:
        deadline = threading.Timer(LONGEST_S, job.cancelled.set)
        deadline.daemon = True
        deadline.start()
        result, problem = None, ""
        try:
            result = work(job)
        except (Cancelled, StreamAdError) as error:
            too_long = f"it was ended after {duration(LONGEST_S * 1000)}; show and choose a shorter period"
            problem = too_long if job.cancelled.is_set() else str(error)  # nobody sees one that was discarded
        except Exception:
            log.exception("a job for %r has failed", job.status.asset)
            problem = "something unforeseen went wrong, and the console's log says what"
        deadline.cancel()
        self._finish(job, result, problem)

    def _finish(self, job: Job, result: TrainedModel | Measurement | None, problem: str) -> None:
        asset = job.status.asset
        with self._lock:
            self._running = None
            if isinstance(result, Measurement):
                _put(self._measurements, asset, result, KEPT_MEASUREMENTS)
                self._jobs.pop(asset, None)
            else:
                job.trained = result
            job.status.problem = problem
            job.status.state = "failed" if problem else "ready"


def _put(kept: OrderedDict[str, Kept], asset: str, newest: Kept, most: int) -> None:
    kept[asset] = newest
    kept.move_to_end(asset)
    if len(kept) > most:
        kept.popitem(last=False)
