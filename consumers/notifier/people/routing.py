"""Who is to hear of which alarms, and after how long."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from stream_ad.alarms.commands import Kind
from stream_ad.alarms.lifecycle import outranks
from stream_ad.alarms.records import Alarm
from stream_ad.errors import StreamAdError
from stream_ad.plant_tree import PlantTree
from stream_ad.settings import Settings
from stream_ad.settings.routes import RouteSettings


@dataclass(frozen=True)
class Subscription:
    """One recipient's share of the alarms: all that routes send it at once, or what one route escalates to it."""

    name: str  # of its consumer group, so it does not depend on the address, which may have to be put right
    recipient: str
    routes: tuple[RouteSettings, ...]
    tree: PlantTree
    escalate_after_ms: int = 0  # 0 if the recipient is told at once

    @property
    def is_escalation(self) -> bool:
        return self.escalate_after_ms > 0

    def covers(self, alarm: Alarm) -> bool:
        return any(self._matches(route, alarm) for route in self.routes)

    def _matches(self, route: RouteSettings, alarm: Alarm) -> bool:
        is_of_a_kind = not route.kinds or alarm.kind in route.kinds
        is_urgent_enough = not outranks(route.least_priority, alarm.priority)
        return is_of_a_kind and is_urgent_enough and in_branches(self.tree, route.branches, alarm.asset)


def in_branches(tree: PlantTree, branches: Sequence[str], asset: str) -> bool:
    """Whether an asset is in any of the branches. With none, every asset is."""
    return not branches or any(tree.holds(branch, asset) for branch in branches)


def subscriptions(settings: Settings) -> list[Subscription]:
    """What the routes come to. A recipient whom several routes tell at once has one subscription, and hears once."""
    routes = settings.notifier.routes
    if not routes:
        return []
    tree = PlantTree(settings.plant)
    found = []
    for name, route in routes.items():
        _check_route(name, route, settings)
        after_ms = max(round(route.escalate_after_s * 1000), 1)
        for recipient in dict.fromkeys(route.escalate_to):
            found.append(Subscription(f"notifier.{recipient}.{name}", recipient, (route,), tree, after_ms))
    for recipient in settings.notifier.recipients:
        if direct := tuple(route for route in routes.values() if recipient in route.to):
            found.append(Subscription(f"notifier.{recipient}", recipient, direct, tree))
    return found


def no_such_recipient(name: str) -> str:
    variable = f"STREAM_AD_NOTIFIER__RECIPIENTS__{name.upper()}"
    return f"there is no recipient {name}; set notifier.recipients.{name} or {variable}"


def _check_route(name: str, route: RouteSettings, settings: Settings) -> None:
    """This is not done as the settings are read, since only the notifier's host needs to have the addresses."""
    for recipient in (*route.to, *route.escalate_to):
        if recipient not in settings.notifier.recipients:
            raise StreamAdError(f"notifier.routes.{name}: {no_such_recipient(recipient)}")
    for kind in route.kinds:
        if kind not in get_args(Kind):
            known = ", ".join(get_args(Kind))
            raise StreamAdError(f"notifier.routes.{name}.kinds: {kind!r} is no kind of alarm; there are {known}")
