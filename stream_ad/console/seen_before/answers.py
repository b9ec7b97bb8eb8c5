"""What the API tells of an alarm's earlier likes."""

from pydantic import BaseModel, Field

from stream_ad.alarms.commands import Action, Kind, OperatorVerdict
from stream_ad.cases.records import CaseBrief
from stream_ad.console.seen_before.signatures import Grade


class FaultNote(BaseModel):
    """A comment or an action, on a fault or on its asset during it or soon after."""

    time_ms: int
    action: Action
    user: str
    reason: str
    sensor: str | None


class FaultCase(CaseBrief):
    """The case that a fault is in."""

    work_order: str
    finding: str


class EarlierFault(BaseModel):
    """A fault whose sensors moved as those of an alarm do."""

    asset: str
    alarm_id: str
    kind: Kind
    raised_ms: int
    cleared_ms: int | None
    message: str
    entry_ms: int = Field(description="The time of the journal's last entry that explains it.")
    entry: int = Field(description="That entry's sequence number.")
    likeness: float = Field(description="Up to 1. It is no probability.")
    grade: Grade
    shared: list[str] = Field(description="What sensors did in both, such as `flow low`.")
    only_now: list[str] = Field(description="What they did in the alarm that was asked about, and not in this fault.")
    only_then: list[str]
    verdict: OperatorVerdict | None
    notes: list[FaultNote] = Field(description="The latest few, oldest first.")
    case: FaultCase | None


class LikeFaults(BaseModel):
    """How many earlier faults are like one alarm, and how they were judged."""

    asset: str
    alarm_id: str
    count: int
    confirmed: int
    false_alarms: int


class SeenBefore(LikeFaults):
    """The earlier faults that are like one alarm."""

    nearest: list[EarlierFault] = Field(
        description="The most alike first. If none of the first ten is in a case, the nearest that is follows them."
    )
    searching: bool = Field(description="The journal is still being read, so older faults may be missing.")
    gap: str | None = Field(description="Any other reason why faults, or their cases, may be missing.")
