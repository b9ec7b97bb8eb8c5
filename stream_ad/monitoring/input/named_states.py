"""The texts that each asset's states have had. Models know only codes, so these are for sentences and warnings."""

import json
import logging
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_ad.arrays import Floats, Integers
from stream_ad.monitoring.assets import AssetRegistry, FleetPart
from stream_ad.monitoring.input.row_batch import RowBatch, RowSelection
from stream_ad.monitoring.input.text_values import SiftedReadings
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.settings.states import KEPT_TEXTS, state_names, unseen_states
from stream_ad.state.parts import unsaved
from stream_ad.texts import Texts, are_codes, as_value, is_code
from stream_ad.wording import listed

log = logging.getLogger(__name__)

PATIENT_ROWS = 1000  # after which, or after a shorter warm-up's, a state of `off_when` is told of if it has not come


class NamedStates(FleetPart):
    """A fleet whose settings name no states skips all of it."""

    _seen: NDArray[Any] = unsaved(object)  # the texts by sensor and code; snapshots hold them in the asset's entry
    _rows_until_warning: Integers = unsaved(np.int64)  # 0 if none is due

    def __init__(self) -> None:
        super().__init__()
        self._in_use = False

    def admit(self, asset_id: int, name: str, settings: MonitorSettings) -> None:
        self._seen[asset_id] = {}

    def configure(self, asset_id: int, settings: MonitorSettings) -> None:
        self._in_use |= bool(state_names(settings))
        rows = min(settings.warmup, PATIENT_ROWS) if isinstance(settings.warmup, int) else PATIENT_ROWS
        self._rows_until_warning[asset_id] = rows if settings.off_when else 0

    def note(self, assets: AssetRegistry, sifted: SiftedReadings) -> None:
        """Remember what the states' codes stand for, once their assets and sensors are enrolled."""
        texts = sifted.readings.texts or {}
        for asset, sensor, code in sifted.states:
            asset_id = assets.ids.get(asset)
            if asset_id is None or code in self._seen[asset_id].get(sensor, ()):
                continue
            if sensor in assets.sensors[asset_id] and code in texts:
                seen = self._seen[asset_id].setdefault(sensor, {})
                if len(seen) < KEPT_TEXTS:
                    seen[code] = texts[code]
                    for forgotten in self._seen[asset_id].keys() - set(assets.sensors[asset_id]):
                        del self._seen[asset_id][forgotten]

    def saved(self, asset_id: int) -> dict[str, list[str]]:
        return {sensor: list(seen.values()) for sensor, seen in self._seen[asset_id].items()}

    def load(self, asset_id: int, saved: Mapping[str, Sequence[str]]) -> None:
        self._seen[asset_id] = {sensor: {as_value(text): text for text in texts} for sensor, texts in saved.items()}

    def warn_when_due(self, assets: AssetRegistry, batch: RowBatch, heard: RowSelection) -> None:
        """Log the texts of `off_when` that an asset has not had, once it has been heard for long enough."""
        if not self._in_use:
            return
        rows = np.diff(heard.bounds)
        before = self._rows_until_warning[batch.asset_ids]
        self._rows_until_warning[batch.asset_ids] = np.maximum(before - rows, 0)
        for owner in np.flatnonzero((before > 0) & (before <= rows)).tolist():
            asset_id = batch.asset_ids[owner]
            codes = are_codes(batch.values[batch.owner == owner]).sum(0)  # those of trials come without their texts
            without_text: dict[str, Texts] = {sensor: {} for sensor in compress(assets.sensors[asset_id], codes == 0)}
            for warning in unseen_states(assets.settings[asset_id], without_text | self._seen[asset_id]):
                log.warning("%r: %s", assets.names[asset_id], warning)

    def blank_text(self, values: Floats) -> None:
        """Make the codes among some results missing."""
        if self._in_use:
            values[are_codes(values)] = np.nan

    def in_words(self, assets: AssetRegistry, batch: RowBatch, row: int, columns: Integers, is_a_state: bool) -> str:
        """The journal's note on a row's state that its model has not learnt, or on columns that are no states to it."""
        asset_id = int(batch.asset_ids[batch.owner[row]])
        states = {assets.sensors[asset_id][column]: float(batch.values[row, column]) for column in columns}
        if not is_a_state:
            return f"the model makes no modes of {listed(states)}: its warm-up did not have a few states with readings"
        what = " and ".join(f"{sensor} is {self._spelt(asset_id, sensor, value)}" for sensor, value in states.items())
        return f"{what}, which the model has not learnt; such rows are held against the nearest state that it has"

    def _spelt(self, asset_id: int, sensor: str, value: float) -> str:
        seen = self._seen[asset_id].get(sensor, {})
        if is_code(value):
            return json.dumps(seen[value], ensure_ascii=False) if value in seen else "one of many texts"
        return ('"off"', '"on"')[int(value)] if seen and value in (0, 1) else f"{value:.15g}"
