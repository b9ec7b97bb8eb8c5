"""Trains one asset's model, and writes its card."""

import calendar
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stream_ad.arrays import Flags
from stream_ad.errors import StreamAdError
from stream_ad.monitoring.cohorts.design import ModelSpec
from stream_ad.monitoring.cohorts.fitting import FitRequest, fit_models
from stream_ad.monitoring.cohorts.resuming import ready_to_resume
from stream_ad.monitoring.cohorts.saved_model import SavedModel
from stream_ad.monitoring.cohorts.surveying import survey_sensors
from stream_ad.monitoring.fleet import Fleet
from stream_ad.monitoring.input.absent_sensors import warn_of_absent_sensors
from stream_ad.monitoring.learning.thinning import rows_to_learn
from stream_ad.monitoring.learning.warm_up import WarmUp
from stream_ad.monitoring.models.cards import HistoryStretch, ModelCard, SensorCard
from stream_ad.monitoring.models.model_file import AssetModel
from stream_ad.monitoring.snapshots.packing import pack_model
from stream_ad.recordings.track import Track
from stream_ad.settings import Settings
from stream_ad.settings.changes import as_json, changed
from stream_ad.settings.monitor import FEWEST_WARMUP_ROWS, MonitorSettings
from stream_ad.training.health import find_unhealthy
from stream_ad.training.history import RunningHistory
from stream_ad.training.leaving_out import LeftOutRange
from stream_ad.training.planting import with_smallest_faults
from stream_ad.wording import counted, listed

SEEN_SHARE = 0.2  # of a month's rows, that a model must have learnt to know it
MOST_UNHEALTHY = 1 / 3  # of the rows. If more look so, it cannot be told which part is the healthy one


class TooLittleHistory(StreamAdError):
    """An asset has too few rows to be learnt."""


class TrainingChoices(NamedTuple):
    """What an engineer can choose, besides the history and the settings."""

    keep_unhealthy: bool = False
    measure: Sequence[str] = ("*",)  # the sensors in which faults are planted, by name or pattern


class _ChosenRows(NamedTuple):
    """Which of a history's rows are learnt, and why the others are not."""

    kept: Flags
    left_out: list[HistoryStretch]
    unhealthy: list[HistoryStretch]  # that are kept
    notes: list[str]


def train(
    track: Track,
    settings: Settings,
    exclusions: Sequence[LeftOutRange],
    choices: TrainingChoices,
    tell: Callable[[str], None] = lambda _: None,
) -> AssetModel:
    """Learn an asset from its recording. `tell` is told of each step as it begins."""
    own = _with_stated_units(settings.for_asset(track.asset), track)
    warn_of_absent_sensors(track.asset, track.sensors, own)
    tell(f"{track.asset}: looking for unhealthy stretches")
    history = RunningHistory(track, settings)
    chosen = _choose_rows(history, exclusions, own, choices.keep_unhealthy)

    tell(f"{track.asset}: learning")
    fleet = Fleet(settings)
    model, watched = _fit(fleet, history, chosen, own)
    cohort, slot = place = fleet.models.install(fleet.assets.admit(track.asset), model, history.sensors, own)
    sparse = [SensorCard(name=sensor, role="sparse") for sensor in history.sensors if sensor not in watched]
    card = ModelCard(
        asset=track.asset,
        origin="trained",
        watched=watched,
        period_ms=cohort.instruments.period_ms[slot],
        settings=as_json(own),
        periods=tuple(history.periods(chosen.kept)),
        left_out=tuple(sorted(chosen.left_out, key=lambda stretch: stretch.start_ms)),
        unhealthy=tuple(chosen.unhealthy),
        sensors=(*survey_sensors(cohort, slot, own), *sparse),
        notes=tuple(chosen.notes),
    )
    trained = AssetModel(card, pack_model(ready_to_resume(place, own, fleet.models.tools)))
    if not choices.measure:
        return trained
    tell(f"{track.asset}: planting faults")
    return replace(trained, card=with_smallest_faults(trained, history, chosen.kept, choices.measure, settings))


def _with_stated_units(settings: MonitorSettings, track: Track) -> MonitorSettings:
    """A model keeps the units that its recording states, since live readings may state none."""
    units = {name: {"unit": unit} for name, unit in track.units.items() if settings.sensor(name).unit is None}
    return changed(settings, {"sensors": units} if units else {})


