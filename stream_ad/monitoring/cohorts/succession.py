"""What a new model keeps of the one that it replaces: all that took a life to learn, and not just a warm-up."""

import numpy as np

from stream_ad.arrays import Integers
from stream_ad.learners.batch import Role
from stream_ad.learners.catalogue import CYCLES, RELATIONS, RHYTHM
from stream_ad.learners.cycles.learner import Cycles
from stream_ad.monitoring.cohorts import promotion
from stream_ad.monitoring.cohorts.cohort import component_part
from stream_ad.monitoring.cohorts.placement import ModelPlace
from stream_ad.monitoring.cohorts.saved_model import SavedModel, save_model
from stream_ad.monitoring.conditioning.states import numbers_alike
from stream_ad.monitoring.models.periods import is_same_period
from stream_ad.monitoring.reference.departures import Trouble
from stream_ad.state import parts
from stream_ad.state.parts import Arrays
from stream_ad.state.snapshot_file import SavedPart

LIFELONG_PARTS = (component_part(RELATIONS), "new_conditions", "reference", "departures")


def succeed(model: SavedModel, former: ModelPlace) -> SavedModel:
    """A new model with the lifelong parts of the former one, as far as they suit it."""
    old = save_model(*former)
    inherited = {}
    has_another_period = not is_same_period(_period_ms(old), _period_ms(model))
    if old.statistics == model.statistics and not has_another_period:
        inherited["track_record"] = old.parts["track_record"]
    if former.cohort.relations and RELATIONS in model.statistics:
        has_other_rates = has_another_period and former.cohort.instruments.is_counter(former.slot).any()
        keeps_its_units = not (has_other_rates or promotion.late_counters(former).any())
        keeps_its_states = numbers_alike(model.parts["states"].arrays, old.parts["states"].arrays)
        if np.array_equal(old.columns, model.columns) and keeps_its_states and keeps_its_units:
            inherited |= {name: old.parts[name] for name in LIFELONG_PARTS}
            if has_another_period:
                inherited[component_part(RELATIONS)] = _relations_at_the_new_period(model, old)
        else:
            inherited |= _for_other_sensors(model, old, former)
        if former.cohort.schedule.accepted_from[former.slot]:
            inherited["schedule"] = _with(model.parts["schedule"], accepted_from=np.array(1))
    inherited |= _of_time_and_shape(model, old, former, has_another_period)
    return SavedModel(model.spec, model.statistics, model.parts | inherited)


def has_lasting_troubles(model: SavedModel) -> bool:
    return bool(model.parts["departures"].arrays["troubles"].any())


def _period_ms(model: SavedModel) -> float:
    return float(model.parts["instruments"].arrays["period_ms"])


def _relations_at_the_new_period(model: SavedModel, old: SavedModel) -> SavedPart:
    """The curves hold at any period. But the spans count rows, and a mean over fewer of those is noisier."""
    new, learnt = (each.parts[component_part(RELATIONS)] for each in (model, old))
    yardstick = np.maximum(learnt.arrays["yardstick"], new.arrays["yardstick"])
    return _with(learnt, period_ms=new.arrays["period_ms"], spans=new.arrays["spans"], yardstick=yardstick)


def _of_time_and_shape(
    model: SavedModel, old: SavedModel, former: ModelPlace, has_another_period: bool
) -> dict[str, SavedPart]:
    """`rhythm` goes on for each sensor that keeps its role. A cycle's shape does if its fault was handed over.

    At another period only the calendar goes on, and not for counters, whose increments are then of another size.
    """
    places = _former_places(model, old)
    roles, old_roles = (each.parts["instruments"].arrays["roles"] for each in (model, old))
    places[roles != old_roles[places]] = -1
    if has_another_period:
        places[roles == Role.increment] = -1
    inherited = {}
    rhythm, cycles = component_part(RHYTHM), component_part(CYCLES)
    if former.cohort.rhythm and rhythm in model.parts and places.max() >= 0:
        arrays = parts.rearranged(former.cohort.rhythm, old.parts[rhythm].arrays, {"sensor": places})
        if len(places) > 1:  # the extremes are only for a lone sensor
            arrays |= {key: array for key, array in model.parts[rhythm].arrays.items() if key.startswith("extremes.")}
        if has_another_period:
            arrays |= {
                key: array for key, array in model.parts[rhythm].arrays.items() if not key.startswith("calendar.")
            }
        inherited[rhythm] = _with(old.parts[rhythm], **arrays)
    learner = former.cohort.parts.get(cycles)
    has_a_fault = isinstance(learner, Cycles) and learner.handed_over(former.slot).any()
    keeps_its_sensors = np.array_equal(places[: len(old.columns)], np.arange(len(old.columns)))
    if has_a_fault and keeps_its_sensors and cycles in model.parts and not has_another_period:
        inherited[cycles] = old.parts[cycles]
    return inherited


def _former_places(model: SavedModel, old: SavedModel) -> Integers:
    """Where the old model has each of the new one's sensors, or -1."""
    was_at = {column: sensor for sensor, column in enumerate(old.columns.tolist())}
    return np.array([was_at.get(column, -1) for column in model.columns.tolist()])


def _for_other_sensors(model: SavedModel, old: SavedModel, former: ModelPlace) -> dict[str, SavedPart]:
    """The memory starts again. So does the reference, from the new warm-up less each sensor's known deviation."""
    departures = promotion.departures_in_rates(old.parts["departures"].arrays, former, model)
    departures = parts.rearranged(former.cohort.departures, departures, {"sensor": _former_places(model, old)})
    reference = model.parts["reference"]
    return {
        component_part(RELATIONS): _with_ways_back(model.parts[component_part(RELATIONS)], departures),
        "departures": _with(old.parts["departures"], **departures),
        "reference": _with(reference, centre=reference.arrays["centre"] - departures["deviation"]),
    }


def _with_ways_back(relations: SavedPart, departures: Arrays) -> SavedPart:
    """New curves are those of the troubled asset. The end of a trouble that was handed over must still not call."""
    handed_over = departures["troubles"] == Trouble.handed_over
    if not handed_over.any():
        return relations
    way_back = np.where(handed_over, departures["deviation_before"] - departures["deviation"], 0)
    furthest = (departures["distance"] * handed_over).argmax()
    return _with(relations, way_back=way_back, is_shifted=handed_over, shifted=np.array(furthest + 1))


def _with(part: SavedPart, **arrays: np.ndarray) -> SavedPart:
    return SavedPart(part.version, part.arrays | arrays)
