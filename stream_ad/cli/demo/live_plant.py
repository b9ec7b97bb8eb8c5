"""The demo's machines as they run now."""

import threading
import time
from collections.abc import Mapping
from dataclasses import replace

from producers.simulator import Plant
from producers.simulator import fans as fan_simulator
from producers.simulator.fans import Fans
from producers.simulator.press import Press
from stream_ad.broker import Broker
from stream_ad.broker.sending import reading_messages
from stream_ad.clock import now_ms
from stream_ad.readings import Readings
from stream_ad.settings import Settings
from stream_ad.storage.store import LatestScore

ASSETS = 7  # pumps and conveyors; one more is new, and shows a warm-up in progress
WATCHED_ROWS = 300  # past rows that follow the warm-up, so that the trends have something to show
CALM_ROWS = 12  # live rows before the first fault
PRESS_CALM_ROWS = 40  # and before the press's


class LivePlant:
    """Sends a row a second of the pumps, conveyors and press, and the fans' hourly ones.

    After the first start the fast machines have a past to warm up on. After a later one they have a gap, or the rows
    that fill it if it is no longer than that past. Their faults begin anew at each start.
    """

    ready = True

    def __init__(self, broker: Broker, settings: Settings, began_ms: int, stored: Mapping[str, LatestScore]) -> None:
        """`stored` is each asset's newest row from earlier starts."""
        self._broker = broker
        self._limits = settings.limits
        self._past_rows = settings.monitor.warmup_rows(period_ms=1000) + WATCHED_ROWS
        self._start_ms = (began_ms // 1000 - self._past_rows) * 1000
        self._fans = Fans.up_to(began_ms)
        self._stored = stored

    def run(self, stop: threading.Event) -> None:
        present_row = self._rows_due(now_ms())
        plant = Plant(size=ASSETS, healthy_rows=present_row + CALM_ROWS, start_ms=self._start_ms)
        press = Press(healthy_rows=present_row + PRESS_CALM_ROWS, start_ms=self._start_ms)
        with_newcomer = replace(plant, size=ASSETS + 1, healthy_rows=None)
        newcomer_first_row = self._past_rows - WATCHED_ROWS
        sent_rows = max(self._rows_due(self._newest_ms(plant.assets[0])), present_row - self._past_rows, 0)
        sent_fan_rows = max(self._fans.rows_due(self._newest_ms(fan_simulator.ASSETS[0])), fan_simulator.PAST_ROWS)
        while not stop.wait(_until_next_second_s()):
            if (due_rows := self._rows_due(now_ms())) > sent_rows:
                established = [plant.readings(sent_rows, due_rows), press.readings(sent_rows, due_rows)]
                newcomer = _last_asset_readings(with_newcomer, max(sent_rows, newcomer_first_row), due_rows)
                self._send(Readings.join([*established, newcomer]))
                sent_rows = due_rows
            if (due_rows := self._fans.rows_due(now_ms())) > sent_fan_rows:
                self._send(self._fans.readings(sent_fan_rows, due_rows))
                sent_fan_rows = due_rows

    def _rows_due(self, time_ms: int) -> int:
        return (time_ms - self._start_ms) // 1000 + 1

    def _newest_ms(self, asset: str) -> int:
        return self._stored[asset].time_ms if asset in self._stored else 0

    def _send(self, readings: Readings) -> None:
        self._broker.send(reading_messages(readings, self._limits))


def _until_next_second_s() -> float:
    return 1 - time.time() % 1


def _last_asset_readings(plant: Plant, start_row: int, stop_row: int) -> Readings:
    times_ms = plant.times_ms(start_row, stop_row)
    values = plant.values(start_row, stop_row)[-1]
    return Readings.of_asset(plant.assets[-1], plant.sensors[-1], times_ms, values)
