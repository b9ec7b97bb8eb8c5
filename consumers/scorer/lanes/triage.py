"""Decides whose work is too long for the scorer's own thread."""

import math
import time
from collections.abc import Callable, Container, Mapping, Sequence
from contextlib import suppress

from consumers.scorer.backlog import NonReading, ReadingsRun
from consumers.scorer.lanes.costs import CostForecast
from consumers.scorer.partitions import OwnedPartition
from stream_ad.alarms.commands import Command
from stream_ad.messages.commands import SignedCommand
from stream_ad.messages.envelope import Unreadable
from stream_ad.monitoring.movable import MovableMonitor

WIDE = 200  # sensors, beyond which any row may bring a second's work: a lesson, a review, or many gaps to fill
ALONE = math.inf  # the cost of an asset that is to share its lane with no other

# The scorer's own thread takes long work up to an allowance, which saves moving the assets.
_ALLOWANCE_S = 1.0
_ALLOWED_SHARE = 0.1  # of its time, by which the allowance is renewed

_UNKNOWN_S = 0.05  # what is assumed of an asset whose work cannot be foreseen
_CORRECTING_S = 0.002  # for each sensor, of a command that has the model look at its latest rows again
_CORRECTIONS = ("accept", "undo_accept", "relearn", "ignore_sensor", "map_sensor", "unmap_sensor")

Costs = dict[str, float]  # the assets that are to be moved to lanes, each with the seconds that it is expected to take


def claimed_command(entry: NonReading) -> Command | None:
    """The command in a record, if it has one that can be read. Its signature is not checked."""
    with suppress(Unreadable):
        if isinstance(entry.message, SignedCommand):
            return entry.message.claimed()
    return None


class Triage:
    """Its answers depend on the wall clock. That is harmless, since an asset has the same results in a lane."""

    def __init__(
        self,
        monitor: MovableMonitor,
        in_lanes: Container[str],
        overruns: Mapping[int, int],
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        """`overruns` has, by partition, the offset up to which scoring has once taken too long for the group."""
        self._monitor = monitor
        self._in_lanes = in_lanes
        self._overruns = overruns
        self._clock = clock
        self._forecast = CostForecast(monitor)
        self._allowance_s = _ALLOWANCE_S
        self._renewed_at = clock()

    def begin_batch(self) -> None:
        """The Monitor has had all readings that were looked at so far."""
        self._forecast = CostForecast(self._monitor)
        now = self._clock()
        self._allowance_s = min(self._allowance_s + _ALLOWED_SHARE * (now - self._renewed_at), _ALLOWANCE_S)
        self._renewed_at = now

    def is_cautious(self, owned: OwnedPartition) -> bool:
        """Whether the coming records have held up an earlier attempt, so that all of them go to lanes."""
        return owned.position < self._overruns.get(owned.partition, 0)

    def of_run(self, owned: OwnedPartition, run: ReadingsRun) -> Costs:
        """The assets to move before a run is scored."""
        readings = run.readings
        wide = self._monitor.wider_than(WIDE, readings.assets)
        if max(map(len, readings.sensors)) > WIDE:
            wide += [asset for asset, names in zip(readings.assets, readings.sensors, strict=True) if len(names) > WIDE]
        foreseen = self._forecast.long_work_s(readings) | dict.fromkeys(wide, ALONE)
        return self._too_long(owned, readings.assets, foreseen)

    def of_record(self, owned: OwnedPartition, entry: NonReading) -> Costs:
        """The assets to move before a tick or a command is acted on."""
        costs = self.of_snapshot(owned) if owned.unpublished.inherited else {}
        command = claimed_command(entry)
        if command is None or command.asset not in owned.assets:
            return costs
        _, sensors = self._monitor.warm_up_shape(command.asset)
        foreseen = {command.asset: _CORRECTING_S * sensors} if command.action in _CORRECTIONS else {}
        return costs | self._too_long(owned, [command.asset], {command.asset: ALONE} if sensors > WIDE else foreseen)

    def of_snapshot(self, owned: OwnedPartition) -> Costs:
        """The assets to move once they are restored: the wide, and those that were behind in the former owner's."""
        behind = [asset for asset in owned.unpublished.inherited if asset in owned.assets]
        wide = self._monitor.wider_than(WIDE, list(owned.assets))
        return self._too_long(owned, behind, dict.fromkeys(wide, ALONE))

    def _too_long(self, owned: OwnedPartition, assets: Sequence[str], foreseen: Costs) -> Costs:
        """What is foreseen beyond the allowance, and those of these assets that must go whatever they cost."""
        must_go: Costs = {}
        if self.is_cautious(owned):
            must_go = dict.fromkeys(assets, _UNKNOWN_S)
        elif inherited := owned.unpublished.inherited:
            must_go = {asset: _UNKNOWN_S for asset in assets if asset in inherited}
        costs = {}
        for asset, cost_s in (must_go | foreseen).items():
            if asset in self._in_lanes:
                continue
            if asset in must_go or cost_s > self._allowance_s:
                costs[asset] = cost_s
            else:
                self._allowance_s -= cost_s
        return costs
