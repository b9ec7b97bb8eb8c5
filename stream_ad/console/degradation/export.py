"""The ranking as a CSV file."""

from collections.abc import Iterable

from stream_ad.console.degradation.outlook import LimitForecast
from stream_ad.console.degradation.standing import AssetStanding, NamedOutlook
from stream_ad.console.exports import csv_text
from stream_ad.spreadsheet import as_cell
from stream_ad.wording import instant

COLUMNS = (
    *("asset", "condition", "reason", "sensor", "description", "unit", "reviewed", "spreads", "deviation"),
    *("weekly_change", "forecast", "side", "limit", "earliest", "likely", "latest"),
)


def ranking_csv(standings: Iterable[AssetStanding]) -> str:
    """A row for each asset, in the order given."""
    rows = []
    for standing in standings:
        cells = {"asset": as_cell(standing.asset), "condition": standing.condition, "reason": standing.reason or ""}
        if standing.leading:
            cells |= _sensor_cells(standing.leading)
        if standing.leading and standing.leading.forecast:
            cells |= _forecast_cells(standing.leading.forecast)
        rows.append([cells.get(column, "") for column in COLUMNS])
    return csv_text(COLUMNS, rows)


def _sensor_cells(sensor: NamedOutlook) -> dict[str, str]:
    return {
        "sensor": as_cell(sensor.name),
        "description": as_cell(sensor.described.description),
        "unit": as_cell(f"{sensor.described.unit} per reading".strip() if sensor.counter else sensor.described.unit),
        "reviewed": instant(sensor.time_ms),
        "spreads": f"{sensor.distance:.1f}",
        "deviation": f"{sensor.deviation:.4g}",
        "weekly_change": "" if sensor.weekly_change is None else f"{sensor.weekly_change:.3g}",
    }


def _forecast_cells(forecast: LimitForecast) -> dict[str, str]:
    times_ms = {"earliest": forecast.earliest_ms, "likely": forecast.likely_ms, "latest": forecast.latest_ms}
    return {
        "forecast": forecast.outcome,
        "side": forecast.side,
        "limit": "" if forecast.limit is None else str(forecast.limit),
        **{name: instant(time_ms).partition("T")[0] for name, time_ms in times_ms.items() if time_ms is not None},
    }
