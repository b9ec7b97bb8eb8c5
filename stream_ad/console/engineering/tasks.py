"""What the console and its child process tell each other, as pickles through the child's pipes.

The console sends a task, then any number of `Readings`, and then `None`. The child answers with any number of
`Progress`, and then with the task's result or a `StreamAdError`.
"""

from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from stream_ad.console.engineering.episodes import AlarmEpisode
from stream_ad.monitoring.models.model_file import AssetModel
from stream_ad.settings import Settings

TimeRange = tuple[int, int]  # in milliseconds, with both its ends


class TrainingTask(NamedTuple):
    """Learn a period of the rows, and try the model on all of them. Its result is a `TrainedModel`."""

    settings: Settings  # whose `monitor` is the asset's own
    changes: dict[str, Any]  # that the engineer has made to them
    learn: TimeRange
    leave_out: tuple[TimeRange, ...]
    keep_unhealthy: bool
    measure: bool
    plant_facts: dict[str, Any]  # those settings as the model's card is to have them, which is without live changes


class MeasuringTask(NamedTuple):
    """Plant faults in the rows, for the model that a snapshot has of their asset. Its result is a `ModelCard`."""

    settings: Settings  # the scorers'
    snapshot: bytes
    leave_out: tuple[TimeRange, ...]  # a fault can be planted only where there is none


class Progress(NamedTuple):
    """What a job is doing."""

    step: str
    share: float | None = None  # of that step, if it can be told


class ModelTrial(BaseModel):
    """What a model made of the rows on which it was tried."""

    start_ms: int
    end_ms: int
    rows: int
    alarm_share: float = Field(description="Of its scored rows, those in an anomaly.")
    times_ms: list[int] = Field(description="Where each interval of `score` starts.")
    score: list[float | None] = Field(description="The highest of each interval.")


class TrainedModel(NamedTuple):
    """A new model, and what it would have done."""

    model: AssetModel
    replay: ModelTrial
    episodes: list[AlarmEpisode]
