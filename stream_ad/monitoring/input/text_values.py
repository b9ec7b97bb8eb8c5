"""Takes text out of the readings before their sensors are enrolled, so that the numbers beside it are scored.

Text counts as missing, unless the settings name its sensor as a state. A name that has only ever had text is no
sensor, so ids and messages cost an asset nothing.
"""

from collections import Counter
from dataclasses import replace
from functools import lru_cache
from itertools import compress
from operator import contains, getitem, is_not
from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Integers
from stream_ad.monitoring.assets import NO_ASSET, AssetRegistry
from stream_ad.readings import Readings
from stream_ad.results import LeftOutText, Refusal
from stream_ad.settings.states import is_state
from stream_ad.texts import UNUSABLE, are_codes

ONLY_TEXT = "the reading has text, and no number"


class TextCells(NamedTuple):
    """The values of some readings that are text, in order."""

    places: Integers  # [cell]: in the readings' values
    windows: Integers  # [cell]
    assets: list[str]  # [cell]
    sensors: list[str]  # [cell]
    fills_its_column: Flags  # [cell]: its sensor has text in every row of its window


class SiftedReadings(NamedTuple):
    """Readings without the text that is no state, and what was found."""

    readings: Readings
    left_out: list[LeftOutText]
    emptied: set[int]  # the windows that had nothing else
    states: list[tuple[str, str, float]]  # each asset, sensor and code once, in log order

    def explained(self, refusals: list[Refusal]) -> list[Refusal]:
        """The same refusals, where that of a window which was left without sensors says why it was."""
        return [replace(each, reason=ONLY_TEXT) if each.window in self.emptied else each for each in refusals]


def sift(assets: AssetRegistry, readings: Readings) -> SiftedReadings:
    """Leave out the readings' text. Windows and rows keep their places."""
    cells = _text_cells(readings) if readings.texts else None
    if cells is None:
        return SiftedReadings(readings, [], set(), [])
    codes = readings.values[cells.places]
    known_names, of_a_state, of_a_sensor = _look_up(assets, cells)
    is_kept = of_a_state & (codes != UNUSABLE)
    found = compress(zip(cells.assets, known_names, codes.tolist(), strict=True), is_kept.tolist())
    states = list(dict.fromkeys(found))
    if is_kept.all():
        return SiftedReadings(readings, [], set(), states)

    values = np.array(readings.values, np.float64)
    values[cells.places[~is_kept]] = np.nan
    sensors, is_dropped = _without_columns(readings, cells, cells.fills_its_column & ~of_a_state & ~of_a_sensor)
    sifted = replace(readings, sensors=sensors, values=np.delete(values, cells.places[is_dropped]))
    emptied = {window for window in cells.windows[is_dropped].tolist() if not sensors[window]}
    return SiftedReadings(sifted, _counted(readings, cells, ~is_kept), emptied, states)


def _text_cells(readings: Readings) -> TextCells | None:
    """None if there are none, or if the readings' sizes do not match, for which they are refused later."""
    widths = np.fromiter(map(len, readings.sensors), np.int64)
    [places] = are_codes(readings.values).nonzero()
    sizes_match = len(widths) == len(readings.counts) == len(readings.assets)
    if not (len(places) and sizes_match and widths @ readings.counts == len(readings.values)):
        return None
    sizes = widths * readings.counts
    ends = sizes.cumsum()
    windows = ends.searchsorted(places, side="right")
    starts = (ends - sizes)[windows]
    columns = (places - starts) % widths[windows]
    cells_of_its_column = np.bincount(starts + columns)[starts + columns]
    return TextCells(
        places=places,
        windows=windows,
        assets=list(map(readings.assets.__getitem__, windows.tolist())),
        sensors=list(map(getitem, map(readings.sensors.__getitem__, windows.tolist()), columns.tolist())),
        fills_its_column=cells_of_its_column == readings.counts[windows],
    )


def _look_up(assets: AssetRegistry, cells: TextCells) -> tuple[list[str], Flags, Flags]:
    """`[cell]`: the name under which its asset knows it, whether that is a state's, and whether it is a sensor yet."""
    asset_ids = assets.look_up(cells.assets)
    is_known = asset_ids != NO_ASSET
    settings = np.empty(len(asset_ids), object)
    settings[is_known] = assets.settings[asset_ids[is_known]]
    settings_of_new = lru_cache(None)(assets.configuration.for_asset)
    for cell in np.flatnonzero(~is_known).tolist():
        settings[cell] = settings_of_new(cells.assets[cell])

    names = list(cells.sensors)
    sensors = assets.sensors[asset_ids[is_known]]
    has_renamed = map(is_not, sensors, assets.sent_as[asset_ids[is_known]])
    for cell in compress(np.flatnonzero(is_known).tolist(), has_renamed):
        [names[cell]] = assets.as_known(asset_ids[cell], (names[cell],))
    of_a_sensor = np.zeros(len(asset_ids), bool)
    of_a_sensor[is_known] = list(map(contains, sensors, compress(names, is_known.tolist())))
    return names, np.fromiter(map(is_state, names, settings), bool), of_a_sensor


def _without_columns(readings: Readings, cells: TextCells, to_drop: Flags) -> tuple[list[tuple[str, ...]], Flags]:
    """Each window's sensors without those of some cells, and the cells that are dropped so.

    A window that would be left with none keeps those that an earlier one is about to enrol, just as if that had come
    in an earlier call.
    """
    sensors = list(readings.sensors)
    windows = cells.windows.tolist()
    for window, sensor in compress(zip(windows, cells.sensors, strict=True), to_drop.tolist()):
        sensors[window] = _without(sensors[window], sensor)
    if all(sensors):
        return sensors, to_drop

    enrolled: dict[str, set[str]] = {}  # by asset
    for window, asset in enumerate(readings.assets):
        known = enrolled.setdefault(asset, set())
        sensors[window] = sensors[window] or tuple(filter(known.__contains__, readings.sensors[window]))
        known.update(sensors[window])
    stays = [sensor in sensors[window] for window, sensor in zip(windows, cells.sensors, strict=True)]
    return sensors, to_drop & ~np.array(stays)


@lru_cache(maxsize=1024)
def _without(sensors: tuple[str, ...], sensor: str) -> tuple[str, ...]:
    return tuple(name for name in sensors if name != sensor)


def _counted(readings: Readings, cells: TextCells, is_left_out: Flags) -> list[LeftOutText]:
    """The cells that are left out, by their sensor's name."""
    sensors = list(compress(cells.sensors, is_left_out.tolist()))
    counts = Counter(sensors)
    last_cells = dict(zip(sensors, np.flatnonzero(is_left_out).tolist(), strict=True))
    texts = readings.texts or {}
    return [
        LeftOutText(sensor, counts[sensor], cells.assets[cell], texts.get(readings.values[cells.places[cell]], ""))
        for sensor, cell in last_cells.items()
    ]
