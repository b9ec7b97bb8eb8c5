"""What an engineer sees of a new model before deciding on it."""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel, Field

from stream_ad.console.engineering.detection import ShownCard
from stream_ad.console.engineering.episodes import ComparedEpisode, compared
from stream_ad.console.engineering.jobs import Job
from stream_ad.console.engineering.live_model import LiveModel
from stream_ad.console.engineering.tasks import ModelTrial
from stream_ad.settings.changes import as_json
from stream_ad.settings.key_paths import flattened, nested
from stream_ad.settings.plant_facts import PLANT_FACTS

MOST_LISTED = 500


class PreviewCounts(BaseModel):
    """Of all alarms in the tried period, whether they are listed or not."""

    called: int = Field(description="Alarms that did call an operator.")
    would_call: int
    confirmed: int = Field(description="Alarms that operators confirmed as faults.")
    confirmed_missed: int = Field(description="Those for which the new model would not have called.")
    confirmed_learnt: int = Field(description="Those of whose rows it has learnt some.")
    false: int = Field(description="Alarms that operators marked as false.")
    false_repeated: int = Field(description="Those for which it would have called too.")


class ModelPreview(BaseModel):
    """A newly trained model, and what it would have done."""

    job: str
    model: str = Field(description="Its id.")
    card: ShownCard
    frozen: bool
    settings: dict[str, Any] = Field(description="Those of its own that differ from the ones in force.")
    replay: ModelTrial
    counts: PreviewCounts
    alarms: list[ComparedEpisode] = Field(description="500 at most: confirmed faults first, and then the newest.")
    ends_in_alarm: bool
    outdated: bool = Field(description="The asset's model or settings have changed since, so it cannot be deployed.")
    gap: str | None = Field(description="Why alarms that were raised may be missing.")


def preview_of(job: Job, present: LiveModel) -> ModelPreview:
    """The verdicts are those of this moment."""
    assert job.trained
    model, replay, would = job.trained
    were = present.episodes(replay.start_ms, replay.end_ms)
    pairs = sorted(compared(were, would, model.card.periods), key=_listing_order)

    def count(verdict: str, holds: Callable[[ComparedEpisode], bool] = lambda _: True) -> int:
        return sum(holds(pair) for pair in pairs if pair.was and pair.was.verdict == verdict)

    in_force = flattened(as_json(present.in_force.settings))
    own = {path: value for path, value in flattened(model.card.settings).items() if path[0] not in PLANT_FACTS}
    return ModelPreview(
        job=job.status.id,
        model=model.id,
        card=ShownCard.of(model.card),
        frozen=model.card.settings["frozen"],
        settings=nested({path: value for path, value in own.items() if in_force.get(path) != value}),
        replay=replay,
        counts=PreviewCounts(
            called=sum(each.called for each in were),
            would_call=sum(each.called for each in would),
            confirmed=count("fault"),
            confirmed_missed=count("fault", lambda pair: not _would_call(pair)),
            confirmed_learnt=count("fault", lambda pair: pair.learnt),
            false=count("false_alarm"),
            false_repeated=count("false_alarm", _would_call),
        ),
        alarms=pairs[:MOST_LISTED],
        ends_in_alarm=any(each.end_ms is None for each in would),
        outdated=present.tuning != job.tuning,
        gap=present.gap,
    )


def _would_call(pair: ComparedEpisode) -> bool:
    return pair.would is not None and pair.would.called


def _listing_order(pair: ComparedEpisode) -> tuple[bool, int]:
    episode = pair.was or pair.would
    assert episode
    return episode.verdict != "fault", -episode.start_ms
