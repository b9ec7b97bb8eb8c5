"""A trouble as a script: what one asset sends in each second, and what must come of it."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from pydantic_core import to_json

from producers.simulator import Plant
from stream_ad import Command, Readings
from stream_ad.alarms.commands import Kind
from stream_ad.broker import Message, Topic
from stream_ad.broker.sending import command_messages, deployment_messages, reading_messages

HISTORY_ROWS = 300  # sent at once, so that the asset is watched from its first live row
EARLY_ONSET_S, LATE_ONSET_S = 5, 70  # a wrong clock is judged otherwise once the asset has been live for a minute
TAIL_S = 8  # of rows after the last planted fault, which push out those that wait for their turn
GROSS_RISE = 50  # in the sensor's own unit; no sensor that gets it has more noise than 0.2
MODEL_PIECES = 6


class Row(NamedTuple):
    """One live message."""

    second: int  # of the script, in which it is sent
    time_ms: int
    values: dict[str, float | str | None]


class Order(NamedTuple):
    """A command, which must be applied. A deployment's model comes in `MODEL_PIECES` pieces, one each second."""

    second: int
    command: Command
    model_bytes: bytes | None = None


class PlantedFault(NamedTuple):
    """A gross fault on one sensor."""

    sensor: str  # as an alarm should name it
    seconds: range
    excused_by: Kind | None = None  # it need not be called if a notice of this kind stands meanwhile
    model: str = ""  # the deployed model that must call it


class Notice(NamedTuple):
    """A notice that must be raised, once."""

    kind: Kind
    within_s: int  # of the onset


@dataclass(frozen=True)
class Victim:
    """A healthy pump that exists for one trouble. It has a live row each second from `start_ms` on."""

    asset: str
    seed: int
    start_ms: int
    onset_s: int  # when its trouble begins

    @property
    def _plant(self):
        return Plant(1, self.seed, healthy_rows=None, start_ms=self.start_ms - 1000 * HISTORY_ROWS)

    def past(self, ago_s=0):
        """`HISTORY_ROWS` rows that end this long before the first live one."""
        readings = self._plant.readings(0, HISTORY_ROWS)
        return replace(readings, assets=[self.asset], times_ms=readings.times_ms - 1000 * ago_s)

    def rows(self, *faults, until_s=None):
        """Its live rows with these faults in them, up to `TAIL_S` after the last unless `until_s` is given."""
        until_s = until_s or faults[-1].seconds.stop + TAIL_S
        (sensors,) = self._plant.sensors
        (table,) = self._plant.values(HISTORY_ROWS, HISTORY_ROWS + until_s)
        for fault in faults:
            table[fault.seconds, sensors.index(fault.sensor)] += GROSS_RISE
        return [
            Row(second, self.start_ms + 1000 * second, dict(zip(sensors, values, strict=True)))
            for second, values in enumerate(table.tolist())
        ]


@dataclass(frozen=True)
class Script:
    """What a victim sends, and what an operator may expect to come of it."""

    victim: Victim
    rows: list[Row]
    faults: list[PlantedFault]
    notice: Notice | None = None  # no other about its clock or its sensors may be raised
    rows_lost: int = 0  # the most live rows that may go unscored
    waits_on_the_log: bool = False  # so each second for which an outage holds its rows up may add to those two bounds
    silence_s: int = 30  # after its last reading, by which the no-data alarm must have come
    remark: str = ""  # words that an entry in its journal must have
    orders: list[Order] = field(default_factory=list)
    backfill: dict[int, Readings] = field(default_factory=dict)  # by second; old rows, which must be stored

    @property
    def asset(self):
        return self.victim.asset

    @property
    def seconds(self):
        return max(row.second for row in self.rows) + 1

    def encoded(self, row):
        return to_json({"asset": self.asset, "time": row.time_ms, "values": row.values})

    def messages(self, settings):
        """For each second, the messages that are due in it."""
        due = [[] for _ in range(self.seconds)]
        due[0] += reading_messages(self.victim.past(), settings.limits)
        for row in self.rows:
            due[row.second].append(Message(Topic.readings, self.asset.encode(), self.encoded(row)))
        for second, readings in self.backfill.items():
            due[second] += reading_messages(readings, settings.limits)
        for order in self.orders:
            for second, message in enumerate(_order_messages(order, settings), order.second):
                due[second].append(message)
        return due


def _order_messages(order, settings):
    secret = settings.scorer.command_secret
    if order.model_bytes is None:
        return command_messages([order.command], secret)
    base64_bytes = len(order.model_bytes) * 4 // 3
    limits = settings.limits.model_copy(update={"message_bytes": base64_bytes // MODEL_PIECES + 2000})
    return list(deployment_messages(order.command, order.model_bytes, secret, limits))