def _choose_rows(
    history: RunningHistory, exclusions: Sequence[LeftOutRange], settings: MonitorSettings, keep_unhealthy: bool
) -> _ChosenRows:
    chosen = _ChosenRows(np.ones(len(history), bool), [], [], [])
    if unused := history.recorded_rows - len(history):
        rows = f"{unused:,} of the {counted(history.recorded_rows, 'row')}"
        chosen.notes.append(f"{rows} were off, settling, empty or repeated, and are not learnt.")
    for exclusion in exclusions:
        within = history.between(exclusion.start_ms, exclusion.end_ms)
        if within.any():
            chosen.left_out.append(history.stretch(np.flatnonzero(within), exclusion.why))
            chosen.kept[within] = False
    second_passes = history.second_passes()
    if (rows_left := int((chosen.kept & ~second_passes).sum())) < FEWEST_WARMUP_ROWS:
        raise TooLittleHistory(
            f"{history.asset} has {counted(rows_left, 'row')} to learn from, and needs {FEWEST_WARMUP_ROWS}: it has"
            f" {history.recorded_rows:,} in all, and ran in {len(history):,}"
        )

    found = find_unhealthy(history, chosen.kept, settings)
    unhealthy = [(start + np.flatnonzero(chosen.kept[start:end]), why) for start, end, why in found]
    share = sum(len(rows) for rows, _ in unhealthy) / chosen.kept.sum()
    if share > MOST_UNHEALTHY and not keep_unhealthy:
        chosen.notes.append(f"{share:.0%} of the rows look unhealthy, too many to leave out; choose with --exclude.")
    for numbers, why in unhealthy:
        if keep_unhealthy or share > MOST_UNHEALTHY:
            chosen.unhealthy.append(history.stretch(numbers, why))
        else:
            chosen.left_out.append(history.stretch(numbers, f"looks unhealthy: {why}"))
            chosen.kept[numbers] = False
    _leave_out_second_passes(history, chosen, second_passes)
    if months := _months_left_out(history, chosen.kept):
        chosen.notes.append(f"Next to nothing of {listed(months, 12)} is learnt, so that season may alarm.")
    return chosen


def _leave_out_second_passes(history: RunningHistory, chosen: _ChosenRows, second_passes: Flags) -> None:
    """A model is fitted to times that only rise. Until here these rows counted, so that a fault among them is told."""
    rows = np.flatnonzero(second_passes & chosen.kept)
    for run in np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1) if len(rows) else ():
        chosen.left_out.append(history.stretch(run, "these times came twice, since the clock was set back"))
    chosen.kept[rows] = False


def _months_left_out(history: RunningHistory, kept: Flags) -> list[str]:
    """The months of the year that the history has, and of which hardly a row is kept."""
    months = history.times_ms.astype("datetime64[ms]").astype("datetime64[M]").astype(np.int64) % 12
    in_history, learnt = np.bincount(months, minlength=12), np.bincount(months[kept], minlength=12)
    return [calendar.month_name[month + 1] for month in np.flatnonzero(learnt < SEEN_SHARE * in_history).tolist()]


def _fit(
    fleet: Fleet, history: RunningHistory, chosen: _ChosenRows, settings: MonitorSettings
) -> tuple[SavedModel, tuple[str, ...]]:
    """The model, as a warm-up of the chosen rows would give it, and the sensors that it watches."""
    kept = np.flatnonzero(chosen.kept)
    rows = kept[rows_to_learn(len(kept), len(history.sensors))]
    if len(rows) < len(kept):
        chosen.notes.append(f"It was fitted on {len(rows):,} of the {len(kept):,} rows, in blocks from all of them.")
    times_ms, values = history.read(rows)
    columns = WarmUp(rows=len(rows), times_ms=times_ms, values=values).reporting()
    sensors = tuple(history.sensors[column] for column in columns)
    request = FitRequest(settings, sensors, columns, times_ms, values.take(columns, axis=1), is_history=True)

    about_so_many = 2 ** round(np.log2(len(kept)))  # so that models of like histories share a cohort
    patterns = fleet.patterns(settings)
    spec = ModelSpec.of(len(columns), settings, about_so_many, patterns)
    [model] = fit_models(spec, [request], patterns, fleet.models.tools)
    return model, sensors
