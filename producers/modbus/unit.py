"""Reads the sensors of one unit id, and keeps what goes wrong with some of them from the others."""

import math
import time
from collections import defaultdict, deque
from collections.abc import Sequence
from itertools import cycle

from producers.log import RecurringWarnings, log
from producers.modbus.addresses import BIT_TABLES, Span, Table
from producers.modbus.connection import Connection, NoReply, Refused
from producers.modbus.plan import Request, RequestPlan
from producers.modbus.registers import Sensor
from stream_ad.retrying import Backoff
from stream_ad.wording import listed

MOST_BITS = 2000  # in one request
LONGEST_REST_S = 15  # between probes of a silent unit
UNANSWERED_RESTS_S = (4, 15, 60, 300)  # between tries of a register that a unit ignores, though it replies to others

SILENT = "missed polls of a unit that does not reply"
REFUSED = "values that the unit does not give count as missing"
NOT_AVAILABLE = "values that are marked as not available count as missing"


class Unit:
    """One device behind a connection. Once it has failed to reply, it is not polled until it has answered a `probe`."""

    def __init__(
        self,
        sensors: Sequence[Sensor],
        connection: Connection,
        warnings: RecurringWarnings,
        max_registers: int,
        max_gap: int | None,
    ) -> None:
        self.probe_at_s: float | None = None  # on the monotonic clock; set while the unit is silent
        self._id = sensors[0].unit_id
        self._name = f"unit {self._id} ({listed(dict.fromkeys(sensor.asset for sensor in sensors))})"
        self._connection = connection
        self._sensors: dict[tuple[Table, Span], list[Sensor]] = defaultdict(list)
        for sensor in sensors:
            self._sensors[sensor.table, sensor.span].append(sensor)
        self._plans: dict[Table, RequestPlan] = {}
        for table in dict.fromkeys(sensor.table for sensor in sensors):
            spans = [sensor.span for sensor in sensors if sensor.table == table]
            self._plans[table] = RequestPlan(table, spans, MOST_BITS if table in BIT_TABLES else max_registers, max_gap)
        self._probes = cycle(self._sensors)  # each in turn, since some devices ignore an address that they lack
        self._backoff = Backoff(connection.timeout_s, max(connection.timeout_s, LONGEST_REST_S))
        self._silence = ""  # its cause
        self._warnings = warnings

    def __str__(self) -> str:
        requests = [request for plan in self._plans.values() for request in plan.requests]
        return f"{self._name}: {listed(requests, 20)}"

    def poll(self) -> list[tuple[Sensor, float]]:
        """The sensors that the unit has replied about, with NaN for those that it refused."""
        found: list[tuple[Sensor, float]] = []
        for plan in self._plans.values():
            if self.probe_at_s is None:
                self._read_table(plan, found)
        if self.probe_at_s is not None:
            self._warnings.drop(self._name, SILENT, example=self._silence)
        return found

    def probe(self) -> None:
        """Find out whether a silent unit is back.

        The reply is not used, since a serial gateway may pass off a late one as the reply to the next request.
        """
        try:
            self._connection.read(self._id, *next(self._probes))
        except NoReply as cause:
            self._rest(str(cause))
            return
        except Refused:
            pass  # which is a reply too
        log.info("%s replies again", self._name)
        self.probe_at_s = None

    def _read_table(self, plan: RequestPlan, found: list[tuple[Sensor, float]]) -> None:
        waiting = deque(plan.requests)
        while waiting:
            request = waiting.popleft()
            if time.monotonic() < request.left_out_until_s:
                found += self._missing(request, "no reply")
                continue
            try:
                numbers = self._connection.read(self._id, request.table, request.span)
            except Refused as refusal:
                parts = plan.note_refusal(request) if refusal.may_be_of_address else []
                waiting.extendleft(reversed(parts))
                found += [] if parts else self._missing(request, str(refusal))
            except NoReply as cause:
                self._note_silence(plan, request, cause)
                return
            else:
                plan.note_answer(request)
                found += self._values(request, numbers)
        plan.join_neighbours()
        self._backoff.reset()

    def _note_silence(self, plan: RequestPlan, request: Request, cause: NoReply) -> None:
        """A request that gets no reply twice, though a probe between did, is treated as one that is refused."""
        request.silences += 1
        if request.silences > 1 or request.joined_at:
            self._backoff.reset()
            if not plan.note_refusal(request):
                rest_s = UNANSWERED_RESTS_S[min(request.silences - 2, len(UNANSWERED_RESTS_S) - 1)]
                request.left_out_until_s = time.monotonic() + rest_s
        self._rest(f"{request}: {cause}")

    def _rest(self, cause: str) -> None:
        self._silence = cause
        self.probe_at_s = time.monotonic() + self._backoff.next_s()

    def _values(self, request: Request, numbers: list[int]) -> list[tuple[Sensor, float]]:
        values = []
        for span in request.values:
            words = numbers[span.start - request.span.start : span.end - request.span.start]
            for sensor in self._sensors[request.table, span]:
                value = sensor.value(words)
                if math.isnan(value):
                    held = " ".join(f"0x{word:04X}" for word in words)
                    self._warnings.drop(self._name, NOT_AVAILABLE, str(sensor), f"{sensor} = {held}")
                values.append((sensor, value))
        return values

    def _missing(self, request: Request, cause: str) -> list[tuple[Sensor, float]]:
        sensors = [sensor for span in request.values for sensor in self._sensors[request.table, span]]
        for sensor in sensors:
            example = f"{sensor} at {sensor.table} {sensor.span}, counted from 0: {cause}"
            self._warnings.drop(self._name, REFUSED, str(sensor), example)
        return [(sensor, math.nan) for sensor in sensors]
