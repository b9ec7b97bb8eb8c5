"""Foresees how long the Monitor will take, in seconds of one core. The figures are rough, and change no result."""

from collections import Counter

from stream_ad.monitoring.movable import MovableMonitor
from stream_ad.readings import Readings

_SCORING_S = 2e-6  # for each value
_VALUES_PER_ROW = 4  # what a row costs besides its values
_LONG_WINDOW_VALUES = 20_000  # a shorter one is scored as soon as its asset is moved

_FITTING_S = 5e-6  # for each value of the warm-up
_INVERTING_S = 1e-8  # for the cube of the sensors


def weighed_values(readings: Readings) -> int:
    """The values of these readings, with what their rows cost besides."""
    return len(readings.values) + _VALUES_PER_ROW * len(readings.times_ms)


def scoring_s(readings: Readings) -> float:
    return _SCORING_S * weighed_values(readings)


class CostForecast:
    """Looks at readings that a Monitor is about to get, one lot after another."""

    def __init__(self, monitor: MovableMonitor) -> None:
        self._monitor = monitor
        self._coming_rows: Counter[str] = Counter()  # of each asset that is in a warm-up

    def long_work_s(self, readings: Readings) -> dict[str, float]:
        """By asset, the cost of the long windows among these readings, and of the fits that they bring about."""
        rows_until_fit = self._monitor.rows_until_fit(readings.assets)
        if not rows_until_fit and weighed_values(readings) < _LONG_WINDOW_VALUES:
            return {}
        costs_s: dict[str, float] = {}
        for asset, sensors, rows in zip(readings.assets, readings.sensors, readings.counts.tolist(), strict=True):
            values = rows * (len(sensors) + _VALUES_PER_ROW)
            cost_s = _SCORING_S * values if values >= _LONG_WINDOW_VALUES else 0
            if asset in rows_until_fit:
                rows_left = rows_until_fit[asset] - self._coming_rows[asset]
                self._coming_rows[asset] += rows
                if 0 < rows_left <= rows:
                    cost_s += self._fitting_s(asset, len(sensors))
            if cost_s:
                costs_s[asset] = costs_s.get(asset, 0) + cost_s
        return costs_s

    def _fitting_s(self, asset: str, sensors_in_window: int) -> float:
        gathered_rows, known_sensors = self._monitor.warm_up_shape(asset)
        rows = gathered_rows + self._coming_rows[asset]
        sensors = max(known_sensors, sensors_in_window)
        return _FITTING_S * rows * sensors + _INVERTING_S * sensors**3
