"""The list of a branch's current alarms, in which assets that fell silent together are one outage.

An outage can straddle branches. A branch then has its own part of it, so that an action there touches no other.
"""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from pydantic import Field

from stream_ad.alarms.outages import gather
from stream_ad.alarms.records import Alarm
from stream_ad.console.live.asset import LiveAsset
from stream_ad.console.live.ranking import urgency

_BEFORE_BRANCH = "@"  # in the id of a branch's part of an outage


class ShownAlarm(Alarm):
    """An alarm, or an outage: the one alarm for many assets that fell silent together."""

    members: int = Field(0, description="An outage's number of assets; 0 for an alarm of one asset.")
    frozen: bool = Field(False, description="The asset's model learns nothing, so `accept` would be refused.")
    members_elsewhere: int = Field(0, description="Assets outside the branch that fell silent at the same time.")


class AlarmList(NamedTuple):
    """The current alarms of one branch."""

    shown: list[ShownAlarm]  # most urgent first
    outages: dict[str, tuple[Alarm, ...]]  # the members of each, by its id


def list_alarms(assets: Iterable[LiveAsset], branch: str, whole_plant: AlarmList | None) -> AlarmList:
    """List the alarms of a branch's assets. `whole_plant` is the list of all, unless this is to be it."""
    alarmed = {asset.name: asset for asset in assets if asset.alarms}
    outages, alone = gather(alarm for asset in alarmed.values() for alarm in asset.alarms)
    elsewhere: Counter[str] = Counter()  # by asset
    for members in whole_plant.outages.values() if whole_plant else ():
        within = [member.asset for member in members if member.asset in alarmed]
        elsewhere.update(dict.fromkeys(within, len(members) - len(within)))

    shown = [
        ShownAlarm.model_construct(
            **vars(alarm),
            frozen=alarmed[alarm.asset].commissioning.frozen,
            members_elsewhere=elsewhere[alarm.asset] if alarm.kind == "no_data" else 0,
        )
        for alarm in alone
    ]
    members_by_id = {}
    for outage in outages:
        alarm = outage.alarm
        outage_id = f"{alarm.id}{_BEFORE_BRANCH}{branch}" if branch else alarm.id
        members_by_id[outage_id] = outage.members
        fields = vars(alarm) | {"id": outage_id}
        others = elsewhere[outage.members[0].asset]
        shown.append(ShownAlarm(**fields, members=len(outage.members), members_elsewhere=others))
    return AlarmList(sorted(shown, key=urgency), members_by_id)


def branch_of_outage(outage_id: str) -> str:
    """The branch in whose list an outage has this id."""
    return outage_id.partition(_BEFORE_BRANCH)[2]
