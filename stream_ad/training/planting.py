"""Measures the smallest step and drift that a model calls, by planting them in the asset's own history.

Each trial deploys a copy of the model to a Monitor, and gives it a calm stretch with one sensor altered. Sizes are
bisected on a ladder of equal ratios. A size counts if it is called, with that sensor first, at most of the places.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from stream_ad.arrays import Flags, Floats, Integers
from stream_ad.monitoring.models.cards import ModelCard, PlantingMethod, SensorCard, SmallestFault
from stream_ad.monitoring.models.model_file import AssetModel
from stream_ad.settings import Settings
from stream_ad.settings.monitor import MonitorSettings
from stream_ad.settings.sensor_names import is_named
from stream_ad.training.history import RunningHistory
from stream_ad.training.trials import FirstCall, PlantedTrial, TrialBench

FaultKind = Literal["step", "drift"]

PLANTED_IN = ("watched", "constant", "counter")  # the roles of sensors
DAY_MS = 86_400_000
ROUNDS = 5
RUNGS = 2**ROUNDS - 1
LOWEST_RUNG, HIGHEST_RUNG = 0.2, 100.0  # times what the other sensors leave unexplained
PLACES, PLACES_TRIED = 3, 9
LEAD_IN = 0.25  # of a step's rows, that come unaltered before any fault
STEP_MS, STEP_ROWS = 2 * DAY_MS, (20, 400)  # how long a step has to be called; and in rows, at least and at most
DRIFT_STEPS = 7  # times that, for a drift
WIDEST_LEARNING = 16  # sensors. A wider model is tried frozen, since refitting its curves would take most of the time
WORK_VALUES = 400_000_000  # whose scoring is as much work as all trials of one asset may be: a minute or two
DEPLOYING_ROWS, DAY_ROWS = 1000, 50  # whose scoring is as much work as a deployment, and as the end of a day


class _Effort(NamedTuple):
    """How thoroughly an asset is measured."""

    sensors: int
    places: int
    step_rows: int
    drift_rows: int

    @property
    def lead_in(self) -> int:
        return round(LEAD_IN * self.step_rows)

    def rows(self, kind: FaultKind) -> int:
        """Of one trial."""
        return self.lead_in + (self.step_rows if kind == "step" else self.drift_rows)

    def work(self, card: ModelCard) -> int:
        """Of all trials if none ends early, in values scored."""
        rows = self.rows("step") + self.rows("drift")
        days = rows * min(card.period_ms / DAY_MS, 1)
        of_one_round = round(2 * DEPLOYING_ROWS + rows + DAY_ROWS * days) * len(card.watched)
        return self.sensors * self.places * ROUNDS * of_one_round


@dataclass
class _Search:
    """The bisection for one kind of fault of one sensor."""

    sensor: SensorCard
    kind: FaultKind
    ladder: Floats
    missed: int = -1  # the highest rung that is known to be
    called: int = RUNGS  # and the lowest
    call: FirstCall | None = None  # the median one, on that rung

    @property
    def rung(self) -> int:
        return (self.missed + self.called) // 2

    def note(self, calls: Sequence[FirstCall | None]) -> None:
        """Take in the present rung's result at each place."""
        made = sorted(call for call in calls if call)
        if 2 * len(made) > len(calls):
            self.called, self.call = self.rung, made[len(calls) // 2]
        else:
            self.missed = self.rung

    def result(self, period_ms: float) -> SmallestFault:
        size, delay_ms = (abs(self.call.size), round(self.call.delay_rows * period_ms)) if self.call else (None, None)
        return SmallestFault(size=size, delay_ms=delay_ms, largest_tried=self.ladder[-1])


def with_smallest_faults(
    model: AssetModel, history: RunningHistory, kept: Flags, patterns: Sequence[str], settings: Settings
) -> ModelCard:
    """The model's card, with the smallest faults of the sensors that match. Only `kept` rows are used."""
    card = model.card
    wanted = [each for each in card.sensors if each.role in PLANTED_IN and is_named(each.name, patterns)]
    rows = np.flatnonzero(kept)
    effort = _effort(card, len(wanted), len(rows))
    if not wanted or effort.step_rows < STEP_ROWS[0] // 2:
        return _noting(card, "No fault was planted: the history is too short." if wanted else None)

    frozen = card.settings["frozen"] or len(card.watched) > WIDEST_LEARNING
    bench = TrialBench(model, history.sensors, settings, frozen)
    places = _calm_places(bench, history, rows, effort)
    if not places:
        return _noting(card, f"No fault was planted: the model called in all {PLACES_TRIED} stretches that were tried.")

    own = card.own_settings()
    searches = [
        _Search(sensor, kind, _ladder(sensor, places[0].values[:, history.sensors.index(sensor.name)], own))
        for sensor in wanted[: effort.sensors]
        for kind in ("step", "drift")
    ]
    for _ in range(ROUNDS):
        trials = [
            _planted(place, number, each, effort) for each, (number, place) in product(searches, enumerate(places))
        ]
        calls = bench.first_calls(trials)
        for number, search in enumerate(searches):
            search.note(calls[number * len(places) : (number + 1) * len(places)])

    sensors = {sensor.name: sensor for sensor in card.sensors}
    for search in searches:
        name = search.sensor.name
        sensors[name] = sensors[name].model_copy(update={search.kind: search.result(card.period_ms)})
    method = PlantingMethod(
        starts_ms=tuple(int(place.times_ms[effort.lead_in]) for place in places),
        frozen=frozen,
        step_ms=round(effort.step_rows * card.period_ms),
        drift_ms=round(effort.drift_rows * card.period_ms),
    )
    card = card.model_copy(update={"sensors": tuple(sensors.values()), "planting": method})
    unmeasured = f"Faults were planted in only {effort.sensors} sensors, to save time; choose others with --measure."
    return _noting(card, unmeasured if effort.sensors < len(wanted) else None)


def _noting(card: ModelCard, note: str | None) -> ModelCard:
    return card.model_copy(update={"notes": (*card.notes, note)}) if note else card


def _effort(card: ModelCard, sensors: int, history_rows: int) -> _Effort:
    """A wide asset gets shorter drifts, then one place, then shorter steps, and at last only its first sensors."""
    longest = int(history_rows / 2 / (LEAD_IN + DRIFT_STEPS))
    step_rows = min(int(np.clip(STEP_MS / card.period_ms, *STEP_ROWS)), longest)
    short_rows = min(step_rows, STEP_ROWS[1] // 4)
    for effort in (
        _Effort(sensors, PLACES, step_rows, DRIFT_STEPS * step_rows),
        _Effort(sensors, PLACES, step_rows, 3 * step_rows),
        _Effort(sensors, 1, step_rows, 3 * step_rows),
        _Effort(sensors, 1, short_rows, 3 * short_rows),
    ):
        if effort.work(card) <= WORK_VALUES:
            return effort
    return effort._replace(sensors=max(sensors * WORK_VALUES // effort.work(card), 1))


def _calm_places(bench: TrialBench, history: RunningHistory, rows: Integers, effort: _Effort) -> list[PlantedTrial]:
    """An odd number of stretches from all over the history, in which the model calls nobody."""
    length = effort.rows("drift")
    starts = np.linspace(0, len(rows) - length, PLACES_TRIED + 2).astype(np.int64)[1:-1]
    stretches = [rows[start : start + length] for start in starts]
    needed = np.unique(stretches)
    values = history.read(needed).values
    untouched = [PlantedTrial(history.times_ms[each], values[np.searchsorted(needed, each)]) for each in stretches]
    calm = [place for place, call in zip(untouched, bench.first_calls(untouched), strict=True) if call is None]
    if len(calm) < effort.places or effort.places == 1:
        return calm[len(calm) // 2 :][:1]
    return [calm[place] for place in np.linspace(0, len(calm) - 1, effort.places).round().astype(int)]


def _ladder(sensor: SensorCard, readings: Floats, settings: MonitorSettings) -> Floats:
    """The sizes that may be tried, in plant units."""
    level = float(np.abs(np.nan_to_num(readings)).mean())
    own_spread = sensor.spread or float(np.nan_to_num(np.diff(readings)).std())
    noise = sensor.unexplained or own_spread or level / 1000 or 0.1
    highest = max(HIGHEST_RUNG * noise, 4 * (settings.sensor(sensor.name).least_change or 0))
    if is_named(sensor.name, settings.angles):
        highest = min(highest, 180)
    return np.geomspace(min(LOWEST_RUNG * noise, highest / 100), highest, RUNGS)


def _planted(place: PlantedTrial, number: int, search: _Search, effort: _Effort) -> PlantedTrial:
    """A place with the fault of a search's present rung. It is upward at one place, and downward at the next."""
    rows = effort.rows(search.kind)
    size = search.ladder[search.rung] * (-1) ** number
    faulty_rows = rows - effort.lead_in
    fault = np.full(faulty_rows, size) if search.kind == "step" else np.linspace(0, size, faulty_rows + 1)[1:]
    return PlantedTrial(place.times_ms[:rows], place.values[:rows], search.sensor, fault)
