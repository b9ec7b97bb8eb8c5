"""Makes the `Batch` that components take, from rows in plant units."""

from collections.abc import Sequence
from dataclasses import fields

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.learners.batch import IN_TRANSIT, Batch, WarmUpBatch
from stream_ad.monitoring.conditioning import continuity
from stream_ad.monitoring.conditioning.baseline import LEAST_APART, Baseline
from stream_ad.monitoring.conditioning.continuity import Continuity, RowContinuity
from stream_ad.monitoring.conditioning.instruments import CorrectedValues, Instruments
from stream_ad.monitoring.conditioning.mode_changes import learnt_modes
from stream_ad.monitoring.conditioning.modes import DEPARTED, Modes
from stream_ad.monitoring.conditioning.scaling import ScaledValues
from stream_ad.monitoring.conditioning.states import StateNews, States
from stream_ad.monitoring.conditioning.watched_sensors import WatchedSensors
from stream_ad.settings.monitor import MonitorSettings


class Conditioner:
    """The parts that know an asset's sensors. A row goes through `watched` and `instruments`, and then here."""

    def __init__(self, sensors: int, horizon: int) -> None:
        self.watched = WatchedSensors(sensors)
        self.instruments = Instruments(sensors)
        self.modes = Modes(sensors)
        self.states = States(sensors)
        self.baseline = Baseline(sensors, horizon, self.modes, self.watched, self.states)
        self.continuity = Continuity()

    def configure(self, slot: int, settings: MonitorSettings, names: Sequence[str]) -> None:
        """Prepare a new slot for a model that watches sensors of these names."""
        self.watched.configure(slot, settings, names)
        self.states.configure(slot, settings, names)
        self.instruments.configure(slot, settings, self.watched.angles[slot])

    def note_states(self, slot: int) -> None:
        """Make inputs of the states that a model was fitted with, whatever the settings are now."""
        if (are_states := self.states.are_states(slot)).any():
            self.watched.inputs[slot] |= are_states
            self.states.in_use = True

    def correct(
        self, slots: Integers, values: Floats, times_ms: Integers
    ) -> tuple[CorrectedValues, Sequence[StateNews]]:
        """Number the states of the next `[row, sensor]`, and follow their instruments. Also gives news of states."""
        if not self.states.in_use:
            return self.instruments.correct(slots, values, times_ms), ()
        numbered, news = self.states.number(slots, values)
        corrected = self.instruments.correct(slots, self.states.at_rest(slots, numbered), times_ms)
        usable = self.states.put_back(slots, corrected.usable, numbered)
        return corrected._replace(usable=usable), news

    def next_batch(self, slots: Integers, times_ms: Integers, values: Floats, set_aside: Flags | None = None) -> Batch:
        """For `[row, sensor]` that are to be scored now. A row between two modes loses its values in the batch.

        The `[row, sensor]` that are `set_aside` are missing in it, except to `values_as_read`.
        """
        as_read = values
        if set_aside is not None:
            values = np.where(set_aside, np.nan, values)
        rows = self.baseline.scale_rows(slots, values)
        nearest = rows.modes if set_aside is None else self._first_alike(slots, rows.modes, set_aside)
        if rows.several_modes and (in_transit := self.modes.follow(slots, nearest, rows.distances)).any():
            values = np.where(in_transit[:, None], np.nan, values)
            as_read = np.where(in_transit[:, None], np.nan, as_read)
            blank = self.baseline.scale_rows(slots[in_transit], values[in_transit])
            rows.scaled[in_transit] = blank.scaled
            rows.imputed_std[in_transit] = blank.imputed_std
            rows.modes[in_transit] = IN_TRANSIT
        stream = self.continuity.follow(slots, times_ms, rows, self.instruments.period_ms)
        return self._batch(slots, times_ms, values, rows, stream, as_read)

    def past_batch(self, slots: Integers, times_ms: Integers, values: Floats) -> Batch:
        """For `[row, sensor]` that were scored earlier, and are now to be learnt. Changes nothing."""
        rows = self.baseline.scale_rows(slots, values)
        stream = continuity.within(slots, times_ms, rows, self.instruments.period_ms)
        return self._batch(slots, times_ms, values, rows, stream)

    def measure_modes_without(self, slot: int, set_aside: Flags) -> None:
        """Work out the distances between an asset's modes as the sensors that are not set aside show them."""
        if self.modes.added[slot] < 2:
            return
        levels = np.where(set_aside, np.nan, learnt_modes(self.baseline, slot))
        distances = self.baseline.scale_rows(np.full(len(levels), slot), levels).distances[:, : len(levels)]
        self.modes.apart[slot, : len(levels), : len(levels)] = np.maximum(distances, LEAST_APART)

    def fit(self, times_ms: Integers, values: Floats, names: Sequence[tuple[str, ...]]) -> WarmUpBatch:
        """Learn every slot's warm-up, `[slot, row, sensor]`, and return it without spikes and rows between modes."""
        slots = np.arange(len(values))
        warm_ups = self.baseline.fit(slots, values)
        self.instruments.learn_range(slots, warm_ups.cleaned)
        for slot, cleaned in enumerate(warm_ups.cleaned):
            self.instruments.allow_rest(slot, self._set_points(slot, cleaned))
        self.continuity.last_ms[:] = times_ms[:, -1]

        row_slots = slots.repeat(values.shape[1])
        by_row = (len(row_slots), values.shape[2])
        rows = ScaledValues(
            scaled=warm_ups.scaled.reshape(by_row),
            imputed_std=warm_ups.imputed_std.reshape(by_row),
            modes=warm_ups.modes.ravel(),
            distances=np.empty(0),  # only following switches needs them
            several_modes=False,
        )
        stream = continuity.within(row_slots, times_ms.ravel(), rows, self.instruments.period_ms)
        batch = self._batch(row_slots, times_ms.ravel(), warm_ups.cleaned.reshape(by_row), rows, stream)
        return self.as_warm_up(batch, names)

    def as_warm_up(self, batch: Batch, names: Sequence[tuple[str, ...]]) -> WarmUpBatch:
        """A batch with what else a component needs to start a model from it."""
        return WarmUpBatch(
            **{field.name: getattr(batch, field.name) for field in fields(batch)},
            sensor_names=names,
            origin=self.baseline.origin(),
        )

    def _batch(
        self,
        slots: Integers,
        times_ms: Integers,
        values: Floats,
        rows: ScaledValues,
        stream: RowContinuity,
        as_read: Floats | None = None,
    ) -> Batch:
        return Batch(
            slots=slots,
            times_ms=times_ms,
            values=values,
            scaled=rows.scaled,
            imputed_std=rows.imputed_std,
            modes=rows.modes,
            after_break=stream.after_break,
            rows_since_missing=stream.rows_since_missing,
            rows_without_values=stream.rows_without_values,
            sensor_counts=self.watched.counts,
            roles=self.instruments.roles,
            inputs=self.watched.inputs,
            angles=self.watched.angles,
            _scaler=self.baseline.to_scaled,
            _as_read=as_read,
        )

    def _first_alike(self, slots: Integers, modes: Integers, set_aside: Flags) -> Integers:
        """Each row's mode, or the first that only set-aside sensors tell from it. Going between those is no switch."""
        alike = self.modes.apart[slots, np.maximum(modes, 0)] < DEPARTED**2
        return np.where(set_aside.any(1) & (modes >= 0), alike.argmax(1), modes)

    def _set_points(self, slot: int, values: Floats) -> Flags:
        """The sensors that stand still throughout some mode of `[row, sensor]`."""
        if self.modes.added[slot] < 2:
            return np.zeros(values.shape[1], bool)
        modes = self.baseline.scale_rows(np.full(len(values), slot), values).modes
        by_mode = [values[modes == mode] for mode in np.unique(modes[modes >= 0])]
        still: Flags = np.logical_or.reduce([np.fmin.reduce(rows) == np.fmax.reduce(rows) for rows in by_mode])
        return still
