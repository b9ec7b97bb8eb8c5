"""Puts each sensor's unit and description into what was found. A model knows neither."""

from collections.abc import Mapping, Sequence

from stream_ad.alarms.commands import Kind
from stream_ad.alarms.findings import Finding
from stream_ad.alarms.records import Deviation, Explanation
from stream_ad.alarms.sentences import worded
from stream_ad.monitoring.assets import AssetRegistry
from stream_ad.monitoring.input.described_sensors import DescribedSensors, Descriptions, FormerDescriptions
from stream_ad.monitoring.input.row_batch import RowBatch
from stream_ad.settings.sensors import UNDESCRIBED

UnitChanges = Mapping[int, Sequence[FormerDescriptions]]  # within one call, by asset id


def describe_findings(
    described: DescribedSensors,
    assets: AssetRegistry,
    batch: RowBatch,
    findings: Sequence[tuple[int, Finding]],
    unit_changes: UnitChanges,
) -> list[tuple[int, Finding]]:
    """A batch's findings, each with the descriptions that held at its row."""
    completed = []
    for row, finding in findings:
        asset_id = int(batch.asset_ids[batch.owner[row]])
        former = (each for until_window, each in unit_changes.get(asset_id, ()) if batch.window[row] < until_window)
        descriptions = next(former, described.of(assets, asset_id))
        completed.append((row, finding._replace(explanation=describe(finding.kind, finding.explanation, descriptions))))
    return completed


def describe(kind: Kind, explanation: Explanation, descriptions: Descriptions) -> Explanation:
    """An explanation as it was found, with its sensors described and its sentence made anew."""
    sensors = tuple(_described(deviation, descriptions) for deviation in explanation.sensors)
    if sensors == explanation.sensors:
        return explanation
    return worded(kind, explanation.model_copy(update={"sensors": sensors}))


def _described(deviation: Deviation, descriptions: Descriptions) -> Deviation:
    """A counter's deviation comes with the part of its unit that the model knows, such as `per 10 min`."""
    sensor = descriptions.get(deviation.sensor, UNDESCRIBED)
    unit = f"{sensor.unit} {deviation.unit}".strip() if sensor.unit else ""
    return deviation.model_copy(update={"unit": unit, "description": sensor.description or ""})
