"""Does the tasks of the child process, with the same code as `stream-ad train`."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from stream_ad.console.engineering.replaying import CALL_VALUES, replay
from stream_ad.console.engineering.tasks import MeasuringTask, Progress, TimeRange, TrainedModel, TrainingTask
from stream_ad.errors import StreamAdError
from stream_ad.live.models import model_in
from stream_ad.monitoring.engineering.reconfiguring import unknown_sensor
from stream_ad.monitoring.models.cards import ModelCard
from stream_ad.readings import Readings
from stream_ad.recordings.reader import read_recordings
from stream_ad.recordings.track import Track, TrackCursor
from stream_ad.settings.plant_facts import PLANT_FACTS
from stream_ad.training.history import RunningHistory
from stream_ad.training.learning import TrainingChoices, train
from stream_ad.training.leaving_out import LeftOutRange
from stream_ad.training.planting import with_smallest_faults
from stream_ad.wording import listed

log = logging.getLogger(__name__)

Tell = Callable[[Progress], None]


def train_and_try(task: TrainingTask, track: Track, tell: Tell) -> TrainedModel:
    asset = track.asset
    if slip := unknown_sensor(task.changes, task.settings.monitor, track.sensors):
        raise StreamAdError(slip)
    left_out = [LeftOutRange(start_ms, end_ms, "left out by the engineer") for start_ms, end_ms in task.leave_out]
    choices = TrainingChoices(task.keep_unhealthy, measure=("*",) if task.measure else ())

    def tell_step(step: str) -> None:
        tell(Progress(step.removeprefix(f"{asset}: ").capitalize()))

    with read_recordings([_rows_within(track, task.learn)], task.settings) as chosen:
        model = train(chosen.assets[asset], task.settings, left_out, choices, tell_step)
    tried, episodes = replay(model, track, task.settings, lambda share: tell(Progress("Trying the model", share)))

    # Live changes of these outlast a deployment. If the card had them too, they could never be taken back.
    tuning = {key: value for key, value in model.card.settings.items() if key not in PLANT_FACTS}
    card = model.card.model_copy(update={"settings": tuning | task.plant_facts})
    return TrainedModel(replace(model, card=card), tried, episodes)


def measure(task: MeasuringTask, track: Track, tell: Tell) -> ModelCard:
    tell(Progress("Planting faults"))
    model = model_in(task.snapshot, track.asset, task.settings, log.warning)
    if lacking := [sensor for sensor in model.card.watched if sensor not in track.sensors]:
        raise StreamAdError(f"the model watches {listed(lacking)}, of which the latest rows have no value")
    watching = task.settings.model_copy(update={"monitor": model.card.own_settings(), "assets": {}})
    history = RunningHistory(track, watching)
    kept = np.ones(len(history), bool)
    for start_ms, end_ms in task.leave_out:
        kept &= ~history.between(start_ms, end_ms)
    return with_smallest_faults(model, history, kept, ["*"], watching)


def _rows_within(track: Track, period: TimeRange) -> Iterator[Readings]:
    start_ms, end_ms = period
    cursor = TrackCursor(track, max(CALL_VALUES // len(track.sensors), 1))
    has_rows = False
    while cursor.ahead is not None:
        chunk = cursor.take(len(cursor.ahead.times_ms))
        first, after_last = np.searchsorted(chunk.times_ms, (start_ms, end_ms + 1)).tolist()
        if first < after_last:
            has_rows = True
            yield cursor.as_window(chunk.select(slice(first, after_last)))
    if not has_rows:
        raise StreamAdError("the asset has no reading in the chosen period")
