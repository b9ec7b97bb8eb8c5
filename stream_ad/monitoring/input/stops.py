"""Stops and starts. No row is scored or learnt while `off_when` holds, in a shutdown, or for `settle_s` after."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.compiled import compiled, inlined
from stream_ad.learners.maths.loop_steps import averaged
from stream_ad.monitoring.assets import AssetRegistry, FleetPart
from stream_ad.monitoring.input.off_conditions import ConditionTable, Evaluation
from stream_ad.monitoring.input.plant_clocks import PlantClocks
from stream_ad.monitoring.input.row_batch import RowBatch, RowSelection, select
from stream_ad.monitoring.input.undecided_stops import UndecidedStops
from stream_ad.results import Status
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.state.parts import Declared, grouped, saved, unsaved

ABRUPT = 5.0  # times a sensor's usual move from row to row, by which a coast-down begins
JITTER_SPAN = 32  # rows over which that usual move is averaged

_OFF, _SETTLING = Status.off.value, Status.settling.value


class StopState(NamedTuple):
    """The arrays of `Stops`, for its loop."""

    settle_ms: Integers
    blanks_after_stop: Integers
    off: Flags
    settled_ms: Integers
    blanks_due: Integers
    margin: Floats
    margin_ms: Integers
    jitter: Floats
    coasting: Flags


class StopMarks(NamedTuple):
    """What `Stops` makes of each row that was heard."""

    status: Integers  # off, settling, or 0
    blank: Flags  # it goes on to the learners, but without its values
    switched: Flags  # a stop begins with it, or the settling after one ends


class Stops(FleetPart):
    """Follows whether each asset is running, coasting down, off or settling.

    The last rows of the settling still go to the learners, but blank, so that no learner takes a row from before the
    stop for the latest. So does a row with news of an undecided stop, for `sensors/in_stops.py`.
    """

    # The settings.
    has_condition: Flags = unsaved(bool)
    can_stop: Flags = unsaved(bool)  # it has a condition or shutdowns
    condition_lines: Integers = unsaved(np.int64, 2)  # its range in the table of conditions
    condition_width: Integers = unsaved(np.int64)  # how many sensors the asset had when that was looked up
    settle_ms: Integers = unsaved(np.int64)
    blanks_after_stop: Integers = unsaved(np.int64)

    # Stops.
    off: Flags = saved("off", bool)
    settled_ms: Integers = saved("settled_ms", np.int64)  # when the last start will have settled
    blanks_due: Integers = saved("blanks_due", np.int64)  # above 0 from a stop until the end of its settling

    # Coast-downs.
    margin: Floats = saved("margin", float)  # how far from off it last was
    margin_ms: Integers = saved("margin_ms", np.int64)  # and when
    jitter: Floats = saved("jitter", float)  # the margin's usual move from row to row
    coasting: Flags = saved("coasting", bool)  # the margin is falling fast

    def __init__(self) -> None:
        self._clocks = PlantClocks()
        super().__init__()
        self._conditions = ConditionTable()
        self.undecided = UndecidedStops()  # a part of its own

    def configure(self, asset_id: int, settings: MonitorSettings) -> None:
        self.has_condition[asset_id] = settings.off_when is not None
        self.can_stop[asset_id] = bool(settings.off_when or settings.shutdowns)
        if settings.shutdowns:
            self._clocks.configure(asset_id, settings)
        else:
            self._clocks.numbers[asset_id] = 0
        self.condition_lines[asset_id] = self.condition_width[asset_id] = 0  # it is looked up with the next row
        self.settle_ms[asset_id] = round(1000 * settings.settle_s)
        self.blanks_after_stop[asset_id] = max(settings.t2.lags, 1)

    def forget_coast_down(self, asset_id: int) -> None:
        """Judge an asset's coming rows for a coast-down as those of a new asset. A stop and its settling go on."""
        for array in (self.margin, self.margin_ms, self.jitter, self.coasting):
            array[asset_id] = 0

    def withhold(
        self, assets: AssetRegistry, batch: RowBatch, heard: RowSelection
    ) -> tuple[RowSelection, dict[int, bool]]:
        """Select the rows of running assets. Also gives, by row, where a stop begins (true) and its settling ends."""
        if not np.count_nonzero(self.can_stop[batch.asset_ids] | self.blanks_due[batch.asset_ids]):
            return heard, {}
        self._look_up_conditions(assets, batch.asset_ids)
        asset_ids = batch.asset_ids[batch.owner[heard.rows]]
        conditions = self._conditions.evaluate(self.condition_lines[asset_ids], batch.values[heard.rows])
        times_ms = batch.times_ms[heard.rows]
        shut_down = self._clocks.shut_down(asset_ids, times_ms)
        conditions.truth[shut_down] = 1
        marks = _follow(asset_ids, times_ms, conditions, grouped(self, StopState))
        is_off = marks.status == _OFF
        is_off[shut_down] = False
        marks.blank[self.undecided.follow(asset_ids, times_ms, conditions.truth, is_off)] = True

        status = heard.status.copy()
        status[heard.rows] = marks.status
        values = heard.values.copy()
        values[heard.rows[marks.blank]] = np.nan
        running = select(batch, heard.rows[(marks.status == 0) | marks.blank], status, values, heard.ignored)
        switches = {row: bool(status[row] == _OFF) for row in heard.rows[marks.switched].tolist()}
        return running, switches

    def _look_up_conditions(self, assets: AssetRegistry, asset_ids: Integers) -> None:
        """A condition's columns change when an asset first reports a sensor that it names."""
        grown = self.has_condition[asset_ids] & (self.condition_width[asset_ids] != assets.widths[asset_ids])
        for asset_id in asset_ids[grown].tolist():
            text = assets.settings[asset_id].off_when
            self.condition_lines[asset_id] = self._conditions.add(text, assets.sensors[asset_id])
            self.condition_width[asset_id] = assets.widths[asset_id]

    def _declared(self) -> Iterator[Declared]:
        yield from super()._declared()
        yield from self._clocks._declared()


