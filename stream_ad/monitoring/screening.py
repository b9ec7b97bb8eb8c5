"""Which rows of a sheet can be scored: those in time order, at a believable time, with a value."""

import numpy as np

from stream_ad.arrays import Floats, Integers
from stream_ad.learners.compiled import compiled
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.sheet import Sheet
from stream_ad.results import Status

END_OF_TIME_MS = 2**44  # in the year 2527

_NO_VALUES, _LATE, _DUPLICATE = Status.no_values.value, Status.late.value, Status.duplicate.value
_FAR_FUTURE, _FAR_PAST = Status.far_future.value, Status.far_past.value


def screen(fleet: Fleet, sheet: Sheet) -> None:
    """Set the status of the rows that cannot, and leave the others in the sheet's queue."""
    for owner in fleet.eventful[sheet.numbers].nonzero()[0]:
        asset = fleet.occupant(int(sheet.numbers[owner]))
        ignored = [asset.sensors.index(sensor) for sensor in asset.panel.ignored_sensors]
        sheet.ignored[owner, ignored] = True
        sheet.usable[sheet.bounds[owner] : sheet.bounds[owner + 1], ignored] = np.nan
    rows = sheet.owner, sheet.times_ms, sheet.clock_ms, sheet.usable
    _screen(sheet.numbers, *rows, 1000.0 * fleet.settings.limits.future_s, fleet.clocks.next_ms, sheet.status)
    sheet.enqueue((sheet.status == 0).nonzero()[0])
    sheet.heard, sheet.heard_bounds = sheet.queue, sheet.queue_bounds


@compiled
def _screen(
    numbers: Integers, owner: Integers, times_ms: Integers, clock_ms: Integers, usable: Floats, ahead_ms: float,
    next_ms: Integers, status: Integers,
) -> None:  # fmt: skip
    for row in range(len(owner)):
        number, time_ms = numbers[owner[row]], times_ms[row]
        if time_ms < 0:
            status[row] = _FAR_PAST
        elif time_ms >= END_OF_TIME_MS or time_ms > clock_ms[row] + ahead_ms:
            status[row] = _FAR_FUTURE
        elif time_ms < next_ms[number]:
            status[row] = _DUPLICATE if time_ms + 1 == next_ms[number] else _LATE
        else:
            next_ms[number], status[row] = time_ms + 1, _NO_VALUES
            for sensor in range(usable.shape[1]):
                if not np.isnan(usable[row, sensor]):
                    status[row] = 0
                    break
