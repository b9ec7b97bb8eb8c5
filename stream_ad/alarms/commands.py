"""What an operator can ask for."""

from typing import Any, Literal, Self
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator
from pydantic_core import from_json, to_json

Kind = Literal[
    "anomaly",
    "no_data",
    "stuck_sensor",
    "drifted_baseline",
    "failed_learner",
    "limit",
    "clock",
    "changed_period",
    "missing_sensor",
]
# Those that a model finds.
MODEL_KINDS: tuple[Kind, ...] = ("anomaly", "stuck_sensor", "drifted_baseline", "failed_learner", "changed_period")


def kind_in_words(kind: str) -> str:
    """What people call a kind of alarm."""
    return "lasting change" if kind == "drifted_baseline" else kind.replace("_", " ")


Action = Literal[
    "acknowledge",
    "shelve",  # for `duration_s`
    "unshelve",
    "confirm",  # as a real fault; also acknowledges
    "dismiss",  # as a false alarm; also acknowledges, and teaches nothing
    "teach",  # as `dismiss`, and episodes like this one do not call again
    "unteach",  # undo `exemption`, or all of the asset's
    "accept",  # the present behaviour as normal, which ends the alarm
    "undo_accept",
    "ignore_sensor",  # take `sensor` out of monitoring
    "watch_sensor",
    "map_sensor",  # take the readings of `new_name` for those of `sensor`, which keeps its name
    "unmap_sensor",
    "relearn",  # start a new warm-up
    "take_out_of_service",  # every alarm of the asset
    "return_to_service",
    "retire",  # forget the asset and end its alarms; a later reading starts it afresh
    "comment",  # changes nothing; `reason` goes into the journal
    "deploy",  # the model whose digest is `model`, with its `settings`
    "rollback",  # to the model before the latest deployment
    "export",  # changes nothing, and has the asset saved so that its model can be read
    "configure",  # lay `settings` over the asset's; a key that is null goes back to the configuration's value
]
ENGINEERS_ACTIONS: tuple[Action, ...] = ("deploy", "rollback", "export", "configure")

OperatorVerdict = Literal["fault", "false_alarm"]
VERDICTS: dict[Action, OperatorVerdict] = {"confirm": "fault", "dismiss": "false_alarm", "teach": "false_alarm"}

LONGEST_SHELF_S = 30 * 86_400
NO_SUCH_ASSET = "there is no such asset"  # why a command is refused for one that is retired, or never reported


class Command(BaseModel):
    """An action on one asset. Applying the same `id` again changes nothing."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    id: str = Field(default_factory=lambda: uuid4().hex, min_length=1, max_length=100)
    issued_ms: int = 0  # by the sender's clock; lets a copy be refused after its id is forgotten
    asset: str
    action: Action
    kind: Kind = "anomaly"  # which of the asset's alarms, where the action concerns one
    alarm_id: str | None = None  # the alarm that the operator saw; once another replaced it, only a verdict applies
    sensor: str | None = None
    new_name: str | None = None  # of a renamed sensor
    exemption: int | None = Field(None, ge=1)  # its number
    duration_s: float | None = Field(None, gt=0, le=LONGEST_SHELF_S)
    model: str | None = Field(None, pattern="^[0-9a-f]{64}$")  # the SHA-256 of what travels with a deployment
    settings: dict[str, Any] | None = None  # keys of `[monitor]`, nested as in the file
    pattern: str | None = Field(None, max_length=1000)  # set if the settings are for every asset that matches it
    user: str = Field("", max_length=200)
    reason: str = Field("", max_length=2000)

    @field_validator("settings")
    @classmethod
    def _as_json_holds_them(cls, given: dict[str, Any] | None) -> dict[str, Any] | None:
        """An infinity would else travel as null, which takes a change back."""
        held: dict[str, Any] | None = from_json(to_json(given, inf_nan_mode="strings"))
        return held

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.action == "shelve" and self.duration_s is None:
            raise ValueError("shelve needs duration_s")
        if self.action in ("ignore_sensor", "watch_sensor", "map_sensor", "unmap_sensor") and self.sensor is None:
            raise ValueError(f"{self.action} needs a sensor")
        if self.action == "map_sensor" and self.new_name is None:
            raise ValueError("map_sensor needs a new_name")
        if self.action == "deploy" and self.model is None:
            raise ValueError("deploy needs a model")
        if self.action == "configure" and not self.settings:
            raise ValueError("configure needs settings")
        return self