@compiled
def _follow(asset_ids: Integers, times_ms: Integers, conditions: Evaluation, state: StopState) -> StopMarks:
    rows = len(asset_ids)
    marks = StopMarks(np.zeros(rows, np.uint8), np.zeros(rows, np.bool_), np.zeros(rows, np.bool_))
    for row, asset_id in enumerate(asset_ids):
        truth = conditions.truth[row]
        if truth == 1 or (truth > 0 and state.off[asset_id]):  # a missing value leaves it as it was
            marks.status[row] = _OFF
            marks.switched[row] = not state.blanks_due[asset_id]
            state.off[asset_id] = True
            state.blanks_due[asset_id] = state.blanks_after_stop[asset_id]
        elif state.blanks_due[asset_id]:
            if state.off[asset_id]:
                state.off[asset_id] = False
                state.settled_ms[asset_id] = times_ms[row] + state.settle_ms[asset_id]
            marks.status[row] = _SETTLING
            marks.blank[row] = times_ms[row] >= state.settled_ms[asset_id]
            state.blanks_due[asset_id] -= marks.blank[row]
            marks.switched[row] = not state.blanks_due[asset_id]

        margin = conditions.margin[row]
        if not np.isnan(margin) and _coasts(state, asset_id, times_ms[row], margin, marks.status[row] == 0):
            marks.status[row] = _SETTLING
            marks.blank[row] = True
    return marks


@inlined
def _coasts(state: StopState, asset_id: int, time_ms: int, margin: float, running: bool) -> bool:
    """Whether a row belongs to an abrupt fall toward the condition, at a pace that gets there within `settle_ms`."""
    fall = state.margin[asset_id] - margin
    elapsed_ms = time_ms - state.margin_ms[asset_id]
    off_soon = running and fall > 0 and fall * state.settle_ms[asset_id] >= margin * elapsed_ms
    coasting = off_soon and (state.coasting[asset_id] or fall > ABRUPT * state.jitter[asset_id])
    if running and not coasting and state.margin_ms[asset_id]:
        state.jitter[asset_id] = averaged(state.jitter[asset_id], abs(fall), JITTER_SPAN)
    state.coasting[asset_id] = coasting
    state.margin[asset_id] = margin
    state.margin_ms[asset_id] = time_ms
    return bool(coasting)
