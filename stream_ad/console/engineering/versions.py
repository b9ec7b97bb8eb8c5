"""Follows an asset's models through its journal: which one watches, since when, and which a rollback brings back."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from stream_ad.alarms.commands import Command
from stream_ad.alarms.entries import is_commissioning
from stream_ad.alarms.records import Commissioning, Transition
from stream_ad.monitoring.models.cards import ModelCard
from stream_ad.settings.changes import LEARNS_AGAIN
from stream_ad.settings.monitor import FITTING_SETTINGS

# Those actions of operators that change what a model has learnt.
_ON_THE_MODEL = ("accept", "undo_accept", "relearn", "retire")


class ModelVersion(BaseModel):
    """One of the models that have watched an asset."""

    number: int | None = Field(1, description="Each deployment or new warm-up adds 1. Null if the journal lacks it.")
    model: str = Field("", description="The id of a deployed model; empty for one that the asset learnt itself.")
    since_ms: int | None = Field(None, description="When it was deployed, or learning began again.")
    user: str = ""
    reason: str = ""
    # That of the latest deployment, whose settings outlast a relearning.
    card: ModelCard | None = Field(None, exclude=True)


class ModelLineage(NamedTuple):
    """What the journal says of an asset's models."""

    current: ModelVersion
    before_deployment: ModelVersion | None  # which a rollback brings back
    began_ms: int  # when an earlier asset of this name was retired, or 0


def concerns_the_model(entry: Transition) -> bool:
    """Whether an entry belongs in the history of its asset's model."""
    command = entry.command
    return is_commissioning(entry.event, command) or (command is not None and command.action in _ON_THE_MODEL)


def lineage(journal: Iterable[Transition], now: Commissioning) -> ModelLineage:
    """`journal` is oldest first. It may have lost its start or lack its end, so `now` has the last word."""
    succession = _Succession()
    began_ms = 0
    handled: set[str] = set()  # a command has an entry for each alarm that it changes
    for entry in journal:
        command = entry.command
        if entry.event == "noted" and succession.current.model and not entry.commissioning.model:
            succession.begin(entry)  # the asset's first reading did not suit the model
        if entry.event != "applied" or command is None or command.id in handled:
            continue
        handled.add(command.id)
        if command.action == "retire":
            succession, began_ms = _Succession(), entry.time_ms
        else:
            succession.follow(entry, command)
    current = succession.current
    if current.model != now.model:
        current = ModelVersion(number=None, model=now.model)
    return ModelLineage(current, succession.before_deployment if now.can_roll_back else None, began_ms)


class _Succession:
    """The models of one asset, as far as its journal has been followed."""

    def __init__(self) -> None:
        self.current = ModelVersion()
        self.before_deployment: ModelVersion | None = None
        self._before_relearning: ModelVersion | None = None
        self._before_refit: ModelVersion | None = None  # which stays if the change of settings is taken back in time
        self._last_deployed: ModelVersion | None = None
        self._fitted_with: dict[str, Any] = {}  # the live changes of settings that need a new fit
        self._latest_number = 1

    def begin(self, entry: Transition) -> None:
        """A new model watches from this entry on. The settings of the latest deployment stay."""
        self._latest_number += 1
        self.current = ModelVersion(
            number=self._latest_number,
            model=entry.commissioning.model,
            since_ms=entry.time_ms,
            user=entry.command.user if entry.command else "",
            reason=entry.command.reason if entry.command else "",
            card=_card_of(entry) if entry.commissioning.model else self.current.card,
        )

    def follow(self, entry: Transition, command: Command) -> None:
        """Take a command that was applied."""
        before = self.current
        fitted_with = {key: value for key, value in entry.commissioning.settings.items() if key in FITTING_SETTINGS}
        needs_another_fit, self._fitted_with = fitted_with != self._fitted_with, fitted_with
        if before.model:
            self._last_deployed = before
        match command.action:
            case "deploy":
                self.begin(entry)
                self.before_deployment, self._before_relearning, self._before_refit = before, None, None
            case "rollback":
                self.current = self.before_deployment or ModelVersion(number=None, model=entry.commissioning.model)
                self.before_deployment = self._before_relearning = self._before_refit = None
            case "relearn":
                self.begin(entry)
                self._before_relearning, self._before_refit = before, None
            case "accept" if command.kind != "missing_sensor":
                self._before_relearning = None  # it is the acceptance that an undo now takes back
            case "undo_accept":
                returning = self._last_deployed if entry.commissioning.model else self._before_relearning
                self.current, self._before_relearning = returning or before, None
            case "configure" if needs_another_fit and LEARNS_AGAIN in entry.note:
                self.begin(entry)
                self._before_refit = before
            case "configure" if needs_another_fit:
                self.current, self._before_refit = self._before_refit or before, None


def _card_of(entry: Transition) -> ModelCard | None:
    """An earlier release entered no card, and a later one may enter what this one cannot read."""
    with suppress(ValidationError):
        return ModelCard.model_validate(entry.card)
    return None
