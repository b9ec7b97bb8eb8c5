"""What one pass of `dispatch` shows of its assets' sensors. A pass ends at such news, so that it is seen in order."""

from typing import NamedTuple

from stream_ad.alarms.findings import Finding
from stream_ad.arrays import Integers
from stream_ad.monitoring.alarming.announcing import Remarks
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.input.presence import PassRows
from stream_ad.monitoring.input.row_batch import RowBatch, RowSelection
from stream_ad.monitoring.sensors.in_stops import take_stopped_row
from stream_ad.monitoring.sensors.left_out import follow_left_out
from stream_ad.monitoring.sensors.missing import missing_finding
from stream_ad.monitoring.sensors.unwatched import remark_on_sensors
from stream_ad.results import Status


class SensorNews(NamedTuple):
    """Rows are those of the batch."""

    counts: Integers  # [asset]: how many rows it takes in the pass, after all
    findings: list[tuple[int, Finding]]
    remarks: Remarks


def follow_sensors(fleet: Fleet, batch: RowBatch, selection: RowSelection, planned: PassRows) -> SensorNews:
    """Follow the sensors through the planned rows, or through fewer. The assets must then take just that many."""
    asset_ids, starts, counts = planned
    findings = []
    remarks: Remarks = []
    for place, _ in fleet.stuck_left_out.among(asset_ids):
        rows = selection.rows[starts[place] : starts[place] + counts[place]]
        counts = counts.copy()
        counts[place], finding = follow_left_out(fleet, int(asset_ids[place]), selection.values[rows])
        if finding:
            findings.append((int(rows[0]), finding))

    shortened = PassRows(asset_ids, starts, counts)
    counts, with_news = fleet.presence.follow(batch, selection, shortened, fleet.models.watched_counts)
    for place in with_news.tolist():
        asset_id = int(asset_ids[place])
        row = int(selection.rows[starts[place] + counts[place] - 1])
        if selection.status[row] == Status.off:
            take_stopped_row(fleet, asset_id, int(batch.times_ms[row]), batch.values[row])
        if remark := remark_on_sensors(fleet, asset_id, int(batch.times_ms[row])):
            remarks.append((row, remark))
        if finding := missing_finding(fleet, asset_id):
            findings.append((row, finding))
    return SensorNews(counts, findings, remarks)
