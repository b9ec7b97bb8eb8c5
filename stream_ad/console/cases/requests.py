"""What an operator asks of a case, and the alarms that the request names."""

from pydantic import BaseModel, ConfigDict, Field

from stream_ad.alarms.entries import concerns_an_alarm
from stream_ad.alarms.outages import Outage, gather
from stream_ad.alarms.records import Alarm
from stream_ad.cases.records import LONGEST_LINE, LONGEST_TEXT, MOST_ALARMS, CaseAlarm, CaseState
from stream_ad.console.history.filters import JournalFilter
from stream_ad.console.history.journal import AlarmHistory
from stream_ad.console.live.plant import PlantView
from stream_ad.errors import StreamAdError
from stream_ad.storage.store import LATEST_MS

_OUTAGE_REACH_MS = 86_400_000  # how far apart its assets' alarms can be raised, if some report rarely


class CaseRefused(Exception):
    """A change that cannot be made, with a sentence that says why."""


class NamedAlarm(BaseModel):
    """One fault of one asset, current or past; or a current outage, as `/api/alarms` lists it."""

    model_config = ConfigDict(extra="forbid")

    asset: str = Field(min_length=1)
    alarm_id: str = Field(min_length=1)
    at_ms: int | None = Field(
        None, ge=0, le=LATEST_MS, description="The time of any of its entries, which spares a search of the journal."
    )
    whole_outage: bool = Field(False, description="Take the outage of which this no-data alarm was a part.")


class CaseRequest(BaseModel):
    """A new case, or a change of one. Send only the fields that are to change, so that others' edits stand."""

    model_config = ConfigDict(extra="forbid")

    case_id: str | None = Field(None, description="Without it, a case is opened; that needs a title and an alarm.")
    title: str | None = Field(None, max_length=LONGEST_LINE)
    owner: str | None = Field(None, max_length=LONGEST_LINE)
    state: CaseState | None = None
    work_order: str | None = Field(None, max_length=LONGEST_LINE)
    finding: str | None = Field(None, max_length=LONGEST_TEXT)
    comment: str = Field("", max_length=LONGEST_TEXT, description="Goes into the case's journal.")
    add: list[NamedAlarm] = Field([], max_length=MOST_ALARMS)
    remove: list[NamedAlarm] = Field([], max_length=MOST_ALARMS)
    user: str = Field("", max_length=LONGEST_LINE, description="Who. Counts only on a console without a login.")

    @property
    def texts(self) -> dict[str, str]:
        """The texts that were given, without spaces around them."""
        given = self.model_dump(include={"title", "owner", "work_order", "finding", "comment"}, exclude_none=True)
        return {name: text.strip() for name, text in given.items()}


def find_alarm(named: NamedAlarm, plant: PlantView, history: AlarmHistory) -> CaseAlarm:
    """Look an alarm up among the current ones, which needs no store, and then in the journal."""
    if members := plant.outage_members(named.alarm_id):
        return CaseAlarm.of_outage(Outage(members))
    asset = plant.asset(named.asset)
    current = [alarm for alarm in asset.alarms if alarm.id == named.alarm_id] if asset else []
    alarm = current[0] if current else _from_journal(named, history)
    outage = _outage_around(alarm, history) if named.whole_outage else None
    return CaseAlarm.of_outage(outage) if outage else CaseAlarm.of(alarm)


def _from_journal(named: NamedAlarm, history: AlarmHistory) -> Alarm:
    """The fault as it last stood."""
    entries, gap = history.read(JournalFilter(asset=named.asset, start_ms=named.at_ms or 0))
    for entry in entries:
        if entry.alarm.id == named.alarm_id and concerns_an_alarm(entry):
            return entry.alarm
    if gap:
        raise StreamAdError(f"The alarm of {named.asset} was not found. {gap}")
    raise CaseRefused(f"{named.asset} has no alarm {named.alarm_id}.")


def _outage_around(member: Alarm, history: AlarmHistory) -> Outage | None:
    """The outage of which a no-data alarm was a part, as it was raised."""
    raised_ms = member.raised_ms or 0
    period = {"start_ms": max(raised_ms - _OUTAGE_REACH_MS, 0), "end_ms": raised_ms + _OUTAGE_REACH_MS}
    entries, _ = history.read(JournalFilter(kind="no_data", event="raised").model_copy(update=period))
    raised = {(entry.alarm.asset, entry.alarm.id): entry.alarm for entry in entries}
    outages, _ = gather(raised.values())
    its_raise = raised.get((member.asset, member.id))
    return next((outage for outage in outages if its_raise in outage.members), None)
