"""Follows an asset's models through its journal: which one watches, since when, and which a rollback brings back."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from pydantic import BaseModel, Field, ValidationError

from stream_ad.alarms.entries import is_commissioning
from stream_ad.alarms.records import Commissioning, Transition
from stream_ad.monitoring.models.cards import ModelCard

# Those actions of operators that change what a model has learnt.
_ON_THE_MODEL = ("accept", "undo_accept", "relearn", "retire")


class ModelVersion(BaseModel):
    """One of the models that have watched an asset."""

    number: int | None = Field(1, description="Each deployment and relearning adds 1. Null if the journal lacks it.")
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
    current, latest_number, began_ms = ModelVersion(), 1, 0
    before_deployment = before_relearning = last_deployed = None
    handled: set[str] = set()  # a command has an entry for each alarm that it changes
    for entry in journal:
        command = entry.command
        if entry.event == "noted" and current.model and not entry.commissioning.model:
            latest_number += 1  # the asset's first reading did not suit the model
            current = ModelVersion(number=latest_number, since_ms=entry.time_ms, card=current.card)
        if entry.event != "applied" or command is None or command.id in handled:
            continue
        handled.add(command.id)
        last_deployed = current if current.model else last_deployed
        begun = ModelVersion(number=latest_number + 1, since_ms=entry.time_ms, user=command.user, reason=command.reason)
        match command.action:
            case "deploy":
                before_deployment, before_relearning = current, None
                current = begun.model_copy(update={"model": entry.commissioning.model, "card": _card_of(entry)})
                latest_number += 1
            case "relearn":
                before_relearning = current
                current = begun.model_copy(update={"card": current.card})
                latest_number += 1
            case "rollback":
                current = before_deployment or ModelVersion(number=None, model=entry.commissioning.model)
                before_deployment = before_relearning = None
            case "accept" if command.kind != "missing_sensor":
                before_relearning = None  # it is the acceptance that an undo now takes back
            case "undo_accept":
                returning = last_deployed if entry.commissioning.model else before_relearning
                current, before_relearning = returning or current, None
            case "retire":
                current, latest_number, began_ms = ModelVersion(), 1, entry.time_ms
                before_deployment = before_relearning = None
    if current.model != now.model:
        current = ModelVersion(number=None, model=now.model)
    return ModelLineage(current, before_deployment if now.can_roll_back else None, began_ms)


def _card_of(entry: Transition) -> ModelCard | None:
    """An earlier release entered no card, and a later one may enter what this one cannot read."""
    with suppress(ValidationError):
        return ModelCard.model_validate(entry.card)
    return None
