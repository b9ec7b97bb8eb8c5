"""Gathers the advice on each asset of some recordings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from stream_ad.recordings.advice.angles import likely_angles
from stream_ad.recordings.advice.counters import is_counter
from stream_ad.recordings.advice.impossible import ImpossibleValues, find_impossible
from stream_ad.recordings.advice.inputs import likely_inputs
from stream_ad.recordings.advice.quantities import SensorClues
from stream_ad.recordings.advice.rhythms import SeenRhythm, find_rhythms
from stream_ad.recordings.advice.sample import SampledRows, draw
from stream_ad.recordings.advice.stops import likely_stops
from stream_ad.recordings.advice.warmup import WarmupAdvice, advise_on_warmup
from stream_ad.recordings.recordings import Recordings
from stream_ad.recordings.survey import ABSURD, code_warning
from stream_ad.recordings.times.spellings import DAY_MS
from stream_ad.recordings.track import Track
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.settings.sensor_names import is_named

STUDIED_ASSETS = 40  # of more, only so many are searched for rhythms and for their sensors' roles
FEWEST_ROWS = 30  # that are worth that search


@dataclass
class AssetAdvice:
    """What one asset's rows suggest. Inputs, angles and stops that are configured already are left out."""

    track: Track
    monitor: MonitorSettings
    codes: dict[float, list[str]]  # by code for a missing value, beyond those that the survey found: its sensors
    impossible: list[ImpossibleValues]
    is_studied: bool = False
    counters: list[str] = field(default_factory=list)
    angles: dict[str, str] = field(default_factory=dict)  # by sensor: the evidence
    inputs: dict[str, str] = field(default_factory=dict)  # likewise
    off_when: dict[str, str] = field(default_factory=dict)  # by condition, of which there is one at most: likewise
    rhythms: list[SeenRhythm] = field(default_factory=list)
    warmup: WarmupAdvice | None = None

    def findings(self) -> Iterator[str]:
        """What is wrong, each with its remedy."""
        yield from map(code_warning, self.codes, self.codes.values())
        for found in self.impossible:
            yield f"{found.sensor!r} reads {found.example:g}, which is {found.reason}; give it a valid range, as below"
        if self.warmup:
            yield self.warmup.finding


def advise(recordings: Recordings) -> list[AssetAdvice]:
    """The advice on each asset, in their order."""
    tracks = list(recordings.assets.values())
    studied = set(np.linspace(0, len(tracks) - 1, STUDIED_ASSETS).round().tolist())
    advice = []
    for place, track in enumerate(tracks):
        monitor = recordings.settings.for_asset(track.asset)
        described = [monitor.sensor(name) for name in track.sensors]
        units = track.units
        clues = [SensorClues.of(name, own, units.get(name)) for name, own in zip(track.sensors, described, strict=True)]
        codes, impossible = find_impossible(track, clues, [own.valid for own in described])
        new_codes = {code: sensors for code, sensors in codes.items() if code not in track.survey.missing_value_codes}
        advice.append(AssetAdvice(track, monitor, new_codes, impossible, is_studied=place in studied))
        if place in studied and track.spool.rows >= FEWEST_ROWS:
            _study(advice[-1], clues)
    return advice


def _study(advice: AssetAdvice, clues: Sequence[SensorClues]) -> None:
    """Fill in the sensors' roles, the rhythms and the warm-up."""
    track = advice.track
    monitor = advice.monitor
    names = track.sensors
    spread, stretch = draw(track)
    _blank_untrue_values(spread, advice)
    _blank_untrue_values(stretch, advice)
    labels = track.survey.label_like
    varying = [column for column, name in enumerate(names) if name not in labels and _varies(spread, column)]

    angles = likely_angles(spread, stretch, clues, varying)
    advice.angles = _not_configured(angles, names, monitor.angles)
    straight = [column for column in varying if column not in angles and not is_named(names[column], monitor.angles)]
    counters = [column for column in straight if is_counter(spread.series(column))]
    advice.counters = [names[column] for column in counters]
    levels = [column for column in straight if column not in counters]

    inputs = likely_inputs(spread, clues, [column for column in varying if column not in counters])
    advice.inputs = _not_configured(inputs, names, monitor.inputs)
    own = [column for column in levels if column not in inputs and not is_named(names[column], monitor.inputs)]
    stops = None if monitor.off_when else likely_stops(spread, clues, own)
    if stops and (condition := stops.condition(names[stops.column])):
        advice.off_when = {condition: f"{names[stops.column]} {stops.evidence}"}

    if period_ms := track.survey.period_ms:
        weather_prone = [column for column in levels if column in inputs or clues[column].is_temperature]
        rhythms = find_rhythms(spread, stretch, levels, period_ms, weather_prone)
        # A mere possibility is worth telling only if the warm-up would miss it.
        covers_a_day = monitor.warmup_rows(period_ms) * period_ms >= DAY_MS
        advice.rhythms = [rhythm for rhythm in rhythms if not (rhythm.kind == "possible day" and covers_a_day)]
        advice.warmup = advise_on_warmup(track, advice.rhythms, monitor)


def _not_configured(evidence: dict[int, str], names: Sequence[str], configured: Sequence[str]) -> dict[str, str]:
    """The evidence by sensor, for those that a setting does not name yet."""
    return {names[column]: why for column, why in evidence.items() if not is_named(names[column], configured)}


def _blank_untrue_values(sample: SampledRows, advice: AssetAdvice) -> None:
    """Make missing what would be, once the findings are heeded."""
    codes = [*advice.codes, *advice.track.survey.missing_value_codes]
    suggested = {found.sensor: found.valid for found in advice.impossible}
    for name, values in zip(advice.track.sensors, sample.values, strict=True):
        low, high = suggested.get(name) or advice.monitor.sensor(name).valid or (-ABSURD, ABSURD)
        values[(values < low) | (values > high) | np.isin(values, codes)] = np.nan


def _varies(sample: SampledRows, column: int) -> bool:
    series = sample.series(column)
    return len(series) >= FEWEST_ROWS and bool(series.min() < series.max())
