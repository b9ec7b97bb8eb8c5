"""A bounded sample of a fleet's recordings, as learners would see them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import compress

import numpy as np

from stream_ad.arrays import Flags, Floats
from stream_ad.errors import StreamAdError
from stream_ad.patterns.asset_rows import LEAST_ROWS, RUN_ROWS, RecordedAsset
from stream_ad.recordings.recordings import Recordings
from stream_ad.settings.states import is_state
from stream_ad.wording import counted, listed

LEAST_ASSETS, MOST_ASSETS = 3, 500
MOST_SENSORS = 100
ROWS = 64_000  # in the sample, at most


@dataclass(frozen=True)
class Sample:
    """The rows that patterns are learnt from."""

    assets: tuple[str, ...]
    sensors: tuple[str, ...]
    totalisers: tuple[str, ...]
    rows: list[Floats]  # each asset's [row, sensor] in time order, with totalisers as increments; no row is empty
    warnings: list[str] = field(default_factory=list)

    @cached_property
    def steps(self) -> Floats:
        """`[sensor]`: how coarsely it is rounded, as the least gap between the values of a typical asset."""
        steps = []
        for sensor in range(len(self.sensors)):
            columns = (rows[~np.isnan(rows[:, sensor]), sensor] for rows in self.rows)
            gaps_by_asset = (np.diff(np.unique(column.astype(np.float32))) for column in columns)
            least_gaps = [gaps.min() for gaps in gaps_by_asset if len(gaps)]
            steps.append(np.median(least_gaps or [0]))
        return np.array(steps, np.float64)


def draw(recordings: Recordings, wanted: Sequence[str] = ()) -> Sample:
    """Sample the assets that match one of the name patterns `wanted`, or all. Raises if there is too little."""
    warnings: list[str] = []
    names = _choose_assets(recordings, wanted, warnings)
    assets_by_sensor = Counter(sensor for name in names for sensor in _measurements(recordings, name))
    sensors = _common_sensors(assets_by_sensor)

    assets = [RecordedAsset(recordings.assets[name], sensors, recordings.settings.for_asset(name)) for name in names]
    is_totaliser = _vote_on_totalisers(assets)
    runs_each = ROWS // RUN_ROWS // len(assets)
    drawn = {name: asset.draw(is_totaliser, runs_each) for name, asset in zip(names, assets, strict=True)}
    if short := [name for name, rows in drawn.items() if len(rows) < LEAST_ROWS]:
        warnings.append(f"left out {listed(short)}, with fewer than {LEAST_ROWS} rows in operation")
        drawn = {name: rows for name, rows in drawn.items() if name not in short}
        _require_assets(list(drawn), warnings[-1])

    has_values = np.array([~np.isnan(rows).all(0) for rows in drawn.values()])  # [asset, sensor]
    is_kept = has_values.sum(0) >= LEAST_ASSETS
    if not is_kept.any():
        raise StreamAdError(f"no sensor has values in {LEAST_ASSETS} assets while they are in operation")
    kept_sensors = tuple(compress(sensors, is_kept))
    if rare := [sensor for sensor in assets_by_sensor if sensor not in kept_sensors]:
        warnings.append(f"left out {listed(rare)}, which fewer than {LEAST_ASSETS} assets have")
    if odd := list(compress(drawn, has_values[:, is_kept].mean(1) <= 0.5)):
        warnings.append(f"half of the sensors or more are absent from {listed(odd)}; --asset picks one class of assets")

    return Sample(
        assets=tuple(drawn),
        sensors=kept_sensors,
        totalisers=tuple(compress(sensors, is_totaliser & is_kept)),
        rows=[_without_blank_rows(rows[:, is_kept]) for rows in drawn.values()],
        warnings=warnings,
    )


def _choose_assets(recordings: Recordings, wanted: Sequence[str], warnings: list[str]) -> list[str]:
    """The names of the assets to sample. If some must be left out, that is added to `warnings`."""
    names = sorted(name for name in recordings.assets if not wanted or any(fnmatchcase(name, each) for each in wanted))
    _require_assets(names, f"the recordings have {listed(recordings.assets)}")
    if len(names) <= MOST_ASSETS:
        return names
    warnings.append(f"took {MOST_ASSETS} of the {len(names):,} assets, evenly spread over their names")
    return [names[place * len(names) // MOST_ASSETS] for place in range(MOST_ASSETS)]


def _measurements(recordings: Recordings, asset: str) -> list[str]:
    """An asset's sensors without its states."""
    settings = recordings.settings.for_asset(asset)
    return [sensor for sensor in recordings.assets[asset].sensors if not is_state(sensor, settings)]


def _common_sensors(assets_by_sensor: Counter[str]) -> tuple[str, ...]:
    """The sensors that enough assets have."""
    sensors = tuple(sensor for sensor, assets in assets_by_sensor.items() if assets >= LEAST_ASSETS)
    if not sensors:
        raise StreamAdError(
            f"no sensor has the same name in {LEAST_ASSETS} assets; they have {listed(assets_by_sensor)}"
        )
    if len(sensors) > MOST_SENSORS:
        raise StreamAdError(f"patterns can have {MOST_SENSORS} sensors, not {len(sensors):,}; --ignore leaves some out")
    return sensors


def _vote_on_totalisers(assets: Sequence[RecordedAsset]) -> Flags:
    """`[sensor]`: it is a totaliser in most of the assets in which it moves at all."""
    surveys = [asset.survey() for asset in assets]
    moving = np.sum([survey.moving for survey in surveys], axis=0)
    counting = np.sum([survey.totalisers for survey in surveys], axis=0)
    is_totaliser: Flags = 2 * counting > moving
    return is_totaliser


def _without_blank_rows(rows: Floats) -> Floats:
    kept: Floats = rows[~np.isnan(rows).all(1)]
    return kept


def _require_assets(names: Sequence[str], context: str) -> None:
    if len(names) < LEAST_ASSETS:
        raise StreamAdError(
            f"patterns need {LEAST_ASSETS} assets or more, not {counted(len(names), 'asset')}: {context}"
        )
