"""An asset's model and settings, and an engineer's changes to them."""

import json
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from stream_ad.clock import now_ms
from stream_ad.console.access.users import User
from stream_ad.console.api.dependencies import Engineer, InjectedState
from stream_ad.console.engineering import forms
from stream_ad.console.engineering.detection import Measurement, ShownCard
from stream_ad.console.engineering.live_model import LiveModel
from stream_ad.console.engineering.sending import Signer, new_command, send_command
from stream_ad.console.engineering.versions import ModelVersion, concerns_the_model
from stream_ad.console.engineering.warm_ups import StoredWarmUp, stored_warm_up
from stream_ad.console.history.events import group_into_events
from stream_ad.console.history.journal import HistoryEntry
from stream_ad.console.live.commands import SentAction
from stream_ad.console.state import ConsoleState
from stream_ad.errors import StreamAdError
from stream_ad.settings.changes import Changes
from stream_ad.settings.key_paths import flattened
from stream_ad.storage.store import LATEST_MS, SensorDescription, StoreUnavailable

router = APIRouter()

SHOWN_ENTRIES = 50


class AssetRequest(BaseModel):
    """What an engineer asks for one asset."""

    model_config = ConfigDict(extra="forbid")

    asset: str = Field(min_length=1)
    user: str = Field("", max_length=200, description="Who. Counts only on a console without a login.")


class ReasonedRequest(AssetRequest):
    """A request that goes into the journal."""

    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]

    def signer(self, user: User) -> Signer:
        return Signer(user.journal_name(self.user), self.reason)


class SettingsRequest(ReasonedRequest):
    """Changes to an asset's settings."""

    settings: dict[str, Any] = Field(
        description="Keys of `[monitor]`, nested as in the file. Null takes a change back."
    )


class ModelOverview(BaseModel):
    """The model that watches an asset, and its settings."""

    version: ModelVersion
    frozen: bool
    can_roll_back: bool
    rolls_back_to: ModelVersion | None = Field(description="Null if the journal does not tell.")
    warm_up: StoredWarmUp | None = Field(
        description="Of the first model that the asset learnt itself, if that watches."
    )
    card: ShownCard | None = Field(description="Of a deployed model.")
    lacks_card: bool = Field(description="The journal has no card of the deployed model, whose settings may differ.")
    measurement: Measurement | None = Field(description="The latest of this model and these settings.")
    settings: list[forms.ShownSetting]
    sensors: list[forms.ShownSensor]
    sensor_fields: list[forms.FormField]
    changes: list[forms.LiveChange]
    history: list[HistoryEntry] = Field(description="The newest 50 entries on the model and its settings.")
    gap: str | None = Field(description="Why some of this may be missing.")


def live_model(console: ConsoleState, asset: str) -> LiveModel:
    """The asset's model, or the answer 404."""
    if summary := console.plant.asset(asset):
        return LiveModel(console, summary)
    raise HTTPException(404, "No asset of this name is known.")


def check_settings(model: LiveModel, asked: Changes) -> None:
    """Answer 422 for changes that cannot be made, such as those of a key that loads code or a file."""
    try:
        json.dumps(asked, ensure_ascii=False).encode()
        model.in_force.check(asked)
    except UnicodeEncodeError as error:  # JSON can spell half a character, which no message can carry
        raise HTTPException(422, "The settings hold text that is no valid Unicode.") from error
    except StreamAdError as error:
        raise HTTPException(422, str(error).removeprefix("bad setting: ")) from error


@router.get("/model")
def overview(console: InjectedState, asset: str) -> ModelOverview:
    """Which model watches an asset, what it can detect, the settings in force, and their history."""
    model = live_model(console, asset)
    version, in_force, now = model.lineage.current, model.in_force, model.asset.commissioning
    if model.gap:  # the entries that are missing may hold other versions
        version = version.model_copy(update={"number": None})
    gap, names, described, warm_up = model.gap, [], dict[str, SensorDescription](), None
    try:
        newest_ms = model.asset.time_ms or now_ms()
        names = console.store.sensor_names(asset, newest_ms, newest_ms)
        described = console.store.descriptions(asset, LATEST_MS)
        if version.number == 1 and not in_force.settings.patterns:  # with those it is scored during its warm-up
            warm_up = stored_warm_up(console.store, asset, model.lineage.began_ms)
    except StoreUnavailable as error:
        gap = gap or f"Sensors may be missing: {error}"

    card = version.card if version.model else None
    measurement = console.model_jobs.measurement(asset)
    sensors = sorted({*names, *described, *(sensor.name for sensor in (card.sensors if card else ()))})
    events = group_into_events([entry for entry in model.journal if concerns_the_model(entry)])
    return ModelOverview(
        version=version,
        frozen=in_force.settings.frozen,
        can_roll_back=now.can_roll_back,
        rolls_back_to=model.lineage.before_deployment,
        warm_up=warm_up,
        card=ShownCard.of(card) if card else None,
        lacks_card=model.lacks_card,
        measurement=measurement if measurement and measurement.watching == model.watching else None,
        settings=forms.shown_settings(in_force),
        sensors=forms.shown_sensors(in_force, sensors, described),
        sensor_fields=forms.sensor_fields(),
        changes=forms.live_changes(in_force),
        history=[HistoryEntry(**vars(event[0]) | {"card": None}) for event in events[:SHOWN_ENTRIES]],
        gap=gap,
    )


@router.post("/model/settings", status_code=202)
def change_settings(asked: SettingsRequest, console: InjectedState, user: Engineer) -> SentAction:
    """Changes an asset's settings; engineers only. The `tickets` of `/api/live` show what becomes of it."""
    model = live_model(console, asked.asset)
    if not flattened(asked.settings):
        raise HTTPException(422, "Nothing would be changed.")
    check_settings(model, asked.settings)
    return send_command(console, new_command(asked.asset, "configure", asked.signer(user), asked.settings))


@router.post("/model/rollback", status_code=202)
def roll_back(asked: ReasonedRequest, console: InjectedState, user: Engineer) -> SentAction:
    """Brings back the model from before the latest deployment; engineers only."""
    if not console.plant.asset(asked.asset):
        raise HTTPException(404, "No asset of this name is known.")
    return send_command(console, new_command(asked.asset, "rollback", asked.signer(user)))
