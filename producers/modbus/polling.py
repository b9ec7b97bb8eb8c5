"""Polls the units of one connection at whole multiples of a period, and makes a row for each asset."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence

from producers.log import RecurringWarnings, log
from producers.modbus.registers import Sensor
from producers.modbus.unit import Unit
from producers.runtime.thread import FIRST_PAUSE_S, LONGEST_PAUSE_S
from stream_ad.clock import now_ms
from stream_ad.producer import Row
from stream_ad.retrying import Backoff
from stream_ad.wording import duration

IDLE_S = 0.2  # the longest sleep, so that a stop is noticed


def next_poll_ms(last_ms: int | None, clock_ms: int, period_ms: int) -> int:
    """When the poll after that of `last_ms` is due. One that is over half a period late is skipped, not made up for."""
    earliest_ms = clock_ms if last_ms is None else clock_ms - period_ms // 2
    due_ms = earliest_ms + -earliest_ms % period_ms
    return due_ms + period_ms if due_ms == last_ms else due_ms


class Poller:
    """Waits out an outage itself, so that what it has learnt about the units outlasts one."""

    def __init__(self, sensors: Sequence[Sensor], units: Sequence[Unit], period_s: float, timeout_s: float) -> None:
        self._units = units
        self._period_ms = round(1000 * period_s)
        self._timeout_ms = 1000 * timeout_s
        self._missing_rows: dict[str, dict[str, float]] = defaultdict(dict)  # by asset and sensor
        self._stated_units: dict[str, dict[str, str]] = defaultdict(dict)
        for sensor in sensors:
            self._missing_rows[sensor.asset][sensor.register.name] = math.nan
            if sensor.register.unit:
                self._stated_units[sensor.asset][sensor.register.name] = sensor.register.unit
        self._backoff = Backoff(FIRST_PAUSE_S, LONGEST_PAUSE_S)
        self._warnings = RecurringWarnings()

    def rows(self) -> Iterator[Row | None]:
        """Poll for ever. `None` is yielded between the steps that may take long."""
        while True:
            try:
                yield from self._poll_while_connected()
            except ConnectionError as error:
                if self._backoff.last_s in (0, LONGEST_PAUSE_S):
                    log.warning("%s; trying again", error)
            again_s = time.monotonic() + self._backoff.next_s()
            while time.monotonic() < again_s:
                time.sleep(IDLE_S)
                yield None

    def _poll_while_connected(self) -> Iterator[Row | None]:
        last_ms = None
        while True:
            due_ms = next_poll_ms(last_ms, now_ms(), self._period_ms)
            while 0 < (left_ms := due_ms - now_ms()) <= 2 * self._period_ms:
                if not (left_ms > self._timeout_ms and self._probe_a_silent_unit()):
                    time.sleep(min(left_ms / 1000, IDLE_S))
                yield None
            if abs(left_ms) > self._period_ms:  # the clock was set, or the process was held up
                continue
            if last_ms is not None and (skipped := (due_ms - last_ms) // self._period_ms - 1) > 0:
                reason = "skipped polls that could not begin in time; see period_s and timeout_s"
                self._warnings.warn(reason, f"{duration(due_ms - last_ms)} between two polls", skipped)
            yield from self._poll(due_ms)
            last_ms = due_ms
            self._probe_a_silent_unit()

    def _poll(self, time_ms: int) -> Iterator[Row | None]:
        """An asset of which no unit replies has no row, so that its no-data alarm follows."""
        rows: dict[str, dict[str, float]] = {}
        for unit in self._units:
            for sensor, value in unit.poll():
                if sensor.asset not in rows:
                    rows[sensor.asset] = dict(self._missing_rows[sensor.asset])
                rows[sensor.asset][sensor.register.name] = value
            yield None
        if rows and self._backoff.last_s:
            log.info("the source is back")
            self._backoff.reset()
        for asset, values in rows.items():
            yield Row(asset, values, time_ms).with_units(self._stated_units.get(asset))

    def _probe_a_silent_unit(self) -> bool:
        """Probe the one that is longest due, if any is. One at a time, they delay the others by one timeout at most."""
        due = [unit for unit in self._units if unit.probe_at_s is not None and unit.probe_at_s <= time.monotonic()]
        if due:
            min(due, key=lambda unit: unit.probe_at_s or 0).probe()
        return bool(due)
