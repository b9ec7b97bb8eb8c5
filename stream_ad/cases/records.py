"""A case, and the changes of which it is made. Times are milliseconds since 1970 in UTC."""

import secrets
from collections.abc import Iterable
from typing import Literal, Self
from uuid import uuid4

from pydantic import Field, model_validator

from stream_ad.alarms.commands import Kind
from stream_ad.alarms.outages import Outage
from stream_ad.alarms.records import Alarm, FrozenModel, Priority

CaseState = Literal["open", "in_progress", "waiting", "closed"]
AlarmKey = tuple[str, str]  # an asset, and the id of one of its faults

MOST_ALARMS = 100  # in one case; an outage is one
MOST_MEMBERS = 1000  # of an outage, that a case names
LONGEST_LINE = 200  # characters of a title, an owner or a work order
LONGEST_TEXT = 4000  # of a finding or a comment
CASE_ID_PATTERN = r"^[A-Za-z0-9-]{1,40}$"

_UNMISTAKABLE_CHARACTERS = "23456789ABCDEFGHJKMNPQRSTVWXYZ"
_LAST_MS = 253_402_300_799_999  # the end of the year 9999


def new_case_id() -> str:
    """An id such as `C-7KQ2MX`, which can be read out over the phone. Consoles share no counter, so it is random."""
    return "C-" + "".join(secrets.choice(_UNMISTAKABLE_CHARACTERS) for _ in range(6))


class CaseAlarm(FrozenModel):
    """A fault or an outage, as it stood when it was put in a case. The case so outlives the asset and its journal."""

    asset: str
    alarm_id: str
    kind: Kind = "anomaly"
    priority: Priority = "low"
    raised_ms: int = Field(0, ge=0, le=_LAST_MS)
    message: str = ""
    members: dict[str, str] = Field({}, max_length=MOST_MEMBERS, description="Of an outage: each asset's alarm.")

    @classmethod
    def of(cls, alarm: Alarm) -> Self:
        return cls(
            asset=alarm.asset,
            alarm_id=alarm.id,
            kind=alarm.kind,
            priority=alarm.priority,
            raised_ms=alarm.raised_ms or 0,
            message=alarm.explanation.message,
        )

    @classmethod
    def of_outage(cls, outage: Outage) -> Self:
        members = {member.asset: member.id for member in outage.members[:MOST_MEMBERS]}
        return cls.of(outage.alarm).model_copy(update={"members": members})

    @property
    def key(self) -> AlarmKey:
        return self.asset, self.alarm_id

    @property
    def faults(self) -> list[AlarmKey]:
        """The faults that it stands for: its own, or those of an outage's assets."""
        return list(self.members.items()) or [self.key]


class CaseChange(FrozenModel):
    """What one person did to a case at one time. A field that is null stays as it was."""

    version: Literal[1] = 1
    id: str = Field(default_factory=lambda: uuid4().hex, pattern=CASE_ID_PATTERN)
    case_id: str = Field(pattern=CASE_ID_PATTERN)
    time_ms: int = Field(ge=0, le=_LAST_MS)
    user: str = Field("", max_length=LONGEST_LINE)
    opens: bool = Field(False, description="It is the case's first change.")
    title: str | None = Field(None, min_length=1, max_length=LONGEST_LINE)
    owner: str | None = Field(None, max_length=LONGEST_LINE)
    state: CaseState | None = None
    work_order: str | None = Field(None, max_length=LONGEST_LINE)
    finding: str | None = Field(None, max_length=LONGEST_TEXT)
    comment: str = Field("", max_length=LONGEST_TEXT)
    added: tuple[CaseAlarm, ...] = Field((), max_length=MOST_ALARMS)
    removed: tuple[AlarmKey, ...] = Field((), max_length=MOST_ALARMS)

    @model_validator(mode="after")
    def _opening_is_complete(self) -> Self:
        if self.opens and not (self.title and self.added):
            raise ValueError("a new case needs a title and an alarm")
        return self

    @property
    def new_values(self) -> dict[str, str]:
        """The fields that it sets."""
        values = {name: getattr(self, name) for name in ("title", "owner", "state", "work_order", "finding")}
        return {name: value for name, value in values.items() if value is not None}


class CaseBrief(FrozenModel):
    """Who has an alarm."""

    id: str
    title: str = ""
    owner: str = ""
    state: CaseState = "open"


class Case(CaseBrief):
    """A case as it stands after one of its changes."""

    work_order: str = ""
    finding: str = ""
    alarms: tuple[CaseAlarm, ...] = ()
    opened_ms: int
    opened_by: str = ""
    changed_ms: int
    closed_ms: int | None = None

    @property
    def is_open(self) -> bool:
        """Whether it is in any state but `closed`."""
        return self.state != "closed"

    @property
    def assets(self) -> list[str]:
        """The assets of its alarms, with those of an outage."""
        return assets_of(self.alarms)

    @property
    def brief(self) -> CaseBrief:
        return CaseBrief(id=self.id, title=self.title, owner=self.owner, state=self.state)

    def after(self, change: CaseChange) -> "Case":
        """The case with one more change. Only what that names is touched, so that edits of other fields stand."""
        alarms = self.alarms
        if change.added or change.removed:
            kept = {alarm.key: alarm for alarm in (*self.alarms, *change.added) if alarm.key not in change.removed}
            alarms = tuple(kept.values()) or self.alarms  # two people may each have removed one of the last two
        is_closed = (change.state or self.state) == "closed"
        closed_ms = (self.closed_ms or change.time_ms) if is_closed else None
        derived = {"alarms": alarms, "changed_ms": change.time_ms, "closed_ms": closed_ms}
        return self.model_copy(update=change.new_values | derived)


def assets_of(alarms: Iterable[CaseAlarm]) -> list[str]:
    return list(dict.fromkeys(asset for alarm in alarms for asset, _ in alarm.faults))
